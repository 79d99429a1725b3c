//! `--formats github`.

use runthrough_engine::formats::LoadOptions;
use runthrough_engine::report::{Annotator, Explainer};

use super::terminal::Terminal;
use crate::discover::Found;

pub fn print(explainer: &Explainer, terminal: &Terminal, lines: impl FnOnce(&Annotator<'_>) -> Vec<String>) {
    let base = current_folder_in_workspace().unwrap_or_default();
    lines(&Annotator { explainer, base: &base }).iter().for_each(|line| terminal.line(line));
}

/// For suites of which some did not load.
pub fn print_load_errors(found: &[Found], options: &LoadOptions, terminal: &Terminal) {
    for place in found {
        let errors = place.load(options, 1).err().unwrap_or_default();
        print(&Explainer::default(), terminal, |annotator| {
            errors.iter().map(|error| annotator.of_diagnostic(&place.folder(), error)).collect()
        });
    }
}

fn current_folder_in_workspace() -> Option<String> {
    let workspace = std::fs::canonicalize(std::env::var_os("GITHUB_WORKSPACE")?).ok()?;
    Some(crate::disk::slashed(std::fs::canonicalize(".").ok()?.strip_prefix(workspace).ok()?))
}
