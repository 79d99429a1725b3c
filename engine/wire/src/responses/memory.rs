//! What OpenAI keeps of earlier responses, so that a request can point to them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::parts::items;

#[derive(Default)]
pub struct Memory {
    /// Each response's whole input and output.
    responses: BTreeMap<String, Vec<Value>>,
    items: BTreeMap<String, Value>,
}

impl Memory {
    /// The body with all that it points to written out. The error is the vendor's refusal.
    pub fn recall(&self, body: &Value) -> Result<Value, String> {
        let mut whole = body.clone();
        let Some(fields) = whole.as_object_mut() else { return Ok(whole) };
        let mut input = match fields.remove("previous_response_id") {
            Some(Value::String(id)) => {
                self.responses.get(&id).cloned().ok_or_else(|| format!("no stored response has the id `{id}`"))?
            }
            _ => Vec::new(),
        };
        input.extend(body["input"].as_str().map(|text| json!({"role": "user", "content": text})));
        for item in items(&body["input"]) {
            input.push(match item["id"].as_str() {
                Some(id) if item["type"] == "item_reference" => {
                    self.items.get(id).cloned().ok_or_else(|| format!("no stored item has the id `{id}`"))?
                }
                _ => item.clone(),
            });
        }
        whole["input"] = input.into();
        Ok(whole)
    }

    pub fn remember(&mut self, body: &Value, answer: &Value) {
        let (Ok(whole), Some(id)) = (self.recall(body), answer["id"].as_str()) else { return };
        if body["store"] != false {
            self.items.extend(
                items(&answer["output"]).filter_map(|item| Some((item["id"].as_str()?.to_owned(), item.clone()))),
            );
            self.responses
                .insert(id.to_owned(), items(&whole["input"]).chain(items(&answer["output"])).cloned().collect());
        }
    }
}
