//! Conversations that already happened, in other tools' formats.

mod arena;
pub mod openai;

use runthrough_results::{Message, Role, Usage};
use serde_json::Value;

use crate::yaml::Node;

/// One message of a transcript.
#[derive(Clone, Debug, Default)]
pub struct Entry {
    pub message: Message,
    pub usage: Usage,
    /// The guardrails that fired on it.
    pub guardrails: Vec<String>,
}

/// Reads an OpenAI message list or a PromptArena result, as turns. Each has one user message; the first also has
/// whatever came before it.
pub fn read(root: Node<'_>) -> Option<Vec<Vec<Entry>>> {
    let holder = root.peek("spec").unwrap_or(root);
    let messages = ["messages", "Messages"].into_iter().find_map(|key| holder.peek(key)).unwrap_or(root);
    if !messages.is_list() {
        return root.refuse("a transcript is a list of OpenAI messages, or a PromptArena result with `Messages`");
    }
    let mut turns = vec![Vec::<Entry>::new()];
    let has_user = |turn: &[Entry]| turn.iter().any(|entry| entry.message.role == Role::User);
    for entry in messages.items().filter_map(entry) {
        if entry.message.role == Role::User && turns.last().is_some_and(|turn| has_user(turn)) {
            turns.push(Vec::new());
        }
        turns.last_mut()?.push(entry);
    }
    let has_reply = turns.iter().flatten().any(|entry| entry.message.role == Role::Assistant);
    if has_user(&turns[0]) && has_reply {
        Some(turns)
    } else {
        messages.refuse("the transcript needs a user's message and a reply")
    }
}

/// `None` for a system message too, which is no part of the conversation.
fn entry(node: Node<'_>) -> Option<Entry> {
    let role = node.peek("role").or_else(|| node.refuse("this message has no `role`"))?;
    let roles = [("user", true), ("assistant", true), ("tool", true), ("system", false), ("developer", false)];
    role.choice("role", &roles).filter(|is_spoken| *is_spoken)?;
    let mut written = node.object()?;
    if let Some(text) =
        node.peek("content").filter(|content| !content.tree.is_null()).and_then(|content| content.tree.text())
    {
        written["content"] = text.into();
    }
    if written["content"].is_object() && written["role"] == "tool" {
        written["content"] = runthrough_results::json::compact(&written["content"]).into();
    }
    if written["content"].is_object() || !(written["tool_calls"].is_array() || written["tool_calls"].is_null()) {
        return node.refuse("a message's `content` is text or a list of parts, and its `tool_calls` a list");
    }
    let has_other_calls = |part: &Value| part["type"] == "tool_use" || part["type"] == "tool_result";
    if !written["function_call"].is_null()
        || written["content"].as_array().is_some_and(|parts| parts.iter().any(has_other_calls))
    {
        return node.refuse("this message's tool calls are not in OpenAI's `tool_calls` form, so they would be missed");
    }
    let (usage, guardrails) = (arena::usage(&written), arena::guardrails(&written));
    let is_error = arena::to_openai(&mut written);
    let message =
        openai::read_message(&written).or_else(|| node.refuse("this message has a tool call with no name"))?;
    Some(Entry { message: Message { is_error, opaque: Value::Null, ..message }, usage, guardrails })
}
