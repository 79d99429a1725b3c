//! A suite's folder on disk.

use runthrough_engine::lang::files::Excerpts;
use runthrough_files::path::NOT_SEARCHED;
use std::fs::File;
use std::io::Seek;
use std::io::{
    BufWriter, Read, Write, {self},
};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use runthrough_engine::lang::files::Files;
use runthrough_engine::lang::limits;

const WRITE_BUFFER_BYTES: usize = 256 << 10;

pub struct Disk {
    root: PathBuf,
    threads: usize,
    /// For a host that sends what it reads to a page.
    pub refuses_hidden_files: bool,
}

impl Disk {
    pub fn new(root: &Path, threads: usize) -> Self {
        Self { root: root.to_owned(), threads, refuses_hidden_files: false }
    }

    #[cfg(feature = "cli")]
    pub fn root(&self) -> &Path {
        &self.root
    }

    fn locate(&self, path: &str) -> Result<PathBuf, String> {
        let path = self.root.join(path);
        // The suite's own folder may lie in a hidden one.
        let is_hidden_from =
            |root: &Path, path: &Path| path.ancestors().take_while(|part| !root.starts_with(part)).any(is_hidden_name);
        let leads_to_hidden = || {
            self.root.canonicalize().is_ok_and(|root| path.canonicalize().is_ok_and(|it| is_hidden_from(&root, &it)))
        };
        if self.refuses_hidden_files && (is_hidden_from(&self.root, &path) || leads_to_hidden()) {
            return Err("`runthrough ui` reads no hidden file as a part of a suite".to_owned());
        }
        Ok(path)
    }
}

/// It changes whenever its file does.
#[cfg(feature = "cli")]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    pub modified: std::time::SystemTime,
    pub bytes: u64,
    /// A file that was moved into another's place may have the same time and size.
    created: Option<std::time::SystemTime>,
}

#[cfg(feature = "cli")]
impl Stamp {
    /// `None` unless it is a file.
    pub fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
        Some(Self { modified: metadata.modified().ok()?, bytes: metadata.len(), created: metadata.created().ok() })
    }
}

impl Files for Disk {
    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        read_at_most(&self.locate(path)?, limits::FILE_BYTES + 1)
    }

    fn open(&self, path: &str) -> Result<Arc<dyn Excerpts>, String> {
        let path = self.locate(path)?;
        Ok(Arc::new(LargeFile { size: size_of_file(&path).map_err(explain)?, path }))
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let start = self.root.join(folder);
        let walk = walkdir::WalkDir::new(&start).min_depth(1).follow_links(true);
        let entries = walk.into_iter().filter_entry(|entry| !is_hidden(entry));
        // What cannot be looked at is listed too, so that reading it reports why.
        let paths = entries.filter_map(|entry| match entry {
            Ok(entry) => (!entry.file_type().is_dir()).then(|| entry.into_path()),
            Err(error) => error.path().filter(|path| *path != start && !is_hidden_name(path)).map(Path::to_owned),
        });
        paths
            .filter_map(|path| {
                Some(runthrough_engine::lang::files::join(folder, &slashed(path.strip_prefix(&start).ok()?)))
            })
            .collect()
    }

    fn hidden_folders(&self, folder: &str) -> Vec<String> {
        let start = self.root.join(folder);
        let walk = walkdir::WalkDir::new(&start).follow_links(true).into_iter();
        let folders = walk.filter_entry(|entry| entry.file_type().is_dir() && entry.file_name() != ".git").flatten();
        let below =
            folders.filter(is_hidden).filter_map(|entry| Some(slashed(entry.path().strip_prefix(&start).ok()?)));
        below.map(|path| runthrough_engine::lang::files::join(folder, &path)).collect()
    }

    fn browse(&self, is_wanted: &dyn Fn(&str) -> bool) -> Vec<(String, Vec<u8>)> {
        // A pack may stand at the root of a large project.
        const DEPTH: usize = 4;
        const MOST_ENTRIES: usize = 5_000;
        const LARGEST_TEST: u64 = 256 << 10;
        let is_left_out = |entry: &walkdir::DirEntry| {
            let is_named = |names: &[&str]| names.iter().any(|name| entry.file_name() == *name);
            is_hidden(entry)
                || is_named(&NOT_SEARCHED)
                || entry.depth() == 1 && is_named(&["scenarios", "checks", "recordings"])
        };
        let walk = walkdir::WalkDir::new(&self.root).min_depth(1).max_depth(DEPTH).sort_by_file_name();
        let read = |entry: walkdir::DirEntry| {
            let path = slashed(entry.path().strip_prefix(&self.root).ok()?);
            if !is_wanted(&path) || entry.metadata().ok()?.len() > LARGEST_TEST {
                return None;
            }
            let bytes = read_at_most(&self.locate(&path).ok()?, LARGEST_TEST as usize).ok()?;
            Some((path, bytes))
        };
        walk.into_iter()
            .filter_entry(|entry| !is_left_out(entry))
            .take(MOST_ENTRIES)
            .flatten()
            .filter_map(read)
            .collect()
    }

    fn for_each(&self, count: usize, job: &(dyn Fn(usize) + Sync)) {
        crate::pool::for_each(count, self.threads, job);
    }
}

