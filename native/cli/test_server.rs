//! `runthrough test-server`, which the pytest and Vitest plug-ins start once. Each line that it reads is a request, and
//! gets one line back. The plug-ins come in one package with the binary, so this is no public interface.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use clap::Args;
use runthrough_engine::analysis::summary::Conclusion;
use runthrough_engine::service::{Case, Ending};
use serde::Deserialize;
use serde_json::{Value, json};

use super::CommandResult;
use super::terminal::Terminal;
use crate::cases::{Cases, Settings};
use crate::discover::Loaded;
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
    /// A test, by the id that its loading gave.
    Run(TestId),
    /// No more tests of this one's suite will be asked for.
    Close(TestId),
    /// The same, where other processes have run some of them.
    PlayAllAndClose(TestId),
}

/// The index of its suite, and its own in that.
type TestId = (usize, usize);

pub fn serve(args: &TestServerArgs, terminal: &Terminal) -> CommandResult {
    let mut suites: Vec<(Cases, Rc<Settings>)> = Vec::new();
    for line in std::io::stdin().lines().map_while(Result::ok) {
        let request = serde_json::from_str(&line).map_err(|error| format!("a request is unreadable: {error}"))?;
        let (suite, test) = match &request {
            Request::Load(path) => {
                let answer = load(args, path, &mut suites).unwrap_or_else(|problems| json!({"error": problems}));
                terminal.line(&answer.to_string());
                continue;
            }
            Request::Run(id) | Request::Close(id) | Request::PlayAllAndClose(id) => *id,
        };
        let known = suites.get(suite).filter(|(cases, _)| test < cases.list().len());
        let (cases, settings) = known.ok_or_else(|| format!("there is no test {test} of suite {suite}"))?;
        let Settings { machine, explainer, .. } = &**settings;
        let ending = match request {
            Request::Close(_) => cases.close(machine, explainer),
            Request::PlayAllAndClose(_) => cases.play_all_and_close(machine, explainer),
            _ => cases.run(test, machine, explainer),
        };
        let (outcome, text) = match ending {
            Ending::Passed(note) => ("passed", note.unwrap_or_default()),
            Ending::Failed(text) => ("failed", text),
            Ending::Skipped(reason) => ("skipped", reason),
        };
        terminal.line(&json!({"outcome": outcome, "text": text}).to_string());
    }
    Ok(Conclusion::Passed)
}

fn load(args: &TestServerArgs, path: &Path, suites: &mut Vec<(Cases, Rc<Settings>)>) -> Result<Value, String> {
    let mut settings = Settings::new(Machine::default(), |name| args.switches.iter().any(|given| given == name));
    let loaded = settings.load(&[path.to_owned()])?;
    let (settings, mut tests, mut warnings) = (Rc::new(settings), Vec::new(), Vec::new());
    for cases in loaded {
        let (Loaded { suite, root, .. }, explainer) = (cases.loaded(), &settings.explainer);
        warnings
            .extend(suite.warnings.iter().map(|warning| explainer.diagnostic(explainer.folder(&suite.name), warning)));
        for (index, Case { name, at, tags, .. }) in cases.list().iter().enumerate() {
            let (id, file) = ((suites.len(), index), crate::disk::slashed(&root.join(&*at.file)));
            tests.push(
                json!({"id": id, "suite": suite.name, "name": name, "file": file, "line": at.line, "tags": tags}),
            );
        }
        suites.push((cases, settings.clone()));
    }
    Ok(json!({"tests": tests, "warnings": warnings}))
}
