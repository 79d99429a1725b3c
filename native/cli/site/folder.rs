//! A site's folder. An entry counts from the moment that `history.json` names it, and all its files are there by then.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use runthrough_results::{SiteEntry, SiteHistory};
use runthrough_views::site::{self, ASSETS, ENTRIES, PAGE, RUNS, Standings};

use crate::disk::replace;

const HISTORY: &str = "history.json";
const LOCK: &str = ".lock";
/// In an entry's folder.
pub const STANDINGS: &str = "verdicts.json";

pub struct Folder {
    root: PathBuf,
    history: SiteHistory,
    /// Of each entry.
    standings: Vec<Standings>,
    /// Jobs that share the folder take turns.
    _lock: File,
}

impl Folder {
    /// The error is a message for the user, and then nothing has been changed.
    pub fn open(root: &Path) -> Result<Self, String> {
        let refusal = |reason| {
            format!("{} is not a report site that can be added to: {reason}. Nothing was changed", root.display())
        };
        let lock_path = root.join(LOCK);
        // A folder that is not ours gets no lock file. In one that has it, another job may be halfway through.
        if !lock_path.exists()
            && let Err(reason) = read(root)
            && !lock_path.exists()
        {
            return Err(refusal(reason));
        }
        let lock = || {
            fs::create_dir_all(root)?;
            let file = File::options().create(true).append(true).open(&lock_path)?;
            file.lock().map(|()| file)
        };
        let lock = lock().map_err(|error| format!("cannot write in {}: {error}", root.display()))?;
        let (history, standings) = read(root).map_err(refusal)?;
        Ok(Self { root: root.to_owned(), history, standings, _lock: lock })
    }

    pub fn entries(&self) -> usize {
        self.history.entries.len()
    }

    pub fn next_number(&self) -> u64 {
        self.history.entries.last().map_or(1, |latest| latest.number.saturating_add(1))
    }

    /// `write` fills the entry's own folder.
    pub fn add(
        &mut self,
        entry: SiteEntry,
        keep: Option<usize>,
        write: impl Fn(&Path, &SiteEntry) -> Result<Standings, String>,
    ) -> Result<(), String> {
        if self.history.entries.is_empty() {
            // It marks the folder as ours, should the rest be cut short.
            self.save_history()?;
        }
        let place = entry_folder(&self.root, &entry);
        let written = self.write_assets().and_then(|()| write(&place, &entry));
        self.standings.push(written.inspect_err(|_| drop(fs::remove_dir_all(&place)))?);
        self.history.entries.push(entry);
        let dropped = keep.map_or(0, |keep| self.entries().saturating_sub(keep));
        self.history.entries.drain(..dropped);
        self.standings.drain(..dropped);
        self.save_history()?;
        replace(&self.root.join(PAGE), site::index_html(&self.history.entries, &self.standings).as_bytes())?;
        self.prune().map_err(|error| format!("the entry was added, but an old one cannot be removed: {error}"))
    }

    fn write_assets(&self) -> Result<(), String> {
        let (folder, files) = site::shared_files();
        files
            .iter()
            .try_for_each(|(name, text)| replace(&self.root.join(ASSETS).join(&folder).join(name), text.as_bytes()))
    }

    fn save_history(&self) -> Result<(), String> {
        let text = serde_json::to_string_pretty(&self.history).expect("it has string keys only");
        replace(&self.root.join(HISTORY), (text + "\n").as_bytes())
    }

    /// Removes the folders that a site wrote and no entry needs. Whatever else is there stays.
    fn prune(&self) -> io::Result<()> {
        let entries = &self.history.entries;
        let numbers: BTreeSet<_> = entries.iter().map(|entry| entry.number.to_string()).collect();
        let assets: BTreeSet<_> = entries.iter().map(|entry| entry.assets.clone()).collect();
        for (parent, needed, mark) in [(ENTRIES, numbers, STANDINGS), (ASSETS, assets, "site.js")] {
            for found in fs::read_dir(self.root.join(parent))? {
                let (path, name) =
                    found.map(|found| (found.path(), found.file_name().to_string_lossy().into_owned()))?;
                let is_ours = name.chars().all(|character| character.is_ascii_hexdigit()) && path.join(mark).is_file();
                if is_ours && !needed.contains(&name) {
                    fs::remove_dir_all(path)?;
                }
            }
        }
        Ok(())
    }
}

fn entry_folder(root: &Path, entry: &SiteEntry) -> PathBuf {
    root.join(ENTRIES).join(entry.number.to_string())
}

/// The error says what is wrong with the folder.
fn read(root: &Path) -> Result<(SiteHistory, Vec<Standings>), String> {
    let text = match fs::read_to_string(root.join(HISTORY)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            return expect_unused(root)
                .map(|()| (SiteHistory { format: SiteHistory::FORMAT, entries: Vec::new() }, Vec::new()));
        }
        text => text.map_err(|error| format!("cannot read its {HISTORY}: {error}"))?,
    };
    let format = serde_json::from_str::<serde_json::Value>(&text).ok().and_then(|history| history["format"].as_u64());
    if let Some(other) = format.filter(|format| *format != u64::from(SiteHistory::FORMAT)) {
        return Err(format!(
            "its {HISTORY} has format {other}, and this Runthrough reads format {}",
            SiteHistory::FORMAT
        ));
    }
    let history: SiteHistory =
        serde_json::from_str(&text).map_err(|error| format!("its {HISTORY} is damaged ({error})"))?;
    if !history.entries.is_sorted_by(|a, b| a.number < b.number) {
        return Err(format!("the entries of its {HISTORY} are out of order"));
    }
    let standings = history.entries.iter().map(|entry| read_entry(root, entry)).collect::<Result<_, _>>()?;
    Ok((history, standings))
}

fn read_entry(root: &Path, entry: &SiteEntry) -> Result<Standings, String> {
    let (folder, name) = (entry_folder(root, entry), |file| format!("{ENTRIES}/{}/{file}", entry.number));
    if let Some(missing) = [PAGE, RUNS, STANDINGS].into_iter().find(|file| !folder.join(file).is_file()) {
        return Err(format!("{} is missing", name(missing)));
    }
    let text = fs::read(folder.join(STANDINGS)).map_err(|error| format!("cannot read {}: {error}", name(STANDINGS)))?;
    serde_json::from_slice(&text).map_err(|error| format!("{} is damaged ({error})", name(STANDINGS)))
}

/// A checkout of a branch for Pages may already have `.git`, `.nojekyll` and `CNAME`.
fn expect_unused(root: &Path) -> Result<(), String> {
    let names = match fs::read_dir(root) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
        found => found
            .map_err(|error| error.to_string())?
            .flatten()
            .map(|found| found.file_name().to_string_lossy().into_owned()),
    };
    match names.filter(|name| !name.starts_with('.') && name != "CNAME").min() {
        Some(name) => Err(format!("it holds `{name}`, and no {HISTORY}")),
        None => Ok(()),
    }
}
