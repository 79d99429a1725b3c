//! A request to a live model as it goes over HTTP, and the reading of its answer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runthrough_lang::key_order::KeyOrder;
use runthrough_lang::text::{digest, prefix};
use runthrough_results::{Message, ToolCall};
use serde_json::Value;

use crate::{Api, ModelReply, ModelRequest, ServedRequest, ToolSpec};

const LONGEST_TOOL_NAME: usize = 64;

pub struct Outgoing {
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
    api: Api,
    is_passed_on: bool,
    offers_tools: bool,
    /// The tools' own names, by those that stand for them.
    renamed: BTreeMap<String, String>,
    used_ids: BTreeSet<String>,
}

impl Outgoing {
    /// `order` is that of the provider's own parameters.
    pub fn new(api: Api, base_url: &str, key: Option<&str>, request: &ModelRequest<'_>, order: &KeyOrder) -> Self {
        let codec = api.codec();
        let (base_url, query) = split_query(base_url);
        let original = request.original.filter(|original| original.api == api);
        let (mut headers, mut renamed) = (codec.headers(key), BTreeMap::new());
        let body = match original {
            Some(original) => {
                headers.retain(|(name, _)| original.headers.iter().all(|(own, _)| own != name));
                headers.extend(original.headers.clone());
                passed_on(original, base_url, request)
            }
            None => {
                let (tools, messages, choice) = with_safe_names(request, &mut renamed);
                let request = ModelRequest {
                    tools: &tools,
                    messages: &messages,
                    tool_choice: choice.as_deref(),
                    ..request.clone()
                };
                let mut order = order.clone();
                let body = codec.write_request(base_url, &request, &mut order);
                order.write(&body)
            }
        };
        let used_ids = request.messages.iter().flat_map(|message| &message.calls).map(|call| call.id.clone()).collect();
        Self {
            url: codec.url(base_url, request.model) + query,
            headers,
            body,
            api,
            is_passed_on: original.is_some(),
            offers_tools: !request.tools.is_empty(),
            renamed,
            used_ids,
        }
    }

    pub fn url_below(api: Api, base_url: &str, path: &str) -> String {
        let (base_url, query) = split_query(base_url);
        let base_url = if api.is_googles() { crate::gemini::with_version(base_url) } else { base_url.to_owned() };
        format!("{base_url}{path}{query}")
    }

    /// `text` is the answer as it came. The error follows the words "its answer".
    pub fn read_reply(&self, answer: Value, text: &str) -> Result<ModelReply, String> {
        let mut reply = self.api.codec().read_answer(&answer)?.into_reply(self.is_passed_on, self.offers_tools)?;
        let mut used_ids = if self.is_passed_on { BTreeSet::new() } else { self.used_ids.clone() };
        for (index, call) in reply.calls.iter_mut().enumerate() {
            // Some servers give calls no id, or the same one twice, and a result needs one to answer.
            if call.id.is_empty() || !used_ids.insert(call.id.clone()) {
                call.id = format!("call_{}_{}", digest(&self.body), index + 1);
            }
            if let Some(own) = self.renamed.get(&call.name) {
                call.name.clone_from(own);
            }
        }
        if self.is_passed_on {
            (reply.whole, reply.key_order) = (answer, KeyOrder::of_text(text));
        }
        Ok(reply)
    }
}

/// Azure wants its `api-version` after the whole path.
fn split_query(base_url: &str) -> (&str, &str) {
    let (address, query) = base_url.split_at(base_url.find('?').unwrap_or(base_url.len()));
    (address.trim_end_matches('/'), query)
}

/// The agent's own body, with the provider's model and parameters. The whole answer is waited for, and the stream is
/// made here.
fn passed_on(original: &ServedRequest, base_url: &str, request: &ModelRequest<'_>) -> String {
    let mut body = original.body.clone();
    let mut own = request.parameters.clone().into_owned();
    own.retain(|name, value| original.parameters.get(name) != Some(value));
    let fields = body.as_object_mut().expect("a request that was read is an object");
    fields.retain(|name, _| {
        !matches!(name.as_str(), "stream" | "stream_options" | "background") && own.get(name) != Some(&Value::Null)
    });
    own.retain(|_, value| !value.is_null());
    if original.api != Api::Gemini {
        fields.insert("model".to_owned(), request.model.into());
    }
    original.api.codec().add_parameters(base_url, fields, own);
    original.key_order.write(&body)
}

/// The vendors take only letters, digits, `_` and `-`, and MCP servers name tools such as `orders.find`.
fn with_safe_names<'a>(
    request: &ModelRequest<'a>,
    renamed: &mut BTreeMap<String, String>,
) -> (Vec<ToolSpec<'a>>, Vec<Arc<Message>>, Option<String>) {
    let mut safe = |name: &str| {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        if name.len() <= LONGEST_TOOL_NAME && name.chars().all(is_allowed) {
            return name.to_owned();
        }
        let mut safe = name.replace(|c| !is_allowed(c), "_");
        let is_taken =
            request.tools.iter().any(|tool| tool.name == safe) || renamed.get(&safe).is_some_and(|own| own != name);
        if is_taken || safe.len() > LONGEST_TOOL_NAME {
            safe = format!("{}_{}", prefix(&safe, LONGEST_TOOL_NAME - 9), &digest(name)[..8]);
        }
        renamed.insert(safe.clone(), name.to_owned());
        safe
    };
    let tools = request.tools.iter().map(|tool| ToolSpec { name: safe(&tool.name).into(), ..tool.clone() }).collect();
    let messages = request.messages.iter().map(|message| {
        if message.calls.is_empty() {
            return message.clone();
        }
        let calls = message.calls.iter().map(|call| ToolCall { name: safe(&call.name), ..call.clone() }).collect();
        Arc::new(Message { calls, ..Message::clone(message) })
    });
    (tools, messages.collect(), request.tool_choice.map(safe))
}
