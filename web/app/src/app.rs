//! The page's state, which every view takes from the context.

use std::sync::Arc;

use leptos::prelude::*;
use runthrough_messages::{Addition, Project};
use runthrough_results::{Location, Mutants};
use runthrough_views::Scene;

use crate::disk::Disk;
use crate::engine::{Answer, Engine};
use crate::history::History;
use crate::runner::Runner;
use crate::workspace::Workspace;

/// Which column a narrow screen shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Pane {
    Files,
    Editor,
    Results,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Results,
    Step,
    Author,
    Coverage,
    Mutants,
    Explore,
    Compare,
}

#[derive(Clone)]
pub struct Notice {
    pub text: String,
    pub is_error: bool,
    pub extra: NoticeExtra,
}

#[derive(Clone)]
pub enum NoticeExtra {
    None,
    Undo(Arc<dyn Fn() + Send + Sync>),
    /// A link to copy.
    Link(String),
}

/// A results file that is being viewed in place of the playground.
#[derive(Clone)]
pub struct Viewed {
    pub name: String,
    /// That of the address which stands for it.
    pub query: String,
    pub scene: Arc<Scene>,
}

/// What the page shows while it does not have what its address asks for.
#[derive(Clone)]
pub enum Wait {
    Loading(String),
    Failed(String),
}

#[derive(Clone, Copy)]
pub struct App {
    pub workspace: Workspace,
    pub history: History,
    /// Under `runthrough ui`.
    pub disk: Option<Disk>,
    pub runner: Runner,
    /// For short jobs that the user asks for, which an edit must not cancel.
    pub jobs: Engine,
    pub examples: RwSignal<Vec<String>>,
    pub viewed: RwSignal<Option<Viewed>>,
    /// For Forward to come back to.
    pub last_viewed: StoredValue<Option<Viewed>>,
    pub wait: RwSignal<Option<Wait>>,

    pub notice: RwSignal<Option<Notice>>,
    pub pane: RwSignal<Pane>,
    pub tab: RwSignal<Tab>,
    /// The id of the run whose trace is on show.
    pub shown_run: RwSignal<Option<String>>,
    /// Until the next edit.
    pub mutants: RwSignal<Option<Mutants>>,
    /// A place that the editor is yet to go to, and whether it takes the focus.
    pub wanted_place: RwSignal<Option<(Location, bool)>>,
}

impl App {
    pub fn new() -> Self {
        let workspace = Workspace::new();
        let disk = Disk::follow(workspace);
        Self {
            workspace,
            disk,
            history: History::of(workspace, disk),
            last_viewed: StoredValue::default(),
            wait: RwSignal::default(),

            runner: Runner::watch(workspace, disk),
            jobs: Engine::new(),
            examples: RwSignal::default(),
            viewed: RwSignal::default(),
            notice: RwSignal::default(),
            pane: RwSignal::new(Pane::Results),
            tab: RwSignal::new(Tab::Results),
            shown_run: RwSignal::default(),
            mutants: RwSignal::default(),
            wanted_place: RwSignal::default(),
        }
    }

    /// The results on show: the viewed file's, else the playground's.
    pub fn scene(self) -> Option<Arc<Scene>> {
        self.viewed.get().map(|viewed| viewed.scene).or_else(|| self.runner.scene.get())
    }

    /// Something else has taken the playground's place.
    pub fn is_viewing(self) -> bool {
        self.viewed.read().is_some() || self.wait.read().is_some()
    }

    pub fn show_playground(self) {
        if self.viewed.read_untracked().is_some() {
            self.viewed.set(None);
            self.tab.set(Tab::Results);
        }
        self.wait.set(None);
    }

    /// The text of the playground's `results.json`.
    pub async fn results(self, engine: Engine) -> Answer<String> {
        match self.disk {
            Some(_) => self.runner.results_on_show().map(Ok),
            None => engine.results(&self.workspace.project()).await,
        }
    }

    pub fn tell(self, text: impl Into<String>, extra: NoticeExtra) {
        self.notice.set(Some(Notice { text: text.into(), is_error: false, extra }));
    }

    pub fn complain(self, text: impl Into<String>) {
        self.notice.set(Some(Notice { text: text.into(), is_error: true, extra: NoticeExtra::None }));
    }

    /// Writes files that the engine made, and shows the first.
    pub fn add_files(self, files: Vec<(String, String)>) {
        for (file, text) in files.into_iter().rev() {
            let file = self.runner.path_of(&file);
            self.workspace.write(file.clone(), text);
            self.workspace.file.set(Some(file));
        }
    }

    /// Writes what the engine added to a file of `project`, and says so. Returns whether it was written.
    pub fn take_addition(self, what: &str, project: &Project, addition: Result<Addition, String>) -> bool {
        let Ok(Addition { file: inside, text, faults }) =
            addition.inspect_err(|reason| self.complain(format!("Cannot add {what}: {reason}.")))
        else {
            return false;
        };
        let file = self.runner.path_of(&inside);
        let before = project.files.get(&file);
        if self.workspace.bundle.read_untracked().files.get(&file) != before {
            self.complain(format!("{file} changed meanwhile, so {what} was not added. Try again."));
            return false;
        }
        let old_lines = before.map_or("", String::as_str).lines();
        let line = 1 + old_lines.zip(text.lines()).take_while(|(old, new)| old == new).count() as u32;
        self.add_files(vec![(inside.clone(), text)]);
        self.wanted_place
            .set(Some((Location { file: inside.into(), line, column: 1, length: 0, excerpt: String::new() }, false)));
        match faults.first() {
            None => self.tell(format!("Added {what} to {file}."), NoticeExtra::None),
            Some(fault) => self.complain(format!("With {what} added, {file} fails: {fault}.")),
        }
        true
    }

    /// Puts the editor's cursor at a place that the engine named.
    pub fn reveal(self, at: Location) {
        let file = self.runner.path_of(&at.file);
        if !self.workspace.bundle.read_untracked().files.contains_key(&file) {
            return self.complain(format!("{file} is not among the pack's files."));
        }
        self.workspace.file.set(Some(file));
        self.pane.set(Pane::Editor);
        self.wanted_place.set(Some((at, true)));
    }
}
