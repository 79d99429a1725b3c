//! The tool calls of one model reply, and the transition and the replies that they lead to.

use crate::invariants;
use runthrough_spec::State;

use runthrough_lang::source::Span;
use runthrough_lang::text::{clip, names};
use runthrough_results::{Approval, Code, EdgeKind, Json, ToolCall, ToolErrorKind, json};
use runthrough_spec::trace::result_text;
use runthrough_spec::{Builtin, TRANSITION, names_tool};
use serde_json::json;

use crate::approvals::{self, Decided};
use crate::tool::{self, ToolError, ToolResult};
use crate::transitions::{self, Pending};
use crate::{Conversation, Flow, Moment, Outside, Setting, Stop, builtin, calling, limits, offer};

/// What the calls of a reply so far have left for its end.
#[derive(Clone, Default)]
pub struct OpenStep<'a> {
    pending: Option<Pending<'a>>,
    /// Replies rendered by scripts, each with its tool.
    replies: Vec<(String, String)>,
    has_repeats: bool,
}

impl<'a> OpenStep<'a> {
    /// The state that its end will enter.
    pub fn leads_to(&self) -> Option<&'a State> {
        self.pending.map(|pending| pending.to)
    }

    pub fn has_reply(&self) -> bool {
        !self.replies.is_empty()
    }

    /// Returns whether the turn is over.
    pub(crate) fn close(self, setting: Setting<'a>, conversation: &mut Conversation) -> bool {
        conversation.turn_mut().had_repeats |= self.has_repeats;
        let ends_turn = self.has_reply() || self.leads_to().is_some_and(|state| state.ends_turn);
        if let Some(pending) = self.pending {
            pending.commit(conversation);
            invariants::check_latest_transition(setting, conversation);
        }
        for (text, by) in self.replies {
            conversation.say_by_code(text, by);
        }
        ends_turn
    }
}

pub struct Round<'a, 'r> {
    setting: Setting<'a>,
    conversation: &'r mut Conversation,
    outside: &'r mut dyn Outside,
    offered: &'r [&'a str],
    /// The scripted step or mock entry that made the calls.
    origin: Option<&'a Span>,
    step: &'r mut OpenStep<'a>,
}

