//! Text to search for.

use std::borrow::Cow;

use runthrough_lang::pattern::slips::{self, Stake};
use runthrough_lang::text::{fold, normal, quote};
use runthrough_lang::yaml::Node;
use runthrough_results::Code;

use crate::trace::Searchable;

pub(super) struct Needle {
    pub written: String,
    form: String,
    case_sensitive: bool,
    is_exact: bool,
}

impl Needle {
    pub fn read(node: Node<'_>, case_sensitive: bool, stake: Stake) -> Option<Self> {
        runthrough_lang::template::warn_of_comment(node);
        slips::warn_of_plain(node, stake);
        if stake == Stake::MayMiss {
            slips::warn_of_forbidden_plain(node);
        }
        let written = node.string()?;
        if written.is_empty() {
            return node.refuse(Code::CannotFail, "every text contains the empty text, so this checks nothing");
        }
        // Typographic characters alone, such as `’`, are looked for as they are.
        let is_exact = normal(&written).is_ascii() && !written.is_ascii() && !written.contains(char::is_alphanumeric);
        let form = if case_sensitive { normal(&written).into_owned() } else { fold(&written) };
        Some(Self { written, form, case_sensitive, is_exact })
    }

    pub fn is_in(&self, text: &Searchable) -> bool {
        if self.is_exact { text.contains(&self.written) } else { self.form_of(text).contains(&self.form) }
    }

    /// The text in the form in which this is compared with it.
    fn form_of<'t>(&self, text: &'t Searchable) -> Cow<'t, str> {
        if self.case_sensitive { normal(text) } else { text.folded().into() }
    }

    /// Whether its words are there in a row, parted only by line breaks, more spaces or Markdown's emphasis.
    pub fn is_spread_in(&self, text: &Searchable) -> bool {
        let Some((first, rest)) = self.form.split_once(' ').filter(|(first, _)| !first.is_empty()) else {
            return false;
        };
        let text = self.form_of(text);
        let is_gap = |c: char| c.is_whitespace() || c == '*';
        text.match_indices(first).any(|(at, _)| {
            let mut words = rest.split(' ');
            let after_last = words.try_fold(&text[at + first.len()..], |after, word| {
                after.strip_prefix(is_gap)?.trim_start_matches(is_gap).strip_prefix(word)
            });
            after_last.is_some()
        })
    }

    /// Whether it is there with no letter or digit running on at either end.
    pub fn is_word_in(&self, text: &Searchable) -> bool {
        let text = self.form_of(text);
        // Chinese, Japanese and Thai put no space between words, so their letters join nothing.
        let is_unspaced =
            |c: char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}');
        let in_word = |c: char| c.is_alphanumeric() && !is_unspaced(c) || c == '_';
        // Two finds may overlap, so every place is tried.
        text.char_indices().any(|(at, _)| {
            let Some(after) = text[at..].strip_prefix(&self.form) else { return false };
            let joins_before = self.form.starts_with(in_word) && text[..at].ends_with(in_word);
            !(joins_before || self.form.ends_with(in_word) && after.starts_with(in_word))
        })
    }

    pub fn list<'a>(needles: impl IntoIterator<Item = &'a Self>, joiner: &str) -> String {
        needles.into_iter().map(|needle| quote(&needle.written)).collect::<Vec<_>>().join(joiner)
    }
}
