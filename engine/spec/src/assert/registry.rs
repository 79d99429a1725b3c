//! The description of an assertion type, from which loading, the reference page and the JSON Schema all work.

use super::Test;
use super::params::Params;
use super::types::FAMILIES;

#[derive(Debug)]
pub struct Family {
    pub title: &'static str,
    pub intro: &'static str,
    pub types: &'static [&'static [AssertionType]],
}

#[derive(Debug)]
pub struct AssertionType {
    /// Its name, then its aliases.
    pub names: &'static [&'static str],
    /// When it holds, as Markdown.
    pub doc: &'static str,
    /// The short form takes the value of the first.
    pub params: &'static [Param],
    /// What follows `name:` in a native file.
    pub example: &'static str,
    pub needs: Needs,
    pub(super) build: fn(&Params<'_>) -> Option<Test>,
}

/// What a check reads, beyond the replies. An outside agent may not report it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Needs {
    Replies,
    Calls,

    Path,
    PathAndCalls,
    Status,
    Store,
    /// The store as the scope began.
    EarlierStore,
    Approvals,
    Time,
    Tokens,
    Guardrails,
    Requests,
    /// Something that only Runthrough's own turn loop knows.
    Engine,
    Judge,
}

#[derive(Clone, Copy, Debug)]
pub struct Param {
    /// Its name, then its aliases.
    pub names: &'static [&'static str],
    pub kind: Kind,
    pub required: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Text,
    Texts,
    Count,
    Number,
    Flag,
    Regex,
    Json,
    Map,
    Maps,
    Matcher,
    /// The params are themselves the matcher.
    WholeMatcher,
    OneOf(&'static [&'static str]),
    State,
    States,
    Event,
    Tool,
    Tools,
    Skills,
    Artifact,
    Guardrail,
    Judge,
}

pub(super) const fn required(names: &'static [&'static str], kind: Kind) -> Param {
    Param { names, kind, required: true }
}

pub(super) const fn optional(names: &'static [&'static str], kind: Kind) -> Param {
    Param { names, kind, required: false }
}

impl AssertionType {
    /// The params that every type takes, unless its params are a matcher.
    pub const SHARED: [Param; 2] = [optional(&["min_score"], Kind::Number), optional(&["max_score"], Kind::Number)];

    pub fn name(&self) -> &'static str {
        self.names[0]
    }

    pub fn takes_matcher(&self) -> bool {
        self.params.first().is_some_and(|param| param.kind == Kind::WholeMatcher)
    }

    /// Its own params, then the shared ones.
    pub fn all_params(&self) -> impl Iterator<Item = &'static Param> + Clone + use<> {
        let judged = if self.needs == Needs::Judge { super::types::JUDGE_PARAMS } else { &[] };
        self.params.iter().chain(judged).chain(&Self::SHARED)
    }
}

pub fn families() -> &'static [Family] {
    FAMILIES
}

pub fn types() -> impl Iterator<Item = &'static AssertionType> {
    FAMILIES.iter().flat_map(|family| family.types).flat_map(|types| *types)
}

pub fn find(name: &str) -> Option<&'static AssertionType> {
    types().find(|kind| kind.names.contains(&name))
}
