//! One logged conversation as the draft of a scenario.

use std::collections::BTreeMap;

use runthrough_formats::write::{CheckDraft, IMPORTED_TAG, ScenarioDraft, StepDraft, TurnDraft};
use runthrough_results::{Code, EdgeKind, Role, Run, ToolCall};
use runthrough_spec::{Behavior, Builtin, Policy, State, Suite, TRANSITION};
use runthrough_wire::log::{Entry, Log, handoff_target};
use runthrough_wire::{parse_result, tool_error};
use serde_json::{Value, json};

const COMMENT: &str = "Imported from a log. The assertions say what happened: change them to what should have.";
const NO_REPLY: &str = "(The log has no reply here.)";

pub struct Import {
    /// The log's, for messages.
    pub name: String,
    pub draft: ScenarioDraft,
    /// For each turn, the tools of which the log shows a failed call.
    failed: Vec<Vec<String>>,
}

/// Goes through a log, and follows the state that the pack would be in.
struct Drafter<'a> {
    suite: &'a Suite,
    state: Option<&'a State>,
    /// For each tool with no implementation: the id of each call, and its answer once that is logged.
    answers: BTreeMap<String, Vec<(String, Option<Value>)>>,
}

impl Import {
    pub fn new(suite: &Suite, id: String, name: String, log: Log) -> Self {
        let (mut settings, workflow) = (Vec::new(), suite.workflow.as_ref());
        let first_agent = log
            .entries
            .iter()
            .find(|entry| entry.message.role == Role::Assistant)
            .and_then(|entry| entry.agent.as_ref());
        let entry = workflow.and_then(|workflow| workflow.state(&workflow.entry));
        let start = workflow.zip(first_agent).and_then(|(workflow, agent)| workflow.state_of_agent(agent));
        if let Some((start, entry)) = start.zip(entry).filter(|(start, entry)| start.name != entry.name) {
            settings.extend(event_to(entry, start).is_none().then(|| ("start".to_owned(), json!(start.name))));
        }
        let state = if settings.is_empty() { entry } else { start };
        let mut drafter = Drafter { suite, state, answers: BTreeMap::new() };
        let (turns, failed): (Vec<_>, Vec<_>) = turns(suite, log).iter().map(|entries| drafter.turn(entries)).unzip();

        let most_steps = turns.iter().map(|turn| turn.steps.len()).max().unwrap_or(0);
        if most_steps > Policy::DEFAULT_MAX_ROUNDS as usize {
            settings.push(("limits".to_owned(), json!({"max_rounds": most_steps})));
        }
        let stand_in = |(tool, calls): (String, Vec<(String, Option<Value>)>)| {
            let results: Value =
                calls.into_iter().map(|(_, answer)| answer.unwrap_or(json!({"result": null}))).collect();
            (tool, json!({"results": results}))
        };
        if !drafter.answers.is_empty() {
            settings.push(("tools".to_owned(), drafter.answers.into_iter().map(stand_in).collect()));
        }
        let draft = ScenarioDraft {
            id,
            comment: COMMENT.to_owned(),
            description: format!("Imported from {}.", name.rsplit(['/', '\\']).next().unwrap_or(&name)),
            tags: vec![IMPORTED_TAG.to_owned()],
            settings,
            turns,
            closing: Vec::new(),
        };
        Self { name, draft, failed }
    }

    /// Takes in what only a run can show. Returns whether that changed the draft.
    pub fn adjust(&mut self, suite: &Suite, run: &Run) -> bool {
        let stand_ins = self.draft.settings.iter().position(|(key, _)| key == "tools");
        let has_own_tools = suite.agent.as_ref().is_some_and(|agent| {
            let at = Some(agent.span.location());
            run.verdict.is_red()
                || run.warnings.iter().any(|warning| warning.code == Code::NoEffect && warning.at == at)
        });
        if let Some(index) = stand_ins.filter(|_| has_own_tools) {
            self.draft.settings.remove(index);
            return true;
        }
        let faults = run.faults();
        let Some(fault) = faults.first() else {
            let is_new = run.start.is_some() && self.draft.closing.is_empty();
            self.draft.closing.extend(is_new.then(|| CheckDraft::Typed("path_is", json!({"path": run.path()}))));
            return is_new;
        };
        let Some(index) = fault.turn.map(|turn| turn as usize - 1) else { return false };
        let turn = &mut self.draft.turns[index];
        match fault.detail.code {
            // The pack refuses a call that failed in the log too.
            Code::InvalidArguments | Code::NotOffered if !self.failed[index].is_empty() => {
                turn.expect.extend(
                    self.failed[index].drain(..).map(|tool| CheckDraft::Typed("tool_failed", json!({"tool": tool}))),
                );
                true
            }
            // A script wrote the reply that the log shows as the model's.
            Code::StepsLeftOver if suite.agent.is_none() => {
                turn.steps.pop_if(|last| matches!(last, StepDraft::Say(_))).is_some()
            }
            _ => false,
        }
    }
}

