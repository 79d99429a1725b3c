//! The keys that a piece of script reads, and the constants that it compares them with, told from its text.
//!
//! In Rhai a missing key, or a value of another type, differs from everything. So a slip there raises no error.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

/// A variable with the keys that follow it, as in `args.address.town`.
#[derive(Debug, PartialEq)]
pub struct Access {
    /// `None` where the keys follow something else, such as `orders[id]`.
    pub variable: Option<String>,
    /// Without the name of a method.
    pub keys: Vec<String>,
    /// The constants after `==`, `!=` or `in`.
    pub compared_with: Vec<Value>,
}

pub fn accesses(code: &str) -> Vec<Access> {
    static ACCESS: LazyLock<Regex> = LazyLock::new(|| {
        let text = r#""(?:[^"\\]|\\.)*""#;
        let constant = format!(r"{text}|-?[0-9]+(?:\.[0-9]+)?\b|true\b|false\b");
        let comparison = format!(r"\s*[=!]=\s*(?<one>{constant})|\s+!?in\s*(?<list>\[(?:{text}|[^\]])*\])");
        let access = format!(
            r"(?:(?<first>{text})\s*[=!]=\s*)?(?<path>\.?[A-Za-z_]\w*(?:\??\.[A-Za-z_]\w*)*)(?<call>\()?(?:{comparison})?"
        );
        // Texts and comments are matched too, so that nothing is found inside them.
        Regex::new(&format!(r"{access}(?<more>\s*[+\[])?|{text}|`[^`]*`|//.*|(?s:/\*.*?\*/)|[0-9]\w*|\.\."))
            .expect("a valid regex")
    });
    ACCESS.captures_iter(code).filter_map(|found| access(&found)).collect()
}

fn access(found: &regex::Captures<'_>) -> Option<Access> {
    let mut names = found.name("path")?.as_str().split('.').map(|name| name.trim_end_matches('?').to_owned());
    let variable = names.next().filter(|name| !name.is_empty());
    let mut keys: Vec<String> = names.collect();
    let is_call = found.name("call").is_some();
    if is_call {
        keys.pop();
    }
    let is_compared_whole = !is_call && found.name("more").is_none();
    let constant = ["first", "one", "list"].into_iter().find_map(|group| found.name(group));
    let compared_with = match constant.and_then(|constant| serde_json::from_str(constant.as_str()).ok()) {
        Some(Value::Array(constants)) if is_compared_whole => constants,
        Some(constant) if is_compared_whole => vec![constant],
        _ => Vec::new(),
    };
    Some(Access { variable, keys, compared_with })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn told(code: &str) -> Vec<String> {
        let tell = |access: Access| {
            let path = [vec![access.variable.unwrap_or_default()], access.keys].concat().join(".");
            format!("{path} {}", Value::from(access.compared_with))
        };
        accesses(code).into_iter().map(tell).collect()
    }

    #[test]
    fn a_constant_is_found_on_either_side_and_in_a_list() {
        assert_eq!(told(r#"tool != "pay" || args.to?.id == 5"#), [r#"tool ["pay"]"#, "args.to.id [5]"]);
        assert_eq!(told(r#""pay" == tool && state !in ["a]", "b"]"#), [r#"tool ["pay"]"#, r#"state ["a]","b"]"#]);
        assert_eq!(told("store.orders[id].paid == true"), ["store.orders []", "id []", ".paid [true]"]);
    }

    #[test]
    fn a_method_a_sum_a_text_and_a_comment_are_no_comparison() {
        assert_eq!(told(r#""3" == args.id.to_string()"#), ["args.id []"]);
        assert_eq!(told(r#"tool == "pay_" + kind"#), ["tool []", "kind []"]);
        assert_eq!(told("\"tool == 1\" // state == 2\n0..n"), ["n []"]);
    }
}
