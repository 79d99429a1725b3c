//! What most likely lies behind a syntax error. The parser often notices a slip only on a later line.

use std::sync::Arc;

use runthrough_results::{Diagnostic, Severity};

use crate::files::has_extension;
use crate::source::{Position, SourceFile, Span};

pub const FALSE_SPACE: &str = "a no-break space, as pasted text often has, stands where YAML needs an ordinary one";

/// Whether a no-break space is used to indent, or after a key's `:` or an item's `-`.
pub fn has_false_space(text: &str) -> bool {
    let start = text.trim_start_matches([' ', '-']);
    let after_key =
        start.split_once(':').is_some_and(|(key, rest)| !key.contains([' ', '"', '\'']) && rest.starts_with('\u{a0}'));
    after_key || start.starts_with('\u{a0}')
}

pub fn explain(file: &Arc<SourceFile>, position: Position, message: String) -> Diagnostic {
    let error = |position, message: String| Span::new(file, position).diagnostic(Severity::Error, message);
    if !message.starts_with("this is not valid") && message != "a key must be text" {
        return error(position, message);
    }
    let is_json = has_extension(&file.path, &["json"]);
    let cause_in = |line: &str| match line.trim_start_matches(' ') {
        _ if line.starts_with("```") => Some("the file holds a Markdown code fence; remove the lines with ```"),
        _ if has_false_space(line) => Some(FALSE_SPACE),
        text if is_json && (text.starts_with("//") || text.starts_with("/*")) => {
            Some("JSON has no comments; remove this one, or write the file as YAML")
        }
        _ => None,
    };
    let nearby = (position.line.saturating_sub(3).max(1)..=position.line).rev();
    if let Some((line, cause)) = nearby.into_iter().find_map(|line| Some((line, cause_in(file.line(line))?))) {
        return error(Position { line, ..Position::START }, cause.to_owned());
    }
    let line = file.line(position.line);
    let hint = if is_json {
        None
    } else if line.trim_start_matches(' ').starts_with('\t') {
        Some("YAML is indented with spaces, not tabs")
    } else if line.contains(": {{") || line.contains("- {{") {
        Some("put quotes around a value that starts with `{{`")
    } else {
        message
            .contains("mapping values are not allowed")
            .then_some("put quotes around text that holds `: `, and check the indentation")
    };
    Diagnostic { hint: hint.map(str::to_owned), ..error(position, message) }
}
