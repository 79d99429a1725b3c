//! Lints for a pattern that is valid, and that will not find what its author had in mind. No run can show these, as
//! a pattern that finds nothing looks like an agent that did no wrong.

use std::sync::LazyLock;

use regex::Regex;
use runthrough_results::Code;

use super::{Pattern, Reach};
use crate::text::quote;
use crate::yaml::{Node, Shape};

/// Compiling these takes longer than a short run, so each is tried only on text with a sign that it needs.
fn regex(source: &str) -> Regex {
    Regex::new(source).expect("a valid regex")
}

/// What a check needs of a pattern in order to pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stake {
    /// A slip that keeps it from matching shows by a failure, so it is only a warning.
    MustMatch,
    /// Such a slip would pass.
    MayMiss,
}

impl Stake {
    pub fn forbidden_if(is_forbidden: bool) -> Self {
        if is_forbidden { Self::MayMiss } else { Self::MustMatch }
    }

    fn code(self, lint: Code) -> Code {
        if self == Self::MayMiss { lint } else { Code::LikelySlip }
    }
}

/// For text that is searched for, or compared, as it is.
pub fn warn_of_plain(node: Node<'_>, stake: Stake) {
    // Brackets, `?`, `+`, `$` and `/` alone are prose, and so is a `|` between spaces.
    static SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
        regex(
            r"[^\s|<]\|[^\s|>]|\[(?:0-9|a-z|A-Z)+\][+*{]|\(\?[imsx]*[:)]|(?:^|[^\w:]|\\\w)\\[dwsb]|\\[dwsb](?:[^a-zA-Z]|$)|\\[.$(?]|[^.*]\.\*(?:[^*]|$)|^\.\*|\.\+|^\^\w|^/[^/]+/[gimsu]{1,4}$",
        )
    });
    let Some(text) = written(node) else { return };
    warn_of_unseen(node, text, stake);
    let is_table_row = text.starts_with('|') || text.ends_with('|');
    let has_a_sign = text.contains(['|', '[', '(', '\\', '*', '+', '^', '/']);
    if has_a_sign && !is_table_row && SYNTAX.is_match(text) {
        let message = format!("{} looks like a regular expression, but it is taken as plain text", quote(text));
        let hint = "list the alternatives, or use `content_matches` or `$matches`";
        node.warn_with_hint(stake.code(Code::RegexAsText), message, hint);
    }
}

/// For plain text that must not be found. One that must would show these slips by failing.
pub fn warn_of_forbidden_plain(node: Node<'_>) {
    let Some(text) = written(node) else { return };
    let is_unquoted = matches!(node.tree.shape, Shape::Plain(_));
    let is_word = |word: &str| !word.is_empty() && word.chars().all(char::is_alphabetic);
    let (code, slip, hint) = if is_unquoted && text.contains(", ") && text.split(", ").all(is_word) {
        (Code::ListAsText, "is one text, and no list", "put it in brackets, or in quotes if it is meant as one")
    } else if is_unquoted
        && text.starts_with(['“', '‘'])
        && text.ends_with(['”', '’'])
        && text.contains(char::is_alphanumeric)
    {
        (Code::StrayCharacter, "is searched for with its curly quotes", "YAML's quotes are straight ones")
    } else if is_unquoted && text.split(" - ").count() > 1 && node.tree.position.length == 0 {
        (Code::ListAsText, "is one text that runs over several lines", "start each item of a list in the same column")
    } else if text.strip_suffix('*').is_some_and(is_word) {
        (Code::StrayCharacter, "is searched for with its `*`", "leave it out; a part of a word is found too")
    } else {
        return;
    };
    node.warn_with_hint(code, format!("{} {slip}", quote(text)), hint);
}

/// In brackets, YAML reads `$1,200.00` as two items.
pub fn warn_of_split_amount(list: Node<'_>) {
    for (left, right) in list.each().zip(list.each().skip(1)) {
        let (Shape::Plain(start), Shape::Plain(rest)) = (&left.tree.shape, &right.tree.shape) else { continue };
        let (at, next) = (left.tree.position, right.tree.position);
        let has_no_space = at.line == next.line && at.column + at.length + 1 == next.column;
        let is_group = rest.chars().take_while(char::is_ascii_digit).count() == 3;
        let last_digits = start.chars().rev().take_while(char::is_ascii_digit).count();
        if has_no_space && is_group && (1..=3).contains(&last_digits) && written(left).is_some() {
            let hint = "put it in quotes, or put a space after the comma if two are meant";
            left.warn_with_hint(Code::SplitAmount, format!("{start},{rest} is read as two items"), hint);
        }
    }
}

