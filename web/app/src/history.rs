//! The files that were renamed or deleted, each of which can be undone at any time.

use leptos::prelude::*;

use crate::workspace::Workspace;

#[derive(Clone, PartialEq)]
pub enum Operation {
    Renamed { old: String, new: String },
    Deleted { file: String, text: String },
}

impl Operation {
    pub fn describe(&self) -> String {
        match self {
            Self::Renamed { old, new } => format!("Renamed {old} to {new}"),
            Self::Deleted { file, .. } => format!("Deleted {file}"),
        }
    }
}

#[derive(Clone, Copy)]
pub struct History {
    workspace: Workspace,
    pub operations: RwSignal<Vec<Operation>>,
    /// The old path and the new of the latest move.
    pub moved: RwSignal<Option<(String, String)>>,
}

impl History {
    pub fn of(workspace: Workspace) -> Self {
        let operations = RwSignal::new(Vec::new());
        Effect::watch(move || workspace.opened.get(), move |_, _, _| operations.set(Vec::new()), false);
        Self { workspace, operations, moved: RwSignal::default() }
    }

    pub fn rename(self, old: &str, new: &str) -> Result<(), String> {
        self.move_file(old, new)?;
        self.operations.write().push(Operation::Renamed { old: old.to_owned(), new: new.to_owned() });
        Ok(())
    }

    pub fn delete(self, file: String) -> Option<Operation> {
        let deleted = Operation::Deleted { text: self.workspace.remove(&file)?, file };
        self.operations.write().push(deleted.clone());
        Some(deleted)
    }

    pub fn undo(self, operation: &Operation) -> Result<(), String> {
        let Some(place) = self.operations.read_untracked().iter().rposition(|done| done == operation) else {
            return Ok(());
        };
        match operation {
            Operation::Renamed { old, new } => self.move_file(new, old)?,
            Operation::Deleted { file, text } => self.add(file, text.clone())?,
        }
        self.operations.write().remove(place);
        Ok(())
    }

    /// Refuses a path that is taken.
    pub fn add(self, file: &str, text: String) -> Result<(), String> {
        self.workspace.bundle.read_untracked().check_free(file)?;
        self.workspace.write(file.to_owned(), text);
        self.workspace.file.set(Some(file.to_owned()));
        Ok(())
    }

    fn move_file(self, old: &str, new: &str) -> Result<(), String> {
        let text = self.workspace.bundle.read_untracked().files.get(old).cloned();
        self.add(new, text.ok_or_else(|| format!("{old} is no longer there"))?)?;
        if self.workspace.suite.get_untracked().as_deref() == Some(old) {
            self.workspace.choose_suite(new.to_owned());
        }
        self.workspace.remove(old);
        self.moved.set(Some((old.to_owned(), new.to_owned())));
        Ok(())
    }
}
