//! Gathers all sightings of each call.

use std::sync::Arc;

use runthrough_lang::matcher::equal;
use runthrough_results::{Approval, Code};
use runthrough_wire::observation::{Observation, Progress, Seen, SeenCall, Telling, Vantage};
use runthrough_wire::tool_error::approval_notice;
use serde_json::Value;

use super::{Conflict, OpenCall};

#[derive(Clone, Copy)]
pub struct Sighting<'o> {
    pub vantage: Vantage,
    pub place: u32,
    pub call: &'o SeenCall,
    /// The call's own, unless its result is only a framework's notice about an approval.
    pub progress: &'o Progress,
}

/// One call.
#[derive(Default)]
pub struct Thread<'o> {
    /// If it was made in an earlier turn.
    pub earlier: Option<&'o OpenCall>,
    /// By vantage and place.
    pub sightings: Vec<Sighting<'o>>,
}

impl<'o> Thread<'o> {
    pub fn name(&self) -> Option<&'o str> {
        let seen = || self.sightings.iter().find_map(|sighting| sighting.call.name.as_deref());
        self.earlier.map(|earlier| &*earlier.name).or_else(seen)
    }

    pub fn ids(&self) -> impl Iterator<Item = &'o String> {
        let seen = self.sightings.iter().filter_map(|sighting| sighting.call.id.as_ref());
        self.earlier.into_iter().flat_map(|earlier| &earlier.ids).chain(seen)
    }

    pub fn of(&self, vantage: Vantage) -> impl DoubleEndedIterator<Item = &Sighting<'o>> {
        self.sightings.iter().filter(move |sighting| sighting.vantage == vantage)
    }

    fn all_arguments(&self) -> impl Iterator<Item = &'o Arc<Value>> {
        let earlier = self.earlier.into_iter().flat_map(|earlier| earlier.arguments.iter().chain(&earlier.unedited));
        earlier.chain(self.sightings.iter().filter_map(|sighting| sighting.call.arguments.as_ref()))
    }

    fn latest(&self) -> &'o Progress {
        self.sightings.last().map_or(&Progress::Proposed, |sighting| sighting.progress)
    }

    fn is_under_way(&self) -> bool {
        matches!(self.latest(), Progress::Proposed | Progress::Awaiting | Progress::Approved)
    }

    /// Its tool's span has told how it ended, and a request's history may tell that again.
    fn may_be_retold(&self) -> bool {
        self.sightings.last().is_some_and(|sighting| sighting.call.telling == Telling::ToolSpan)
    }

    fn was_gated(&self) -> bool {
        self.earlier.is_some_and(|earlier| earlier.approval.is_some())
    }

    fn may_be_named_as(&self, other: &Self) -> bool {
        self.name().zip(other.name()).is_none_or(|(own, others)| own == others)
    }

    fn shares_an_id(&self, other: &Self) -> bool {
        self.ids().any(|id| other.ids().any(|others| others == id)) && self.may_be_named_as(other)
    }

    fn shares_arguments(&self, other: &Self) -> bool {
        self.all_arguments().any(|own| other.all_arguments().any(|others| equal(own, others)))
    }

    /// Two ids from one source are two calls.
    fn may_be_in_one_source(&self, other: &Self) -> bool {
        (self.ids().next().is_none() || other.ids().next().is_none()) && self.may_be_named_as(other)
    }
}

/// Those of earlier turns come first. The conflict is a result that answers no call.
pub fn gather<'o>(open: &'o [OpenCall], observations: &[&'o Observation]) -> (Vec<Thread<'o>>, Option<Conflict>) {
    let mut threads: Vec<_> = open.iter().map(|open| Thread { earlier: Some(open), sightings: Vec::new() }).collect();
    let mut orphan = None;
    for of_vantage in observations.chunk_by(|a, b| a.vantage == b.vantage) {
        let vantage = of_vantage[0].vantage;
        for unmatched in merge(&mut threads, pair(of_vantage), vantage) {
            // A model's history holds old results too. Hooks and answers may tell a whole call at once.
            let telling = unmatched.sightings[0].call.telling;
            match (vantage, unmatched.sightings[0].progress, unmatched.name()) {
                (Vantage::Endpoint | Vantage::Log, Progress::Proposed, Some(_))
                | (Vantage::Hooks | Vantage::Served | Vantage::Answer, _, Some(_)) => {
                    threads.push(unmatched);
                }
                (Vantage::Log, _, Some(_)) if telling == Telling::ToolSpan => threads.push(unmatched),
                (Vantage::Endpoint, ..) => {}
                _ if telling == Telling::History => {}
                _ => {
                    let source = if vantage == Vantage::Log { "the transcript has" } else { "the agent shows" };
                    let message = format!("{source} a tool's result that answers no call");
                    orphan = Some(Conflict { code: Code::Contradiction, message, hint: None });
                }
            }
        }
    }
    (threads, orphan)
}

fn sighting(observation: &Observation) -> Option<Sighting<'_>> {
    let Seen::Call(call) = &observation.seen else { return None };
    let notice = call
        .progress
        .result()
        .filter(|_| observation.vantage != Vantage::Served)
        .and_then(|text| approval_notice(text));
    let progress = match notice {
        Some(Approval::Awaiting) => &Progress::Awaiting,
        Some(_) => &Progress::Denied,
        None => &call.progress,
    };
    Some(Sighting { vantage: observation.vantage, place: observation.place, call, progress })
}

