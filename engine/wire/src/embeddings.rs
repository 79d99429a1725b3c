//! Requests for embeddings, in OpenAI's API and in Gemini's.

use base64::Engine;
use runthrough_lang::text::{fold, stable_hash, words};
use serde_json::{Value, json};

use crate::Api;
use crate::content::text_of;
use crate::parts::items;

const MOST_DIMENSIONS: u64 = 16_384;

pub struct Embeddings {
    /// Gemini's, or else that of OpenAI's two.
    pub is_gemini: bool,
    /// What follows a provider's base URL.
    pub path: String,
    pub body: Value,
    /// Each text, with the size of its vector.
    inputs: Vec<(String, usize)>,
}

impl Embeddings {
    pub(crate) fn serves(path: &str) -> bool {
        ["/embeddings", ":embedContent", ":batchEmbedContents"].iter().any(|ending| path.ends_with(ending))
    }

    /// The error is the vendor's refusal.
    pub(crate) fn read(path: &str, body: Value) -> Result<Self, (Api, String)> {
        let is_gemini = path.contains(':');
        let inputs: Vec<(String, u64)> = if is_gemini {
            let usual = if path.contains("gemini") { 3072 } else { 768 };
            let requests = body["requests"].as_array().map_or(std::slice::from_ref(&body), Vec::as_slice).iter();
            requests
                .map(|request| {
                    (text_of(&request["content"]["parts"]), request["outputDimensionality"].as_u64().unwrap_or(usual))
                })
                .collect()
        } else {
            let usual = if text_of(&body["model"]).contains("3-large") { 3072 } else { 1536 };
            let input = &body["input"];
            // A list of numbers is one text, as tokens.
            let texts: Vec<&Value> =
                if input.is_string() || input[0].is_number() { vec![input] } else { items(input).collect() };
            let text = |text: &Value| text.as_str().map_or_else(|| text.to_string(), str::to_owned);
            texts.into_iter().map(|input| (text(input), body["dimensions"].as_u64().unwrap_or(usual))).collect()
        };
        if inputs.is_empty() || inputs.iter().any(|(_, size)| !(1..=MOST_DIMENSIONS).contains(size)) {
            let reason = format!("an embedding needs some input, and from 1 to {MOST_DIMENSIONS} dimensions");
            return Err((if is_gemini { Api::Gemini } else { Api::OpenAi }, reason));
        }
        let path =
            path.rfind("/models/").filter(|_| is_gemini).map_or("/embeddings", |start| &path[start..]).to_owned();
        Ok(Self {
            is_gemini,
            path,
            body,
            inputs: inputs.into_iter().map(|(text, size)| (text, size as usize)).collect(),
        })
    }

    pub fn is_served_by(&self, api: Api) -> bool {
        if self.is_gemini { api.is_googles() } else { matches!(api, Api::OpenAi | Api::OpenAiResponses) }
    }

    /// An answer with no model: the same for the same text, and near for texts that share words.
    pub fn stable_answer(&self) -> Value {
        let mut vectors = self.inputs.iter().map(|(text, size)| vector(text, *size));
        if self.path.ends_with(":embedContent") {
            return json!({"embedding": {"values": vectors.next()}});
        } else if self.is_gemini {
            return json!({"embeddings": vectors.map(|values| json!({"values": values})).collect::<Value>()});
        }
        let encode = |vector: Vec<f32>| match self.body["encoding_format"].as_str() {
            Some("base64") => base64::prelude::BASE64_STANDARD
                .encode(vector.iter().flat_map(|part| part.to_le_bytes()).collect::<Vec<_>>())
                .into(),
            _ => Value::from(vector),
        };
        let data = vectors
            .enumerate()
            .map(|(index, vector)| json!({"object": "embedding", "index": index, "embedding": encode(vector)}));
        let tokens: usize = self.inputs.iter().map(|(text, _)| words(text).count()).sum();
        json!({"object": "list", "model": self.body["model"], "data": data.collect::<Value>(), "usage": {"prompt_tokens": tokens, "total_tokens": tokens}})
    }
}

/// The sum of a fixed direction for each word, and of one for the whole text, with a length of 1.
fn vector(text: &str, size: usize) -> Vec<f32> {
    let (folded, mut sum) = (fold(text), vec![0.0_f32; size]);
    for feature in words(&folded).chain([text]) {
        let seed = stable_hash(feature);
        for (part, index) in sum.iter_mut().zip(0_u64..) {
            *part += (stable_hash(seed.wrapping_add(index).to_le_bytes()) % 2000) as f32 - 999.5;
        }
    }
    let length = sum.iter().map(|part| part * part).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    sum.iter().map(|part| part / length).collect()
}
