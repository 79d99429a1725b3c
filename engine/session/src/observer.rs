//! Fills the trace from what an outside agent or a log tells, and holds its moves and calls to the workflow.

use std::sync::Arc;

use runthrough_lang::source::Span;
use runthrough_lang::text::{names, suggest};
use runthrough_results::{Asked, Code, EdgeKind, EventKind, Json, Role, Status, ToolCall, ToolErrorKind, Usage};
use runthrough_spec::trace::Call;
use runthrough_spec::{Blocked, State, Workflow};
use runthrough_wire::log::Entry;
use runthrough_wire::tool_error::looks_failed;
use serde_json::Value;

use crate::transitions::{self, Pending};
use crate::{Asking, Conversation, Flow, Moment, Reported, Setting, Stop, Witness, limits};

pub struct Observer<'a, 'c> {
    pub(crate) setting: Setting<'a>,
    pub(crate) conversation: &'c mut Conversation,
}

impl<'a, 'c> Observer<'a, 'c> {
    pub(crate) fn new(setting: Setting<'a>, conversation: &'c mut Conversation, witness: Witness) -> Self {
        conversation.reported_mut().get_or_insert(Reported { witness, ..Reported::default() });
        Self { setting, conversation }
    }

    pub fn now(&self) -> Moment<'a, '_> {
        self.setting.at(self.conversation)
    }

    pub fn reported(&mut self) -> &mut Reported {
        self.conversation.reported_mut().get_or_insert_default()
    }

    pub fn user_said(&mut self, text: String, persona: Option<String>) {
        let label = self.now().turn().and_then(|turn| turn.label.clone());
        self.conversation.hear_user(text, label, persona);
    }

    pub fn agent_said(&mut self, text: String) {
        self.conversation.say_text(text, None);
    }

    /// A message of a log. Its calls and its result are told apart.
    pub fn logged(&mut self, Entry { message, usage, guardrails, .. }: &Entry) {
        self.conversation.add_message(message.clone());
        let text = message.text.clone();
        match message.role {
            Role::User => {
                let label = self.now().turn().and_then(|turn| turn.label.clone());
                self.conversation.emit(EventKind::User { text, label, now: None, persona: None });
            }
            Role::Assistant => {
                for guardrail in guardrails.iter().cloned() {
                    let direction = "output".to_owned();
                    self.conversation.emit(EventKind::Guardrail { guardrail, direction, blocked: String::new() });
                }
                self.conversation.emit(EventKind::Assistant {
                    text,
                    prompt: None,
                    by: None,
                    usage: *usage,
                    request: None,
                });
            }
            Role::Tool => {}
        }
    }

    pub fn model_called(&mut self) -> Flow {
        let allowed = limits::allow_model_call(self.now());
        self.conversation.turn_mut().model_calls += 1;
        allowed
    }

    /// The agent may use a model's text to route or to extract, so only its own answer counts as a reply.
    /// `shared` is how many messages the request has in common with the start of the one before.
    pub fn model_replied(&mut self, asking: Asking<'_>, shared: usize, usage: Usage) -> Flow {
        if self.setting.keeps_requests {
            self.conversation.trace_mut().push_request(Json::from(&asking.to_json()));
        }
        let prompt_id = runthrough_lang::text::digest(asking.system);
        let request = Some(Box::new(Asked {
            earlier_messages: shared,
            messages: asking.messages_from(shared),
            ..asking.into_stored()
        }));
        self.conversation.emit(EventKind::Assistant {
            text: String::new(),
            prompt: Some(prompt_id),
            by: None,
            usage,
            request,
        });
        self.conversation.spend(&usage);
        limits::check_spending(self.now())
    }

    /// Returns the call's number.
    pub fn call(&mut self, call: &ToolCall) -> u32 {
        self.conversation.record_call(call)
    }

    pub fn result(&mut self, call: u32, result: Value, error: Option<ToolErrorKind>) {
        self.conversation.record_result(call, Arc::new(result), error);
    }

