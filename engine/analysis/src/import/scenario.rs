//! One logged conversation as the draft of a scenario.

use std::collections::BTreeMap;

use runthrough_formats::write::{CheckDraft, DecisionDraft, IMPORTED_TAG, ScenarioDraft, StepDraft, TurnDraft};
use runthrough_results::{Code, EdgeKind, Run, json};
use runthrough_spec::{Behavior, Builtin, Policy, State, Suite, TRANSITION};
use runthrough_wire::log::handoff_target;
use serde_json::{Value, json};

use super::story::{Beat, LoggedCall, Story};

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
    story: &'a Story,
    /// For each tool with no implementation: its answers, in order.
    answers: BTreeMap<String, Vec<Value>>,
    /// The indexes of the calls that wait for a person.
    waiting: Vec<usize>,
}

impl Import {
    pub fn new(suite: &Suite, id: String, name: String, story: &Story) -> Self {
        let (mut settings, workflow) = (Vec::new(), suite.workflow.as_ref());
        let entry = workflow.and_then(|workflow| workflow.state(&workflow.entry));
        let start = workflow.zip(story.first_agent()).and_then(|(workflow, agent)| workflow.state_of_agent(agent));
        if let Some((start, entry)) = start.zip(entry).filter(|(start, entry)| start.name != entry.name) {
            settings.extend(event_to(entry, start).is_none().then(|| ("start".to_owned(), json!(start.name))));
        }
        let state = if settings.is_empty() { entry } else { start };
        let mut drafter = Drafter { suite, state, story, answers: BTreeMap::new(), waiting: Vec::new() };
        let (turns, failed): (Vec<_>, Vec<_>) = turns(suite, story).iter().map(|beats| drafter.turn(beats)).unzip();

        let most_steps = turns.iter().map(|turn| turn.steps.len()).max().unwrap_or(0);
        if most_steps > Policy::DEFAULT_MAX_ROUNDS as usize {
            settings.push(("limits".to_owned(), json!({"max_rounds": most_steps})));
        }
        let stand_in = |(tool, results): (String, Vec<Value>)| (tool, json!({"results": results}));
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
        let has_own_tools = suite.agent.is_some()
            && ({ run.verdict.is_red() || run.doubts.iter().any(|doubt| doubt.diagnostic.code == Code::UnusedTools) });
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
fn turns(suite: &Suite, story: &Story) -> Vec<Vec<Beat>> {
    let mut beats = Vec::new();
    for beat in &story.beats {
        beats.push(beat.clone());
        // Some logs show a denial, and no approval. A call that the pack holds back has then run by one.
        let Beat::Reply { calls, .. } = beat else { continue };
        let has_run_unseen = |index: &&usize| {
            is_gated(suite, &story.calls[**index])
                && !story.calls[**index].was_gated
                && story.calls[**index].result.is_some()
        };
        beats.extend(calls.iter().filter(has_run_unseen).map(|call| Beat::Decision { call: *call, approves: true }));
    }
    let turns = beats.chunk_by(|before, next| {
        matches!(next, Beat::Reply { .. }) || std::mem::discriminant(before) == std::mem::discriminant(next)
    });
    // An outside agent's greeting is mostly a fixed text, for which its model is not asked.
    turns.filter(|turn| !matches!(turn[0], Beat::Reply { .. }) || suite.agent.is_none()).map(<[Beat]>::to_vec).collect()
}

fn is_gated(suite: &Suite, call: &LoggedCall) -> bool {
    call.was_gated || suite.tools.get(&call.name).is_some_and(|tool| tool.needs_approval)
}

fn event_to<'a>(from: &'a State, to: &State) -> Option<&'a String> {
    from.edges_of(EdgeKind::Event).find(|edge| edge.to == to.name)?.event.as_ref()
}

