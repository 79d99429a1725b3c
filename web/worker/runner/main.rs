//! The module that runs the page's pack after each edit. It is the only engine that the first results wait for, so it
//! leaves the analyses and the renderer of `report.html` to the library beside it.

mod completion;

use runthrough_engine::{Rerun, Round};
use runthrough_messages::{Ran, RunRequest, Standing, Update};
use runthrough_results::Run;
use wasm_bindgen::prelude::*;

fn main() {
    console_error_panic_hook::set_once();
    runthrough_engine::lang::script::set_stopwatch(|| js_sys::Date::now() as u64);
}

#[wasm_bindgen]
pub fn schemas() -> String {
    completion::schemas().to_string()
}

#[wasm_bindgen]
#[derive(Default)]
pub struct Runner(Rerun);

#[wasm_bindgen]
impl Runner {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes and gives JSON text. `changes` are those since the last call: each a path, with its text or null.
    pub fn update(&mut self, request: &str, changes: &str) -> Result<String, JsError> {
        let request: RunRequest = serde_json::from_str(request)?;
        let sources = self.0.change(serde_json::from_str(changes)?, request.suite.as_deref());
        let (suites, suite) = (sources.suites.clone(), sources.main.clone().ok());
        let (ran, diagnostics) = match self.0.run(request.number) {
            Ok(round) => (Some(ran(&round, request.known)), round.suite.warnings),
            Err(diagnostics) => (None, diagnostics),
        };
        Ok(serde_json::to_string(&Update { suites, suite, diagnostics, ran })?)
    }
}

fn ran(round: &Round<'_>, known: u32) -> Ran {
    let text = |run: &Run| String::from_utf8(run.to_json()).expect("JSON is UTF-8");
    let runs = round.runs.iter().map(|(run, played_in)| (run.id(), (*played_in > known).then(|| text(run))));
    Ran {
        results: round.results.to_json(),
        runs: runs.collect(),
        waiting: 0,
        standing: Some(Standing { exit_code: round.conclusion as u8, ..Standing::default() }),
        arguments: round.suite.argument_names(),
    }
}