    /// For a source that may not say whether a call failed. If it does not, the pack's `tool_error_pattern` decides.
    pub fn answered(&mut self, call: u32, result: Value, error_flag: Option<bool>) {
        let has_failed =
            error_flag.unwrap_or_else(|| looks_failed(&result, self.setting.suite.tool_error_pattern.as_ref()));
        self.result(call, result, has_failed.then_some(ToolErrorKind::Failed));
    }

    pub fn lacks_arguments(&mut self, call: u32) {
        self.conversation.trace_mut().mark_lacking_arguments(call);
    }

    /// The agent lists it among the calls that it ran.
    pub fn confirm(&mut self, call: u32) {
        self.conversation.trace_mut().confirm(call);
    }

    pub fn warn(&mut self, code: Code, message: String, at: &Span) {
        self.conversation.warn(code, message, at);
    }

    pub fn correct_arguments(&mut self, call: u32, arguments: Arc<Value>) {
        self.conversation.trace_mut().correct_arguments(call, arguments);
    }

    /// The call fails the run, unless an assertion expects it.
    pub fn flag_call(&mut self, call: u32, stop: Stop) {
        self.conversation.turn_mut().unexpected.push((call, stop));
    }

    pub fn check_call_limits(&self) -> Flow {
        limits::check_calls(self.now())
    }

    pub fn store(&mut self, store: Json) {
        self.conversation.save_store(store, "agent");
    }

    pub fn status(&mut self, status: Status) {
        self.conversation.set_status(status);
    }

    pub fn session_id(&mut self, id: String) {
        self.conversation.set_id(id);
    }

    /// A transition of a log, by its event.
    pub fn fired(&mut self, event: &str) -> Flow {
        match transitions::propose(self.now(), EdgeKind::Event, event, None)? {
            Ok(pending) => pending.commit(self.conversation),
            Err(reason) => {
                self.conversation.refuse_transition(event, &reason);
                let message = format!("the transcript makes a move that the workflow does not allow: {reason}");
                return Err(Stop::failed(Code::TransitionRefused, message, self.now().here()));
            }
        }
        Ok(())
    }

    /// The states that the agent entered in this turn. `source` is where the pack names the agent.
    pub fn follow_path(&mut self, entered: &[String], source: &Span) -> Flow {
        let Some(workflow) = &self.setting.suite.workflow else { return Ok(()) };
        let (mut is_opening, mut is_resuming) = (self.conversation.turns_played() == 1, true);
        for name in entered {
            if workflow.ignored.contains(name) {
                is_resuming = true;
                continue;
            }
            let Some(from) = self.now().state() else { break };
            // An agent may name the state that a turn begins in, or that a hidden node returns to.
            let has_no_loop = || from.exits().all(|edge| edge.to != from.name);
            let stays = *name == from.name && (is_opening || is_resuming && has_no_loop());
            (is_opening, is_resuming) = (false, false);
            if stays {
                continue;
            }
            let Some(to) = workflow.state(name) else {
                let message =
                    format!("the agent moved from `{}` to `{name}`, which the workflow does not have", from.name);
                let close = suggest(name, workflow.states().iter().map(|state| &state.name)).unwrap_or_default();
                let hint = format!("{close} If it is plumbing, list it in `ignore_states`");
                return Err(Stop::failed(Code::TransitionRefused, message, source).hint(hint.trim().to_owned()));
            };
            match self.allowed_move(workflow, from, to) {
                Ok(pending) => pending.commit(self.conversation),
                Err(stop) => {
                    // The agent made the move whether or not it may, so the trace shows it either way.
                    Pending::to(to).commit(self.conversation);
                    return Err(stop);
                }
            }
        }
        Ok(())
    }

