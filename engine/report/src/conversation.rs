//! A run's trace, a line for each event.

use runthrough_results::{EventKind, Run, json};

use crate::indented;

pub fn conversation(run: &Run) -> String {
    let lines = run.events.iter().filter_map(|event| line(&event.kind));
    lines.map(|(label, text)| format!("  | {label:<8} {}\n", indented(&text))).collect()
}

fn line(event: &EventKind) -> Option<(&'static str, String)> {
    Some(match event {
        EventKind::User { text, .. } => ("user", text.clone()),
        EventKind::Assistant { text, .. } if text.is_empty() => return None,
        EventKind::Assistant { text, .. } => ("agent", text.clone()),
        EventKind::ToolCall { name, arguments, .. } => ("call", format!("{name} {}", json::compact(arguments))),
        EventKind::ToolRan { name, .. } => ("ran", name.clone()),
        EventKind::Approval { name, status, arguments, .. } => {
            let edits = arguments.as_ref().map(|edited| format!(" as {}", json::compact(edited))).unwrap_or_default();
            (status.as_str(), format!("{name}{edits}"))
        }
        EventKind::ToolResult { name, result, error, .. } => {
            (if error.is_some() { "error" } else { "result" }, format!("{name} {}", json::compact(result)))
        }
        EventKind::Transition { from, to, .. } => ("moves", format!("{from} -> {to}")),
        EventKind::TransitionRefused { reason, .. } => ("refused", reason.clone()),
        EventKind::Artifact { name, value } => ("artifact", format!("{name}: {value}")),
        EventKind::Guardrail { guardrail, blocked, .. } => ("blocked", format!("{guardrail}: {blocked}")),
        EventKind::StoreChange { changes, .. } => {
            ("store", changes.iter().map(|change| change.path.as_str()).collect::<Vec<_>>().join(", "))
        }
        EventKind::Step(step) => {
            let outcome = step.output.clone().or_else(|| Some(step.choice.as_ref()?.describe()));
            (
                "step",
                format!("{}: {}", step.step, outcome.unwrap_or_else(|| format!("{:?}", step.status).to_lowercase())),
            )
        }
        EventKind::Assertion(result) => (result.verdict.as_str(), result.title()),
        EventKind::Problem { verdict, detail } => (verdict.as_str(), detail.message.clone().unwrap_or_default()),
    })
}
