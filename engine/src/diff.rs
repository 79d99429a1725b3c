//! How results differ from a baseline.

use std::collections::{BTreeMap, BTreeSet};

use runthrough_results::{
    Change, Check, Detail, Diff, DiffEntry, DiffKind, Divergence, Event, EventKind, Results, Run, Verdict, json,
};
use serde_json::Value;

use crate::model::TRANSITION;
use crate::report::arrow;
use crate::text::clip;

pub fn compare(old: &Results, new: &Results) -> Diff {
    let (old_items, new_items) = (items(old), items(new));
    let mut diff = Diff::default();
    for key in old_items.keys().chain(new_items.keys()).collect::<BTreeSet<_>>() {
        match entry(old_items.get(key), new_items.get(key)) {
            Some(entry) => diff.entries.push(entry),
            None => diff.unchanged += 1,
        }
    }
    diff.entries.sort_by(|a, b| (a.kind, &a.id).cmp(&(b.kind, &b.id)));
    diff
}

/// Whether something is red that was not: a run that turned red, or a red one that was added.
pub fn has_new_failure(diff: &Diff, new: &Results) -> bool {
    let added: BTreeSet<&str> =
        diff.entries.iter().filter(|entry| entry.kind == DiffKind::Added).map(|entry| entry.id.as_str()).collect();
    diff.entries.iter().any(|entry| entry.kind == DiffKind::NewlyFailing)
        || items(new).values().any(|item| item.is_red && added.contains(item.id.as_str()))
}

/// A run or a service check.
struct Item<'a> {
    pack: &'a str,
    id: String,
    title: String,
    verdict: Verdict,
    /// A failed trial is not red if the trials together met their pass rate.
    is_red: bool,
    body: Body<'a>,
}

enum Body<'a> {
    Run(&'a Run),
    Check(&'a Check),
}

/// Keyed by the parts of the id, as a name may hold the `/` that joins them.
fn items(results: &Results) -> BTreeMap<Vec<String>, Item<'_>> {
    let runs = results.runs.iter().map(|run| {
        let is_red = run.verdict.is_red() && !results.tolerates(run);
        let (id, title, verdict) = (run.id(), run.title(), run.verdict);
        let key = vec![run.pack.clone(), run.scenario.clone(), id.clone()];
        (key, Item { pack: &run.pack, id, title, verdict, is_red, body: Body::Run(run) })
    });
    let checks = results.checks.iter().map(|check| {
        let Check { pack, name, verdict, .. } = check;
        let (id, title) = (format!("{pack}/{name}"), format!("check: {name}"));
        let item = Item { pack, id, title, verdict: *verdict, is_red: verdict.is_red(), body: Body::Check(check) };
        (vec![pack.clone(), name.clone()], item)
    });
    runs.chain(checks).collect()
}

fn entry(old: Option<&Item<'_>>, new: Option<&Item<'_>>) -> Option<DiffEntry> {
    let (kind, divergence) = match (old, new) {
        (Some(old), Some(new)) => {
            // Words and checks explain a changed verdict, but a reworded reply alone is no change.
            let in_full = old.verdict != new.verdict;
            let divergence = first_difference(&old.facts(in_full), &new.facts(in_full));
            let kind = match () {
                () if new.is_red && !old.is_red => DiffKind::NewlyFailing,
                () if old.is_red && new.verdict == Verdict::Passed => DiffKind::Fixed,
                () if in_full || divergence.is_some() => DiffKind::Changed,
                () => return None,
            };
            (kind, divergence.filter(|_| old.verdict.min(new.verdict) != Verdict::Skipped))
        }
        (None, _) => (DiffKind::Added, None),
        (_, None) => (DiffKind::Removed, None),
    };
    let path = |item: Option<&Item<'_>>| match item.map(|item| &item.body) {
        Some(Body::Run(run)) => run.path().into_iter().map(str::to_owned).collect(),
        _ => Vec::new(),
    };
    let Item { pack, id, title, .. } = new.or(old)?;
    Some(DiffEntry {
        kind,
        pack: (*pack).to_owned(),
        id: id.clone(),
        title: title.clone(),
        old_verdict: old.map(|item| item.verdict),
        new_verdict: new.map(|item| item.verdict),
        old_path: path(old),
        new_path: path(new),
        divergence,
    })
}

