//! A whole answer as the events of a stream.

use serde_json::{Value, json};

use crate::parts::{pieces, take_pieces};

pub fn events(whole: &Value) -> Vec<Value> {
    let mut opening = whole.clone();
    let blocks = std::mem::replace(&mut opening["content"], json!([]));
    let stop_reason = opening["stop_reason"].take();
    let mut events = vec![json!({"type": "message_start", "message": opening})];
    for (index, mut block) in blocks.as_array().into_iter().flatten().cloned().enumerate() {
        let (kind, field, parts) = match block["type"].as_str() {
            Some("text") => ("text_delta", "text", take_pieces(&mut block["text"])),
            Some("thinking") => ("thinking_delta", "thinking", take_pieces(&mut block["thinking"])),
            Some("tool_use" | "server_tool_use" | "mcp_tool_use") => (
                "input_json_delta",
                "partial_json",
                pieces(&std::mem::replace(&mut block["input"], json!({})).to_string()),
            ),
            _ => ("", "", Vec::new()),
        };
        let signature = block.get_mut("signature").map(|signature| std::mem::replace(signature, "".into()));
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.extend(
            parts.into_iter().map(
                |part| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: part}}),
            ),
        );
        let signed = signature.map(|signature| json!({"type": "signature_delta", "signature": signature}));
        events.extend(signed.map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop_reason, "stop_sequence": whole["stop_sequence"]}, "usage": whole["usage"]}));
    events.push(json!({"type": "message_stop"}));
    events
}
