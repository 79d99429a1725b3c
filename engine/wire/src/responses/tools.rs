//! The tools that an agent offers on Responses: functions and custom tools, alone or in namespaces.

use runthrough_lang::key_order::KeyOrder;
use runthrough_results::ToolCall;
use serde_json::{Value, json};

use crate::ServedRequest;
use crate::parts::{items, text_arguments};

pub const ONLY_AWAITED: &str = "Runthrough follows only calls whose result the model waits for";

/// A tool in a namespace goes by its own name. The error follows the words "a request that".
pub fn add(request: &mut ServedRequest, tools: &Value, order: &KeyOrder) -> Result<(), String> {
    for (index, tool) in items(tools).enumerate() {
        let order = order.get(&index.to_string());
        match tool["type"] == "namespace" {
            true => request.add_tools(&tool["tools"], order.get("tools")),
            false => request.add_written_tool(tool, order),
        }
    }
    for (namespace, tool) in offered(tools) {
        let name = tool["name"].as_str().unwrap_or_default();
        if tool["async"] == true {
            return Err(format!("offers `{name}` as an `async` tool; {ONLY_AWAITED}"));
        }
        if namespace.is_some() && request.tools.iter().filter(|other| other.name == name).count() > 1 {
            return Err(format!("offers `{name}` in more than one namespace, and a check could not tell them apart"));
        }
    }
    Ok(())
}

/// Each with the name of its namespace.
fn offered(tools: &Value) -> impl Iterator<Item = (Option<&Value>, &Value)> {
    items(tools).flat_map(|tool| {
        let inner = items(&tool["tools"]).map(|inner| (Some(&tool["name"]), inner));
        inner.chain((tool["type"] != "namespace").then_some((None, tool)))
    })
}

/// In the form in which its tool was offered. A custom tool's free text is the argument `input`.
pub fn write_call(call: &ToolCall, tools: &Value) -> Value {
    let (namespace, tool) = offered(tools).find(|(_, tool)| tool["name"] == call.name).unwrap_or((None, &Value::Null));
    let mut item = if tool["type"] == "custom" {
        let input = call.arguments["input"].as_str().map_or_else(|| text_arguments(call), str::to_owned);
        json!({"type": "custom_tool_call", "call_id": call.id, "name": call.name, "input": input})
    } else {
        super::items::write_call(call)
    };
    if let Some(namespace) = namespace {
        item["namespace"] = namespace.clone();
    }
    item
}
