//! Holds an outside agent's moves and calls to the workflow.

use crate::model::{Agent, State};
use crate::run::Host;
use crate::run::conversation::Conversation;
use crate::run::machine::Pending;
use crate::run::stop::{Flow, Stop};
use crate::text::{names, suggest};

impl<'a, H: Host> Conversation<'a, H> {
    pub(super) fn follow_path(&mut self, entered: &[String], agent: &Agent) -> Flow {
        let Some(workflow) = &self.suite.workflow else { return Ok(()) };
        let (mut is_opening, mut is_resuming) = (self.turns_played == 1, true);
        for name in entered {
            if workflow.ignored.contains(name) {
                is_resuming = true;
                continue;
            }

            let Some(from) = self.state() else { break };
            // An agent may name the state that a turn begins in, or that a hidden node returns to.
            let is_first_state = std::mem::take(&mut is_opening);
            let stays =
                *name == from.name && (is_first_state || is_resuming && from.exits().all(|edge| edge.to != from.name));
            is_resuming = false;
            if stays {
                continue;
            }
            if workflow.state(name).is_none() {
                let message =
                    format!("the agent moved from `{}` to `{name}`, which the workflow does not have", from.name);
                let close = suggest(name, workflow.states.iter().map(|state| &state.name)).unwrap_or_default();
                return Err(Stop::failed(message, &agent.span)
                    .hint(format!("{close} If it is plumbing, list it in `ignore_states`").trim().to_owned()));
            }
            let allowed = self.allowed_move(from, name).and_then(|pending| self.check_budget().map(|()| pending));
            // The agent made the move whether or not it may, so the trace shows it either way.
            let bare = || Pending { event: None, to: name.clone(), redirected_from: None, cause: None };
            let (pending, verdict) = allowed.map_or_else(|stop| (bare(), Err(stop)), |pending| (pending, Ok(())));
            self.commit(pending);
            verdict?;
        }
        Ok(())
    }

    fn allowed_move(&self, from: &'a State, to: &str) -> Flow<Pending> {
        let redirects_there =
            |target: &str| self.full_state(target).is_some_and(|(full, _)| full.redirect() == Some(to));
        let direct: Vec<_> = from.exits().filter(|edge| edge.to == to && self.full_state(to).is_none()).collect();
        let edges =
            if direct.is_empty() { from.exits().filter(|edge| redirects_there(&edge.to)).collect() } else { direct };
        if let Some(edge) = edges.first() {
            let event = edge.event.clone().filter(|_| edges.len() == 1);
            return Ok(Pending {
                event,
                to: to.to_owned(),
                redirected_from: Some(edge.to.clone()).filter(|target| target != to),
                cause: None,
            });
        }
        let message = format!("the agent moved from `{}` to `{to}`, which the workflow does not allow", from.name);
        Err(match self.full_state(to).filter(|_| from.exits().any(|edge| edge.to == to)) {
            Some((full, most)) => {
                self.looping(format!("{message}: `{to}` has had its `max_visits` of {most}"), &full.span)
            }
            None if from.exits().next().is_none() => {
                Stop::failed(message, &from.span).hint(format!("nothing follows `{}`", from.name))
            }
            None => Stop::failed(message, &from.span).hint(format!(
                "`{}` leads to {}",
                from.name,
                names(from.exits().map(|edge| &edge.to))
            )),
        })
    }

    /// A call's state is known if the agent names it, or if the turn stayed in one state.
    pub(super) fn place_calls(&mut self, stated: &[(u32, String)]) {
        let has_path = self.outside().reported.path;

        let stayed = self.trace.moves.len() == self.turn.from.moves;
        let only_state = self.session.state.clone().filter(|_| has_path && stayed);
        let state_of = |call: Option<u32>| {
            stated
                .iter()
                .find(|(number, _)| Some(*number) == call)
                .map(|(_, state)| state.clone())
                .or(only_state.clone())
        };
        self.trace.restate(&self.turn.from, state_of);
    }

    /// If every state in which a call may have been made lists its tools, the call must be to one of them.
    pub(super) fn expect_calls_allowed(&self) -> Flow {
        let entered = self.trace.moves[self.turn.from.moves..].iter().map(|step| step.to.as_str());
        let visited: Vec<_> = self.turn.from.state.as_deref().into_iter().chain(entered).collect();
        for call in self.trace.calls[self.turn.from.calls..]
            .iter()
            .filter(|_| self.outside.as_ref().is_some_and(|outside| outside.reported.path))
        {
            let names_of_states = call.state.as_deref().map_or_else(|| visited.clone(), |state| vec![state]);
            let states: Vec<_> = names_of_states.iter().filter_map(|name| self.state_named(Some(name))).collect();
            let forbids = |state: &&State| {
                state.prompt.as_ref().is_some_and(|prompt| state.lists_tools && !prompt.tools.contains(&call.name))
            };
            if let Some(first) = states.first().filter(|_| states.iter().all(forbids)) {
                let message = format!(
                    "the agent called `{}`, which is not among the `tools` of {}",
                    call.name,
                    names(&names_of_states)
                );
                return Err(Stop::failed(message, &first.span));
            }
        }
        Ok(())
    }
}
