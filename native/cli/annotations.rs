//! `--formats github`.

use runthrough_engine::report::{Annotator, Explainer};

use super::terminal::Terminal;
use crate::discover::Attempts;

pub fn print(explainer: &Explainer, terminal: &Terminal, lines: impl FnOnce(&Annotator<'_>) -> Vec<String>) {
    let base = current_folder_in_workspace().unwrap_or_default();
    let annotator = Annotator { explainer, base: &base };
    annotator.within_cap(lines(&annotator)).iter().for_each(|line| terminal.line(line));
}

/// For suites of which some did not load.
pub fn print_load_errors(attempts: &Attempts, terminal: &Terminal) {
    print(&Explainer::default(), terminal, |annotator| {
        let unloaded = attempts.iter().filter_map(|(folder, attempt)| Some((folder, attempt.as_ref().err()?)));
        unloaded
            .flat_map(|(folder, unloaded)| {
                unloaded.diagnostics.iter().map(|error| annotator.of_diagnostic(folder, error))
            })
            .collect()
    });
}

fn current_folder_in_workspace() -> Option<String> {
    let workspace = std::fs::canonicalize(std::env::var_os("GITHUB_WORKSPACE")?).ok()?;
    Some(crate::disk::slashed(std::fs::canonicalize(".").ok()?.strip_prefix(workspace).ok()?))
}
