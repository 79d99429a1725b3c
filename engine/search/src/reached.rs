//! The parts of the pack that some move got to work.

use std::collections::BTreeSet;

use runthrough_results::{EdgeFinder, EventKind};
use runthrough_session::Session;
use runthrough_spec::trace::{CallOutcome, Move};

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Transition {
    pub from: String,
    pub to: String,
    pub event: Option<String>,
    pub redirected_from: Option<String>,
}

impl Transition {
    /// The indexes of the edges that it takes.
    pub fn edges(&self, finder: &EdgeFinder<'_>) -> Vec<usize> {
        finder.taken(&self.from, &self.to, self.event.as_deref(), self.redirected_from.as_deref())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reached {
    pub transitions: BTreeSet<Transition>,
    pub tools: BTreeSet<String>,
    pub tested_invariants: BTreeSet<String>,
    /// Each tool whose writes were kept while its transition was refused.
    pub torn_calls: BTreeSet<String>,
}

impl Reached {
    /// What the session's trace shows and `known` lacks, if anything.
    pub fn beyond(known: &Self, session: &Session<'_>) -> Option<Self> {
        let (conversation, mut new) = (session.conversation(), Self::default());
        let trace = conversation.trace();
        for step in trace.moves() {
            let Move { from, to, event, redirected_from, .. } = Move::clone(step);
            let own = Transition { from, to, event, redirected_from };
            new.transitions.extend(Some(own).filter(|own| !known.transitions.contains(own)));
        }
        let worked =
            trace.calls().iter().filter(|call| call.outcome() == CallOutcome::Succeeded).map(|call| &call.name);
        new.tools.extend(worked.filter(|tool| !known.tools.contains(*tool)).cloned());
        let tested = session
            .now()
            .setting
            .scenario
            .invariants
            .iter()
            .zip(conversation.watches())
            .filter(|(_, watch)| watch.tested > 0);
        new.tested_invariants.extend(
            tested
                .map(|(invariant, _)| &invariant.name)
                .filter(|name| !known.tested_invariants.contains(*name))
                .cloned(),
        );
        for pair in trace.events().windows(2) {
            if let (EventKind::StoreChange { by, .. }, EventKind::TransitionRefused { .. }) =
                (&pair[0].kind, &pair[1].kind)
                && !known.torn_calls.contains(by)
            {
                new.torn_calls.insert(by.clone());
            }
        }
        (new != Self::default()).then_some(new)
    }

    pub fn add(&mut self, other: Self) {
        self.transitions.extend(other.transitions);
        self.tools.extend(other.tools);
        self.tested_invariants.extend(other.tested_invariants);
        self.torn_calls.extend(other.torn_calls);
    }
}
