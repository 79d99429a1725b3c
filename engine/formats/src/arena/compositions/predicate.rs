//! The predicate of a branch step.

use std::cmp::Ordering::{Greater, Less};

use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::Code;
use runthrough_spec::composition::Comparison::{Equals, In, Is};
use runthrough_spec::composition::{Comparison, Predicate, Reference};

/// Each with whether it is the opposite of that comparison.
const OPERATORS: [(&str, (Comparison, bool)); 8] = [
    ("equals", (Equals, false)),
    ("not_equals", (Equals, true)),
    ("in", (In, false)),
    ("not_in", (In, true)),
    ("less_than", (Is(Less), false)),
    ("less_than_or_equals", (Is(Greater), true)),
    ("greater_than", (Is(Greater), false)),
    ("greater_than_or_equals", (Is(Less), true)),
];

pub fn read(node: Node<'_>) -> Option<Predicate> {
    const FORMS: [&str; 5] = ["op", "exists", "all_of", "any_of", "not"];
    let fields = node.fields(&[&FORMS[..], &["path", "value"]].concat())?;
    let [form] = FORMS.into_iter().filter(|form| fields.get(form).is_some()).collect::<Vec<_>>()[..] else {
        return node
            .refuse(Code::WrongValue, "a predicate has exactly one of `op`, `exists`, `all_of`, `any_of` and `not`");
    };
    let inner = fields.get(form)?;
    let list = || match inner.items().next() {
        Some(_) => inner.items().map(read).collect::<Option<Vec<_>>>(),
        None => inner.refuse(Code::Missing, "this list needs a predicate"),
    };
    match form {
        "op" => comparison(fields, inner),
        "exists" => Some(negated_if(!inner.flag()?, Predicate::Exists(path(node.fields(&["path", form])?)?))),
        "all_of" => node.fields(&[form]).and(list().map(Predicate::All)),
        "any_of" => node.fields(&[form]).and(list().map(Predicate::Any)),
        _ => node.fields(&[form]).and(Some(negated_if(true, read(inner)?))),
    }
}

fn comparison(fields: Fields<'_>, operator: Node<'_>) -> Option<Predicate> {
    let (comparison, is_opposite) = operator.choice("operator", &OPERATORS)?;
    let written = fields.node.peek("value").or_else(|| fields.require("value"))?;
    let value = written.json();
    match comparison {
        In if !value.is_array() => written.refuse(Code::WrongValue, "this operator needs a list"),
        Is(_) if !value.is_number() => written.refuse(Code::WrongValue, "this operator needs a number"),
        _ => Some(negated_if(is_opposite, Predicate::Compares { path: path(fields)?, comparison, value })),
    }
}

fn path(fields: Fields<'_>) -> Option<Reference> {
    let node = fields.require("path")?;
    Reference::whole(node.text()?)
        .or_else(|| node.refuse(Code::WrongValue, "a path is one reference, such as `${classify.output.type}`"))
}

fn negated_if(is_negated: bool, predicate: Predicate) -> Predicate {
    if is_negated { Predicate::Not(Box::new(predicate)) } else { predicate }
}
