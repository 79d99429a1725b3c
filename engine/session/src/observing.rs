//! The operations of a session that an outside agent or a log drives.
//!
//! After [`Session::begin_turn`] a driver gathers observations, and at the turn's end it calls [`Session::settle`] once.
//! Until then the session does not change: what must be known sooner is read from a [`Session::glimpse`].

use runthrough_lang::source::Span;
use runthrough_results::{Code, Message};
use runthrough_wire::observation::{Aspect, Observation, SeenCall, Vantage};
use serde_json::Value;

use crate::reconcile::{Rules, Settled, reconcile};
use crate::{Flow, Outside, Session, Stop, ToolResult, Witness, apply, limits, served_tool, shown};

impl Session<'_> {
    /// Before the first turn.
    pub fn be_observed_by(&mut self, witness: Witness) {
        self.conversation.be_observed_by(witness);
    }

    /// Appends the turn's facts, and says what was wrong with them. `source` is where the pack names the agent or the log.
    pub fn settle(&mut self, observations: &[Observation], source: &Span) -> (Settled, Flow) {
        let suite = self.setting.suite;
        let rules = Rules { workflow: suite.workflow.as_ref(), tools: &suite.tools, failures: &suite.failures };
        let settled = reconcile(rules, &self.conversation.earlier(), observations);
        self.conversation.ledger_mut().serves_tools |= observations.iter().any(|seen| seen.vantage == Vantage::Served);
        let applied = apply::apply(self.setting, &mut self.conversation, &settled, source);
        (settled, applied)
    }

    /// A copy in which the turn so far has happened. The error is for a limit that the turn has gone over.
    pub fn glimpse(&self, observations: &[Observation]) -> Flow<Self> {
        let mut glimpse = self.clone();
        // Its other faults are told once the whole turn is known.
        let _ = glimpse.settle(observations, self.now().here());
        limits::check_calls(glimpse.now())?;
        limits::check_spending(glimpse.now())?;
        Ok(glimpse)
    }

    /// Keeps the warnings of a glimpse, and the ids that its scripts gave out.
    pub fn learn_from(&mut self, glimpse: Self) {
        self.conversation.learn_from(glimpse.conversation);
    }

    pub fn allow_model_call(&self) -> Flow {
        limits::allow_model_call(self.now())
    }

    /// Runs one of the pack's tools for a client of MCP. Gives its answer, and what was seen of the call.
    pub fn serve_call(
        &mut self,
        outside: &mut dyn Outside,
        name: &str,
        arguments: Value,
    ) -> Flow<(ToolResult, SeenCall)> {
        served_tool::run(self.setting, &mut self.conversation, outside, name, arguments)
    }

    /// Once the turn is settled.
    pub fn hear_rule(&mut self, verdict: &crate::RuleVerdict) {
        crate::invariants::python::check(self.setting, &mut self.conversation, verdict);
    }

    /// For the saved session.
    pub fn keep_messages(&mut self, messages: impl IntoIterator<Item = Message>) {
        messages.into_iter().for_each(|message| self.conversation.add_message(message));
    }

    pub fn set_id(&mut self, id: String) {
        self.conversation.set_id(id);
    }

    /// The call fails the run, unless an assertion expects it.
    pub fn flag_call(&mut self, call: u32, stop: Stop) {
        self.conversation.turn_mut().unexpected.push((call, stop));
    }

    /// For the first thing that goes wrong in this turn.
    pub fn add_hint(&mut self, hint: String) {
        self.conversation.turn_mut().hint = Some(hint);
    }

    /// After the last turn. An agent can be made to show its path, and a log cannot.
    pub fn expect_held_to_workflow(&mut self, source: &Span) -> Flow {
        let witness = self.conversation.witness();
        if self.setting.suite.workflow.is_none() || self.conversation.shows(Aspect::Path) {
            return Ok(());
        }
        if witness == Witness::Log {
            let message =
                "a log shows no handoff, transition or agent that is a state, so it is not held to the workflow";
            self.warn(Code::NotHeldToWorkflow, message.to_owned(), source);
            return Ok(());
        }
        let hint =
            format!("{}, or name its handoff tools in the states' `entered_by`", shown::how_to_report("path", witness));
        let stop =
            Stop::broken(Code::NotReported, "the agent shows no path, so nothing holds it to the workflow", source);
        Err(Stop { cut_short: false, ..stop }.hint(hint))
    }
}
