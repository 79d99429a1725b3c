//! The moves that a position has, and where each leads.

mod calls;
mod written;

use std::sync::Arc;

use runthrough_results::ToolCall;
use runthrough_session::{Decided, Flow, Functions, OpenStep, Session, Setting};
use runthrough_spec::{Behavior, Suite, Workflow};

use self::calls::Calls;
pub use self::written::{Advance, advances, examples, literals_of_rules, user_messages};
use crate::position::Reads;
use crate::workers::{self, Sealed};
use crate::{Cause, Made, Move, Offer, Position, Reached, Standing, Start, Workers, World};

const USER_TEXT: &str = "Please go on.";
const MOST_MESSAGES: usize = 32;
const MOST_ADVANCES: usize = 4;
const ADVANCES_OF_A_KIND: usize = 2;

/// The world of a pack.
pub struct Space<'a> {
    pub suite: &'a Suite,
    pub workflow: &'a Workflow,
    starts: Vec<Session<'a>>,
    /// For each start: whether a stand-in takes the place of a tool that could run, so that an end may be out of reach.
    are_stories: Vec<bool>,
    /// What the user may say.
    pub messages: Vec<String>,
    pub advances: Vec<Advance>,
    /// The messages and the moves of the clock that are not tried, as there are too many.
    pub left_out: Vec<String>,
    reads: Reads,
    /// Whether the end of a turn can change anything.
    turns_matter: bool,
    calls: Calls<'a>,
}

impl<'a> Space<'a> {
    pub fn new(suite: &'a Suite, workflow: &'a Workflow, starts: &'a [Start]) -> Self {
        let sessions = starts.iter().map(|start| Session::new(Setting::bare(suite, &start.scenario), String::new()));
        let are_stories = starts.iter().map(|start| start.is_a_story).collect();
        Self { are_stories, ..Self::from_sessions(suite, workflow, sessions.collect()) }
    }

    /// Their scenarios must be adversarial.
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

        let prompts = workflow.states().iter().filter_map(|state| state.prompt.as_ref());
        let is_guarded = prompts.flat_map(|prompt| &prompt.guardrails).any(|guardrail| guardrail.on_input);
        let mut messages = vec![USER_TEXT.to_owned()];
        messages.extend(written::texts_of(suite, scripts().filter(|_| reads.message)));
        messages.extend(user_messages(suite).into_iter().filter(|_| reads.message || is_guarded));
        let mut advances = advances(suite);
        let most_advances = MOST_ADVANCES.max(suite.explore.advance.len()).min(advances.len());
        let mut left_out = messages.split_off(messages.len().min(MOST_MESSAGES));
        left_out.extend(advances.split_off(most_advances).into_iter().map(|(text, _)| text));

        let has_hook = workflow.states().iter().any(|state| state.before_turn.is_some());
        let turns_matter = has_hook || reads.message || !advances.is_empty();
        let (calls, are_stories) = (Calls::new(suite, &starts), vec![false; starts.len()]);
        Self { suite, workflow, calls, starts, are_stories, messages, advances, left_out, reads, turns_matter }
    }

    /// For each tool, the calls that were tried at the starts.
    pub fn first_calls(&self) -> impl Iterator<Item = (&str, &[Arc<ToolCall>])> {
        self.calls.at_the_start()
    }

    fn may_call(&self, position: &Position<'a>) -> bool {
        let is_full = position.open.as_ref().is_some_and(|(_, made)| *made >= self.suite.explore.calls_per_step);
        !is_full && !position.is_between_turns()
    }

    fn make_or_stop(&self, position: &mut Position<'a>, step: &Move, outside: &mut Sealed<'_>) -> Flow {
        let session = &mut position.session;
        match step {
            Move::Call(call) => {
                let (mut open, made) = position.open.take().unwrap_or((OpenStep::default(), 0));
                let ids_before = generated_ids(session);
                session.make_call(&mut open, &[self.calls.name(call)], call, outside)?;
                let pauses = session.conversation().waiting().next().is_some();
                position.open = (open.leads_to().is_some() || open.has_reply() || pauses).then_some((open, made + 1));
                position.idle_turns = 0;
                self.calls.learn(position, generated_ids(&position.session) != ids_before);
                Ok(())
            }
            Move::CloseStep => position.open.take().map_or(Ok(()), |(open, _)| session.close_step(open, outside)),
            Move::Decide { approves } => {
                let earliest = session.conversation().waiting().next().cloned();
                let decisions = earliest.map(|call| Decided { call, approves: *approves, arguments: None });
                session.begin_free_turn(None)?;
                let ids_before = generated_ids(session);
                session.hear_reviewer(Vec::from_iter(decisions), outside)?;
                self.calls.learn(position, generated_ids(&position.session) != ids_before);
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
                session.begin_free_turn(advance.map(|index| self.advances[index].1))?;
                session.hear_user(self.messages[*message].clone(), None, outside)
            }
        }
    }
}

