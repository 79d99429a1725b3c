//! A session's part in a turn that a composition answers. Its steps are in the trace, and not in the conversation.

use runthrough_results::{ComposedStep, EventKind, Usage};
use serde_json::Value;

use crate::{Conversation, Flow, Moment, Outside, Setting, ToolError, ToolResult, limits, tool};

pub struct Composer<'a, 'c> {
    setting: Setting<'a>,
    conversation: &'c mut Conversation,
    calls: usize,
    usage: Usage,
}

impl<'a, 'c> Composer<'a, 'c> {
    pub(crate) fn new(setting: Setting<'a>, conversation: &'c mut Conversation) -> Self {
        Self { setting, conversation, calls: 0, usage: Usage::default() }
    }

    pub fn now(&self) -> Moment<'a, '_> {
        self.setting.at(self.conversation)
    }

    pub fn run_tool(&mut self, outside: &mut dyn Outside, name: &str, arguments: &Value) -> Flow<ToolResult> {
        self.calls += 1;
        let now = self.now();
        let number = now.conversation.trace().events().len() + self.calls;
        if let Some(error) = tool::blocked_by_policy(now, name).or_else(|| tool::injected_fault(now, name, number)) {
            return Ok(Err(error));
        }
        let Some(tool) = self.setting.suite.tools.get(name) else {
            return tool::run_on_its_server(now, outside, name, arguments)
                .unwrap_or_else(|| Ok(Err(ToolError::not_offered(name))));
        };
        let run = tool::run(now, outside, tool, arguments)?;
        if let Some(store) = run.store {
            self.conversation.save_store(store, name);
        }
        Ok(run.result)
    }

    pub fn spend(&mut self, usage: &Usage) -> Flow {
        self.usage.add(usage);
        self.conversation.spend(usage);
        limits::check_spending(self.now())
    }

    pub fn record(&mut self, step: ComposedStep) {
        self.conversation.emit(EventKind::Step(Box::new(step)));
    }

    /// The reply carries what all steps used.
    pub fn reply(self, text: String, composition: &str) {
        self.conversation.say_composed(text, composition, self.usage);
    }
}
