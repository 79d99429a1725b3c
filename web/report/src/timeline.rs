//! A run's trace, turn by turn.

use leptos::prelude::*;
use runthrough_results::{
    Approval, Asked, AssertionResult, Change, ComposedStep, Event, EventKind, Known, Run, StepStatus, ToolErrorKind,
    Verdict,
};
use serde_json::Value;

use crate::detail::{explanation, finding, position};
use crate::scene::Scene;
use crate::widgets::{
    anchor, badge, chip, code, count, diff_lines, facts, fold, json_text, note, preformatted, value, verdict_badge,
};

pub(crate) fn timeline(scene: &Scene, run: &Run) -> AnyView {
    let mut transitions = 0;
    let mut shown_prompt = None;
    let mut started = false;
    let turns = crate::strip::turns(run).enumerate().map(|(index, events)| {
        let title = match events[0].turn {
            Some(turn) => format!("Turn {turn}"),
            None if started => "After the last turn".to_owned(),
            None => "Before the first turn".to_owned(),
        };
        started = true;
        let mut rows = Vec::new();
        for traced in events {
            match &traced.kind {
                EventKind::Assistant { text, prompt, request, .. } => {
                    if let Some(id) = prompt.as_ref().filter(|id| shown_prompt != Some(*id)) {
                        shown_prompt = Some(id);
                        rows.extend(prompt_row(scene, id, traced.state.as_deref()));
                    }
                    rows.extend(request.as_deref().map(request_row));
                    rows.extend((!text.is_empty()).then(|| event(traced)));
                }
                EventKind::Transition { .. } => {
                    transitions += 1;
                    rows.push(event_row(traced, Some(transitions)));
                }
                _ => rows.push(event(traced)),
            }
        }
        view! { <div class="turn" id=crate::strip::turn_anchor(run, index)><h3>{title}</h3>{rows}</div> }
    });
    view! { <div class="timeline">{turns.collect_view()}</div> }.into_any()
}

pub(crate) fn prompt_anchor(id: &str) -> String {
    anchor("prompt", id)
}

/// A saved page holds each prompt once and links to it; a live page renders only the runs that are open.
fn prompt_row(scene: &Scene, id: &str, state: Option<&str>) -> Option<AnyView> {
    let text = scene.results.texts.get(id).filter(|text| !text.trim().is_empty())?;
    let title = state.map_or("As rendered".to_owned(), |state| format!("As rendered in {state}"));
    let body = if cfg!(feature = "ssr") {
        view! { <a href=format!("#{}", prompt_anchor(id))>{title}</a> }.into_any()
    } else {
        fold(title, false, preformatted(text))
    };
    Some(row("prompt", "Prompt", vec![body]))
}

fn request_row(asked: &Asked) -> AnyView {
    let earlier = asked.session_messages + asked.earlier_messages;
    let sizes = [count(earlier + asked.messages.len(), "message"), count(asked.tools.len(), "tool")];
    let title = [&asked.api, &asked.model].into_iter().flatten().cloned().chain(sizes).collect::<Vec<_>>().join(", ");
    let said = asked.messages.iter().map(|message| format!("{:?}: {}\n", message.role, message.text));
    let source = if asked.session_messages > 0 { "of the conversation above" } else { "of the request before" };
    let messages: String =
        (earlier > 0).then(|| format!("({} {source})\n", count(earlier, "message"))).into_iter().chain(said).collect();
    let body = facts([
        ("tools", (!asked.tools.is_empty()).then(|| code(asked.tools.join(", ")))),
        ("messages", Some(preformatted(&messages))),
        ("parameters", (!asked.parameters.is_null()).then(|| payload(&asked.parameters))),
    ]);
    row("prompt request", if asked.is_side { "Side" } else { "Request" }, vec![fold(title, false, body.into_any())])
}

fn row(class: &str, label: &'static str, body: Vec<AnyView>) -> AnyView {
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
    event_row(event, None)
}

/// `number` is the one that a transition has on the graph.
fn event_row(event: &Event, number: Option<usize>) -> AnyView {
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

        EventKind::Assistant { text, .. } if text.is_empty() => row("agent", "Agent", vec![note("Makes calls only.")]),
        EventKind::Assistant { text, by, .. } => {
            row("agent", "Agent", message(text, by.iter().map(|by| chip(format!("rendered by {by}"))).collect()))
        }
        EventKind::ToolCall { name, arguments, .. } => {
            row("call", "Call", vec![heading(vec![code(name), payload(arguments)])])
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
            let parts = [Some(code(name)), fault, Some(payload(result))];
            row(
                "result",
                "Result",
                vec![heading(
                    parts.into_iter().flatten().chain(other_arguments("ran with", arguments.as_deref())).collect(),
                )],
            )
        }
        EventKind::Transition { from, to, event, redirected_from } => {
            let arrow = event.as_ref().map_or("→".to_owned(), |event| format!("—{event}→"));
            let step = view! {
                {number.map(|number| view! { <span class="step-number">{number.to_string()}</span> })}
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

fn payload(json: &Value) -> AnyView {
    json.as_str().map_or_else(|| value(&json_text(json)), value)
}

fn tool_error_text(kind: ToolErrorKind) -> &'static str {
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
    let mut title = vec![verdict_badge(assertion.verdict), code(&assertion.name)];
    title.extend(assertion.invariant.as_ref().map(chip));
    title.extend(assertion.judgement.as_ref().map(|judgement| chip(format!("score {}", judgement.score))));
    let judgement = assertion.judgement.as_ref().and_then(|judgement| {
        let lines = |items: &[String]| (!items.is_empty()).then(|| value(&items.join("\n")));
        facts([
            ("judge", Some(value(&judgement.reason))),
            ("missing", lines(&judgement.missing)),
            ("contradicted", lines(&judgement.contradicted)),
        ])
    });
    let body = view! { {explanation(detail)}{judgement} }.into_any();
    if assertion.verdict != Verdict::Passed {
        return finding(title, detail.at.as_ref(), body);
    }
    let evidence = detail.actual.as_deref().map(|evidence| view! { <span class="gist">{evidence}</span> });
    view! {
        <div class="held">
            <details><summary class="heading">{title}{evidence}</summary>{body}</details>
            {detail.at.as_ref().map(position)}
        </div>
    }
    .into_any()
}
