//! For a search that has a Python agent's process run each tool, and holds what it did to the invariants here.

use runthrough_results::{Approval, Json, Known, ToolCall, ToolErrorKind};
use runthrough_spec::trace::Move;
use serde_json::Value;

use crate::{Session, invariants};

impl Session<'_> {
    /// `store` is what the call left. It counts as approved, as only the whole agent shows whether a person is asked.
    pub fn take_call(&mut self, call: &ToolCall, result: Value, error: Option<ToolErrorKind>, store: Json) {
        let (number, before) = (self.conversation.record_call(call), self.conversation.saved().store.clone());
        self.conversation.record_approval(number, Approval::Approved, None);
        self.conversation.save_store(store, &call.name);
        self.conversation.record_result(number, result.into(), error);
        invariants::check_call(self.setting, &mut self.conversation, number, &before);
    }

    /// The agent is now in this state.
    pub fn take_move(&mut self, to: &str) {
        let from = self.conversation.saved().state.clone().unwrap_or_default();
        if from != to {
            let step = Move { from, to: to.to_owned(), event: None, redirected_from: None, cause: None };
            self.conversation.enter(step, false, Known::Observed);
        }
    }
}
