//! The page's state, which every view takes from the context.

use std::sync::Arc;

use leptos::prelude::*;
use runthrough_report::Scene;
use runthrough_results::{Location, Mutants};

use crate::engine::Engine;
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
    pub scene: Arc<Scene>,
}

#[derive(Clone, Copy)]
pub struct App {
    pub workspace: Workspace,
    pub runner: Runner,
    /// For short jobs that the user asks for, which an edit must not cancel.
    pub jobs: Engine,
    pub examples: RwSignal<Vec<String>>,
    pub viewed: RwSignal<Option<Viewed>>,
    pub notice: RwSignal<Option<Notice>>,
    pub pane: RwSignal<Pane>,
    pub tab: RwSignal<Tab>,
    /// The id of the run in the Step tab.
    pub stepped: RwSignal<Option<String>>,
    /// Until the next edit.
    pub mutants: RwSignal<Option<Mutants>>,
    /// A place that the editor is yet to go to.
    pub wanted_place: RwSignal<Option<Location>>,
}

impl App {
    pub fn new() -> Self {
        let workspace = Workspace::new();
        Self {
            workspace,
            runner: Runner::watch(workspace),
            jobs: Engine::new(),
            examples: RwSignal::default(),
            viewed: RwSignal::default(),
            notice: RwSignal::default(),
            pane: RwSignal::new(Pane::Results),
            tab: RwSignal::new(Tab::Results),
            stepped: RwSignal::default(),
            mutants: RwSignal::default(),
            wanted_place: RwSignal::default(),
        }
    }

    /// The results on show: the viewed file's, else the playground's.
    pub fn scene(self) -> Option<Arc<Scene>> {
        self.viewed.get().map(|viewed| viewed.scene).or_else(|| self.runner.scene.get())
    }

    pub fn is_viewing(self) -> bool {
        self.viewed.read().is_some()
    }

    pub fn tell(self, text: impl Into<String>, extra: NoticeExtra) {
        self.notice.set(Some(Notice { text: text.into(), is_error: false, extra }));
    }

    pub fn complain(self, text: impl Into<String>) {
        self.notice.set(Some(Notice { text: text.into(), is_error: true, extra: NoticeExtra::None }));
    }

    /// Puts the editor's cursor at a place that the engine named.
    pub fn reveal(self, at: Location) {
        let file = self.runner.path_of(&at.file);
        if !self.workspace.bundle.read_untracked().files.contains_key(&file) {
            return self.complain(format!("{file} is not among the pack's files."));
        }
        self.workspace.file.set(Some(file));
        self.pane.set(Pane::Editor);
        self.wanted_place.set(Some(at));
    }
}
