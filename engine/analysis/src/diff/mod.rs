//! How results differ from a baseline.

mod lines;
mod volatile;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

pub use lines::each_compared;
use runthrough_lang::text::{arrow, clip};
use runthrough_results::{
    Check, Detail, Diff, DiffEntry, DiffKind, Divergence, Event, EventKind, Run, RunKey, StoredRuns, Summary, Verdict,
};
use runthrough_spec::TRANSITION;
use volatile::Volatile;

/// Of the entries of one kind that first differ in the same aspect, this many keep their timelines.
const WITH_TIMELINES: usize = 40;

/// What is to be made of a run or a check that only the baseline has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    Removed,
    /// A filter or a shard left it out.
    NotRun,
}

/// It holds one pair of runs at a time. The error is a message for the user.
pub fn compare(old: &dyn StoredRuns, new: &dyn StoredRuns, missing: Missing) -> Result<Diff, String> {
    let listed = if missing == Missing::Removed { vec![old.summary(), new.summary()] } else { vec![new.summary()] };
    let mut diff = Diff::default();
    let (volatile, none) = (Volatile::of_packs(new.summary())?, Volatile::default());
    let mut alike = BTreeMap::<_, usize>::new();
    let mut add = |old: Option<Item<'_>>, new: Option<Item<'_>>| {
        let volatile = new.as_ref().and_then(|new| volatile.get(new.pack)).unwrap_or(&none);
        match entry(old.as_ref(), new.as_ref(), volatile) {
            Some(mut entry) => {
                let seen =
                    alike.entry((entry.kind, entry.divergence.as_ref().map(|first| first.aspect.clone()))).or_default();
                *seen += 1;
                if let (Some(Body::Run(old)), Some(Body::Run(new))) = (old.map(|old| old.body), new.map(|new| new.body))
                    && entry.divergence.is_some()
                    && *seen <= WITH_TIMELINES
                {
                    entry.timelines = Some([lines::of(&old, volatile), lines::of(&new, volatile)]);
                }
                diff.entries.push(entry);
            }
            None => diff.unchanged += 1,
        }
    };
    for key in listed.iter().flat_map(|summary| &summary.runs).map(|run| &run.key).collect::<BTreeSet<_>>() {
        add(Item::run(old, key)?, Item::run(new, key)?);
    }
    let checks = listed.iter().flat_map(|summary| &summary.results.checks);
    for key in checks.map(|check| (check.pack.as_str(), check.name.as_str())).collect::<BTreeSet<_>>() {
        add(Item::check(old.summary(), key), Item::check(new.summary(), key));
    }
    diff.entries.sort_by(|a, b| (a.kind, &a.id).cmp(&(b.kind, &b.id)));
    Ok(diff)
}

/// Whether something is red that was not: a run that turned red, or a red one that was added.
pub fn has_new_failure(diff: &Diff, new: &Summary) -> bool {
    let tolerated: BTreeSet<String> =
        new.runs.iter().filter(|run| new.tolerates(run)).map(|run| run.key.id()).collect();
    diff.entries.iter().any(|entry| match entry.kind {
        DiffKind::NewlyFailing => true,
        DiffKind::Added => entry.new_verdict.is_some_and(Verdict::is_red) && !tolerated.contains(&entry.id),
        _ => false,
    })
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
    Run(Box<Cow<'a, Run>>),
    Check(&'a Check),
}

impl<'a> Item<'a> {
    fn run(stored: &'a dyn StoredRuns, key: &'a RunKey) -> Result<Option<Self>, String> {
        let summary = stored.summary();
        let Some(index) = summary.index_of(key) else { return Ok(None) };
        let verdict = summary.runs[index].verdict;
        let is_red = verdict.is_red() && !summary.tolerates(&summary.runs[index]);
        let body = Body::Run(Box::new(stored.run(index)?));
        Ok(Some(Self { pack: &key.pack, id: key.id(), title: key.title(), verdict, is_red, body }))
    }

    fn check(summary: &'a Summary, (pack, name): (&'a str, &str)) -> Option<Self> {
        let check = summary.results.checks.iter().find(|check| check.pack == pack && check.name == name)?;
        let (id, title, verdict) = (format!("{pack}/{name}"), format!("check: {name}"), check.verdict);
        Some(Self { pack, id, title, verdict, is_red: verdict.is_red(), body: Body::Check(check) })
    }
}

fn entry(old: Option<&Item<'_>>, new: Option<&Item<'_>>, volatile: &Volatile) -> Option<DiffEntry> {
    let (kind, divergence) = match (old, new) {
        (Some(old), Some(new)) => {
            // Words and checks explain a changed verdict, but a reworded reply alone is no change.
            let in_full = old.verdict != new.verdict;
            let divergence = first_difference(&old.facts(in_full, volatile), &new.facts(in_full, volatile))
                .or_else(|| final_stores(old, new, volatile));
            let kind = if new.is_red && !old.is_red {
                DiffKind::NewlyFailing
            } else if old.is_red && new.verdict == Verdict::Passed {
                DiffKind::Fixed
            } else if in_full || divergence.is_some() {
                DiffKind::Changed
            } else {
                return None;
            };
            let both_ran = old.verdict.min(new.verdict) != Verdict::Skipped;
            (kind, if both_ran { divergence } else { None })
        }
        (None, _) => (DiffKind::Added, None),
        (_, None) => (DiffKind::Removed, None),
    };
    let path = |item: Option<&Item<'_>>| match item.map(|item| &item.body) {
        Some(Body::Run(run)) => run.path().into_iter().map(str::to_owned).collect(),
        _ => Vec::new(),
    };
    let moves = |item: Option<&Item<'_>>| match item.map(|item| &item.body) {
        Some(Body::Run(run)) => run.moves(),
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
        old_moves: moves(old),
        new_moves: moves(new),
        divergence,
        timelines: None,
    })
}

