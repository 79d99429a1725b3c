//! The lines of a run's timeline, each with all that choosing it shows.

use std::collections::BTreeMap;

use runthrough_results::{Breach, EdgeFinder, Entry, EntryKind, Event, EventKind, Graph, Location, Pack, Run, Verdict};

use super::request::Request;
use crate::widgets::count;

pub struct Moment<'a> {
    pub entry: Entry,
    /// That of a call among the run's calls, or of a move among its moves.
    pub number: Option<u32>,
    /// Indexes into the graph: the state after it, and the edges that it took.
    pub state: Option<usize>,
    pub edges: Vec<usize>,
    /// Each with its number among those of its rule, and how many those are.
    pub breaches: Vec<(&'a Breach, usize, usize)>,
    /// With the one before it.
    pub request: Option<(Request<'a>, Option<Request<'a>>)>,
    /// The user's lines that it comes from, the most telling first.
    pub sources: Vec<(&'static str, Location)>,
}

impl Moment<'_> {
    pub fn verdict(&self) -> Option<Verdict> {
        if self.breaches.is_empty() { self.entry.verdict } else { Some(Verdict::Failed) }
    }

    pub fn events<'r>(&self, run: &'r Run) -> impl Iterator<Item = &'r Event> {
        self.entry.events.iter().map(|index| &run.events[*index])
    }

    /// An invariant's verdict only repeats its first breach, so it is none of its own.
    pub fn is_fault(&self, run: &Run) -> bool {
        match &run.events[self.entry.main].kind {
            EventKind::Assertion(result) => {
                result.verdict.is_red()
                    && run.breaches.iter().all(|breach| Some(&breach.rule) != result.invariant.as_ref())
            }
            EventKind::Problem { .. } => true,
            _ => !self.breaches.is_empty(),
        }
    }
}

pub fn moments<'a>(run: &'a Run, pack: Option<&'a Pack>) -> Vec<Moment<'a>> {
    let graph = pack.and_then(|pack| pack.workflow.as_ref());
    let finder = graph.map(EdgeFinder::new);
    let mut breaches = numbered_breaches(run);
    let (mut state, mut moves, mut last_request) = (run.start.as_deref(), 0, None);
    let moment = |entry: Entry| {
        let (mut number, mut edges) = (None, Vec::new());
        match &run.events[entry.main].kind {
            EventKind::ToolCall { call, .. } => number = Some(*call),
            EventKind::Transition { from, to, event, redirected_from } => {
                moves += 1;
                (number, state) = (Some(moves), Some(to.as_str()));
                edges.extend(
                    finder
                        .iter()
                        .flat_map(|finder| finder.taken(from, to, event.as_deref(), redirected_from.as_deref())),
                );
            }
            _ => {}
        }
        let request = entry.events.iter().find_map(|index| Request::of(&run.events[*index]));
        let request =
            request.map(|request| (request, if request.is_side() { None } else { last_request.replace(request) }));
        Moment {
            number,
            state: graph.and_then(|graph| graph.states.iter().position(|known| Some(known.name.as_str()) == state)),
            breaches: entry.events.iter().filter_map(|index| breaches.remove(index)).flatten().collect(),
            request,
            sources: sources(run, pack, graph, &entry, &edges),
            edges,
            entry,
        }
    };
    with_quiet_checks_joined(run).into_iter().map(moment).collect()
}

fn numbered_breaches(run: &Run) -> BTreeMap<usize, Vec<(&Breach, usize, usize)>> {
    let mut by_rule = BTreeMap::<_, Vec<_>>::new();
    run.breaches.iter().for_each(|breach| by_rule.entry(&breach.rule).or_default().push(breach));
    let mut by_event = BTreeMap::<_, Vec<_>>::new();
    for all in by_rule.values() {
        (1..)
            .zip(all)
            .for_each(|(number, breach)| by_event.entry(breach.event).or_default().push((*breach, number, all.len())));
    }
    by_event
}

/// Checks that are not red would otherwise outnumber all that happened.
fn with_quiet_checks_joined(run: &Run) -> Vec<Entry> {
    let is_quiet = |entry: &Entry| entry.kind == EntryKind::Check && !entry.verdict.is_some_and(Verdict::is_red);
    let turn = |entry: &Entry| run.events[entry.main].turn;
    let timeline = run.timeline();
    let joined = timeline.chunk_by(|a, b| is_quiet(a) && is_quiet(b) && turn(a) == turn(b)).map(|entries| {
        let [first, _, ..] = entries else { return entries[0].clone() };
        let held = entries.iter().filter(|entry| entry.verdict == Some(Verdict::Passed)).count();
        let name = match (held, entries.len() - held) {
            (_, 0) => format!("{held} held"),
            (0, skipped) => format!("{} skipped", count(skipped, "check")),
            (_, skipped) => format!("{held} held, {skipped} skipped"),
        };
        Entry {
            events: entries.iter().map(|entry| entry.main).collect(),
            name,
            text: entries.iter().map(|entry| entry.name.as_str()).collect::<Vec<_>>().join(", "),
            verdict: entries.iter().filter_map(|entry| entry.verdict).max(),
            ..first.clone()
        }
    });
    joined.collect()
}

fn sources(
    run: &Run,
    pack: Option<&Pack>,
    graph: Option<&Graph>,
    entry: &Entry,
    edges: &[usize],
) -> Vec<(&'static str, Location)> {
    let event = &run.events[entry.main];
    let turn = event.turn.and_then(|turn| run.turn_lines.get((turn as usize).checked_sub(1)?)).zip(run.at.as_ref());
    let turn = turn.map(|(line, at)| Location {
        file: at.file.clone(),
        line: *line,
        column: 1,
        length: 0,
        excerpt: String::new(),
    });
    let tool = pack.and_then(|pack| pack.tools.iter().find(|tool| tool.name == entry.name));
    let state = graph.and_then(|graph| graph.states.iter().find(|state| Some(&state.name) == event.state.as_ref()));
    let found = match &event.kind {
        EventKind::Assertion(result) => vec![("check", result.detail.at.clone())],
        EventKind::Problem { detail, .. } => vec![("problem", detail.at.clone())],
        EventKind::Transition { .. } => {
            vec![("edge", graph.zip(edges.first()).map(|(graph, edge)| graph.edges[*edge].at.clone())), ("turn", turn)]
        }
        EventKind::ToolCall { .. } => vec![("turn", turn), ("tool", tool.map(|tool| tool.at.clone()))],
        EventKind::User { .. } => vec![("turn", turn)],
        _ => vec![("turn", turn), ("state", state.map(|state| state.at.clone()))],
    };
    found.into_iter().filter_map(|(label, at)| Some((label, at?))).collect()
}
