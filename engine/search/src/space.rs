//! The moves that a position has, and where each leads.

mod calls;

use std::collections::BTreeSet;
use std::sync::Arc;

use runthrough_results::ToolCall;
use runthrough_session::{Decided, Flow, Functions, OpenStep, Session, Setting};
use runthrough_spec::{Behavior, Scenario, Speaker, Suite, Workflow};

use self::calls::Calls;
pub use self::calls::examples;
use crate::position::Reads;
use crate::workers::Sealed;
use crate::{Cause, Move, Position};

const USER_TEXT: &str = "Please go on.";
const MOST_MESSAGES: usize = 16;
const ADVANCES_OF_A_KIND: usize = 2;

pub struct Space<'a> {
    pub suite: &'a Suite,
    pub workflow: &'a Workflow,
    starts: Vec<Session<'a>>,
    /// What the user may say.
    pub messages: Vec<String>,
    reads: Reads,
    /// Whether the end of a turn can change anything.
    turns_matter: bool,
    calls: Calls<'a>,
}

/// A way from one of the starts.
#[derive(Clone, Debug, Default)]
pub struct Witness {
    pub start: usize,
    pub moves: Vec<Move>,
}

impl Witness {
    pub fn calls(&self) -> usize {
        self.moves.iter().filter(|step| matches!(step, Move::Call(_))).count()
    }
}

impl<'a> Space<'a> {
    /// The scenarios must be adversarial.
    pub fn new(suite: &'a Suite, workflow: &'a Workflow, starts: impl Iterator<Item = &'a Scenario>) -> Self {
        let sessions = starts.map(|scenario| Session::new(Setting::bare(suite, scenario), String::new()));
        Self::from_sessions(suite, workflow, sessions.collect())
    }

    pub(crate) fn from_sessions(suite: &'a Suite, workflow: &'a Workflow, starts: Vec<Session<'a>>) -> Self {
        let scripts = || workflow.states().iter().flat_map(|state| state.run.iter().chain(&state.before_turn));
        let is_read = |word: &str| {
            let mentions = suite.scripts.as_ref().is_some_and(|scripts| scripts.mentions(word));
            scripts().any(|script| script.may_read_its_argument(mentions))
        };
        let stand_ins = starts.iter().flat_map(|start| start.now().setting.scenario.tools.values());
        let is_in_a_result = suite.tools.values().map(|tool| &tool.behavior).chain(stand_ins).any(|behavior| {
            matches!(behavior, Behavior::Result(template) if template.source().to_string().contains("last_result"))
        });
        let reads = Reads { message: is_read("message"), last_result: is_in_a_result || is_read("last_result") };
        let mut messages = vec![USER_TEXT.to_owned()];
        messages.extend(user_messages(suite).into_iter().take(if reads.message { MOST_MESSAGES } else { 0 }));
        let has_hook = workflow.states().iter().any(|state| state.before_turn.is_some());
        let turns_matter = has_hook || reads.message || !suite.explore.advance.is_empty();
        Self { suite, workflow, calls: Calls::new(suite, &starts), starts, messages, reads, turns_matter }
    }

