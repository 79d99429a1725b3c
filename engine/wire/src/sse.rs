//! Server-sent events.

use serde_json::{Value, json};

use crate::parse_result;

/// Each event is named by its `type` or `event_type`, if it has one.
pub fn write(events: &[Value]) -> String {
    let name = |event: &Value| {
        event["type"]
            .as_str()
            .or(event["event_type"].as_str())
            .map(|name| format!("event: {name}\n"))
            .unwrap_or_default()
    };
    events.iter().map(|event| format!("{}data: {event}\n\n", name(event))).collect()
}

/// The data of each event. An event's name is added to it as `event`.
pub fn read(stream: &str) -> Vec<Value> {
    let read_event = |block: &str| {
        let field = |name: &'static str| {
            block
                .lines()
                .filter_map(move |line| line.strip_prefix(name))
                .map(|value| value.strip_prefix(' ').unwrap_or(value))
        };
        let text = field("data:").collect::<Vec<_>>().join("\n");
        if text == "[DONE]" || field("data:").chain(field("event:")).next().is_none() {
            return None;
        }
        // A piece of a reply such as `42` is text, and must join the others.
        let data =
            Some(parse_result(&text)).filter(|data| !data.is_number() && !data.is_boolean()).unwrap_or(text.into());
        Some(match (field("event:").next_back(), data) {
            (None, data) => data,
            (Some(name), Value::Object(mut fields)) if fields.get("event").is_none_or(|own| own == name) => {
                fields.insert("event".to_owned(), name.into());
                fields.into()
            }
            (Some(name), data) => json!({"event": name, "data": data}),
        })
    };
    stream.replace("\r\n", "\n").split("\n\n").filter_map(read_event).collect()
}
