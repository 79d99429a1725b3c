//! Mock providers: replies numbered by model call.

use std::collections::BTreeSet;

use runthrough_results::{Role, Usage};

use super::conversation::Conversation;
use super::stop::{Flow, Stop};
use super::{Host, ModelReply};
use crate::model::{MockEntry, MockFile, MockScript, Provider, ProviderKind};
use crate::source::Span;

const BYTES_IN_A_TOKEN: u64 = 4;
const DOLLARS_A_TOKEN: f64 = 0.000_01;

/// Running counts of the history, so that a long one is not read again for each call.
#[derive(Default)]
pub(super) struct MockCursor {
    counted: usize,
    users: u32,
    assistants: u32,
    has_results: bool,
    bytes: u64,
    used: BTreeSet<u32>,
}

/// The entry with that number, or else the script's default text.
fn look_up(script: Option<&MockScript>, number: u32) -> Option<(&str, Option<&MockEntry>)> {
    let script = script?;
    script
        .entries
        .get(&number)
        .map(|entry| (entry.text.as_str(), Some(entry)))
        .or(script.default.as_deref().map(|text| (text, None)))
}

impl MockFile {
    fn reply(&self, persona: Option<&str>, scenario: &str, number: u32) -> Option<(&str, Option<&MockEntry>)> {
        let own = persona.and_then(|persona| self.personas.get(persona));
        look_up(own.map(|script| &**script), number)
            .or_else(|| look_up(self.scenarios.get(scenario).map(|script| &**script), number))
            .or(self.default.as_deref().map(|text| (text, None)))
    }
}

impl<'a, H: Host> Conversation<'a, H> {
    pub fn ask_agent_mock(
        &mut self,
        provider: &Provider,
        file: Option<&'a MockFile>,
        system: &str,
        has_tools: bool,
    ) -> Flow<(ModelReply, Option<&'a Span>)> {
        let cursor = &mut self.mock;
        for message in &self.session.messages[cursor.counted..] {
            cursor.bytes += message.text.len() as u64;
            match message.role {
                Role::User => cursor.users += 1,
                Role::Assistant => cursor.assistants += 1,
                Role::Tool => cursor.has_results = true,
            }
        }
        cursor.counted = self.session.messages.len();
        let with_tools = has_tools || cursor.has_results;
        let number =
            if with_tools { cursor.users.max(cursor.assistants) + u32::from(cursor.has_results) } else { cursor.users };
        cursor.used.insert(number);
        let input_tokens = (cursor.bytes + system.len() as u64) / BYTES_IN_A_TOKEN;
        let Some((text, entry)) = file.and_then(|file| file.reply(None, &self.scenario.id, number)) else {
            let (id, turn) = (&self.scenario.id, self.turns_played);
            let message = match file {
                Some(file) => format!(
                    "{} has no entry {number} for `{id}`, which turn {turn} needs, and no `defaultResponse`",
                    file.span.file.path
                ),
                None => {
                    format!("the mock provider `{}` has no `mock_config`, so turn {turn} has no reply", provider.id)
                }
            };
            let hint =
                with_tools.then(|| "entries count model calls, so each round of tool calls takes one".to_owned());
            return Err(Stop::broken(message, self.here()).hint(hint));
        };
        if let Some(entry) = entry.filter(|entry| !with_tools && !entry.calls.is_empty()) {
            self.warn("these tool calls are not made, as the prompt offers no tool".to_owned(), &entry.span);
        }
        let calls = entry.filter(|_| with_tools).map(|entry| entry.calls.clone()).unwrap_or_default();
        let or_else = |tokens: u64, stock| if tokens == 0 { stock } else { tokens };
        let (input_tokens, output_tokens) =
            (or_else(input_tokens, 10), or_else(text.len() as u64 / BYTES_IN_A_TOKEN, 20));
        let cost_usd = Some((input_tokens + output_tokens) as f64 * DOLLARS_A_TOKEN);
        let usage = Usage { input_tokens, output_tokens, cost_usd, latency_ms: 0 };
        self.usage.add(&usage);
        Ok((
            ModelReply { text: text.to_owned(), calls, usage, ..ModelReply::default() },
            entry.map(|entry| &entry.span),
        ))
    }

    pub fn ask_persona_mock(&mut self, provider: &Provider, file: Option<&MockFile>, persona: &str) -> String {
        let number = self.trace.replies.iter().filter(|reply| !reply.text.is_empty()).count() as u32 + 1;
        if let Some((text, _)) = file.and_then(|file| file.reply(Some(persona), &self.scenario.id, number)) {
            return text.to_owned();
        }
        self.warn(format!("the mock has no line for the persona `{persona}`, so it says a stock one"), self.here());
        format!("Mock response for provider {} model {}", provider.id, provider.model)
    }

    pub fn warn_of_unused_mocks(&mut self) {
        let Some(ProviderKind::Mock(Some(file))) = self.job.target.provider().map(|provider| &provider.kind) else {
            return;
        };
        let entries = file.scenarios.get(&self.scenario.id).into_iter().flat_map(|script| &script.entries);
        let unused: Vec<_> = entries.filter(|(number, _)| !self.mock.used.contains(number)).collect();
        if let Some((_, first)) = unused.first() {
            let numbers = crate::text::recent(&unused, ", ", "", |(number, _)| number.to_string());
            self.warn(format!("`{}` leaves mock entries unused: {numbers}", self.scenario.id), &first.span);
        }
    }
}
