//! Comparing text, and wording it for messages.

use std::borrow::Cow;

use runthrough_results::{Json, json};
use serde::Serialize;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

const SHOWN_CHARS: usize = 300;
const SHOWN_ITEMS: usize = 12;

/// The composed form, so that `é` equals `e` plus an accent.
pub fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { Cow::Borrowed(text) } else { Cow::Owned(text.nfc().collect()) }
}

/// The form in which texts compare: composed, with typographic quotes, spaces and hyphens as a keyboard has them.
pub fn normal(text: &str) -> Cow<'_, str> {
    let typed = |character| match character {
        '‘' | '’' | '‚' | '‛' | 'ʼ' => '\'',
        '“' | '”' | '„' | '‟' => '"',
        '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' | '\u{205f}' | '\u{3000}' => ' ',
        '\u{2010}' | '\u{2011}' => '-',
        other => other,
    };
    if text.is_ascii() { Cow::Borrowed(text) } else { Cow::Owned(text.nfc().map(typed).collect()) }
}

/// The form in which texts compare when case is ignored.
pub fn fold(text: &str) -> String {
    // A capital sigma lowers differently at the end of a word, and a needle may end anywhere.
    if text.is_ascii() { text.to_ascii_lowercase() } else { normal(text).to_lowercase().replace('ς', "σ") }
}

/// At most the first `chars` characters.
pub fn prefix(text: &str, chars: usize) -> &str {
    if text.len() <= chars {
        return text;
    }
    text.char_indices().nth(chars).map_or(text, |(end, _)| &text[..end])
}

pub fn clip(text: &str) -> String {
    let shown = prefix(text, SHOWN_CHARS);
    if shown.len() < text.len() { format!("{shown}…") } else { shown.to_owned() }
}

/// In quotes, on one line, and not too long to read.
pub fn quote(text: &str) -> String {
    serde_json::to_string(&clip(text)).expect("text serializes")
}

/// A value as JSON that is not too long to read.
pub fn show(value: &Value) -> String {
    show_start(&json::Sorted(value))
}

/// As [`show`]. The work does not grow with the value.
pub fn show_shared(value: &Json) -> String {
    show_start(value)
}

fn show_start(value: &impl Serialize) -> String {
    // Writing fails once the room is full, which is the way to stop.
    let mut room = [0; (SHOWN_CHARS + 2) * char::MAX_LEN_UTF8];
    let mut out = std::io::Cursor::new(&mut room[..]);
    let _ = serde_json::to_writer(&mut out, value);
    let written = out.position() as usize;
    clip(&String::from_utf8_lossy(&room[..written]))
}

/// One step of a path, to follow the state that it leaves.
pub fn arrow(event: Option<&str>, to: &str) -> String {
    event.map_or_else(|| format!(" -> {to}"), |event| format!(" -[{event}]-> {to}"))
}

/// Joins the last few items, or says `empty`. The work does not grow with a long conversation.
pub fn recent<T>(items: &[T], separator: &str, empty: &str, describe: impl Fn(&T) -> String) -> String {
    let hidden = items.len().saturating_sub(SHOWN_ITEMS);
    let shown = items[hidden..].iter().map(describe).collect::<Vec<_>>().join(separator);
    match hidden {
        0 if items.is_empty() => empty.to_owned(),
        0 => shown,
        _ => format!("({hidden} earlier){separator}{shown}"),
    }
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The name among `known` that `name` is most likely a slip for.
pub fn closest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<S> {
    let name = prefix(name, 100).to_lowercase();
    let distance = |other: &str| strsim::osa_distance(&name, &prefix(other, 100).to_lowercase());
    let is_close = |other: &str| {
        let related = name.len() > 3 && other.len() > 3 && (other.contains(&name) || name.contains(other));
        related || distance(other) <= (name.chars().count() / 3).max(1)
    };
    known.into_iter().filter(|other| is_close(other.as_ref())).min_by_key(|other| distance(other.as_ref()))
}

/// A hint for a name that is not among `known`.
pub fn suggest<S: AsRef<str>>(name: &str, known: impl IntoIterator<Item = S>) -> Option<String> {
    let known: Vec<S> = known.into_iter().collect();
    match closest(name, &known) {
        Some(best) => Some(format!("did you mean `{}`?", best.as_ref())),
        None if known.is_empty() || known.len() > 24 => None,
        None if known.len() == 1 => Some(format!("there is only {}", names(&known))),
        None => Some(format!("did you mean one of {}?", names(&known))),
    }
}

/// Names in backticks, with commas between.
pub fn names<S: AsRef<str>>(names: impl IntoIterator<Item = S>) -> String {
    names.into_iter().map(|name| format!("`{}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// A hash that must stay the same in every release: shards, generated ids and stored texts depend on it.
pub fn stable_hash(content: impl AsRef<[u8]>) -> u64 {
    xxhash_rust::xxh3::xxh3_64(content.as_ref())
}

/// [`stable_hash`] as 16 hex digits.
pub fn digest(text: &str) -> String {
    format!("{:016x}", stable_hash(text))
}

/// Whether `name` fits a pattern in which `*` stands for any characters but `/`, and `**` for any at all.
pub fn glob_matches(pattern: &str, name: &str) -> bool {
    glob(pattern)(name)
}

/// As [`glob_matches`], for many names.
pub fn glob(pattern: &str) -> impl Fn(&str) -> bool + use<> {
    let source = regex::escape(pattern).replace(r"\*\*/", "(?:.{0,}/)?").replace(r"\*\*", ".*").replace(r"\*", "[^/]*");
    let glob = regex::Regex::new(&format!("^{}$", source.replace(r"\?", "[^/]")));
    move |name| glob.as_ref().is_ok_and(|glob| glob.is_match(name))
}

/// Text as one argument of a shell command.
pub fn shell_word(text: &str) -> String {
    let is_plain = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_./".contains(c));
    if is_plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// Whether `name` is likely a slip of the finger for `known`.
pub fn is_slip_for(name: &str, known: &str) -> bool {
    name != known && strsim::osa_distance(prefix(name, 100), prefix(known, 100)) <= 1 + known.len() / 8
}

/// Whether `name` is `known` in another style, or with a slip in it. `set_id` and `get_id`, `lock` and `unlock`, and
/// `step1` and `step2` are names of their own.
pub fn is_near_name(name: &str, known: &str) -> bool {
    let plain = |name: &str| -> String {
        prefix(name, 100).chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
    };
    let (ours, theirs) = (plain(name), plain(known));
    let digits = |name: &str| name.chars().filter(char::is_ascii_digit).collect::<String>();
    let is_opposite = |one: &str, other: &str| {
        ["un", "de", "re", "in"].iter().any(|start| one.strip_prefix(start) == Some(other))
            || one.strip_prefix("get").is_some_and(|rest| other.strip_prefix("set") == Some(rest))
    };
    let is_its_own = digits(name) != digits(known) || is_opposite(&ours, &theirs) || is_opposite(&theirs, &ours);
    name != known && (ours == theirs || !is_its_own && is_slip_for(&ours, &theirs))
}

/// Each run of letters, digits and `_`.
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}
