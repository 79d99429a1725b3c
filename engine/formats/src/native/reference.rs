//! The tables of keys in `docs/format.md`, made from those that the loader reads.

use super::keys;

pub fn key_reference() -> String {
    let mut page = String::new();
    for keys::Table(title, rows) in keys::ALL {
        page += format!("\n### `{title}`\n\n| Key | Value | Meaning |\n|---|---|---|\n").as_str();
        for (name, form, meaning) in rows.iter().filter(|(name, ..)| *name != "$schema") {
            let name = name.strip_suffix('*').map_or(format!("`{name}`"), |name| format!("`{name}` (required)"));
            page += format!("| {name} | {} | {meaning} |\n", describe(form)).as_str();
        }
    }
    page
}

fn describe(form: &str) -> String {
    // A `|` inside brackets is between the shapes of the items.
    let is_outside = |at: &usize| form[..*at].matches(['[', '{']).count() == form[..*at].matches([']', '}']).count();
    if let Some(at) = form.match_indices('|').map(|(at, _)| at).find(is_outside) {
        let comma = if form.starts_with(['[', '{']) { "," } else { "" };
        return format!("{}{comma} or {}", describe(&form[..at]), describe(&form[at + 1..]));
    }
    let inside = || describe(&form[1..form.len() - 1]);
    match form {
        "text" | "number" | "map" | "any" | "null" => form.to_owned(),
        "flag" => "true or false".to_owned(),
        "count" => "whole number".to_owned(),
        "assertion" => "[assertion](assertions.md)".to_owned(),
        _ if form.starts_with('=') => runthrough_lang::text::names(form[1..].split(',')),
        _ if form.starts_with('[') => format!("list of {}", inside()),
        _ if form.starts_with('{') => format!("map of {}", inside()),
        table => format!("[{table}](#{table})"),
    }
}
