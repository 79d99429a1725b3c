//! `runthrough test-server`, which the pytest and Vitest plug-ins start once. Each line that it reads is a request, and
//! gets one line back. The plug-ins come in one package with the binary, so this is no public interface.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use runthrough_engine::analysis::summary::Conclusion;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Outcome;
use super::terminal::Terminal;
use crate::cases::{Case, Ending, Settings, cases_of};
use crate::host::Machine;

#[derive(Args)]
pub struct TestServerArgs {
    /// Such as `deny-skips`
    switches: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Request {
    Load(PathBuf),
    /// By the id that its loading gave.
    Run(usize),
}

pub fn serve(args: &TestServerArgs, terminal: &Terminal) -> Outcome {
    let mut cases = Vec::new();
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let answer = match serde_json::from_str(&line).map_err(|error| format!("a request is unreadable: {error}"))? {
            Request::Load(path) => load(args, path, &mut cases).unwrap_or_else(|problems| json!({"error": problems})),
            Request::Run(id) => match cases.get(id).ok_or_else(|| format!("there is no test {id}"))?.run() {
                Ending::Passed(note) => json!({"outcome": "passed", "text": note.unwrap_or_default()}),
                Ending::Failed(text) => json!({"outcome": "failed", "text": text}),
                Ending::Skipped(reason) => json!({"outcome": "skipped", "text": reason}),
            },
        };
        terminal.line(&answer.to_string());
    }
    Ok(Conclusion::Passed)
}

fn load(args: &TestServerArgs, path: PathBuf, cases: &mut Vec<Case>) -> Result<Value, String> {
    let mut settings = Settings::new(Machine::default(), |name| args.switches.iter().any(|given| given == name));
    let suites = settings.load(&[path])?;
    let (settings, mut tests, mut warnings) = (Arc::new(settings), Vec::new(), Vec::new());
    for loaded in &suites {
        let (suite, explainer) = (&loaded.suite, &settings.explainer);
        warnings
            .extend(suite.warnings.iter().map(|warning| explainer.diagnostic(explainer.folder(&suite.name), warning)));
        for case in cases_of(loaded, &settings) {
            let (at, tags) = case.origin();
            let file = crate::disk::slashed(&loaded.root.join(&*at.file));
            tests.push(json!({"id": cases.len(), "suite": suite.name, "name": case.name, "file": file, "line": at.line, "tags": tags}));
            cases.push(case);
        }
    }
    Ok(json!({"tests": tests, "warnings": warnings}))
}
