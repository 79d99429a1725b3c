//! Annotations for GitHub Actions, which shows each beside its line.

use runthrough_lang::files::join;
use runthrough_results::{Detail, Diagnostic, Location, Severity, Summary};

use crate::{Explainer, printable};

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
