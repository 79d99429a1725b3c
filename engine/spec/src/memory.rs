//! The memory tools of a PromptArena suite. A run's memories are in its store, so no other run can see them.

use serde_json::{Map, Value, json};

#[derive(Clone, Copy, Debug)]
pub enum MemoryTool {
    Remember,
    Recall,
    List,
    Forget,
}

#[derive(Default)]
pub struct Memories {
    kept: Vec<Value>,
    /// Forgotten ones too, so that an id is never used twice.
    made: u64,
}

impl Memories {
    pub fn of_store(store: &Value) -> Self {
        Self {
            kept: store["memories"].as_array().cloned().unwrap_or_default(),
            made: store["memories_made"].as_u64().unwrap_or(0),
        }
    }

    pub fn to_store(&self) -> Value {
        json!({"memories": self.kept, "memories_made": self.made})
    }

    /// Takes the arguments of `memory__remember`, and returns the new id.
    pub fn add(&mut self, given: &Value, provenance: &str) -> String {
        let mut metadata = given["metadata"].as_object().cloned().unwrap_or_default();
        for (name, value) in given.as_object().unwrap_or(&Map::new()) {
            match name.as_str() {
                "content" | "type" | "confidence" | "metadata" => {}
                "category" => _ = metadata.insert("consent_category".to_owned(), value.clone()),
                _ => _ = metadata.insert(name.clone(), value.clone()),
            }
        }
        metadata.insert("provenance".to_owned(), provenance.into());
        self.made += 1;
        let id = format!("mem_{}", self.made);
        let is_positive = given["confidence"].as_f64().is_some_and(|confidence| confidence > 0.0);
        self.kept.push(json!({
            "id": id,
            "type": given["type"].as_str().filter(|kind| !kind.is_empty()).unwrap_or("general"),
            "content": given["content"],
            "confidence": if is_positive { given["confidence"].clone() } else { json!(0.8) },
            "metadata": metadata,
        }));
        id
    }

    /// `context` is what each memory in a result has beyond its own fields.
    pub fn answer(&mut self, tool: MemoryTool, arguments: &Value, context: &Value) -> Value {
        match tool {
            MemoryTool::Remember => json!({"id": self.add(arguments, "user_requested"), "status": "remembered"}),
            MemoryTool::Recall => self.find(arguments, 10, context),
            MemoryTool::List => self.find(arguments, 50, context),
            MemoryTool::Forget => {
                self.kept.retain(|memory| memory["id"] != arguments["memory_id"]);
                json!({"memory_id": arguments["memory_id"], "status": "forgotten"})
            }
        }
    }

    fn find(&self, wanted: &Value, usual_limit: u64, context: &Value) -> Value {
        let lower = |text: &Value| text.as_str().unwrap_or_default().to_lowercase();
        let fits = |memory: &&Value| {
            lower(&memory["content"]).contains(&lower(&wanted["query"]))
                && wanted["types"].as_array().is_none_or(|types| types.is_empty() || types.contains(&memory["type"]))
                && memory["confidence"].as_f64() >= wanted["min_confidence"].as_f64()
        };
        let limit = wanted["limit"].as_u64().filter(|limit| *limit > 0).unwrap_or(usual_limit);
        let shown =
            self.kept.iter().filter(fits).skip(wanted["offset"].as_u64().unwrap_or(0) as usize).take(limit as usize);
        let with_context = |memory: &Value| {
            [memory, context]
                .into_iter()
                .filter_map(Value::as_object)
                .flatten()
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect()
        };
        let memories: Vec<Value> = shown.map(with_context).collect();
        json!({"count": memories.len(), "memories": memories})
    }
}