    fn allowed_move(&self, workflow: &'a Workflow, from: &'a State, to: &State) -> Flow<Pending<'a>> {
        let blocked = match workflow.ways_to(from, &to.name, &transitions::visits(self.conversation)) {
            Ok(ways) => {
                limits::allow_transition(self.now())?;
                let first = Pending::through(ways[0], None);
                return Ok(if ways.len() == 1 { first } else { first.without_event() });
            }
            Err(blocked) => blocked,
        };
        let message =
            format!("the agent moved from `{}` to `{}`, which the workflow does not allow", from.name, to.name);
        if let Blocked::Full(full, limit) = blocked {
            let message = format!("{message}: `{}` has had its `max_visits` of {}", full.name, limit.most);
            return Err(limits::exceeded(self.now(), message, &full.span));
        }
        let hint = match from.exits().next() {
            None => format!("nothing follows `{}`", from.name),
            Some(_) => format!("`{}` leads to {}", from.name, names(from.exits().map(|edge| &edge.to))),
        };
        Err(Stop::failed(Code::TransitionRefused, message, &from.span).hint(hint))
    }

    /// A call's state is known if the agent names it, or if the turn stayed in one state. The error is for a named
    /// state in which the agent cannot have been. `source` is where the pack names the agent.
    pub fn place_calls(&mut self, stated: &[(u32, String)], source: &Span) -> Flow {
        let (from, workflow) = (self.conversation.turn().from.clone(), self.setting.suite.workflow.as_ref());
        let is_ignored = |state: &String| workflow.is_some_and(|workflow| workflow.ignored.contains(state));
        let stated = || stated.iter().filter(|(_, state)| !is_ignored(state));
        let has_path = self.reported().path;
        let has_stayed = has_path && self.conversation.trace().moves().len() == from.moves;
        let only_state = if has_stayed { self.conversation.saved().state.clone() } else { None };
        self.conversation.trace_mut().restate(&from, |call| {
            let named = stated().find(|(number, _)| Some(*number) == call);
            named.map(|(_, state)| state).or(only_state.as_ref()).cloned()
        });

        let Some(workflow) = workflow else { return Ok(()) };
        let possible: Vec<&str> = match has_path {
            true => self.states_of_turn(),
            false => workflow.states().iter().map(|state| state.name.as_str()).collect(),
        };
        let Some((number, state)) = stated().find(|(_, state)| !possible.contains(&state.as_str())) else {
            return Ok(());
        };
        let tool = &self.conversation.trace().calls()[*number as usize - 1].name;
        let place = if has_path { "on its path in this turn" } else { "in the workflow" };
        let message = format!("the agent says that it called `{tool}` in `{state}`, which is not {place}");
        let close = suggest(state, &possible).unwrap_or_default();
        let hint = format!("{close} If it is plumbing, list it in `ignore_states`");
        Err(Stop::failed(Code::TransitionRefused, message, source).hint(hint.trim().to_owned()))
    }

    /// The one in which it began, and those that it entered.
    fn states_of_turn(&self) -> Vec<&str> {
        let from = &self.conversation.turn().from;
        let entered = self.conversation.trace().moves()[from.moves..].iter().map(|step| step.to.as_str());
        from.state.as_deref().into_iter().chain(entered).collect()
    }

    /// If every state in which a call may have been made lists its tools, the call must be to one of them.
    pub fn expect_calls_allowed(&self) -> Flow {
        if !self.conversation.reported().is_some_and(|reported| reported.path) {
            return Ok(());
        }
        let (trace, from) = (self.conversation.trace(), &self.conversation.turn().from);
        let visited = self.states_of_turn();
        let is_exempt = |call: &Call| {
            let is_handoff = self
                .setting
                .suite
                .workflow
                .as_ref()
                .is_some_and(|workflow| workflow.entered_by(&call.name, &call.arguments).is_some());
            is_handoff
                || self.conversation.reported().is_some_and(|reported| reported.answer_calls.contains(&call.number))
        };
        for call in trace.calls()[from.calls..].iter().filter(|call| !is_exempt(call)) {
            let candidates = call.state.as_deref().map_or_else(|| visited.clone(), |state| vec![state]);
            let states: Vec<_> = candidates.iter().filter_map(|name| self.now().state_named(name)).collect();
            let forbids = |state: &&State| {
                state.lists_tools && state.prompt.as_ref().is_some_and(|prompt| !prompt.tools.contains(&call.name))
            };
            if let Some(first) = states.first()
                && states.iter().all(forbids)
            {
                let message = format!(
                    "the agent called `{}`, which is not among the `tools` of {}",
                    call.name,
                    names(&candidates)
                );
                return Err(Stop::failed(Code::NotOffered, message, &first.span));
            }
        }
        Ok(())
    }
}
