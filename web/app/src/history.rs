//! The files that were renamed or deleted, each of which can be undone at any time.

use leptos::prelude::*;
use serde::{Deserialize, Serialize};

use crate::bridge::new_id;
use crate::disk::Disk;
use crate::workspace::Workspace;

/// The oldest are forgotten.
const MOST_OPERATIONS: usize = 100;

/// It is saved with the work.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub id: String,
    pub change: Change,
    /// The same in all operations on one file, whatever its name was.
    file: String,
    /// Where that file is, unless it is gone. Another may have the name that it was given.
    pub now: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Renamed { old: String, new: String },
    Deleted { path: String, text: String },
}

impl Change {
    pub fn describe(&self) -> String {
        match self {
            Self::Renamed { old, new } => format!("Renamed {old} to {new}"),
            Self::Deleted { path, .. } => format!("Deleted {path}"),
        }
    }
}

#[derive(Clone, Copy)]
pub struct History {
    workspace: Workspace,
    disk: Option<Disk>,
    /// The old path and the new of the latest move.
    pub moved: RwSignal<Option<(String, String)>>,
}

impl History {
    pub fn of(workspace: Workspace, disk: Option<Disk>) -> Self {
        Self { workspace, disk, moved: RwSignal::default() }
    }

    pub fn rename(self, old: &str, new: &str) -> Result<(), String> {
        let file = self.identity(old);
        self.move_file(old, new)?;
        self.note(Change::Renamed { old: old.to_owned(), new: new.to_owned() }, file, Some(new.to_owned()));
        Ok(())
    }

    pub fn delete(self, path: String) -> Option<Operation> {
        let file = self.identity(&path);
        Some(self.note(Change::Deleted { text: self.workspace.remove(&path)?, path }, file, None))
    }

    pub fn undo(self, id: &str) -> Result<(), String> {
        let found = self.workspace.operations.read_untracked().iter().find(|done| done.id == id).cloned();
        let Some(Operation { change, file, now, .. }) = found else { return Ok(()) };
        match (change, now) {
            (Change::Renamed { old, .. }, Some(now)) if old == now => {}
            (Change::Renamed { old, .. }, Some(now)) => self.move_file(&now, &old)?,
            (Change::Renamed { .. }, None) => return Err("the file has been deleted since".to_owned()),
            (Change::Deleted { path, text }, _) => {
                self.add(&path, text)?;
                self.place(&file, &path);
            }
        }
        self.workspace.change_history(|operations| operations.retain(|done| done.id != id));
        Ok(())
    }

    /// Refuses a path that is taken.
    pub fn add(self, file: &str, text: String) -> Result<(), String> {
        self.workspace.bundle.read_untracked().check_free(file)?;
        self.workspace.write(file.to_owned(), text);
        self.workspace.file.set(Some(file.to_owned()));
        Ok(())
    }

    fn identity(self, path: &str) -> String {
        let operations = self.workspace.operations.read_untracked();
        operations.iter().find(|done| done.now.as_deref() == Some(path)).map_or_else(new_id, |done| done.file.clone())
    }

    fn note(self, change: Change, file: String, now: Option<String>) -> Operation {
        let operation = Operation { id: new_id(), change, file, now };
        self.workspace.change_history(|operations| {
            operations.push(operation.clone());
            operations.drain(..operations.len().saturating_sub(MOST_OPERATIONS));
        });
        operation
    }

    fn place(self, file: &str, path: &str) {
        self.workspace.change_history(|operations| {
            operations.iter_mut().filter(|done| done.file == file).for_each(|done| done.now = Some(path.to_owned()));
        });
    }

    fn move_file(self, old: &str, new: &str) -> Result<(), String> {
        let text = self.workspace.bundle.read_untracked().files.get(old).cloned();
        self.add(new, text.ok_or_else(|| format!("{old} is no longer there"))?)?;
        if self.workspace.suite.get_untracked().as_deref() == Some(old) {
            self.workspace.choose_suite(new.to_owned());
        }
        self.place(&self.identity(old), new);
        self.disk.inspect(|disk| disk.note_move(old, new));
        self.workspace.remove(old);
        self.moved.set(Some((old.to_owned(), new.to_owned())));
        Ok(())
    }
}