/// One thing that happened, in words that compare.
#[derive(PartialEq)]
struct Fact {
    turn: Option<u32>,
    aspect: &'static str,
    text: String,
}

impl Fact {
    /// In a turn the agent acts, then replies, then is checked. The final store comes after all of that.
    fn phase(&self) -> (u32, u8) {
        let within = match (self.aspect, self.turn) {
            ("reply", _) => 1,
            ("assertion", _) => 2,
            (_, None) => 3,
            _ => 0,
        };
        (self.turn.unwrap_or(u32::MAX), within)
    }
}

impl Item<'_> {
    fn facts(&self, in_full: bool) -> Vec<Fact> {
        let run = match self.body {
            Body::Run(run) => run,
            Body::Check(check) => {
                let failure = || Fact { turn: None, aspect: "assertion", text: failure(&check.call, &check.detail) };
                return (in_full && check.verdict.is_red()).then(failure).into_iter().collect();
            }
        };
        let start =
            run.start.as_ref().map(|state| Fact { turn: Some(1), aspect: "path", text: format!("starts in {state}") });
        let events = run.events.iter().filter_map(|event| fact(event, in_full));
        // Equal writes to stores that began differently still end differently.
        let store = Fact { turn: None, aspect: "store", text: json::compact(&run.session.store) };
        start.into_iter().chain(events).chain([store]).collect()
    }
}

fn fact(event: &Event, in_full: bool) -> Option<Fact> {
    let (aspect, text) = match &event.kind {
        EventKind::Transition { from, to, event, .. } => ("path", format!("{from}{}", arrow(event.as_deref(), to))),
        EventKind::TransitionRefused { from, event, .. } => {
            ("path", format!("{from} refuses {}", event.as_deref().unwrap_or("a transition")))
        }
        EventKind::ToolCall { name, arguments, .. } if name != TRANSITION => {
            ("calls", format!("{name} {}", json::compact(arguments)))
        }
        EventKind::ToolResult { name, error: Some(_), .. } if name != TRANSITION => ("calls", format!("{name} fails")),
        EventKind::StoreChange { changes, .. } => ("store", changes.iter().map(write).collect::<Vec<_>>().join(", ")),
        EventKind::Assistant { text, .. } if in_full && !text.is_empty() => ("reply", text.clone()),
        EventKind::Assertion(result) if in_full && result.verdict.is_red() => {
            ("assertion", failure(&result.name, &result.detail))
        }
        EventKind::Problem { detail, .. } if in_full => ("assertion", detail.message.clone().unwrap_or_default()),
        _ => return None,
    };
    Some(Fact { turn: event.turn, aspect, text })
}

fn write(change: &Change) -> String {
    let written = |value: &Value| format!("{} = {}", change.path, json::compact(value));
    change.after.as_ref().map_or_else(|| format!("{} is removed", change.path), written)
}

fn failure(name: &str, detail: &Detail) -> String {
    match (&detail.expected, &detail.actual) {
        (Some(expected), Some(actual)) => format!("{name} fails: expected {expected}; actual {actual}"),
        _ => format!("{name} fails: {}", detail.message.as_deref().unwrap_or_default()),
    }
}

fn first_difference(old: &[Fact], new: &[Fact]) -> Option<Divergence> {
    let index = (0..old.len().max(new.len())).find(|index| old.get(*index) != new.get(*index))?;
    let (old, new) = (old.get(index), new.get(index));
    // The side that is still in an earlier phase did something that the other did not.
    let first = [new, old].into_iter().flatten().min_by_key(|fact| fact.phase())?;
    let nothing = if first.aspect == "assertion" { "(no failure)" } else { "(nothing)" };
    let [old, new] =
        [old, new].map(|fact| fact.filter(|fact| fact.phase() == first.phase()).map_or(nothing, |fact| &fact.text));
    let (old, new) = around_difference(old, new);
    Some(Divergence { turn: first.turn, aspect: first.aspect.to_owned(), old, new })
}

/// Both texts, cut so that the point at which they differ is shown.
fn around_difference(old: &str, new: &str) -> (String, String) {
    const LEAD: usize = 120;
    let same = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).count();
    let shown = |text: &str| match same.saturating_sub(LEAD) {
        0 => clip(text),
        hidden => format!("…{}", clip(&text.chars().skip(hidden).collect::<String>())),
    };
    (shown(old), shown(new))
}
