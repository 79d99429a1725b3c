//! Holds what a `script` assertion or a `holds` invariant reads against the names and schemas of its pack.

use runthrough_lang::matcher::conflict_with_all;
use runthrough_lang::script::{Outline, Read};
use runthrough_lang::source::Span;
use runthrough_lang::text::{names, quote, suggest};
use runthrough_lang::yaml::Node;
use runthrough_results::{Code, Sought};
use serde_json::Value;

use crate::trace::CallOutcome;
use crate::{Names, Vocabulary};

/// The name of a `script` assertion's parameter in its outline.
pub const CONVERSATION: &str = "conversation";

const CONVERSATION_FIELDS: &[&str] = &["messages", "calls", "path", "store"];
const CALL_FIELDS: &[&str] = &["name", "args", "result", "outcome", "turn"];
const MESSAGE_FIELDS: &[&str] = &["role", "text", "turn"];

/// Reports to the sink of `named`, which is where the check is written. Returns the names on whose absence it may rest.
pub fn lint(named: Node<'_>, outline: &Outline, vocabulary: &Vocabulary) -> Vec<(Vec<String>, Span)> {
    let mut linter = Linter { named, vocabulary, sought: Vec::new() };
    for at in &outline.dropped_reasons {
        let hint = "only a function's last value is its result; return this, from outside any closure";
        linter.warn(Code::DroppedReason, at, "this verdict is thrown away".to_owned(), Some(hint.to_owned()));
    }
    for (function, at) in &outline.compared_nothings {
        let hint = format!("call it on a variable first, as in `let text = …; text.{function}();`, and compare that");
        linter.warn(Code::NeverEqual, at, format!("`{function}` works in place and gives `()`"), Some(hint));
    }
    for (text, at) in &outline.in_the_wrong_case {
        let message = format!("{} is never found in a text whose letters were all made one case", quote(text));
        linter.warn(Code::NeverEqual, at, message, Some("write it in that case too".to_owned()));
    }
    if outline.reads.iter().all(|read| read.path == [CONVERSATION] || read.path[0] == "data") && outline.is_always_true
    {
        named.warn(Code::BlindScript, BLIND);
    } else if outline.is_always_true && outline.dropped_reasons.is_empty() {
        let hint = "look for a condition that cannot be false, such as `len() >= 0`, or two `!=` joined by `||`";
        named.warn_with_hint(Code::AlwaysTrue, "this gives `true` on every path through it", hint);
    }
    outline.reads.iter().for_each(|read| linter.read(read));
    linter.sought
}

pub const BLIND: &str = "the script gives its verdict without reading the conversation";

struct Linter<'a> {
    named: Node<'a>,
    vocabulary: &'a Vocabulary,
    sought: Vec<(Vec<String>, Span)>,
}

impl Linter<'_> {
    fn warn(&self, code: Code, at: &Span, message: String, hint: Option<String>) {
        self.named.sink.push(at.warning(code, message).with_hint(hint));
    }

    fn read(&mut self, read: &Read) {
        let path: Vec<&str> = read.path.iter().map(String::as_str).collect();
        match path[..] {
            ["tool"] | [CONVERSATION, "calls", _, "name"] => self.tools(read),
            ["state"] | [CONVERSATION, "path", _] if !self.vocabulary.states.is_empty() => {
                self.known(read, "state", &self.vocabulary.states);
            }
            [CONVERSATION, "calls", _, "outcome"] => self.known(read, "outcome", &Names::from_iter(CallOutcome::NAMES)),
            [CONVERSATION, "messages", _, "role"] => self.known(read, "role", &Names::from_iter(["user", "assistant"])),
            ["args", ref keys @ ..] | [CONVERSATION, "calls", _, "args", ref keys @ ..] => {
                self.of_call(read, Sought::ARGUMENTS, keys);
            }
            ["result", ref keys @ ..] | [CONVERSATION, "calls", _, "result", ref keys @ ..] => {
                self.of_call(read, Sought::RESULT, keys);
            }
            ["store" | "before", ref keys @ ..] | [CONVERSATION, "store", ref keys @ ..] => {
                self.seek(read, &[Sought::STORE], keys);
            }
            [CONVERSATION, list @ ("calls" | "messages"), Sought::ANY]
                if read.compared_with.iter().any(Value::is_string) =>
            {
                let hint = r#"write `calls.some(|made| made.name == "…")`, or the like"#.to_owned();
                self.warn(
                    Code::NeverEqual,
                    &read.at,
                    format!("the items of `{list}` are maps, and no texts"),
                    Some(hint),
                );
            }
            [CONVERSATION, field] => self.field(read, field, CONVERSATION_FIELDS),
            [CONVERSATION, "calls", _, field] => self.field(read, field, CALL_FIELDS),
            [CONVERSATION, "messages", _, field] => self.field(read, field, MESSAGE_FIELDS),
            _ => {}
        }
    }

    fn field(&self, read: &Read, field: &str, fields: &[&str]) {
        if field != Sought::ANY && !fields.contains(&field) {
            let hint = format!("the fields are {}", names(fields));
            self.warn(Code::UndefinedName, &read.at, format!("the field `{field}` is never there"), Some(hint));
        }
    }

    fn known(&self, read: &Read, noun: &str, known: &Names) {
        for name in read.compared_with.iter().filter_map(Value::as_str).filter(|name| !known.has(name)) {
            let message = format!("there is no {noun} {}, so nothing ever equals it", quote(name));
            self.warn(Code::UndefinedName, &read.at, message, suggest(name, known.iter()));
        }
    }

    fn tools(&mut self, read: &Read) {
        for name in read.compared_with.iter().filter_map(Value::as_str) {
            if self.vocabulary.may_have_tool(name) {
                self.sought.push((vec![Sought::TOOL.to_owned(), name.to_owned()], read.at.clone()));
            } else {
                let message = format!("there is no tool {}, so nothing ever equals it", quote(name));
                self.warn(Code::UndefinedName, &read.at, message, suggest(name, self.vocabulary.tools.iter()));
            }
        }
    }

    fn of_call(&mut self, read: &Read, root: &str, keys: &[&str]) {
        let only_tool = read.tools.as_deref().and_then(|tools| if let [only] = tools { Some(&**only) } else { None });
        self.seek(read, &[root, only_tool.unwrap_or(Sought::ANY)], keys);
        let in_play = self.vocabulary.schemas.iter().filter(|(tool, _)| only_tool.is_none_or(|only| only == *tool));
        let schemas = in_play.map(|(_, tool)| if root == Sought::RESULT { &tool.returns } else { &tool.parameters });
        let keys: Vec<String> = keys.iter().map(|key| (*key).to_owned()).collect();
        for value in read.compared_with.iter().filter(|_| !keys.is_empty()) {
            if let Some(conflict) = conflict_with_all(schemas.clone(), &keys, value) {
                self.warn(
                    Code::SchemaConflict,
                    &read.at,
                    format!("`{}`{conflict}", keys.join(".")),
                    Some("compare it with a value that the schema allows; a number takes no quotes".to_owned()),
                );
            }
        }
    }

    fn seek(&mut self, read: &Read, root: &[&str], keys: &[&str]) {
        if keys.last().is_some_and(|key| *key != Sought::ANY) {
            self.sought.push((root.iter().chain(keys).map(|step| (*step).to_owned()).collect(), read.at.clone()));
        }
    }
}
