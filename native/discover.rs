//! Finds the suites that a user's paths stand for, and loads them.

use runthrough_files::path::{NOT_SEARCHED, OF_A_PACK};
use std::path::{Path, PathBuf};

use runthrough_engine::formats::{self, LoadOptions};
use runthrough_engine::lang::files;
use runthrough_engine::report::Explainer;
use runthrough_engine::service::{self, Place, Unloaded};

use crate::disk::{Disk, is_hidden, slashed};

const MAIN_ARENA: &str = "config.arena.yaml";

/// Where a suite is.
#[derive(Clone, Debug, PartialEq)]
pub struct Found {
    pub root: PathBuf,
    pub entry: String,
    /// The scenario files or folders that were named, if not the whole suite.
    only: Vec<String>,
}

pub type Loaded = service::Loaded<PathBuf>;

/// Each suite's folder as the user would type it, with what its load came to.
pub type Attempts = Vec<(String, Result<Loaded, Unloaded>)>;

impl Found {
    /// The suite's folder as the user would type it; empty for the current one.
    pub fn folder(&self) -> String {
        files::join(&slashed(&self.root), "")
    }

    #[cfg(feature = "cli")]
    pub fn generate(
        &self,
        options: &LoadOptions,
    ) -> Result<runthrough_engine::analysis::generate::Generated, Vec<runthrough_results::Diagnostic>> {
        runthrough_engine::analysis::generate::generate(&Disk::new(&self.root, 1), &self.entry, options)
    }

    /// The whole suite, if only files that it reads were named.
    #[cfg(feature = "cli")]
    pub fn widened(self, options: &LoadOptions) -> Self {
        if self.only.is_empty() {
            return self;
        }
        match self.load_from(&Disk::new(&self.root, 1), options) {
            Err(Unloaded { inputs, .. }) if self.only.iter().all(|part| inputs.paths().any(|path| path == part)) => {
                Self { only: Vec::new(), ..self }
            }
            _ => self,
        }
    }

    /// Every file that loading it reads or looks for.
    #[cfg(feature = "cli")]
    pub fn files(&self, options: &LoadOptions) -> Vec<PathBuf> {
        let attempt = self.load_from(&Disk::new(&self.root, crate::pool::cores()), options);
        inputs_of(&attempt).paths().map(|path| self.root.join(path)).collect()
    }

    pub fn load(&self, options: &LoadOptions, threads: usize) -> Result<Loaded, Unloaded> {
        self.load_from(&Disk::new(&self.root, threads), &self.importing(options))
    }

    /// Options with which a load imports the suite's Python agent, and so runs its code.
    pub fn importing(&self, options: &LoadOptions) -> LoadOptions {
        LoadOptions {
            #[cfg(feature = "network")]
            python: Some(std::sync::Arc::new(crate::python::Python(self.root.clone()))),
            ..options.clone()
        }
    }

    /// As [`Self::importing`], for a search: the agent is imported once, and in the sandbox unless it `is_real`.
    #[cfg(feature = "cli")]
    pub fn searching(&self, options: &LoadOptions, is_real: bool) -> LoadOptions {
        let python = std::sync::Arc::new(crate::python::Searched::new(&self.root, is_real));
        LoadOptions { python: Some(python), ..options.clone() }
    }

    pub fn load_from(&self, disk: &Disk, options: &LoadOptions) -> Result<Loaded, Unloaded> {
        runthrough_engine::lang::script::set_stopwatch(crate::stopwatch::thread_milliseconds);
        let place = Place { root: self.root.clone(), folder: &self.folder(), entry: &self.entry, only: &self.only };
        service::load(disk, place, options)
    }
}

#[cfg(feature = "cli")]
pub fn inputs_of(attempt: &Result<Loaded, Unloaded>) -> &service::Inputs {
    attempt.as_ref().map_or_else(|unloaded| &unloaded.inputs, |loaded| &loaded.inputs)
}

/// Each suite once, in the order of the paths.
pub fn find(paths: &[PathBuf]) -> Result<Vec<Found>, String> {
    let mut all: Vec<(PathBuf, Found)> = Vec::new();
    for path in paths {
        for found in find_in(path)? {
            let identity = found
                .root
                .join(&found.entry)
                .canonicalize()
                .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
            match all.iter_mut().find(|(known, _)| *known == identity) {
                Some((_, known)) if known.only.is_empty() || found.only.is_empty() => known.only.clear(),
                Some((_, known)) => known.only.extend(found.only),
                None => all.push((identity, found)),
            }
        }
    }
    Ok(all.into_iter().map(|(_, found)| found).collect())
}

