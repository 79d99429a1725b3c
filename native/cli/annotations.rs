//! `--formats github`.

use runthrough_engine::report::{Annotator, Explainer};

use super::terminal::Terminal;
use crate::discover::Attempts;

pub fn print(explainer: &Explainer, terminal: &Terminal, lines: impl FnOnce(&Annotator<'_>) -> Vec<String>) {
    let base = current_folder_in_workspace().unwrap_or_default();
    lines(&Annotator { explainer, base: &base }).iter().for_each(|line| terminal.line(line));
}

/// For suites of which some did not load.
pub fn print_load_errors(attempts: &Attempts, terminal: &Terminal) {
    for (folder, attempt) in attempts {
        let errors = attempt.as_ref().err().into_iter().flat_map(|unloaded| &unloaded.diagnostics);
        print(&Explainer::default(), terminal, |annotator| {
            errors.map(|error| annotator.of_diagnostic(folder, error)).collect()
        });
    }
}

fn current_folder_in_workspace() -> Option<String> {
    let workspace = std::fs::canonicalize(std::env::var_os("GITHUB_WORKSPACE")?).ok()?;
    Some(crate::disk::slashed(std::fs::canonicalize(".").ok()?.strip_prefix(workspace).ok()?))
}
