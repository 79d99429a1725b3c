//! Settles what several sources saw of one turn into facts. It is a pure function, and the only place that pairs calls
//! with results, merges two sightings of one call, and tells a handoff or a structured answer from a tool's call.

mod facts;
mod life;
mod path;
mod teller;
#[cfg(test)]
mod tests;
mod threads;
mod timeline;

use std::collections::BTreeMap;

use runthrough_results::Json;
use runthrough_spec::{Tool, Workflow};
use runthrough_wire::observation::{Aspect, Observation, Seen, Vantage};
use runthrough_wire::tool_error::FailureRule;

pub use self::facts::{CallRole, Conflict, Fact, OpenCall, Settled, What};
use crate::Shown;

/// What the pack states.
#[derive(Clone, Copy)]
pub struct Rules<'c> {
    pub workflow: Option<&'c Workflow>,
    pub tools: &'c BTreeMap<String, Tool>,
    pub failures: &'c FailureRule,
}

/// What the turns so far have left.
#[derive(Clone, Default)]
pub struct Earlier {
    pub turns: u32,
    pub calls: u32,
    pub open: Vec<OpenCall>,
    pub state: Option<String>,
    pub visits: BTreeMap<String, u32>,
    /// Null if it is not known.
    pub store: Json,
    pub shown: Shown,
}

/// The order of the observations does not matter, and neither does it if one comes twice.
pub fn reconcile(rules: Rules<'_>, earlier: &Earlier, observations: &[Observation]) -> Settled {
    let mut sorted: Vec<&Observation> = observations.iter().collect();
    sorted.sort_by_key(|observation| (observation.vantage, observation.place));
    sorted.dedup();
    let turn = Turn { rules, earlier, observations: sorted };
    let (threads, orphan) = threads::gather(&earlier.open, &turn.observations);
    let mut settled = teller::tell(&turn, &threads, timeline::order(&turn.observations, &threads));
    settled.conflict = orphan.or(settled.conflict);
    settled
}

struct Turn<'t> {
    rules: Rules<'t>,
    earlier: &'t Earlier,
    /// By vantage and place.
    observations: Vec<&'t Observation>,
}

impl Turn<'_> {
    /// Whether one of these vantages misses nothing of the aspect in this turn.
    fn is_shown_by(&self, vantages: &[Vantage], aspect: Aspect) -> bool {
        self.observations.iter().any(|seen| vantages.contains(&seen.vantage) && seen.seen == Seen::Shows(aspect))
    }
}
