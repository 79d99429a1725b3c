//! The usual slips in a script, each at its own place and by its cause.

use std::sync::{Arc, LazyLock};

use regex::Regex;
use rhai::{EvalAltResult, ParseError, ParseErrorType};

use super::{ScriptError, span_at};
use crate::brackets::{end_of, find_open_quote, find_unclosed, without_texts_and_comments};
use crate::source::{Position, SourceFile, Span};

pub(super) fn of_syntax(file: &Arc<SourceFile>, error: &ParseError) -> ScriptError {
    let noticed = span_at(file, error.position()).position;
    let (position, cause) = (find_open_quote(file).filter(|(at, _)| at.line <= noticed.line))
        .or_else(|| habit_of_javascript(file, noticed))
        .or_else(|| find_unclosed(file))
        .or_else(|| missing_at_a_lines_end(file, error, noticed))
        .unwrap_or_else(|| (noticed, error.err_type().to_string()));
    ScriptError { message: format!("the script does not compile: {cause}"), at: Span::new(file, position) }
}

fn habit_of_javascript(file: &SourceFile, noticed: Position) -> Option<(Position, String)> {
    static HABITS: LazyLock<[(Regex, &str); 2]> = LazyLock::new(|| {
        let habits = [
            (r"(?m)^ *(function|def)\s+\w+\s*\(", "a function begins with `fn`, as in `fn refund(args) { … }`"),
            (r"(?:^|[^#])(\{)\s*\w+\s*:[^:]", "a map begins with `#{`, as in `#{ amount: 1 }`"),
        ];
        habits.map(|(pattern, cause)| (Regex::new(pattern).expect("a valid regex"), cause))
    });
    let code = without_texts_and_comments(&file.text);
    HABITS.iter().find_map(|(pattern, cause)| {
        let slip = pattern.captures(&code)?.get(1)?;
        let lines: Vec<&str> = code[..slip.start()].split('\n').collect();
        let (line, column) = (lines.len() as u32, lines.last()?.chars().count() as u32 + 1);
        (line <= noticed.line).then(|| (Position { line, column, length: slip.len() as u32 }, (*cause).to_owned()))
    })
}

/// Rhai misses a `;` or a `,` only when it meets the next word.
fn missing_at_a_lines_end(file: &SourceFile, error: &ParseError, noticed: Position) -> Option<(Position, String)> {
    let ParseErrorType::MissingToken(token, _) = error.err_type() else { return None };
    let before: String = file.line(noticed.line).chars().take(noticed.column as usize - 1).collect();
    if !before.trim().is_empty() || !matches!(token.as_str(), ";" | ",") {
        return None;
    }
    let end = (1..noticed.line).rev().map(|line| end_of(file, line)).find(|end| end.column > 1)?;
    Some((end, format!("a `{token}` is missing at the end of this line")))
}

/// If the error comes of using a key that is not there as a list or a map: what to tell the user.
pub(super) fn of_a_missing_key(error: &EvalAltResult, at: &Span) -> Option<String> {
    let is_of_nothing = match error {
        EvalAltResult::ErrorFunctionNotFound(signature, _) => signature.split_once(' ')?.1.starts_with("(()"),
        EvalAltResult::ErrorIndexingType(kind, _) => kind.starts_with("()"),
        EvalAltResult::ErrorDotExpr(message, _) => message.ends_with("'()'"),
        _ => false,
    };
    if !is_of_nothing {
        return None;
    }
    let before: String = at.file.line(at.position.line).chars().take(at.position.column as usize - 1).collect();
    let before = before.strip_suffix(['.', '[']).unwrap_or(&before);
    let is_in_a_path = |character: char| character.is_alphanumeric() || "_.[]\"".contains(character);
    let path = &before[before.trim_end_matches(is_in_a_path).len()..];
    let subject = if path.starts_with(char::is_alphabetic) { format!("`{path}`") } else { "the value".to_owned() };
    Some(format!("failed: {subject} is not there (it is `()`); check the key's spelling, or give it a first value"))
}
