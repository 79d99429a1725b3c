//! What a run has read and excused so far, from which its verdict is settled.

use std::collections::BTreeSet;

use runthrough_lang::unread::Unread;
use runthrough_results::{Allowance, Diagnostic, Doubt};
use runthrough_spec::{Input, Lints};
use serde::{Deserialize, Serialize};

use crate::Setting;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    pub unread: Unread,
    /// The tools whose stand-ins need no call: a check forbids them, or ran them itself.
    pub excused_stand_ins: BTreeSet<String>,
    /// The tools that the scenario's steps call, once that has been asked.
    pub scripted_tools: Option<BTreeSet<String>>,
    /// An outside agent has connected to the pack's tools.
    pub serves_tools: bool,
    pub allowed: BTreeSet<Allowance>,
    pub doubts: BTreeSet<Doubt>,
}

impl Ledger {
    /// The lint as an error, unless an allowance silences it. `own` is of the check that it is about.
    pub fn deny(&mut self, setting: Setting<'_>, own: Option<&Lints>, lint: Diagnostic) -> Option<Diagnostic> {
        let Some(allowance) = setting.allowance(own, lint.code) else {
            return Some(lint.denied(setting.suite.allows_by_flag()));
        };
        self.allowed.insert(allowance.clone());
        None
    }

    /// The first of these that is not allowed. All the others are looked at too, so that their allowances count as used.
    pub fn deny_any(
        &mut self,
        setting: Setting<'_>,
        own: &Lints,
        more: impl IntoIterator<Item = Diagnostic>,
    ) -> Option<Diagnostic> {
        let denied = own.found.iter().cloned().chain(more).filter_map(|lint| self.deny(setting, Some(own), lint));
        denied.reduce(|first, _| first)
    }
}

pub fn watching(inputs: &[Input]) -> Unread {
    let mut unread = Unread::default();
    inputs.iter().for_each(|input| unread.watch(input.section, &input.key, input.meant.is_some()));
    unread
}
