//! The files that an agent or an MCP server may be made of. No load reads them, so they are found by where they lie.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use runthrough_engine::lang::files::has_extension;
use runthrough_engine::service::Inputs;
use runthrough_engine::spec::{McpTransport, Suite, Transport};
use runthrough_files::path::{self, NOT_SEARCHED};

use crate::discover::entries_in;
use crate::disk::{Stamp, is_hidden, slashed};
use crate::environment::Environment;

/// Below one folder.
const MOST_ENTRIES: usize = 20_000;

const CODE: [&str; 24] = [
    "c", "cc", "cjs", "cpp", "cs", "ex", "exs", "go", "h", "java", "js", "jsx", "kt", "lua", "mjs", "mts", "php", "py",
    "rb", "rs", "sh", "swift", "ts", "tsx",
];
/// Programs write these at any time.
const LEAVINGS: [&str; 13] = [
    "db",
    "db-journal",
    "db-shm",
    "db-wal",
    "log",
    "pid",
    "pyc",
    "sqlite",
    "sqlite-journal",
    "sqlite-shm",
    "sqlite-wal",
    "sqlite3",
    "tmp",
];
/// A suite's own folders, whose files its loads read.
const OF_TESTS: [&str; 4] = ["scenarios", "checks", "recordings", "snapshots"];

/// All paths are canonical.
pub struct Program {
    pub root: PathBuf,
    /// Files, and folders with all that is below them.
    places: BTreeSet<PathBuf>,
    /// These are judged by their content.
    inputs: BTreeSet<PathBuf>,
    stamps: BTreeMap<PathBuf, Stamp>,
}

impl Program {
    /// There is no suite if it did not load.
    pub fn of(root: &Path, suite: Option<&Suite>, inputs: &Inputs) -> Self {
        let root = real(root);
        let mut places = BTreeSet::from([root.join(".env"), real(Path::new(".")).join(".env")]);
        places.extend(suite.map_or_else(|| vec![root.clone()], |suite| places_of(suite, &root)));
        let inputs = inputs.paths().map(|path| real(&root.join(path))).collect();
        let program = Self { root, places, inputs, stamps: BTreeMap::new() };
        Self { stamps: program.stamps_now(), ..program }
    }

    pub fn had(&self, path: &Path) -> bool {
        self.stamps.contains_key(path)
    }

    pub fn changed(&self) -> BTreeSet<PathBuf> {
        let now = self.stamps_now();
        now.keys().chain(self.stamps.keys()).filter(|path| now.get(*path) != self.stamps.get(*path)).cloned().collect()
    }

    fn stamps_now(&self) -> BTreeMap<PathBuf, Stamp> {
        let files = self.places.iter().flat_map(|place| {
            let walk = walkdir::WalkDir::new(place).sort_by_file_name().into_iter();
            walk.filter_entry(|entry| entry.depth() == 0 || may_be_source(entry)).take(MOST_ENTRIES).flatten()
        });
        let files = files.map(walkdir::DirEntry::into_path).filter(|file| !self.inputs.contains(file));
        files.filter_map(|file| Stamp::of(&file).map(|stamp| (file, stamp))).collect()
    }
}

/// A change to it is the user's, also during a run.
pub fn is_hand_written(file: &Path) -> bool {
    has_extension(&slashed(file), &CODE) || file.ends_with(".env")
}

fn real(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn may_be_source(entry: &walkdir::DirEntry) -> bool {
    let (name, folder) = (entry.file_name().to_string_lossy(), entry.path().parent().unwrap_or(entry.path()));
    let is_report = folder.ends_with("out") && !path::is_wanted(&format!("out/{name}"));
    let is_of_tests = OF_TESTS.contains(&&*name) && !entries_in(folder).is_empty();
    let is_leaving = has_extension(&name, &LEAVINGS) || name.ends_with('~');
    !(is_hidden(entry) || NOT_SEARCHED.contains(&&*name) || is_report || is_of_tests || is_leaving)
}

/// The suite's folder if it has a program, and what its commands and their variables name.
fn places_of(suite: &Suite, root: &Path) -> Vec<PathBuf> {
    let environment = Environment::new(root);
    let of_command = |folder: &str, words: &[String], variables: &[(String, String)]| {
        let (folder, texts) = (real(&root.join(folder)), words.iter().chain(variables.iter().map(|(_, value)| value)));
        let texts = texts.map(|text| environment.expand(text, &[], false).unwrap_or_else(|_| text.clone()));
        let named: Vec<_> = texts.flat_map(|text| named_in(&text, &folder)).collect();
        [vec![root.to_owned(), folder], named].concat()
    };
    let of_agent = suite.agent.iter().flat_map(|agent| match &agent.transport {
        Transport::Command { words, variables } => of_command("", words, variables),
        Transport::Http { .. } => vec![root.to_owned()],
        Transport::Python(python) => {
            let path = python.import.path.iter().map(|folder| real(&root.join(folder)));
            path.chain(of_command(&python.import.working_folder, &[], &python.import.variables)).collect()
        }
    });
    let of_servers = suite.mcp.iter().flat_map(|server| match &server.transport {
        McpTransport::Command { words, variables, folder } => of_command(folder, words, variables),
        _ => Vec::new(),
    });
    of_agent.chain(of_servers).collect()
}

/// The text may be a path, a shell's line, a `--flag=PATH` or a list of paths. A script's modules lie beside it, which
/// cannot be said of an interpreter or of a compiler's output.
fn named_in(text: &str, folder: &Path) -> Vec<PathBuf> {
    let is_installed = |part: &str| {
        part.starts_with('.') && !matches!(part, "." | "..") || ["target", "node_modules", "venv"].contains(&part)
    };
    let words = text.split([' ', '=', ':', ';', '"', '\'']).chain([text]).filter(|word| !word.is_empty());
    let places = words.flat_map(|word| {
        let (path, is_relative) = (folder.join(word).canonicalize().ok(), Path::new(word).is_relative());
        let is_own = if is_relative { !word.split('/').any(is_installed) } else { has_extension(word, &CODE) };
        let own_folder = path.as_ref().filter(|_| is_own).and_then(|path| path.ancestors().find(|it| it.is_dir()));
        [own_folder.map(Path::to_owned), path.filter(|path| path.is_file())]
    });
    places.flatten().collect()
}
