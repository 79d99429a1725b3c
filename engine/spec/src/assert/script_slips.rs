//! The slips with which the function of a `script` assertion returns `true` whatever happened.

use std::sync::LazyLock;

use regex::Regex;
use runthrough_lang::brackets::without_texts_and_comments;
use runthrough_lang::script::accesses;
use runthrough_lang::text::{names, quote, suggest};
use runthrough_lang::yaml::Node;
use runthrough_results::{Code, Severity};
use serde_json::Value;

use crate::Vocabulary;

const CALL_FIELDS: &[&str] = &["name", "args", "result", "outcome", "turn"];
const MESSAGE_FIELDS: &[&str] = &["role", "text", "turn"];
const OUTCOMES: [&str; 4] = ["succeeded", "failed", "never_ran", "unknown"];
const ROLES: [&str; 2] = ["user", "assistant"];

fn regex(source: &str) -> Regex {
    Regex::new(source).expect("a valid regex")
}

/// `named` is where the assertion names the function, whose text is `source`.
pub fn warn(named: Node<'_>, source: &str, vocabulary: &Vocabulary) {
    // Texts are runs of `_` in `code`.
    static TEXT_IN_LIST: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"__\s+!?in\s+\w+\.(?:calls|messages)\s*(?:[^.\[\s]|$)|\b\w+\.(?:calls|messages)\.contains\(__")
    });
    let code = without_texts_and_comments(source);
    let warn = |message: String, hint: Option<String>| {
        let message = format!("`{}` {message}", named.tree.text().unwrap_or_default());
        named.report(Severity::Warning, Code::LikelySlip, message, hint);
    };
    if drops_a_reason(&code) {
        let hint = "write `return` before it".to_owned();
        warn("has a reason in an `if` with no `else`, so the reason is dropped".to_owned(), Some(hint));
    }
    let code = without_store_paths(&code);
    if TEXT_IN_LIST.is_match(&code) {
        let hint = r#"write `calls.some(|made| made.name == "…")`"#.to_owned();
        warn("looks for a text among calls or messages, which are maps".to_owned(), Some(hint));
    }
    for access in accesses(source) {
        let (Some(variable), Some(field)) = (&access.variable, access.keys.first()) else { continue };
        let Some(fields) = fields_of_items(&code, variable) else { continue };
        if !fields.contains(&field.as_str()) {
            let hint = format!("the fields are {}", names(fields));
            warn(format!("reads `{variable}.{field}`, which is never there"), Some(hint));
            continue;
        }
        for text in access.compared_with.iter().filter_map(Value::as_str).filter(|_| access.keys.len() == 1) {
            let hint = match field.as_str() {
                "role" if !ROLES.contains(&text) => suggest(text, ROLES),
                "outcome" if !OUTCOMES.contains(&text) => suggest(text, OUTCOMES),
                "name" if !vocabulary.may_have_tool(text) => suggest(text, vocabulary.tools.iter()),
                _ => continue,
            };
            warn(format!("compares `{variable}.{field}` with {}, which it never is", quote(text)), hint);
        }
    }
}

/// The store may have lists of the same names.
fn without_store_paths(code: &str) -> String {
    static OF_STORE: LazyLock<Regex> = LazyLock::new(|| regex(r"\b(?:store|data)(?:\.\w+)+"));
    OF_STORE.replace_all(code, "stored").into_owned()
}

/// Only the last value of a function is returned, so such an `if` does nothing, unless it is a closure's value.
fn drops_a_reason(code: &str) -> bool {
    static BARE_REASON: LazyLock<Regex> =
        LazyLock::new(|| regex(r"[{;}]\s*if\b[^{}]*\{\s*(?:__[^;{}]*|false\s*);?\s*\}(?<after>\s*else|[\s}]*\))?"));
    BARE_REASON.captures_iter(code).any(|found| found.name("after").is_none())
}

/// If wherever the variable is given a value, that is an item of one of the conversation's lists: that item's fields.
fn fields_of_items(code: &str, variable: &str) -> Option<&'static [&'static str]> {
    static BINDING: LazyLock<Regex> = LazyLock::new(|| {
        let list = r"\w+\.(?:calls|messages)";
        regex(&format!(
            r"\bfor\s+\(?(?<item>\w+)(?:,\s*\w+\))?\s+in\s+(?:(?<of>{list})\s*\{{)?|\blet\s+(?<local>\w+)|(?:(?<on>{list})\.(?:some|all|filter|find|map|index_of)\(\s*)?\|(?<parameters>[\w, ]+)\|"
        ))
    });
    let mut lists = BINDING.captures_iter(code).filter_map(|found| {
        let bound = ["item", "local", "parameters"].into_iter().find_map(|group| found.name(group))?;
        let list = found.name("of").or(found.name("on")).map(|list| list.as_str().ends_with("calls"));
        bound.as_str().split(',').any(|name| name.trim() == variable).then_some(list)
    });
    let is_of_calls = lists.next()??;
    lists.all(|other| other == Some(is_of_calls)).then_some(if is_of_calls { CALL_FIELDS } else { MESSAGE_FIELDS })
}
