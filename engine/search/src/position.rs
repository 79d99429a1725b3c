//! A point in a conversation, known by what can affect its future.

use std::hash::Hash;
use std::sync::{Arc, OnceLock};

use runthrough_results::{Change, Json, Status};
use runthrough_session::{OpenStep, Session};
use runthrough_spec::Workflow;
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3Default;

use crate::values::Pool;

/// A larger store is hashed by its changes since the start.
const SMALL_STORE_BYTES: u64 = 2048;

#[derive(Clone)]
pub struct Position<'a> {
    pub session: Session<'a>,
    /// The index of its start.
    pub(crate) start: usize,
    /// A step whose end would move on or reply, and the calls made in it. Any other step is as good as closed.
    pub(crate) open: Option<(OpenStep<'a>, u32)>,
    /// The moves of the clock that were made, sorted.
    pub(crate) advances: Vec<usize>,
    /// Values that only a result has shown, sorted.
    pub(crate) learned: Arc<Vec<Learned>>,
    /// Turns since the last call.
    pub(crate) idle_turns: u32,
    /// Worked out when they are first needed. The next position keeps them if they still hold.
    pub(crate) recent: OnceLock<Arc<Recent>>,
}

/// What the store and the results have shown since the start, and may be an argument.
pub(crate) struct Recent {
    pub values: Pool,
    pub hash: u64,
    /// What they were taken from.
    pub sources: (Json, Arc<Vec<Learned>>),
}

#[derive(Clone, PartialEq)]
pub(crate) struct Learned {
    /// Its key in the result, in words.
    pub name: String,
    pub value: Value,
    /// The call made up an id, so the same call would give another value the next time.
    pub is_generated: bool,
}

/// Which of the parts that few packs read are read by this one.
#[derive(Clone, Copy)]
pub(crate) struct Reads {
    pub message: bool,
    pub last_result: bool,
}

impl Position<'_> {
    pub fn has_ended(&self) -> bool {
        self.session.conversation().saved().status == Status::Completed
    }

    pub fn is_in_a_step(&self) -> bool {
        self.open.is_some()
    }

    pub fn awaits_approval(&self) -> bool {
        self.session.conversation().waiting().next().is_some()
    }

    pub fn is_between_turns(&self) -> bool {
        self.open.is_none() && !self.session.conversation().awaits_model()
    }

    pub(crate) fn drop_stale_values(&mut self) {
        let store = &self.session.conversation().saved().store;
        let is_stale = |own: &Arc<Recent>| own.sources.0 != *store || own.sources.1 != self.learned;
        if self.recent.get().is_some_and(is_stale) {
            self.recent.take();
        }
    }

    /// Left out are the messages, the ids given out, and visits that no `max_visits` bounds.
    pub(crate) fn fingerprint(&self, workflow: &Workflow, reads: Reads) -> u128 {
        let (conversation, mut hasher) = (self.session.conversation(), Xxh3Default::new());
        let saved = conversation.saved();
        (self.start, &saved.state, saved.status as u8, &saved.now, &saved.skills, &self.advances).hash(&mut hasher);
        conversation.awaits_model().hash(&mut hasher);
        if let Some((step, calls)) = &self.open {
            (step.leads_to().map(|state| &state.name), step.has_reply(), calls).hash(&mut hasher);
        }
        conversation.waiting().for_each(|call| (&call.name, &call.arguments).hash(&mut hasher));
        for (name, visits) in &saved.visits {
            if let Some(limit) = workflow.state(name).and_then(|state| state.max_visits.as_ref()) {
                (name, visits.min(&limit.most)).hash(&mut hasher);
            }
        }
        for (index, watch) in conversation.watches().iter().enumerate().filter(|(_, watch)| !watch.successes.is_empty())
        {
            (index, &watch.successes).hash(&mut hasher);
        }
        // By its name alone, or an id that is only ever returned would make the positions endless.
        for Learned { name, value, is_generated } in self.learned.iter() {
            (name, (!is_generated).then_some(value)).hash(&mut hasher);
        }
        if reads.message && !self.is_between_turns() {
            conversation.user_text().hash(&mut hasher);
        }
        if reads.last_result {
            saved.last_result.hash(&mut hasher);
        }
        if saved.store.bytes() <= SMALL_STORE_BYTES {
            saved.store.hash(&mut hasher);
        } else {
            for change in Change::between(conversation.first_store(), &saved.store) {
                (change.path, change.after).hash(&mut hasher);
            }
        }
        hasher.digest128()
    }
}
