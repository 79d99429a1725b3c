//! What an MCP server says of its tools, and what their results come to.

use std::borrow::Cow;

use runthrough_lang::key_order::KeyOrder;
use runthrough_lang::outside_json;
use runthrough_results::json;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::parts::items;
use crate::{ToolSpec, parse_result};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct McpTool {
    pub name: String,
    #[serde(default)]
    pub description: String,
    #[serde(rename = "inputSchema")]
    pub parameters: Value,
}

impl McpTool {
    /// As a model is told of it, under this name.
    pub fn spec(&self, name: String) -> ToolSpec<'static> {
        ToolSpec {
            name: name.into(),
            description: self.description.clone().into(),
            parameters: Cow::Owned(self.parameters.clone()),
            // The MCP library hands a schema over with its keys sorted.
            key_order: Cow::Owned(KeyOrder::of_required_fields(&self.parameters)),
        }
    }
}

/// A key that the host adds to a `CallToolResult`: all of the server's tools, if they are no longer what they were.
pub const TOOLS_NOW: &str = "runthrough/tools";
/// A key that marks a result's texts as the lines of one text.
pub(crate) const IS_NO_LIST: &str = "runthrough/lines";

/// The value of a `CallToolResult`, or the text of its error.
pub fn read_result(result: &Value) -> Result<Value, String> {
    let describe = |part: &Value| match [&part["text"], &part["resource"]["text"], &part["uri"]]
        .into_iter()
        .find_map(Value::as_str)
    {
        Some(text) => text.to_owned(),
        None => format!("[{}]", part["mimeType"].as_str().or(part["type"].as_str()).unwrap_or_default()),
    };
    let texts: Vec<String> = items(&result["content"]).map(describe).collect();
    let (text, structured) = (texts.join("\n"), &result["structuredContent"]);
    if result["isError"] == true {
        return Err(if text.trim().is_empty() && !structured.is_null() { json::compact(structured) } else { text });
    }
    Ok(match structured.as_object() {
        _ if structured.is_null() => {
            as_list(&texts).filter(|_| result[IS_NO_LIST] != true).unwrap_or_else(|| parse_result(&text))
        }
        // Python's server wraps what is no object, and gives the bare value as the text.
        Some(wrapper) if wrapper.len() == 1 && wrapper.contains_key("result") && *structured != parse_result(&text) => {
            // A function may return `json.dumps` of its data. Any other text stays one, such as the id "42".
            let dumped = structured["result"].as_str().map(parse_result);
            dumped.filter(|value| value.is_object() || value.is_array()).unwrap_or_else(|| structured["result"].clone())
        }
        _ => structured.clone(),
    })
}

/// Python's server gives a list as one text for each item, and that alone if the function's type does not say more.
fn as_list(texts: &[String]) -> Option<Value> {
    let list: Vec<Value> = texts.iter().map(|text| outside_json::read(text).ok()).collect::<Option<_>>()?;
    (list.len() > 1).then(|| list.into())
}

/// As [`read_result`], the way PromptArena words it: always as text, and with no structured content.
pub fn read_result_as_text(result: &Value) -> Result<Value, String> {
    let parts: Vec<&Value> = items(&result["content"]).collect();
    let texts: Vec<&str> =
        parts.iter().filter_map(|part| part["text"].as_str()).filter(|text| !text.is_empty()).collect();
    if result["isError"] == true {
        return Err(format!("Tool execution failed: {}", texts.join("; ")));
    }
    Ok(match parts[..] {
        [] => "Operation completed successfully".into(),
        [only] if only["text"].is_string() => only["text"].clone(),
        _ if texts.is_empty() => result["content"].clone(),
        _ => texts.into(),
    })
}
