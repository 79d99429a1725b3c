//! A draft in the native format.

use super::literal_value;
use runthrough_lang::yaml::flow;
use runthrough_spec::Dialect;
use serde_json::Value;
use serde_json::json;

use super::{CheckDraft, DecisionDraft, ScenarioDraft, StepDraft, TurnDraft, literal_text, scalar, sentence};

pub fn scenario_file(draft: &ScenarioDraft) -> String {
    let mut lines = vec![
        format!("# {}", draft.comment),
        format!("name: {}", scalar(&draft.id)),
        format!("description: {}", scalar(&draft.description)),
        format!("tags: {}", flow(&json!(draft.tags))),
    ];
    lines.extend(draft.settings.iter().flat_map(|(key, value)| block_lines(key, value, 3)));
    lines.push("turns:".to_owned());
    lines.extend(draft.turns.iter().flat_map(turn_lines).map(|line| format!("  {line}")));
    lines.extend(list("expect", check_lines(&draft.closing)));
    lines.join("\n") + "\n"
}

/// The turn as an item of `turns`, not indented.
pub fn turn_lines(turn: &TurnDraft) -> Vec<String> {
    let mut rest = decision_lines(&turn.decisions);
    rest.extend(turn.advance.iter().map(|advance| format!("advance: {}", scalar(advance))));
    rest.extend(list("model", turn.steps.iter().map(step_line).collect()));
    rest.extend(list("expect", check_lines(&turn.expect)));
    rest.extend(turn.comment.iter().map(|comment| format!("  # {comment}")));
    let user = if turn.is_unasked || !turn.decisions.is_empty() {
        rest.remove(0)
    } else {
        format!("user: {}", sentence(&literal_text(&turn.user)))
    };
    let first = format!("- {user}");
    std::iter::once(first).chain(rest.iter().map(|line| format!("  {line}"))).collect()
}

/// The key of the first decision comes first, as two calls of one tool are decided in the order of the file.
fn decision_lines(decisions: &[DecisionDraft]) -> Vec<String> {
    let first = decisions.first().is_some_and(|decision| decision.approves);
    let line = |approves: bool| {
        let item = |DecisionDraft { tool, edits, .. }: &DecisionDraft| {
            edits.as_ref().map_or(json!(tool), |edits| json!({tool: literal_value(edits)}))
        };
        let items: Vec<_> = decisions.iter().filter(|decision| decision.approves == approves).map(item).collect();
        let value = if let [only] = &items[..] { flow(only) } else { flow(&json!(items)) };
        (!items.is_empty()).then(|| format!("{}: {value}", if approves { "approve" } else { "deny" }))
    };
    [first, !first].into_iter().filter_map(line).collect()
}

/// A key with its value, of which the outer `levels` of maps, and lists of maps, have a line for each item.
pub fn block_lines(key: &str, value: &Value, levels: usize) -> Vec<String> {
    let inner: Vec<String> = match value {
        Value::Object(map) if levels > 0 => {
            let entries: std::collections::BTreeMap<_, _> = map.iter().collect();
            entries.into_iter().flat_map(|(key, value)| block_lines(key, value, levels - 1)).collect()
        }
        Value::Array(items) if levels > 0 && items.iter().all(Value::is_object) => {
            items.iter().map(|item| format!("- {}", flow(item))).collect()
        }
        _ => Vec::new(),
    };
    match inner.is_empty() {
        true => vec![format!("{}: {}", scalar(key), flow(value))],
        false => {
            std::iter::once(format!("{}:", scalar(key))).chain(inner.iter().map(|line| format!("  {line}"))).collect()
        }
    }
}

fn check_lines(checks: &[CheckDraft]) -> Vec<String> {
    checks.iter().map(|check| check.line(Dialect::Native)).collect()
}

/// No lines if there are no items.
fn list(key: &str, items: Vec<String>) -> Vec<String> {
    if items.is_empty() {
        return items;
    }
    std::iter::once(format!("{key}:")).chain(items.iter().map(|item| format!("  - {item}"))).collect()
}

fn step_line(step: &StepDraft) -> String {
    match step {
        StepDraft::Say(text) => format!("say: {}", sentence(&literal_text(text))),
        StepDraft::Call { tool, arguments } => format!("call: {}", flow(&json!({tool: arguments}))),
        StepDraft::Several { say, calls } => {
            let calls: Vec<_> = calls.iter().map(|(tool, arguments)| json!({tool: literal_value(arguments)})).collect();
            let calls = if let [only] = &calls[..] { flow(only) } else { flow(&calls.into()) };
            if say.is_empty() {
                format!("call: {calls}")
            } else {
                format!("{{say: {}, call: {calls}}}", scalar(&literal_text(say)))
            }
        }
        StepDraft::Transition(event) => format!("transition: {}", scalar(event)),
    }
}
