//! The files that the page may see and change: those that its suites read, and those in a pack's own folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use runthrough_engine::formats::LoadOptions;
use runthrough_engine::lang::files::{Files, has_extension, join};
use runthrough_engine::lang::limits;
use runthrough_engine::lang::text::stable_hash;
use runthrough_files::path;
use serde::Serialize;

use crate::discover::{self, Found, inputs_of};
use crate::disk::{self, Disk, Stamp, slashed};

const TEXT_EXTENSIONS: [&str; 10] = ["yaml", "yml", "json", "jsonl", "ndjson", "rhai", "md", "txt", "j2", "jinja"];
/// Past either, the page gets the runs of the logs and not their text.
const MOST_LOGS: usize = 1_000;
const MOST_LOG_BYTES: u64 = 16 << 20;

/// By the path of its main file.
pub type Suites = BTreeMap<String, Found>;

pub struct Project {
    /// The same whenever this folder is served.
    pub id: u64,
    pub root: PathBuf,
    /// What the user named.
    path: PathBuf,
    pub suites: Suites,
    /// It only grows, so that a slip in the main file does not take the others from the page.
    named: BTreeSet<String>,
    unlisted_logs: BTreeSet<String>,
    /// As they were when `named` was last added to.
    seen: BTreeMap<String, Stamp>,
    revision: u32,
}

#[derive(Serialize)]
pub struct Listing {
    id: String,
    name: String,
    /// It changes when the page should run the suite again, though none of its own files may have.
    revision: u32,
    left_out: Vec<String>,
    changes: Vec<Change>,
}

#[derive(Serialize)]
struct Change {
    path: String,
    stamp: Option<String>,
    text: Option<String>,
}

/// With none asked for, it is the one nearest the top, as it is for the page's own engine.
pub fn chosen<'a>(suites: &'a Suites, asked_for: Option<&String>) -> Option<(&'a String, &'a Found)> {
    let topmost = || suites.iter().min_by_key(|(main, _)| main.matches('/').count());
    asked_for.and_then(|main| suites.get_key_value(main)).or_else(topmost)
}

impl Project {
    pub fn open(path: &Path) -> Result<Self, String> {
        // A main file that is a link reads the files beside the link.
        let real = match (path.is_file(), path.parent(), path.file_name()) {
            (true, Some(folder), Some(name)) => Path::new(".").join(folder).canonicalize().map(|it| it.join(name)),
            _ => path.canonicalize(),
        };
        let path = real.map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let found = discover::find(std::slice::from_ref(&path))?;
        // A file, or a folder of scenarios, stands for its suite.
        let root = found.iter().map(|found| &found.root).find(|root| path.starts_with(root)).unwrap_or(&path).clone();
        let (suites, named, unlisted_logs, seen) = Default::default();
        let id = stable_hash(slashed(&root));
        let mut project = Self { id, root, path, suites, named, unlisted_logs, seen, revision: 0 };
        project.refresh(false);
        Ok(project)
    }

    pub fn find_suites(&mut self) {
        let main_file = |found: &Found| Some(slashed(&found.root.strip_prefix(&self.root).ok()?.join(&found.entry)));
        let found = discover::find(std::slice::from_ref(&self.path)).into_iter().flatten();
        let suites: Suites = found.filter_map(|found| Some((main_file(&found)?, found))).collect();
        self.revision += u32::from(suites != self.suites);
        self.named.extend(suites.keys().cloned());
        self.suites = suites;
    }

    /// Where a file really is, if that is in the project and not hidden. The file need not exist.
    pub fn locate(&self, file: &str) -> Result<PathBuf, String> {
        let inside = || {
            path::check(file).ok()?;
            let written = self.root.join(file);
            let existing = written.ancestors().find(|part| part.symlink_metadata().is_ok())?;
            let mut real = existing.canonicalize().ok()?;
            real.extend(written.strip_prefix(existing).ok()?);
            let inside = slashed(real.strip_prefix(&self.root).ok()?);
            (path::is_wanted(file) && path::is_wanted(&inside)).then_some(real)
        };
        let real = inside().ok_or("it is hidden, or outside the folder")?;
        match has_extension(&slashed(&real), &TEXT_EXTENSIONS) {
            true => Ok(real),
            false => Err(format!("its name must end in one of .{}", TEXT_EXTENSIONS.join(", ."))),
        }
    }