    pub fn starts(&self) -> impl Iterator<Item = Position<'a>> {
        (0..self.starts.len()).map(|index| self.start(index))
    }

    pub fn start(&self, start: usize) -> Position<'a> {
        let (open, advances, learned, idle_turns) = Default::default();
        Position { session: self.starts[start].clone(), start, open, advances, learned, idle_turns }
    }

    /// For each tool, the calls that were tried at the starts.
    pub fn first_calls(&self) -> impl Iterator<Item = (&str, &[Arc<ToolCall>])> {
        self.calls.at_the_start()
    }

    /// Those that have more fitting values, or more combinations, than are tried.
    pub fn sampled_tools(&self) -> impl Iterator<Item = &str> {
        self.calls.sampled_tools()
    }

    /// The tools that the position offers and that a search cannot run.
    pub fn untried_tools(&self, position: &Position<'a>) -> Vec<&'a str> {
        self.calls.untried(position)
    }

    /// Those that are no call.
    pub fn free_moves(&self, position: &Position<'a>) -> Vec<Move> {
        if position.open.is_some() {
            return vec![Move::CloseStep];
        }
        if !position.is_between_turns() {
            return Vec::from_iter(self.turns_matter.then_some(Move::EndTurn));
        }
        // To write again while a call waits comes to the same as denying it first.
        if position.awaits_approval() {
            return vec![Move::Decide { approves: true }, Move::Decide { approves: false }];
        }
        let has_clock = position.session.conversation().saved().now.is_some();
        let is_left = |index: &usize| {
            has_clock && position.advances.iter().filter(|made| *made == index).count() < ADVANCES_OF_A_KIND
        };
        let advances = std::iter::once(None).chain((0..self.suite.explore.advance.len()).filter(is_left).map(Some));
        advances
            .flat_map(|advance| (0..self.messages.len()).map(move |message| Move::Speak { message, advance }))
            .collect()
    }

    pub fn has_free_moves(&self, position: &Position<'a>) -> bool {
        self.turns_matter || position.open.is_some() || position.is_between_turns()
    }

    pub fn may_call(&self, position: &Position<'a>) -> bool {
        let is_full = position.open.as_ref().is_some_and(|(_, made)| *made >= self.suite.explore.calls_per_step);
        !is_full && !position.is_between_turns()
    }

    pub fn calls(&self, position: &Position<'a>) -> Vec<Arc<ToolCall>> {
        if self.may_call(position) { self.calls.at(position) } else { Vec::new() }
    }

    /// It is the same for two positions with the same future.
    pub fn fingerprint(&self, position: &Position<'a>) -> u128 {
        position.fingerprint(self.workflow, self.reads)
    }

    /// Makes a move that the position has. The session's trace then holds what the move did, and nothing earlier.
    pub fn make(&self, position: &mut Position<'a>, step: &Move, functions: &dyn Functions) -> Result<(), Cause> {
        position.session.forget_history();
        let made = self.make_or_stop(position, step, &mut Sealed(functions));
        if made.is_ok() && !position.session.conversation().verdict().is_red() {
            return Ok(());
        }
        Cause::of(&position.session, made.err().as_ref()).map_or(Ok(()), Err)
    }

    fn make_or_stop(&self, position: &mut Position<'a>, step: &Move, outside: &mut Sealed<'_>) -> Flow {
        let session = &mut position.session;
        match step {
            Move::Call(call) => {
                let (mut open, made) = position.open.take().unwrap_or((OpenStep::default(), 0));
                session.make_call(&mut open, &[self.calls.name(call)], call, outside)?;
                let pauses = session.conversation().waiting().next().is_some();
                position.open = (open.leads_to().is_some() || open.has_reply() || pauses).then_some((open, made + 1));
                position.idle_turns = 0;
                self.calls.learn(position);
                Ok(())
            }
            Move::CloseStep => position.open.take().map_or(Ok(()), |(open, _)| session.close_step(open, outside)),
            Move::Decide { approves } => {
                let earliest = session.conversation().waiting().next().cloned();
                let decisions = earliest.map(|call| Decided { call, approves: *approves, arguments: None });
                session.begin_free_turn(None)?;
                session.hear_reviewer(Vec::from_iter(decisions), outside)?;
                self.calls.learn(position);
                Ok(())
            }
            Move::EndTurn => {
                session.end_turn();
                Ok(())
            }
            Move::Speak { message, advance } => {
                position.advances.extend(*advance);
                position.advances.sort_unstable();
                position.idle_turns += 1;
                session.begin_free_turn(advance.map(|index| self.suite.explore.advance[index].1))?;
                session.hear_user(self.messages[*message].clone(), None, outside)
            }
        }
    }

    /// The position at the end of a way that has no fault.
    pub fn replay(&self, witness: &Witness, functions: &dyn Functions) -> Position<'a> {
        let mut position = self.start(witness.start);
        witness.moves.iter().for_each(|step| _ = self.make(&mut position, step, functions));
        position.session.forget_history();
        position
    }
}

/// Those of the scenarios that are no templates, each once.
pub fn user_messages(suite: &Suite) -> Vec<String> {
    let (turns, mut seen) = (suite.scenarios.iter().flat_map(|scenario| &scenario.turns), BTreeSet::new());
    let texts = turns.filter_map(|turn| if let Speaker::User(text) = &turn.speaker { text.as_literal() } else { None });
    texts.filter(|text| seen.insert(*text)).map(str::to_owned).collect()
}
