//! Finds a template that stands for the very value that it is matched with.

use runthrough_lang::text::words;
use runthrough_lang::yaml::Node;
use runthrough_results::Code;

use super::AssertionType;

pub const MESSAGE: &str = "this compares a value with itself, so it cannot fail";

/// Warns of it. If that depends on which tool gave `last_result`, it returns the tool instead.
pub fn check(kind: &AssertionType, given: Node<'_>) -> Option<String> {
    let text = |keys: &[&str]| keys.iter().find_map(|key| given.peek(key)?.tree.text());
    let found = match kind.name() {
        "store" => find(given, "store"),
        "session" => find(given, ""),
        "artifact" => find(given.peek("value")?, &format!("artifacts {}", text(&["name"])?)),
        "tool_result" => {
            return find(given.peek("result")?, "last_result").and(text(&["tool", "tool_name"])).map(str::to_owned);
        }
        _ => None,
    };
    found?.warn_with_hint(
        Code::SelfComparison,
        MESSAGE,
        "a template is filled in when the check is made; write the value, or use `store_unchanged`",
    );
    None
}

/// `path` is the keys that lead to the value that `node` is matched with.
fn find<'a>(node: Node<'a>, path: &str) -> Option<Node<'a>> {
    if node.is_list() {
        return node.items().enumerate().find_map(|(index, item)| find(item, &format!("{path} {index}")));
    }
    if node.is_map() {
        return node.entries().find_map(|(key, _, value)| match key {
            "$exact" | "$unordered" | "$contains" | "$approx" | "$gte" | "$lte" => find(value, path),
            _ if key.starts_with('$') && key != "$length" => None,
            _ => find(value, &format!("{path} {key}")),
        });
    }
    let expression = node.tree.text()?.strip_prefix("{{")?.strip_suffix("}}")?;
    words(expression).eq(words(path)).then_some(node)
}
