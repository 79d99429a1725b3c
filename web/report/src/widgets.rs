//! Small pieces that many views use.

use leptos::prelude::*;
use runthrough_results::{Verdict, json};
use serde::de::IgnoredAny;
use serde_json::Value;

/// JSON longer than this is indented.
const INLINE_JSON_BYTES: usize = 100;
/// Text longer than this is folded.
const UNFOLDED_BYTES: usize = 1200;
/// A longer path shows its two ends.
const PATH_STATES: usize = 12;

/// "1 run", "2 runs".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Rounds down, so that only everything is 100%.
pub(crate) fn percent(value: f64) -> String {
    format!("{}%", (value * 10.0 + 1e-9).floor() / 10.0)
}

pub(crate) fn verdict_symbol(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Passed => "✓",
        Verdict::Failed => "✕",
        Verdict::Error => "!",
        Verdict::Skipped => "–",
    }
}

/// A verdict as symbol, word and colour together.
pub fn verdict_badge(verdict: Verdict) -> AnyView {
    badge(verdict.as_str(), format!("{} {}", verdict_symbol(verdict), verdict.as_str()))
}

pub(crate) fn badge(tone: &str, text: String) -> AnyView {
    view! { <span class=format!("badge {tone}")>{text}</span> }.into_any()
}

pub(crate) fn chip(text: impl Into<String>) -> AnyView {
    view! { <span class="chip">{text.into()}</span> }.into_any()
}

pub(crate) fn code(text: impl Into<String>) -> AnyView {
    view! { <code>{text.into()}</code> }.into_any()
}

pub(crate) fn note(text: impl Into<String>) -> AnyView {
    view! { <p class="note">{text.into()}</p> }.into_any()
}

pub(crate) fn section(title: &'static str, body: Vec<AnyView>) -> AnyView {
    view! { <section class="section"><h2>{title}</h2>{body}</section> }.into_any()
}

pub(crate) fn fold(summary: String, open: bool, body: AnyView) -> AnyView {
    view! { <details class="fold" open=open><summary>{summary}</summary>{body}</details> }.into_any()
}

pub(crate) fn list(class: &'static str, items: impl IntoIterator<Item = AnyView>) -> AnyView {
    let items: Vec<_> = items.into_iter().map(|item| view! { <li>{item}</li> }).collect();
    view! { <ul class=class>{items}</ul> }.into_any()
}

/// Labelled values, aligned. Those that are `None` are left out.
pub(crate) fn facts<const N: usize>(rows: [(&'static str, Option<AnyView>); N]) -> Option<AnyView> {
    let rows: Vec<_> =
        rows.into_iter().filter_map(|(label, value)| Some(view! { <dt>{label}</dt><dd>{value?}</dd> })).collect();
    (!rows.is_empty()).then(|| view! { <dl class="facts">{rows}</dl> }.into_any())
}

/// Text with its line breaks kept.
pub(crate) fn preformatted(text: &str) -> AnyView {
    view! { <div class="pre">{text}</div> }.into_any()
}

/// As [`preformatted`], and folded if long.
pub(crate) fn value(text: &str) -> AnyView {
    if text.len() <= UNFOLDED_BYTES {
        return preformatted(text);
    }
    fold(format!("Show {}", count(text.chars().count(), "character")), false, preformatted(text))
}

/// A value that the script turns into a folding tree. Text that holds a JSON object or list counts as one.
pub(crate) fn payload(json: &Value) -> AnyView {
    let holds_json =
        |text: &str| text.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(text).is_ok();
    let text = match json {
        Value::String(text) if holds_json(text) => text.clone(),
        Value::String(text) => return value(text),
        other => json::compact(other),
    };
    view! { <div class="pre json">{text}</div> }.into_any()
}

pub(crate) fn link(address: String, text: impl Into<String>) -> AnyView {
    view! { <a href=address>{text.into()}</a> }.into_any()
}

/// A share from 0 to 100, as a bar.
pub(crate) fn bar(share: f64) -> AnyView {
    view! { <span class="bar" aria-hidden="true"><span style=format!("width:{share:.1}%")></span></span> }.into_any()
}

pub(crate) fn json_text(json: &Value) -> String {
    let compact = json::compact(json);
    if compact.len() <= INLINE_JSON_BYTES { compact } else { json::pretty(json) }
}

/// Lines that start with `-`, `+` or a space.
pub(crate) fn diff_lines(text: &str) -> AnyView {
    let lines = text.lines().map(|line| {
        let class = match line.chars().next() {
            Some('+') => "added",
            Some('-') => "removed",
            _ => "same",
        };
        view! { <div class=class>{line}</div> }
    });
    view! { <div class="pre diff">{lines.collect_view()}</div> }.into_any()
}

pub(crate) fn path_text<S: AsRef<str>>(path: &[S]) -> String {
    let join = |states: &[S]| states.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(" → ");
    if path.len() <= PATH_STATES {
        return join(path);
    }
    let end = PATH_STATES / 3;
    format!("{} → ({} more) → {}", join(&path[..end]), path.len() - 2 * end, join(&path[path.len() - end..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn almost_everything_is_not_100_percent() {
        assert_eq!([percent(99.99), percent(100.0), percent(200.0 / 3.0)], ["99.9%", "100%", "66.6%"]);
    }
}
