//! The calls that only the playground's page makes. They take and give JSON text.

use js_sys::Function;
use runthrough_engine::Sources;
use runthrough_messages::Project;
use serde::Serialize;
use serde_json::from_str;
use wasm_bindgen::prelude::*;

use crate::{analyses, author, import};

/// For the playground's page alone: it may change in any release.
#[wasm_bindgen]
pub struct Playground;

#[wasm_bindgen]
impl Playground {
    /// `arguments` has one JSON text for each. `progress` is told how much of a long call is done, and of how much.
    pub fn call(
        method: &str,
        arguments: Vec<String>,
        #[wasm_bindgen(unchecked_param_type = "(done: number, total: number) => void")] progress: &Function,
    ) -> Result<String, JsError> {
        let progress = &|done: u32, total: u32| drop(progress.call2(&JsValue::NULL, &done.into(), &total.into()));
        match (method, &arguments[..]) {
            ("previewTurn", [project, turn]) => as_json(author::preview(&sources(project)?, &from_str(turn)?)),
            ("appendTurn", [project, turn]) => as_json(author::append(&sources(project)?, &from_str(turn)?)),
            ("generate", [project]) => as_json(analyses::generate(&sources(project)?)),
            ("mutate", [project]) => as_json(analyses::mutate(&sources(project)?, progress)),
            ("addSuggestion", [project, mutant]) => {
                as_json(analyses::add_suggestion(sources(project)?, &from_str(mutant)?))
            }
            ("explore", [project, steps]) => as_json(analyses::explore(&sources(project)?, from_str(steps)?, progress)),
            ("diff", [old, new, suite]) => {
                as_json(analyses::diff(from_str(old)?, from_str(new)?, from_str::<Option<String>>(suite)?.as_deref()))
            }
            ("importLog", [project, name, text]) => {
                as_json(import::import_log(&sources(project)?, &from_str::<String>(name)?, &from_str::<String>(text)?))
            }
            ("results", [project]) => as_json(
                crate::run_project(from_str(project)?).results.ok_or_else(|| "the pack does not load".to_owned()),
            ),
            ("report", [results]) => as_json(Ok(crate::report(from_str::<String>(results)?.into())?)),
            _ => Err(JsError::new("the engine is of another release; reload the page")),
        }
    }
}

fn sources(project: &str) -> Result<Sources, JsError> {
    let Project { files, suite } = from_str(project)?;
    Ok(Sources::new(files, suite.as_deref()))
}

fn as_json(answer: Result<impl Serialize, String>) -> Result<String, JsError> {
    Ok(serde_json::to_string(&answer.map_err(|reason| JsError::new(&reason))?)?)
}
