//! The `invariants` of a pack or a scenario.

use std::sync::Arc;

use runthrough_lang::pattern::slips::Stake;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::{Code, FindingKind, Severity, Sought};
use runthrough_spec::{Invariant, Lints, Rule};

use super::{Pack, condition, keys, python};

pub const FORMS: [&str; 7] = ["holds", "python", "only_after", "user_said", "at_most", "approved", "never"];

/// The pack's, and then those written here.
pub fn read(pack: &Pack<'_>, fields: Fields<'_>) -> Arc<[Invariant]> {
    let Some(listed) = fields.node.peek("invariants") else { return pack.invariants.clone() };
    let mut all = pack.invariants.to_vec();
    for node in listed.items() {
        match invariant(pack, node) {
            Some(new) if all.iter().any(|known| known.name == new.name) => {
                node.error(Code::Duplicate, format!("there is already an invariant named `{}`", new.name));
            }
            new => all.extend(new),
        }
    }
    all.into()
}

fn invariant(pack: &Pack<'_>, node: Node<'_>) -> Option<Invariant> {
    let (errors, earlier, mut lints) = (node.sink.errors(), node.sink.count(), Lints::default());
    let fields = keys::INVARIANT.read(node)?;
    let name = fields.require("name").and_then(Node::name);
    let forms: Vec<_> = FORMS.into_iter().filter(|form| node.peek(form).is_some()).collect();
    let form = match forms[..] {
        [form] => form,
        [] if node.sink.errors() > errors => return None,
        [] => {
            return node.refuse(
                Code::Missing,
                "an invariant needs one of `holds`, `python`, `only_after`, `user_said`, `at_most`, `approved` and `never`",
            );
        }
        [first, second, ..] => {
            return fields
                .key(second)?
                .refuse(Code::Conflict, format!("this has both `{first}` and `{second}`; write two invariants"));
        }
    };
    for name in ["per", "attempts"].into_iter().filter(|_| form != "at_most") {
        fields.key(name).into_iter().for_each(|key| key.error(Code::NoEffect, format!("`{name}` is for `at_most`")));
    }
    let written = fields.require(form)?;
    let tools = match fields.key("tool") {
        Some(key) if form == "holds" => {
            key.refuse(Code::NoEffect, r#"`holds` is checked after every step; write `tool != "NAME" || …`"#)?
        }
        Some(key) if form == "python" => {
            key.refuse(Code::NoEffect, "a Python rule runs after every call; its argument's `tool` says which")?
        }
        None if form == "holds" || form == "python" => Vec::new(),
        _ => tool_names(pack, fields.require("tool")?)?,
    };
    let rule = match form {
        "holds" => Rule::Holds(condition::read(pack, written, &mut lints)?),
        "python" => Rule::Python(python::reference(pack.for_python(written)?)?),
        "only_after" => Rule::OnlyAfter(tool_names(pack, written)?),
        "user_said" => match pack.vocabulary.patterns.read_with(written, Stake::MustMatch)? {
            pattern if pattern.matches_everything() => {
                return written
                    .refuse(Code::CannotFail, format!("{pattern} matches every text, so this could not fail; look for a `|` at an end, or a `*` or `?` too many"));
            }
            pattern => Rule::UserSaid(pattern),
        },
        "never" => match &*written.string()? {
            "crash" => Rule::Never(FindingKind::Crash),
            "failed_call_wrote" => Rule::Never(FindingKind::FailedCallWrote),
            "lookup_wrote" => Rule::Never(FindingKind::LookupWrote),
            _ => return written.refuse(Code::WrongValue, "write `crash`, `failed_call_wrote` or `lookup_wrote`"),
        },
        "approved" if written.flag()? => Rule::Approved,
        "approved" => {
            return written.refuse(Code::CannotFail, "`approved: false` asks for nothing; leave the rule out");
        }
        _ => Rule::AtMost {
            most: written.count()?,
            per: fields.get("per").and_then(|per| argument(pack, &tools, per)),
            counts_attempts: fields.flag("attempts") == Some(true),
        },
    };
    let watched = fields.get("tool").into_iter().flat_map(Node::each).zip(&tools);
    lints.sought.extend(watched.map(|(at, tool)| (vec![Sought::TOOL.to_owned(), tool.clone()], at.span())));
    lints.claim(node.sink, earlier);
    lints.read_allow(node);
    Some(Invariant { name: name?.to_owned(), span: written.span(), tools, rule, lints })
}

fn tool_names(pack: &Pack<'_>, listed: Node<'_>) -> Option<Vec<String>> {
    if listed.each().next().is_none() {
        return listed.refuse(Code::Missing, "this needs at least one tool");
    }
    listed.each().map(|name| pack.tool_name(name)).collect()
}

fn argument(pack: &Pack<'_>, tools: &[String], name: Node<'_>) -> Option<String> {
    let written = name.name()?;
    let mut declared = tools.iter().filter_map(|tool| pack.vocabulary.arguments.get(tool));
    if let Some(known) = declared.find(|known| !known.has(written)) {
        name.unknown(Severity::Error, "argument", known.iter());
    }
    Some(written.to_owned())
}
