//! The text in a part of a request that is no plain text: a document, a search result, a file.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::log::first_of;

/// These say what a part is, or hold bytes that no model reads as words.
const LABELS: [&str; 10] = [
    "type",
    "id",
    "media_type",
    "mimeType",
    "mime_type",
    "format",
    "detail",
    "cache_control",
    "signature",
    "encrypted_content",
];

pub fn texts(part: &Value) -> Vec<String> {
    match part {
        Value::String(text) => match text.strip_prefix("data:").and_then(|url| url.split_once(";base64,")) {
            Some((_, data)) => Vec::from_iter(decoded(data)),
            None => vec![text.clone()],
        },
        Value::Array(parts) => parts.iter().flat_map(texts).collect(),
        Value::Object(fields) => {
            let is_encoded =
                part["type"] == "base64" || !first_of(part, &["mimeType", "mime_type", "format"]).is_null();
            let of_field = |(key, value): (&String, &Value)| match value.as_str() {
                Some(data) if is_encoded && key == "data" => Vec::from_iter(decoded(data)),
                _ => texts(value),
            };
            fields.iter().filter(|(key, _)| !LABELS.contains(&key.as_str())).flat_map(of_field).collect()
        }
        _ => Vec::new(),
    }
}

/// `None` for a picture, a sound or any other file that is not text.
fn decoded(data: &str) -> Option<String> {
    // Gemini's clients use the alphabet for URLs.
    String::from_utf8(BASE64_STANDARD.decode(data.replace('-', "+").replace('_', "/")).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_encoded_text_file_is_text_and_a_picture_is_not() {
        assert_eq!(texts(&json!({"inlineData": {"mimeType": "text/plain", "data": "NDExMQ=="}})), ["4111"]);
        assert_eq!(texts(&json!({"type": "input_file", "file_data": "data:text/csv;base64,NDExMQ=="})), ["4111"]);
        assert!(texts(&json!({"type": "image", "source": {"type": "base64", "data": "/9j/4A=="}})).is_empty());
    }
}
