//! Annotations for GitHub Actions, which shows each beside its line.

use std::collections::BTreeMap;

use runthrough_lang::files::join;
use runthrough_results::{Detail, Diagnostic, Location, Severity, Summary};

use crate::{Explainer, printable};

/// Of each level, in one step of a job. GitHub drops the rest in silence.
const MOST_SHOWN: usize = 10;

pub struct Annotator<'a> {
    pub explainer: &'a Explainer,
    /// The current folder, from the root of the repository.
    pub base: &'a str,
}

impl Annotator<'_> {
    /// One for each failure and warning. A failed trial that its pass rate allows is a warning.
    pub fn of_summary(&self, summary: &Summary) -> Vec<String> {
        let mut lines = Vec::new();
        for check in summary.results.checks.iter().filter(|check| check.verdict.is_red()) {
            let cause = check.detail.message.as_deref().unwrap_or("it returned something else");
            lines.push(self.of_fault("error", &check.pack, &check.name, cause, &check.detail));
        }
        for run in &summary.runs {
            let level = if summary.tolerates(run) { "warning" } else { "error" };
            lines.extend(
                run.faults
                    .iter()
                    .map(|fault| self.of_fault(level, &run.key.pack, &run.key.title(), &fault.headline, &fault.detail)),
            );
        }
        let warnings = summary.results.pack_errors().chain(runthrough_analysis::summary::warnings(summary));
        lines.extend(warnings.map(|(pack, warning)| self.of_diagnostic(self.explainer.folder(pack), warning)));
        lines.extend(summary.results.missed_gate.iter().map(|gate| self.line("error", "", None, "Runthrough", gate)));
        lines
    }

    /// Where there are too many, the last that is shown says how many more there are. Each file gets its turn.
    pub fn within_cap(&self, lines: Vec<String>) -> Vec<String> {
        let mut shown = Vec::new();
        for level in ["error", "warning"] {
            let (start, mut of_files) = (format!("::{level} "), BTreeMap::new());
            let mut own: Vec<(usize, &String)> = Vec::new();
            for line in lines.iter().filter(|line| line.starts_with(&start)) {
                let count = of_files.entry(line.split(',').next()).or_insert(0);
                *count += 1;
                own.push((*count, line));
            }
            let kept = if own.len() > MOST_SHOWN { MOST_SHOWN - 1 } else { own.len() };
            if kept < own.len() {
                own.sort_by_key(|(place_in_file, _)| *place_in_file);
            }
            shown.extend(own[..kept].iter().map(|(_, line)| (*line).clone()));
            let more = format!(
                "{} more {level}s are in the log and the report; GitHub shows only {MOST_SHOWN}",
                own.len() - kept
            );
            shown.extend((kept < own.len()).then(|| self.line(level, "", None, "Runthrough", &more)));
        }
        shown
    }

    pub fn of_diagnostic(&self, folder: &str, diagnostic: &Diagnostic) -> String {
        let level = if diagnostic.severity == Severity::Error { "error" } else { "warning" };
        let hint = diagnostic.hint.as_ref().map(|hint| format!("\nhint: {hint}")).unwrap_or_default();
        self.line(
            level,
            folder,
            diagnostic.at.as_ref(),
            diagnostic.code.as_str(),
            &format!("{}{hint}", diagnostic.message),
        )
    }

    pub fn of_fault(&self, level: &str, pack: &str, title: &str, headline: &str, detail: &Detail) -> String {
        let labelled = [("expected", &detail.expected), ("actual", &detail.actual), ("hint", &detail.hint)];
        let more: String =
            labelled.into_iter().filter_map(|(label, text)| Some(format!("\n{label}: {}", text.as_ref()?))).collect();
        self.line(level, self.explainer.folder(pack), detail.at.as_ref(), title, &format!("{headline}{more}"))
    }

    fn line(&self, level: &str, folder: &str, at: Option<&Location>, title: &str, message: &str) -> String {
        let place = |at: &Location| {
            format!("file={},line={},col={},", property(&join(&join(self.base, folder), &at.file)), at.line, at.column)
        };
        format!("::{level} {}title={}::{}", at.map(place).unwrap_or_default(), property(title), data(message))
    }
}

fn data(text: &str) -> String {
    printable(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