impl<'a, 'r> Round<'a, 'r> {
    pub fn new(
        setting: Setting<'a>,
        conversation: &'r mut Conversation,
        outside: &'r mut dyn Outside,
        offered: &'r [&'a str],
        origin: Option<&'a Span>,
        step: &'r mut OpenStep<'a>,
    ) -> Self {
        Self { setting, conversation, outside, offered, origin, step }
    }

    fn now(&self) -> Moment<'a, '_> {
        self.setting.at(self.conversation)
    }

    fn origin(&self) -> &'a Span {
        self.origin.unwrap_or(self.now().here())
    }

    pub fn run(mut self, calls: &[ToolCall]) -> Flow {
        for (index, call) in calls.iter().enumerate() {
            let (number, before) = (self.conversation.record_call(call), self.conversation.saved().store.clone());
            limits::check_calls(self.now())?;
            let result = match self.refusal(call)? {
                Some(refusal) => Err(refusal),
                None if self.setting.suite.tools.get(&call.name).is_some_and(|tool| tool.needs_approval) => {
                    approvals::pause(self.conversation, number, call);
                    continue;
                }
                None => self.answer(number, call, &calls[index + 1..])?,
            };
            self.conclude(number, call, result, &before)?;
        }
        Ok(())
    }

    /// The calls on which a person has decided are a step of their own.
    pub fn resume(mut self, decisions: Vec<Decided>) -> Flow {
        for Decided { call, approves, arguments } in decisions {
            let (number, call) = approvals::release(self.conversation, &call, arguments.clone());
            if !approves {
                self.conversation.record_approval(number, Approval::Denied, None);
                approvals::tell_model(self.conversation, &call.id, approvals::DENIED.to_owned(), false);
                continue;
            }
            self.conversation.record_approval(number, Approval::Approved, arguments);
            let before = self.conversation.saved().store.clone();
            let result = self.answer(number, &call, &[])?;
            self.conclude(number, &call, result, &before)?;
        }
        Ok(())
    }

    fn conclude(&mut self, number: u32, call: &ToolCall, result: ToolResult, before: &Json) -> Flow {
        let (told, error) = match &result {
            Ok(result) => (result_text(result), None),
            Err(ToolError { kind, text }) => (result_text(&text.as_str().into()), Some(*kind)),
        };
        if error == Some(ToolErrorKind::InvalidArguments) {
            let stop = Stop::invalid_arguments(&call.name, &told, self.origin());
            transitions::flag_latest_call(self.setting, self.conversation, stop);
        }
        approvals::tell_model(
            self.conversation,
            &call.id,
            told,
            error.is_some_and(|kind| kind != ToolErrorKind::Repeated),
        );
        calling::conclude(self.setting, self.conversation, number, result, before);
        if self.conversation.trace().call(number).error.is_none() { self.follow_handoff(call) } else { Ok(()) }
    }

    /// As in the frameworks, only the first handoff of a step is taken.
    fn follow_handoff(&mut self, call: &ToolCall) -> Flow {
        let workflow = self.setting.suite.workflow.as_ref().filter(|_| self.step.pending.is_none());
        if let Some(to) = workflow.and_then(|workflow| workflow.entered_by(&call.name, &call.arguments)) {
            match transitions::propose_move(self.now(), to, Some(self.origin()))? {
                Ok(pending) => self.step.pending = Some(pending),
                Err(_) => {
                    let reason = format!("the workflow allows no move to `{}`{}", to.name, self.now().place());
                    self.refuse(EdgeKind::Event, &call.name, &reason);
                }
            }
        }
        Ok(())
    }

    fn builtin(&self, name: &str) -> Option<Builtin> {
        Builtin::named(name).filter(|builtin| offer::has_builtin(self.setting.suite, *builtin))
    }

    /// Why the call does not get as far as its tool.
    fn refusal(&mut self, call: &ToolCall) -> Flow<Option<ToolError>> {
        let (suite, name) = (self.setting.suite, call.name.as_str());
        if self.is_repeat(call)? {
            let text = format!("Repeated call ignored: `{name}` was just called so");
            return Ok(Some(ToolError { kind: ToolErrorKind::Repeated, text }));
        }
        if let Some(refusal) = tool::blocked_by_policy(self.now(), name) {
            return Ok(Some(refusal));
        }
        let is_offered = self.offered.contains(&name)
            || suite.server_of(name).is_some() && self.offered.iter().any(|pattern| names_tool(pattern, name));
        if self.builtin(name).is_none() && !is_offered && !self.runs_though_not_offered(name) {
            return Ok(Some(ToolError::not_offered(name)));
        }
        Ok(call.arguments.as_str().map(|raw| ToolError::invalid(&format!("they are not a JSON object: {}", clip(raw)))))
    }

    fn answer(&mut self, number: u32, call: &ToolCall, later_calls: &[ToolCall]) -> Flow<ToolResult> {
        match self.builtin(&call.name).filter(|_| !self.setting.suite.tools.contains_key(&call.name)) {
            None => self.run_tool(number, call),
            Some(builtin) => match tool::injected_fault(self.now(), &call.name, number) {
                Some(fault) => Ok(Err(fault)),
                None => self.run_builtin(builtin, call, later_calls),
            },
        }
    }

    /// Repeats are let off in one round of a turn; another such round ends the run.
    fn is_repeat(&mut self, call: &ToolCall) -> Flow<bool> {
        let Some(limit) = self.setting.scenario.policy.max_identical_calls else { return Ok(false) };
        let turn = self.conversation.turn_mut();
        let made = turn.identical_calls.entry(format!("{} {}", call.name, json::compact(&call.arguments))).or_default();
        *made += 1;
        let is_repeat = *made >= limit.max(2);
        if is_repeat && turn.had_repeats {
            let message =
                format!("the same call to `{}` kept being made, past `max_identical_tool_calls` of {limit}", call.name);
            return Err(limits::exceeded(self.now(), message, self.origin()));
        }
        self.step.has_repeats |= is_repeat;
        Ok(is_repeat)
    }

    /// Either way the call is reported: with a warning where the format runs such calls, and else as unexpected.
    fn runs_though_not_offered(&mut self, name: &str) -> bool {
        let (suite, origin) = (self.setting.suite, self.origin());
        let place =
            self.conversation.saved().state.as_ref().map_or("the prompt".to_owned(), |state| format!("`{state}`"));
        let message = format!("`{name}` was called, but {place} does not offer it");
        if suite.dialect.runs_unoffered_tools() {
            self.conversation.warn(Code::NotOffered, message.clone(), origin);
            if suite.tools.contains_key(name) || suite.server_of(name).is_some() {
                return true;
            }
        }
        let offers = if self.offered.is_empty() { "no tool".to_owned() } else { names(self.offered) };
        let hint = format!(
            "it offers {offers}; if the refusal is the point, add `tool_failed: {name}` to the turn's `expect`"
        );
        let stop = Stop::failed(Code::NotOffered, message, origin).hint(hint);
        transitions::flag_latest_call(self.setting, self.conversation, stop);
        false
    }

    fn run_tool(&mut self, number: u32, call: &ToolCall) -> Flow<ToolResult> {
        let run = calling::run(self.setting, self.conversation, self.outside, number, &call.arguments)?;
        if let Some((script, event, reply)) = run.script {
            self.step.replies.extend(reply.map(|text| (text, call.name.clone())));
            if let Some(event) = &event {
                let proposed = match self.step.pending {
                    Some(_) => Err(format!(
                        "`{event}` was not taken, as an earlier call of the same step had made a transition"
                    )),
                    None => transitions::propose(self.now(), EdgeKind::Outcome, event, Some(script))?,
                };
                match proposed {
                    Ok(pending) => self.step.pending = Some(pending),
                    Err(reason) => self.refuse(EdgeKind::Outcome, event, &reason),
                }
            }
        }
        Ok(run.result)
    }

    fn refuse(&mut self, kind: EdgeKind, event: &str, reason: &str) {
        transitions::refuse(self.setting, self.conversation, (kind, event), reason, self.origin);
    }

    fn missing_argument(&self, builtin: Builtin, call: &ToolCall) -> Option<&'static str> {
        let required = offer::required_arguments(self.setting.suite, builtin);
        required.iter().copied().find(|key| !call.arguments[*key].is_string())
    }

    fn run_builtin(&mut self, builtin: Builtin, call: &ToolCall, later_calls: &[ToolCall]) -> Flow<ToolResult> {
        if let Some(missing) = self.missing_argument(builtin, call) {
            return Ok(Err(ToolError::invalid(&format!("`{missing}` is required, as text"))));
        }
        let (setting, text) = (self.setting, |key: &str| call.arguments[key].as_str().unwrap_or_default());
        Ok(match builtin {
            Builtin::Transition => self.transition(call, later_calls)?,
            Builtin::SetArtifact => builtin::set_artifact(setting, self.conversation, text("name"), text("value")),
            Builtin::ActivateSkill => builtin::activate_skill(setting, self.conversation, text("name")),
            Builtin::DeactivateSkill => builtin::deactivate_skill(setting.suite, self.conversation, text("name")),
            Builtin::ReadSkillResource => builtin::read_skill_resource(setting.suite, text("skill_name"), text("path")),
        })
    }

    /// The workflow's event that a transition call stands for.
    fn event_of(&self, call: &ToolCall) -> Option<&'a str> {
        let (suite, written) = (self.setting.suite, call.arguments["event"].as_str()?);
        let events = suite.workflow.as_ref()?.events();
        let is_near = |event: &&String| suite.dialect.coerces_arguments() && event.eq_ignore_ascii_case(written.trim());
        events.get(written).or_else(|| events.iter().find(is_near)).map(String::as_str)
    }

    fn transition(&mut self, call: &ToolCall, later_calls: &[ToolCall]) -> Flow<ToolResult> {
        let known = self.event_of(call);
        let event = known.or(call.arguments["event"].as_str()).unwrap_or_default();
        if known.is_some()
            && let Some(context) = call.arguments["context"].as_str()
        {
            self.conversation.set_context(context);
        }
        let is_other_transition = |later: &ToolCall| {
            let is_valid =
                self.missing_argument(Builtin::Transition, later).is_none() && self.event_of(later).is_some();
            later.name == TRANSITION && later.arguments != call.arguments && is_valid
        };
        let is_outranked =
            self.setting.suite.dialect.takes_last_transition() && later_calls.iter().any(is_other_transition);
        let proposed = if self.step.pending.is_some() || is_outranked {
            Err(format!("`{event}` was not taken, as another transition was asked for in the same step"))
        } else {
            transitions::propose(self.now(), EdgeKind::Event, event, self.origin)?
        };
        Ok(match proposed {
            Ok(pending) => {
                let target = &self.step.pending.insert(pending).to.name;
                Ok(json!({"event": event, "status": "transition_scheduled", "target_state": target}))
            }
            Err(reason) => {
                self.refuse(EdgeKind::Event, event, &reason);
                Err(ToolError { kind: ToolErrorKind::Refused, text: format!("Transition refused: {reason}") })
            }
        })
    }
}
