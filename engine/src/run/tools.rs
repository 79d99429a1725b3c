//! Runs the tool calls of one model reply.

use std::borrow::Cow;

use runthrough_results::{EdgeKind, EventKind, Message, Role, ToolCall, ToolErrorKind, json};
use serde_json::{Value, json};

use super::Host;
use super::conversation::Conversation;
use super::machine::Pending;
use super::stop::{Flow, Stop};
use crate::model::{Behavior, CannedRule, Target, Tool};
use crate::source::Span;
use crate::template::Scope;
use crate::text::{clip, names, stable_hash};
use crate::trace::result_text;

/// A tool's result, or the error that the model is given.
pub(super) type Answer = Result<Value, (ToolErrorKind, String)>;

pub(super) fn invalid(reason: &str) -> (ToolErrorKind, String) {
    (ToolErrorKind::InvalidArguments, format!("Error: invalid arguments: {reason}"))
}

pub(super) fn failed(reason: &str) -> (ToolErrorKind, String) {
    (ToolErrorKind::Failed, format!("Tool execution failed: {reason}"))
}

/// What the calls of one reply lead to.
#[derive(Default)]
pub(super) struct Round<'a> {
    /// The scripted step or mock entry that made the calls.
    pub origin: Option<&'a Span>,
    pub pending: Option<Pending>,
    /// A later transition of this round takes the place of the call under way.
    pub is_outranked: bool,
    /// Replies rendered by scripts, each with its tool.
    pub replies: Vec<(String, String)>,
    has_repeats: bool,
}

