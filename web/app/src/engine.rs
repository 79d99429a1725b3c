//! Calls to the engine. Each [`Engine`] has its own worker, which starts on the first call.

use leptos::prelude::*;
use runthrough_messages::{Generated, NewTurn, Project, RunOptions, RunOutput, TurnPreview};
use runthrough_results::{Diff, Mutants};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;

use crate::bridge::{EngineClient, message_of, to_js};

/// `None` when a later call, or [`Engine::cancel`], made this one stale.
pub type Answer<T> = Option<Result<T, String>>;

#[derive(Clone, Copy)]
pub struct Engine(StoredValue<EngineClient, LocalStorage>);

impl Engine {
    /// The worker ends with the component that makes this.
    pub fn new() -> Self {
        let client = StoredValue::new_local(EngineClient::new());
        on_cleanup(move || _ = client.try_with_value(EngineClient::close));
        Self(client)
    }

    pub fn cancel(self) {
        self.0.with_value(EngineClient::cancel);
    }

    async fn call(self, method: &str, args: &[JsValue], on_progress: JsValue) -> Answer<JsValue> {
        let promise = self.0.try_with_value(|client| client.call(method, args.iter().collect(), on_progress))?;
        let answer = JsFuture::from(promise).await.map_err(message_of);
        Some(answer).filter(|answer| !answer.as_ref().is_ok_and(JsValue::is_undefined))
    }

    async fn text(self, method: &str, args: &[JsValue]) -> Answer<String> {
        Some(self.call(method, args, JsValue::UNDEFINED).await?.map(|value| value.as_string().unwrap_or_default()))
    }

    pub async fn run(self, project: Project) -> Answer<RunOutput> {
        let args = [to_js(&project.files), to_js(&RunOptions { suite: project.suite })];
        let output = self.call("run", &args, JsValue::UNDEFINED).await?;
        Some(output.and_then(|output| serde_wasm_bindgen::from_value(output).map_err(|error| error.to_string())))
    }

    pub async fn schemas(self) -> Answer<JsValue> {
        self.call("schemas", &[], JsValue::UNDEFINED).await
    }

    pub async fn report(self, results: &str) -> Answer<String> {
        self.text("report", &[results.into()]).await
    }

    pub async fn preview_turn(self, project: &Project, turn: &NewTurn) -> Answer<TurnPreview> {
        Some(self.text("previewTurn", &[json(project), json(turn)]).await?.and_then(parse))
    }

    /// The new text of the turn's file.
    pub async fn append_turn(self, project: &Project, turn: &NewTurn) -> Answer<String> {
        self.text("appendTurn", &[json(project), json(turn)]).await
    }

    pub async fn generate(self, project: &Project) -> Answer<Generated> {
        Some(self.text("generate", &[json(project)]).await?.and_then(parse))
    }

    pub async fn mutate(self, project: &Project, on_progress: impl Fn(u32, u32) + 'static) -> Answer<Mutants> {
        let on_progress = Closure::<dyn Fn(u32, u32)>::new(on_progress).into_js_value();
        let mutants = self.call("mutate", &[json(project)], on_progress).await?;
        Some(mutants.and_then(|text| parse(text.as_string().unwrap_or_default())))
    }

    pub async fn diff(self, baseline: &str, results: &str) -> Answer<Diff> {
        Some(self.text("diff", &[baseline.into(), results.into()]).await?.and_then(parse))
    }
}

fn json(value: &impl Serialize) -> JsValue {
    serde_json::to_string(value).expect("the page sends plain data").into()
}

fn parse<T: DeserializeOwned>(text: String) -> Result<T, String> {
    serde_json::from_str(&text).map_err(|error| format!("the engine's answer is unreadable ({error}); reload the page"))
}
