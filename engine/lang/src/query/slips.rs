//! JMESPath gives null for a wrong name and false for a wrong type, so an expression with either finds nothing.

use jmespath::ast::Ast;
use serde_json::Value;

use crate::matcher::equality;
use crate::text::{is_near_name, show};

/// A name in the expression that `value` lacks, and that was likely meant otherwise.
pub fn doubtful_name(ast: &Ast, value: &Value) -> Option<String> {
    let entries = entries_in(value);
    let missing = |ast: &Ast| match ast {
        Ast::Field { name, .. } if entries.iter().all(|(key, _)| key != name) => Some(name.clone()),
        _ => None,
    };
    if let Some(too_shallow) = at_another_depth(ast, value) {
        return Some(too_shallow);
    }
    nodes(ast).into_iter().find_map(|node| {
        if let Ast::Comparison { rhs, .. } = node
            && let Some(name) = missing(rhs)
        {
            return Some(format!("`{name}` is read as a key, and the reply has none; write a text as '{name}'"));
        }
        let name = missing(node)?;
        let (meant, _) = entries.iter().find(|(key, _)| is_near_name(&name, key))?;
        Some(format!("the reply has no key `{name}`; did you mean `{meant}`?"))
    })
}

/// A key that the expression looks for where no value has it, while a value at another depth does.
fn at_another_depth(ast: &Ast, value: &Value) -> Option<String> {
    /// What the expression reaches from these values, as far as it only looks things up.
    fn follow<'v>(ast: &Ast, from: Vec<&'v Value>, missed: &mut Vec<String>) -> Vec<&'v Value> {
        let items = |lists: Vec<&'v Value>| lists.into_iter().filter_map(Value::as_array).flatten().collect::<Vec<_>>();
        match ast {
            Ast::Field { name, .. } => {
                let found: Vec<_> = from.iter().filter_map(|value| value.get(name)).collect();
                missed.extend((found.is_empty() && !from.is_empty()).then(|| name.clone()));
                found
            }
            Ast::Identity { .. } => from,
            Ast::Index { .. } => items(from),
            Ast::Flatten { node, .. } => follow(node, from, missed),
            Ast::Subexpr { lhs, rhs, .. } => follow(rhs, follow(lhs, from, missed), missed),
            Ast::Projection { lhs, rhs, .. } => follow(rhs, items(follow(lhs, from, missed)), missed),
            Ast::Condition { predicate, then, .. } => {
                follow(predicate, from.clone(), missed);
                follow(then, from, missed)
            }
            Ast::Expref { .. } => Vec::new(),
            _ => {
                children(ast).into_iter().for_each(|child| _ = follow(child, from.clone(), missed));
                Vec::new()
            }
        }
    }
    let mut missed = Vec::new();
    follow(ast, vec![value], &mut missed);
    let entries = entries_in(value);
    let name = missed.into_iter().find(|name| entries.iter().any(|(key, _)| key == name))?;
    Some(format!("the reply has `{name}`, but not where this looks for it"))
}

/// A key that is compared with a literal, though none of its values has that type.
pub fn type_clash(ast: &Ast, value: &Value) -> Option<String> {
    let entries = entries_in(value);
    nodes(ast).into_iter().find_map(|node| {
        let Ast::Comparison { lhs, rhs, .. } = node else { return None };
        let (Ast::Field { name, .. }, Ast::Literal { value: literal, .. }) = (&**lhs, &**rhs) else { return None };
        let literal = serde_json::to_value(&**literal).ok()?;
        let mut values = entries.iter().filter(|(key, value)| key == name && !value.is_null()).map(|(_, value)| *value);
        let first = values.clone().next()?;
        values
            .all(|value| equality(&value.into(), &(&literal).into()).is_none())
            .then(|| format!("{name} = {} and {}", show(first), show(&literal)))
    })
}

fn entries_in(value: &Value) -> Vec<(&str, &Value)> {
    match value {
        Value::Array(items) => items.iter().flat_map(entries_in).collect(),
        Value::Object(map) => {
            map.iter().flat_map(|(key, inner)| [(key.as_str(), inner)].into_iter().chain(entries_in(inner))).collect()
        }
        _ => Vec::new(),
    }
}

fn nodes(ast: &Ast) -> Vec<&Ast> {
    [ast].into_iter().chain(children(ast).into_iter().flat_map(nodes)).collect()
}

fn children(ast: &Ast) -> Vec<&Ast> {
    match ast {
        Ast::Comparison { lhs, rhs, .. }
        | Ast::Projection { lhs, rhs, .. }
        | Ast::And { lhs, rhs, .. }
        | Ast::Or { lhs, rhs, .. }
        | Ast::Subexpr { lhs, rhs, .. }
        | Ast::Condition { predicate: lhs, then: rhs, .. } => vec![lhs, rhs],
        Ast::Expref { ast: node, .. }
        | Ast::Flatten { node, .. }
        | Ast::Not { node, .. }
        | Ast::ObjectValues { node, .. } => vec![node],
        Ast::Function { args: elements, .. } | Ast::MultiList { elements, .. } => elements.iter().collect(),
        Ast::MultiHash { elements, .. } => elements.iter().map(|pair| &pair.value).collect(),
        _ => Vec::new(),
    }
}
