//! Texts that a regular expression is likely to match.

use regex_syntax::hir::{Class, Hir, HirKind};

const MOST_TEXTS: usize = 8;

/// Anchors are passed over, so each text has still to be tried.
pub fn texts(hir: &Hir) -> Vec<String> {
    let mut found = match hir.kind() {
        HirKind::Empty | HirKind::Look(_) => vec![String::new()],
        HirKind::Literal(literal) => vec![String::from_utf8_lossy(&literal.0).into_owned()],
        HirKind::Class(class) => member(class).map(String::from).into_iter().collect(),
        HirKind::Capture(capture) => texts(&capture.sub),
        HirKind::Alternation(branches) => branches.iter().flat_map(texts).collect(),
        HirKind::Repetition(repetition) => {
            let least = repetition.min as usize;
            texts(&repetition.sub).iter().flat_map(|text| [text.repeat(least), text.repeat(least.max(1))]).collect()
        }
        HirKind::Concat(parts) => parts.iter().map(texts).fold(vec![String::new()], |starts, ends| {
            let joined = starts.iter().flat_map(|start| ends.iter().map(move |end| format!("{start}{end}")));
            joined.take(MOST_TEXTS).collect()
        }),
    };
    found.dedup();
    found.truncate(MOST_TEXTS);
    found
}

/// One that reads well, if there is one. A space comes first, since it keeps words apart.
fn member(class: &Class) -> Option<char> {
    let ranges = super::possible::ranges(class);
    let mut readable = [' '].into_iter().chain('a'..='z').chain('!'..='~');
    let is_member = |character: &char| ranges.iter().any(|range| range.contains(character));
    readable.find(is_member).or(ranges.first().map(|range| *range.start()))
}
