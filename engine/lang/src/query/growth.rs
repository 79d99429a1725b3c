//! Bounds what an expression can build. The library has no limit, and `[@, @] | [@, @] | …` doubles at each step.

use std::collections::BTreeSet;

use jmespath::ast::Ast;

use crate::limits;

/// The bytes of JSON that `ast` makes at most of an input of `size` bytes. `None` if that, or any value on the way,
/// is over the limit.
pub fn largest_result(ast: &Ast, size: f64) -> Option<f64> {
    let largest = match ast {
        Ast::Identity { .. } | Ast::Field { .. } | Ast::Index { .. } | Ast::Slice { .. } => size,
        Ast::Literal { value, .. } => value.to_string().len() as f64,
        Ast::Flatten { node, .. }
        | Ast::ObjectValues { node, .. }
        | Ast::Not { node, .. }
        | Ast::Expref { ast: node, .. } => largest_result(node, size)?,
        Ast::Subexpr { lhs, rhs, .. } => largest_result(rhs, largest_result(lhs, size)?)?,
        Ast::Projection { lhs, rhs, .. } => for_each_item(rhs, largest_result(lhs, size)?)?,
        Ast::Comparison { lhs, rhs, .. }
        | Ast::And { lhs, rhs, .. }
        | Ast::Or { lhs, rhs, .. }
        | Ast::Condition { predicate: lhs, then: rhs, .. } => {
            largest_result(lhs, size)?.max(largest_result(rhs, size)?)
        }
        Ast::MultiList { elements, .. } => side_by_side(elements.iter().collect(), size)?,
        Ast::MultiHash { elements, .. } => side_by_side(elements.iter().map(|pair| &pair.value).collect(), size)?,
        Ast::Function { name, args, .. } => match (name.as_str(), &args[..]) {
            ("map", [each, items]) => for_each_item(each, largest_result(items, size)?)?,
            ("join", [glue, items]) => {
                largest_result(items, size)? * (1.0 + largest_result(glue, size)? / SMALLEST_ITEM)
            }
            // Each quote and backslash is escaped.
            ("to_string", [value]) => 2.0 * largest_result(value, size)?,
            _ => side_by_side(args.iter().collect(), size)?,
        },
    };
    (largest <= limits::QUERY_BYTES as f64).then_some(largest)
}

/// The bytes of a list's item, for counting how many a list can have.
const SMALLEST_ITEM: f64 = 8.0;

/// Its constants are repeated for each item.
fn for_each_item(each: &Ast, size: f64) -> Option<f64> {
    let constants = if size == 0.0 { 0.0 } else { largest_result(each, 0.0)? };
    Some(largest_result(each, size)? + size / SMALLEST_ITEM * constants)
}

/// Parts that read different keys share the input between them, so only the one that grows most counts.
fn side_by_side(parts: Vec<&Ast>, size: f64) -> Option<f64> {
    let keys: Option<BTreeSet<&str>> = parts.iter().map(|part| first_key(part)).collect();
    let sizes = parts.iter().map(|part| largest_result(part, size)).collect::<Option<Vec<_>>>()?.into_iter();
    Some(if keys.is_some_and(|keys| keys.len() == parts.len()) { sizes.fold(0.0, f64::max) } else { sizes.sum() })
}

fn first_key(ast: &Ast) -> Option<&str> {
    match ast {
        Ast::Field { name, .. } => Some(name),
        Ast::Subexpr { lhs, .. } | Ast::Projection { lhs, .. } => first_key(lhs),
        Ast::Flatten { node, .. } | Ast::ObjectValues { node, .. } => first_key(node),
        _ => None,
    }
}
