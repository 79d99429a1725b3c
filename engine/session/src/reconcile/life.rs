//! What became of one call in this turn, by all its sightings.

use std::sync::Arc;

use runthrough_lang::matcher::equal;
use runthrough_lang::text::show;
use runthrough_results::{Approval, Code, Json, Known, ToolErrorKind};
use runthrough_wire::observation::{Progress, Telling, Vantage};
use runthrough_wire::tool_error::{FailureRule, says_no};
use serde_json::Value;

use super::Conflict;
use super::threads::{Sighting, Thread};

/// Those that see a call run, the nearest first. The endpoint sees only what the agent tells its model.
const NEAREST_FIRST: [Vantage; 4] = [Vantage::Served, Vantage::Hooks, Vantage::Answer, Vantage::Log];

#[derive(Default)]
pub struct Life {
    /// As it ran or would run. `None` if they are not known.
    pub arguments: Option<Arc<Value>>,
    /// Each change of its standing with the person who decides, with any edited arguments.
    pub approvals: Vec<(Approval, Known, Option<Arc<Value>>)>,
    /// Its standing after those.
    pub approval: Option<Approval>,
    /// A source says in this turn that it waits.
    pub waits: bool,
    pub end: Option<End>,
    /// It ran, with a result that no source shows.
    pub ran: Option<Known>,
    /// The store that it left, and its place among the writes.
    pub write: Option<(u32, Json)>,
    pub conflict: Option<Conflict>,
}

pub struct End {
    pub result: Arc<Value>,
    pub error: Option<ToolErrorKind>,
    pub known: Known,
}

/// `are_all_listed` says that some source names every call that ran in this turn.
pub fn settle(thread: &Thread<'_>, name: &str, failures: &FailureRule, are_all_listed: bool) -> Life {
    let mut life = Life::default();
    follow_approvals(thread, &mut life);
    let last_of = |vantage| thread.of(vantage).next_back();
    let has_result = |sighting: &&Sighting<'_>| sighting.progress.result().is_some();
    let is_waiting = |sighting: &Sighting<'_>| *sighting.progress == Progress::Awaiting;
    let mut direct: Vec<_> = NEAREST_FIRST.into_iter().filter_map(last_of).filter(has_result).collect();
    // A tool's own span is nearer than what its model was told.
    let of_span = thread.of(Vantage::Log).rfind(|sighting| sighting.call.telling == Telling::ToolSpan);
    direct.splice(0..0, of_span.filter(has_result));
    let mut shown = thread.of(Vantage::Endpoint).find(has_result);
    let mut ran = thread.sightings.iter().find(|sighting| *sighting.progress == Progress::Ran);

    // A span opens for a call that is held back too.
    ran = ran.filter(|ran| {
        ran.call.telling != Telling::ToolSpan || life.approval.is_none_or(|status| status == Approval::Approved)
    });

    let is_said_to_wait = NEAREST_FIRST.into_iter().filter_map(last_of).any(is_waiting);
    if is_said_to_wait && (!direct.is_empty() || thread.of(Vantage::Answer).any(|sighting| has_result(&sighting))) {
        let message = format!("`{name}` is said to wait for approval, and also has a result");
        let hint = Some("a call that waits stands under `awaiting`, and has no result yet");
        life.conflict = Some(Conflict { code: Code::Contradiction, message, hint });
    }
    life.waits =
        life.approval == Some(Approval::Awaiting) && direct.is_empty() && thread.sightings.iter().any(is_waiting);
    if life.waits {
        (shown, ran) = (None, None);
    } else if matches!(life.approval, Some(Approval::Awaiting | Approval::Denied)) {
        // A model must be told something of a call that was not approved, and that is no result. What an agent lists,
        // or its hooks see, did run.
        let is_no = |sighting: &Sighting<'_>| {
            // ADK marks the span of a denied call as failed.
            sighting.call.telling == Telling::ToolSpan && matches!(sighting.progress, Progress::Failed(..))
                || matches!(sighting.vantage, Vantage::Endpoint | Vantage::Log)
                    && sighting.progress.result().is_some_and(|told| says_no(told))
        };
        direct.retain(|sighting| !is_no(sighting));
        if shown.is_some_and(is_no) {
            ran = None;
        } else if let Some(told) = shown.filter(|_| direct.is_empty() && ran.is_none() && !are_all_listed) {
            let told = told.progress.result().map(|result| show(result)).unwrap_or_default();
            let message = format!("`{name}` was not approved, and its model was told {told}, so it may have run");
            let hint = Some("list the calls that ran under `tool_calls` in the agent's answer, even if there is none");
            life.conflict = Some(Conflict { code: Code::NotReported, message, hint });
        }
        shown = shown.filter(|_| !direct.is_empty() || ran.is_some());
    }

    direct.extend(shown);
    life.end = end(&direct, name, failures);
    life.ran = ran.filter(|_| life.end.is_none()).map(|sighting| sighting.vantage.known());
    life.arguments = arguments(thread, &life);
    life.write =
        thread.sightings.iter().rev().find_map(|sighting| Some((sighting.place, sighting.call.store.clone()?)));
    life
}

