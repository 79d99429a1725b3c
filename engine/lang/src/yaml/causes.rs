//! What most likely lies behind a syntax error. The parser often notices a slip only on a later line.

use std::sync::Arc;

use runthrough_results::Diagnostic;

use super::parse::{Failure, fails_on};
use super::repairs;
use crate::brackets::{find_open_quote, find_unclosed};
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

pub(super) fn explain(file: &Arc<SourceFile>, failure: Failure) -> Diagnostic {
    let Failure { position, code, message, is_parsers } = failure;
    let error = |position, message: String| Span::new(file, position).error(code, message);
    if !is_parsers {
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
    let slip = match is_json {
        true => find_open_quote(file).or_else(|| find_unclosed(file)),
        false => repairs::find(file, position.line, fails_on).map(|repair| (repair.position, repair.cause)),
    };
    match slip {
        Some((position, cause)) => {
            error(position, format!("this is not valid {}: {cause}", if is_json { "JSON" } else { "YAML" }))
        }
        None => error(position, message),
    }
}
