//! Turns a walk into a scenario, and tries it out before it is kept.

use std::collections::{BTreeMap, BTreeSet};

use runthrough_results::{Diagnostic, EventKind, Graph, Run, Verdict};

use super::arena::Arena;
use super::native;
use super::search::Move;
use crate::model::{Format, Policy};
use crate::report::Explainer;
use crate::run::{self, Options, Texts};
use crate::{Files, LoadOptions, Suite};

/// A scenario in no format yet.
pub struct Tour {
    pub id: String,
    /// Those that the model sets first of all, for prompts that need them.
    pub artifacts: Vec<String>,
    pub turns: Vec<TourTurn>,
}

/// A turn in which the model makes one transition.
pub struct TourTurn {
    pub from: String,
    pub event: String,
    pub to: String,
    /// A script runs in `to`, so where the turn ends is its doing, and is not asserted.
    pub enters_logic: bool,
    pub is_terminal: bool,
    /// The model is asked again after the transition.
    pub replies: bool,
}

pub const USER_TEXT: &str = "Please go on.";
pub const REPLY_TEXT: &str = "Understood.";
pub const HEADER: &str = "# Generated. The words are placeholders: write what a user and the agent would really say.\n";

/// Text as a YAML scalar.
pub fn scalar(text: &str) -> String {
    crate::yaml::flow(&text.into())
}

impl Tour {
    pub fn description(&self) -> String {
        let states =
            self.turns.first().map(|turn| &turn.from).into_iter().chain(self.turns.iter().map(|turn| &turn.to));
        format!(
            "Generated to cover {}.",
            crate::text::recent(&states.collect::<Vec<_>>(), " -> ", "", |state| (*state).clone())
        )
    }
}

pub struct Drafter<'a> {
    files: &'a dyn Files,
    entry: &'a str,
    options: LoadOptions,
    suite: &'a Suite,
    graph: &'a Graph,
    /// `None` for a native pack.
    arena: Option<Arena>,
}

/// The suite's files, with a draft in place of its scenarios.
struct Overlay<'a> {
    below: &'a dyn Files,
    above: BTreeMap<String, String>,
}

impl Files for Overlay<'_> {
    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        self.above.get(path).map_or_else(|| self.below.read(path), |text| Ok(text.clone().into_bytes()))
    }

    fn list(&self, folder: &str) -> Vec<String> {
        match folder {
            "scenarios" => self.above.keys().cloned().collect(),
            "checks" | "recordings" => Vec::new(),
            _ => self.below.list(folder),
        }
    }
}

