//! What to highlight on a graph: a run's path, coverage, or two paths.

use runthrough_results::{
    Coverage, DiffEntry, Edge, EdgeFinder, EdgeKind, Event, EventKind, Graph, GraphState, PathMove,
};

/// Where edges share a line, the greatest tone wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tone {
    Plain,
    Unused,
    Missed,
    Old,
    Taken,
}

impl Tone {
    pub fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Unused => "unused",
            Self::Missed => "missed",
            Self::Old => "old",
            Self::Taken => "taken",
        }
    }
}

/// A tone for each state and edge of one graph, and a badge for some edges.
#[derive(Clone, Debug, PartialEq)]
pub struct Marks {
    pub(super) states: Vec<Tone>,
    pub(super) edges: Vec<(Tone, String)>,
    /// The state in which a run ended.
    pub(super) here: Option<usize>,
}

impl Marks {
    pub fn plain(graph: &Graph) -> Self {
        Self::all(graph, Tone::Plain)
    }

    fn all(graph: &Graph, tone: Tone) -> Self {
        Self {
            states: vec![tone; graph.states.len()],
            edges: vec![(tone, String::new()); graph.edges.len()],
            here: None,
        }
    }

    fn set_state(&mut self, graph: &Graph, name: &str, tone: Tone) {
        if let Some(index) = graph.states.iter().position(|state| state.name == name) {
            self.states[index] = tone;
        }
    }

    /// The transitions among `events`, numbered in order, and the state in which they end.
    pub fn of_trace(graph: &Graph, start: Option<&str>, events: &[Event]) -> Self {
        let mut marks = Self::all(graph, Tone::Unused);
        let mut steps = vec![Vec::new(); graph.edges.len()];
        let mut current = start;
        let transitions = events.iter().filter_map(|event| match &event.kind {
            EventKind::Transition { from, to, event, redirected_from } => Some((from, to, event, redirected_from)),
            _ => None,
        });
        let finder = EdgeFinder::new(graph);
        for (step, (from, to, event, redirected_from)) in (1..).zip(transitions) {
            for edge in finder.taken(from, to, event.as_deref(), redirected_from.as_deref()) {
                steps[edge].push(step);
            }
            marks.set_state(graph, from, Tone::Taken);
            current = Some(to);
        }
        if let Some(current) = current {
            marks.set_state(graph, current, Tone::Taken);
            marks.here = graph.states.iter().position(|state| state.name == current);
        }
        for (mark, steps) in marks.edges.iter_mut().zip(steps).filter(|(_, steps)| !steps.is_empty()) {
            *mark = (Tone::Taken, steps_text(&steps));
        }
        marks
    }

    pub(crate) fn of_coverage(graph: &Graph, coverage: &Coverage) -> Self {
        let mut marks = Self::all(graph, Tone::Taken);
        for index in &coverage.states.missed {
            if let Some(tone) = marks.states.get_mut(*index as usize) {
                *tone = Tone::Missed;
            }
        }
        for index in &coverage.transitions.missed {
            if let Some(mark) = marks.edges.get_mut(*index as usize) {
                *mark = (Tone::Missed, "✕".into());
            }
        }
        marks
    }

    pub(crate) fn of_two_paths(graph: &Graph, entry: &DiffEntry) -> Self {
        let mut marks = Self::all(graph, Tone::Unused);
        for (path, tone) in [(&entry.old_path, Tone::Old), (&entry.new_path, Tone::Taken)] {
            path.iter().for_each(|state| marks.set_state(graph, state, tone));
        }
        let finder = EdgeFinder::new(graph);
        let steps = |moves: &[PathMove], edge: usize| -> Vec<usize> {
            (1..)
                .zip(moves)
                .filter(|(_, step)| edges_of(&finder, step).contains(&edge))
                .map(|(number, _)| number)
                .collect()
        };
        for (index, mark) in marks.edges.iter_mut().enumerate() {
            match (steps(&entry.old_moves, index), steps(&entry.new_moves, index)) {
                (old, new) if old.is_empty() && new.is_empty() => {}
                (old, new) if new.is_empty() => *mark = (Tone::Old, format!("old {}", steps_text(&old))),
                (old, new) if old.is_empty() => *mark = (Tone::Taken, format!("new {}", steps_text(&new))),
                (_, new) => *mark = (Tone::Taken, steps_text(&new)),
            }
        }
        marks
    }
}

/// The edges that a move took; with no redirect, if the graph no longer has that.
fn edges_of(finder: &EdgeFinder<'_>, step: &PathMove) -> Vec<usize> {
    let taken = |redirected_from| finder.taken(&step.from, &step.to, step.event.as_deref(), redirected_from);
    let edges = taken(step.redirected_from.as_deref());
    if edges.is_empty() { taken(None) } else { edges }
}

/// `graph`, with the states and edges added that the two paths use and it lacks.
pub(crate) fn with_moves_of(graph: &Graph, entry: &DiffEntry) -> Graph {
    let mut graph = graph.clone();
    let Some(at) = graph.states.first().map(|state| state.at.clone()) else { return graph };
    for name in entry.old_path.iter().chain(&entry.new_path) {
        if graph.states.iter().all(|state| state.name != *name) {
            let (name, tools, at) = (name.clone(), Vec::new(), at.clone());
            graph.states.push(GraphState { name, terminal: false, logic: false, max_visits: None, tools, at });
        }
    }
    for step in entry.old_moves.iter().chain(&entry.new_moves) {
        if edges_of(&EdgeFinder::new(&graph), step).is_empty() {
            let (from, to, event) = (step.from.clone(), step.to.clone(), step.event.clone());
            graph.edges.push(Edge { from, to, event, kind: EdgeKind::Next, at: at.clone() });
        }
    }
    graph
}

/// Short enough for a badge: `2`, `1,4`, `2–9`, `1,3…19`.
fn steps_text(steps: &[usize]) -> String {
    match steps {
        [first, _, .., last] if last - first + 1 == steps.len() => format!("{first}–{last}"),
        [first, second, _, .., last] => format!("{first},{second}…{last}"),
        _ => steps.iter().map(usize::to_string).collect::<Vec<_>>().join(","),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_of_steps_are_shortened() {
        let texts = [&[2][..], &[1, 2], &[1, 3, 5], &[2, 3, 4], &[1, 3, 5, 7]].map(steps_text);
        assert_eq!(texts, ["2", "1,2", "1,3,5", "2–4", "1,3…7"]);
    }
}
