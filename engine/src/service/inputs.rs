//! The files that a suite was made from, and whether they are still the same.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard};

use runthrough_lang::files::{Excerpts, Files};
use runthrough_lang::text::stable_hash;

/// Every file that a load read or looked for, and every folder that it listed, by its path in the suite's folder.
#[derive(Clone, Debug, Default)]
pub struct Inputs {
    files: BTreeMap<String, Content>,
    folders: BTreeMap<String, u64>,
}

#[derive(Clone, Debug, PartialEq)]
enum Content {
    Unreadable,
    Whole(u64),
    /// Of a file that may be too large to hold: its size, and the parts that were read.
    Parts(u64, Vec<Part>),
}

/// With the hash of its bytes.
type Part = (Range<u64>, u64);

impl Inputs {
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    /// Those of the files that were read a part at a time, as logs are.
    pub fn logs(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter(|(_, content)| matches!(content, Content::Parts(..))).map(|(path, _)| path.as_str())
    }

    /// The folders and files that have changed. Only the files that `may_have_changed` are read.
    pub fn outdated(&self, files: &dyn Files, may_have_changed: impl Fn(&str) -> bool) -> impl Iterator<Item = &str> {
        let folders = self.folders.iter().filter(|(folder, hash)| hash_of_listing(&files.list(folder)) != **hash);
        let changed =
            self.files.iter().filter(move |(path, content)| may_have_changed(path) && !content.is_at(files, path));
        folders.map(|(folder, _)| folder.as_str()).chain(changed.map(|(path, _)| path.as_str()))
    }

    /// Of the content of the files alone, so that it is the same in every checkout.
    pub fn digest(&self) -> u64 {
        let hash = |content: &Content| match content {
            Content::Unreadable => 0,
            Content::Whole(hash) => *hash,
            Content::Parts(_, parts) => parts.iter().map(|(_, hash)| *hash).fold(0, u64::wrapping_add),
        };
        self.files.values().map(hash).fold(0, u64::wrapping_add)
    }

    /// For a load that took some of its work from an earlier one.
    pub(super) fn add(&mut self, later: &Self) {
        self.files.extend(later.files.clone());
        self.folders.extend(later.folders.clone());
    }
}

impl Content {
    fn of(read: &Result<Vec<u8>, String>) -> Self {
        read.as_ref().map_or(Self::Unreadable, |bytes| Self::Whole(stable_hash(bytes)))
    }

    fn is_at(&self, files: &dyn Files, path: &str) -> bool {
        let Self::Parts(size, parts) = self else { return Self::of(&files.read(path)) == *self };
        files.open(path).is_ok_and(|file| {
            let is_same =
                |(range, hash): &Part| file.read(range.clone()).is_ok_and(|bytes| stable_hash(&bytes) == *hash);
            file.size() == *size && parts.iter().all(is_same)
        })
    }
}

/// A host lists in any order.
fn hash_of_listing(paths: &[String]) -> u64 {
    paths.iter().map(stable_hash).fold(0, u64::wrapping_add)
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it is held")
}

/// Notes what a load asks of the files.
pub(super) struct Noting<'a> {
    files: &'a dyn Files,
    read: Mutex<Vec<(String, Content)>>,
    opened: Mutex<Vec<(String, Arc<NotedExcerpts>)>>,
    listed: Mutex<BTreeMap<String, u64>>,
}

#[derive(Debug)]
struct NotedExcerpts {
    file: Arc<dyn Excerpts>,
    /// `None` once the load is over: a run reads again what the load has read.
    parts: Mutex<Option<Vec<Part>>>,
}

impl<'a> Noting<'a> {
    pub fn new(files: &'a dyn Files) -> Self {
        Self { files, read: Mutex::default(), opened: Mutex::default(), listed: Mutex::default() }
    }

    pub fn finish(self) -> Inputs {
        let mut files: BTreeMap<_, _> = std::mem::take(&mut *lock(&self.read)).into_iter().collect();
        for (path, noted) in lock(&self.opened).drain(..) {
            let content = files.entry(path).or_insert_with(|| Content::Parts(noted.size(), Vec::new()));
            if let (Content::Parts(_, parts), Some(more)) = (content, lock(&noted.parts).take()) {
                parts.extend(more);
            }
        }
        Inputs { files, folders: std::mem::take(&mut *lock(&self.listed)) }
    }
}

impl Files for Noting<'_> {
    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        let read = self.files.read(path);
        let noted = (path.to_owned(), Content::of(&read));
        lock(&self.read).push(noted);
        read
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Excerpts>, String> {
        let file =
            self.files.open(path).inspect_err(|_| lock(&self.read).push((path.to_owned(), Content::Unreadable)))?;
        let noted = Arc::new(NotedExcerpts { file, parts: Mutex::new(Some(Vec::new())) });
        lock(&self.opened).push((path.to_owned(), noted.clone()));
        Ok(noted)
    }

    fn hidden_folders(&self, folder: &str) -> Vec<String> {
        self.files.hidden_folders(folder)
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let paths = self.files.list(folder);
        lock(&self.listed).insert(folder.to_owned(), hash_of_listing(&paths));
        paths
    }

    fn browse(&self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<(String, Vec<u8>)> {
        self.files.browse(is_wanted)
    }

    fn for_each(&self, count: usize, job: &(dyn Fn(usize) + Sync)) {
        self.files.for_each(count, job);
    }
}

impl Excerpts for NotedExcerpts {
    fn size(&self) -> u64 {
        self.file.size()
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>, String> {
        let bytes = self.file.read(range.clone())?;
        if let Some(parts) = &mut *lock(&self.parts) {
            parts.push((range, stable_hash(&bytes)));
        }
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use runthrough_lang::files::MemoryFiles;

    use super::*;

    fn noted(files: &MemoryFiles, paths: &[&str]) -> Inputs {
        let noting = Noting::new(files);
        paths.iter().for_each(|path| drop(noting.read(path)));
        noting.finish()
    }

    #[test]
    fn the_digest_depends_on_what_was_read_and_not_on_its_order() {
        let files: MemoryFiles = [("a", "1"), ("b", "2"), ("c", "3")].into_iter().collect();
        let digest = |paths: &[&str]| noted(&files, paths).digest();
        assert_eq!(digest(&["a", "b"]), digest(&["b", "a", "b", "missing"]));
        assert_ne!(digest(&["a", "b"]), digest(&["a", "c"]));
    }

    #[test]
    fn only_a_changed_file_that_may_have_changed_is_outdated() {
        let inputs = noted(&[("a", "1"), ("b", "2"), ("c", "3")].into_iter().collect(), &["a", "b", "c"]);
        let later: MemoryFiles = [("a", "1"), ("b", "x"), ("c", "x")].into_iter().collect();
        assert_eq!(Vec::from_iter(inputs.outdated(&later, |path| path != "c")), ["b"]);
    }

    #[test]
    fn what_a_run_reads_of_a_log_is_not_noted() {
        let files: MemoryFiles = [("log", "first, second")].into_iter().collect();
        let noting = Noting::new(&files);
        let log = noting.open("log").unwrap();
        log.read(0..5).unwrap();
        let inputs = noting.finish();
        assert_eq!(log.read(7..13).unwrap(), b"second");
        assert_eq!(inputs.files["log"], Content::Parts(13, vec![(0..5, stable_hash("first"))]));
    }
}
