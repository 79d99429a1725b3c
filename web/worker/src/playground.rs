//! The calls that only the playground's page makes. They take and give JSON text.

use js_sys::Function;
use runthrough_engine::LoadOptions;
use runthrough_engine::diff::compare;
use runthrough_engine::generate::generate;
use runthrough_engine::mutate::{Campaign, tally};
use runthrough_messages::{Generated, NewTurn};
use runthrough_results::Results;
use serde::Serialize;
use wasm_bindgen::prelude::*;

use crate::project::{Sources, first_error};
use crate::{author, completion};

/// For the playground's page alone: it may change in any release.
#[wasm_bindgen]
pub struct Playground;

#[wasm_bindgen]
impl Playground {
    pub fn schemas() -> String {
        completion::schemas().to_string()
    }

    #[wasm_bindgen(js_name = previewTurn)]
    pub fn preview_turn(project: &str, turn: &str) -> Result<String, JsError> {
        as_json(author::preview(&sources(project)?, &serde_json::from_str::<NewTurn>(turn)?))
    }

    #[wasm_bindgen(js_name = appendTurn)]
    pub fn append_turn(project: &str, turn: &str) -> Result<String, JsError> {
        author::append(sources(project)?, &serde_json::from_str(turn)?).map_err(|reason| JsError::new(&reason))
    }

    pub fn generate(project: &str) -> Result<String, JsError> {
        let sources = sources(project)?;
        let planned = sources.entry().and_then(|entry| generate(&sources, entry, &LoadOptions::default()));
        as_json(planned.map_err(first_error).map(|planned| {
            let notes = planned.uncovered.into_iter().map(|(edge, why)| format!("{} → {}: {why}", edge.from, edge.to));
            Generated { files: planned.files, notes: notes.collect(), suite: planned.entry }
        }))
    }

    /// `progress` is told how many mutants are done, and of how many.
    pub fn mutate(
        project: &str,
        #[wasm_bindgen(unchecked_param_type = "(done: number, total: number) => void")] progress: &Function,
    ) -> Result<String, JsError> {
        let suite = sources(project)?.load_or_say();
        as_json(suite.and_then(|suite| Campaign::new(&suite).map_err(|refused| refused.to_string())).map(|campaign| {
            let mutants = (0..campaign.len()).map(|index| {
                progress.call2(&JsValue::NULL, &index.into(), &campaign.len().into()).ok();
                campaign.run(index)
            });
            tally(mutants.collect())
        }))
    }

    pub fn diff(baseline: &str, results: &str) -> Result<String, JsError> {
        as_json(Results::from_json(baseline).and_then(|old| Ok(compare(&old, &Results::from_json(results)?))))
    }
}

fn sources(project: &str) -> Result<Sources, JsError> {
    Ok(Sources::new(serde_json::from_str(project)?))
}

fn as_json(answer: Result<impl Serialize, String>) -> Result<String, JsError> {
    Ok(serde_json::to_string(&answer.map_err(|reason| JsError::new(&reason))?)?)
}
