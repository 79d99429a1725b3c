//! Regular expressions, and the slips that keep a pattern of any sort from finding what it was meant to.

mod example;
mod possible;
mod re2;
pub mod slips;

use std::sync::Arc;

use regex::Regex;
use regex_syntax::hir::Hir;

pub use self::possible::Reach;
use self::re2::from_re2;
use crate::text::{composed, normal};

#[derive(Clone, Debug)]
pub struct Pattern {
    source: Arc<str>,
    regex: Arc<Regex>,
    /// For texts in their normal form. It is `regex` unless the source has typographic characters.
    normal_regex: Arc<Regex>,
    pub reach: Reach,
}

fn compile(source: &str) -> Result<Arc<Regex>, String> {
    Regex::new(&from_re2(source)).map(Arc::new).map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        format!("the regular expression does not compile: {cause}")
    })
}

fn parsed(regex: &Regex) -> Hir {
    regex_syntax::parse(regex.as_str()).expect("it has compiled")
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, String> {
        let regex = compile(&composed(source))?;
        // One with no word in it, such as `[“”]`, is about those very characters.
        let is_prose = source.contains(char::is_alphabetic);
        let normal_regex =
            if !is_prose || normal(source) == composed(source) { regex.clone() } else { compile(&normal(source))? };
        Ok(Self { source: source.into(), reach: possible::reach(&parsed(&regex)), regex, normal_regex })
    }

    /// The text is tried as it is too, so that an escape such as `\x{2019}` finds just that character.
    pub fn is_match(&self, text: &str) -> bool {
        self.normal_regex.is_match(&normal(text)) || !text.is_ascii() && self.regex.is_match(&composed(text))
    }

    /// With no anchor, a pattern that matches the empty text finds it in any text.
    pub fn matches_everything(&self) -> bool {
        self.regex.is_match("") && parsed(&self.regex).properties().look_set().is_empty()
    }

    /// A short text that it matches, if one is easily found.
    pub fn example(&self) -> Option<String> {
        example::texts(&parsed(&self.regex)).into_iter().find(|text| self.is_match(text))
    }

    pub fn regex(&self) -> &Regex {
        &self.regex
    }

    pub fn source(&self) -> &str {
        &self.source
    }
}

impl std::fmt::Display for Pattern {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "/{}/", self.source)
    }
}
