//! Which runs a search finds in a live page. `assets/js/report.js` finds the same in `report.html`, by their text.

use runthrough_results::{Detail, EventKind, Run, json};

use crate::event::changes_text;

/// Whether each word of `query` is somewhere in what the run shows.
pub fn run_matches(run: &Run, query: &str) -> bool {
    if query.trim().is_empty() {
        return true;
    }
    let mut texts = vec![run.id(), run.verdict.as_str().to_owned(), run.path().join(" ")];
    texts.extend(run.tags.iter().map(|tag| format!("#{tag}")));
    texts.extend([&run.description, &run.skip_reason, &run.variant].into_iter().flatten().cloned());
    texts.extend(run.at.iter().map(|at| at.file.to_string()));
    texts.extend(run.breaches.iter().map(|breach| breach.actual.clone()));
    texts.extend(run.faults().into_iter().map(|fault| fault.headline));
    texts.extend(run.events.iter().flat_map(|event| texts_of(&event.kind)));
    let text = texts.join("\n").to_lowercase();
    query.to_lowercase().split_whitespace().all(|word| text.contains(word))
}

fn texts_of(event: &EventKind) -> Vec<String> {
    let payload = |value: &serde_json::Value| value.as_str().map_or_else(|| json::compact(value), str::to_owned);
    match event {
        EventKind::User { text, label, .. } => label.iter().chain([text]).cloned().collect(),
        EventKind::Assistant { text, by, .. } => by.iter().chain([text]).cloned().collect(),
        EventKind::ToolCall { name, arguments: value, .. } | EventKind::ToolResult { name, result: value, .. } => {
            vec![name.clone(), payload(value)]
        }
        EventKind::ToolRan { name, arguments, .. } | EventKind::Approval { name, arguments, .. } => {
            arguments.iter().map(|arguments| payload(arguments)).chain([name.clone()]).collect()
        }
        EventKind::Transition { event, .. } => Vec::from_iter(event.clone()),
        EventKind::TransitionRefused { event, reason, .. } => event.iter().chain([reason]).cloned().collect(),
        EventKind::Artifact { name, value } | EventKind::Guardrail { guardrail: name, blocked: value, .. } => {
            vec![name.clone(), value.clone()]
        }
        EventKind::Step(step) => {
            let of_calls = step.calls.iter().flat_map(|call| [&call.name, &call.arguments, &call.result]);
            [&step.step].into_iter().chain(&step.input).chain(&step.output).chain(of_calls).cloned().collect()
        }
        EventKind::StoreChange { by, changes } => vec![by.clone(), changes_text(changes)],
        EventKind::Assertion(result) => {
            let judged = result
                .judgement
                .iter()
                .flat_map(|judged| judged.missing.iter().chain(&judged.contradicted).chain([&judged.reason]));
            judged.cloned().chain([result.title()]).chain(of_detail(&result.detail)).collect()
        }
        EventKind::Problem { detail, .. } => of_detail(detail).collect(),
    }
}

fn of_detail(detail: &Detail) -> impl Iterator<Item = String> {
    let told = [&detail.message, &detail.expected, &detail.actual, &detail.diff, &detail.hint].into_iter().flatten();
    told.chain(detail.at.iter().map(|at| &at.excerpt)).cloned()
}