/// The calls as one vantage alone saw them.
fn pair<'o>(observations: &[&'o Observation]) -> Vec<Thread<'o>> {
    let (mut threads, mut under_way) = (Vec::<Thread<'o>>::new(), Vec::<usize>::new());
    for sighting in observations.iter().filter_map(|observation| sighting(observation)) {
        let new = Thread { earlier: None, sightings: vec![sighting] };
        let telling = sighting.call.telling;
        let among = |fits: &dyn Fn(&Thread<'o>) -> bool| {
            let is_open = |known: &Thread<'o>| known.is_under_way() || telling == Telling::History;
            under_way.iter().copied().find(|index| is_open(&threads[*index]) && fits(&threads[*index]))
        };
        let latest_with_its_id = || threads.iter().rposition(|known| known.shares_an_id(&new));
        let found = match sighting.progress {
            // An instrumentation may give the span an id of its own.
            _ if telling == Telling::ToolSpan => among(&|known| known.shares_an_id(&new))
                // A call that pauses and resumes has two spans.
                .or_else(|| latest_with_its_id().filter(|index| *threads[*index].latest() == Progress::Ran))
                .or_else(|| among(&|known| known.may_be_named_as(&new) && known.shares_arguments(&new)))
                .or_else(|| {
                    let has_no_arguments = sighting.call.arguments.is_none();
                    among(&|known| known.may_be_in_one_source(&new) || has_no_arguments && known.may_be_named_as(&new))
                }),
            // The span of the request that made the call is missing.
            Progress::Proposed if telling == Telling::History => among(&|known| {
                known.sightings.iter().all(|sighting| sighting.call.telling == Telling::ToolSpan)
                    && (known.shares_an_id(&new) || known.may_be_named_as(&new) && known.shares_arguments(&new))
            }),
            Progress::Proposed => among(&|known| *known.latest() != Progress::Proposed && known.shares_an_id(&new)),
            progress => among(&|known| known.shares_an_id(&new))
                .or_else(|| among(&|known| known.may_be_in_one_source(&new) && known.shares_arguments(&new)))
                .or_else(|| {
                    among(&|known| known.may_be_in_one_source(&new)).filter(|_| sighting.vantage != Vantage::Endpoint)
                })
                .or_else(|| {
                    // A notice may follow a denial, and a request for approval what looked like the end.
                    let follows =
                        |index: &usize| threads[*index].latest().result().is_none() || *progress == Progress::Awaiting;
                    sighting.call.id.as_ref().and_then(|_| latest_with_its_id()).filter(follows)
                })
                .or_else(|| {
                    let is_listed = |known: &Thread<'o>| {
                        *known.latest() == Progress::Ran
                            && known.may_be_in_one_source(&new)
                            && known.shares_arguments(&new)
                    };
                    (*progress == Progress::Awaiting).then(|| threads.iter().rposition(is_listed)).flatten()
                }),
        };
        let index = found.unwrap_or(threads.len());
        match threads.get_mut(index) {
            Some(known) => known.sightings.push(sighting),
            None => threads.push(new),
        }
        let is_open = threads[index].is_under_way() || threads[index].may_be_retold();
        match (under_way.iter().position(|open| *open == index), is_open) {
            (None, true) => under_way.push(index),
            (Some(position), false) => _ = under_way.remove(position),
            _ => {}
        }
    }
    threads
}

/// Adds each of one vantage's calls to the known call that it is, and returns the others.
fn merge<'o>(known: &mut [Thread<'o>], mut unmatched: Vec<Thread<'o>>, vantage: Vantage) -> Vec<Thread<'o>> {
    // A call that a person was asked about is due first, and one that was merely left open last.
    let mut unclaimed: Vec<usize> = (0..known.len()).collect();
    unclaimed.sort_by_key(|index| (!known[*index].was_gated(), known[*index].earlier.is_some()));
    let is_from_the_model = |seen: &Thread<'_>| {
        let first = seen.sightings[0];
        matches!(vantage, Vantage::Endpoint | Vantage::Log)
            && *first.progress == Progress::Proposed
            && first.call.telling != Telling::ToolSpan
    };
    let is_named_as = |known: &Thread<'o>, seen: &Thread<'o>| match vantage {
        _ if is_from_the_model(seen) => false,
        Vantage::Log => known.may_be_in_one_source(seen),
        _ => known.name() == seen.name(),
    };
    let by_id = |known: &Thread<'o>, seen: &Thread<'o>| {
        // A log repeats a call that resumes. Elsewhere a model that uses an id again makes a new call.
        (!is_from_the_model(seen) || vantage == Vantage::Log && known.was_gated()) && known.shares_an_id(seen)
    };
    let by_arguments = |known: &Thread<'o>, seen: &Thread<'o>| is_named_as(known, seen) && known.shares_arguments(seen);
    // An agent may fill in defaults, and a person may edit.
    let by_name = |known: &Thread<'o>, seen: &Thread<'o>| {
        let is_due = known.earlier.is_none() || known.was_gated() || vantage == Vantage::Log;
        vantage != Vantage::Endpoint && is_due && is_named_as(known, seen)
    };
    for fits in [&by_id as &dyn Fn(&Thread<'o>, &Thread<'o>) -> bool, &by_arguments, &by_name] {
        unmatched.retain_mut(|seen| {
            let Some(position) = unclaimed.iter().position(|index| fits(&known[*index], seen)) else { return true };
            known[unclaimed.remove(position)].sightings.append(&mut seen.sightings);
            false
        });
    }
    unmatched
}
