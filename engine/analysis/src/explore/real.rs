//! Seeded walks on an outside agent or on real tools, where nothing can be cloned and each walk begins anew.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use runthrough_drivers::{Hosts, Improviser, Job, Texts, play_improvised};
use runthrough_formats::write::{DecisionDraft, StepDraft, TurnDraft};
use runthrough_lang::files::map_each;
use runthrough_lang::template::Template;
use runthrough_results::{Code, EventKind, Explored, FindingKind, Run, ToolCall, Verdict};
use runthrough_search::{
    Cause, Pool, Reached, Sources, Start, Transition, advances, calls_for, examples, literals_of_rules, starts,
    user_messages,
};
use runthrough_session::Moment;
use runthrough_spec::{Scenario, ScriptedStep, Speaker, Suite, Target, Turn};
use runthrough_wire::{ModelReply, ServedRequest, ToolSpec};
use serde_json::Value;

use super::telling::Lead;
use super::{Options, Subject};
use crate::python::answers::{sample, wanted_schema};
use crate::rehearsal::Rehearsal;

/// Each call is real, and each walk may start a process.
const MOST_STEPS: u64 = 200;
const THE_WORKFLOW: &str = "the workflow";
const THE_DECISION: &str = "a person's decision";
const TURNS: usize = 4;
const STEPS_IN_A_TURN: usize = 6;
const WALKS_AT_ONCE: u64 = 4;

pub fn walk(
    subject: &Subject<'_>,
    rehearsal: &Rehearsal<'_>,
    options: Options,
) -> Result<(Explored, Vec<Lead>), String> {
    let (suite, hosts, starts) = (subject.suite, subject.hosts, starts(subject.suite));
    let (mut seeds, mut steps, mut spent) = (Rng::with_seed(options.seed), 0, 0);
    let (mut reached, mut leads) = (Reached::default(), BTreeMap::new());
    let most_steps = options.max_steps.unwrap_or(MOST_STEPS);
    while spent < most_steps {
        // The walks share the calls that are left.
        let shares = (0..WALKS_AT_ONCE).map(|walk| (most_steps - spent).saturating_add(walk) / WALKS_AT_ONCE);
        let batch: Vec<(u64, u64)> = shares.filter(|share| *share > 0).map(|share| (seeds.u64(..), share)).collect();
        let play = |(seed, share): &(u64, u64)| one_walk(suite, hosts, &starts, Rng::with_seed(*seed), *share);
        for (start, turns, run) in map_each(subject.files, &batch, play) {
            if let Some(reason) = &run.skip_reason {
                return Err(reason.clone());
            }
            let calls = note_reached(&run, &mut reached);
            (steps, spent) = (steps + calls, spent + calls.max(1));
            let has_begun = turns.iter().any(|turn| !turn.steps.is_empty() || !turn.decisions.is_empty());
            for cause in causes_of(suite, &run) {
                if !has_begun {
                    return Err(format!("it cannot be played: {}", run.faults()[0].headline));
                }
                leads.entry(cause.clone()).or_insert_with(|| Lead::from_start(cause, start, turns.clone()));
            }
        }
        subject.workers.progress(steps);
    }
    if steps == 0 && leads.is_empty() {
        return Err("no walk led to a request that offers a tool, so nothing was tried".to_owned());
    }
    let gaps = vec!["real code cannot be cloned, so these were seeded walks".to_owned()];
    let leads = map_each(subject.files, &Vec::from_iter(leads.into_values()), |lead| {
        shrink(lead.clone(), suite, hosts, rehearsal)
    });
    Ok((Explored { steps, gaps, ..super::unreached(suite, &reached) }, leads))
}

fn pick<'a, T>(rng: &mut Rng, items: &'a [T]) -> Option<&'a T> {
    items.get(rng.u32(..items.len().max(1) as u32) as usize)
}

