//! Finds where a closing bracket was left out of a script or of JSON. A parser notices that only where the text stops
//! making sense, but the indentation shows where the author meant it to be.

use crate::source::{Position, SourceFile};

struct Open {
    closer: char,
    line: u32,
    indent: usize,
    /// It ends its line, so its closer should begin one.
    is_block: bool,
}

/// The place and the message. `None` if the brackets are even.
pub fn find_unclosed(file: &SourceFile) -> Option<(Position, String)> {
    let code = without_texts_and_comments(&file.text);
    let count = |wanted: char| code.matches(wanted).count();
    let missing = PAIRS.iter().find(|(opener, closer)| count(*opener) > count(*closer))?.1;
    let missing_on = |line: u32, open: &Open| {
        let since = if open.line == line { String::new() } else { format!("; it was opened on line {}", open.line) };
        Some((end_of(file, line), format!("a closing `{missing}` is missing{since}")))
    };

    let (mut stack, mut previous) = (Vec::<Open>::new(), 0);
    for (number, line) in (1..).zip(code.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let (indent, text) = (line.len() - line.trim_start().len(), line.trim());
        if let Some(open) = stack.last().filter(|open| open.closer == missing) {
            let has_left = indent <= open.indent || text.starts_with("else");
            let is_closed_here = text.starts_with(missing) && indent >= open.indent;
            if has_left && !open.is_block {
                return missing_on(previous, open);
            } else if has_left && !is_closed_here && previous > open.line {
                return missing_on(previous + 1, open);
            }
        }
        for (at, character) in text.char_indices() {
            if let Some((_, closer)) = PAIRS.iter().find(|(opener, _)| *opener == character) {
                // A body, unlike a closure or a map, does not begin inside the brackets of its own line.
                let begins_body = &text[at..] == "{" && !text[..at].trim_end().ends_with(['|', '#', '[', ',', ':']);
                if let Some(open) =
                    stack.last().filter(|open| begins_body && open.line == number && open.closer == missing)
                {
                    return missing_on(number, open);
                }
                stack.push(Open { closer: *closer, line: number, indent, is_block: at + 1 == text.len() });
            } else if PAIRS.iter().any(|(_, closer)| *closer == character) {
                let open = stack.pop()?;
                if open.closer != character {
                    return if open.closer == missing { missing_on(number, &open) } else { None };
                }
            }
        }
        previous = number;
    }
    let open = stack.pop()?;
    missing_on(if open.is_block { previous + 1 } else { previous }, &open)
}

const PAIRS: [(char, char); 3] = [('(', ')'), ('[', ']'), ('{', '}')];

/// Just past the last character of a line's code.
pub fn end_of(file: &SourceFile, line: u32) -> Position {
    let code = without_texts_and_comments(file.line(line));
    Position { line, column: code.trim_end().chars().count() as u32 + 1, length: 1 }
}

/// With each character of a text as `_` and of a comment as a space, so that all else stays in its place.
pub fn without_texts_and_comments(text: &str) -> String {
    let (mut code, mut rest) = (String::new(), text);
    while let Some(first) = rest.chars().next() {
        let (part, after) = rest.split_at(hidden_length(rest).unwrap_or(first.len_utf8()));
        let filler = if first == '/' { ' ' } else { '_' };
        match part.len() > first.len_utf8() {
            true => code.extend(part.chars().map(|character| if character == '\n' { character } else { filler })),
            false => code.push(first),
        }
        rest = after;
    }
    code
}

/// The bytes of the comment or the closed text with which `code` begins.
fn hidden_length(code: &str) -> Option<usize> {
    let through =
        |opener: &str, closer: &str| Some(opener.len() + code.strip_prefix(opener)?.find(closer)? + closer.len());
    match code.as_bytes() {
        [b'/', b'/', ..] => Some(code.find('\n').unwrap_or(code.len())),
        [b'/', b'*', ..] => Some(through("/*", "*/").unwrap_or(code.len())),
        [b'`', ..] => through("`", "`"),
        [quote @ (b'"' | b'\''), rest @ ..] => {
            let mut is_escaped = false;
            let is_end = |byte: &u8| {
                let was_escaped = is_escaped;
                is_escaped = !was_escaped && *byte == b'\\';
                !was_escaped && byte == quote
            };
            let longest = if *quote == b'"' { usize::MAX } else { r"\U0010ffff'".len() };
            rest.iter().take(longest).take_while(|byte| **byte != b'\n').position(is_end).map(|end| end + 2)
        }
        _ => None,
    }
}

/// The first line on which a `"` is not closed.
pub fn find_open_quote(file: &SourceFile) -> Option<(Position, String)> {
    let code = without_texts_and_comments(&file.text);
    let line = (1..).zip(code.lines()).find(|(_, line)| line.contains('"'))?.0;
    let indent = file.line(line).chars().take_while(|character| character.is_whitespace()).count() as u32;
    Some((Position { line, column: indent + 1, length: 0 }, "a `\"` is missing on this line".to_owned()))
}
