//! What OpenAI and Google keep of earlier answers, so that a request can point to them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::parts::items;
use crate::{Api, ServedRequest, interactions};

#[derive(Default)]
pub struct Memory {
    /// Each answer, with its whole input and output.
    answers: BTreeMap<String, (Value, Vec<Value>)>,
    items: BTreeMap<String, Value>,
}

/// The key that points to an earlier answer, and the key of an answer's output.
fn keys(api: Api) -> Option<(&'static str, &'static str)> {
    match api {
        Api::OpenAiResponses => Some(("previous_response_id", "output")),
        Api::GeminiInteractions => Some(("previous_interaction_id", "steps")),
        Api::OpenAi | Api::Anthropic | Api::Gemini => None,
    }
}

impl Memory {
    /// The body with all that it points to written out, if its API keeps anything. The error is the vendor's refusal.
    pub(super) fn recall(&self, api: Api, body: &Value) -> Result<Option<Value>, String> {
        let (Some((previous, _)), Value::Object(fields)) = (keys(api), body) else { return Ok(None) };
        let mut whole = fields.clone();
        let mut input = match whole.remove(previous) {
            Some(Value::String(id)) => {
                self.answers.get(&id).ok_or_else(|| format!("no stored response has the id `{id}`"))?.1.clone()
            }
            _ => Vec::new(),
        };
        let own = match &body["input"] {
            written if api == Api::GeminiInteractions => interactions::steps::of_input(written),
            Value::String(text) => vec![json!({"role": "user", "content": text})],
            written => items(written).cloned().collect(),
        };
        for item in own {
            input.push(match item["id"].as_str() {
                Some(id) if item["type"] == "item_reference" => {
                    self.items.get(id).cloned().ok_or_else(|| format!("no stored item has the id `{id}`"))?
                }
                _ => item,
            });
        }
        whole.insert("input".to_owned(), input.into());
        Ok(Some(whole.into()))
    }

    pub fn remember(&mut self, request: &ServedRequest, answer: &Value) {
        let whole = self.recall(request.api, &request.body).ok().flatten().filter(|whole| whole["store"] != false);
        let (Some(whole), Some((_, output)), Some(id)) = (whole, keys(request.api), answer["id"].as_str()) else {
            return;
        };
        let output = items(&answer[output]);
        self.items.extend(output.clone().filter_map(|item| Some((item["id"].as_str()?.to_owned(), item.clone()))));
        self.answers.insert(id.to_owned(), (answer.clone(), items(&whole["input"]).chain(output).cloned().collect()));
    }

    /// An agent that asked for an answer in the `background` comes back for it.
    pub(super) fn answer(&self, id: &str) -> Option<&Value> {
        self.answers.get(id).map(|(answer, _)| answer)
    }
}