fn follow_approvals(thread: &Thread<'_>, life: &mut Life) {
    life.approval = thread.earlier.and_then(|earlier| earlier.approval);
    for sighting in &thread.sightings {
        let telling = sighting.call.telling;
        let is_history = sighting.vantage == Vantage::Endpoint || telling == Telling::History;
        // Spans show a pause and what came of it, but not the decision between them.
        let has_resumed = telling != Telling::Only && life.approval == Some(Approval::Awaiting);
        if let Some(result) = sighting.progress.result().filter(|_| has_resumed) {
            let is_no = says_no(result);
            let status = *life.approval.insert(if is_no { Approval::Denied } else { Approval::Approved });
            life.approvals.push((status, Known::Inferred, None));
        }
        let status = match sighting.progress {
            // The model's history keeps the notice after the person has decided.
            Progress::Awaiting if is_history && life.approval.is_some() => continue,
            Progress::Awaiting => Approval::Awaiting,
            Progress::Approved => Approval::Approved,
            Progress::Denied => Approval::Denied,
            _ => continue,
        };
        let waits_again = status == Approval::Awaiting
            && life.approvals.is_empty()
            && thread.earlier.is_some_and(|earlier| earlier.was_dropped);
        if life.approval.replace(status) != Some(status) || waits_again {
            let edits = sighting.call.arguments.clone().filter(|_| status == Approval::Approved);
            life.approvals.push((status, known(sighting), edits));
        }
    }
}

fn known(sighting: &Sighting<'_>) -> Known {
    match sighting.vantage {
        _ if sighting.progress != &sighting.call.progress => Known::Inferred,
        Vantage::Endpoint => Known::Reported,
        vantage => vantage.known(),
    }
}

/// A source's failure flag is final. Its OK says only that nothing was raised.
fn end(results: &[&Sighting<'_>], name: &str, failures: &FailureRule) -> Option<End> {
    let nearest = results.first()?;
    // The pack's own tools say when they fail, whatever the agent then makes of it.
    let counted = if nearest.vantage == Vantage::Served { &results[..1] } else { results };
    let flagged = counted.iter().find_map(|sighting| match sighting.progress {
        Progress::Failed(kind, result) => {
            Some(End { result: result.clone(), error: Some(*kind), known: known(sighting) })
        }
        _ => None,
    });
    let by_rule = || {
        let outside = counted.iter().filter(|sighting| sighting.vantage != Vantage::Served);
        let result = outside
            .filter_map(|sighting| sighting.progress.result())
            .find(|result| failures.is_failure(name, result))?;
        Some(End { result: result.clone(), error: Some(ToolErrorKind::Failed), known: Known::Inferred })
    };
    let succeeded = || Some(End { result: nearest.progress.result()?.clone(), error: None, known: known(nearest) });
    flagged.or_else(by_rule).or_else(succeeded)
}

/// What ran is what counts, and not what the model asked for.
fn arguments(thread: &Thread<'_>, life: &Life) -> Option<Arc<Value>> {
    let told_by = |vantage| thread.of(vantage).rev().find_map(|sighting| sighting.call.arguments.clone());
    if let Some(arguments) = NEAREST_FIRST.into_iter().find_map(told_by) {
        return Some(arguments);
    }
    let earlier = thread.earlier.and_then(|earlier| earlier.arguments.clone());
    let (edited, unedited) = match told_by(Vantage::Scenario) {
        Some(edited) => (Some(edited), earlier),
        None => (earlier, thread.earlier.and_then(|earlier| earlier.unedited.clone())),
    };
    match told_by(Vantage::Endpoint) {
        // Some agents keep an edit from their model, and some lose it.
        Some(shown) if life.end.is_some() && unedited.is_some_and(|unedited| equal(&shown, &unedited)) => None,
        shown => shown.or(edited),
    }
}
