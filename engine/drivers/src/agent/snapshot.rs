//! What each state of an outside agent asks its model, as a text to keep and compare.

use std::collections::BTreeSet;
use std::sync::Arc;

use runthrough_lang::source::{Position, SourceFile, Span};
use runthrough_results::{Code, json};
use runthrough_session::{Flow, Stop};
use runthrough_wire::ServedRequest;
use runthrough_wire::recording::{Masks, Redactions, short_diff};
use serde_json::Value;

/// Where each API has the schema of a structured answer.
const ANSWER_SCHEMAS: [&str; 6] = [
    "/response_format",
    "/text/format",
    "/output_config/format",
    "/output_format",
    "/generationConfig/responseJsonSchema",
    "/generationConfig/responseSchema",
];

/// Each distinct asking once, sorted, so that neither the number of requests nor their order is a part of it.
#[derive(Default)]
pub struct Prompts(BTreeSet<String>);

impl Prompts {
    pub fn add(&mut self, asker: &str, request: &ServedRequest, masks: &Masks) {
        let mut parts = vec![format!("# {asker}"), format!("Model: {}", request.model), request.system.clone()];
        for tool in &request.tools {
            parts.extend([format!("## Tool: {}", tool.name), tool.description.to_string(), block(&tool.parameters)]);
        }
        for schema in ANSWER_SCHEMAS.iter().filter_map(|pointer| request.body.pointer(pointer)) {
            parts.extend(["## Answer".to_owned(), block(schema)]);
        }
        parts.retain(|part| !part.trim().is_empty());
        let mut text = Value::from(parts.join("\n\n"));
        Redactions::default().hide(&mut text, masks);
        self.0.insert(tidy(masks.blank_volatile(&text).0.as_str().unwrap_or_default()));
    }

    pub fn text(&self) -> String {
        Vec::from_iter(self.0.iter().map(String::as_str)).join("\n")
    }
}

fn block(schema: &Value) -> String {
    format!("```json\n{}\n```", json::pretty(schema))
}

/// Editors and Git change the ends of lines, so those are no part of a snapshot.
fn tidy(text: &str) -> String {
    text.trim_end().replace("\r\n", "\n").split(['\n', '\r']).flat_map(|line| [line.trim_end(), "\n"]).collect()
}

pub fn compare(snapshot: &Arc<SourceFile>, asked: &str) -> Flow {
    let (kept, asked) = (tidy(&snapshot.text), tidy(asked));
    if kept == asked {
        return Ok(());
    }
    let shared = kept.lines().zip(asked.lines()).take_while(|(old, new)| old == new).count();
    let line = (shared + 1).min(kept.lines().count()) as u32;
    let at = Span::new(snapshot, Position { line, ..Position::START });
    let mut stop = Stop::failed(Code::PromptChanged, "what the agent asks its model differs from its snapshot", &at);
    stop.detail.diff = Some(short_diff(&kept, &asked));
    Err(stop.hint("if the change is meant, keep it with `runthrough run --update-snapshots`".to_owned()))
}
