//! `spec.memory`, and a scenario's `seed_memories`.

use runthrough_lang::schema::Schema;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::{Code, Json};
use runthrough_spec::{Behavior, Memories, MemoryTool, Tool};
use serde_json::{Value, json};

/// The key that switches memory on, if it is on.
pub fn switch(arena: Fields<'_>) -> Option<Node<'_>> {
    let memory = arena.get("memory")?;
    if memory.is_map() {
        for (name, key, _) in memory.entries().filter(|(name, ..)| *name != "enabled") {
            key.warn(Code::NoEffect, format!("`{name}` has no effect on a run"));
        }
    }
    let flag = if memory.tree.text().is_some() { Some(memory) } else { memory.peek("enabled") };
    if flag.and_then(Node::flag) == Some(false) { None } else { arena.key("memory") }
}

pub fn tools(switch: Node<'_>) -> [Tool; 4] {
    let tool = |kind, name: &str, description: &str, properties: Value, required: &[&str]| Tool {
        description: description.to_owned(),
        parameters: Schema::new(json!({"type": "object", "properties": properties, "required": required})).ok(),
        everywhere: true,
        ..Tool::named(format!("memory__{name}"), switch.span(), Behavior::Memory(kind))
    };
    let [text, number, integer, object] = ["string", "number", "integer", "object"].map(|kind| json!({"type": kind}));
    let (filled, texts) = (json!({"type": "string", "minLength": 1}), json!({"type": "array", "items": text}));
    [
        tool(
            MemoryTool::Remember,
            "remember",
            "Save a fact about the user for later turns.",
            json!({"content": filled, "type": text, "confidence": number, "category": text, "metadata": object}),
            &["content"],
        ),
        tool(
            MemoryTool::Recall,
            "recall",
            "Find the saved facts that contain the whole query. A single word finds most.",
            json!({"query": text, "types": texts, "limit": integer, "min_confidence": number}),
            &["query"],
        ),
        tool(
            MemoryTool::List,
            "list",
            "List the saved facts, oldest first.",
            json!({"types": texts, "limit": integer, "offset": integer}),
            &[],
        ),
        tool(MemoryTool::Forget, "forget", "Delete a saved fact.", json!({"memory_id": filled}), &["memory_id"]),
    ]
}

/// The store in which a scenario starts. `None` if memory is off.
pub fn seeded_store(scenario: Fields<'_>, is_on: bool) -> Option<Json> {
    if !is_on {
        scenario
            .get("seed_memories")?
            .warn(Code::NoEffect, "these have no effect, as the Arena does not switch `memory` on");
        return None;
    }
    let mut memories = Memories::default();
    for seed in
        scenario.items("seed_memories").filter_map(|seed| seed.fields(&["content", "type", "confidence", "metadata"]))
    {
        let given = json!({
            "content": seed.require("content").and_then(Node::name),
            "type": seed.text("type"),
            "confidence": seed.number("confidence"),
            "metadata": seed.get("metadata").and_then(Node::object),
        });
        memories.add(&runthrough_lang::data::with_whole_numbers(given), "operator_curated");
    }
    Some(Json::from(&memories.to_store()))
}
