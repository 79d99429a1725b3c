//! The files that the page may see and change: those that its suites read, and those in a pack's own folders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use runthrough_engine::formats::LoadOptions;
use runthrough_engine::lang::files::{Files, has_extension, join};
use runthrough_engine::lang::limits;
use runthrough_files::path;
use serde::{Deserialize, Serialize};

use crate::discover::{self, Found};
use crate::disk::{self, Disk, slashed};

const TEXT_EXTENSIONS: [&str; 9] = ["yaml", "yml", "json", "jsonl", "rhai", "md", "txt", "j2", "jinja"];

/// By path. A stamp changes whenever its file does.
type Stamps = BTreeMap<String, String>;

pub struct Project {
    root: PathBuf,
    /// By the path of its main file.
    pub suites: BTreeMap<String, Found>,
    /// It only grows, so that a slip in the main file does not take the others from the page.
    named: BTreeSet<String>,
    /// As they were when `named` was last added to.
    seen: Stamps,
}

#[derive(Serialize)]
pub struct Listing {
    name: String,
    left_out: Vec<String>,
    changes: Vec<Change>,
}

#[derive(Serialize)]
struct Change {
    path: String,
    stamp: Option<String>,
    text: Option<String>,
}

/// A file that is not there has no text.
#[derive(Deserialize)]
pub struct Save {
    path: String,
    text: Option<String>,
    before: Option<String>,
}

pub enum Saved {
    Done,
    /// The disk has this in place of what the page began with.
    Outdated(Option<String>),
}

impl Project {
    pub fn open(path: &Path) -> Result<Self, String> {
        let whole = std::path::absolute(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        let found = discover::find(std::slice::from_ref(&whole))?;
        let root = if let [only] = &found[..] { only.root.clone() } else { whole };
        let main_file =
            |found: &Found| slashed(&found.root.strip_prefix(&root).unwrap_or(&found.root).join(&found.entry));
        let suites: BTreeMap<_, _> = found.into_iter().map(|found| (main_file(&found), found)).collect();
        let mut project = Self { root, named: suites.keys().cloned().collect(), suites, seen: Stamps::new() };
        project.refresh();
        Ok(project)
    }

    /// Where a file really is, if that is in the project and not hidden. The file need not exist.
    fn locate(&self, file: &str) -> Option<PathBuf> {
        path::check(file).ok()?;
        let written = self.root.join(file);
        let existing = written.ancestors().find(|part| part.symlink_metadata().is_ok())?;
        let mut real = existing.canonicalize().ok()?;
        real.extend(written.strip_prefix(existing).ok()?);
        let inside = slashed(real.strip_prefix(self.root.canonicalize().ok()?).ok()?);
        (path::is_wanted(file) && path::is_wanted(&inside) && has_extension(&inside, &TEXT_EXTENSIONS)).then_some(real)
    }

    fn candidates(&self) -> BTreeSet<String> {
        let disk = Disk::new(&self.root, 1);
        let folders = self.suites.keys().flat_map(|main| path::OF_A_PACK.map(|name| join(path::folder(main), name)));
        folders.flat_map(|folder| disk.list(&folder)).chain(self.named.iter().cloned()).collect()
    }

    fn stamps(&self) -> Stamps {
        let stamp = |file: &str| {
            let metadata = self.root.join(file).metadata().ok().filter(std::fs::Metadata::is_file)?;
            Some(format!("{:?} {}", metadata.modified().ok()?, metadata.len()))
        };
        self.candidates().into_iter().filter_map(|file| stamp(&file).map(|stamp| (file, stamp))).collect()
    }

    /// Loading is slow, so the suites are asked what they read only after a change.
    fn refresh(&mut self) {
        if self.stamps() != self.seen {
            let read = self.suites.values().flat_map(|found| found.files(&LoadOptions::default()));
            let inside = |file: PathBuf| Some(join("", &slashed(file.strip_prefix(&self.root).ok()?)));
            self.named.extend(read.filter_map(inside));
            self.seen = self.stamps();
        }
    }

    fn text(&self, file: &str) -> Option<String> {
        let bytes = disk::read_at_most(&self.locate(file)?, limits::FILE_BYTES + 1).ok()?;
        String::from_utf8(bytes).ok().filter(|text| text.len() <= limits::FILE_BYTES)
    }

    /// How the files differ from those that the page has.
    pub fn changes(&mut self, known: &Stamps) -> Listing {
        self.refresh();
        let (mut changes, mut left_out) = (Vec::new(), Vec::new());
        for (file, stamp) in self.seen.iter().filter(|(file, stamp)| known.get(*file) != Some(stamp)) {
            match self.text(file) {
                Some(text) => changes.push(Change { path: file.clone(), stamp: Some(stamp.clone()), text: Some(text) }),
                None => left_out.push(format!("{file} (it is not shown here, but runs do use it)")),
            }
        }
        let gone = known.keys().filter(|file| !self.seen.contains_key(*file));
        changes.extend(gone.map(|file| Change { path: file.clone(), stamp: None, text: None }));
        let name =
            self.root.canonicalize().ok().and_then(|root| Some(root.file_name()?.to_string_lossy().into_owned()));
        Listing { name: name.unwrap_or_default(), left_out, changes }
    }

    /// A new file may be made anywhere in the project, since a suite can name it only afterwards.
    pub fn save(&mut self, Save { path: file, text, before }: Save) -> Result<Saved, String> {
        let foreign = || format!("{file} is not one of the suite's files");
        let real = self.locate(&file).ok_or_else(foreign)?;
        let now = match real.exists() {
            true if self.candidates().contains(&file) => Some(self.text(&file).ok_or_else(foreign)?),
            true => return Err(foreign()),
            false => None,
        };
        if now != before && now != text {
            return Ok(Saved::Outdated(now));
        }
        match text {
            Some(text) => disk::replace_keeping_permissions(&real, text.as_bytes())?,
            None if now.is_some() => {
                std::fs::remove_file(self.root.join(&file)).map_err(|error| format!("cannot delete {file}: {error}"))?
            }
            None => {}
        }
        if runthrough_engine::formats::is_entry(path::file_name(&file)) {
            self.suites.extend(
                discover::find(&[self.root.join(&file)]).into_iter().flatten().map(|found| (file.clone(), found)),
            );
        }
        self.named.insert(file);
        Ok(Saved::Done)
    }
}
