//! Runs the pack again whenever it changes.

use std::sync::Arc;
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use runthrough_files::path;
use runthrough_messages::RunOutput;
use runthrough_report::Scene;
use runthrough_results::{Diagnostic, Results, Severity};

use crate::engine::Engine;
use crate::workspace::Workspace;

const DEBOUNCE: Duration = Duration::from_millis(150);

#[derive(Clone, Copy)]
pub struct Runner {
    pub engine: Engine,
    /// From the latest run in which the pack loaded. It outlives a typing slip, so that open runs stay open.
    pub scene: RwSignal<Option<Arc<Scene>>>,
    /// The latest run's `results.json`; `None` if the pack did not load.
    pub results: RwSignal<Option<Arc<str>>>,
    pub diagnostics: RwSignal<Vec<Diagnostic>>,
    pub suites: RwSignal<Vec<String>>,
    /// The main file of the suite that ran.
    pub suite: RwSignal<Option<String>>,
    /// The files have changed since the latest run.
    pub busy: RwSignal<bool>,
}

impl Runner {
    pub fn watch(workspace: Workspace) -> Self {
        let runner = Self {
            engine: Engine::new(),
            scene: RwSignal::default(),
            results: RwSignal::default(),
            diagnostics: RwSignal::default(),
            suites: RwSignal::default(),
            suite: RwSignal::default(),
            busy: RwSignal::default(),
        };
        let timer = StoredValue::new(None::<TimeoutHandle>);
        Effect::new(move |previous: Option<(u32, Option<String>)>| {
            workspace.bundle.track();
            let subject = (workspace.opened.get(), workspace.suite.get());
            if subject.0 > 0 {
                let is_edit = previous.as_ref() == Some(&subject);
                if !is_edit {
                    runner.clear();
                }
                runner.busy.set(true);
                runner.engine.cancel();
                timer.get_value().inspect(|timer| timer.clear());
                let delay = if is_edit { DEBOUNCE } else { Duration::ZERO };
                timer.set_value(set_timeout_with_handle(move || spawn_local(runner.run(workspace)), delay).ok());
            }
            subject
        });
        runner
    }

    fn clear(self) {
        self.scene.set(None);
        self.results.set(None);
        self.diagnostics.set(Vec::new());
    }

    async fn run(self, workspace: Workspace) {
        let Some(answer) = self.engine.run(workspace.project()).await else { return };
        if let Err(message) = answer.and_then(|output| self.show(output)) {
            self.results.set(None);
            self.diagnostics.set(vec![Diagnostic::new(Severity::Error, None, message)]);
        }
        self.busy.set(false);
    }

    fn show(self, output: RunOutput) -> Result<(), String> {
        if let Some(json) = &output.results {
            let scene = Scene::new(Results::from_json(json)?, self.scene.read_untracked().as_deref());
            self.scene.set(Some(Arc::new(scene)));
        }
        self.results.set(output.results.map(Arc::from));
        self.diagnostics.set(output.diagnostics);
        self.suites.set(output.suites);
        self.suite.set(output.suite);
        Ok(())
    }

    /// The path among the workspace's files of one that the engine names.
    pub fn path_of(self, file: &str) -> String {
        path::beside(self.suite.read_untracked().as_deref().unwrap_or_default(), file)
    }
}
