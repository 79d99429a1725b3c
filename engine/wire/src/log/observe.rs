//! The entries of a log as observations.

use runthrough_results::{Approval, Role};

use super::Entry;
use crate::observation::{Progress, Seen, SeenCall, Telling};
use crate::parse_result;

pub fn observations(entry: &Entry) -> Vec<Seen> {
    let message = &entry.message;
    match message.role {
        Role::User => vec![Seen::User { text: message.text.clone(), persona: None }],
        Role::Assistant => {
            let guardrails = entry.guardrails.iter().cloned().map(|name| Seen::Guardrail {
                name,
                direction: "output".to_owned(),
                blocked: String::new(),
            });
            let calls = message.calls.iter().map(|call| {
                Seen::Call(SeenCall {
                    id: Some(call.id.clone()).filter(|id| !id.is_empty()),
                    name: Some(call.name.clone()),
                    arguments: Some(call.arguments.clone()).filter(|arguments| !arguments.is_null()),
                    telling: entry.telling,
                    ..SeenCall::default()
                })
            });
            let said = Seen::Said { text: message.text.clone(), usage: entry.usage };
            let speaker = entry.agent.clone().map(Seen::Speaker).into_iter();
            speaker
                .chain(guardrails)
                .chain([said])
                .chain(calls)
                .chain(entry.flaw.clone().map(Seen::Unfinished))
                .collect()
        }
        Role::Tool => {
            let is_span_with_content = entry.telling == Telling::ToolSpan && entry.arguments.is_some();
            let progress = match entry.approval {
                Some(Approval::Awaiting) => Progress::Awaiting,
                Some(Approval::Approved) => Progress::Approved,
                Some(Approval::Denied) => Progress::Denied,
                // It would show the result as it shows the arguments. The Agents SDK opens one for a call that waits.
                None if entry.lacks_result && !message.is_error && is_span_with_content => Progress::Proposed,
                None if entry.lacks_result && !message.is_error => Progress::Ran,
                None => Progress::ended(parse_result(&message.text), message.is_error),
            };
            let (id, name) = (message.call_id.clone(), entry.tool.clone());
            vec![Seen::Call(SeenCall {
                id,
                name,
                arguments: entry.arguments.clone(),
                progress,
                telling: entry.telling,
                ..SeenCall::default()
            })]
        }
    }
}
