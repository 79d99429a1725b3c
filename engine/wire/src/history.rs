//! What vendors demand of a request's messages.

use std::collections::BTreeSet;
use std::sync::Arc;

use runthrough_results::{Message, Role, ToolCall};
use serde_json::Value;

use crate::Api;

/// Each call has one result, and each result a call. Only Responses lets other messages come between them.
pub fn check(api: Api, messages: &[Arc<Message>]) -> Result<(), String> {
    let unanswered = |call: &ToolCall| Err(format!("the call `{}` to `{}` has no result after it", call.id, call.name));
    let (mut open, mut seen) = (Vec::<&ToolCall>::new(), BTreeSet::new());
    for (index, message) in messages.iter().enumerate() {
        if message.role == Role::Tool {
            let id = message.call_id.as_deref().unwrap_or_default();
            let position = open.iter().position(|call| call.id == id);
            open.remove(
                position.ok_or_else(|| format!("the result for `{id}` answers no call that is waiting for one"))?,
            );
            continue;
        }
        // Anthropic and Gemini join neighbours of one role.
        let is_joined = api != Api::OpenAi
            && message.role == Role::Assistant
            && index > 0
            && messages[index - 1].role == Role::Assistant;
        if let Some(call) = open.first()
            && api != Api::OpenAiResponses
            && !is_joined
        {
            return unanswered(call);
        }
        if let Some(call) = message.calls.iter().find(|call| !seen.insert(&call.id))
            && api == Api::Anthropic
        {
            return Err(format!("two calls have the id `{}`", call.id));
        }
        open.extend(&message.calls);
    }
    open.first().map_or(Ok(()), |call| unanswered(call))
}

/// How many signed or encrypted blocks the messages carry back to the model.
pub fn signed_blocks(messages: &[Arc<Message>]) -> usize {
    fn count(value: &Value) -> usize {
        let is_signed = |key: &str| value[key].as_str().is_some_and(|text| !text.is_empty());
        match value {
            Value::Array(items) => items.iter().map(count).sum(),
            _ if ["signature", "thoughtSignature", "thought_signature", "encrypted_content", "data"]
                .into_iter()
                .any(is_signed) =>
            {
                1
            }
            Value::Object(map) => map.values().map(count).sum(),
            _ => 0,
        }
    }
    let opaque =
        messages.iter().flat_map(|message| message.calls.iter().map(|call| &call.opaque).chain([&message.opaque]));
    opaque.map(count).sum()
}
