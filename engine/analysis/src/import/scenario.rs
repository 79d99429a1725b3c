//! One logged conversation as the draft of a scenario.

use std::collections::{BTreeMap, BTreeSet};

use runthrough_formats::write::{
    CheckDraft, DecisionDraft, IMPORTED_TAG, ScenarioDraft, StepDraft, TurnDraft, literal_matcher, literal_text,
};
use runthrough_results::{Code, EdgeKind, Run, json};
use runthrough_spec::{Behavior, Builtin, Policy, State, Suite, TRANSITION};
use runthrough_wire::log::handoff_target;
use serde_json::{Value, json};

use super::difference::{self, Fate};
use super::story::{Beat, LoggedCall, Story};

const COMMENT: &str = "Imported from a log. The assertions say what happened: change them to what should have.";
const NO_REPLY: &str = "(The log has no reply here.)";

/// In the description, before what tells that the conversation is imported already.
const DIGEST: &str = ", conversation ";

pub struct Import {
    /// The log's, for messages.
    pub name: String,
    pub digest: String,
    pub story: Story,
    pub draft: ScenarioDraft,
    /// What became of each in the log, without those of the workflow's own tools.
    pub calls: Vec<(String, Fate)>,
    learnt: Learnt,
}

/// What only a run can show of an outside agent.
#[derive(Default)]
struct Learnt {
    has_own_tools: bool,
    /// The tools for which it asks a person.
    gated: BTreeSet<String>,
}

pub fn digest_in(description: &str) -> Option<&str> {
    description.rsplit_once(DIGEST)?.1.split('.').next()
}

/// Goes through a log, and follows the state that the pack would be in.
struct Drafter<'a> {
    suite: &'a Suite,
    state: Option<&'a State>,
    story: &'a Story,
    learnt: &'a Learnt,
    calls: Vec<(String, Fate)>,
    /// For each tool with no implementation: its answers, in order.
    answers: BTreeMap<String, Vec<Value>>,
    /// The indexes of the calls that wait for a person.
    waiting: Vec<usize>,
}

impl Import {
    pub fn new(suite: &Suite, id: String, name: String, digest: String, story: Story) -> Self {
        let draft = ScenarioDraft {
            id,
            comment: COMMENT.to_owned(),
            description: format!("Imported from {}{DIGEST}{digest}.", name.rsplit(['/', '\\']).next().unwrap_or(&name)),
            tags: vec![IMPORTED_TAG.to_owned()],
            ..ScenarioDraft::default()
        };
        // A Python agent would take stand-ins, and its own tools would then go untested.
        let has_own_tools = suite.agent.as_ref().is_some_and(|agent| agent.python().is_some());
        let learnt = Learnt { has_own_tools, ..Learnt::default() };
        let mut import = Self { name, digest, story, draft, calls: Vec::new(), learnt };
        import.write(suite);
        import
    }

    fn write(&mut self, suite: &Suite) {
        let (story, learnt) = (&self.story, &self.learnt);
        let (mut settings, workflow) = (Vec::new(), suite.workflow.as_ref());
        let entry = workflow.and_then(|workflow| workflow.state(&workflow.entry));
        let start = workflow.zip(story.first_agent()).and_then(|(workflow, agent)| workflow.state_of_agent(agent));
        if let Some((start, entry)) = start.zip(entry).filter(|(start, entry)| start.name != entry.name) {
            settings.extend(event_to(entry, start).is_none().then(|| ("start".to_owned(), json!(start.name))));
        }
        let state = if settings.is_empty() { entry } else { start };
        let (calls, answers, waiting) = Default::default();
        let mut drafter = Drafter { suite, state, story, learnt, calls, answers, waiting };
        let turns: Vec<_> = drafter.turns().iter().map(|beats| drafter.turn(beats)).collect();

        let most_steps = turns.iter().map(|turn| turn.steps.len()).max().unwrap_or(0);
        if most_steps > Policy::DEFAULT_MAX_ROUNDS as usize {
            settings.push(("limits".to_owned(), json!({"max_rounds": most_steps})));
        }
        let stand_in = |(tool, results): (String, Vec<Value>)| (tool, json!({"results": results}));
        if !drafter.answers.is_empty() && !learnt.has_own_tools {
            settings.push(("tools".to_owned(), drafter.answers.into_iter().map(stand_in).collect()));
        }
        if suite.agent.is_some() && !story.asides.is_empty() {
            settings.push(("side_requests".to_owned(), side_requests(story)));
        }
        (self.calls, self.draft.settings, self.draft.turns) = (drafter.calls, settings, turns);
    }

