//! Tells a request that an earlier session left under way, such as one for a title, from those of the present one.
//! A process has one address for its model, so only the user's words in a request can say whose it is.

use std::collections::VecDeque;

use serde_json::Value;

const REMEMBERED_MESSAGES: usize = 256;
/// A shorter message could be a part of any text by chance, so it counts only if it is the whole text.
const TELLING_CHARS: usize = 10;

#[derive(Default)]
pub struct Earlier {
    /// The user's messages.
    before: VecDeque<String>,
    now: Vec<String>,
}

impl Earlier {
    pub fn begin_session(&mut self) {
        self.before.extend(self.now.drain(..));
        self.before.drain(..self.before.len().saturating_sub(REMEMBERED_MESSAGES));
    }

    pub fn note_sent(&mut self, line: &Value) {
        self.now.extend(line["user"].as_str().map(str::trim).filter(|text| !text.is_empty()).map(str::to_owned));
    }

    /// Whether the request has a message of an earlier session, and none of this one.
    pub fn made(&self, request: &str) -> bool {
        if self.before.is_empty() {
            return false;
        }
        let request: Value = serde_json::from_str(request).unwrap_or_default();
        let tells = |text: &str, message: &String| match message.chars().count() {
            TELLING_CHARS.. => text.contains(message),
            _ => text.trim() == message,
        };
        let has_present = any_text(&request, &|text| self.now.iter().any(|message| text.contains(message)));
        !has_present && any_users_text(&request, &|text| self.before.iter().any(|message| tells(text, message)))
    }
}

/// A system prompt is left out, as its examples may be what another scenario says.
fn any_users_text(request: &Value, fits: &dyn Fn(&str) -> bool) -> bool {
    ["messages", "input", "contents"].iter().any(|key| match &request[key] {
        Value::Array(messages) => messages.iter().any(|message| message["role"] == "user" && any_text(message, fits)),
        text => any_text(text, fits),
    })
}

fn any_text(value: &Value, fits: &dyn Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => fits(text),
        Value::Array(items) => items.iter().any(|item| any_text(item, fits)),
        Value::Object(fields) => fields.values().any(|field| any_text(field, fits)),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_earlier(before: &str, now: &str, request: Value) -> bool {
        let mut earlier = Earlier::default();
        earlier.note_sent(&json!({"user": before}));
        earlier.begin_session();
        earlier.note_sent(&json!({"user": now}));
        earlier.made(&request.to_string())
    }

    fn chat(role: &str, text: &str) -> Value {
        json!({"messages": [{"role": role, "content": text}]})
    }

    #[test]
    fn a_request_with_only_an_earlier_message_is_the_earlier_sessions_in_every_api() {
        let text = "Give a title to: Where is \"A1\"?";
        let parts = json!({"contents": [{"role": "user", "parts": [{"text": text}]}]});
        for request in [chat("user", text), json!({"input": text}), parts] {
            assert!(is_earlier("Where is \"A1\"?", "Cancel it.", request));
        }
    }

    #[test]
    fn a_request_that_may_be_this_sessions_is_let_through() {
        assert!(!is_earlier("Where is my order?", "Cancel it.", chat("user", "Where is my order? Cancel it.")));
        assert!(!is_earlier("Where is my order?", "Where is my order?", chat("user", "Where is my order?")));
        assert!(!is_earlier("Where is my order?", "Cancel it.", chat("system", "For example: Where is my order?")));
        assert!(!is_earlier("Hi", "Cancel it.", chat("user", "History: none")));
    }
}