impl<'a, H: Host> Conversation<'a, H> {
    pub async fn run_calls(
        &mut self,
        calls: &[ToolCall],
        offered: &[&str],
        origin: Option<&'a Span>,
    ) -> Flow<Round<'a>> {
        let mut round = Round { origin, ..Round::default() };
        for (index, call) in calls.iter().enumerate() {
            let number = self.record_call(call);
            self.check_call_limits()?;
            round.is_outranked = self.suite.rules.last_transition_wins
                && calls[index + 1..]
                    .iter()
                    .any(|later| later.arguments != call.arguments && self.is_valid_transition(later));
            let answer = match self.is_repeat(call, &mut round)? {
                true => {
                    Err((ToolErrorKind::Repeated, format!("Repeated call ignored: `{}` was just called so", call.name)))
                }
                false => self.dispatch(call, offered, &mut round).await?,
            };
            let (result, error) = answer.map_or_else(|(kind, text)| (text.into(), Some(kind)), |result| (result, None));
            self.session.messages.push(Message {
                call_id: Some(call.id.clone()),
                is_error: error.is_some_and(|kind| kind != ToolErrorKind::Repeated),
                ..Message::new(Role::Tool, result_text(&result))
            });
            self.record_result(number, result, error);
        }
        self.turn.had_repeats |= round.has_repeats;
        Ok(round)
    }

    pub fn record_call(&mut self, call: &ToolCall) -> u32 {
        let number = self.trace.calls.len() as u32 + 1;
        self.emit(EventKind::ToolCall { call: number, name: call.name.clone(), arguments: call.arguments.clone() });
        number
    }

    pub fn record_result(&mut self, call: u32, result: Value, error: Option<ToolErrorKind>) {
        let Some(made) = self.trace.calls.get(call as usize - 1) else { return };
        // An outside agent may show a result to its model and then report it too.
        if made.result.is_none() || made.error.is_none() && error.is_some() {
            self.emit(EventKind::ToolResult { call, name: made.name.clone(), result, error });
        }
    }

    pub fn check_call_limits(&self) -> Flow {
        let (policy, all) = (&self.scenario.policy, self.trace.calls.len());
        let budget = self.suite.workflow.as_ref().and_then(|workflow| workflow.budget.max_tool_calls.as_ref());
        let uses = [
            ("the workflow's budget ran out: `max_tool_calls`", budget, all),
            ("too many tool calls: `max_total_tool_calls`", policy.max_total_tool_calls.as_ref(), all),
            (
                "too many tool calls: `max_tool_calls_per_turn`",
                policy.max_tool_calls_per_turn.as_ref(),
                all - self.turn.from.calls,
            ),
        ];
        for (what, limit, used) in uses {
            if let Some(limit) = limit.filter(|limit| used > limit.most as usize) {
                return Err(self.looping(format!("{what} is {}", limit.most), &limit.span));
            }
        }
        Ok(())
    }

    /// Repeats are let off in one round of a turn; another such round ends the run.
    fn is_repeat(&mut self, call: &ToolCall, round: &mut Round<'_>) -> Flow<bool> {
        let Some(limit) = self.scenario.policy.max_identical_calls else { return Ok(false) };
        let made =
            self.turn.identical_calls.entry(format!("{} {}", call.name, json::compact(&call.arguments))).or_default();
        *made += 1;
        let is_repeat = *made >= limit.max(2);
        if is_repeat && self.turn.had_repeats {
            let message =
                format!("the same call to `{}` kept being made, past `max_identical_tool_calls` of {limit}", call.name);
            return Err(self.looping(message, round.origin.unwrap_or(self.here())));
        }
        round.has_repeats |= is_repeat;
        Ok(is_repeat)
    }

    async fn dispatch(&mut self, call: &ToolCall, offered: &[&str], round: &mut Round<'a>) -> Flow<Answer> {
        let name = call.name.as_str();
        if self.scenario.policy.blocklist.iter().any(|blocked| blocked == name) {
            return Ok(Err((ToolErrorKind::Refused, format!("Tool {name} is blocked by policy"))));
        }
        let (tool, is_builtin) = (self.suite.tools.get(name), self.is_builtin(name));
        if !is_builtin && !offered.contains(&name) {
            let place = self.session.state.as_ref().map_or("the prompt".to_owned(), |state| format!("`{state}`"));
            let message = format!("`{name}` was called, but {place} does not offer it");
            if self.suite.rules.run_unoffered_tools {
                self.warn(message.clone(), round.origin.unwrap_or(self.here()));
            }
            if tool.is_none() || !self.suite.rules.run_unoffered_tools {
                let offers = if offered.is_empty() { "no tool".to_owned() } else { names(offered) };
                let hint = format!(
                    "it offers {offers}; if the refusal is the point, add `tool_failed: {name}` to the turn's `expect`"
                );
                self.flag_unexpected(message, hint, round.origin);
                return Ok(Err((ToolErrorKind::NotOffered, format!("Error: the tool {name} is not available"))));
            }
        }
        if let Some(raw) = call.arguments.as_str() {
            return Ok(Err(invalid(&format!("they are not a JSON object: {}", clip(raw)))));
        }
        if let Some(message) = self.injected_fault(name) {
            return Ok(Err(failed(message)));
        }
        match tool {
            Some(tool) => self.run_tool(tool, &call.arguments, Some(round)).await,
            None => self.run_builtin(name, &call.arguments, round),
        }
    }

    /// In a scripted run, marks the call under way as one that fails the run unless an assertion expects it.
    fn flag_unexpected(&mut self, message: String, hint: String, origin: Option<&Span>) {
        if matches!(self.job.target, Target::Steps) {
            let stop = Stop::failed(message, origin.unwrap_or(self.here())).hint(hint);
            self.turn.unexpected.push((self.trace.calls.len() as u32, stop));
        }
    }

    fn injected_fault(&self, tool: &str) -> Option<&'a str> {
        let fault = self.turn.script?.faults.iter().find(|fault| fault.tool == tool)?;
        let seed = format!("{}\n{}\n{}", self.scenario.id, self.job.trial, self.trace.calls.len());
        (((stable_hash(&seed) % 10_000) as f64) < fault.probability * 10_000.0).then_some(&fault.message)
    }

    /// With no round, the tool runs outside the conversation and none of its effects are kept.
    pub async fn run_tool(&mut self, tool: &'a Tool, arguments: &Value, round: Option<&mut Round<'a>>) -> Flow<Answer> {
        let mut arguments = Cow::Borrowed(arguments);
        if let Some(schema) = &tool.parameters {
            if self.suite.rules.coerce_arguments {
                schema.coerce(arguments.to_mut());
            }
            if let Err(reason) = schema.check(&arguments) {
                return Ok(Err(invalid(&reason)));
            }
        }
        let answer = match self.scenario.tools.get(&tool.name).unwrap_or(&tool.behavior) {
            Behavior::Result(template) if template.is_literal() => Ok(template.source()),
            Behavior::Result(template) => {
                let mut variables = self.scenario.variables.clone();
                variables["args"] = arguments.into_owned();
                Ok(template.render(&Scope { variables: &variables, ..self.scope() })?)
            }
            Behavior::GoTemplate(template) => match template.render(&arguments) {
                Ok(text) => Ok(serde_json::from_str(&text)
                    .map_or_else(|_| json!({"result": text}), crate::script::with_whole_numbers)),
                Err(reason) => Err(failed(&reason)),
            },
            Behavior::Rules(rules) => canned(rules, &arguments),
            Behavior::Fails(message) => Err(failed(message)),
            Behavior::Http(http) => self.run_http_tool(tool, http, &arguments).await?,
            Behavior::Unavailable(reason) => {
                return Err(Stop::broken(format!("the tool `{}` {reason}", tool.name), &tool.span));
            }
            Behavior::Call(target) => {
                let effects = match round {
                    None => self.try_out(target, &arguments)?,
                    Some(round) => {
                        let mut effects = self.run_logic(target, &arguments, &tool.name)?;
                        round.replies.extend(effects.reply.take().map(|text| (text, tool.name.clone())));
                        if let Some(event) = &effects.event {
                            self.fire_outcome(event, target.span(), round)?;
                        }
                        effects
                    }
                };
                effects.refusal.map_or(Ok(effects.result), |feedback| Err((ToolErrorKind::Refused, feedback)))
            }
        };
        Ok(answer.and_then(|result| match tool.returns.as_ref().map(|schema| schema.check(&result)) {
            Some(Err(reason)) => Err(failed(&format!("the result does not fit its schema: {reason}"))),
            _ => Ok(result),
        }))
    }

    fn fire_outcome(&mut self, event: &str, script: &Span, round: &mut Round<'a>) -> Flow {
        let proposed = match round.pending {
            Some(_) => {
                Err(format!("`{event}` was not taken, as an earlier call of the same step had made a transition"))
            }
            None => self.propose(EdgeKind::Outcome, event, Some(script))?,
        };
        match proposed {
            Ok(pending) => round.pending = Some(pending),
            Err(reason) => self.flag_refusal("a script's", event, &reason, round.origin),
        }
        Ok(())
    }

    /// Records a refused transition, which a scripted run must expect.
    pub fn flag_refusal(&mut self, whose: &str, event: &str, reason: &str, origin: Option<&Span>) {
        self.refuse(Some(event), reason);
        let hint = format!("if the refusal is the point, add `transition_refused: {event}` to the turn's `expect`");
        self.flag_unexpected(format!("{whose} transition was refused: {reason}"), hint, origin);
    }
}

fn canned(rules: &[CannedRule], arguments: &Value) -> Answer {
    let query = arguments["query"].as_str().unwrap_or_default();
    let fits = |rule: &&CannedRule| {
        rule.contains.as_ref().is_none_or(|part| query.contains(part))
            && rule.pattern.as_ref().is_none_or(|p| p.is_match(query))
    };
    let rule = rules.iter().find(fits).ok_or_else(|| failed("no mock response fits the query"))?;
    rule.answer.clone().map_err(|error| failed(&error))
}
