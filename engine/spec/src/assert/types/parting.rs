//! Where a long text departs from the one that was wanted in it.

use runthrough_lang::text::{clip, prefix};
use serde_json::Value;

/// Characters shown on each side of the place.
const AROUND: usize = 60;
/// A shorter stretch in common is chance.
const LEAST_SHARED: usize = 6;

pub struct Parting<'t> {
    wanted: &'t str,
    text: &'t str,
    /// The byte of each at which they part.
    at: (usize, usize),
    /// The bytes that they have in common beside that place.
    pub shared: usize,
}

impl<'t> Parting<'t> {
    /// By the longest start of `wanted` that `text` has, or by its longest end if that is longer.
    pub fn between(wanted: &'t str, text: &'t str) -> Self {
        let cuts: Vec<usize> = wanted.char_indices().map(|(index, _)| index).chain([wanted.len()]).collect();
        let start = &wanted[..cuts[cuts.partition_point(|cut| text.contains(&wanted[..*cut])) - 1]];
        let end = &wanted[cuts[cuts.partition_point(|cut| !text.contains(&wanted[*cut..]))]..];
        let place = |part: &str| text.find(part).unwrap_or(0);
        let at = match start.len() < LEAST_SHARED && end.len() > start.len() {
            true => (wanted.len() - end.len(), place(end)),
            false if start.len() == wanted.len() && place(start) > 0 => (0, place(start)),
            false => (start.len(), place(start) + start.len()),
        };
        Self { wanted, text, at, shared: start.len().max(end.len()) }
    }

    /// The wanted text and the other around that place. `None` if the start of each shows as much.
    pub fn excerpts(&self) -> Option<(String, String)> {
        (self.shared >= LEAST_SHARED && clip(self.text) != self.text)
            .then(|| (around(self.wanted, self.at.0), around(self.text, self.at.1)))
    }
}

fn around(text: &str, at: usize) -> String {
    let from = text[..at].char_indices().rev().take(AROUND).last().map_or(at, |(index, _)| index);
    let to = at + prefix(&text[at..], AROUND).len();
    let mark = |is_cut: bool| if is_cut { "…" } else { "" };
    Value::from(format!("{}{}{}", mark(from > 0), &text[from..to], mark(to < text.len()))).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_excerpt_holds_the_word_that_differs() {
        let prompt = format!("{0}Never refund over 500 euros.{0}", "Be kind. ".repeat(200));
        for wanted in ["Never refund over 100 euros", "Do not refund over 500 euros", &prompt.replace("500", "100")] {
            let (_, actual) = Parting::between(wanted, &prompt).excerpts().unwrap();
            assert!(actual.contains("Never refund over 500") && actual.len() < 200, "{actual}");
        }
        assert_eq!(Parting::between("Zzz", &prompt).excerpts(), None);
    }
}
