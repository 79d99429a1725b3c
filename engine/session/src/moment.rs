//! What a conversation's data means in its suite.

use runthrough_lang::script::Inputs;
use runthrough_lang::source::Span;
use runthrough_lang::template::Scope;
use runthrough_results::{Allowance, Code};
use runthrough_spec::{Lints, Prompt, Provider, Scenario, State, Suite, Turn};

use crate::Conversation;

/// All that stays the same throughout a run.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub suite: &'a Suite,
    pub scenario: &'a Scenario,
    /// Counts from 1.
    pub trial: u32,
    /// Its model follows the turns' steps.
    pub is_scripted: bool,
    /// A call or a transition that is refused fails the run, unless an assertion expects it.
    pub refusals_fail: bool,
    /// Some run of the scenario measures these, so that a check on them can fail.
    pub measures_time: bool,
    pub measures_tokens: bool,
    /// The run's own.
    pub provider: Option<&'a Provider>,
    /// Some assertion reads the requests to the model.
    pub keeps_requests: bool,
}

impl<'a> Setting<'a> {
    /// For a session with no model of its own, in which nothing is measured.
    pub fn bare(suite: &'a Suite, scenario: &'a Scenario) -> Self {
        let (refusals_fail, measures_time, measures_tokens, provider, keeps_requests) = Default::default();
        Self {
            suite,
            scenario,
            trial: 1,
            is_scripted: false,
            refusals_fail,
            measures_time,
            measures_tokens,
            provider,
            keeps_requests,
        }
    }

    /// That of a check whose lints are `own`, of the scenario or of the suite.
    pub(crate) fn allowance<'l>(self, own: Option<&'l Lints>, code: Code) -> Option<&'l Allowance>
    where
        'a: 'l,
    {
        own.and_then(|own| Lints::allowance(&[own], code))
            .or_else(|| Lints::allowance(&[&self.scenario.lints, &self.suite.lints], code))
    }

    pub fn at<'c>(self, conversation: &'c Conversation) -> Moment<'a, 'c> {
        Moment { setting: self, conversation }
    }
}

/// A conversation as it is now, to be read.
#[derive(Clone, Copy)]
pub struct Moment<'a, 'c> {
    pub setting: Setting<'a>,
    pub conversation: &'c Conversation,
}

impl<'a: 'c, 'c> Moment<'a, 'c> {
    pub fn state(self) -> Option<&'a State> {
        self.state_named(self.conversation.saved().state.as_deref()?)
    }

    pub fn state_named(self, name: &str) -> Option<&'a State> {
        self.setting.suite.workflow.as_ref()?.state(name)
    }

    /// ` in `state``, to end a message with; empty with no workflow.
    pub fn place(self) -> String {
        self.conversation.saved().state.as_ref().map(|state| format!(" in `{state}`")).unwrap_or_default()
    }

    /// The state whose guardrails and skill filter apply.
    pub(crate) fn settings_state(self) -> Option<&'a State> {
        if self.setting.suite.dialect.settings_lag_a_turn() {
            self.state_named(self.conversation.turn().from.state.as_deref()?)
        } else {
            self.state()
        }
    }

    pub fn prompt(self) -> Option<&'a Prompt> {
        self.prompt_of(self.state())
    }

    pub(crate) fn prompt_of(self, state: Option<&'a State>) -> Option<&'a Prompt> {
        state.map_or(&self.setting.scenario.prompt, |state| &state.prompt).as_deref()
    }

    /// The scenario's turn that was begun last.
    pub fn turn(self) -> Option<&'a Turn> {
        self.setting.scenario.turns.get(self.conversation.turn().index?)
    }

    /// The line of that turn, or else of the scenario.
    pub fn here(self) -> &'a Span {
        self.turn().map_or(&self.setting.scenario.span, |turn| &turn.span)
    }

    /// What a script is given.
    pub(crate) fn inputs(self) -> Inputs<'c> {
        let (Setting { suite, scenario, .. }, saved) = (self.setting, self.conversation.saved());
        Inputs {
            store: &saved.store,
            initial_bytes: self.conversation.start().store.bytes(),
            data: &scenario.world.data,
            now: saved.now.as_deref(),
            // A scenario that a search found must get the ids that the search got, whatever it is named.
            seed: [&suite.name, if scenario.is_adversarial { "" } else { &scenario.id }],
            ids: &saved.ids,
            memo: scenario.memo.as_deref(),
            unread: &self.conversation.ledger().unread,
        }
    }

    pub fn scope(self) -> Scope<'c> {
        let (saved, scenario) = (self.conversation.saved(), self.setting.scenario);
        Scope {
            store: &saved.store,
            data: &scenario.world.data,
            now: saved.now.as_deref(),
            last_result: saved.last_result.as_deref(),
            artifacts: &saved.artifacts,
            context: &saved.context,
            variables: &scenario.variables,
            unread: &self.conversation.ledger().unread,
        }
    }
}
