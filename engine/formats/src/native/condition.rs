//! The expression of a `holds` invariant, checked against the names and schemas of the pack.

use runthrough_lang::matcher::conflict_with_all;
use runthrough_lang::script::{Access, accesses};
use runthrough_lang::text::{is_slip_for, suggest};
use runthrough_lang::yaml::Node;
use runthrough_results::{Code, Json, Severity};
use runthrough_spec::{Condition, Names, Vocabulary};
use serde_json::Value;

use super::Pack;

/// Rhai's own, which are written like keys.
const PROPERTIES: [&str; 2] = ["len", "is_empty"];

/// `store` is the one with which the conversation starts.
pub fn read(pack: &Pack<'_>, node: Node<'_>, store: &Json) -> Option<Condition> {
    let expression = pack.scripts().expression_over(node, &Condition::PARAMETERS)?;
    let accesses = accesses(&expression.name);
    let variables: Vec<String> = accesses.iter().filter_map(|access| access.variable.clone()).collect();
    let mut condition = Condition { expression, variables, tools: Vec::new(), undeclared_keys: Vec::new() };
    let sees_a_step = ["store", "now"].iter().chain(&Condition::PARAMETERS).any(|name| condition.uses(name));
    if !sees_a_step && !condition.expression.name.contains("::") {
        return node.refuse(Code::CannotFail, "this reads nothing that a step can change, such as `store` or `args`");
    }

    let vocabulary = &*pack.vocabulary;
    for access in &accesses {
        let names = access.compared_with.iter().filter_map(Value::as_str);
        let mut keys = &access.keys[..];
        match (access.variable.as_deref(), keys) {
            (Some("tool"), []) => {
                let unknown = names.clone().filter(|name| !vocabulary.may_have_tool(name));
                unknown.for_each(|name| warn_of_unknown(node, "tool", name, &vocabulary.tools));
                condition.tools.extend(names.map(str::to_owned));
            }
            (Some("state"), []) if !vocabulary.states.is_empty() => {
                let unknown = names.filter(|name| !vocabulary.states.has(name));
                unknown.for_each(|name| warn_of_unknown(node, "state", name, &vocabulary.states));
            }
            (Some(root @ ("args" | "result")), [_, ..]) => {
                warn_of_conflict_with_schemas(vocabulary, node, root, access)
            }
            (Some("store" | "before"), [first, rest @ ..]) => {
                warn_of_misspelt_store_key(vocabulary, node, first, store);
                keys = rest;
            }
            // These may be keys of the data, which no run shows.
            _ if condition.uses("data") => continue,
            _ => {}
        }
        // A key with a digit is mostly an id, of a record that need not be there.
        let may_be_a_slip = |key: &&String| {
            !vocabulary.declared_keys.contains(*key)
                && !PROPERTIES.contains(&key.as_str())
                && !key.contains(|character: char| character.is_ascii_digit())
        };
        condition.undeclared_keys.extend(keys.iter().filter(may_be_a_slip).cloned());
    }
    Some(condition)
}

fn warn_of_unknown(node: Node<'_>, noun: &str, name: &str, known: &Names) {
    let message = format!("the pack has no {noun} `{name}`, so `{noun}` never equals it");
    node.report(Severity::Warning, Code::UnknownName, message, suggest(name, known.iter()));
}

fn warn_of_conflict_with_schemas(vocabulary: &Vocabulary, node: Node<'_>, root: &str, access: &Access) {
    let schemas = vocabulary.schemas.values().map(|tool| if root == "args" { &tool.parameters } else { &tool.returns });
    for value in &access.compared_with {
        if let Some(conflict) = conflict_with_all(schemas.clone(), &access.keys, value) {
            node.warn(Code::LikelySlip, format!("`{root}.{}`{conflict}", access.keys.join(".")));
        }
    }
}

/// A key that is not there reads as `()`, which differs from everything.
fn warn_of_misspelt_store_key(vocabulary: &Vocabulary, node: Node<'_>, key: &str, store: &Json) {
    let declared = &vocabulary.declared_keys;
    let mut known = store.as_map().into_iter().flat_map(|map| map.keys()).chain(declared.iter().map(String::as_str));
    if store.get(key).is_none()
        && !declared.contains(key)
        && let Some(near) = known.find(|known| is_slip_for(key, known))
    {
        node.warn_with_hint(
            Code::LikelySlip,
            format!("the store has no key `{key}`, and no script names one"),
            format!("did you mean `{near}`?"),
        );
    }
}