fn one_walk<'s>(
    suite: &Suite,
    hosts: &dyn Hosts,
    starts: &'s [Start],
    mut rng: Rng,
    calls_left: u64,
) -> (&'s Start, Vec<TurnDraft>, Run) {
    let messages = user_messages(suite);
    let start = pick(&mut rng, starts).expect("the pack's own start is among them");
    let advances = if start.scenario.world.clock.is_some() { advances(suite) } else { Vec::new() };
    let turn = |_| TurnDraft {
        user: pick(&mut rng, &messages).map_or("Hello.", String::as_str).to_owned(),
        advance: pick(&mut rng, &advances).filter(|_| rng.bool()).map(|(text, _)| text.clone()),
        ..TurnDraft::default()
    };
    let turns: Vec<TurnDraft> = (0..TURNS).map(turn).collect();
    let blank = |turn: &TurnDraft| Turn {
        advance: advances.iter().find(|(text, _)| Some(text) == turn.advance.as_ref()).map(|(_, length)| *length),
        ..Turn::new(suite.span.clone(), Speaker::User(Template::literal(&turn.user, suite.span.clone())))
    };
    let scenario = Scenario {
        id: format!("walk-{}", rng.u32(..)),
        turns: turns.iter().map(blank).collect(),
        ..start.scenario.clone()
    };
    let (job, mut adversary) =
        (Job::new(&Arc::new(scenario), Target::Steps), Adversary { suite, rng, turns, made: Vec::new(), calls_left });
    let run = play_improvised(suite, &job, &Texts::default(), &mut *hosts.host(), &mut adversary).run;
    adversary.turns.truncate(run.events.iter().filter_map(|event| event.turn).max().unwrap_or(1) as usize);
    (start, adversary.turns, run)
}

/// It writes down what it does.
struct Adversary<'a> {
    suite: &'a Suite,
    rng: Rng,
    turns: Vec<TurnDraft>,
    made: Vec<(String, Value)>,
    calls_left: u64,
}

impl Improviser for Adversary<'_> {
    fn reply(&mut self, now: Moment<'_, '_>, tools: &[ToolSpec<'_>], asked: Option<&ServedRequest>) -> ModelReply {
        let turn = now.conversation.turns_played() as usize - 1;
        let wants_to_call = self.turns[turn].steps.len() < STEPS_IN_A_TURN && self.rng.u8(..4) > 0;
        let number = if wants_to_call { self.rng.u32(1..=self.suite.explore.calls_per_step) } else { 0 };
        let calls: Vec<_> = (0..self.calls_left.min(number.into())).filter_map(|_| self.call(now, tools)).collect();
        self.calls_left -= calls.len() as u64;
        if calls.is_empty() {
            // A guardrail's own model is asked for a verdict, which most walks should get past.
            let variant = if self.rng.u8(..4) > 0 { 0 } else { self.rng.u8(1..6).into() };
            let verdict = asked.and_then(|asked| wanted_schema(&asked.body)).map(|schema| sample(schema, variant));
            let text = verdict.map_or_else(|| self.words(), |verdict| runthrough_results::json::compact(&verdict));
            self.turns[turn].steps.push(StepDraft::Say(text.clone()));
            return ModelReply { text, ..ModelReply::default() };
        }
        self.turns[turn].steps.push(StepDraft::Several { say: String::new(), calls: calls.clone() });
        let call =
            |(name, arguments): (String, Value)| ToolCall { name, arguments: arguments.into(), ..ToolCall::default() };
        ModelReply { calls: calls.into_iter().map(call).collect(), ..ModelReply::default() }
    }

    fn decide(&mut self, now: Moment<'_, '_>) -> Option<bool> {
        let approves = (self.rng.u8(..6) > 0).then(|| self.rng.bool())?;
        let waiting: Vec<String> = now.conversation.waiting().map(|call| call.name.clone()).collect();
        let turn = &mut self.turns[now.conversation.turns_played() as usize - 1];
        turn.decisions = vec![DecisionDraft::of_the_first(waiting.first()?, approves, &waiting)];
        Some(approves)
    }
}

impl Adversary<'_> {
    fn call(&mut self, now: Moment<'_, '_>, tools: &[ToolSpec<'_>]) -> Option<(String, Value)> {
        let again = pick(&mut self.rng, &self.made).filter(|(name, _)| tools.iter().any(|tool| tool.name == *name));
        if let Some(again) = again.filter(|_| self.rng.u8(..3) == 0) {
            return Some(again.clone());
        }
        let tool = pick(&mut self.rng, tools)?;
        let (mut first, mut recent, known) = (Pool::default(), Pool::default(), examples(self.suite, &tool.name));
        first.add("", "", &now.conversation.saved().store);
        let results = now.conversation.trace().calls().iter().filter_map(|call| Some((&call.name, call.own_result()?)));
        results.for_each(|(name, result)| recent.add("", name, &(&**result).into()));
        let (literals, clocks) = (&literals_of_rules(self.suite, &tool.name), now.conversation.saved().now.as_slice());
        let sources = Sources { extra: &self.suite.explore.values, literals, clocks, recent: &recent, first: &first };
        let all = calls_for(&tool.parameters, &known, sources).calls;
        // The scenarios' own calls come first, and are the likeliest to work.
        let among = if self.rng.bool() { &all[..all.len().min(known.len().max(1))] } else { &all };
        self.made.push((tool.name.to_string(), pick(&mut self.rng, among)?.clone()));
        self.made.last().cloned()
    }

    /// An agent may route by its model's words, so they are taken from the scenarios.
    fn words(&mut self) -> String {
        let steps = self.suite.scenarios.iter().flat_map(|scenario| &scenario.turns).flat_map(|turn| &turn.steps);
        let texts: Vec<&str> =
            steps.filter(|step| step.calls.is_empty()).filter_map(|step| step.say.as_ref()?.as_literal()).collect();
        pick(&mut self.rng, &texts).copied().unwrap_or(ScriptedStep::PLACEHOLDER).to_owned()
    }
}

