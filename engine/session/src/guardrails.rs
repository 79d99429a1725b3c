//! Guardrails: checks that hold back the user's message or the model's reply, and are no failure when they fire.

use std::sync::Arc;

use runthrough_lang::text::prefix;
use runthrough_results::{Code, EventKind};
use runthrough_spec::assert::Reads;
use runthrough_spec::trace::{Reply, Searchable};
use runthrough_wire::ModelReply;

use crate::{Conversation, Flow, Outside, Ruling, Setting, checks};

const STOCK_REPLY: &str = "Sorry, we can't provide this response as it would violate our content policy.";

/// Returns whether one fired, in which case the turn has its reply.
pub fn guard_input(setting: Setting<'_>, conversation: &mut Conversation, outside: &mut dyn Outside) -> Flow<bool> {
    let text = conversation.turn().user_text.clone();
    let Some(replacement) = guard(setting, conversation, outside, &text, true)? else { return Ok(false) };
    conversation.say_by_code(replacement, "guardrail".to_owned());
    Ok(true)
}

pub fn guard_output(
    setting: Setting<'_>,
    conversation: &mut Conversation,
    outside: &mut dyn Outside,
    reply: &mut ModelReply,
) -> Flow {
    // A reply that only makes calls has no words to check.
    if reply.text.is_empty() && !reply.calls.is_empty() {
        return Ok(());
    }
    if let Some(text) = guard(setting, conversation, outside, &reply.text, false)? {
        *reply = ModelReply { text, usage: reply.usage, ..ModelReply::default() };
    }
    Ok(())
}

/// What is said in place of `text`, by the first guardrail to fire.
fn guard(
    setting: Setting<'_>,
    conversation: &mut Conversation,
    outside: &mut dyn Outside,
    text: &str,
    is_input: bool,
) -> Flow<Option<String>> {
    let now = setting.at(conversation);
    let guardrails = now.prompt_of(now.settings_state()).into_iter().flat_map(|prompt| &prompt.guardrails);
    for guardrail in guardrails.filter(|guardrail| if is_input { guardrail.on_input } else { guardrail.on_output }) {
        let (assertion, now) = (&guardrail.assertion, setting.at(conversation));
        let check = checks::fill_in(now, assertion)?;
        let candidate = Arc::new(Reply { text: Searchable::new(text.to_owned()), ..Reply::default() });
        let finding = match checks::apply(now, outside, assertion, &check, Some(&candidate), &Reads::new(false))? {
            Ruling::Found(finding, _) => finding,
            Ruling::NoJudge(reason) => {
                conversation.warn(
                    if setting.suite.judges.is_empty() { Code::UnusedGuardrail } else { Code::Unavailable },
                    format!("this guardrail was not applied: {reason}"),
                    &assertion.span,
                );
                continue;
            }
        };
        if assertion.holds(&check, finding.score) {
            continue;
        }
        let direction = if is_input { "input" } else { "output" }.to_owned();
        conversation.emit(EventKind::Guardrail {
            guardrail: assertion.name.clone(),
            direction,
            blocked: text.to_owned(),
        });
        let may_cut = !is_input && !assertion.negated;
        return Ok(Some(match check.cuts_at {
            Some(cut) if may_cut => prefix(&text[..text.floor_char_boundary(cut.bytes)], cut.characters).to_owned(),
            _ => assertion.message.clone().unwrap_or_else(|| STOCK_REPLY.to_owned()),
        }));
    }
    Ok(None)
}
