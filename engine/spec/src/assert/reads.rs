//! What one check read, as the view's accessors saw it. That is the evidence of a pass.

use std::cell::Cell;

use runthrough_lang::text::count;

use super::View;

#[derive(Clone, Copy)]
pub enum Part {
    Replies,
    Calls,
    Path,
    Requests,
    Store,
}

pub struct Reads {
    /// What happened is spelt out, as for a failure. A pass needs none of that text.
    pub explains: bool,
    parts: Cell<u8>,
}

impl Reads {
    pub fn new(explains: bool) -> Self {
        Self { explains, parts: Cell::new(0) }
    }

    pub fn note(&self, part: Part) {
        self.parts.set(self.parts.get() | 1 << part as u8);
    }

    pub fn has(&self, part: Part) -> bool {
        self.parts.get() & 1 << part as u8 != 0
    }
}

impl View<'_> {
    /// It read replies and nothing else, and there were none.
    pub fn read_nothing(&self) -> bool {
        self.reads.parts.get() == 1 << Part::Replies as u8 && self.replies().is_empty()
    }

    /// Such as "4 calls in 3 turns". `None` if it read only the saved session.
    pub fn describe_reads(&self, turns: usize) -> Option<String> {
        let describe = |part| match part {
            Part::Replies if self.replies().len() == 1 => "1 reply".to_owned(),
            Part::Replies => format!("{} replies", self.replies().len()),
            Part::Calls => count(self.calls().len(), "call"),
            Part::Path => count(self.moves().len(), "move"),
            Part::Requests => count(self.trace.requests().len() - self.from.requests, "request"),
            Part::Store => "the store".to_owned(),
        };
        let parts = [Part::Replies, Part::Calls, Part::Path, Part::Requests, Part::Store];
        let read = parts.into_iter().filter(|part| self.reads.has(*part)).map(describe);
        let mut text = read.reduce(|text, next| format!("{text} and {next}"))?;
        text += if self.reads.has(Part::Store) { " after " } else { " in " };
        Some(text + count(turns, "turn").as_str())
    }
}