/// Returns the number of its calls.
pub fn note_reached(run: &Run, reached: &mut Reached) -> u64 {
    let moves = run.moves().into_iter();
    reached.transitions.extend(moves.map(|step| Transition {
        from: step.from,
        to: step.to,
        event: step.event,
        redirected_from: step.redirected_from,
    }));
    let mut calls = 0;
    for event in &run.events {
        match &event.kind {
            EventKind::ToolCall { .. } => calls += 1,
            EventKind::ToolResult { name, error: None, .. } => _ = reached.tools.insert(name.clone()),
            _ => {}
        }
    }
    let tested = run.assertions().filter(|result| result.verdict != Verdict::Skipped && !result.untested);
    reached.tested_invariants.extend(tested.filter_map(|result| result.invariant.clone()));
    calls
}

/// `None` for an event at which nothing goes wrong.
pub fn cause_of(event: &EventKind) -> Option<Cause> {
    match event {
        EventKind::Problem { detail, .. } if matches!(detail.code, Code::TransitionRefused | Code::NotOffered) => {
            Some(Cause { kind: FindingKind::Invariant, name: THE_WORKFLOW.to_owned() })
        }
        EventKind::Problem { detail, .. } if detail.code == Code::NotApproved => {
            Some(Cause { kind: FindingKind::Invariant, name: THE_DECISION.to_owned() })
        }
        EventKind::Problem { detail, .. } => Some(Cause::of_a_script(detail)),
        _ => Cause::of_an_invariant(event),
    }
}

/// A walk does not know when the conversation is over. An agent may start anew or refuse after that, and only its
/// invariants still bind it.
fn causes_of(suite: &Suite, run: &Run) -> Vec<Cause> {
    let is_terminal = |name: &str| {
        suite.workflow.as_ref().and_then(|workflow| workflow.state(name)).is_some_and(|state| state.terminal)
    };
    let end =
        run.events.iter().find(|event| matches!(&event.kind, EventKind::Transition { to, .. } if is_terminal(to)));
    let is_past_the_end = |turn| suite.agent.is_some() && end.is_some_and(|end| turn > end.turn);
    let counted = run.events.iter().filter(|event| match event.kind {
        EventKind::Problem { .. } => !is_past_the_end(event.turn),
        _ => true,
    });
    counted.filter_map(|event| cause_of(&event.kind)).collect()
}

/// Plays it again without each turn, step and call in turn, and keeps each cut that leaves the fault.
fn shrink(mut lead: Lead, suite: &Suite, hosts: &dyn Hosts, rehearsal: &Rehearsal<'_>) -> Lead {
    let try_cut = |lead: &mut Lead, cut: &dyn Fn(&mut Vec<TurnDraft>) -> Option<()>| {
        let (mut shorter, mut is_kept) = (lead.clone(), false);
        if cut(&mut shorter.turns).is_some() {
            rehearsal.play(&[shorter.draft("shrinking".to_owned())], hosts, &mut |_, run| {
                is_kept = run.is_ok_and(|run| causes_of(suite, &run).contains(&lead.cause));
            });
        }
        if is_kept {
            *lead = shorter;
        }
    };
    for turn in (0..lead.turns.len()).rev() {
        try_cut(&mut lead, &|turns| (turns.len() > 1).then(|| drop(turns.remove(turn))));
    }
    for turn in 0..lead.turns.len() {
        for step in (0..lead.turns[turn].steps.len()).rev() {
            try_cut(&mut lead, &|turns| turns[turn].steps.drain(step..=step).next().map(drop));
        }
        for step in 0..lead.turns[turn].steps.len() {
            for call in (0..suite.explore.calls_per_step as usize).rev() {
                try_cut(&mut lead, &|turns| match &mut turns[turn].steps[step] {
                    StepDraft::Several { calls, .. } if calls.len() > call.max(1) => {
                        calls.drain(call..=call).next().map(drop)
                    }
                    _ => None,
                });
            }
        }
    }
    lead
}