    /// Takes in what only a run can show. Returns whether the draft must be played again.
    pub fn adjust(&mut self, suite: &Suite, run: &Run) -> bool {
        if suite.agent.is_some() && self.learn_of_agent(run) {
            self.write(suite);
            return true;
        }
        let faults = run.faults();
        let Some(fault) = faults.first() else {
            // The turns' own assertions cannot tell apart two calls of one tool.
            if self.draft.closing.is_empty() && difference::in_calls(&self.calls, run).is_some() {
                self.draft.closing.push(every_call(&self.calls));
                return true;
            }
            self.draft
                .closing
                .extend(run.start.as_ref().map(|_| CheckDraft::Typed("path_is", json!({"path": run.path()}))));
            return false;
        };
        let Some(turn) = fault.turn.map(|turn| &mut self.draft.turns[turn as usize - 1]) else { return false };
        // A script wrote the reply that the log shows as the model's, or an agent ends the turn by itself.
        let is_spare =
            |last: &mut StepDraft| matches!(last, StepDraft::Say(text) if suite.agent.is_none() || text == NO_REPLY);
        fault.detail.code == Code::StepsLeftOver && turn.steps.pop_if(is_spare).is_some()
    }

    /// Returns whether anything was new.
    fn learn_of_agent(&mut self, run: &Run) -> bool {
        let has_stand_ins = self.draft.settings.iter().any(|(key, _)| key == "tools");
        let ignores_them =
            run.verdict.is_red() || run.doubts.iter().any(|doubt| doubt.diagnostic.code == Code::UnusedTools);
        let asks_for = run.events.iter().filter_map(|event| match &event.kind {
            runthrough_results::EventKind::Approval { name, .. } => Some(name.clone()),
            _ => None,
        });
        let known = self.learnt.gated.len();
        self.learnt.gated.extend(asks_for.filter(|_| run.verdict.is_red()));
        self.learnt.has_own_tools |= has_stand_ins && ignores_them;
        has_stand_ins && ignores_them || self.learnt.gated.len() > known
    }
}

fn every_call(calls: &[(String, Fate)]) -> CheckDraft {
    let call = |(name, fate): &(String, Fate)| match fate {
        Fate::Succeeded => json!({"name": name, "outcome": "succeeded"}),
        Fate::Failed(_) => json!({"name": name, "outcome": "failed"}),
        Fate::HeldBack => json!({"name": name, "outcome": "never_ran"}),
        Fate::Unknown => json!({"name": name}),
    };
    CheckDraft::Typed("tool_calls", calls.iter().map(call).collect())
}

/// An outside agent asks its model these too. They are told apart by their prompts, and if need be by what they ask.
fn side_requests(story: &Story) -> Value {
    let mut by_system = BTreeMap::<&str, BTreeMap<&str, &str>>::new();
    for aside in &story.asides {
        by_system.entry(&aside.system).or_default().entry(&aside.asked).or_insert(&aside.answer);
    }
    let mut entries = Vec::new();
    for (system, answers) in by_system {
        let is_always_the_same = !system.is_empty() && answers.values().collect::<BTreeSet<_>>().len() == 1;
        for (asked, answer) in answers.into_iter().take(if is_always_the_same { 1 } else { usize::MAX }) {
            let mut wanted = json!({"system": literal_matcher(&system.into())});
            if !is_always_the_same {
                wanted["messages"] = json!([{"text": literal_matcher(&asked.into())}]);
            }
            entries.push(json!({"for": wanted, "say": literal_text(answer)}));
        }
    }
    entries.into()
}

