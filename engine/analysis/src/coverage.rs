//! Which states, transitions and tools the passing runs exercised. It reads results alone, so merged shards have it.

use std::collections::BTreeSet;

use runthrough_results::{Coverage, Covered, EdgeFinder, EventKind, Pack, Run, ToolErrorKind, Verdict};

pub struct CoverageMeter<'a> {
    pack: &'a Pack,
    finder: Option<EdgeFinder<'a>>,
    states: BTreeSet<String>,
    edges: BTreeSet<usize>,
    tools: BTreeSet<String>,
    branches: BTreeSet<usize>,
}

fn note(names: &mut BTreeSet<String>, name: &str) {
    if !names.contains(name) {
        names.insert(name.to_owned());
    }
}

impl<'a> CoverageMeter<'a> {
    pub fn new(pack: &'a Pack) -> Self {
        let (states, edges, tools, branches) = Default::default();
        Self { pack, finder: pack.workflow.as_ref().map(EdgeFinder::new), states, edges, tools, branches }
    }

    pub fn add(&mut self, run: &Run) {
        if run.verdict != Verdict::Passed {
            return;
        }
        run.start.iter().for_each(|state| note(&mut self.states, state));
        for event in &run.events {
            match &event.kind {
                EventKind::Transition { from, to, event, redirected_from } => {
                    note(&mut self.states, from);
                    note(&mut self.states, to);
                    if let Some(finder) = &self.finder {
                        self.edges.extend(finder.taken(from, to, event.as_deref(), redirected_from.as_deref()));
                    }
                }
                EventKind::ToolResult { name, error, .. } if reached_its_tool(*error) => note(&mut self.tools, name),
                EventKind::ToolRan { name, .. } => note(&mut self.tools, name),
                EventKind::Step(step) => {
                    self.branches.extend(self.pack.branches.iter().position(|branch| branch.is_taken_in(step)));
                    step.calls
                        .iter()
                        .filter(|call| reached_its_tool(call.error))
                        .for_each(|call| note(&mut self.tools, &call.name));
                }
                _ => {}
            }
        }
    }

    /// `None` for a pack with no workflow and no tools.
    pub fn finish(self) -> Option<Coverage> {
        let graph = self.pack.workflow.as_ref();
        let states =
            covered(graph.iter().flat_map(|graph| &graph.states).map(|state| self.states.contains(&state.name)));
        let transitions =
            covered((0..graph.map_or(0, |graph| graph.edges.len())).map(|index| self.edges.contains(&index)));
        let tools = covered(self.pack.tools.iter().map(|tool| self.tools.contains(&tool.name)));
        let branches = covered((0..self.pack.branches.len()).map(|index| self.branches.contains(&index)));
        (states.total + tools.total > 0).then_some(Coverage { states, transitions, tools, branches })
    }
}

fn reached_its_tool(error: Option<ToolErrorKind>) -> bool {
    matches!(error, None | Some(ToolErrorKind::Failed | ToolErrorKind::Crashed | ToolErrorKind::Refused))
}

fn covered(items: impl Iterator<Item = bool>) -> Covered {
    let mut tally = Covered::default();
    for is_covered in items {
        tally.covered += u32::from(is_covered);
        tally.missed.extend((!is_covered).then_some(tally.total));
        tally.total += 1;
    }
    tally
}
