//! Providers of the type `replay`.

use std::collections::BTreeMap;

use runthrough_lang::files::join;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::{Code, Role, Usage};
use runthrough_spec::LoggedReplies;
use runthrough_wire::ModelReply;
use runthrough_wire::log::Entry;

use crate::folder::Folder;

/// How many folders above the Arena's a recording is looked for.
const MOST_FOLDERS_UP: usize = 6;

pub fn read(folder: Folder<'_>, provider: Fields<'_>) -> Option<LoggedReplies> {
    let keys = ["recording", "arena_output", "match", "timing", "speed", "metadata"];
    let config = provider.require("additional_config")?.fields_or(runthrough_results::Severity::Warning, &keys)?;
    let named = config.get("arena_output").or_else(|| config.require("recording"))?;
    let modes = [("turn", false), ("content", true)];
    let matches_content = config.get("match").map_or(Some(false), |mode| mode.choice("`match` mode", &modes))?;
    let [found] = &crate::logs::find(folder, &[locate(folder, named)?], None, named)?[..] else {
        return named.refuse(Code::WrongValue, "a provider's recording holds one conversation");
    };
    let log = found.open().map_err(|error| named.sink.push(*error)).ok()?;
    let (mut in_order, mut by_message, mut asked) = (Vec::new(), BTreeMap::new(), None);
    for entry in log.entries {
        match entry.message.role {
            Role::User => asked = Some(entry.message.text),
            Role::Assistant => {
                if let Some(asked) = asked.as_ref().filter(|_| matches_content) {
                    by_message.insert(asked.clone(), in_order.len());
                }
                in_order.push(reply(entry));
            }
            Role::Tool => {}
        }
    }
    if in_order.is_empty() {
        return named.refuse(Code::Missing, "a provider's recording needs a user's message and a reply");
    }
    Some(LoggedReplies { span: named.span(), in_order, by_message })
}

/// Upstream reads the path from the current folder, which is often a repository's root.
fn locate(folder: Folder<'_>, named: Node<'_>) -> Option<String> {
    let written = named.name()?;
    let above = (1..=MOST_FOLDERS_UP).map(|levels| "../".repeat(levels));
    let bases = [String::new()].into_iter().chain(folder.options.current_folder.clone()).chain(above);
    let found = bases.map(|base| join(&base, written)).find(|path| folder.files.open(path).is_ok());
    Some(found.unwrap_or_else(|| join("", written)))
}

fn reply(Entry { message, usage, .. }: Entry) -> ModelReply {
    let estimated =
        Usage { output_tokens: (message.text.len() as u64 / 4).max(1), cost_usd: Some(0.0), ..Usage::default() };
    let usage = if usage == Usage::default() { estimated } else { usage };
    let mut calls = message.calls;
    calls
        .iter_mut()
        .filter(|call| call.arguments.is_null())
        .for_each(|call| call.arguments = serde_json::json!({}).into());
    ModelReply { text: message.text, calls, usage, ..ModelReply::default() }
}