/// The first of `stem`, `stem-2`, `stem-3`… that is free.
pub fn free_name(stem: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2u32..).map(|number| format!("{stem}-{number}"));
    std::iter::once(stem.to_owned()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

impl<'a> Drafter<'a> {
    pub fn new(
        files: &'a dyn Files,
        entry: &'a str,
        options: &LoadOptions,
        suite: &'a Suite,
        graph: &'a Graph,
    ) -> Result<Self, Vec<Diagnostic>> {
        let arena = (suite.format == Format::PromptArena).then(|| Arena::read(files, entry, suite)).transpose()?;
        // The drafts bring their own mock, which must not be replaced.
        let options = LoadOptions { mock_provider: false, mock_config: None, ..options.clone() };
        Ok(Self { files, entry, options, suite, graph, arena })
    }

    /// The bounds that a new scenario would have.
    pub fn policy(&self) -> Result<Policy, Vec<Diagnostic>> {
        if self.arena.is_some() {
            return Ok(Policy::default());
        }
        let probe = "turns: [{user: Hello, model: [{say: Hello}]}]\nexpect: [{min_length: 1}]\n";
        let suite = self.load([("scenarios/probe.yaml".to_owned(), probe.to_owned())].into())?;
        Ok(suite.scenarios.first().map(|scenario| scenario.policy.clone()).unwrap_or_default())
    }

    fn load(&self, above: BTreeMap<String, String>) -> Result<Suite, Vec<Diagnostic>> {
        crate::load(&Overlay { below: self.files, above }, self.entry, &self.options)
    }

    /// A passing scenario for the moves, with the edges that it took. Otherwise the edge at which it fails, and why.
    pub fn draft(&self, moves: &[Move], earlier: &[Tour]) -> Result<(Tour, BTreeSet<usize>), (usize, String)> {
        let turns: Vec<TourTurn> = moves.iter().map(|step| self.turn(step)).collect();
        let (id, ends_in_logic) = (self.name(&turns, earlier), turns.last().is_some_and(|last| last.enters_logic));
        let states = self.suite.workflow.iter().flat_map(|workflow| &workflow.states).filter(|_| self.arena.is_none());
        let artifacts: BTreeSet<_> =
            states.flat_map(|state| &state.artifacts).map(|artifact| artifact.name.clone()).collect();
        let mut tour = Tour { id, artifacts: Vec::new(), turns };
        let mut outcome = self.try_out(&tour, moves);
        // Only playing it shows whether a prompt needs an artifact, and whether a script gives the reply itself.
        for (sets_artifacts, script_replies) in [(false, true), (true, false), (true, true)] {
            if outcome.is_ok() || sets_artifacts && artifacts.is_empty() || script_replies && !ends_in_logic {
                continue;
            }
            tour.artifacts = artifacts.iter().filter(|_| sets_artifacts).cloned().collect();
            tour.turns.iter_mut().filter(|turn| turn.enters_logic).for_each(|turn| turn.replies = !script_replies);
            outcome = match (outcome, self.try_out(&tour, moves)) {
                (Err(first), Err(other)) if other.0 <= first.0 => Err(first),
                (_, further) => further,
            };
        }
        outcome.map(|taken| (tour, taken)).map_err(|(index, reason)| (moves[index].edge, reason))
    }

    fn turn(&self, step: &Move) -> TourTurn {
        let (edge, to) = (&self.graph.edges[step.edge], &self.graph.states[step.to]);
        let ends_turn = self.suite.workflow.iter().any(|workflow| workflow.states[step.to].ends_turn);
        TourTurn {
            from: edge.from.clone(),
            event: edge.event.clone().unwrap_or_default(),
            to: to.name.clone(),
            enters_logic: to.logic,
            is_terminal: to.terminal,
            replies: !ends_turn,
        }
    }

    /// After its last transition, in letters that any file system takes.
    fn name(&self, turns: &[TourTurn], earlier: &[Tour]) -> String {
        let words = turns
            .last()
            .map(|last| format!("cover {} {}", last.from, last.event))
            .unwrap_or_default()
            .to_ascii_lowercase();
        let words: Vec<&str> =
            words.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let listed = self.files.list("scenarios");
        free_name(crate::text::prefix(&words.join("-"), 60), |id| {
            let path = self.arena.as_ref().map_or_else(|| native::path(id), |_| Arena::path(id));
            listed.iter().any(|other| other.eq_ignore_ascii_case(&path))
                || self.suite.scenarios.iter().any(|scenario| scenario.id == id)
                || earlier.iter().any(|tour| tour.id == id)
        })
    }

    /// The edges taken, or else the index of the move that failed.
    fn try_out(&self, tour: &Tour, moves: &[Move]) -> Result<BTreeSet<usize>, (usize, String)> {
        let fails_in = |turn: Option<u32>, reason: String| {
            let index = turn.map_or(moves.len(), |turn| (turn as usize).clamp(1, moves.len())) - 1;
            (index, reason)
        };
        let files = match &self.arena {
            Some(arena) => arena.files(std::slice::from_ref(tour), self.entry, true),
            None => vec![native::file(tour)],
        };
        let suite = self.load(files.into_iter().collect()).map_err(|errors| {
            let error = errors.into_iter().find(|error| error.severity == runthrough_results::Severity::Error);
            fails_in(None, error.map(|error| error.message).unwrap_or_default())
        })?;
        let job = run::plan(&suite, &Options::default()).into_iter().next();
        let run = run::play_offline(
            &suite,
            &job.ok_or_else(|| fails_in(None, "it has no run".to_owned()))?,
            &Texts::default(),
        )
        .run;
        if run.verdict != Verdict::Passed {
            return Err(fails_in(
                first_red_turn(&run),
                Explainer::summary(&run).or(run.skip_reason).unwrap_or_default(),
            ));
        }
        let taken = edges_taken(self.graph, &run);
        match moves.iter().position(|step| step.edges().any(|edge| !taken.contains(&edge))) {
            Some(index) => Err(fails_in(Some(index as u32 + 1), "the run went another way".to_owned())),
            None => Ok(taken),
        }
    }

    /// The files to write, and the new root file if the format needs one.
    pub fn finish(&self, tours: &[Tour]) -> (Vec<(String, String)>, Option<String>) {
        match &self.arena {
            Some(arena) => {
                // A scenario whose provider group is empty runs on every provider, and would on the new mock too.
                let together = self.load(arena.files(tours, self.entry, false).into_iter().collect());
                let runs = |suite: &Suite| suite.scenarios.iter().map(|scenario| scenario.targets.len()).sum::<usize>();
                let before = self.load(BTreeMap::new()).map_or(0, |suite| runs(&suite));
                let disturbs = together.is_ok_and(|suite| runs(&suite) > before + tours.len());
                (arena.files(tours, &arena.new_entry, disturbs), Some(arena.new_entry.clone()))
            }
            None => (tours.iter().map(native::file).collect(), None),
        }
    }
}

fn first_red_turn(run: &Run) -> Option<u32> {
    let is_red = |kind: &EventKind| match kind {
        EventKind::Assertion(result) => result.verdict.is_red(),
        other => matches!(other, EventKind::Problem { .. }),
    };
    run.events.iter().find(|event| is_red(&event.kind))?.turn
}

fn edges_taken(graph: &Graph, run: &Run) -> BTreeSet<usize> {
    let taken = run.events.iter().flat_map(|event| match &event.kind {
        EventKind::Transition { from, to, event, redirected_from } => {
            graph.edges_taken(from, to, event.as_deref(), redirected_from.as_deref())
        }
        _ => Vec::new(),
    });
    taken.collect()
}
