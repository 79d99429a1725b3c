//! Drafts as PromptArena files.
//!
//! An Arena lists its scenarios and keeps their replies in a provider's file, and neither may be overwritten. So the
//! drafts get a mock provider of their own, in a group of its own, and a copy of the Arena file that lists them.

use runthrough_lang::files;
use runthrough_lang::files::Files;
use runthrough_lang::source::{Position, SourceFile};
use runthrough_lang::yaml::{
    Shape, Sink, Tree, {self},
};
use runthrough_results::{Code, Diagnostic, Severity};
use runthrough_spec::{Dialect, Suite, TRANSITION};
use serde_json::{Value, json};

use super::{CheckDraft, ScenarioDraft, StepDraft, free_name, scalar, sentence};

pub struct ArenaWriter {
    root: Tree,
    api_version: String,
    /// That of the workflow's entry.
    task_type: String,
    /// The folder against which a provider's `mock_config` is resolved.
    config_dir: String,
    /// The new provider's id, which is also its group and part of each new file's name.
    provider: String,
    pub new_entry: String,
}

impl ArenaWriter {
    pub fn read(folder: &dyn Files, entry: &str, suite: &Suite) -> Result<Self, Vec<Diagnostic>> {
        let bytes = folder
            .read(entry)
            .map_err(|reason| vec![Diagnostic::new(Severity::Error, Code::UnreadableFile, None, reason)])?;
        let document =
            SourceFile::decode(entry, bytes).and_then(|file| yaml::parse(&file)).map_err(|error| vec![*error])?;
        let sink = Sink::default();
        let text = |path: &[&str]| path.iter().try_fold(document.root(&sink), |node, key| node.peek(key))?.string();
        let first = suite.workflow.as_ref().map_or("", |workflow| &workflow.entry);
        let config_dir = text(&["spec", "defaults", "config_dir"]).unwrap_or_default();
        let new_entry = |name: &str| format!("{}.{name}.yaml", files::stem(entry).trim_end_matches(".arena"));
        let provider = free_name("generated", |name| {
            let mut targets = suite.scenarios.iter().flat_map(|scenario| &scenario.targets);
            let paths = [new_entry(name), provider_path(name), files::join(&config_dir, &mock_path(name))];
            targets.any(|target| target.provider_id() == name) || paths.iter().any(|path| folder.read(path).is_ok())
        });
        Ok(Self {
            api_version: text(&["apiVersion"]).unwrap_or_else(|| "promptkit.altairalabs.ai/v1alpha1".to_owned()),
            task_type: text(&["spec", "workflow", "states", first, "prompt_task"]).unwrap_or_default(),
            new_entry: new_entry(&provider),
            root: document.root.clone(),
            config_dir,
            provider,
        })
    }

    pub fn path(id: &str) -> String {
        format!("scenarios/{id}.scenario.yaml")
    }

    /// The drafts' files, with the Arena file at `entry`. If they are `alone`, it lists no other scenario.
    pub fn files(&self, drafts: &[ScenarioDraft], entry: &str, alone: bool) -> Vec<(String, String)> {
        let name = &self.provider;
        let spec = format!(
            "  id: {name}\n  type: mock\n  model: mock\n  additional_config:\n    mock_config: {}\n",
            mock_path(name)
        );
        let mut all: Vec<_> = drafts.iter().map(|draft| (Self::path(&draft.id), self.scenario(draft))).collect();
        let listed = all.iter().map(|(path, _)| json!({"file": path})).collect();
        let mut root = self.root.clone();
        if let Some(spec) = child(&mut root, "spec") {
            if let (Shape::Map(entries), true) = (&mut spec.shape, alone) {
                entries.retain(|(key, _)| !matches!(key.text(), Some("scenarios" | "scenario_specs")));
            }
            append(spec, "scenarios", listed);
            append(spec, "providers", vec![json!({"file": provider_path(name), "group": name})]);
        }
        all.push((provider_path(name), self.resource("Provider", name, &spec)));
        let header = drafts.first().map(|draft| format!("# {}\n", draft.comment)).unwrap_or_default();
        let replies: String = drafts.iter().map(mock_script).collect();
        all.push((files::join(&self.config_dir, &mock_path(name)), format!("{header}scenarios:\n{replies}")));
        all.push((entry.to_owned(), block(&root, 0).trim_start().to_owned() + "\n"));
        all
    }

    fn resource(&self, kind: &str, name: &str, spec: &str) -> String {
        format!("apiVersion: {}\nkind: {kind}\nmetadata:\n  name: {name}\nspec:\n{spec}", plain(&self.api_version))
    }

