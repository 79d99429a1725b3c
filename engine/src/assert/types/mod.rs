//! The assertion types, by family.

mod arguments;
mod baselines;
mod budgets;
mod business;
mod calls;
mod json;
mod judged;
mod order;
mod results;
mod skills;
mod text;
mod workflow;

use super::Family;
pub(super) use judged::SHARED as JUDGE_PARAMS;

/// What every file of types uses.
mod prelude {
    pub(super) use crate::assert::params::{Needle, Params, Range, test};
    pub(super) use crate::assert::registry::{optional, required};
    pub(super) use crate::assert::{AssertionType, Finding, Kind, Needs, Outcome, Test, View};
    pub(super) use crate::text::{count, quote, recent, show};
}

pub(super) const FAMILIES: &[Family] = &[
    Family {
        title: "Workflow",
        intro: "A path starts with the state in which the assertion's scope began. Only committed transitions count.",
        types: &[workflow::TYPES],
    },
    Family { title: "Business data", intro: "These read the session as it was saved.", types: &[business::TYPES] },
    Family {
        title: "Text",
        intro: "A search looks through every message of the agent in its scope. A check of length or shape must hold \
                for the last message of each turn in its scope. Composed and decomposed accents are equal.",
        types: &[text::TYPES, json::TYPES],
    },
    Family {
        title: "Tool calls",
        intro: "Calls include failed ones and `workflow__transition`, unless a type says that it counts successful \
                calls. As text, a result is JSON with sorted keys, indented by two spaces.",
        types: &[calls::TYPES, order::TYPES, arguments::TYPES, results::TYPES, skills::TYPES],
    },
    Family { title: "Budgets and baselines", intro: "", types: &[budgets::TYPES, baselines::TYPES] },
    Family {
        title: "Judged",
        intro: "A judge sees the conversation, the tool calls and the store, and gives a score from 0 to 1, of which \
                0.75 passes. Higher is always better. With no judge available the check is skipped. Every type also \
                takes `rubric`, `system_prompt`, `judge` (a provider's name), `model` and `prompt`.",
        types: &[judged::TYPES],
    },
];
