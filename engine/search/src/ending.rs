//! `can_complete`: whether a conversation could still reach a terminal state.

use runthrough_lang::source::Span;
use runthrough_lang::text::count;
use runthrough_results::Code;
use runthrough_session::{Flow, Functions, Moment, Session, Setting, Stop};
use runthrough_spec::Scenario;
use runthrough_spec::assert::Finding;

use crate::{Breadth, OneThread, Space};

const MOST_STEPS: u64 = 1_000_000;

pub fn search_for_an_end(now: Moment<'_, '_>, functions: &dyn Functions, asked_at: &Span) -> Flow<Finding> {
    let (suite, undecided) = (now.setting.suite, |reason: &str| Stop::broken(Code::CannotCheck, reason, asked_at));
    let workflow = suite.workflow.as_ref().ok_or_else(|| undecided("there is no workflow"))?;
    let mut scenario = Scenario::clone(now.setting.scenario);
    scenario.make_adversarial();
    scenario.memo = Some(Default::default());
    let mut session = Session::resume(Setting::bare(suite, &scenario), now.conversation.clone());
    session.forget_history();
    session.end_turn();

    let space = Space::from_sessions(suite, workflow, vec![session]);
    let mut search = Breadth::new(&space);
    while !search.outcome.has_ended && search.advance(MOST_STEPS, &OneThread(functions)) {}
    let expected = "a way to a terminal state";
    match search.outcome.has_ended {
        true => Ok(Finding::new(true, expected, "there is one")),
        false if search.has_visited_all() => Ok(Finding::new(
            false,
            expected,
            format!("none, from any of {}{}", count(search.positions(), "position"), now.place()),
        )),
        false => Err(undecided("the search for a way to a terminal state could not be completed")),
    }
}
