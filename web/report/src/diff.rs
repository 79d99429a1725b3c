//! What changed since a baseline, with both paths on the graph.

use leptos::prelude::*;
use runthrough_results::{Diff, DiffEntry, DiffKind, Verdict};

use crate::detail::finding;
use crate::graph::{Layout, Marks, figure, with_moves_of};
use crate::scene::Scene;
use crate::widgets::{badge, chip, count, diff_lines, facts, list, note, path_text, preformatted, section};

/// Each run that differs from the baseline. `scene` holds the newer results.
pub fn diff(scene: &Scene, diff: &Diff) -> AnyView {
    let tally = note(format!("{}; {} unchanged.", count(diff.entries.len(), "difference"), diff.unchanged));
    let entries = (!diff.entries.is_empty())
        .then(|| list("cards differences", diff.entries.iter().map(|entry| card(scene, entry))));
    section("Compared with the baseline", [tally].into_iter().chain(entries).collect())
}

fn card(scene: &Scene, entry: &DiffEntry) -> AnyView {
    let (tone, kind) = match entry.kind {
        DiffKind::NewlyFailing => ("failed", "✕ newly failing"),
        DiffKind::Fixed => ("passed", "✓ fixed"),
        DiffKind::Changed => ("error", "≠ changed"),
        DiffKind::Added => ("skipped", "+ added"),
        DiffKind::Removed => ("skipped", "– removed"),
    };
    let verdicts: Vec<_> = [entry.old_verdict, entry.new_verdict].into_iter().flatten().map(Verdict::as_str).collect();
    let title = view! { <strong>{entry.title.as_str()}</strong> }.into_any();
    let mut heading = vec![badge(tone, kind.into()), title, chip(verdicts.join(" → "))];
    heading.extend(scene.has_several_packs().then(|| chip(&entry.pack)));
    let moved = verdicts.len() == 2 && entry.old_path != entry.new_path;
    let divergence = entry.divergence.as_ref().map(|divergence| {
        let when = divergence.turn.map_or("at the end".to_owned(), |turn| format!("in turn {turn}"));
        let signed = |sign, text: &str| text.lines().map(|line| format!("{sign} {line}\n")).collect::<String>();
        let lines = diff_lines(&(signed('-', &divergence.old) + &signed('+', &divergence.new)));
        view! { {note(format!("First difference: {}, {when}", divergence.aspect))}{lines} }
    });
    let paths = facts([
        ("old path", moved.then(|| preformatted(&path_text(&entry.old_path)))),
        ("new path", moved.then(|| preformatted(&path_text(&entry.new_path)))),
    ]);
    let graph = scene.layout(&entry.pack).filter(|_| moved).map(|layout| both_paths(layout, entry));
    finding(heading, None, view! { {divergence}{paths}{graph} }.into_any())
}

fn both_paths(layout: &Layout, entry: &DiffEntry) -> AnyView {
    // The old path may use an edge that the workflow no longer has.
    let graph = with_moves_of(layout.graph(), &[&entry.old_path, &entry.new_path]);
    let layout = layout.reused_for(&graph).unwrap_or_else(|| Layout::new(&graph));
    let marks = Marks::of_two_paths(&graph, &entry.old_path, &entry.new_path);
    figure(&layout, &marks, "Workflow, with the old path dashed and the new path solid".into())
}
