//! Makes a finding of each fault, with a scenario that was played and is red on it.

use std::collections::BTreeSet;

use runthrough_drivers::Hosts;
use runthrough_formats::write::{CheckDraft, ScenarioDraft, StepDraft, TurnDraft, scenario_file, slug};
use runthrough_lang::text::{clip, quote};
use runthrough_lang::yaml::flow;
use runthrough_results::{Code, Detail, EventKind, Finding, FindingKind, Run};
use runthrough_search::{Cause, Space, Start, Witness};
use runthrough_session::Functions;
use runthrough_spec::{Dialect, Suite, TRANSITION};
use serde_json::{Value, json};

use super::draft;
use crate::rehearsal::Rehearsal;

const COMMENT: &str = "Found by `runthrough explore`. It is red until the fault is mended.";

/// A fault with the way to it.
#[derive(Clone)]
pub struct Lead {
    pub cause: Cause,
    /// The one at fault, if the search knows it.
    pub tool: Option<String>,
    /// The name of the invariant that was added for it.
    pub own_rule: Option<String>,
    pub settings: Vec<(String, Value)>,
    /// The scenario as which it starts.
    pub source: Option<String>,
    pub turns: Vec<TurnDraft>,
}

impl Lead {
    pub fn of_witness(
        cause: Cause,
        witness: &Witness,
        space: &Space<'_>,
        starts: &[Start],
        functions: &dyn Functions,
    ) -> Self {
        Self::from_start(cause, &starts[witness.start], draft::turns(witness, space, functions))
    }

    pub fn from_start(cause: Cause, start: &Start, turns: Vec<TurnDraft>) -> Self {
        Self {
            cause,
            tool: None,
            own_rule: None,
            settings: draft::settings(start, &turns),
            source: start.source.as_ref().map(|source| source.id.clone()),
            turns,
        }
    }

    /// Gives its scenario this invariant, or with `None` that which forbids its kind of fault, if there is one.
    pub fn add_rule(&mut self, rule: Option<Value>) {
        let promise = match self.cause.kind {
            FindingKind::Crash => Some("does not crash"),
            FindingKind::FailedCallWrote => Some("changes nothing when it fails"),
            FindingKind::LookupWrote => Some("only reads"),
            _ => None,
        };
        let never =
            |(tool, promise)| json!({"name": format!("{tool} {promise}"), "tool": tool, "never": self.cause.kind});
        let Some(rule) = rule.or(self.tool.as_ref().zip(promise).map(never)) else { return };
        self.own_rule = rule["name"].as_str().map(str::to_owned);
        match self.settings.iter_mut().find(|(key, _)| key == "invariants") {
            Some((_, Value::Array(rules))) => {
                rules.retain(|own| own["name"] != rule["name"]);
                rules.push(rule);
            }
            _ => self.settings.push(("invariants".to_owned(), json!([rule]))),
        }
    }

    pub fn draft(&self, id: String) -> ScenarioDraft {
        let is_dead_end = self.cause.kind == FindingKind::DeadEnd;
        ScenarioDraft {
            id,
            comment: COMMENT.to_owned(),
            description: format!("{}: {}", self.kind_in_words(), self.cause.name),
            tags: vec!["found".to_owned()],
            settings: std::iter::once(("adversarial".to_owned(), json!(true))).chain(self.settings.clone()).collect(),
            turns: self.turns.clone(),
            closing: Vec::from_iter(is_dead_end.then(|| CheckDraft::Written("can_complete: true".to_owned()))),
        }
    }