/// It is opened for each reading, as a suite may have more logs than a process may have open files.
#[derive(Debug)]
struct LargeFile {
    path: PathBuf,
    size: u64,
}

impl Excerpts for LargeFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>, String> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        let mut file = File::open(&self.path).map_err(explain)?;
        file.seek(io::SeekFrom::Start(range.start)).and_then(|_| file.read_exact(&mut bytes)).map_err(explain)?;
        Ok(bytes)
    }
}

pub fn read_at_most(path: &Path, most: usize) -> Result<Vec<u8>, String> {
    let read = || {
        let mut bytes = Vec::with_capacity((size_of_file(path)? as usize).min(most));
        File::open(path)?.take(most as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().map_err(explain)
}

fn size_of_file(path: &Path) -> io::Result<u64> {
    let metadata = std::fs::metadata(path)?;
    if metadata.is_file() { Ok(metadata.len()) } else { Err(io::Error::other("it is not a file")) }
}

fn explain(error: io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "there is no such file".to_owned(),
        _ => error.to_string(),
    }
}

pub fn is_hidden(entry: &walkdir::DirEntry) -> bool {
    entry.depth() > 0 && is_hidden_name(entry.path())
}

fn is_hidden_name(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// With `/` separators on every platform.
pub fn slashed(path: &Path) -> String {
    path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Writes a file so that a reader, or an interrupted run, finds the old one or the new one, and never a part.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), String> {
    replace_with(path, |out| out.write_all(bytes))
}

/// As [`replace`], for content that is written piece by piece.
pub fn replace_with(path: &Path, content: impl Fn(&mut BufWriter<&File>) -> io::Result<()>) -> Result<(), String> {
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(WRITE_BUFFER_BYTES, file);
        content(&mut out)?;
        out.flush()
    };
    let write = || {
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            // A device or a pipe, such as /dev/stdout, cannot be replaced.
            return fill(&File::create(path)?);
        }
        let file = temporary_beside(path)?;
        fill(file.as_file())?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// As [`replace`], for a file of the user's own.
#[cfg(feature = "cli")]
pub fn replace_keeping_permissions(path: &Path, bytes: &[u8]) -> Result<(), String> {
    let permissions = path.metadata().map(|metadata| metadata.permissions()).ok();
    replace_with(path, |out| {
        permissions.iter().try_for_each(|permissions| out.get_ref().set_permissions(permissions.clone()))?;
        out.write_all(bytes)
    })
}

/// Makes a file that does not exist yet, so that an interruption leaves all of it or nothing.
#[cfg(feature = "cli")]
pub fn create(path: &Path, bytes: &[u8]) -> Result<(), String> {
    let write = || {
        let mut file = temporary_beside(path)?;
        file.write_all(bytes)?;
        file.persist_noclobber(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| format!("cannot write {}: {error}", path.display()))
}

fn temporary_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    // Created like any other file, so that it gets the usual permissions and not a temporary file's.
    tempfile::Builder::new().prefix(".runthrough-").make_in(folder, |path| File::create_new(path))
}
