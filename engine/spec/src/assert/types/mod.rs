//! The assertion types, by family.

mod approvals;
mod arguments;
mod baselines;
mod budgets;
mod business;
mod call_constraints;
mod calls;
mod compositions;
mod json;
mod judged;
mod order;
mod parting;
mod requests;
mod results;
mod skills;
mod text;
mod workflow;

pub use business::describe_change;
pub(super) use judged::SHARED as JUDGE_PARAMS;
pub use requests::check_request_keys;

use super::Family;

/// What every file of types uses.
mod prelude {
    pub(super) use std::sync::Arc;

    pub(super) use runthrough_lang::text::{count, quote, recent, show};
    pub(super) use runthrough_results::{Code, Sought};

    pub(super) use crate::assert::finding::{Breach, Difference, Doubt};
    pub(super) use crate::assert::needle::Needle;
    pub(super) use crate::assert::params::{Params, Range, test};
    pub(super) use crate::assert::registry::{optional, required};
    pub(super) use crate::assert::{AssertionType, Finding, Kind, Needs, Test, Tested, View};
    pub(super) use crate::trace::CallOutcome;
    pub(super) use crate::{Builtin, Names};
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
                for the last message of each turn in its scope. Composed and decomposed accents are equal, and so are \
                typographic and plain quotes, spaces and hyphens.",
        types: &[text::TYPES, json::TYPES],
    },
    Family {
        title: "Tool calls",
        intro: "Calls include failed ones and `workflow__transition`, unless a type says that it counts successful \
                calls. A check that holds only by a call that [never ran](#what-became-of-a-call) fails. As text, a \
                result is JSON with sorted keys, indented by two spaces.",
        types: &[calls::TYPES, order::TYPES, arguments::TYPES, results::TYPES, approvals::TYPES, skills::TYPES],
    },
    Family {
        title: "Model requests",
        intro: "Whatever its API, a request is seen in [one form](agents.md#checking-what-the-model-was-asked). On a scripted \
                run of the pack's own prompts, `api` and `model` are null. With `state: NAME`, a check sees only the \
                requests that were made in that state.",
        types: &[requests::TYPES],
    },
    Family {
        title: "Compositions",
        intro: "These are for [PromptArena's compositions](promptarena.md#compositions). They see the latest turn alone, \
                and case counts.",
        types: &[compositions::TYPES],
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
