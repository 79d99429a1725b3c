//! What changed since a baseline, with both paths on the graph.

use leptos::prelude::*;
use runthrough_results::{Check, Diff, DiffEntry, DiffKind, PathMove, Verdict};
use std::collections::BTreeMap;

use crate::detail::finding;
use crate::graph::{Layout, Marks, figure, with_moves_of};
use crate::place::run_anchor;
use crate::scene::Scene;
use crate::widgets::{badge, chip, count, diff_lines, facts, fold, link, list, note, path_text, preformatted, section};

/// More differences than this are grouped by their cause.
const UNFOLDED: usize = 8;

/// Each run that differs from the baseline. `scene` holds the newer results.
pub fn diff(scene: &Scene, diff: &Diff) -> AnyView {
    let tally = note(format!("{}; {} unchanged.", count(diff.entries.len(), "difference"), diff.unchanged));
    let entries = match diff.entries.len() {
        0 => Vec::new(),
        1..=UNFOLDED => vec![list("cards differences", diff.entries.iter().map(|entry| card(scene, entry)))],
        _ => by_cause(&diff.entries).into_iter().map(|entries| group(scene, &entries)).collect(),
    };
    section("Compared with the baseline", [tally].into_iter().chain(entries).collect())
}

/// Those that first differ in the same way. The worst kind comes first, and within it the largest group.
fn by_cause(entries: &[DiffEntry]) -> Vec<Vec<&DiffEntry>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    entries.iter().for_each(|entry| groups.entry((label(entry), cause(entry))).or_default().push(entry));
    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_by_key(|group| (group[0].kind, std::cmp::Reverse(group.len())));
    groups
}

fn cause(entry: &DiffEntry) -> String {
    // The rest of a call, a write or a failure holds each run's own values.
    let subject = |text: &str| text.split([' ', '/']).find(|word| !word.is_empty()).unwrap_or_default().to_owned();
    match &entry.divergence {
        None => String::new(),
        Some(first) if first.aspect == "path" => format!(": {} in place of {}", first.new, first.old),
        Some(first) if first.aspect == "reply" || first.aspect == "store" && first.turn.is_none() => {
            format!(": another {}", first.aspect)
        }
        Some(first) => format!(
            ": {} differs, at {}",
            first.aspect,
            subject(if first.new.starts_with('(') { &first.old } else { &first.new })
        ),
    }
}

/// One in full, and the names of the others.
fn group(scene: &Scene, entries: &[&DiffEntry]) -> AnyView {
    let shown = entries.iter().position(|entry| entry.timelines.is_some()).unwrap_or(0);
    let others = entries.iter().enumerate().filter(|(index, _)| *index != shown).map(|(_, entry)| name(scene, entry));
    let others = facts([("also", (entries.len() > 1).then(|| list("names", others)))]);
    let body = view! { {list("cards differences", [card(scene, entries[shown])])}{others} };
    fold(
        format!("{}, {}{}", label(entries[0]).1, count(entries.len(), "run"), cause(entries[0])),
        false,
        body.into_any(),
    )
}

/// Its tone and its words.
fn label(entry: &DiffEntry) -> (&'static str, &'static str) {
    match entry.kind {
        DiffKind::NewlyFailing => ("failed", "✕ newly failing"),
        DiffKind::Fixed => ("passed", "✓ fixed"),
        DiffKind::Changed => ("error", "≠ changed"),
        DiffKind::Added if entry.new_verdict.is_some_and(Verdict::is_red) => ("failed", "✕ added"),
        DiffKind::Added => ("skipped", "+ added"),
        DiffKind::Removed => ("skipped", "– removed"),
    }
}

fn card(scene: &Scene, entry: &DiffEntry) -> AnyView {
    let (tone, kind) = label(entry);
    let verdicts: Vec<_> = [entry.old_verdict, entry.new_verdict].into_iter().flatten().map(Verdict::as_str).collect();
    let title = view! { <strong>{name(scene, entry)}</strong> }.into_any();
    let mut heading = vec![badge(tone, kind.into()), title, chip(verdicts.join(" → "))];
    heading.extend(scene.has_several_packs().then(|| chip(&entry.pack)));
    let moved = verdicts.len() == 2 && entry.has_moved();
    let divergence = entry.divergence.as_ref().map(|divergence| {
        let when = divergence.turn.map_or("at the end".to_owned(), |turn| format!("in turn {turn}"));
        let signed = |sign, text: &str| text.lines().map(|line| format!("{sign} {line}\n")).collect::<String>();
        let lines = diff_lines(&(signed('-', &divergence.old) + &signed('+', &divergence.new)));
        view! { {note(format!("First difference: {}, {when}", divergence.aspect))}{lines} }
    });
    let paths = facts([
        ("old path", moved.then(|| preformatted(&moves_text(&entry.old_path, &entry.old_moves)))),
        ("new path", moved.then(|| preformatted(&moves_text(&entry.new_path, &entry.new_moves)))),
    ]);
    let graph = scene.layout(&entry.pack).filter(|_| moved).map(|layout| both_paths(layout, entry));
    finding(
        heading,
        None,
        view! { <div class="beside-graph">{graph}<div class="stack">{divergence}{timelines(entry)}{paths}</div></div> }
            .into_any(),
    )
}

/// A link, if the newer results have such a run.
fn name(scene: &Scene, entry: &DiffEntry) -> AnyView {
    let is_check = |check: &Check| entry.id == format!("{}/{}", check.pack, check.name);
    if entry.new_verdict.is_none() || scene.results.checks.iter().any(is_check) {
        return entry.title.clone().into_any();
    }
    link(format!("#{}", run_anchor(&entry.id)), &entry.title)
}

/// `assets/js/side-by-side.js` draws them.
fn timelines(entry: &DiffEntry) -> Option<AnyView> {
    let lines = serde_json::to_string(entry.timelines.as_ref()?).expect("lines have string keys only");
    let turn = entry.divergence.as_ref().and_then(|first| first.turn).map(|turn| turn.to_string());
    Some(view! { <side-by-side data-lines=lines data-turn=turn data-new=format!("#{}", run_anchor(&entry.id))></side-by-side> }.into_any())
}

fn both_paths(layout: &Layout, entry: &DiffEntry) -> AnyView {
    // The old path may use an edge that the workflow no longer has.
    let graph = with_moves_of(layout.graph(), entry);
    let layout = layout.reused_for(&graph).unwrap_or_else(|| Layout::new(&graph));
    let marks = Marks::of_two_paths(&graph, entry);
    figure(&layout, &marks, "Workflow, with the old path dashed and the new path solid".into())
}

fn moves_text(states: &[String], moves: &[PathMove]) -> String {
    let step = |step: &PathMove| step.event.as_ref().map_or(step.to.clone(), |event| format!("{} ({event})", step.to));
    path_text(&states.iter().take(1).cloned().chain(moves.iter().map(step)).collect::<Vec<_>>())
}
