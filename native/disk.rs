//! A suite's folder on disk.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use runthrough_engine::{Files, limits, text};

const WRITE_BUFFER_BYTES: usize = 256 << 10;

pub struct Disk {
    root: PathBuf,
    threads: usize,
    /// The sum of the hashes of all that was read, which does not depend on the order.
    pub digest: AtomicU64,
}

impl Disk {
    pub fn new(root: &Path, threads: usize) -> Self {
        Self { root: root.to_owned(), threads, digest: AtomicU64::new(0) }
    }
}

impl Files for Disk {
    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        let bytes = read_at_most(&self.root.join(path), limits::FILE_BYTES + 1)?;
        self.digest.fetch_add(text::stable_hash(&bytes), Ordering::Relaxed);
        Ok(bytes)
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
            .filter_map(|path| Some(runthrough_engine::files::join(folder, &slashed(path.strip_prefix(&start).ok()?))))
            .collect()
    }

    fn for_each(&self, count: usize, job: &(dyn Fn(usize) + Sync)) {
        crate::pool::for_each(count, self.threads, job);
    }
}

/// Notes which files are asked for.
#[cfg(feature = "cli")]
pub struct Noting {
    pub disk: Disk,
    pub paths: std::sync::Mutex<Vec<PathBuf>>,
}

#[cfg(feature = "cli")]
impl Files for Noting {
    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        self.paths.lock().expect("pushing does not panic").push(self.disk.root.join(path));
        self.disk.read(path)
    }

    fn list(&self, folder: &str) -> Vec<String> {
        self.disk.list(folder)
    }
}

pub fn read_at_most(path: &Path, most: usize) -> Result<Vec<u8>, String> {
    let read = || {
        let metadata = std::fs::metadata(path)?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a file"));
        }
        let mut bytes = Vec::with_capacity((metadata.len() as usize).min(most));
        File::open(path)?.take(most as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    read().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => "there is no such file".to_owned(),
        _ => error.to_string(),
    })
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
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        // Created like any other file, so that it gets the usual permissions and not a temporary file's.
        let file = tempfile::Builder::new().prefix(".runthrough-").make_in(folder, |path| File::create_new(path))?;
        fill(file.as_file())?;
        file.persist(path).map(drop).map_err(|error| error.error)
    };
    write().map_err(|error| format!("cannot write {}: {error}", path.display()))
}