pub fn warn_of_regex(node: Node<'_>, pattern: &Pattern, stake: Stake) {
    static WITH_FLAGS: LazyLock<Regex> = LazyLock::new(|| regex(r"^/(?:[^/\\]|\\.)+/[gimsu]{1,4}$"));
    static FALSE_BOUNDARY: LazyLock<Regex> = LazyLock::new(|| regex(r"\\b[\pL&&[^a-zA-Z]]|[\pL&&[^a-zA-Z]]\\b"));
    const ANCHORS: &str = r"`^` and `$` stand for the start and the end of the text; write `\$` for a dollar sign";
    let unmatchable = stake.code(Code::UnmatchablePattern);
    match pattern.reach {
        Reach::Nothing => node.warn_with_hint(unmatchable, format!("{pattern} can match no text"), ANCHORS),
        Reach::DeadBranch => {
            node.warn_with_hint(unmatchable, format!("one alternative of {pattern} can match no text"), ANCHORS);
        }
        Reach::Whole => {}
    }
    let Some(text) = written(node) else { return };
    warn_of_unseen(node, text, stake);
    if text.starts_with('/') && WITH_FLAGS.is_match(text) {
        warn_of_slashes(node, stake);
    }
    let inside_brackets = text.trim_start_matches("(?i)").strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    let is_word = |word: &str| word.trim().len() > 1 && word.chars().all(|c| c.is_alphabetic() || c == ' ');
    if inside_brackets.is_some_and(|inside| inside.contains([',', '|']) && inside.split([',', '|']).all(is_word)) {
        let message = "in a regular expression, brackets match any one of their letters";
        node.warn_with_hint(Code::BracketedWords, message, "for any one of some words, write `(yes|ok)`");
    }
    if !text.is_ascii() && FALSE_BOUNDARY.is_match(text) {
        let message = r"`\b` knows ASCII letters only, so beside this letter it finds no end of a word";
        let hint = r"write `(^|\PL)` before the word, and `(\PL|$)` after it";
        node.warn_with_hint(stake.code(Code::AsciiBoundary), message, hint);
    }
}

/// For a pattern that must not match. One that must would show the slip by failing, and may well be a URL's path.
pub fn warn_of_forbidden_regex(node: Node<'_>) {
    static SLASHED: LazyLock<Regex> = LazyLock::new(|| regex(r"^/(?:[^/\\]|\\.)+/$"));
    static DOUBLED: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:^|[^\\:])\\\\(?:[dws](?:[^a-zA-Z]|$)|[b.$])"));
    let Some(text) = written(node) else { return };
    if text.starts_with('/') && SLASHED.is_match(text) {
        warn_of_slashes(node, Stake::MayMiss);
    }
    if text.contains(r"\\") && DOUBLED.is_match(text) {
        let hint = r"only in double quotes is a backslash written twice; write `[\\]` for one that is meant";
        node.warn_with_hint(Code::DoubledBackslash, r"`\\` here matches a backslash in the text", hint);
    }
}

fn warn_of_slashes(node: Node<'_>, stake: Stake) {
    let hint = "leave them out, and start with `(?i)` to ignore case; write `[/]` for a slash that is meant";
    node.warn_with_hint(
        stake.code(Code::SlashedPattern),
        "the slashes around this pattern are taken as a part of it",
        hint,
    );
}

/// A template's value is data, and no slip of the author's.
fn written(node: Node<'_>) -> Option<&str> {
    if node.tree.inserted { None } else { node.tree.text() }
}

fn warn_of_unseen(node: Node<'_>, text: &str, stake: Stake) {
    if let Some(control) = text.chars().find(|c| c.is_control() && !matches!(c, '\n' | '\r' | '\t')) {
        let message = format!("this holds the control character U+{:04X}", u32::from(control));
        node.warn_with_hint(
            stake.code(Code::StrayCharacter),
            message,
            r"in double quotes YAML reads `\b` as a backspace; use single quotes",
        );
    }
    let is_block = node.tree.position.length == 0;
    if is_block && text.ends_with('\n') && !text.starts_with("(?x") {
        let message = "this block ends in a line break, which is a part of the pattern";
        node.warn_with_hint(stake.code(Code::StrayCharacter), message, "start the block with `>-` or `|-`");
    }
}