    fn scenario(&self, draft: &ScenarioDraft) -> String {
        let mut lines = vec![
            format!("  id: {}", draft.id),
            format!("  task_type: {}", scalar(&self.task_type)),
            format!("  description: {}", scalar(&draft.description)),
            format!("  providers: [{}]\n  turns:", self.provider),
        ];
        let item = |indent: usize, check: &CheckDraft| format!("{:indent$}- {}", "", check.line(Dialect::PromptArena));
        for turn in &draft.turns {
            lines.push(format!("    - role: user\n      content: {}\n      assertions:", sentence(&turn.user)));
            lines.extend(turn.expect.iter().map(|check| item(8, check)));
        }
        lines.push("  conversation_assertions:".to_owned());
        lines.extend(draft.closing.iter().map(|check| item(4, check)));
        format!("# {}\n{}", draft.comment, self.resource("Scenario", &draft.id, &(lines.join("\n") + "\n")))
    }
}

fn provider_path(name: &str) -> String {
    format!("providers/{name}.provider.yaml")
}

fn mock_path(name: &str) -> String {
    format!("mock-responses.{name}.yaml")
}

/// A mock's entries are numbered by the messages so far: the user's or the agent's, whichever are more, and one more
/// once there is a tool result.
fn mock_script(draft: &ScenarioDraft) -> String {
    let mut text = format!("  {}:\n    turns:\n", draft.id);
    let (mut replies, mut has_results, mut last_number) = (0, false, 0);
    for (turn, users) in draft.turns.iter().zip(1..) {
        for (index, step) in turn.steps.iter().enumerate() {
            // While the agent's messages lag behind the user's, the last entry is served again.
            if index > 0 {
                replies = usize::max(replies, last_number);
            }
            last_number = replies.max(users) + usize::from(has_results);
            let call = |name: &str, arguments: &Value| {
                format!("\n          - name: {}\n            arguments: {}", scalar(name), yaml::flow(arguments))
            };
            let listed = |calls: String| format!("\n        tool_calls:{calls}");
            let entry = match step {
                StepDraft::Say(said) => format!(" {}", sentence(said)),
                StepDraft::Call { tool, arguments } => listed(call(tool, arguments)),
                StepDraft::Several { calls, .. } => {
                    listed(calls.iter().map(|(tool, arguments)| call(tool, arguments)).collect())
                }
                StepDraft::Transition(event) => {
                    listed(call(TRANSITION, &json!({"event": event, "context": "Generated."})))
                }
            };
            text += &format!("      {last_number}:{entry}\n");
            has_results |= !matches!(step, StepDraft::Say(_));
            replies += 1;
        }
    }
    text
}

fn child<'a>(tree: &'a mut Tree, key: &str) -> Option<&'a mut Tree> {
    let Shape::Map(entries) = &mut tree.shape else { return None };
    entries.iter_mut().find(|(name, _)| name.text() == Some(key)).map(|(_, value)| value)
}

/// Adds items to the list under `key`, which is made if there is none.
fn append(map: &mut Tree, key: &str, items: Vec<Value>) {
    let mut added = Tree::inserted(&items.into(), Position::START);
    match (child(map, key), &mut added.shape) {
        (Some(Tree { shape: Shape::List(old), .. }), Shape::List(new)) => old.append(new),
        (Some(empty), _) => *empty = added,
        (None, _) => {
            if let Shape::Map(entries) = &mut map.shape {
                entries.push((Tree::inserted(&key.into(), Position::START), added));
            }
        }
    }
}

/// As written, where it needs no quotes.
fn plain(text: &str) -> String {
    let is_path = text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.contains('/');
    if is_path && text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        text.to_owned()
    } else {
        scalar(text)
    }
}

/// Block-style YAML, in the tree's own order. It starts with the space or the line break that follows a key.
fn block(tree: &Tree, indent: usize) -> String {
    let margin = format!("\n{}", " ".repeat(indent));
    match &tree.shape {
        Shape::Plain(text) if !tree.to_json().is_string() => format!(" {text}").trim_end().to_owned(),
        Shape::Plain(text) | Shape::Quoted(text) => format!(" {}", plain(text)),
        Shape::List(items) if items.is_empty() => " []".to_owned(),
        Shape::Map(entries) if entries.is_empty() => " {}".to_owned(),
        Shape::List(items) => {
            items.iter().map(|item| format!("{margin}- {}", block(item, indent + 2).trim_start())).collect()
        }
        Shape::Map(entries) => {
            let entry = |(key, value): &(Tree, Tree)| {
                format!("{margin}{}:{}", block(key, 0).trim_start(), block(value, indent + 2))
            };
            entries.iter().map(entry).collect()
        }
    }
}
