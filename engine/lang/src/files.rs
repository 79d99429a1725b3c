//! How loaders reach a suite's files.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

/// A suite's folder. Paths are relative to it, with `/` separators, and may start with `../`.
pub trait Files: Sync {
    /// The file's bytes, or why it cannot be read. A host may stop one byte past [`crate::limits::FILE_BYTES`].
    fn read(&self, path: &str) -> Result<Vec<u8>, String>;

    /// For a file that may be too large to hold.
    fn open(&self, path: &str) -> Result<Arc<dyn Excerpts>, String> {
        Ok(Arc::new(self.read(path)?))
    }

    /// The path of every file below `folder`, at any depth, leaving out hidden ones. Empty if there is no such folder.
    fn list(&self, folder: &str) -> Vec<String>;

    /// The folders below `folder` that [`Self::list`] leaves out as hidden.
    fn hidden_folders(&self, _folder: &str) -> Vec<String> {
        Vec::new()
    }

    /// The small YAML and JSON files of the suite's folder, with their content, to look for tests in the wrong place.
    /// They are no input of the suite, and a host may leave out folders that hold no one's own files.
    fn browse(&self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<(String, Vec<u8>)> {
        let paths = self.list("").into_iter().filter(|path| is_wanted(path));
        paths.filter_map(|path| Some((path.clone(), self.read(&path).ok()?))).collect()
    }

    /// Calls `job` once with each number below `count`, in any order and on any thread.
    fn for_each(&self, count: usize, job: &(dyn Fn(usize) + Sync)) {
        (0..count).for_each(job);
    }
}

/// A file that is read in parts, also after its suite has loaded.
pub trait Excerpts: std::fmt::Debug + Send + Sync {
    fn size(&self) -> u64;

    /// The range must be within the size.
    fn read(&self, bytes: Range<u64>) -> Result<Vec<u8>, String>;
}

impl Excerpts for Vec<u8> {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read(&self, bytes: Range<u64>) -> Result<Vec<u8>, String> {
        Ok(self[bytes.start as usize..bytes.end as usize].to_vec())
    }
}

/// Maps `items` in order, as much in parallel as the host likes.
pub fn map_each<T: Sync, R: Send>(files: &dyn Files, items: &[T], job: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let done: Vec<_> = items.iter().map(|_| Mutex::new(None)).collect();
    files.for_each(items.len(), &|index| *done[index].lock().expect("each job has its own") = Some(job(&items[index])));
    done.into_iter().filter_map(|result| result.into_inner().expect("each job has its own")).collect()
}

/// Files held in memory, by path.
#[derive(Clone, Debug, Default)]
pub struct MemoryFiles(pub BTreeMap<String, Vec<u8>>);

impl<P: Into<String>, T: Into<Vec<u8>>> FromIterator<(P, T)> for MemoryFiles {
    fn from_iter<I: IntoIterator<Item = (P, T)>>(files: I) -> Self {
        Self(files.into_iter().map(|(path, text)| (path.into(), text.into())).collect())
    }
}

impl Files for MemoryFiles {
    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        self.0.get(path).cloned().ok_or_else(|| "there is no such file".to_owned())
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let prefix = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let visible = |rest: &str| !rest.split('/').any(|part| part.starts_with('.'));
        self.0.keys().filter(|path| path.strip_prefix(&prefix).is_some_and(visible)).cloned().collect()
    }
}

/// Resolves `path`, as a user wrote it, against `folder`.
pub fn join(folder: &str, path: &str) -> String {
    if path.starts_with('/') {
        return path.to_owned();
    }
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    let root = if folder.starts_with('/') { "/" } else { "" };
    format!("{root}{}", parts.join("/"))
}

pub fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The file's name without its last extension.
pub fn stem(path: &str) -> &str {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

pub fn has_extension(path: &str, extensions: &[&str]) -> bool {
    path.rsplit_once('.').is_some_and(|(_, found)| extensions.iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// A file name for an id. Whatever the id holds, the name is one harmless path segment, and distinct ids get
/// distinct names, also where file names ignore case.
pub fn safe_name(id: &str) -> String {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '_';
    let name: String =
        id.chars().take(80).map(|c| c.to_ascii_lowercase()).map(|c| if plain(c) { c } else { '_' }).collect();
    if name == id && !id.is_empty() { name } else { format!("{name}.{}", &crate::text::digest(id)[..8]) }
}
