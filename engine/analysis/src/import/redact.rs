//! Takes what must not be stored out of a story before anything is made from it, and out of every message.

use runthrough_lang::pattern::Pattern;
use runthrough_results::{Diagnostic, json, mask_value};
use runthrough_wire::recording::{Masks, Redactions};
use serde_json::{Value, json};

use super::story::{Beat, Story};

pub struct Privacy<'a> {
    /// The pack's, and any others.
    pub patterns: Vec<Pattern>,
    /// Gives a text without the secrets of this machine.
    pub without_secrets: &'a (dyn Fn(&str) -> String + Sync),
}

/// One value has one number throughout a conversation.
struct Hider<'a> {
    privacy: &'a Privacy<'a>,
    masks: Masks,
    redactions: Redactions,
}

impl Hider<'_> {
    fn value(&mut self, value: &mut Value) {
        mask_value(value, self.privacy.without_secrets);
        if !self.masks.redact.is_empty() {
            let mut data = json!({"body": value.take()});
            self.redactions.hide(&mut data, &self.masks);
            *value = data["body"].take();
        }
    }

    fn text(&mut self, text: &mut String) {
        let mut value = Value::from(std::mem::take(text));
        self.value(&mut value);
        *text = if let Value::String(hidden) = value { hidden } else { json::compact(&value) };
    }
}

impl Privacy<'_> {
    fn hider(&self) -> Hider<'_> {
        let masks = Masks { redact: self.patterns.clone(), volatile: Vec::new() };
        Hider { privacy: self, masks, redactions: Redactions::default() }
    }

    pub fn hide_in_text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.hider().text(&mut text);
        text
    }

    pub fn hide_in_error(&self, mut error: Box<Diagnostic>) -> Box<Diagnostic> {
        let excerpt = error.at.iter_mut().map(|at| &mut at.excerpt);
        excerpt.chain(&mut error.hint).chain([&mut error.message]).for_each(|text| *text = self.hide_in_text(text));
        error
    }

    pub(super) fn hide_in_story(&self, story: &mut Story) {
        let mut hider = self.hider();
        for beat in &mut story.beats {
            match beat {
                Beat::User(text) => hider.text(text),
                Beat::Reply { text, agent, .. } => [text].into_iter().chain(agent).for_each(|text| hider.text(text)),
                Beat::Decision { .. } => {}
            }
        }
        for call in &mut story.calls {
            hider.text(&mut call.name);
            let result = call.result.iter_mut().map(|(Ok(result) | Err(result))| std::sync::Arc::make_mut(result));
            result.chain(&mut call.edited).chain([&mut call.arguments]).for_each(|value| hider.value(value));
        }
        for tool in &mut story.tools {
            hider.value(&mut tool.parameters);
            tool.description.iter_mut().chain([&mut tool.name]).for_each(|text| hider.text(text));
        }
        let of_asides =
            story.asides.iter_mut().flat_map(|aside| [&mut aside.system, &mut aside.asked, &mut aside.answer]);
        of_asides.chain(&mut story.system).for_each(|text| hider.text(text));
    }
}

/// Whether the pattern has a word in it, which may be the very text that it hides.
pub fn spells_out(pattern: &Pattern) -> bool {
    let (mut letters, mut in_set, mut characters) = (0, false, pattern.source().chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '[' | '{' => in_set = true,
            ']' | '}' => in_set = false,
            _ if character.is_alphanumeric() && !in_set => letters += 1,
            _ => {}
        }
    }
    letters > 2
}
