//! Finds the line of a slip by mending one line at a time, until the file parses.

use std::collections::BTreeMap;

use crate::source::{Position, SourceFile};

/// How far before the parser's own line a slip is looked for. An open quote or bracket can swallow much.
const LINES_BACK: u32 = 200;
const LINES_BACK_FOR_INDENTATION: u32 = 40;
/// All the tries together parse about this much.
const MOST_BYTES: usize = 16 << 20;

pub struct Repair {
    pub position: Position,
    pub cause: String,
    mended: String,
}

/// `fails_on` gives the line on which a text fails to parse, if it does.
pub fn find(file: &SourceFile, noticed: u32, fails_on: impl Fn(&str) -> Option<u32>) -> Option<Repair> {
    let lines: Vec<&str> = file.text.split('\n').collect();
    let nearby = |back: u32| {
        let numbers =
            (noticed.saturating_sub(back).max(1)..=noticed + 1).rev().map(|number| (number, file.line(number)));
        numbers.filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
    };
    let of_a_kind =
        |kind: fn(u32, &str) -> Vec<Repair>| nearby(LINES_BACK).flat_map(move |(number, line)| kind(number, line));
    let tries = [tab, unclosed]
        .into_iter()
        .flat_map(of_a_kind)
        .chain(nearby(LINES_BACK_FOR_INDENTATION).filter_map(|(number, line)| missing_dash(&lines, number, line)))
        .chain([missing_colon, unquoted].into_iter().flat_map(of_a_kind))
        .chain(indentation(&lines, nearby(LINES_BACK_FOR_INDENTATION).collect()));
    // With a second slip further on nothing makes the file parse, and the best is to get well past this one.
    let mut partial = None;
    for repair in tries.take((MOST_BYTES / file.text.len().max(1)).max(2)) {
        let mut mended = lines.clone();
        mended[repair.position.line as usize - 1] = &repair.mended;
        match fails_on(&mended.join("\n")) {
            None => return Some(repair),
            Some(line) if line > noticed + 1 && partial.is_none() => partial = Some(repair),
            Some(_) => {}
        }
    }
    partial
}

fn repair(number: u32, line: &str, at: usize, cause: impl Into<String>, mended: String) -> Repair {
    let position = Position { line: number, column: line[..at].chars().count() as u32 + 1, length: 0 };
    Repair { position, cause: cause.into(), mended }
}

fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// Where a line's key or value starts, after its indentation and dashes.
fn content_start(line: &str) -> usize {
    let mut rest = &line[indent_of(line)..];
    while let Some(item) = rest.strip_prefix("- ") {
        rest = item.trim_start();
    }
    line.len() - rest.len()
}

fn value_start(line: &str) -> usize {
    let start = content_start(line);
    let key = line[start..].split_once(": ").filter(|(key, _)| !key.contains(['{', '[', '"', '\'']));
    key.map_or(start, |(_, value)| line.len() - value.trim_start().len())
}

fn tab(number: u32, line: &str) -> Vec<Repair> {
    let (indentation, text) = line.split_at(indent_of(line));
    let mend = |width| {
        repair(number, line, 0, "this line is indented with a tab; YAML takes only spaces", " ".repeat(width) + text)
    };
    if indentation.contains('\t') { (0..=24).map(mend).collect() } else { Vec::new() }
}

/// A quote or a bracket that the line opens and does not close, or closes and did not open.
fn unclosed(number: u32, line: &str) -> Vec<Repair> {
    let start = value_start(line);
    let slip = if line[start..].starts_with(['{', '[', '"', '\'']) { first_unclosed(&line[start..]) } else { None };
    let mend = |(at, cause): (usize, String)| repair(number, line, start + at, cause, format!("{}x", &line[..start]));
    Vec::from_iter(slip.map(mend))
}

fn first_unclosed(value: &str) -> Option<(usize, String)> {
    let is_missing = |(at, closer): (usize, char)| Some((at, format!("a closing `{closer}` is missing")));
    let (mut open, mut characters, mut previous) = (Vec::<(usize, char)>::new(), value.char_indices(), ',');
    while let Some((at, character)) = characters.next() {
        match character {
            '"' | '\'' if "[{,:'".contains(previous) => {
                let mut is_escaped = false;
                let ends = |(_, inner): &(usize, char)| {
                    !std::mem::replace(&mut is_escaped, false) && {
                        is_escaped = character == '"' && *inner == '\\';
                        *inner == character
                    }
                };
                let rest = characters.find(ends).map(|(end, _)| value[end + 1..].trim_start());
                // What seems to close it may open the next text.
                if rest.is_none_or(|rest| {
                    !open.is_empty() && !rest.is_empty() && !rest.starts_with([',', ':', ']', '}', '\'', '#'])
                }) {
                    return is_missing((at, character));
                }
            }
            '#' if value[..at].ends_with(' ') => break,
            '{' | '[' => open.push((at, if character == '{' { '}' } else { ']' })),
            '}' | ']' => match open.pop() {
                Some((_, closer)) if closer == character => {}
                Some(unclosed) => return is_missing(unclosed),
                None => return Some((at, format!("this `{character}` closes nothing"))),
            },
            _ => {}
        }
        previous = if character == ' ' { previous } else { character };
    }
    is_missing(open.pop()?)
}

