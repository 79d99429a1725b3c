//! Plays each lead through the whole agent, and keeps those that it meets too.

use std::collections::BTreeSet;

use runthrough_formats::write::TurnDraft;
use runthrough_lang::files::{Files, map_each};
use runthrough_lang::source::{Position, SourceFile, Span};
use runthrough_lang::text::{names, recent};
use runthrough_lang::yaml::flow;
use runthrough_results::{Code, Detail, EventKind, Explored, Finding, FindingKind, Location, Run};
use runthrough_search::Cause;
use runthrough_spec::Rule;
use runthrough_spec::assert::describe_change;
use runthrough_spec::python::SourcePlace;
use serde_json::{Value, json};

use super::following::{Guide, Planned, Route};
use super::searching::{Searched, Way};
use crate::explore::telling::{Lead, tell};
use crate::explore::{cause_of, unreached};
use crate::rehearsal::Rehearsal;

pub struct Confirmer<'a> {
    pub files: &'a dyn Files,
    pub rehearsal: &'a Rehearsal<'a>,
    pub searched: &'a Searched,
    pub guide: &'a Guide<'a>,
}

impl Confirmer<'_> {
    pub fn explored(&self) -> Explored {
        let Searched { leads, outcome, explored, lacks_context, .. } = self.searched;
        let leads: Vec<_> =
            leads.iter().filter(|(_, ways)| lacks_context.is_none() || !is_for_lack_of_context(&ways[0])).collect();
        let confirmed =
            map_each(self.files, &leads, |(cause, ways)| ways.iter().find_map(|way| self.confirm(cause, way)));
        let dropped = leads.iter().zip(&confirmed).filter(|(_, own)| own.is_none());
        let dropped: BTreeSet<_> =
            dropped.filter(|((cause, _), _)| !cause.kind.is_a_question()).map(|((cause, _), _)| &cause.name).collect();
        let mut all: Vec<(Lead, Option<&Way>)> =
            confirmed.into_iter().flatten().map(|(lead, way)| (lead, Some(way))).collect();

        let mut reached = outcome.reached.clone();
        for (run, lead) in self.tours() {
            crate::explore::note_reached(&run, &mut reached);
            let is_new = |lead: &Lead| {
                all.iter().all(|(known, _)| {
                    known.cause != lead.cause && (known.cause.kind, &known.tool) != (FindingKind::Crash, &lead.tool)
                })
            };
            all.extend(lead.filter(is_new).map(|lead| (lead, None)));
        }
        all.sort_by_key(|(lead, _)| lead.calls());
        let told = tell(
            self.guide.suite,
            self.guide.hosts,
            self.rehearsal,
            all.iter().map(|(lead, _)| lead.clone()).collect(),
        );
        let told = told.into_iter().zip(&all).map(|(finding, (_, way))| self.placed(finding, *way));
        let (questions, findings) = told.partition(|finding| finding.kind.is_a_question());

        let Explored { steps, positions, gaps, blocked, values, unproven, .. } = explored.clone();
        let never = unreached(self.guide.suite, &reached);
        let unproven = unproven.or(never.unproven);
        let mut whole = Explored { findings, questions, steps, positions, gaps, blocked, values, unproven, ..never };
        whole.tools_that_never_worked.retain(|tool| !whole.blocked.contains(tool));
        if !dropped.is_empty() {
            whole.gaps.push(format!(
                "direct calls showed faults that the whole agent did not, so these are not reported: {}",
                names(dropped)
            ));
        }
        if let Some(wanted) = lacks_context {
            let name = &wanted.name;
            whole.gaps.push(format!(
                "its tools take a `{name}`, and were given none; name a function that makes one in `agent.context`"
            ));
        }
        whole
    }

    fn lead(&self, cause: Cause, tool: Option<String>, way: &Way, turns: Vec<TurnDraft>) -> Lead {
        let settings = self.searched.settings(way, &turns);
        Lead { tool, settings, ..Lead::from_start(cause, &self.searched.starts[way.start], turns) }
    }

    fn confirm<'w>(&self, cause: &Cause, way: &'w Way) -> Option<(Lead, &'w Way)> {
        let (start, tool) = (&self.searched.starts[way.start], way.latest.as_ref()?.tool.name.clone());
        let followed = Some(self.guide.follow(&start.scenario, &way.route)).filter(|own| own.has_arrived)?;
        let mut lead = self.lead(cause.clone(), Some(tool), way, followed.turns);
        lead.add_rule(match cause.kind {
            FindingKind::RepeatedWrite => Some(rule_against_repeats(way)?),
            _ => None,
        });
        let mut is_met = false;
        self.rehearsal.play(&[lead.draft("confirming".to_owned())], self.guide.hosts, &mut |_, run| {
            is_met = run.is_ok_and(|run| lead.met_in(&run).is_some());
        });
        is_met.then_some((lead, way))
    }

    /// Some faults are in no tool: a handoff that garbles the history, or a call that runs with no approval.
    fn tours(&self) -> Vec<(Run, Option<Lead>)> {
        let ways: Vec<&Way> = self.searched.uses.values().chain(self.searched.handoffs.values()).collect();
        let is_a_part =
            |way: &Way| ways.iter().any(|other| other.start == way.start && begins_with(&other.route, &way.route));
        let ways: Vec<&Way> = ways.iter().copied().filter(|way| !is_a_part(way)).collect();
        let tour = |way: &&Way| {
            let start = &self.searched.starts[way.start];
            let mut all = vec![self.guide.follow(&start.scenario, &Route { lingers: true, ..way.route.clone() })];
            if all[0].turns.iter().any(|turn| !turn.decisions.is_empty()) {
                all.push(
                    self.guide.follow(&start.scenario, &Route { lingers: true, denies: true, ..way.route.clone() }),
                );
            }
            let lead = |own: super::following::Followed| {
                let lead = fault_in(&own.run).map(|(cause, tool)| self.lead(cause, tool, way, own.turns));
                (own.run, lead)
            };
            all.into_iter().map(lead).collect::<Vec<_>>()
        };
        map_each(self.files, &ways, tour).into_iter().flatten().collect()
    }

    /// With the Python line at fault, and the change to the data.
    fn placed(&self, mut finding: Finding, way: Option<&Way>) -> Finding {
        let Some((way, latest)) = way.and_then(|way| Some((way, way.latest.as_ref()?))) else { return finding };
        let place = latest.thrown.as_ref().and_then(|(place, _)| place.as_ref()).or(latest.tool.place.as_ref());
        finding.detail.at = place.and_then(|place| self.location(place)).or(finding.detail.at);
        let changes = finding.run.as_ref().map(last_changes).filter(|changes| !changes.is_empty());
        match finding.kind {
            FindingKind::RepeatedWrite => {
                finding.detail = Detail { at: finding.detail.at, actual: changes, ..Detail::default() };
                (finding.rule, finding.scenario) =
                    (rule_against_repeats(way).map(|rule| format!("- {}", rule_line(&rule))), None);
            }
            FindingKind::MissingArgument => {
                let message = latest.thrown.as_ref().map(|(_, error)| error.clone());
                (finding.detail, finding.scenario) =
                    (Detail { at: finding.detail.at, message, ..Detail::default() }, None);
            }
            // A condition's own failure names the change.
            FindingKind::Invariant => {
                let mut rules = self.searched.starts[way.start].scenario.invariants.iter();
                let is_a_condition = rules.any(|own| own.name == finding.name && matches!(own.rule, Rule::Holds(_)));
                finding.detail.hint = changes.filter(|_| !is_a_condition).map(|own| format!("in that call, {own}"));
            }
            // The run's own hint is about how to write its steps.
            FindingKind::FailedCallWrote | FindingKind::LookupWrote => finding.detail.hint = None,
            _ => {}
        }
        finding
    }

    fn location(&self, place: &SourcePlace) -> Option<Location> {
        let file = SourceFile::decode(&place.file, self.files.read(&place.file).ok()?).ok()?;
        // A function's first line is that of its decorator.
        let is_decorated = file.line(place.line).trim_start().starts_with('@');
        let header = (place.line..place.line + 24).find(|line| is_decorated && file.line(*line).contains("def "));
        let line = header.unwrap_or(place.line);
        let text = file.line(line);
        let column = text.chars().take_while(|c| c.is_whitespace()).count() as u32 + 1;
        Some(Span::new(&file, Position { line, column, length: text.trim().chars().count() as u32 }).location())
    }
}

