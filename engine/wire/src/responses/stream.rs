//! A whole response as the events of a stream.

use serde_json::{Value, json};

use crate::parts::{items, take_pieces};

pub fn events(whole: &Value) -> Vec<Value> {
    let mut opening = whole.clone();
    (opening["status"], opening["output"], opening["usage"]) = ("in_progress".into(), json!([]), Value::Null);
    let mut events = vec![
        json!({"type": "response.created", "response": opening}),
        json!({"type": "response.in_progress", "response": opening}),
    ];
    for (index, item) in items(&whole["output"]).enumerate() {
        for mut event in item_events(item) {
            event["output_index"] = index.into();
            if event.get("item").is_none() {
                event["item_id"] = item["id"].clone();
            }
            events.push(event);
        }
    }
    events.push(json!({"type": "response.completed", "response": whole}));
    events.iter_mut().enumerate().for_each(|(number, event)| event["sequence_number"] = number.into());
    events
}

fn item_events(item: &Value) -> Vec<Value> {
    let (mut opening, mut between) = (item.clone(), Vec::new());
    if item["type"] == "message" {
        (opening["content"], opening["status"]) = (json!([]), "in_progress".into());
        between.extend(items(&item["content"]).enumerate().flat_map(|(index, part)| part_events(index, part)));
    } else if item["type"] == "function_call" {
        opening["status"] = "in_progress".into();
        let pieces = take_pieces(&mut opening["arguments"]).into_iter();
        between.extend(pieces.map(|piece| json!({"type": "response.function_call_arguments.delta", "delta": piece})));
        between.push(json!({"type": "response.function_call_arguments.done", "name": item["name"], "arguments": item["arguments"]}));
    }
    let ends = [
        json!({"type": "response.output_item.added", "item": opening}),
        json!({"type": "response.output_item.done", "item": item}),
    ];
    let [added, done] = ends;
    [added].into_iter().chain(between).chain([done]).collect()
}

fn part_events(index: usize, part: &Value) -> Vec<Value> {
    let mut opening = part.clone();
    let pieces = opening.get_mut("text").map(take_pieces);
    let mut events = vec![json!({"type": "response.content_part.added", "part": opening})];
    if let Some(pieces) = pieces {
        events.extend(
            pieces
                .into_iter()
                .map(|piece| json!({"type": "response.output_text.delta", "delta": piece, "logprobs": []})),
        );
        events.push(json!({"type": "response.output_text.done", "text": part["text"], "logprobs": []}));
    }
    events.push(json!({"type": "response.content_part.done", "part": part}));
    events.iter_mut().for_each(|event| event["content_index"] = index.into());
    events
}