fn generated_ids(session: &Session<'_>) -> u32 {
    session.conversation().saved().ids.values().sum()
}

impl<'a> World for Space<'a> {
    type Position = Position<'a>;
    const WITNESSES: usize = 1;
    const BATCH_STEPS: u64 = 4_096;

    fn starts(&self) -> usize {
        self.starts.len()
    }

    fn start(&self, start: usize) -> Position<'a> {
        let (open, advances, learned, idle_turns, recent) = Default::default();
        Position { session: self.starts[start].clone(), start, open, advances, learned, idle_turns, recent }
    }

    fn standing(&self, position: &Position<'a>) -> Standing {
        let may_be_stuck = position.open.is_none() && !self.are_stories[position.start];
        let state = position.session.conversation().saved().state.as_ref().filter(|_| may_be_stuck);
        Standing {
            state: state.and_then(|name| self.workflow.index_of(name)),
            has_ended: position.has_ended(),
            is_in_a_step: position.is_in_a_step(),
            is_ending: position.open.as_ref().and_then(|(step, _)| step.leads_to()).is_some_and(|state| state.terminal),
            has_free_moves: self.turns_matter || position.open.is_some() || position.is_between_turns(),
            may_call: self.may_call(position),
            idle_turns: position.idle_turns,
            sort: None,
        }
    }

    fn fingerprint(&self, position: &Position<'a>) -> u128 {
        position.fingerprint(self.workflow, self.reads)
    }

    fn free_moves(&self, position: &Position<'a>) -> Vec<Move> {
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
        let advances = std::iter::once(None).chain((0..self.advances.len()).filter(is_left).map(Some));
        advances
            .flat_map(|advance| (0..self.messages.len()).map(move |message| Move::Speak { message, advance }))
            .collect()
    }

    fn calls(&self, position: &Position<'a>, _: Option<u64>) -> Offer {
        if self.may_call(position) { self.calls.at(position) } else { Offer::default() }
    }

    fn fits(&self, position: &Position<'a>, step: &Move) -> bool {
        match step {
            Move::Call(call) => position.session.offered_tools().contains(&call.name.as_str()),
            Move::CloseStep => position.is_in_a_step(),
            Move::EndTurn => !position.is_in_a_step() && !position.is_between_turns(),
            Move::Speak { .. } => position.is_between_turns() && !position.awaits_approval(),
            Move::Decide { .. } => position.is_between_turns() && position.awaits_approval(),
        }
    }

    /// The session's trace then holds what the move did, and nothing earlier.
    fn make(&self, position: &mut Position<'a>, step: &Move, functions: &dyn Functions) -> Made {
        position.session.forget_history();
        let made = self.make_or_stop(position, step, &mut Sealed(functions));
        position.drop_stale_values();
        if made.is_ok() && !position.session.conversation().verdict().is_red() {
            return Made::default();
        }
        let faults = Cause::all_of(&position.session, made.err().as_ref());
        Made { stops: !faults.is_empty(), faults }
    }

    fn reached(&self, known: &Reached, position: &Position<'a>) -> Option<Reached> {
        Reached::beyond(known, &position.session)
    }

    fn put_by(&self, position: &mut Position<'a>) {
        position.session.forget_history();
    }

    fn each<T: Send, R: Send>(
        &self,
        workers: &dyn Workers,
        items: Vec<T>,
        job: impl Fn(&Self, T, &dyn Functions) -> R + Sync,
    ) -> Vec<R> {
        workers::map(workers, items, |item, functions| job(self, item, functions))
    }
}