fn begins_with(longer: &Route, shorter: &Route) -> bool {
    let is_same =
        |pair: (&Planned, &Planned)| matches!(pair, (Planned::Call(one, _), Planned::Call(two, _)) if one == two);
    longer.plan.len() > shorter.plan.len() && longer.plan.iter().zip(&shorter.plan).all(is_same)
}

/// With no context, a tool that reads one throws on `None`, which is no fault of the agent's.
fn is_for_lack_of_context(way: &Way) -> bool {
    way.latest.as_ref().and_then(|latest| latest.thrown.as_ref()).is_some_and(|(_, error)| error.contains("'NoneType'"))
}

/// The first thing that went wrong, if it is the agent's doing, with the tool that was called last.
pub fn fault_in(run: &Run) -> Option<(Cause, Option<String>)> {
    let mut tool = None;
    let is_refused = run.warnings.iter().any(|warning| warning.code == Code::RefusedRequest);
    for event in &run.events {
        let kind = match &event.kind {
            EventKind::ToolCall { name, .. } => {
                tool = Some(name.clone());
                continue;
            }
            EventKind::Problem { detail, .. } => match detail.code {
                Code::RefusedRequest => FindingKind::RefusedRequest,
                Code::AgentFault if is_refused => FindingKind::RefusedRequest,
                Code::AgentFault => FindingKind::Crash,
                Code::TransitionRefused | Code::NotOffered | Code::NotApproved => {
                    return Some((cause_of(&event.kind)?, tool));
                }
                _ => return None,
            },
            other => match Cause::of_an_invariant(other).filter(|cause| cause.kind == FindingKind::Invariant) {
                Some(cause) => return Some((cause, tool)),
                None => continue,
            },
        };
        return Some((Cause { kind, name: tool.clone().unwrap_or("the agent".to_owned()) }, tool));
    }
    None
}

