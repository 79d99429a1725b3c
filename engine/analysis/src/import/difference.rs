//! Compares an imported scenario's run with its log: the calls, how each went, the path and the rules that broke.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_drivers::{Job, Texts, play_offline};
use runthrough_lang::text::show;
use runthrough_results::{Approval, Code, EventKind, Fault, Run, ToolErrorKind, Verdict};
use runthrough_spec::{Builtin, Scenario, Suite, Target};
use runthrough_wire::log::Found;
use serde_json::Value;

use super::scenario::Import;
use super::story::Story;

#[derive(Clone, Debug, PartialEq)]
pub enum Fate {
    Succeeded,
    Failed(Arc<Value>),
    /// It was denied, or still waits.
    HeldBack,
    Unknown,
}

impl Fate {
    fn fits(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
            || *self == Self::Unknown
            || *other == Self::Unknown
    }

    fn describe(&self) -> String {
        match self {
            Self::Succeeded => "succeeded".to_owned(),
            Self::Failed(error) => format!("failed with {}", show(error)),
            Self::HeldBack => "was not approved".to_owned(),
            Self::Unknown => "has no result".to_owned(),
        }
    }
}

/// What the log itself comes to, when it is checked in the pack.
#[derive(Default)]
pub struct Audit {
    /// The first rule that it breaks.
    broken: Option<String>,
    /// Empty if it shows none.
    path: Vec<String>,
}

impl Audit {
    pub fn of(suite: &Suite, log: &Found, story: &Story) -> Self {
        let has_rules = !suite.blank.invariants.is_empty() || story.calls.iter().any(|call| call.was_gated);
        if !has_rules && suite.workflow.as_ref().is_none_or(|workflow| workflow.states().len() < 2) {
            return Self::default();
        }
        let scenario = Arc::new(Scenario { log: Some(Box::new(log.clone())), ..Scenario::clone(&suite.blank) });
        let run = play_offline(suite, &Job::new(&scenario, Target::Transcript("transcript")), &Texts::default()).run;
        let has_problem = run.events.iter().any(|event| matches!(event.kind, EventKind::Problem { .. }));
        let path = if has_problem { Vec::new() } else { run.path().into_iter().skip(1).map(str::to_owned).collect() };
        Self { broken: broken_rule(&run), path }
    }
}

fn broken_rule(run: &Run) -> Option<String> {
    run.events.iter().find_map(|event| match &event.kind {
        EventKind::Assertion(result) if result.verdict == Verdict::Failed && result.invariant.is_some() => {
            Some(format!("{} does not hold", result.title()))
        }
        EventKind::Problem { detail, .. } if detail.code == Code::NotApproved => detail.message.clone(),
        _ => None,
    })
}

/// Without those of the workflow's own tools.
pub fn calls_of(run: &Run) -> Vec<(&str, Fate)> {
    let mut calls = BTreeMap::new();
    for event in &run.events {
        let (call, name, fate) = match &event.kind {
            EventKind::ToolCall { call, name, .. }
            | EventKind::ToolRan { call, name, .. }
            | EventKind::Approval { call, name, status: Approval::Approved, .. } => (call, name, Fate::Unknown),
            EventKind::Approval { call, name, .. }
            | EventKind::ToolResult { call, name, error: Some(ToolErrorKind::NotRun), .. } => {
                (call, name, Fate::HeldBack)
            }
            EventKind::ToolResult { call, name, error: None, .. } => (call, name, Fate::Succeeded),
            EventKind::ToolResult { call, name, result, .. } => (call, name, Fate::Failed(result.clone())),
            _ => continue,
        };
        calls.insert(call, (name.as_str(), fate));
    }
    calls.into_values().filter(|(name, _)| !Builtin::is_of_workflow(name)).collect()
}

/// A red run may have stopped early, so what it lacks is no difference.
pub fn in_calls(logged: &[(String, Fate)], run: &Run) -> Option<String> {
    let played = calls_of(run);
    let in_one = std::iter::zip(logged, &played).find_map(|((name, fate), (own, own_fate))| match name == own {
        true if fate.fits(own_fate) => None,
        true => Some(format!("`{name}` {} in the log, and here it {}", fate.describe(), own_fate.describe())),
        false => Some(format!("the log has a call of `{name}` where the run has one of `{own}`")),
    });
    let in_number = || format!("the log has {} calls, and the run {}", logged.len(), played.len());
    in_one.or_else(|| (logged.len() != played.len() && !run.verdict.is_red()).then(in_number))
}

fn in_rules_or_path(audit: &Audit, run: &Run) -> Option<String> {
    if let Some(rule) = &audit.broken {
        return Some(format!("in the log {rule}"));
    }
    // A log does not show the states that a script passes through.
    let mut entered = run.path().into_iter();
    let missed = audit.path.iter().find(|state| !entered.any(|own| own == *state))?;
    Some(format!("the log goes on to `{missed}`, and the scenario does not"))
}

/// Why the scenario is red, if it is. The error says why it must not be kept.
pub fn judge(import: &Import, audit: &Audit, run: &Run, own_file: &str) -> Result<Option<String>, String> {
    if let Some(reason) = &run.skip_reason {
        return Err(format!("it cannot be played: {reason}"));
    }
    let (faults, difference) = (run.faults(), in_calls(&import.calls, run));
    let Some(first) = faults.first() else {
        let difference = difference.or_else(|| in_rules_or_path(audit, run));
        return difference.map_or(Ok(None), |difference| Err(format!("it would be green, although {difference}")));
    };
    let is_a_check = |fault: &&Fault| fault.detail.expected.is_some() && fault.detail.code == Code::Other;
    let is_of_the_pack = |fault: &&Fault| fault.detail.at.as_ref().is_some_and(|at| *at.file != *own_file);
    // Once a rule has stopped the run, its own assertions see only a part of it.
    match (faults.iter().filter(is_a_check).find(is_of_the_pack), difference) {
        (Some(rule), None) => Ok(Some(format!("is red until the agent is mended: {}", rule.headline))),
        (Some(rule), Some(difference)) => Ok(Some(format!("is red, as {difference}, and {}", rule.headline))),
        (None, Some(difference)) if is_a_check(&first) || first.detail.code == Code::InvalidArguments => Ok(Some(
            format!("is red, as {difference}; if the tool lacks data, give the scenario the `store` that it needs"),
        )),
        (None, _) => Err(format!("it does not play in this pack: {}", first.headline)),
    }
}
