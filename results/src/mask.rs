//! Takes secrets out of a run once it has been checked, and before it is written anywhere.

use std::sync::Arc;

use serde_json::Value;

use crate::{Detail, EventKind, Json, Message, Run};

/// Gives the text without its secrets.
type Hide<'a> = &'a dyn Fn(&str) -> String;

impl Run {
    /// Rewrites all that may have come from outside the pack.
    pub fn mask(&mut self, hide: Hide<'_>) {
        self.events.iter_mut().for_each(|event| event_kind(&mut event.kind, hide));
        texts(self.breaches.iter_mut().map(|breach| &mut breach.actual), hide);
        texts(self.warnings.iter_mut().map(|warning| &mut warning.message), hide);
        texts(self.doubts.iter_mut().map(|doubt| &mut doubt.diagnostic.message), hide);
        // That of a Python agent is read from its process.
        let masked = masked_json(&self.initial_store, hide);
        if masked != self.initial_store {
            self.initial_store = masked;
        }
        if !self.session.store.is_null() {
            self.session.store = self.store_after(self.events.len());
        }
        let session = &mut self.session;
        texts([&mut session.id, &mut session.context].into_iter().chain(session.artifacts.values_mut()), hide);
        session.last_result.iter_mut().for_each(|result| shared_value(result, hide));
        for index in 0..session.messages.len() {
            message(session.messages.edit(index), hide);
        }
    }
}

fn masked_json(json: &Json, hide: Hide<'_>) -> Json {
    let mut copy = json.to_value();
    mask_value(&mut copy, hide);
    Json::from(&copy)
}

fn event_kind(kind: &mut EventKind, hide: Hide<'_>) {
    match kind {
        EventKind::Assistant { text, request, .. } => {
            texts([text], hide);
            if let Some(request) = request {
                texts(request.messages.iter_mut().map(|message| &mut message.text), hide);
                mask_value(&mut request.parameters, hide);
            }
        }
        EventKind::User { text, .. }
        | EventKind::Artifact { value: text, .. }
        | EventKind::Guardrail { blocked: text, .. } => texts([text], hide),
        EventKind::ToolCall { name, arguments, .. } => {
            texts([name], hide);
            shared_value(arguments, hide);
        }
        EventKind::ToolResult { name, result, arguments, .. } => {
            texts([name], hide);
            arguments.iter_mut().chain([result]).for_each(|value| shared_value(value, hide));
        }
        EventKind::ToolRan { name, arguments, .. } | EventKind::Approval { name, arguments, .. } => {
            texts([name], hide);
            arguments.iter_mut().for_each(|value| shared_value(value, hide));
        }
        EventKind::Step(step) => {
            let of_calls =
                step.calls.iter_mut().flat_map(|call| [&mut call.name, &mut call.arguments, &mut call.result]);
            texts(step.input.iter_mut().chain(&mut step.output).chain(of_calls), hide);
        }
        // Its names are the workflow's own.
        EventKind::Transition { .. } => {}
        EventKind::TransitionRefused { event, reason, .. } => texts(event.iter_mut().chain([reason]), hide),
        EventKind::StoreChange { changes, .. } => {
            for change in changes {
                texts([&mut change.path], hide);
                for side in change.before.iter_mut().chain(&mut change.after) {
                    *side = masked_json(side, hide);
                }
            }
        }
        EventKind::Assertion(result) => {
            detail(&mut result.detail, hide);
            if let Some(judgement) = &mut result.judgement {
                texts(
                    judgement.missing.iter_mut().chain(&mut judgement.contradicted).chain([&mut judgement.reason]),
                    hide,
                );
            }
        }
        EventKind::Problem { detail: problem, .. } => detail(problem, hide),
    }
}

fn detail(Detail { message, expected, actual, diff, hint, log, at, .. }: &mut Detail, hide: Hide<'_>) {
    texts([message, expected, actual, diff, hint, log].into_iter().flatten(), hide);
    texts(at.iter_mut().map(|at| &mut at.excerpt), hide);
}

fn message(message: &mut Message, hide: Hide<'_>) {
    texts([&mut message.text], hide);
    mask_value(&mut message.opaque, hide);
    for call in &mut message.calls {
        texts([&mut call.name], hide);
        shared_value(&mut call.arguments, hide);
        mask_value(&mut call.opaque, hide);
    }
}

fn texts<'a>(texts: impl IntoIterator<Item = &'a mut String>, hide: Hide<'_>) {
    texts.into_iter().for_each(|text| *text = hide(text));
}

fn shared_value(value: &mut Arc<Value>, hide: Hide<'_>) {
    mask_value(Arc::make_mut(value), hide);
}

/// Rewrites each text and key, and each number that holds a secret.
pub fn mask_value(value: &mut Value, hide: Hide<'_>) {
    match value {
        Value::Null | Value::Bool(_) => {}
        Value::Number(number) => {
            let (digits, hidden) = (number.to_string(), hide(&number.to_string()));
            if hidden != digits {
                *value = hidden.into();
            }
        }
        Value::String(text) => *text = hide(text),
        Value::Array(items) => items.iter_mut().for_each(|item| mask_value(item, hide)),
        Value::Object(map) => {
            for (key, mut item) in std::mem::take(map) {
                mask_value(&mut item, hide);
                map.insert(hide(&key), item);
            }
        }
    }
}