/// Messages of the user with no reply between them are one turn, and a greeting before the first is a turn of its own.
fn turns(suite: &Suite, log: Log) -> Vec<Vec<Entry>> {
    let is_user = |entry: &Entry| entry.message.role == Role::User;
    let turns = log.entries.chunk_by(|before, next| is_user(before) || !is_user(next));
    // An outside agent's greeting is mostly a fixed text, for which its model is not asked.
    turns.filter(|turn| is_user(&turn[0]) || suite.agent.is_none()).map(<[Entry]>::to_vec).collect()
}

fn event_to<'a>(from: &'a State, to: &State) -> Option<&'a String> {
    from.edges_of(EdgeKind::Event).find(|edge| edge.to == to.name)?.event.as_ref()
}

impl<'a> Drafter<'a> {
    /// Also returns the tools whose calls failed.
    fn turn(&mut self, entries: &[Entry]) -> (TurnDraft, Vec<String>) {
        let asked: Vec<&str> =
            entries.iter().filter(|entry| entry.message.role == Role::User).map(|entry| &*entry.message.text).collect();
        let mut turn = TurnDraft { user: asked.join("\n\n"), is_unasked: asked.is_empty(), ..TurnDraft::default() };
        let (mut said, mut called, mut failed) = (Vec::new(), Vec::new(), Vec::new());
        for entry in entries {
            let message = &entry.message;
            match message.role {
                Role::User => {}
                Role::Tool => failed.extend(entry.tool.clone().filter(|_| self.take_result(entry))),
                Role::Assistant => {
                    turn.steps
                        .extend(entry.agent.as_ref().and_then(|agent| self.move_to(agent)).map(StepDraft::Transition));
                    // A step with words alone would end the turn, so they wait for the next call.
                    said.extend(Some(message.text.as_str()).filter(|text| !text.is_empty()));
                    if !message.calls.is_empty() {
                        let calls: Vec<_> = message.calls.iter().map(|call| self.take_call(call)).collect();
                        called.extend(
                            calls.iter().map(|(tool, _)| tool.clone()).filter(|tool| !Builtin::is_of_workflow(tool)),
                        );
                        turn.steps.push(StepDraft::Several { say: std::mem::take(&mut said).join("\n\n"), calls });
                    }
                }
            }
        }
        let has_reply =
            entries.last().is_some_and(|last| last.message.role == Role::Assistant && last.message.calls.is_empty());
        turn.steps.push(StepDraft::Say(if has_reply { said.join("\n\n") } else { NO_REPLY.to_owned() }));
        turn.expect.push(match called.is_empty() {
            true if turn.steps.len() == 1 => CheckDraft::Typed("tool_call_count", json!({"min": 0, "max": 0})),
            true => CheckDraft::Typed("tool_call_sequence", json!({"sequence": [TRANSITION]})),
            false => CheckDraft::Typed("tool_call_sequence", json!({"sequence": called})),
        });
        (turn, failed)
    }

    /// The event by which the pack's model moves to this agent's state, if it is not there.
    fn move_to(&mut self, agent: &str) -> Option<String> {
        let to = self.suite.workflow.as_ref().filter(|_| self.suite.agent.is_none())?.state_of_agent(agent)?;
        let event = event_to(self.state.filter(|from| from.name != to.name)?, to)?;
        self.state = Some(to);
        Some(event.clone())
    }

    fn take_call(&mut self, call: &ToolCall) -> (String, Value) {
        let (workflow, tool) = (self.suite.workflow.as_ref(), self.suite.tools.get(&call.name));
        if let Some(state) = workflow.and_then(|workflow| workflow.entered_by(&call.name, &call.arguments)) {
            self.state = Some(state);
        } else if tool.is_none()
            && let Some(event) = handoff_target(&call.name, &call.arguments).and_then(|agent| self.move_to(agent))
        {
            return (TRANSITION.to_owned(), json!({"event": event}));
        }
        if !Builtin::is_reserved(&call.name)
            && tool.is_none_or(|tool| matches!(tool.behavior, Behavior::Unavailable(_)))
        {
            self.answers.entry(call.name.clone()).or_default().push((call.id.clone(), None));
        }
        (call.name.clone(), if call.arguments.is_object() { Value::clone(&call.arguments) } else { json!({}) })
    }

    /// Returns whether the call failed.
    fn take_result(&mut self, Entry { message, tool, has_error_flag, .. }: &Entry) -> bool {
        let result = parse_result(&message.text);
        let has_failed = match has_error_flag {
            true => message.is_error,
            false => tool_error::looks_failed(&result, self.suite.tool_error_pattern.as_ref()),
        };
        let mut calls = tool.as_ref().and_then(|tool| self.answers.get_mut(tool)).into_iter().flatten();
        if let Some((_, answer)) = calls.find(|(id, answer)| answer.is_none() && Some(id) == message.call_id.as_ref()) {
            *answer = Some(if has_failed { json!({"error": message.text}) } else { json!({"result": result}) });
        }
        has_failed
    }
}
