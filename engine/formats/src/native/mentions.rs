//! Which names a pack's own texts use. A scenario's override that replaces nothing and has none of them is idle.

use std::collections::BTreeSet;

use runthrough_lang::template::tags;
use runthrough_lang::text::{closest, words};
use runthrough_lang::yaml::Fields;
use runthrough_results::Code;

use super::Pack;

#[derive(Default)]
pub struct Mentions {
    words: BTreeSet<String>,
    /// Those in scripts and in templates' tags.
    code_words: BTreeSet<String>,
    /// `store` or `data`, if something goes through all of its keys or works one out.
    read_whole: BTreeSet<&'static str>,
}

impl Mentions {
    pub fn add_script(&mut self, text: &str) {
        self.code_words.extend(words(text).map(str::to_owned));
        self.words.extend(words(text).map(str::to_owned));
        self.read_whole.extend(
            ["store", "data"]
                .into_iter()
                .filter(|name| text.lines().any(|line| reads_whole(line.split("//").next().unwrap_or_default(), name))),
        );
    }

    pub fn add_templates(&mut self, text: &str) {
        self.code_words.extend(tags(text).flat_map(words).map(str::to_owned));
        self.words.extend(words(text).map(str::to_owned));
        self.read_whole
            .extend(["store", "data"].into_iter().filter(|name| tags(text).any(|tag| reads_whole(tag, name))));
    }
}

fn reads_whole(code: &str, name: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    code.match_indices(name).any(|(at, _)| {
        let after = &code[at + name.len()..];
        let names_a_key = after.starts_with("[\"")
            || after.starts_with("['")
            || after.strip_prefix('.').is_some_and(|key| !key.trim_start_matches(in_word).starts_with('('));
        !(code[..at].ends_with(in_word) || after.starts_with(in_word) || names_a_key)
    })
}

pub fn warn_of_idle_overrides(pack: &Pack<'_>, fields: Fields<'_>) {
    let text = &fields.node.file.text;
    // These are given the whole store, and what they read of it cannot be seen.
    let shares_store = pack.has_agent
        || pack.judge.is_some()
        || !pack.folder.options.functions.is_empty()
        || words(text).any(|word| matches!(word, "store_unchanged" | "store_changes"));
    for (section, root) in [("store", "store"), ("store_files", "store"), ("data", "data"), ("variables", "")] {
        for (name, key, _) in fields.entries(section) {
            let of_pack: Vec<&str> = match root {
                "store" => pack.world.store.as_map().into_iter().flat_map(|store| store.keys()).collect(),
                "data" => pack.world.data.keys().collect(),
                _ => pack.variables.as_object().into_iter().flat_map(|map| map.keys()).map(String::as_str).collect(),
            };
            if of_pack.contains(&name) {
                continue;
            }
            let is_named = words(name).all(|word| {
                pack.mentions.words.contains(word) || words(text).filter(|other| *other == word).count() > 1
            });
            let is_in_code = words(name).all(|word| {
                pack.mentions.code_words.contains(word) || tags(text).flat_map(words).any(|other| other == word)
            });
            let is_named = if root.is_empty() { is_in_code } else { is_named };
            let may_be_read = root == "store" && shares_store
                || pack.mentions.read_whole.contains(root)
                || !root.is_empty() && tags(text).any(|tag| reads_whole(tag, root));
            let meant = closest(name, of_pack).filter(|known| unnumbered(known) != unnumbered(name));
            match meant {
                Some(meant)
                    if strsim::osa_distance(name, meant) == 1
                        && (root == "data" || !is_in_code && text.matches(&format!("{name}:")).count() <= 1) =>
                {
                    key.warn(
                        Code::LikelySlip,
                        format!("this adds `{name}`, and does not replace the pack's `{meant}`"),
                    );
                }
                _ if is_named || may_be_read => {}
                _ => {
                    let message = format!("`{name}` replaces nothing in the pack, and nothing reads it");
                    let hint = meant.map(|meant| format!("did you mean `{meant}`?"));
                    key.report(runthrough_results::Severity::Warning, Code::NoEffect, message, hint);
                }
            }
        }
    }
}

/// `q2` beside `q1` is no slip.
fn unnumbered(name: &str) -> &str {
    name.trim_end_matches(|c: char| c.is_ascii_digit())
}
