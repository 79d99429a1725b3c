//! One event in full.

use leptos::prelude::*;
use runthrough_results::{
    Approval, AssertionResult, Change, ComposedStep, Event, EventKind, Known, StepStatus, ToolErrorKind, Verdict,
};
use serde_json::Value;

use crate::detail::{evidence, explanation, finding};
use crate::widgets::{badge, chip, code, diff_lines, facts, json_text, note, payload, value, verdict_badge};

pub(crate) fn row(class: &str, label: &'static str, body: Vec<AnyView>) -> AnyView {
    view! { <div class=format!("event {class}")><span class="label">{label}</span><div>{body}</div></div> }.into_any()
}

fn heading(parts: Vec<AnyView>) -> AnyView {
    view! { <div class="heading">{parts}</div> }.into_any()
}

fn message(text: &str, chips: Vec<AnyView>) -> Vec<AnyView> {
    let bubble = view! { <p class="bubble">{text}</p> }.into_any();
    [bubble].into_iter().chain((!chips.is_empty()).then(|| heading(chips))).collect()
}

/// One event of a trace.
pub fn event(event: &Event) -> AnyView {
    // Most facts are observed, and a log's words can only be reported.
    let is_spoken = matches!(event.kind, EventKind::User { .. } | EventKind::Assistant { .. });
    let known = event.known.filter(|known| *known != Known::Observed && !is_spoken);
    let heading =
        |parts: Vec<AnyView>| heading(parts.into_iter().chain(known.map(|known| chip(known.as_str()))).collect());
    match &event.kind {
        EventKind::User { text, label, now, persona } => {
            let persona = persona.as_ref().map(|persona| format!("persona {persona}"));
            row("user", "User", message(text, [label, &persona, now].into_iter().flatten().map(chip).collect()))
        }

        EventKind::Assistant { text, .. } if text.is_empty() => row("agent", "Agent", vec![note("It says nothing.")]),
        EventKind::Assistant { text, by, .. } => {
            row("agent", "Agent", message(text, by.iter().map(|by| chip(format!("rendered by {by}"))).collect()))
        }
        EventKind::ToolCall { name, arguments, .. } => {
            let arguments = if arguments.is_null() { note("Its arguments are not shown.") } else { payload(arguments) };
            row("call", "Call", vec![heading(vec![code(name)]), arguments])
        }
        EventKind::Approval { name, status, arguments, .. } => {
            let status = match status {
                Approval::Awaiting => badge("skipped", "… awaits approval".into()),
                Approval::Approved => badge("passed", "✓ approved".into()),
                Approval::Denied => badge("error", "! denied".into()),
            };
            let parts = [code(name), status].into_iter().chain(other_arguments("edited to", arguments.as_deref()));
            row("call approval", "Approval", vec![heading(parts.collect())])
        }
        EventKind::ToolRan { name, arguments, .. } => {
            let parts = [code(name), chip("ran; its result is not shown")].into_iter();
            row(
                "result",
                "Result",
                vec![heading(parts.chain(other_arguments("ran with", arguments.as_deref())).collect())],
            )
        }
        EventKind::ToolResult { name, result, error, arguments, .. } => {
            let fault = error.map(|kind| badge("error", format!("! {}", tool_error_text(kind))));
            let parts = [code(name)].into_iter().chain(fault).chain(other_arguments("ran with", arguments.as_deref()));
            row("result", "Result", vec![heading(parts.collect()), payload(result)])
        }
        EventKind::Transition { from, to, event, redirected_from } => {
            let arrow = event.as_ref().map_or("→".to_owned(), |event| format!("—{event}→"));
            let step = view! {

                <code>{from.as_str()}</code><span class="arrow">{arrow}</span><code>{to.as_str()}</code>
            };
            let redirect = redirected_from.as_ref().map(|full| chip(format!("{full} reached max_visits")));
            row("transition", "Moves", vec![heading([step.into_any()].into_iter().chain(redirect).collect())])
        }
        EventKind::TransitionRefused { from, event, reason } => {
            let attempt = code(format!("{} from {from}", event.as_deref().unwrap_or("a move")));
            row("refusal", "Refused", vec![heading(vec![badge("error", "! refused".into()), attempt]), note(reason)])
        }
        EventKind::Artifact { name, value: text } => row("artifact", "Artifact", vec![code(name), value(text)]),
        EventKind::Guardrail { guardrail, direction, blocked } => {
            let title = heading(vec![badge("error", format!("! blocked {direction}")), code(guardrail)]);
            row("guardrail", "Guardrail", vec![title, value(blocked)])
        }
        EventKind::Step(step) => step_row(step),
        EventKind::StoreChange { by, changes } => {
            row("store", "Store", vec![note(format!("Changed by {by}")), diff_lines(&changes_text(changes))])
        }
        EventKind::Assertion(assertion) => {
            row(&format!("assertion {}", assertion.verdict.as_str()), "Check", vec![assertion_view(assertion)])
        }
        EventKind::Problem { verdict, detail } => {
            let body = finding(vec![verdict_badge(*verdict)], detail.at.as_ref(), explanation(detail));
            row(&format!("problem {}", verdict.as_str()), "Problem", vec![body])
        }
    }
}

