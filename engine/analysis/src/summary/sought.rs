//! Looks in all runs for the names on whose absence checks rest. A misspelt name is always absent.

use std::collections::BTreeSet;

use runthrough_lang::matcher::OPERATORS;
use runthrough_lang::text::{is_near_name, names};
use runthrough_results::{Diagnostic, EventKind, Pack, Run, Severity, Sought};
use serde_json::Value;

use super::seen::{Seen, Shape};

#[derive(Default)]
pub struct SoughtMeter {
    seen: Seen,
    reads_store: bool,
    /// The keys that may be ids, and those of them that some run spoke of. Such a record need not be there.
    steps: BTreeSet<String>,
    ids: BTreeSet<String>,
}

/// A name that no run showed.
pub struct Unseen {
    pub diagnostic: Diagnostic,
    /// Some run showed what was likely meant.
    pub is_near: bool,
}

impl SoughtMeter {
    pub fn new(sought: &[Sought]) -> Self {
        let reads_store = sought.iter().any(|name| name.path.first().is_some_and(|root| root == Sought::STORE));
        let steps = sought.iter().flat_map(|name| name.split().1).cloned().collect();
        Self { reads_store, steps, ..Self::default() }
    }

    pub fn add_returned(&mut self, result: &Value) {
        if !self.steps.is_empty() {
            self.seen.add_returned(result);
        }
    }

    pub fn add_run(&mut self, run: &Run) {
        if self.steps.is_empty() {
            return;
        }
        self.seen.add_run(run, self.reads_store);
        for event in &run.events {
            match &event.kind {
                EventKind::ToolCall { arguments, .. } => self.add_values(arguments),
                EventKind::User { text, .. } => {
                    let words = text.split(|c: char| c.is_whitespace() || ",;:!?()\"'".contains(c));
                    let words = words.map(|word| word.trim_end_matches('.')).filter(|word| has_digit(word));
                    words.flat_map(|word| [word, word.trim_start_matches('#')]).for_each(|word| self.add_id(word));
                }
                _ => {}
            }
        }
    }

    fn add_values(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.add_id(text),
            Value::Number(number) => self.add_id(&number.to_string()),
            Value::Array(items) => items.iter().for_each(|item| self.add_values(item)),
            Value::Object(map) => map.values().for_each(|item| self.add_values(item)),
            _ => {}
        }
    }

    fn add_id(&mut self, word: &str) {
        self.ids.extend(self.steps.get(word).cloned());
    }

    /// `None` if the name was seen, or need not be.
    pub fn judge(&self, pack: &Pack, name: &Sought) -> Option<Unseen> {
        let (message, hint, is_near) = match name.split() {
            ([root], [tool]) if root == Sought::TOOL => {
                let hint = "write the name as the run has it; if both tools exist, list them under `tools`";
                (self.misnamed(pack, tool)?, Some(hint.to_owned()), true)
            }
            (holder, keys) => self.missing(holder, keys, name.is_in_a_script)?,
        };
        let diagnostic = Diagnostic::new(Severity::Warning, name.code(), Some(name.at.clone()), message);
        Some(Unseen { diagnostic: diagnostic.with_hint(hint), is_near })
    }

    fn misnamed(&self, pack: &Pack, tool: &str) -> Option<String> {
        let shown = self.seen.shape.get(Sought::TOOL).filter(|shown| shown.get(tool).is_none())?;
        let is_listed = |name: &str| pack.tools.iter().any(|listed| listed.name == name);
        let is_near = |other: &&str| {
            let (ours, theirs) = (own_name(tool), own_name(other));
            let are_one_name = (ours == tool || theirs == *other) && (ours == theirs || is_near_name(ours, theirs));
            let is_its_end = !is_listed(tool) && theirs.strip_suffix(tool).is_some_and(|verb| verb.ends_with('_'));
            (are_one_name || is_its_end || is_near_name(tool, other)) && !(is_listed(tool) && is_listed(other))
        };
        shown.keys().find(is_near).map(|other| format!("no run has the tool `{tool}`, but one has `{other}`"))
    }

    fn missing(
        &self,
        holder: &[String],
        keys: &[String],
        is_in_a_script: bool,
    ) -> Option<(String, Option<String>, bool)> {
        let (key, above) = keys.split_last()?;
        let wholes = holder.iter().fold(vec![&self.seen.shape], |shapes, step| {
            shapes.into_iter().flat_map(|shape| shape.below(step, |_, _| false)).collect()
        });
        let parents = above.iter().enumerate().fold(wholes.clone(), |shapes, (depth, step)| {
            let is_record = |own: Option<&Shape>, other: &Shape| {
                let is_alike = || depth > 0 && own.is_some_and(|own| own.keys().any(|key| other.get(key).is_some()));
                self.ids.contains(step) || has_digit(step) || is_alike()
            };
            shapes.into_iter().flat_map(|shape| shape.below(step, is_record)).collect()
        });
        let beside = || parents.iter().flat_map(|parent| parent.keys());
        let is_an_index =
            || key.parse::<usize>().is_ok() && parents.iter().any(|parent| parent.get(Sought::ANY).is_some());
        if beside().any(|other| other == key) || is_an_index() {
            return None;
        }
        let near = beside().find(|other| is_near_name(key, other));
        let elsewhere = wholes.iter().find_map(|whole| whole.find(key)).filter(|_| beside().next().is_some());
        // In a suite whose tools all work, no result has an `error`.
        let is_usual = key == "error" && holder[0] != Sought::STORE && holder[0] != Sought::ARGUMENTS;
        if (self.ids.contains(key) || is_in_a_script || is_usual) && near.is_none() && elsewhere.is_none() {
            return None;
        }
        let operator = OPERATORS.iter().find(|operator| operator[1..] == *key);
        let hint = match (near, &elsewhere, operator) {
            (Some(meant), ..) => format!("did you mean `{meant}`? Or that one is misspelt, where it is written"),
            (_, Some(path), _) => format!("did you mean `{}`?", dotted(path.iter().copied())),
            (.., Some(operator)) => format!("the operator is `{operator}`"),
            _ if key.contains('.') => "for a key inside another, write `a: {b: …}`, not `a.b`".to_owned(),
            _ => {
                let others: BTreeSet<&str> = beside().filter(|key| *key != Sought::ANY).take(8).collect();
                let seen = if others.is_empty() { String::new() } else { format!("they had {}; ", names(others)) };
                seen + "if it is right, have some run show it, or declare it in a tool's `parameters` or `returns`"
            }
        };
        let message = format!("no run had `{}` in {}", dotted(keys.iter().map(String::as_str)), describe(holder));
        Some((message, Some(hint), near.is_some() || elsewhere.is_some()))
    }
}

/// Without the namespace that a framework or a server puts before it.
fn own_name(tool: &str) -> &str {
    let last = tool.rsplit(['.', '/', ':']).next().unwrap_or(tool);
    last.rsplit("__").next().unwrap_or(last)
}

fn has_digit(word: &str) -> bool {
    word.contains(|character: char| character.is_ascii_digit())
}

fn dotted<'a>(keys: impl Iterator<Item = &'a str>) -> String {
    keys.collect::<Vec<_>>().join(".").replace(".*", "[]")
}

fn describe(holder: &[String]) -> String {
    match holder {
        [root, tool] if tool == Sought::ANY => format!("the {root} of a call"),
        [root, tool] => format!("the {root} of `{tool}`"),
        [root] if root == Sought::REQUEST => "a request".to_owned(),
        [root] if root == Sought::RETURNED => "the result of a service check".to_owned(),
        _ => "the store".to_owned(),
    }
}
