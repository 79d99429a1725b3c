//! Notices requests that do not follow from one another, as steps with no `for` then answer them by chance.

use runthrough_lang::text::{prefix, quote};
use runthrough_spec::ScriptedStep;
use runthrough_wire::{ModelReply, ServedRequest};

const SHOWN_CHARS: usize = 50;

#[derive(Default)]
pub struct Overlap {
    turn: u32,
    /// A line for each request of the turn that got a step with no `for`.
    answered: Vec<String>,
    last_reply: Option<ModelReply>,
    is_suspected: bool,
}

impl Overlap {
    pub fn note(&mut self, turn: u32, request: &ServedRequest, step: &ScriptedStep, reply: &ModelReply) {
        if turn != self.turn {
            *self = Self { turn, ..Self::default() };
        }
        if step.only_for.is_some() || step.error.is_some() {
            return;
        }
        // Whether two requests were really under way at once depends on timing, and the results must not.
        self.is_suspected |= self.last_reply.replace(reply.clone()).is_some_and(|last| !builds_on(request, &last));
        let last_text = request.messages.last().map_or("", |message| &message.text);
        let [system, last] = [&*request.system, last_text].map(|text| quote(prefix(text, SHOWN_CHARS)));
        self.answered.push(format!(
            "  the request with the system text {system} and the last message {last} got the step at {}",
            step.span
        ));
    }

    pub fn describe(&self, turn: u32) -> Option<String> {
        let advice = "if the agent makes these requests at the same time, put one under `side_requests`, or give their steps a `for`:";
        (self.is_suspected && turn == self.turn).then(|| format!("{advice}\n{}", self.answered.join("\n")))
    }
}

fn builds_on(request: &ServedRequest, reply: &ModelReply) -> bool {
    request.messages.iter().any(|message| match reply.calls.first() {
        Some(call) => message.calls.iter().any(|own| own.name == call.name) || message.text.contains(&call.name),
        None => message.text.contains(&reply.text),
    })
}
