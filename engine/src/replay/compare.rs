//! Says how a request differs from the recorded one, in a few lines.

use runthrough_results::json;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

const DIFF_LINES: usize = 16;
const LINE_CHARS: usize = 160;
const LEAD_CHARS: usize = 40;

#[derive(Debug)]
pub struct Difference {
    /// Follows "the agent's request".
    pub summary: String,
    pub diff: Option<String>,
    /// If the prompt differs: its first new line.
    pub prompt_line: Option<String>,
}

impl Difference {
    pub fn plain(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), diff: None, prompt_line: None }
    }

    pub fn between(recorded: &Value, asked: &Value) -> Self {
        const PARTS: [(&str, &str); 8] = [
            ("system", "prompt"),
            ("messages", "messages"),
            ("tools", "tools"),
            ("model", "model"),
            ("parameters", "parameters"),
            ("url", "URL"),
            ("body", "body"),
            ("tool_choice", "tool choice"),
        ];
        let (key, noun) = PARTS.into_iter().find(|(key, _)| recorded[key] != asked[key]).unwrap_or(("", "history"));
        let text = |request: &Value| as_lines(if key.is_empty() { request } else { &request[key] }, key == "system");
        let (old, new) = (text(recorded), text(asked));
        let diff = TextDiff::from_lines(&old, &new);
        let changed = |tag| diff.iter_all_changes().find(|change| change.tag() == tag).map(|change| change.value());
        // A long line is shown from just before the place where it changed.
        let shared = match (changed(ChangeTag::Delete), changed(ChangeTag::Insert)) {
            (Some(old), Some(new)) => old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count(),
            _ => 0,
        };
        let mut lines: Vec<String> = Vec::new();
        for change in diff.grouped_ops(1).iter().flatten().flat_map(|op| diff.iter_changes(op)).take(DIFF_LINES + 1) {
            let line = change.value().trim_end_matches('\n');
            let is_long = line.chars().count() > LINE_CHARS && change.tag() != ChangeTag::Equal;
            let skipped = if is_long { shared.saturating_sub(LEAD_CHARS) } else { 0 };
            let shown: String = line.chars().skip(skipped).take(LINE_CHARS).collect();
            let (before, after) = (if skipped > 0 { "…" } else { "" }, if line.ends_with(&shown) { "" } else { "…" });
            lines.push(if lines.len() == DIFF_LINES {
                "  …".to_owned()
            } else {
                format!("{} {before}{shown}{after}", change.tag())
            });
        }
        let prompt_line = (key == "system").then(|| changed(ChangeTag::Insert).unwrap_or_default().to_owned());
        Self { summary: format!("differs in its {noun}"), diff: Some(lines.join("\n")), prompt_line }
    }
}

fn as_lines(value: &Value, is_text: bool) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(lines) if is_text => lines.iter().map(|line| as_lines(line, true)).collect(),
        other => json::pretty(other) + "\n",
    }
}
