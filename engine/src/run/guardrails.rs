//! Guardrails: checks that hold back the user's message or the model's reply, and are no failure when they fire.

use runthrough_results::EventKind;

use super::conversation::Conversation;
use super::evaluate::Resolved;
use super::stop::Flow;
use super::{Host, ModelReply};
use crate::trace::{Reply, Searchable};

const STOCK_REPLY: &str = "Sorry, we can't provide this response as it would violate our content policy.";

impl<H: Host> Conversation<'_, H> {
    /// Returns whether one fired, in which case the turn has its reply.
    pub async fn guard_input(&mut self) -> Flow<bool> {
        let text = std::mem::take(&mut self.turn.user_text);
        let replacement = self.guard(&text, true).await;
        self.turn.user_text = text;
        Ok(replacement?.map(|text| self.say_by_code(text, "guardrail".to_owned())).is_some())
    }

    pub async fn guard_output(&mut self, reply: &mut ModelReply) -> Flow {
        // A reply that only makes calls has no words to check.
        if reply.text.is_empty() && !reply.calls.is_empty() {
            return Ok(());
        }
        if let Some(text) = self.guard(&reply.text, false).await? {
            *reply = ModelReply { text, usage: reply.usage, ..ModelReply::default() };
        }
        Ok(())
    }

    /// What is said in place of `text`, by the first guardrail to fire.
    async fn guard(&mut self, text: &str, is_input: bool) -> Flow<Option<String>> {
        let guardrails = self.prompt_of(self.settings_state()).into_iter().flat_map(|prompt| &prompt.guardrails);
        for guardrail in guardrails.filter(|guardrail| if is_input { guardrail.on_input } else { guardrail.on_output })
        {
            let assertion = &guardrail.assertion;
            let check = assertion.check(&self.scope())?;
            let candidate = Reply { text: Searchable::new(text.to_owned()), ..Reply::default() };
            let finding = match self.resolve(assertion, &check, Some(&candidate)).await? {
                Resolved::Found(finding, _) => finding,
                Resolved::NoJudge(reason) => {
                    self.warn(format!("this guardrail was not applied: {reason}"), &assertion.span);
                    continue;
                }
            };
            if assertion.holds(&check, finding.score) {
                continue;
            }
            let direction = if is_input { "input" } else { "output" }.to_owned();
            self.emit(EventKind::Guardrail { guardrail: assertion.name.clone(), direction, blocked: text.to_owned() });
            return Ok(Some(match check.cuts_at.filter(|_| !is_input && !assertion.negated) {
                Some(length) if assertion.dialect.count_bytes => text[..text.floor_char_boundary(length)].to_owned(),
                Some(length) => crate::text::prefix(text, length).to_owned(),
                None => assertion.message.clone().unwrap_or_else(|| STOCK_REPLY.to_owned()),
            }));
        }
        Ok(None)
    }
}
