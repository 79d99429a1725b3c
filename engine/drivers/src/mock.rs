//! Mock providers: replies numbered by model call.

use runthrough_spec::composition::CompositionStep;
use std::collections::BTreeSet;
use std::sync::Arc;

use runthrough_lang::text::recent;
use runthrough_results::{Code, Message, Role, Usage};
use runthrough_session::{Flow, Moment, Request, Session, Stop};
use runthrough_spec::{MockEntry, MockFile, MockScript, Provider};
use runthrough_wire::ModelReply;

use crate::{Heard, Model, Services};

const BYTES_IN_A_TOKEN: u64 = 4;
const DOLLARS_A_TOKEN: f64 = 0.000_01;

pub struct Mock<'a> {
    provider: &'a Provider,
    file: Option<&'a MockFile>,
    history: Counts,
    used: BTreeSet<u32>,
}

/// Running counts of the messages, so that a long history is not read again for each call.
#[derive(Default)]
struct Counts {
    counted: usize,
    users: u32,
    assistants: u32,
    has_results: bool,
    bytes: u64,
}

impl Counts {
    fn catch_up(&mut self, messages: &[Arc<Message>]) {
        for message in &messages[self.counted..] {
            self.bytes += message.text.len() as u64;
            match message.role {
                Role::User => self.users += 1,
                Role::Assistant => self.assistants += 1,
                Role::Tool => self.has_results = true,
            }
        }
        self.counted = messages.len();
    }
}

impl<'a> Mock<'a> {
    pub fn new(provider: &'a Provider, file: Option<&'a MockFile>) -> Self {
        Self { provider, file, history: Counts::default(), used: BTreeSet::new() }
    }

    fn no_reply(&self, now: Moment<'_, '_>, number: u32) -> Stop {
        let (id, turn) = (now.setting.scenario.written_id(), now.conversation.turns_played());
        let message = match self.file {
            Some(file) => format!(
                "{} has no entry {number} for `{id}`, which turn {turn} needs, and no `defaultResponse`",
                file.span.file.path
            ),
            None => {
                format!("the mock provider `{}` has no `mock_config`, so turn {turn} has no reply", self.provider.id)
            }
        };
        Stop::broken(Code::MissingStep, message, now.here())
    }
}

impl<'a> Model<'a> for Mock<'a> {
    fn reply(
        &mut self,
        session: &mut Session<'a>,
        request: &Request<'a>,
        services: &mut Services<'a, '_>,
    ) -> Flow<Heard<'a>> {
        self.history.catch_up(&session.conversation().saved().messages);
        let Counts { users, assistants, has_results, bytes, .. } = self.history;
        let with_tools = !request.tools.is_empty() || has_results;
        let number = if with_tools { users.max(assistants) + u32::from(has_results) } else { users };
        self.used.insert(number);

        let scenario = session.now().setting.scenario.written_id();
        let Some((text, entry)) = self.file.and_then(|file| reply_in(file, None, scenario, number)) else {
            let hint =
                with_tools.then(|| "entries count model calls, so each round of tool calls takes one".to_owned());
            return Err(self.no_reply(session.now(), number).hint(hint));
        };
        let calls = match entry {
            Some(entry) if with_tools => entry.tool_calls(),
            Some(entry) if !entry.calls.is_empty() => {
                let message = "these tool calls are not made, as the prompt offers no tool";
                session.warn(Code::NoEffect, message.to_owned(), &entry.span);
                Vec::new()
            }
            _ => Vec::new(),
        };

        let usage = usage_of(bytes + request.prompt.len() as u64, text);
        services.spend(&usage);
        let reply = ModelReply { text: text.to_owned(), calls, usage, ..ModelReply::default() };
        Ok(Heard { reply, origin: entry.map(|entry| &entry.span) })
    }

    fn end_run(&mut self, session: &mut Session<'a>) {
        let id = session.now().setting.scenario.written_id();
        let entries = self.file.and_then(|file| file.scenarios.get(id)).into_iter().flat_map(|script| &script.entries);
        let unused: Vec<_> = entries.filter(|(number, _)| !self.used.contains(number)).collect();
        if let Some((_, first)) = unused.first() {
            let numbers = recent(&unused, ", ", "", |(number, _)| number.to_string());
            session.warn(Code::UnusedMock, format!("`{id}` leaves mock entries unused: {numbers}"), &first.span);
        }
    }
}

fn usage_of(bytes_asked: u64, reply: &str) -> Usage {
    let tokens = |bytes: u64, stock| if bytes < BYTES_IN_A_TOKEN { stock } else { bytes / BYTES_IN_A_TOKEN };
    let (input_tokens, output_tokens) = (tokens(bytes_asked, 10), tokens(reply.len() as u64, 20));
    let cost_usd = Some((input_tokens + output_tokens) as f64 * DOLLARS_A_TOKEN);
    Usage { input_tokens, output_tokens, cost_usd, latency_ms: 0 }
}

/// A step of a composition gets the same reply in every turn and round.
pub fn reply_to_step(
    now: Moment<'_, '_>,
    file: Option<&MockFile>,
    step: &CompositionStep,
    prompt: &str,
    messages: &[Arc<Message>],
) -> Flow<ModelReply> {
    let id = now.setting.scenario.written_id();
    let script = file.and_then(|file| file.scenarios.get(id));
    let entry = script.and_then(|script| script.steps.get(&step.id));
    let default = script.and_then(|script| script.default.as_ref()).or_else(|| file?.default.as_ref());
    let text = entry.map(|entry| &entry.text).or(default).ok_or_else(|| {
        let message = format!("the mock has no `scenarios.{id}.steps.{}`, and no `defaultResponse`", step.id);
        Stop::broken(Code::MissingStep, message, &step.span)
    })?;
    let asked = prompt.len() + messages.iter().map(|message| message.text.len()).sum::<usize>();
    let calls = entry.map(MockEntry::tool_calls).unwrap_or_default();
    Ok(ModelReply { text: text.clone(), calls, usage: usage_of(asked as u64, text), ..ModelReply::default() })
}

pub fn persona_line(session: &mut Session<'_>, provider: &Provider, file: Option<&MockFile>, persona: &str) -> String {
    let now = session.now();
    let number = now.conversation.trace().replies().iter().filter(|reply| !reply.text.is_empty()).count() as u32 + 1;
    if let Some((text, _)) =
        file.and_then(|file| reply_in(file, Some(persona), now.setting.scenario.written_id(), number))
    {
        return text.to_owned();
    }
    let message = format!("the mock has no line for the persona `{persona}`, so it says a stock one");
    session.warn(Code::MissingStep, message, now.here());
    format!("Mock response for provider {} model {}", provider.id, provider.model)
}

fn reply_in<'a>(
    file: &'a MockFile,
    persona: Option<&str>,
    scenario: &str,
    number: u32,
) -> Option<(&'a str, Option<&'a MockEntry>)> {
    let scripts = [persona.and_then(|persona| file.personas.get(persona)), file.scenarios.get(scenario)];
    let scripted = scripts.into_iter().flatten().find_map(|script| look_up(script, number));
    scripted.or(file.default.as_deref().map(|text| (text, None)))
}

/// The entry with that number, or else the script's default text.
fn look_up(script: &MockScript, number: u32) -> Option<(&str, Option<&MockEntry>)> {
    match script.entries.get(&number) {
        Some(entry) => Some((&entry.text, Some(entry))),
        None => script.default.as_deref().map(|text| (text, None)),
    }
}
