//! Plays a turn of a transcript into the trace.

use runthrough_results::{EdgeKind, EventKind, Role, ToolErrorKind};

use super::{Reported, parse_result};
use crate::model::{Speaker, TRANSITION, Turn};
use crate::run::Host;
use crate::run::conversation::Conversation;
use crate::run::stop::{Flow, Stop};
use crate::transcript::Entry;

impl<'a, H: Host> Conversation<'a, H> {
    pub async fn play_transcript_turn(&mut self, turn: &'a Turn, entries: &[Entry]) -> Flow {
        self.begin_turn(turn)?;
        if self.turns_played == 1 {
            self.survey_transcript();
        }
        let mut played = Ok(());
        for entry in entries {
            played = played.and(self.take_entry(turn, entry));
        }
        self.check_turn(turn, played.and_then(|()| self.check_call_limits())).await
    }

    /// A transcript shows a path only if its model moved by calling the transition tool.
    fn survey_transcript(&mut self) {
        let entries = self.scenario.turns.iter().flat_map(|turn| match &turn.speaker {
            Speaker::Transcript(entries) => &entries[..],
            _ => &[],
        });
        let path = self.suite.workflow.is_some()
            && entries.clone().flat_map(|entry| &entry.message.calls).any(|call| call.name == TRANSITION);
        // Only PromptArena's results hold usage, and only they would show a guardrail that fired.
        let usage = entries.clone().any(|entry| entry.usage != Default::default());
        let guardrails = usage || entries.into_iter().any(|entry| !entry.guardrails.is_empty());
        self.outside().reported = Reported { path, calls: true, usage, guardrails, ..Reported::default() };
    }

    fn take_entry(&mut self, turn: &Turn, Entry { message, usage, guardrails }: &Entry) -> Flow {
        self.session.messages.push(message.clone());
        match message.role {
            Role::User => self.emit(EventKind::User {
                text: message.text.clone(),
                label: turn.label.clone(),
                now: None,
                persona: None,
            }),
            Role::Assistant => {
                for guardrail in guardrails {
                    self.emit(EventKind::Guardrail {
                        guardrail: guardrail.clone(),
                        direction: "output".to_owned(),
                        blocked: String::new(),
                    });
                }
                self.emit(EventKind::Assistant { text: message.text.clone(), prompt: None, by: None, usage: *usage });
                for call in &message.calls {
                    let number = self.record_call(call);
                    self.outside().await_result(&call.id, number);
                }
            }
            Role::Tool => {
                let Some(number) = self.outside().take_awaiting(message.call_id.as_deref().unwrap_or_default()) else {
                    return Err(Stop::broken("the transcript has a tool's result that answers no call", &turn.span));
                };
                self.record_result(
                    number,
                    parse_result(&message.text),
                    message.is_error.then_some(ToolErrorKind::Failed),
                );
                if !message.is_error {
                    return self.take_transition(number, turn);
                }
            }
        }
        Ok(())
    }

    fn take_transition(&mut self, number: u32, turn: &Turn) -> Flow {
        let call = self
            .trace
            .calls
            .get(number as usize - 1)
            .filter(|call| call.name == TRANSITION && self.suite.workflow.is_some());
        let Some(event) = call.and_then(|call| call.arguments["event"].as_str()).map(str::to_owned) else {
            return Ok(());
        };
        match self.propose(EdgeKind::Event, &event, None)? {
            Ok(pending) => {
                self.commit(pending);
                Ok(())
            }
            Err(reason) => {
                self.refuse(Some(&event), &reason);
                Err(Stop::failed(
                    format!("the transcript makes a move that the workflow does not allow: {reason}"),
                    &turn.span,
                ))
            }
        }
    }
}