    fn candidates(&self) -> BTreeSet<String> {
        let disk = Disk::new(&self.root, 1);
        let folders = self.suites.keys().flat_map(|main| path::OF_A_PACK.map(|name| join(path::folder(main), name)));
        let files = folders.flat_map(|folder| disk.list(&folder)).chain(self.named.iter().cloned());
        files.filter(|file| !self.unlisted_logs.contains(file)).collect()
    }

    pub fn has(&self, file: &str) -> bool {
        self.named.contains(file) || self.candidates().contains(file)
    }

    /// The page has made it, and a suite can name it only afterwards.
    pub fn add(&mut self, file: String) {
        self.named.insert(file);
    }

    fn stamps(&self) -> BTreeMap<String, Stamp> {
        let stamped = |file: String| Stamp::of(&self.root.join(&file)).map(|stamp| (file, stamp));
        self.candidates().into_iter().filter_map(stamped).collect()
    }

    /// Loading is slow, so the suites are asked what they read only after a change.
    fn refresh(&mut self, has_news: bool) {
        self.find_suites();
        self.revision += u32::from(has_news);
        if !has_news && self.stamps() == self.seen {
            return;
        }
        let (mut read, mut logs) = (Vec::new(), BTreeSet::new());
        for (main, found) in &self.suites {
            let attempt = found.load_from(&super::running::disk(&found.root), &LoadOptions::default());
            let inside = |file| Some(join(path::folder(main), file)).filter(|file| path::check(file).is_ok());
            read.extend(inputs_of(&attempt).paths().filter_map(inside));
            logs.extend(inputs_of(&attempt).logs().filter_map(inside));
        }
        let bytes = || logs.iter().filter_map(|log| Stamp::of(&self.root.join(log))).map(|it| it.bytes).sum::<u64>();
        if logs.len() > MOST_LOGS || bytes() > MOST_LOG_BYTES {
            self.unlisted_logs.extend(logs);
        }
        self.named.extend(read);
        self.seen = self.stamps();
    }

    pub fn text(&self, file: &str) -> Option<String> {
        let bytes = disk::read_at_most(&self.locate(file).ok()?, limits::FILE_BYTES + 1).ok()?;
        String::from_utf8(bytes).ok().filter(|text| text.len() <= limits::FILE_BYTES)
    }

    /// How the files differ from those that the page has, of which `known` has the stamps.
    pub fn changes(&mut self, known: &BTreeMap<String, String>, has_news: bool) -> Listing {
        self.refresh(has_news);
        let (mut changes, mut left_out) = (Vec::new(), Vec::new());
        for (file, stamp) in &self.seen {
            let stamp = stable_hash(format!("{stamp:?}")).to_string();
            if known.get(file) == Some(&stamp) {
                continue;
            }
            let text = self.text(file);
            left_out.extend(text.is_none().then(|| format!("{file} (it cannot be shown here)")));
            if text.is_some() || known.contains_key(file) {
                changes.push(Change { path: file.clone(), stamp: text.as_ref().map(|_| stamp), text });
            }
        }
        let gone = known.keys().filter(|file| !self.seen.contains_key(*file));
        changes.extend(gone.map(|file| Change { path: file.clone(), stamp: None, text: None }));
        if !self.unlisted_logs.is_empty() {
            left_out.push("the logs (they are too many to show here, but runs do use them)".to_owned());
        }
        let name = self.root.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Listing { id: self.id.to_string(), name, revision: self.revision, left_out, changes }
    }
}
