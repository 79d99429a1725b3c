//! A mock provider's file of replies.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runthrough_lang::files::has_extension;
use runthrough_lang::source::{SourceFile, Span};
use runthrough_lang::yaml::{self, Fields, Node, Section, Sink, Tree};
use runthrough_results::{Code, Severity};
use runthrough_spec::{MockEntry, MockFile, MockScript, Scenario, Vocabulary};

use crate::folder::Folder;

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

/// A file of thousands of scenarios' replies is read in pieces of this size.
const PIECE_BYTES: usize = 32 << 10;

pub fn read(folder: Folder<'_>, mock: &MockPath, sink: &Sink) -> Option<MockFile> {
    let file = folder.source(&mock.path, mock.named_at.as_ref(), sink)?;
    read_in_pieces(folder, &file, sink)
        .or_else(|| read_root(yaml::parse(&file).map_err(|error| sink.push(*error)).ok()?.root(sink)))
}

/// `None`, with nothing reported, if only the whole file can say what it holds or what is wrong with it.
fn read_in_pieces(folder: Folder<'_>, file: &Arc<SourceFile>, sink: &Sink) -> Option<MockFile> {
    let Section { rest, pieces } =
        Section::of(file, "scenarios", PIECE_BYTES).filter(|_| !has_extension(&file.path, &["json"]))?;
    let own = Sink::default();
    let read = folder.each(&pieces, &own, |piece, sink| {
        let document = piece.parse()?;
        Some(
            document
                .root(sink)
                .entries()
                .map(|(id, name, node)| (id.to_owned(), script(name, node)))
                .collect::<Vec<_>>(),
        )
    });
    let mut ids = BTreeSet::new();
    if read.len() < pieces.len() || !read.iter().flatten().all(|(id, _)| ids.insert(id)) {
        return None;
    }
    let scenarios = read.into_iter().flatten().filter_map(|(id, script)| Some((id, script?))).collect();
    let mock = MockFile { scenarios, ..read_root(rest.root(&own))? };
    sink.extend(own.take());
    Some(mock)
}

fn read_root(root: Node<'_>) -> Option<MockFile> {
    let fields = lenient(root, &["defaultResponse", "scenarios", "selfplay"])?;
    let scripts =
        |key| fields.entries(key).filter_map(|(id, name, node)| Some((id.to_owned(), script(name, node)?))).collect();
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

fn script(name: Node<'_>, node: Node<'_>) -> Option<Arc<MockScript>> {
    let fields = lenient(Some(node).filter(|node| !node.tree.is_null())?, &["defaultResponse", "turns", "steps"])?;
    let entries = fields.entries("turns").filter_map(|(_, number, node)| Some((number.count()?, entry(number, node)?)));
    let steps = fields.entries("steps").filter_map(|(id, key, node)| Some((id.to_owned(), entry(key, node)?)));
    Some(Arc::new(MockScript {
        span: name.span(),
        default: default(fields),
        entries: entries.collect(),
        steps: steps.collect(),
    }))
}

fn entry(number: Node<'_>, node: Node<'_>) -> Option<MockEntry> {
    if node.is_list() || node.tree.is_null() {
        number.warn(Code::NoEffect, "this entry is neither text nor a map, so it is passed over");
        return None;
    }
    if !node.is_map() {
        return Some(MockEntry { span: number.span(), text: node.string()?, calls: Box::default() });
    }
    let fields = lenient(node, &["content", "text", "response", "tool_calls", "type", "parts"])?;
    let text =
        ["content", "text", "response"].into_iter().filter_map(|key| fields.string(key)).find(|text| !text.is_empty());
    let parts = fields.items("parts").filter_map(|part| match part.peek("text") {
        Some(text) => text.string(),
        None => {
            part.warn(Code::NoEffect, "only text parts are read");
            None
        }
    });
    let text = text.or(Some(parts.collect()));
    let mut calls: Box<[_]> = fields.items("tool_calls").filter_map(call).collect();
    if let Some(kind) =
        fields.get("type").filter(|kind| !calls.is_empty() && !matches!(kind.tree.text(), Some("text" | "tool_calls")))
    {
        kind.warn(Code::NoEffect, "with this `type` the entry's tool calls are not made");
        calls = Box::default();
    }
    Some(MockEntry { span: number.span(), text: text.unwrap_or_default(), calls })
}

fn call(node: Node<'_>) -> Option<(String, Option<Tree>)> {
    let fields = lenient(node, &["name", "arguments", "id"])?;
    let (name, arguments) = (fields.require("name")?.string()?, fields.get("arguments"));
    if let Some(arguments) = arguments.filter(|arguments| !arguments.is_map()) {
        arguments.object()?;
    }
    Some((name, arguments.map(|arguments| arguments.tree.clone())))
}

pub fn warn_of_unused_scripts(
    mocks: &BTreeMap<String, Arc<MockFile>>,
    scenarios: &[Arc<Scenario>],
    vocabulary: &Vocabulary,
    sink: &Sink,
) {
    let ids: BTreeSet<&str> = scenarios.iter().map(|scenario| scenario.written_id()).collect();
    if sink.errors() > 0 {
        return;
    }
    let scripts = mocks.values().flat_map(|file| &file.scenarios);
    let asks_a_model =
        |id: &String| vocabulary.steps.iter().any(|(step, kind)| step == id && ["prompt", "agent"].contains(kind));
    for (id, entry) in scripts.clone().flat_map(|(_, script)| &script.steps).filter(|(id, _)| !asks_a_model(id)) {
        sink.push(entry.span.warning(
            Code::UnusedMock,
            format!("this mock entry is unused, as no prompt or agent step is named `{id}`"),
        ));
    }
    for (id, script) in scripts.filter(|(id, _)| !ids.contains(id.as_str())) {
        sink.push(script.span.diagnostic(
            Severity::Warning,
            Code::UnusedMock,
            format!("these mock entries are unused, as no scenario is named `{id}`"),
        ));
    }
}
