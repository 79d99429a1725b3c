//! The reference page for assertions, made from their definitions.

use crate::assert::{AssertionType, Kind, Param, families};

/// The Markdown that follows the hand-written head of `docs/assertions.md`.
pub fn assertion_reference() -> String {
    let mut page = String::new();
    for family in families() {
        page += &format!("\n## {}\n", family.title);
        if !family.intro.is_empty() {
            page += &format!("\n{}\n", family.intro);
        }
        page.extend(family.types.iter().flat_map(|types| *types).map(entry));
    }
    page
}

fn entry(kind: &AssertionType) -> String {
    let mut text = format!("\n### `{}`\n\n{}", kind.name(), kind.doc);
    if kind.names.len() > 1 {
        text += &format!(" Also {}.", runthrough_lang::text::names(&kind.names[1..]));
    }
    text += &format!("\n\n`{}: {}`", kind.name(), kind.example);
    if !kind.params.is_empty() && !kind.takes_matcher() {
        text += &format!("\\\nParams: {}.", kind.params.iter().map(param).collect::<Vec<_>>().join(", "));
    }
    text + "\n"
}

fn param(param: &Param) -> String {
    let kind = match param.kind {
        Kind::OneOf(options) => format!("one of {}", runthrough_lang::text::names(options)),
        Kind::Json => "any".to_owned(),
        other => format!("{other:?}").to_lowercase(),
    };
    let names: Vec<_> = param.names.iter().map(|name| format!("`{name}`")).collect();
    format!("{}{} ({kind})", names.join(" or "), if param.required { "\\*" } else { "" })
}
