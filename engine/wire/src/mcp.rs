//! What an MCP server says of its tools, and what their results come to.

use std::borrow::Cow;

use runthrough_lang::key_order::KeyOrder;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::parts::items;
use crate::{ToolSpec, parse_result};

#[derive(Clone, Debug, Serialize, Deserialize)]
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

/// The value of a `CallToolResult`, or the text of its error.
pub fn read_result(result: &Value) -> Result<Value, String> {
    let describe = |part: &Value| match [&part["text"], &part["resource"]["text"], &part["uri"]]
        .into_iter()
        .find_map(Value::as_str)
    {
        Some(text) => text.to_owned(),
        None => format!("[{}]", part["mimeType"].as_str().or(part["type"].as_str()).unwrap_or_default()),
    };
    let text = items(&result["content"]).map(describe).collect::<Vec<_>>().join("\n");
    if result["isError"] == true {
        return Err(text);
    }
    let (structured, written) = (&result["structuredContent"], parse_result(&text));
    Ok(match structured.as_object() {
        _ if structured.is_null() => written,
        // Python's server wraps what is no object, and gives the bare value as the text.
        Some(wrapper) if wrapper.len() == 1 && wrapper.contains_key("result") && *structured != written => {
            structured["result"].as_str().map_or_else(|| structured["result"].clone(), parse_result)
        }
        _ => structured.clone(),
    })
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
