//! The tables of keys in `docs/format.md`, made from those that the loader reads.

use std::collections::BTreeMap;

use super::keys;

/// A row that an earlier table has word for word is only named.
pub fn key_reference() -> String {
    let (mut page, mut first_in) = (String::new(), BTreeMap::new());
    for keys::Table(title, rows) in keys::ALL {
        let (mut own, mut shared) = (String::new(), BTreeMap::<&str, Vec<String>>::new());
        for row @ (name, form, meaning) in rows.iter().filter(|(name, ..)| *name != "$schema") {
            let name = name.strip_suffix('*').map_or(format!("`{name}`"), |name| format!("`{name}`\\*"));
            match *first_in.entry(row).or_insert(*title) {
                earlier if earlier != *title => shared.entry(earlier).or_default().push(name),
                _ => own += format!("| {name} | {} | {meaning} |\n", describe(form)).as_str(),
            }
        }
        page += format!("\n### `{title}`\n").as_str();
        page.extend((!own.is_empty()).then(|| format!("\n| Key | Value | Meaning |\n|---|---|---|\n{own}")));
        page.extend(
            shared.iter().map(|(table, names)| format!("\nAs in [{table}](#{table}): {}.\n", names.join(", "))),
        );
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
        "text" | "number" | "map" | "any" | "null" | "flag" | "count" => form.to_owned(),
        "assertion" => "[assertion](assertions.md)".to_owned(),
        _ if form.starts_with('=') => runthrough_lang::text::names(form[1..].split(',')),
        _ if form.starts_with('[') => format!("list of {}", inside()),
        _ if form.starts_with('{') => format!("map of {}", inside()),
        table => format!("[{table}](#{table})"),
    }
}
