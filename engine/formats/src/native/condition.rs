//! The expression of a `holds` invariant, checked against the names and schemas of the pack.

use std::collections::BTreeSet;

use runthrough_lang::yaml::Node;
use runthrough_results::Code;
use runthrough_spec::{Condition, Lints, script_lints};

use super::Pack;

pub fn read(pack: &Pack<'_>, node: Node<'_>, lints: &mut Lints) -> Option<Condition> {
    let expression = pack.scripts().expression_over(node, &Condition::PARAMETERS)?;
    let outline = pack.scripts().outline(&expression, &Condition::PARAMETERS);
    let variables: BTreeSet<String> = outline.reads.iter().map(|read| read.path[0].clone()).collect();
    if variables.iter().all(|variable| variable == "data") {
        if !outline.calls_a_function {
            return node
                .refuse(Code::CannotFail, "this reads nothing that a step can change, such as `store` or `args`");
        } else if !outline.is_always_true {
            node.warn(Code::BlindScript, script_lints::BLIND);
        }
    }
    lints.sought = script_lints::lint(node, &outline, &pack.vocabulary);
    let earlier_keys = expression.keys_taken_from("before");
    Some(Condition { expression, variables, earlier_keys, only_for_tools: outline.only_for_tools })
}