impl<'a> Drafter<'a> {
    /// Also returns the tools whose calls failed.
    fn turn(&mut self, beats: &[Beat]) -> (TurnDraft, Vec<String>) {
        let (mut turn, mut asked, mut said, mut ran) = (TurnDraft::default(), Vec::new(), Vec::new(), Vec::new());
        for beat in beats {
            match beat {
                Beat::User(text) => {
                    asked.push(text.as_str());
                    self.waiting.clear();
                }
                Beat::Decision { call, approves } => {
                    turn.decisions.push(self.decide(*call, *approves));
                    ran.extend(approves.then(|| self.run(*call)));
                }
                Beat::Reply { text, agent, calls } => {
                    turn.steps.extend(agent.as_ref().and_then(|agent| self.move_to(agent)).map(StepDraft::Transition));
                    // A step with words alone would end the turn, so they wait for the next call.
                    said.extend(Some(text.as_str()).filter(|text| !text.is_empty()));
                    if !calls.is_empty() {
                        let calls = calls.iter().map(|index| self.make_call(*index, &mut ran)).collect();
                        turn.steps.push(StepDraft::Several { say: std::mem::take(&mut said).join("\n\n"), calls });
                    }
                }
            }
        }
        (turn.user, turn.is_unasked) = (asked.join("\n\n"), asked.is_empty());
        let has_reply = matches!(beats.last(), Some(Beat::Reply { calls, .. }) if calls.is_empty());
        // The pack's own agent pauses with no word.
        if self.waiting.is_empty() || has_reply && self.suite.agent.is_some() {
            turn.steps.push(StepDraft::Say(if has_reply { said.join("\n\n") } else { NO_REPLY.to_owned() }));
        }
        turn.expect = self.what_happened(&ran, turn.steps.len());
        let failed = ran.iter().filter(|call| matches!(call.result, Some(Err(_))));
        (turn, failed.map(|call| call.name.clone()).collect())
    }

    fn what_happened(&self, ran: &[&LoggedCall], steps: usize) -> Vec<CheckDraft> {
        let called: Vec<_> = ran.iter().map(|call| &call.name).filter(|tool| !Builtin::is_of_workflow(tool)).collect();
        let of_calls = match called.is_empty() {
            true if !self.waiting.is_empty() => None,
            true if steps == 1 => Some(CheckDraft::Typed("tool_call_count", json!({"min": 0, "max": 0}))),
            true => Some(CheckDraft::Typed("tool_call_sequence", json!({"sequence": [TRANSITION]}))),
            false => Some(CheckDraft::Typed("tool_call_sequence", json!({"sequence": called}))),
        };
        let of_waiting = (!self.waiting.is_empty())
            .then(|| CheckDraft::Typed("awaits_approval", json!({"tools": self.waiting_tools()})));
        of_calls.into_iter().chain(of_waiting).collect()
    }

    fn waiting_tools(&self) -> Vec<String> {
        self.waiting.iter().map(|index| self.story.calls[*index].name.clone()).collect()
    }

    fn decide(&mut self, index: usize, approves: bool) -> DecisionDraft {
        let call = &self.story.calls[index];
        let decision = DecisionDraft::of_the_first(&call.name, approves, &self.waiting_tools());
        self.waiting.retain(|waiting| *waiting != index);
        DecisionDraft { edits: call.edited.clone().filter(|_| approves).or(decision.edits), ..decision }
    }

    /// The event by which the pack's model moves to this agent's state, if it is not there.
    fn move_to(&mut self, agent: &str) -> Option<String> {
        let to = self.suite.workflow.as_ref().filter(|_| self.suite.agent.is_none())?.state_of_agent(agent)?;
        let event = event_to(self.state.filter(|from| from.name != to.name)?, to)?;
        self.state = Some(to);
        Some(event.clone())
    }

    /// The call as its step has it. If it needs no approval, it joins those that `ran`.
    fn make_call(&mut self, index: usize, ran: &mut Vec<&'a LoggedCall>) -> (String, Value) {
        let call = &self.story.calls[index];
        if let Some(state) =
            self.suite.workflow.as_ref().and_then(|workflow| workflow.entered_by(&call.name, &call.arguments))
        {
            self.state = Some(state);
        } else if !self.suite.tools.contains_key(&call.name)
            && let Some(event) = handoff_target(&call.name, &call.arguments).and_then(|agent| self.move_to(agent))
        {
            return (TRANSITION.to_owned(), json!({"event": event}));
        }
        match is_gated(self.suite, call) {
            true => self.waiting.push(index),
            false => ran.push(self.run(index)),
        }
        (call.name.clone(), call.arguments.clone())
    }

    /// A tool that the pack does not implement will answer as it did in the log.
    fn run(&mut self, index: usize) -> &'a LoggedCall {
        let call = &self.story.calls[index];
        let is_implemented =
            self.suite.tools.get(&call.name).is_some_and(|tool| !matches!(tool.behavior, Behavior::Unavailable(_)));
        if !Builtin::is_reserved(&call.name) && !is_implemented {
            self.answers.entry(call.name.clone()).or_default().push(match &call.result {
                Some(Err(error)) => {
                    json!({"error": error.as_str().map_or_else(|| json::compact(error), str::to_owned)})
                }
                Some(Ok(result)) => json!({"result": result}),
                None => json!({"result": null}),
            });
        }
        call
    }
}