fn find_in(path: &Path) -> Result<Vec<Found>, String> {
    let metadata = path.metadata().map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let as_entry = || vec![Found { root: parent(path), entry: name.clone(), only: Vec::new() }];
    if metadata.is_file() {
        let is_arena = || std::fs::read_to_string(path).is_ok_and(|text| formats::is_arena(&text));
        return Ok(if formats::is_entry(&name) || is_arena() {
            as_entry()
        } else {
            enclosing(path).unwrap_or_else(as_entry)
        });
    }
    let mut found = Vec::<Found>::new();
    let mut walk = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    while let Some(entry) = walk.next() {
        let Some(entry) = entry.ok().filter(|entry| entry.file_type().is_dir()) else { continue };
        let is_named = |names: &[&str]| entry.depth() > 0 && names.iter().any(|name| entry.file_name() == *name);
        let is_in_pack = || found.iter().any(|suite| entry.path().parent() == Some(&suite.root));
        let is_left_out = is_hidden(&entry) || is_named(&NOT_SEARCHED) || is_named(&OF_A_PACK) && is_in_pack();
        let here = if is_left_out { Vec::new() } else { suites_at(entry.path()) };
        if is_left_out || here.iter().any(|suite| files::stem(&suite.entry) != "pack") {
            walk.skip_current_dir();
        }
        found.extend(here);
    }
    if !found.is_empty() {
        return Ok(found);
    }
    enclosing(path).ok_or_else(|| {
        format!("there is no pack.yaml or {MAIN_ARENA} in {}; `runthrough init` makes a pack", path.display())
    })
}

fn parent(path: &Path) -> PathBuf {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new(".")).to_owned()
}

/// The suite of which `path` is a part.
fn enclosing(path: &Path) -> Option<Vec<Found>> {
    path.ancestors().skip(1).find_map(|folder| {
        let part = slashed(path.strip_prefix(folder).ok()?);
        let found =
            suites_at(if folder.as_os_str().is_empty() { Path::new(".") } else { folder }).into_iter().next()?;
        Some(vec![Found { only: vec![part], ..found }])
    })
}

/// The main file of each suite in a folder. As upstream, a `config.arena.yaml` stands for that Arena alone.
pub fn entries_in(folder: &Path) -> Vec<String> {
    let names =
        folder.read_dir().into_iter().flatten().flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let mut entries: Vec<String> = names.filter(|name| formats::is_entry(name) && !name.starts_with('.')).collect();
    entries.sort();
    if entries.iter().any(|name| name == MAIN_ARENA) {
        entries.retain(|name| name == MAIN_ARENA || files::stem(name) == "pack");
    }
    entries
}

fn suites_at(folder: &Path) -> Vec<Found> {
    entries_in(folder).into_iter().map(|entry| Found { root: folder.to_owned(), entry, only: Vec::new() }).collect()
}

pub fn load_each(found: &[Found], options: &LoadOptions, threads: usize) -> Attempts {
    let mut attempts: Attempts = found.iter().map(|place| (place.folder(), place.load(options, threads))).collect();
    service::refuse_namesakes(&mut attempts);
    attempts
}

/// The error is the text of all that went wrong.
pub fn all_loaded(attempts: Attempts, explainer: &mut Explainer) -> Result<Vec<Loaded>, String> {
    let (mut all, mut problems) = (Vec::new(), Vec::new());
    for (folder, attempt) in attempts {
        match attempt {
            Ok(loaded) => {
                explainer.folders.insert(loaded.suite.name.clone(), folder);
                all.push(loaded);
            }
            Err(unloaded) => problems.extend(unloaded.diagnostics.iter().map(|one| explainer.diagnostic(&folder, one))),
        }
    }
    if problems.is_empty() { Ok(all) } else { Err(problems.join("\n")) }
}

/// A path from the command line, as the suites' loaders can read it: relative to the suite's folder if there is one
/// suite and the file is inside it, so that results name no folder of this machine.
#[cfg(feature = "cli")]
pub fn path_within(found: &[Found], path: &Path) -> String {
    let whole =
        |path: &Path| path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned());
    let path = whole(path);
    match found {
        [only] => slashed(path.strip_prefix(whole(&only.root)).unwrap_or(&path)),
        _ => slashed(&path),
    }
}
