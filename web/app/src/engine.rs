//! Calls to the engine. Each [`Engine`] has its own worker, which starts on the first call.

use leptos::prelude::*;
use runthrough_messages::{Addition, Generated, ImportedLog, NewTurn, Project, RunRequest, Side, TurnPreview, Update};
use runthrough_results::{Diff, Explored, Mutant, Mutants, json::read_stored};
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;

use crate::bridge::{EngineClient, json, settled};

/// `None` when a later call, or [`Engine::cancel`], made this one stale.
pub type Answer<T> = Option<Result<T, String>>;

/// How much of a long call is done, and of how much. `None` when none is under way.
pub type Progress = RwSignal<Option<(u32, u32)>>;

#[derive(Clone, Copy)]
pub struct Engine(StoredValue<EngineClient, LocalStorage>);

impl Engine {
    /// The worker ends with the component that makes this.
    pub fn new() -> Self {
        Self::with_script("worker.js")
    }

    /// One that knows [`Self::update`] and [`Self::schemas`] alone.
    pub fn for_runs() -> Self {
        Self::with_script("run-worker.js")
    }

    fn with_script(script: &str) -> Self {
        let client = StoredValue::new_local(EngineClient::new(script));
        on_cleanup(move || _ = client.try_with_value(EngineClient::close));
        Self(client)
    }

    pub fn cancel(self) {
        self.0.with_value(EngineClient::cancel);
    }

    async fn text(self, method: &str, args: &[String], progress: Option<Progress>) -> Answer<String> {
        let on_progress = progress.map_or(JsValue::UNDEFINED, |progress| {
            Closure::<dyn Fn(u32, u32)>::new(move |done, total| _ = progress.try_set(Some((done, total))))
                .into_js_value()
        });
        let args = args.iter().map(JsValue::from).collect();
        let promise = self.0.try_with_value(|client| client.call(method, args, on_progress))?;
        settled(promise).await.map(|answer| answer.as_string()).transpose()
    }

    async fn call<T: DeserializeOwned>(self, method: &str, args: &[String], progress: Option<Progress>) -> Answer<T> {
        let unreadable = |error| format!("the engine's answer is unreadable ({error}); reload the page");
        Some(self.text(method, args, progress).await?.and_then(|text| read_stored(&text).map_err(unreadable)))
    }

    /// The client adds the files that changed.
    pub async fn update(self, request: &RunRequest) -> Answer<Update> {
        self.call("update", &[json(request)], None).await
    }

    pub async fn schemas(self) -> Option<JsValue> {
        js_sys::JSON::parse(&self.text("schemas", &[], None).await?.ok()?).ok()
    }

    pub async fn results(self, project: &Project) -> Answer<String> {
        self.call("results", &[json(project)], None).await
    }

    pub async fn report(self, results: &str) -> Answer<String> {
        self.call("report", &[json(&results)], None).await
    }

    pub async fn preview_turn(self, project: &Project, turn: &NewTurn) -> Answer<TurnPreview> {
        self.call("previewTurn", &[json(project), json(turn)], None).await
    }

    pub async fn append_turn(self, project: &Project, turn: &NewTurn) -> Answer<Addition> {
        self.call("appendTurn", &[json(project), json(turn)], None).await
    }

    pub async fn generate(self, project: &Project) -> Answer<Generated> {
        self.call("generate", &[json(project)], None).await
    }

    pub async fn mutate(self, project: &Project, progress: Progress) -> Answer<Mutants> {
        self.call("mutate", &[json(project)], Some(progress)).await
    }

    pub async fn add_suggestion(self, project: &Project, mutant: &Mutant) -> Answer<Addition> {
        self.call("addSuggestion", &[json(project), json(mutant)], None).await
    }

    pub async fn explore(self, project: &Project, most_calls: u32, progress: Progress) -> Answer<Explored> {
        self.call("explore", &[json(project), json(&most_calls)], Some(progress)).await
    }

    pub async fn import_log(self, project: &Project, name: &str, text: &str) -> Answer<ImportedLog> {
        self.call("importLog", &[json(project), json(&name), json(&text)], None).await
    }

    pub async fn diff(self, baseline: &Side, current: &Side, suite: Option<String>) -> Answer<Diff> {
        self.call("diff", &[json(baseline), json(current), json(&suite)], None).await
    }
}
