//! PromptArena suites. This is the only module that knows their files and their rules.

mod compositions;
mod config;
mod evals;
mod matrix;
mod mcp;
mod memory;
mod mocks;
mod personas;
mod prompts;
mod providers;
mod replay;
mod scenario;
mod states;
mod tools;

pub use config::load;
use runthrough_lang::yaml::{Document, Fields, Node};
use runthrough_results::{Code, Severity};

use super::folder::Folder;

/// A `spec`, from its own file or from an inline `*_specs` entry.
#[derive(Clone, Copy)]
struct Resource<'a> {
    /// `metadata.name`, or the inline entry's key.
    name: Option<Node<'a>>,
    labels: Option<Node<'a>>,
    spec: Node<'a>,
}

impl<'a> Resource<'a> {
    fn inline(key: Node<'a>, spec: Node<'a>) -> Self {
        Self { name: Some(key), labels: None, spec }
    }

    fn open(root: Node<'a>, kind: &str) -> Option<Self> {
        let fields = root.fields(&["apiVersion", "kind", "metadata", "spec", "$schema"])?;
        let written = fields.require("kind")?;
        if written.text()? != kind {
            return written.refuse(Code::WrongValue, format!("expected a file of `kind: {kind}` here"));
        }
        let metadata = fields.fields("metadata", &["name", "namespace", "labels", "annotations"]);
        let (name, labels) =
            (metadata.and_then(|metadata| metadata.get("name")), metadata.and_then(|metadata| metadata.get("labels")));
        Some(Self { name, labels, spec: fields.require("spec")? })
    }

    /// The id and where it is written. The metadata's name outranks the spec's own `key`.
    fn id(self, key: &str) -> Option<(String, Node<'a>)> {
        let node = self
            .name
            .or(self.spec.peek(key))
            .or_else(|| self.spec.refuse(Code::Missing, "this needs a `metadata.name`"))?;
        Some((node.name()?.to_owned(), node))
    }
}

/// Reads the files listed under `list` and the inline entries under `inline`. `read` also gets the list's item.
fn each_resource<T>(
    folder: Folder<'_>,
    holder: Fields<'_>,
    (list, inline, kind): (&str, &str, &str),
    mut read: impl FnMut(Resource<'_>, Option<Fields<'_>>) -> Option<T>,
) -> Vec<T> {
    let mut all = Vec::new();
    for (document, item) in listed_documents(folder, holder, list) {
        let root = document.root(holder.node.sink);
        let is_bare = root.peek("spec").is_none() && document.file.path.ends_with(".json");
        let resource =
            if is_bare { Some(Resource { name: None, labels: None, spec: root }) } else { Resource::open(root, kind) };
        all.extend(resource.and_then(|resource| read(resource, Some(item))));
    }
    all.extend(holder.entries(inline).filter_map(|(_, key, spec)| read(Resource::inline(key, spec), None)));
    all
}

fn listed_documents<'a>(folder: Folder<'_>, holder: Fields<'a>, list: &str) -> Vec<(Document, Fields<'a>)> {
    let items = holder.items(list).filter_map(|item| item.fields(&["file", "id", "group", "vars"]));
    items.filter_map(|item| Some((folder.named_document(item.require("file")?)?, item))).collect()
}

/// A map with the keys in `used`, and a warning for each one in `inert`.
fn read_spec<'a>(node: Node<'a>, used: &[&str], inert: &[&str]) -> Option<Fields<'a>> {
    let fields = node.fields(&[used, inert].concat())?;
    for (name, key, value) in node.entries().filter(|(name, ..)| inert.contains(name)) {
        let is_empty =
            value.tree.is_null() || value.tree.text().is_none() && value.json().to_string().len() == "{}".len();
        if !is_empty {
            key.report(Severity::Warning, Code::NoEffect, format!("`{name}` has no effect on a run"), None);
        }
    }
    Some(fields)
}

/// Why a scenario that needs a feature cannot run.
fn lacking(feature: &str, at: Node<'_>) -> (String, runthrough_lang::source::Span) {
    (format!("this scenario needs {feature}, which Runthrough lacks"), at.span())
}
