//! Why something failed, and the line of the user's file that says so.

use leptos::prelude::*;
use runthrough_results::{Detail, Diagnostic, Location, Severity};

use crate::widgets::{badge, code, diff_lines, facts, fold, list, note, preformatted, value};

/// Provide this as context to make every file position a button.
#[derive(Clone, Copy)]
pub struct SourceLinks(pub Callback<Location>);

/// `file:line`.
pub(crate) fn position(at: &Location) -> AnyView {
    let text = format!("{}:{}", at.file, at.line);
    match use_context::<SourceLinks>() {
        Some(SourceLinks(reveal)) => {
            let at = at.clone();
            view! { <button type="button" class="at" on:click=move |_| reveal.run(at.clone())>{text}</button> }
                .into_any()
        }
        None => view! { <span class="at">{text}</span> }.into_any(),
    }
}

/// The source line, with the part in question marked.
pub(crate) fn excerpt(at: &Location) -> AnyView {
    let mut characters = at.excerpt.chars();
    let before: String = characters.by_ref().take(at.column.saturating_sub(1) as usize).collect();
    let marked: String = characters.by_ref().take(at.length as usize).collect();
    let (before, after) = (some_text(before.trim_start()), some_text(characters.as_str()));
    view! {
        <div class="excerpt">
            <span class="line-number">{at.line.to_string()}</span>
            <code>{before}<mark>{marked}</mark>{after}</code>
        </div>
    }
    .into_any()
}

/// Leptos renders an empty text as a space.
fn some_text(text: &str) -> Option<String> {
    (!text.is_empty()).then(|| text.to_owned())
}

/// A message, with what it has in backticks set as code.
pub(crate) fn prose(text: &str) -> AnyView {
    let paired = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let parts = text.split(|character| paired && character == '`').enumerate().filter(|(_, part)| !part.is_empty());
    let parts = parts.map(|(index, part)| if index % 2 == 1 { code(part) } else { part.into_any() });
    view! { <p class="prose">{parts.collect_view()}</p> }.into_any()
}

/// All of a detail but its position, which goes in the heading above.
pub(crate) fn explanation(detail: &Detail) -> AnyView {
    let told = facts([
        ("expected", detail.expected.as_deref().map(value)),
        ("actual", detail.actual.as_deref().map(reading)),
        ("diff", detail.diff.as_deref().map(diff_lines).or_else(|| compared(detail))),
        ("hint", detail.hint.as_deref().map(prose)),
        (
            "log",
            detail.log.as_deref().map(|log| fold("All of its standard error".to_owned(), false, preformatted(log))),
        ),
    ]);
    let parts = [detail.message.as_deref().map(prose), detail.at.as_ref().map(excerpt), told];
    parts.into_iter().flatten().collect_view().into_any()
}

/// What a check that is not red wanted, and what it read.
pub(crate) fn evidence(detail: &Detail) -> AnyView {
    let read =
        facts([("wanted", detail.expected.as_deref().map(value)), ("read", detail.actual.as_deref().map(reading))]);
    (detail.message.as_deref().map(prose), read).into_any()
}

fn reading(text: &str) -> AnyView {
    view! { <div class="reading">{value(text)}</div> }.into_any()
}

fn compared(detail: &Detail) -> Option<AnyView> {
    let lines = crate::mismatch::diff(detail.expected.as_deref()?, detail.actual.as_deref()?)?;
    Some((diff_lines(&lines), note("− expected, + actual")).into_any())
}

/// A heading line with the position at its end, and a body under it.
pub(crate) fn finding(heading: Vec<AnyView>, at: Option<&Location>, body: AnyView) -> AnyView {
    view! { <div class="heading">{heading}{at.map(position)}</div>{body} }.into_any()
}

/// Errors and warnings about a suite's files.
pub fn diagnostics(diagnostics: &[Diagnostic]) -> AnyView {
    if diagnostics.is_empty() {
        return ().into_any();
    }
    let items = diagnostics.iter().map(|diagnostic| {
        let tone = match diagnostic.severity {
            Severity::Error => "failed",
            Severity::Warning => "error",
            Severity::Note => "skipped",
        };
        let Diagnostic { message, hint, at, .. } = diagnostic.clone();
        let detail = Detail { message: Some(message), hint, at, ..Detail::default() };
        finding(vec![badge(tone, diagnostic.severity.as_str().into())], detail.at.as_ref(), explanation(&detail))
    });
    list("cards diagnostics", items)
}