/// A line that stands where an item of a list would, with no `- ` or with spaces in its place.
fn missing_dash(lines: &[&str], number: u32, line: &str) -> Option<Repair> {
    let (own, is_item) = (indent_of(line), |line: &str| line.trim_start().starts_with("- "));
    let has_content = |line: &&str| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let (before, after) = lines.split_at_checked(number as usize - 1)?;
    let below = || after.iter().skip(1).copied().filter(has_content);
    let above = before.iter().rev().copied().filter(has_content).find(|line| indent_of(line) <= own)?;
    let is_item_at = |column: usize, line: &str| indent_of(line) == column && is_item(line);
    let item_follows = |column| below().find(|line| indent_of(line) <= column).is_some_and(|it| is_item_at(column, it));
    let opens_a_block = |line: &str| line.trim_end().ends_with(':');
    let is_first = opens_a_block(above) && indent_of(above) < own;
    // One line that is indented too far is more likely a slip of its own.
    let mut depths = below().map(indent_of).take_while(|depth| *depth > own);
    let has_further_keys = !opens_a_block(line) && depths.next() == Some(own + 2) && depths.next().is_some();

    let column = match () {
        // A key with nothing below it is more likely the start of the list that follows.
        () if is_item(line) || opens_a_block(line) && below().next().is_none_or(|next| indent_of(next) <= own) => None,
        () if is_item_at(own, above) => Some(own),
        () if is_first && (item_follows(own) || has_further_keys) => Some(own),
        () => own.checked_sub(2).filter(|column| is_first && indent_of(above) <= *column && item_follows(*column)),
    }?;
    let mended = format!("{}- {}", " ".repeat(column), &line[own..]);
    Some(repair(number, line, own, "a `- ` is missing before this item of the list", mended))
}

fn missing_colon(number: u32, line: &str) -> Vec<Repair> {
    let start = content_start(line);
    let key = line[start..].split([' ', ':']).next().unwrap_or_default();
    let (head, rest) = line.split_at(start + key.len());
    if key.is_empty() || !key.chars().all(|character| character.is_alphanumeric() || "_-$.".contains(character)) {
        return Vec::new();
    }
    Vec::from_iter(match rest.strip_prefix(':') {
        Some(value) if value.is_empty() || value.starts_with(' ') => None,
        Some(value) => {
            Some(repair(number, line, start, format!("a space is missing after `{key}:`"), format!("{head}: {value}")))
        }
        None => Some(repair(number, line, start, format!("a `:` is missing after `{key}`"), format!("{head}:{rest}"))),
    })
}

/// Text that YAML takes for something else unless it is in quotes.
fn unquoted(number: u32, line: &str) -> Vec<Repair> {
    let start = value_start(line);
    let value = &line[start..];
    let cause = match value.chars().next() {
        _ if value.starts_with("{{") => "put quotes around a value that starts with `{{`".to_owned(),
        Some('{' | '[') if value.trim_end().ends_with(['}', ']']) => {
            "a `,` or a `:` is missing here, or a text needs quotes".to_owned()
        }
        Some(first @ ('"' | '\'')) if value.trim_end().len() > 1 => {
            format!("this text goes on after its closing `{first}`; put quotes around all of it")
        }
        Some(first @ ('{' | '[' | '*' | '@' | '`' | '%')) => {
            format!("put quotes around a text that starts with `{first}`")
        }
        _ if value.contains(": ") || value.trim_end().ends_with(':') && start > content_start(line) => {
            "put quotes around a text that holds `: `".to_owned()
        }
        _ => return Vec::new(),
    };
    vec![repair(number, line, start, cause, format!("{}x", &line[..start]))]
}

/// Of two lines that do not fit together, the one whose indentation is rarer in the file is tried first.
fn indentation(lines: &[&str], mut nearby: Vec<(u32, &str)>) -> Vec<Repair> {
    let mut uses = BTreeMap::<usize, usize>::new();
    lines.iter().filter(|line| !line.trim().is_empty()).for_each(|line| *uses.entry(indent_of(line)).or_default() += 1);
    nearby.sort_by_key(|(_, line)| (uses[&indent_of(line)] > 1, indent_of(line).is_multiple_of(2)));

    let mut repairs = Vec::new();
    for (number, line) in nearby {
        let own = indent_of(line);
        let mut widths: Vec<usize> = (own.saturating_sub(4)..=own + 4).filter(|width| *width != own).collect();
        widths.sort_by_key(|width| (width % 2, width.abs_diff(own)));
        repairs.extend(widths.into_iter().take(4).map(|width| {
            let cause =
                format!("this line is indented by {own}, which does not fit the lines around it; {width} would");
            repair(number, line, own, cause, " ".repeat(width) + &line[own..])
        }));
    }
    repairs
}
