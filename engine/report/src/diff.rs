//! A comparison with a baseline, for a terminal and for a pull request.

use runthrough_lang::text::{arrow, recent};
use runthrough_results::{Diff, DiffEntry, DiffKind, PathMove, Verdict};

use super::explain::labelled;
use super::markdown::{code_block, escape, section};
use super::{Explainer, Style};
use crate::explain::indented;

const KINDS: [(DiffKind, &str, &str, Style); 5] = [
    (DiffKind::NewlyFailing, "newly failing", "Newly failing", Style::Bad),
    (DiffKind::Fixed, "fixed", "Fixed", Style::Good),
    (DiffKind::Changed, "changed", "Changed", Style::Doubtful),
    (DiffKind::Added, "added", "Added", Style::Frame),
    (DiffKind::Removed, "removed", "Removed", Style::Frame),
];

/// For each kind, so that the whole fits in a pull-request comment of 65,536 characters.
const SECTION_BYTES: usize = 12_000;

fn of_kind(diff: &Diff, kind: DiffKind) -> impl Iterator<Item = &DiffEntry> {
    diff.entries.iter().filter(move |entry| entry.kind == kind)
}

fn tally(diff: &Diff) -> String {
    let counts = KINDS.iter().map(|(kind, name, ..)| (of_kind(diff, *kind).count(), name));
    let parts = counts.filter(|(count, _)| *count > 0).map(|(count, name)| format!("{count} {name}, "));
    format!("{}{} unchanged", parts.collect::<String>(), diff.unchanged)
}

fn heading(entry: &DiffEntry) -> String {
    let mut verdicts: Vec<_> = entry.old_verdict.into_iter().chain(entry.new_verdict).map(Verdict::as_str).collect();
    verdicts.dedup();
    format!("{}: {} ({})", entry.pack, entry.title, verdicts.join(", now "))
}

fn details(entry: &DiffEntry) -> String {
    let mut lines = Vec::new();
    if let Some(divergence) = &entry.divergence {
        let when = divergence.turn.map_or("at the end".to_owned(), |turn| format!("in turn {turn}"));
        lines.push(("first", format!("{}, {when}", divergence.aspect)));
        lines.extend([("old", divergence.old.clone()), ("new", divergence.new.clone())]);
        if entry.has_moved() {
            let path = |states: &[String], moves: &[PathMove]| match states.first() {
                Some(start) => {
                    format!("{start}{}", recent(moves, "", "", |step| arrow(step.event.as_deref(), &step.to)))
                }
                None => "(none)".to_owned(),
            };
            lines.extend([
                ("old path", path(&entry.old_path, &entry.old_moves)),
                ("new path", path(&entry.new_path, &entry.new_moves)),
            ]);
        }
    }
    lines.iter().map(|(label, value)| labelled(label, value)).collect()
}

pub fn diff_text(diff: &Diff, explainer: &Explainer) -> String {
    let mut text = String::new();
    for (kind, name, _, style) in KINDS {
        for entry in of_kind(diff, kind) {
            let word = (explainer.paint)(style, &name.to_uppercase());
            text.push_str(&format!("{word} {}\n{}\n", indented(&heading(entry)), details(entry)));
        }
    }
    format!("{text}against the baseline: {}", tally(diff))
}

pub fn diff_markdown(diff: &Diff) -> String {
    let mut text = format!("# Compared with the baseline\n\n**{}**\n", tally(diff));
    for (kind, _, title, _) in KINDS {
        let (mut items, mut bytes, mut left_out) = (Vec::new(), 0, 0);
        for entry in of_kind(diff, kind) {
            let item = match details(entry).as_str() {
                "" => format!("- {}\n", escape(&heading(entry))),
                details => format!("- {}\n\n{}\n", escape(&heading(entry)), code_block(details)),
            };
            bytes += item.len();
            if bytes <= SECTION_BYTES { items.push(item) } else { left_out += 1 }
        }
        items.extend((left_out > 0).then(|| format!("- and {left_out} more\n")));
        section(&mut text, title, "", items.into_iter());
    }
    text
}