fn step_row(step: &ComposedStep) -> AnyView {
    let mut title = vec![code(&step.step), chip(&step.kind)];
    title.extend(step.choice.as_ref().map(|choice| code(choice.describe())));
    title.extend(match step.status {
        StepStatus::Completed => None,
        StepStatus::Skipped => Some(verdict_badge(Verdict::Skipped)),
        StepStatus::Failed => Some(verdict_badge(Verdict::Failed)),
    });
    let calls = step.calls.iter().map(|call| format!("{} {} → {}", call.name, call.arguments, call.result));
    let details = facts([
        ("input", step.input.as_deref().map(value)),
        ("calls", (!step.calls.is_empty()).then(|| value(&calls.collect::<Vec<_>>().join("\n")))),
        ("output", step.output.as_deref().map(value)),
    ]);
    row("call step", "Step", vec![heading(title), details.into_any()])
}

fn other_arguments(label: &str, arguments: Option<&Value>) -> Vec<AnyView> {
    match arguments {
        Some(Value::Null) => vec![chip("with arguments that are not known")],
        Some(arguments) => vec![chip(label), payload(arguments)],
        None => Vec::new(),
    }
}

pub(crate) fn tool_error_text(kind: ToolErrorKind) -> &'static str {
    match kind {
        ToolErrorKind::NotOffered => "not offered",
        ToolErrorKind::InvalidArguments => "invalid arguments",
        ToolErrorKind::Refused => "refused",
        ToolErrorKind::Failed => "failed",
        ToolErrorKind::Crashed => "crashed",
        ToolErrorKind::Repeated => "repeated",
        ToolErrorKind::NotRun => "not run",
    }
}

pub(crate) fn changes_text(changes: &[Change]) -> String {
    let mut text = String::new();
    for change in changes {
        for (sign, side) in [('-', &change.before), ('+', &change.after)] {
            let Some(side) = side else { continue };
            text.extend(
                format!("{}: {}", change.path, json_text(&side.to_value()))
                    .lines()
                    .map(|line| format!("{sign} {line}\n")),
            );
        }
    }
    text
}

fn assertion_view(assertion: &AssertionResult) -> AnyView {
    let detail = &assertion.detail;
    let name =
        view! { <code class="check-name">{assertion.invariant.as_ref().unwrap_or(&assertion.name).as_str()}</code> };
    let mut title = vec![verdict_badge(assertion.verdict), name.into_any()];
    title.extend(assertion.invariant.as_ref().map(|_| chip("invariant")));
    title.extend(assertion.judgement.as_ref().map(|judgement| chip(format!("score {}", judgement.score))));
    let judgement = assertion.judgement.as_ref().and_then(|judgement| {
        let lines = |items: &[String]| (!items.is_empty()).then(|| value(&items.join("\n")));
        facts([
            ("judge", Some(value(&judgement.reason))),
            ("missing", lines(&judgement.missing)),
            ("contradicted", lines(&judgement.contradicted)),
        ])
    });
    let told = if assertion.verdict.is_red() { explanation(detail) } else { evidence(detail) };
    finding(title, detail.at.as_ref(), view! { {told}{judgement} }.into_any())
}
