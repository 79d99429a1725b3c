//! Says how a request differs from the recorded one, in a few lines.

use runthrough_lang::source::{Position, Span};
use runthrough_results::json;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::file::split_lines;

const DIFF_LINES: usize = 16;
const LINE_CHARS: usize = 160;
const LEAD_CHARS: usize = 40;
/// How many words on each side of a change are used to find it in the prompt's file.
const CONTEXT_WORDS: usize = 12;

#[derive(Debug)]
pub struct Difference {
    /// Follows "the agent's request".
    pub summary: String,
    pub diff: Option<String>,
    /// The recorded prompt and the new one, if they differ.
    prompts: Option<(String, String)>,
}

impl Difference {
    pub fn plain(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), diff: None, prompts: None }
    }

    pub fn between(recorded: &Value, asked: &Value) -> Self {
        const PARTS: [(&str, &str); 16] = [
            ("system", "prompt"),
            ("messages", "messages"),
            ("speakers", "speakers' names"),
            ("tools", "tools"),
            ("model", "model"),
            ("agent_model", "model"),
            ("parameters", "parameters"),
            ("method", "method"),
            ("url", "URL"),
            ("body", "body"),
            ("tool_choice", "tool choice"),
            ("api", "API"),
            ("signed_blocks", "number of signed blocks"),
            ("other_parts", "images, files or server tools"),
            ("tool", "tool"),
            ("arguments", "arguments"),
        ];
        let differs = |(key, _): &(&str, &str)| !runthrough_lang::matcher::equal(&recorded[key], &asked[key]);
        let (key, noun) = PARTS.into_iter().find(differs).unwrap_or(("", "history"));
        let text = |request: &Value| match &request[key] {
            Value::String(text) => format!("{text}\n"),
            _ => {
                let mut request = request.clone();
                split_lines(&mut request);
                json::pretty(request.get(key).unwrap_or(&request)) + "\n"
            }
        };
        let (old, new) = (text(recorded), text(asked));
        let diff = Some(short_diff(&old, &new));
        Self { summary: format!("differs in its {noun}"), diff, prompts: (key == "system").then_some((old, new)) }
    }

    /// If the prompt differs: the line of its file where it first does, or else where it starts.
    ///
    /// It goes by words, since templates and YAML's folding keep a rendered line from being a line of the file.
    pub fn place_in(&self, prompt: &Span) -> Option<Span> {
        let (old, new) = self.prompts.as_ref()?;
        let rendered: Vec<&str> = new.split_whitespace().collect();
        let shared = old.split_whitespace().zip(&rendered).take_while(|(old, new)| old == *new).count();
        let (before, after) = rendered.split_at(shared.min(rendered.len().saturating_sub(1)));
        let lines = prompt.file.text.lines().zip(1..).skip(prompt.position.line as usize - 1);
        let written: Vec<(&str, u32)> =
            lines.flat_map(|(line, number)| line.split_whitespace().map(move |word| (word, number))).collect();
        let is_same = |((written, _), rendered): &(&(&str, u32), &&str)| bare(written) == bare(rendered);
        let fit = |index: usize| {
            let ahead = written[index..].iter().zip(after).take(CONTEXT_WORDS).take_while(is_same).count();
            let behind = written[..index].iter().rev().zip(before.iter().rev()).take(CONTEXT_WORDS);
            if ahead == 0 { 0 } else { ahead + behind.take_while(is_same).count() }
        };
        let best = (0..written.len()).rev().max_by_key(|index| fit(*index)).filter(|index| fit(*index) > 1);
        let Some((word, line)) = best.map(|index| written[index]) else { return Some(prompt.clone()) };
        let words_before = written[..best?].iter().rev().take_while(|(_, number)| *number == line).count();
        let pieces = prompt.file.line(line).split(char::is_whitespace).scan(1, |column, piece| {
            let start = *column;
            *column += piece.chars().count() as u32 + 1;
            Some((start, piece))
        });
        let column = pieces.filter(|(_, piece)| !piece.is_empty()).nth(words_before).map_or(1, |(start, _)| start);
        Some(Span::new(&prompt.file, Position { line, column, length: word.chars().count() as u32 }))
    }
}

/// A word without the quotes or punctuation around it.
fn bare(word: &str) -> &str {
    word.trim_matches(|c: char| !c.is_alphanumeric())
}

pub fn short_diff(old: &str, new: &str) -> String {
    let (diff, mut lines) = (TextDiff::from_lines(old, new), Vec::new());
    for op in diff.grouped_ops(1).iter().flatten() {
        let (old_lines, new_lines) = (&diff.old_slices()[op.old_range()], &diff.new_slices()[op.new_range()]);
        // Each side gets its share of the room, so that a rewritten prompt shows new lines too.
        for (sign, own, other) in match op.tag() {
            similar::DiffTag::Equal => vec![(ChangeTag::Equal, old_lines, &[][..])],
            _ => vec![(ChangeTag::Delete, old_lines, new_lines), (ChangeTag::Insert, new_lines, old_lines)],
        } {
            let shown = own.iter().enumerate().take(DIFF_LINES / 2 - 2);
            lines.extend(shown.map(|(index, line)| format!("{sign} {}", excerpt(line, other.get(index).copied()))));
            lines.extend((own.len() > DIFF_LINES / 2 - 2).then(|| format!("{sign} …")));
        }
    }
    if lines.len() > DIFF_LINES {
        lines.splice(DIFF_LINES.., ["  …".to_owned()]);
    }
    lines.join("\n")
}

/// A long line is shown from just before the place where it parts from `other`.
fn excerpt(line: &str, other: Option<&str>) -> String {
    let line = line.trim_end_matches('\n');
    let shared = line.chars().zip(other.unwrap_or_default().chars()).take_while(|(a, b)| a == b).count();
    let length = line.chars().count();
    let skipped = if length > LINE_CHARS { shared.saturating_sub(LEAD_CHARS) } else { 0 };
    let shown: String = line.chars().skip(skipped).take(LINE_CHARS).collect();
    let dots = |is_cut: bool| if is_cut { "…" } else { "" };
    format!("{}{shown}{}", dots(skipped > 0), dots(skipped + LINE_CHARS < length))
}
