//! Calls a pack's business logic, and applies what it did.

use runthrough_results::{Change, EdgeKind, EventKind};
use serde_json::{Value, json};

use super::Host;
use super::conversation::Conversation;
use super::stop::{Flow, Stop};
use crate::model::{Callable, Suite};
use crate::script::{Effects, Inputs};
use crate::text::suggest;

/// Calls a script or a host's function on a copy of the store.
pub(super) fn call(
    suite: &Suite,
    host: &impl Host,
    target: &Callable,
    arguments: &[Value],
    inputs: Inputs<'_>,
) -> Flow<Effects> {
    match (target, &suite.scripts) {
        (Callable::Script(call), Some(scripts)) => Ok(scripts.run(call, arguments, inputs)?),
        _ => {
            let mut store = inputs.store.clone();
            let whole = if let [only] = arguments { only.clone() } else { arguments.into() };
            let broken = |fault| Stop::broken(format!("the function `{}` {fault}", target.name()), target.span());
            let answer = host.call(target.name(), &whole, &mut store).map_err(broken)?;
            if !store.is_object() {
                return Err(broken("left a store that is not an object".to_owned()));
            }
            let (result, refusal) = answer.map_or_else(|refusal| (Value::Null, Some(refusal)), |result| (result, None));
            Ok(Effects { result, store, ids: inputs.ids.clone(), refusal, event: None, reply: None })
        }
    }
}

impl<H: Host> Conversation<'_, H> {
    /// Calls it and keeps nothing.
    pub fn try_out(&self, target: &Callable, arguments: &Value) -> Flow<Effects> {
        let inputs = Inputs {
            store: &self.session.store,
            data: &self.scenario.world.data,
            now: self.session.now.as_deref(),
            seed: &format!("{}\n{}", self.suite.name, self.scenario.id),
            ids: &self.session.ids,
        };
        call(self.suite, &*self.host, target, std::slice::from_ref(arguments), inputs)
    }

    /// Calls it and keeps its writes, in the name of the tool or state `by`.
    pub fn run_logic(&mut self, target: &Callable, arguments: &Value, by: &str) -> Flow<Effects> {
        let mut effects = self.try_out(target, arguments)?;
        let outcomes = || self.state().into_iter().flat_map(|state| state.events(EdgeKind::Outcome));
        if let Some(event) = effects.event.as_ref().filter(|event| !outcomes().any(|known| known == *event)) {
            let state = self.session.state.as_deref().unwrap_or_default();
            let message = format!(
                "the script `{}` fired `{event}`, which is not in the `on_outcome` of `{state}`",
                target.name()
            );
            return Err(Stop::broken(message, target.span()).hint(suggest(event, outcomes())));
        }
        self.session.ids = std::mem::take(&mut effects.ids);
        if let Some(meddler) = self.host.meddler() {
            meddler.alter_store(by, &self.session.store, &mut effects.store);
        }
        self.save_store(effects.store.take(), by);
        Ok(effects)
    }

    pub fn save_store(&mut self, store: Value, by: &str) {
        let changes = Change::between(&self.session.store, &store);
        if !changes.is_empty() {
            self.session.store = store;
            self.emit(EventKind::StoreChange { by: by.to_owned(), changes });
        }
    }

    /// Runs a logic state's script, which must move on or reply, or a `before_turn` one. Returns whether it replied.
    pub fn run_state_script(&mut self, script: &Callable, must_act: bool) -> Flow<bool> {
        let state = self.session.state.clone().unwrap_or_default();
        let arguments = json!({"message": self.turn.user_text, "last_result": self.scope().last_result});
        let effects = self.run_logic(script, &arguments, &state)?;
        let fault = |what: &str| Stop::broken(format!("the script `{}` {what}", script.name()), script.span());
        if effects.refusal.is_some() && effects.reply.is_none() {
            return Err(fault("called `refuse`, but no model is there to hear it; use `fire` or `reply`"));
        }
        if must_act && effects.event.is_none() && effects.reply.is_none() {
            return Err(fault("neither fired an event nor gave a reply, so its logic state cannot end"));
        }
        if let Some(event) = &effects.event {
            match self.propose(EdgeKind::Outcome, event, Some(script.span()))? {
                Ok(pending) => self.commit(pending),
                Err(reason) if must_act && effects.reply.is_none() => {
                    self.refuse(Some(event), &reason);
                    return Err(
                        self.looping(format!("the logic state `{state}` cannot move on: {reason}"), script.span())
                    );
                }
                Err(reason) => self.flag_refusal("a script's", event, &reason, Some(script.span())),
            }
        }
        Ok(effects.reply.map(|text| self.say_by_code(text, state)).is_some())
    }
}