/// One thing that happened, in words that compare.
#[derive(PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Fact {
    turn: Option<u32>,
    aspect: &'static str,
    text: String,
}

impl Fact {
    /// In a turn the agent acts, then replies, then is checked.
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
    fn facts(&self, in_full: bool, volatile: &Volatile) -> Vec<Fact> {
        let run = match &self.body {
            Body::Run(run) => run,
            Body::Check(check) => {
                let failure = || Fact { turn: None, aspect: "assertion", text: failure(&check.call, &check.detail) };
                return (in_full && check.verdict.is_red()).then(failure).into_iter().collect();
            }
        };
        let start =
            run.start.as_ref().map(|state| Fact { turn: Some(1), aspect: "path", text: format!("starts in {state}") });
        let events = run.events.iter().filter_map(|event| fact(event, in_full, volatile));
        start.into_iter().chain(events).collect()
    }
}

fn fact(event: &Event, in_full: bool, volatile: &Volatile) -> Option<Fact> {
    let (aspect, text) = match &event.kind {
        EventKind::Transition { from, to, event, .. } => ("path", format!("{from}{}", arrow(event.as_deref(), to))),
        EventKind::TransitionRefused { from, event, .. } => {
            ("path", format!("{from} refuses {}", event.as_deref().unwrap_or("a transition")))
        }
        EventKind::ToolCall { name, arguments, .. } if name != TRANSITION => {
            ("calls", format!("{name} {}", volatile.value(arguments)))
        }
        EventKind::ToolResult { name, error: Some(_), .. } if name != TRANSITION => ("calls", format!("{name} fails")),
        EventKind::Approval { name, status, arguments, .. } => {
            let edits = arguments.as_ref().map(|edited| format!(" as {}", volatile.value(edited))).unwrap_or_default();
            ("calls", format!("{name} is {}{edits}", status.as_str()))
        }
        EventKind::StoreChange { changes, .. } => ("store", volatile.writes(changes)),
        EventKind::Assistant { text, .. } if in_full && !text.is_empty() => ("reply", volatile.text(text)),
        EventKind::Assertion(result) if in_full && result.verdict.is_red() => {
            ("assertion", failure(&result.name, &result.detail))
        }
        EventKind::Problem { detail, .. } if in_full => ("assertion", detail.message.clone().unwrap_or_default()),
        _ => return None,
    };
    Some(Fact { turn: event.turn, aspect, text })
}

fn failure(name: &str, detail: &Detail) -> String {
    match (&detail.expected, &detail.actual) {
        (Some(expected), Some(actual)) => format!("{name} fails: expected {expected}; actual {actual}"),
        _ => format!("{name} fails: {}", detail.message.as_deref().unwrap_or_default()),
    }
}

/// The earliest fact that one side alone has, beside the other side's of the same sort if that took its place.
fn first_difference(old: &[Fact], new: &[Fact]) -> Option<Divergence> {
    /// Aligning takes time with the square of the length, and only the start matters.
    const LOOK_AHEAD: usize = 200;
    let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let [old, new] = [old, new].map(|facts| &facts[same..facts.len().min(same + LOOK_AHEAD)]);
    let changes = similar::capture_diff_slices(similar::Algorithm::Lcs, old, new);
    let change = changes.iter().find(|change| change.tag() != similar::DiffTag::Equal)?;
    let (lost, gained) = (&old[change.old_range()], &new[change.new_range()]);
    let counterpart = |fact: &Fact, others: &'_ [Fact]| {
        others.iter().position(|other| (other.turn, other.aspect) == (fact.turn, fact.aspect))
    };
    // Within one phase, a fact with no counterpart is what put the rest out of step.
    let firsts =
        [(gained.first(), lost), (lost.first(), gained)].into_iter().filter_map(|(fact, others)| Some((fact?, others)));
    let (first, _) = firsts.min_by_key(|(fact, others)| (fact.phase(), counterpart(fact, others).is_some()))?;
    let nothing = if first.aspect == "assertion" { "(no failure)" } else { "(nothing)" };
    let [old, new] = [lost, gained].map(|facts| counterpart(first, facts).map_or(nothing, |index| &facts[index].text));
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

/// Equal writes to stores that began differently still end differently.
fn final_stores(old: &Item<'_>, new: &Item<'_>, volatile: &Volatile) -> Option<Divergence> {
    let (Body::Run(old), Body::Run(new)) = (&old.body, &new.body) else { return None };
    let [old, new] = [old, new].map(|run| &run.session.store);
    if volatile.is_same_store(old, new) {
        return None;
    }
    let (old, new) = around_difference(&volatile.value(&old.to_value()), &volatile.value(&new.to_value()));
    Some(Divergence { turn: None, aspect: "store".to_owned(), old, new })
}
