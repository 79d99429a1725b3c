//! A mock provider's file of replies.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runthrough_results::{Severity, ToolCall};
use serde_json::json;

use crate::load::exactly_sized;
use crate::load::folder::Folder;
use crate::model::{MockEntry, MockFile, MockScript, Scenario};
use crate::source::Span;
use crate::yaml::{Fields, Node, Sink};

#[derive(Clone)]
pub struct MockPath {
    pub path: String,
    /// `None` if the command line named it.
    pub named_at: Option<Span>,
}

/// Upstream ignores unknown keys in this file, so they are warnings.
fn lenient<'a>(node: Node<'a>, known: &[&str]) -> Option<Fields<'a>> {
    node.fields_or(Severity::Warning, known)
}

pub fn read(folder: Folder<'_>, mock: &MockPath, sink: &Sink) -> Option<MockFile> {
    let document = folder.document(&mock.path, mock.named_at.as_ref(), sink)?;
    let fields = lenient(document.root(sink), &["defaultResponse", "scenarios", "selfplay"])?;
    let scripts = |key| {
        fields
            .entries(key)
            .filter_map(|(id, name, node)| Some((id.to_owned(), Arc::new(script(name, node)?))))
            .collect()
    };
    Some(MockFile {
        span: fields.node.span(),
        default: default(fields),
        scenarios: scripts("scenarios"),
        personas: scripts("selfplay"),
    })
}

fn default(fields: Fields<'_>) -> Option<String> {
    fields.string("defaultResponse").filter(|text| !text.is_empty())
}

fn script(name: Node<'_>, node: Node<'_>) -> Option<MockScript> {
    let fields = lenient(Some(node).filter(|node| !node.tree.is_null())?, &["defaultResponse", "turns", "steps"])?;
    let entries = fields.entries("turns").filter_map(|(_, number, node)| Some((number.count()?, entry(number, node)?)));
    Some(MockScript { span: name.span(), default: default(fields), entries: entries.collect() })
}

fn entry(number: Node<'_>, node: Node<'_>) -> Option<MockEntry> {
    if node.is_list() || node.tree.is_null() {
        number.warn("this entry is neither text nor a map, so it is passed over");
        return None;
    }
    if !node.is_map() {
        return Some(MockEntry { span: number.span(), text: node.string()?, calls: Vec::new() });
    }
    let fields = lenient(node, &["content", "text", "response", "tool_calls", "type", "parts"])?;
    let text =
        ["content", "text", "response"].into_iter().filter_map(|key| fields.string(key)).find(|text| !text.is_empty());
    let parts = fields.items("parts").filter_map(|part| match part.peek("text") {
        Some(text) => text.string(),
        None => {
            part.warn("only text parts are read");
            None
        }
    });
    let text = text.or(Some(parts.collect()));
    let mut calls = exactly_sized(fields.items("tool_calls").enumerate().filter_map(|(index, node)| call(index, node)));
    if let Some(kind) =
        fields.get("type").filter(|kind| !calls.is_empty() && !matches!(kind.tree.text(), Some("text" | "tool_calls")))
    {
        kind.warn("with this `type` the entry's tool calls are not made");
        calls.clear();
    }
    Some(MockEntry { span: number.span(), text: text.unwrap_or_default(), calls })
}

fn call(index: usize, node: Node<'_>) -> Option<ToolCall> {
    let fields = lenient(node, &["name", "arguments", "id"])?;
    let name = fields.require("name")?.string()?;
    let arguments = fields.get("arguments").map_or(Some(json!({})), Node::object)?;
    Some(ToolCall { id: format!("call_{index}_{name}"), name, arguments, ..ToolCall::default() })
}

pub fn warn_of_unused_scripts(mocks: &BTreeMap<String, Arc<MockFile>>, scenarios: &[Arc<Scenario>], sink: &Sink) {
    let ids: BTreeSet<&str> = scenarios.iter().map(|scenario| scenario.id.as_str()).collect();
    let scripts = mocks.values().flat_map(|file| &file.scenarios).take(if sink.errors() > 0 { 0 } else { usize::MAX });
    for (id, script) in scripts.filter(|(id, _)| !ids.contains(id.as_str())) {
        sink.push(
            script.span.diagnostic(
                Severity::Warning,
                format!("these mock entries are unused, as no scenario is named `{id}`"),
            ),
        );
    }
}