fn event_to<'a>(from: &'a State, to: &State) -> Option<&'a String> {
    from.edges_of(EdgeKind::Event).find(|edge| edge.to == to.name)?.event.as_ref()
}

impl<'a> Drafter<'a> {
    /// Each message of the user opens one, and so do a person's decisions. A greeting is a turn of its own.
    fn turns(&self) -> Vec<Vec<Beat>> {
        let mut beats = Vec::new();
        for beat in &self.story.beats {
            beats.push(beat.clone());
            // Some logs show a denial, and no approval. A call that is held back here has then run by one.
            let Beat::Reply { calls, .. } = beat else { continue };
            let has_run_unseen = |index: &&usize| {
                let call = &self.story.calls[**index];
                self.is_gated(call) && !call.was_gated && call.result.is_some()
            };
            beats
                .extend(calls.iter().filter(has_run_unseen).map(|call| Beat::Decision { call: *call, approves: true }));
        }
        let turns = beats.chunk_by(|before, next| {
            matches!((before, next), (_, Beat::Reply { .. }) | (Beat::Decision { .. }, Beat::Decision { .. }))
        });
        // An outside agent's greeting is mostly a fixed text, for which its model is not asked.
        turns
            .filter(|turn| !matches!(turn[0], Beat::Reply { .. }) || self.suite.agent.is_none())
            .map(<[Beat]>::to_vec)
            .collect()
    }

    fn is_gated(&self, call: &LoggedCall) -> bool {
        let is_declared = self.suite.tools.get(&call.name).is_some_and(|tool| tool.needs_approval);
        call.was_gated || is_declared || self.learnt.gated.contains(&call.name)
    }

    fn turn(&mut self, beats: &[Beat]) -> TurnDraft {
        let (mut turn, mut said, mut ran) =
            (TurnDraft { is_unasked: true, ..TurnDraft::default() }, Vec::new(), Vec::new());
        for beat in beats {
            match beat {
                Beat::User(text) => {
                    (turn.user, turn.is_unasked) = (text.clone(), false);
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
        let has_reply = matches!(beats.last(), Some(Beat::Reply { calls, .. }) if calls.is_empty());
        // The pack's own agent pauses with no word.
        if self.waiting.is_empty() || has_reply && !said.is_empty() && self.suite.agent.is_some() {
            turn.steps.push(StepDraft::Say(if has_reply { said.join("\n\n") } else { NO_REPLY.to_owned() }));
        }
        turn.expect = self.what_happened(&ran, turn.steps.len());
        turn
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
        let failed: BTreeSet<_> =
            ran.iter().filter(|call| matches!(call.result, Some(Err(_)))).map(|call| &call.name).collect();
        let have_all_succeeded = !called.is_empty() && ran.iter().all(|call| matches!(call.result, Some(Ok(_))));
        let of_outcomes = failed.into_iter().map(|tool| CheckDraft::Typed("tool_failed", json!({"tool": tool})));
        let of_outcomes =
            of_outcomes.chain(have_all_succeeded.then_some(CheckDraft::Typed("no_tool_errors", json!(true))));
        of_calls.into_iter().chain(of_outcomes).chain(of_waiting).collect()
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
        let fate = match &call.result {
            Some(Ok(_)) => Fate::Succeeded,
            Some(Err(error)) => Fate::Failed(error.clone()),
            None if call.was_gated => Fate::HeldBack,
            None => Fate::Unknown,
        };
        self.calls.extend((!Builtin::is_of_workflow(&call.name)).then(|| (call.name.clone(), fate)));
        match self.is_gated(call) {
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
