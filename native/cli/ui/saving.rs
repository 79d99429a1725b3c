//! Writes the page's edits to the disk, and never over a text that the page has not seen.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::project::Project;
use crate::disk;

/// A file that is not there has no text.
#[derive(Deserialize)]
pub struct Save {
    path: String,
    text: Option<String>,
    /// What the edit began with.
    before: Option<String>,
    /// The path that the file has on the disk, if it is being renamed. `text` and `before` are then not used.
    from: Option<String>,
}

#[derive(Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Saved {
    Done,
    /// The disk has `theirs` in place of what the edit began with. The diff leads from that to the page's text.
    Conflict {
        theirs: Option<String>,
        diff: String,
    },
    Refused {
        reason: String,
    },
}

pub fn save(project: &mut Project, save: Save) -> Saved {
    let outcome = match &save.from {
        Some(old) => rename(project, old, &save.path),
        None => write(project, &save),
    };
    if matches!(outcome, Ok(Saved::Done)) {
        project.add(save.path);
        project.find_suites();
    }
    outcome.unwrap_or_else(|reason| Saved::Refused { reason })
}

fn text_now(project: &Project, file: &str) -> Result<Option<String>, String> {
    if !project.locate(file)?.exists() {
        return Ok(None);
    }
    let text = project.has(file).then(|| project.text(file)).flatten();
    text.map(Some).ok_or_else(|| "the disk has a file of that name, which is not one of the suite's".to_owned())
}

fn write(project: &Project, Save { path: file, text, before, .. }: &Save) -> Result<Saved, String> {
    let now = text_now(project, file)?;
    match text {
        _ if now == *text => {}
        _ if now != *before => return Ok(Saved::Conflict { diff: diff(now.as_deref(), text.as_deref()), theirs: now }),
        Some(text) => disk::replace_keeping_permissions(&project.locate(file)?, text.as_bytes())?,
        None => std::fs::remove_file(project.root.join(file)).map_err(|error| format!("cannot delete it: {error}"))?,
    }
    Ok(Saved::Done)
}

fn diff(theirs: Option<&str>, mine: Option<&str>) -> String {
    let diff = similar::TextDiff::from_lines(theirs.unwrap_or_default(), mine.unwrap_or_default());
    diff.unified_diff().context_radius(2).missing_newline_hint(false).to_string()
}

/// The file itself is moved, so it keeps its mode and its being a link. If it is gone, or the new name is another file
/// of the suite, the answer is a conflict, and the page falls back on a write and a removal.
fn rename(project: &Project, old: &str, new: &str) -> Result<Saved, String> {
    if text_now(project, new)?.is_some() || text_now(project, old)?.is_none() {
        return Ok(Saved::Conflict { theirs: None, diff: String::new() });
    }
    let (from, to) = (project.root.join(old), project.locate(new)?);
    let moved = to.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| move_file(&from, &to));
    moved.map(|()| Saved::Done).map_err(|error| format!("cannot rename {old} to it: {error}"))
}

fn move_file(from: &Path, to: &Path) -> std::io::Result<()> {
    // In another folder, a relative link needs another way to the same file.
    #[cfg(unix)]
    if from.read_link().is_ok_and(|target| target.is_relative()) && from.parent() != to.parent() {
        let (target, folders) = (from.canonicalize()?, to.ancestors().skip(1));
        let shared = folders.enumerate().find_map(|(ups, folder)| Some((ups, target.strip_prefix(folder).ok()?)));
        let way = shared.map_or(target.clone(), |(ups, below)| Path::new(&"../".repeat(ups)).join(below));
        std::os::unix::fs::symlink(way, to)?;
        return std::fs::remove_file(from);
    }
    std::fs::rename(from, to)
}