/// Those of the last call that made any.
fn last_changes(run: &Run) -> String {
    let last_call = run.events.iter().rposition(|event| matches!(event.kind, EventKind::ToolCall { .. })).unwrap_or(0);
    let changes = run.events[last_call..].iter().find_map(|event| match &event.kind {
        EventKind::StoreChange { changes, .. } => Some(changes),
        _ => None,
    });
    changes.map(|changes| recent(changes, "; ", "", describe_change)).unwrap_or_default()
}

/// It counts by the argument that the call stores, or else by its first id.
fn rule_against_repeats(way: &Way) -> Option<Value> {
    let (Planned::Call(call, _), latest) = (way.route.plan.last()?, way.latest.as_ref()?) else { return None };
    let written: String =
        latest.changes.iter().filter_map(|change| Some(change.after.as_ref()?.to_value().to_string())).collect();
    let texts = call.arguments.as_object()?.iter().filter_map(|(name, value)| Some((name, value.as_str()?)));
    let is_an_id = |name: &str, text: &str| name.ends_with("id") || text.contains(|c: char| c.is_ascii_digit());
    let per = texts.min_by_key(|(name, text)| (!is_an_id(name, text), !written.contains(text))).map(|(name, _)| name);
    let name = per.map_or(format!("one {}", call.name), |per| format!("one {} for each {per}", call.name));
    let mut rule = json!({"name": name, "tool": call.name, "at_most": 1});
    per.into_iter().for_each(|per| rule["per"] = per.as_str().into());
    Some(rule)
}

/// With its keys in the order in which a person would write them.
fn rule_line(rule: &Value) -> String {
    let pairs = ["name", "tool", "at_most", "per"]
        .into_iter()
        .filter_map(|key| Some(format!("{key}: {}", flow(rule.get(key)?))));
    format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
}
