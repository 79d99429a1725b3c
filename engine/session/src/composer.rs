//! A session's part in a turn that a composition answers. Its steps and calls are in the trace, and not in
//! the messages.

use runthrough_lang::source::Span;
use runthrough_results::{Code, ComposedStep, EventKind, ToolCall, Usage};
use serde_json::Value;

use crate::{Conversation, Flow, Moment, Outside, Setting, ToolResult, calling, limits};

pub struct Composer<'a, 'c> {
    setting: Setting<'a>,
    conversation: &'c mut Conversation,

    usage: Usage,
}

impl<'a, 'c> Composer<'a, 'c> {
    pub(crate) fn new(setting: Setting<'a>, conversation: &'c mut Conversation) -> Self {
        Self { setting, conversation, usage: Usage::default() }
    }

    pub fn now(&self) -> Moment<'a, '_> {
        self.setting.at(self.conversation)
    }

    pub fn warn(&mut self, code: Code, message: String, at: &Span) {
        self.conversation.warn(code, message, at);
    }

    pub fn run_tool(&mut self, outside: &mut dyn Outside, name: &str, arguments: &Value) -> Flow<ToolResult> {
        let (setting, before) = (self.setting, self.conversation.saved().store.clone());
        let call = ToolCall { name: name.to_owned(), arguments: arguments.clone().into(), ..ToolCall::default() };
        let number = self.conversation.record_call(&call);
        limits::check_calls(self.now())?;
        let result = calling::run(setting, self.conversation, outside, number, arguments)?.result;
        calling::conclude(setting, self.conversation, number, result.clone(), &before);
        Ok(result)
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