    fn kind_in_words(&self) -> &'static str {
        match self.cause.kind {
            FindingKind::Invariant => "Invariant",
            FindingKind::ScriptFault => "Fault",
            FindingKind::DeadEnd => "Dead end",
            FindingKind::Endless => "Endless",
            FindingKind::Crash => "Crash",
            FindingKind::RefusedRequest => "Refused request",
            FindingKind::FailedCallWrote => "Failed call wrote",
            FindingKind::LookupWrote => "Lookup wrote",
            FindingKind::RepeatedWrite => "Repeated write",
            FindingKind::MissingArgument => "Missing argument",
        }
    }

    pub fn calls(&self) -> usize {
        let of_step = |step: &StepDraft| match step {
            StepDraft::Several { calls, .. } => calls.len(),
            StepDraft::Say(_) => 0,
            StepDraft::Call { .. } | StepDraft::Transition(_) => 1,
        };
        self.turns.iter().flat_map(|turn| &turn.steps).map(of_step).sum()
    }

    fn lines(&self) -> Vec<String> {
        let call = |(tool, arguments): &(String, Value)| match arguments["event"].as_str() {
            Some(event) if tool == TRANSITION => format!("fires {event}"),
            _ if *arguments == json!({}) => format!("calls {tool}"),
            _ => format!("calls {tool} {}", clip(&flow(arguments))),
        };
        let mut lines =
            Vec::from_iter(self.source.iter().map(|source| format!("it starts as the scenario {source} does")));
        for turn in &self.turns {
            let after = turn.advance.as_ref().map(|advance| format!("after {advance}, ")).unwrap_or_default();
            lines.push(match turn.decisions.first() {
                Some(decision) if decision.approves => format!("a person approves {}", decision.tool),
                Some(decision) => format!("a person denies {}", decision.tool),
                None => format!("{after}the user says {}", quote(&turn.user)),
            });
            lines.extend(turn.steps.iter().map(|step| match step {
                StepDraft::Several { calls, .. } => {
                    format!("the model {}", calls.iter().map(call).collect::<Vec<_>>().join(", and in the same step "))
                }
                StepDraft::Call { tool, arguments } => {
                    format!("the model {}", call(&(tool.clone(), arguments.clone())))
                }
                StepDraft::Transition(event) => format!("the model fires {event}"),
                StepDraft::Say(text) => format!("the model says {}", quote(text)),
            }));
        }
        lines
    }

    /// What the run says of this fault, if it meets it, with the tool that was called last by then.
    pub fn met_in(&self, run: &Run) -> Option<(Detail, Option<String>)> {
        let mut tool = None;
        for event in &run.events {
            let detail = match &event.kind {
                EventKind::ToolResult { name, .. } => {
                    tool = Some(name.clone()).filter(|name| name != TRANSITION);
                    continue;
                }
                EventKind::Assertion(result) if result.verdict.is_red() => &result.detail,
                EventKind::Problem { detail, .. } => detail,
                _ => continue,
            };
            let is_its_own = match self.cause.kind {
                FindingKind::DeadEnd => detail.expected.is_some(),
                FindingKind::Endless => detail.code == Code::EndlessChain,
                FindingKind::RefusedRequest => matches!(detail.code, Code::RefusedRequest | Code::AgentFault),
                FindingKind::Crash | FindingKind::MissingArgument if detail.code == Code::AgentFault => true,
                _ if self.own_rule.is_some() => Cause::of_an_invariant(&event.kind)
                    .is_some_and(|own| own.kind == FindingKind::Invariant && Some(&own.name) == self.own_rule.as_ref()),
                _ => super::real::cause_of(&event.kind).as_ref() == Some(&self.cause),
            };
            if is_its_own {
                let is_of_a_call = matches!(self.cause.kind, FindingKind::Invariant | FindingKind::ScriptFault);
                return Some((detail.clone(), tool.filter(|_| is_of_a_call)));
            }
        }
        None
    }
}

pub fn tell(suite: &Suite, hosts: &dyn Hosts, rehearsal: &Rehearsal<'_>, mut leads: Vec<Lead>) -> Vec<Finding> {
    leads.sort_by_key(Lead::calls);
    let (mut ids, mut drafts) = (BTreeSet::new(), Vec::new());
    for lead in &leads {
        let name = if lead.own_rule.is_some() { lead.tool.as_ref() } else { None }.unwrap_or(&lead.cause.name);
        let name = name.trim_start_matches("scripts/").replace(".rhai", "");
        let id = rehearsal.free_id(&slug(&format!("{} {name}", lead.kind_in_words())), &ids);
        ids.insert(id.clone());
        drafts.push(lead.draft(id));
    }
    let mut runs = vec![None; leads.len()];
    // PromptArena's format has no adversarial scenarios.
    if suite.dialect == Dialect::Native && !leads.is_empty() {
        rehearsal.play(&drafts, hosts, &mut |index, run| runs[index] = run.ok());
    }
    let finding = |((lead, draft), run): ((Lead, ScenarioDraft), Option<Run>)| {
        let (met, tool) = run.as_ref().and_then(|run| lead.met_in(run)).unzip();
        let scenario = met.is_some().then(|| (rehearsal.path(&draft.id), scenario_file(&draft)));
        let state = suite.workflow.as_ref().and_then(|workflow| workflow.state(&lead.cause.name));
        let detail = match lead.cause.kind {
            FindingKind::DeadEnd => Detail { at: state.map(|state| state.span.location()), ..Detail::default() },
            _ => met.unwrap_or_default(),
        };
        let (calls, witness, run) = (lead.calls() as u32, lead.lines(), run.filter(|_| scenario.is_some()));
        let Cause { kind, name } = lead.cause;
        Finding { kind, name, tool: lead.tool.or(tool.flatten()), calls, witness, detail, scenario, run, rule: None }
    };
    leads.into_iter().zip(drafts).zip(runs).map(finding).collect()
}
