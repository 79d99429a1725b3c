//! The usual slips in a script, each at its own place and by its cause.

use std::sync::Arc;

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
    let code = without_texts_and_comments(&file.text);
    /// What follows the name with which `code` begins.
    fn after_name(code: &str) -> Option<&str> {
        let code = code.trim_start();
        let rest = code.trim_start_matches(|character: char| character.is_alphanumeric() || character == '_');
        (rest.len() < code.len()).then(|| rest.trim_start())
    }
    let follows = |at: usize, word: &str, sign: char| after_name(&code[at + word.len()..])?.strip_prefix(sign);
    let begins_line = |at: usize| code[..at].trim_end_matches(' ').chars().next_back().is_none_or(|last| last == '\n');
    let mut functions = ["function ", "def "].into_iter().flat_map(|word| code.match_indices(word));
    let function = functions.find(|(at, word)| begins_line(*at) && follows(*at, word, '(').is_some());
    let map = code.match_indices('{').find(|(at, brace)| {
        !code[..*at].ends_with('#') && follows(*at, brace, ':').is_some_and(|rest| !rest.starts_with(':'))
    });
    let habits = [
        (function, "a function begins with `fn`, as in `fn refund(args) { … }`"),
        (map, "a map begins with `#{`, as in `#{ amount: 1 }`"),
    ];
    habits.into_iter().find_map(|(found, cause)| {
        let (at, word) = found?;
        let lines: Vec<&str> = code[..at].split('\n').collect();
        let (line, column) = (lines.len() as u32, lines.last()?.chars().count() as u32 + 1);
        let length = word.trim_end().len() as u32;
        (line <= noticed.line).then(|| (Position { line, column, length }, cause.to_owned()))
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
