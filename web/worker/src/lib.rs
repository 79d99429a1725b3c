//! The engine as a JavaScript module. `api.d.ts` is its public surface; [`Playground`] serves the page alone.

mod analyses;
mod author;
mod import;
mod playground;

pub use playground::Playground;
use runthrough_engine::drivers::Options;
use runthrough_engine::{Sources, run_offline};
use runthrough_messages::{Project, RunOptions, RunOutput};
use runthrough_results::Results;
use runthrough_views::{Extras, report_html};
use serde::Serialize;
use wasm_bindgen::prelude::*;

#[wasm_bindgen(typescript_custom_section)]
const TYPES: &str = include_str!("api.d.ts");

#[wasm_bindgen(start, skip_typescript)]
fn start() {
    console_error_panic_hook::set_once();
    // JavaScript has no reading of processor time, so the time of day stands in for it.
    runthrough_engine::lang::script::set_stopwatch(|| js_sys::Date::now() as u64);
}

/// Loads one suite and runs it with no network.
#[wasm_bindgen(skip_typescript)]
pub fn run(files: JsValue, options: JsValue) -> Result<JsValue, JsError> {
    let files = serde_wasm_bindgen::from_value(files).map_err(|error| wrong("files", error))?;
    // By way of JSON, as serde-wasm-bindgen would pass over an option that it does not know.
    let options = serde_wasm_bindgen::from_value(options).map_err(|error| wrong("options", error))?;
    let options: Option<RunOptions> = serde_json::from_value(options).map_err(|error| wrong("options", error))?;
    let output = run_project(Project { files, suite: options.and_then(|options| options.suite) });
    Ok(output.serialize(&serde_wasm_bindgen::Serializer::json_compatible())?)
}

fn wrong(argument: &str, error: impl ToString) -> JsError {
    JsError::new(&format!("`{argument}` is wrong: {}", error.to_string().trim_start_matches("Error: ")))
}

fn run_project(project: Project) -> RunOutput {
    let sources = Sources::new(project.files, project.suite.as_deref());
    let (diagnostics, results) = match sources.load() {
        Ok(suite) => {
            let results = run_offline(&suite, &Options::default());
            (suite.warnings, Some(results.to_json()))
        }
        Err(diagnostics) => (diagnostics, None),
    };
    RunOutput { suites: sources.suites, suite: sources.main.ok(), diagnostics, results }
}

/// The text of `report.html` for the text of a `results.json`.
#[wasm_bindgen(skip_typescript)]
pub fn report(results: JsValue) -> Result<String, JsError> {
    let results = results.as_string().ok_or_else(|| wrong("results", "it must be the text of a results.json"))?;
    Ok(report_html(&Results::from_json(&results).map_err(|error| JsError::new(&error))?, Extras::default()))
}
