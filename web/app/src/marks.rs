//! What to mark on the lines of the pack's files.

use leptos::prelude::*;
use runthrough_results::{Code, Detail, Diagnostic, EventKind, Location, MutantStatus, Severity};
use runthrough_views::Scene;
use serde::Serialize;

use crate::app::App;

/// The most characters of one value in a mark's message.
const VALUE_CHARS: usize = 160;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Mark {
    /// Among the workspace's files.
    pub file: String,
    pub at: Location,
    /// CodeMirror's name for it.
    pub severity: &'static str,
    pub message: String,
}

/// Diagnostics, failed assertions and checks, and missed mutants.
pub fn marks(app: App) -> Vec<Mark> {
    let mut findings = app.runner.diagnostics.get();
    if let Some(scene) = app.runner.scene.get()
        && app.runner.loaded.get()
    {
        findings.extend(faults(&scene));
    }
    let mutants = app.mutants.read();
    let missed = mutants.iter().flat_map(|all| &all.mutants).filter(|mutant| mutant.status == MutantStatus::Missed);
    findings.extend(missed.map(|mutant| {
        Diagnostic::new(
            Severity::Warning,
            Code::Other,
            mutant.at.clone(),
            format!("No test notices this: {}", mutant.description),
        )
    }));
    let marks = findings.into_iter().filter_map(|Diagnostic { severity, at, message, hint, .. }| {
        let at = at?;
        let severity = if severity == Severity::Note { "info" } else { severity.as_str() };
        let message = hint.map_or_else(|| message.clone(), |hint| format!("{message}\n{hint}"));
        Some(Mark { file: app.runner.path_of(&at.file), at, severity, message })
    });
    let mut marks: Vec<_> = marks.collect();
    marks.sort();
    marks.dedup();
    marks
}

fn faults(scene: &Scene) -> Vec<Diagnostic> {
    let (results, runs) = (&scene.results, scene.runs_worst_first());
    let events = runs.iter().flat_map(|(_, run)| &run.events);
    let in_runs = events.filter_map(|event| match &event.kind {
        EventKind::Assertion(assertion) if assertion.verdict.is_red() => Some(&assertion.detail),
        EventKind::Problem { detail, .. } => Some(&**detail),
        _ => None,
    });
    let in_checks = results.checks.iter().filter(|check| check.verdict.is_red()).map(|check| &check.detail);
    let warnings = runs.iter().flat_map(|(_, run)| run.warnings.iter().cloned());
    let of_packs = results.pack_errors().map(|(_, error)| error.clone());
    in_runs.chain(in_checks).map(fault).chain(of_packs).chain(warnings).collect()
}

fn fault(detail: &Detail) -> Diagnostic {
    let parts = [("", &detail.message), ("expected: ", &detail.expected), ("actual: ", &detail.actual)];
    let lines = parts.into_iter().filter_map(|(label, text)| {
        let mut characters = text.as_ref()?.chars();
        let start: String = characters.by_ref().take(VALUE_CHARS).collect();
        Some(format!("{label}{start}{}", if characters.next().is_some() { "…" } else { "" }))
    });
    let message = lines.collect::<Vec<_>>().join("\n");
    // The fault is in the turn at which the run stopped.
    let severity = if detail.code == Code::PartialRun { Severity::Note } else { Severity::Error };
    Diagnostic { hint: detail.hint.clone(), ..Diagnostic::new(severity, detail.code, detail.at.clone(), message) }
}
