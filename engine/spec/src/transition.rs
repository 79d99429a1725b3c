//! The transition rule: which move is allowed, and where it leads. Runs, outside agents, `generate` and `validate`
//! all ask here.

use runthrough_lang::text::names;
use runthrough_results::EdgeKind;

use crate::{Edge, Limit, State, Workflow};

/// How often a run has entered a state.
pub type Visits<'a> = &'a dyn Fn(&State) -> u32;

/// A move that the workflow allows.
#[derive(Clone, Copy, Debug)]
pub struct Passage<'a> {
    pub edge: &'a Edge,
    /// The `on_max_visits` edge of the edge's target, if that is full.
    pub redirect: Option<&'a Edge>,
    /// The real destination.
    pub to: &'a State,
}

/// Why a move is not allowed.
#[derive(Clone, Copy, Debug)]
pub enum Blocked<'a> {
    Terminal,
    NoEdge,
    /// The edge leads to a state that has had its `max_visits`, and that has no redirect.
    Full(&'a State, &'a Limit),
}

impl State {
    /// Its `max_visits`, if it has had them.
    fn spent_limit(&self, visits: Visits<'_>) -> Option<&Limit> {
        self.max_visits.as_ref().filter(|limit| visits(self) >= limit.most)
    }
}

impl Workflow {
    /// Where one of a state's exits leads. A redirect's own target is entered whatever its limit.
    pub fn follow<'a>(&'a self, edge: &'a Edge, visits: Visits<'_>) -> Result<Passage<'a>, Blocked<'a>> {
        let target = self.state(&edge.to).ok_or(Blocked::NoEdge)?;
        let Some(limit) = target.spent_limit(visits) else { return Ok(Passage { edge, redirect: None, to: target }) };
        let redirect = target.redirect().ok_or(Blocked::Full(target, limit))?;
        Ok(Passage { edge, redirect: Some(redirect), to: self.state(&redirect.to).ok_or(Blocked::NoEdge)? })
    }

    /// Where an event leads that the model (`Event`) or a script (`Outcome`) fires.
    pub fn fire<'a>(
        &'a self,
        from: &'a State,
        kind: EdgeKind,
        event: &str,
        visits: Visits<'_>,
    ) -> Result<Passage<'a>, Blocked<'a>> {
        if from.terminal {
            return Err(Blocked::Terminal);
        }
        let edge = from.edges_of(kind).find(|edge| edge.event.as_deref() == Some(event));
        self.follow(edge.ok_or(Blocked::NoEdge)?, visits)
    }

    /// Each way to `to`, for an agent that names no event. If there are direct ones, those alone.
    pub fn ways_to<'a>(
        &'a self,
        from: &'a State,
        to: &str,
        visits: Visits<'_>,
    ) -> Result<Vec<Passage<'a>>, Blocked<'a>> {
        let allowed = from.exits().filter_map(|edge| self.follow(edge, visits).ok());
        let (direct, redirected): (Vec<_>, Vec<_>) =
            allowed.filter(|passage| passage.to.name == to).partition(|passage| passage.redirect.is_none());
        let ways = if direct.is_empty() { redirected } else { direct };
        if !ways.is_empty() {
            return Ok(ways);
        }
        let target = from.exits().find(|edge| edge.to == to).and_then(|edge| self.state(&edge.to));
        Err(target.and_then(|full| Some(Blocked::Full(full, full.spent_limit(visits)?))).unwrap_or(Blocked::NoEdge))
    }

    /// The limit that leaves no room for another transition, with its key. `calls` includes the one that asks for it.
    pub fn spent_budget(&self, visits: u64, calls: u64) -> Option<(&'static str, &Limit)> {
        let uses = [
            ("max_total_visits", &self.budget.max_total_visits, visits),
            (
                "max_tool_calls",
                &self.budget.max_tool_calls,
                if self.budget.needs_a_spare_call { calls } else { calls.saturating_sub(1) },
            ),
        ];
        uses.into_iter()
            .find_map(|(key, limit, used)| Some((key, limit.as_ref().filter(|limit| used >= limit.most.into())?)))
    }
}

impl Blocked<'_> {
    /// What the model is told when it fires `event` in `from`.
    pub fn reason(self, from: &State, kind: EdgeKind, event: &str) -> String {
        let name = &from.name;
        match self {
            Self::Terminal => format!("`{name}` is a terminal state, so `{event}` leads nowhere"),
            Self::Full(full, limit) => {
                format!("`{event}` leads to `{}`, which has had its `max_visits` of {}", full.name, limit.most)
            }
            Self::NoEdge if from.events(EdgeKind::Outcome).any(|outcome| outcome == event) => {
                format!("only a script can fire `{event}` in `{name}`")
            }
            Self::NoEdge if from.events(kind).next().is_none() => format!("`{name}` has no event `{event}`"),
            Self::NoEdge => format!("`{name}` has no event `{event}`; it has {}", names(from.events(kind))),
        }
    }
}
