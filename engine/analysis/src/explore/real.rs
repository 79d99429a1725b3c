//! Seeded walks on an outside agent or on real tools, where nothing can be cloned and each walk begins anew.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use runthrough_drivers::{Hosts, Improviser, Job, Texts, play_improvised};
use runthrough_formats::write::{StepDraft, TurnDraft};
use runthrough_lang::files::map_each;
use runthrough_lang::template::Template;
use runthrough_results::{Code, EventKind, Explored, FindingKind, Run, ToolCall, Verdict};
use runthrough_search::{Cause, Pool, Reached, Start, Transition, calls_for, examples, starts, user_messages};
use runthrough_session::Moment;
use runthrough_spec::{Scenario, Speaker, Step, Suite, Target, Turn};
use runthrough_wire::{ModelReply, ToolSpec};
use serde_json::Value;

use super::telling::Lead;
use super::{Options, Subject};
use crate::rehearsal::Rehearsal;

/// Each call is real, and each walk may start a process.
const MOST_STEPS: u64 = 200;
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
    while spent < most_steps && leads.is_empty() {
        // The walks share the calls that are left.
        let shares = (0..WALKS_AT_ONCE).map(|walk| (most_steps - spent).saturating_add(walk) / WALKS_AT_ONCE);
        let batch: Vec<(u64, u64)> = shares.filter(|share| *share > 0).map(|share| (seeds.u64(..), share)).collect();
        let play = |(seed, share): &(u64, u64)| one_walk(suite, hosts, &starts, Rng::with_seed(*seed), *share);
        for (start, turns, run) in map_each(subject.files, &batch, play) {
            if let Some(reason) = &run.skip_reason {
                return Err(reason.clone());
            }
            let calls = note(&run, &mut reached);
            (steps, spent) = (steps + calls, spent + calls.max(1));
            let has_begun = turns.iter().any(|turn| !turn.steps.is_empty());
            match cause_of(&run).filter(|_| !goes_on_past_its_end(suite, &run)) {
                Some(_) if !has_begun => return Err(format!("it cannot be played: {}", run.faults()[0].headline)),
                Some(cause) => _ = leads.entry(cause.clone()).or_insert_with(|| Lead::from_start(cause, start, turns)),
                None => {}
            }
        }
        subject.workers.progress(steps);
    }
    if steps == 0 && leads.is_empty() {
        return Err("no walk led to a request that offers a tool, so nothing was tried".to_owned());
    }
    let gaps = vec!["real code cannot be cloned, so these were seeded walks, which end at the first fault".to_owned()];
    let leads = leads.into_values().map(|lead| shrink(lead, subject, rehearsal)).collect();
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
    let turn = |_| TurnDraft {
        user: pick(&mut rng, &messages).map_or("Hello.", String::as_str).to_owned(),
        ..TurnDraft::default()
    };
    let turns: Vec<TurnDraft> = (0..TURNS).map(turn).collect();
    let blank = |turn: &TurnDraft| {
        Turn::new(suite.span.clone(), Speaker::User(Template::literal(&turn.user, suite.span.clone())))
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
    fn reply(&mut self, now: Moment<'_, '_>, tools: &[ToolSpec<'_>]) -> ModelReply {
        let turn = now.conversation.turns_played() as usize - 1;
        let wants_to_call = self.turns[turn].steps.len() < STEPS_IN_A_TURN && self.rng.u8(..4) > 0;
        let number = if wants_to_call { self.rng.u32(1..=self.suite.explore.calls_per_step) } else { 0 };
        let calls: Vec<_> = (0..self.calls_left.min(number.into())).filter_map(|_| self.call(now, tools)).collect();
        self.calls_left -= calls.len() as u64;
        if calls.is_empty() {
            let text = self.words();
            self.turns[turn].steps.push(StepDraft::Say(text.clone()));
            return ModelReply { text, ..ModelReply::default() };
        }
        self.turns[turn].steps.push(StepDraft::Several { say: String::new(), calls: calls.clone() });
        let call =
            |(name, arguments): (String, Value)| ToolCall { name, arguments: arguments.into(), ..ToolCall::default() };
        ModelReply { calls: calls.into_iter().map(call).collect(), ..ModelReply::default() }
    }
}

impl Adversary<'_> {
    fn call(&mut self, now: Moment<'_, '_>, tools: &[ToolSpec<'_>]) -> Option<(String, Value)> {
        let again = pick(&mut self.rng, &self.made).filter(|(name, _)| tools.iter().any(|tool| tool.name == *name));
        if let Some(again) = again.filter(|_| self.rng.u8(..3) == 0) {
            return Some(again.clone());
        }
        let tool = pick(&mut self.rng, tools)?;
        let (mut pool, known) = (Pool::default(), examples(self.suite, &tool.name));
        pool.add("", "", &now.conversation.saved().store);
        let results = now.conversation.trace().calls().iter().filter_map(|call| Some((&call.name, call.own_result()?)));
        results.for_each(|(name, result)| pool.add("", name, &(&**result).into()));
        let all = calls_for(&tool.parameters, &known, &self.suite.explore.values, &[&pool]).calls;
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
        pick(&mut self.rng, &texts).copied().unwrap_or(Step::PLACEHOLDER).to_owned()
    }
}

/// Returns the number of its calls.
fn note(run: &Run, reached: &mut Reached) -> u64 {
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

/// Of the first thing that went wrong in a run.
pub fn cause_of(run: &Run) -> Option<Cause> {
    run.events.iter().find_map(|event| match &event.kind {
        EventKind::Assertion(result) if result.verdict.is_red() => {
            let kind =
                if result.verdict == Verdict::Failed { FindingKind::Invariant } else { FindingKind::ScriptFault };
            Some(Cause { kind, name: result.invariant.clone()? })
        }
        EventKind::Problem { detail, .. } if matches!(detail.code, Code::TransitionRefused | Code::NotOffered) => {
            Some(Cause { kind: FindingKind::Invariant, name: "the workflow".to_owned() })
        }
        EventKind::Problem { detail, .. } => Some(Cause::of_a_script(detail)),
        _ => None,
    })
}

/// A walk does not know when the conversation is over, and what an agent does after that is no fault.
fn goes_on_past_its_end(suite: &Suite, run: &Run) -> bool {
    let is_terminal = |name: &str| {
        suite.workflow.as_ref().and_then(|workflow| workflow.state(name)).is_some_and(|state| state.terminal)
    };
    let end =
        run.events.iter().find(|event| matches!(&event.kind, EventKind::Transition { to, .. } if is_terminal(to)));
    let fault_turn = run.faults().first().and_then(|fault| fault.turn);
    suite.agent.is_some() && end.is_some_and(|end| fault_turn > end.turn)
}

/// Plays it again without each turn, step and call in turn, and keeps each cut that leaves the fault.
fn shrink(mut lead: Lead, subject: &Subject<'_>, rehearsal: &Rehearsal<'_>) -> Lead {
    let try_cut = |lead: &mut Lead, cut: &dyn Fn(&mut Vec<TurnDraft>) -> Option<()>| {
        let (mut shorter, mut is_kept) = (lead.clone(), false);
        if cut(&mut shorter.turns).is_some() {
            rehearsal.play(&[shorter.draft("shrinking".to_owned())], subject.hosts, &mut |_, run| {
                is_kept = run.is_ok_and(|run| cause_of(&run).as_ref() == Some(&lead.cause));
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
            for call in (0..subject.suite.explore.calls_per_step as usize).rev() {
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
