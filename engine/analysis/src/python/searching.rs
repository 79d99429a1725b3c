//! The search by direct calls. What it finds are leads, which the whole agent has still to confirm.

use std::collections::{BTreeMap, BTreeSet};

use runthrough_drivers::Offline;
use runthrough_formats::write::TurnDraft;
use runthrough_lang::data::from_value;
use runthrough_lang::text::{count, names};
use runthrough_results::Explored;
use runthrough_search::{
    Breadth, Cause, Move, SearchOutcome, Start, Transition, Witness, World, advances, shrink, starts, walk,
};
use runthrough_spec::Rule;
use serde_json::Value;

use super::following::{Planned, Route};
use super::link::{Link, WantedContext};
use super::pairing::follow_up_writes;
use super::world::{AgentWorld, Inner, Latest, Position};
use crate::explore::{Options, Subject, draft};

const MOST_STEPS: u64 = 60_000;
/// Each has a process of its own.
const MOST_STARTS: usize = 4;
/// Unless the steps are given, a search ends after this many calls that did nothing new: on little data, and on much.
const PATIENCE: [u64; 2] = [3_000, 15_000];
const STEPS_IN_A_ROUND: u64 = 512;

pub struct Searched {
    pub starts: Vec<Start>,
    /// With all but its findings, questions and what was never reached.
    pub explored: Explored,
    pub outcome: SearchOutcome,
    /// Several ways to each fault, the shortest first.
    pub leads: BTreeMap<Cause, Vec<Way>>,
    /// An ordinary way to each tool that worked, and through each handoff.
    pub uses: BTreeMap<String, Way>,
    pub handoffs: BTreeMap<Transition, Way>,
    pub own_tools: BTreeSet<String>,
    pub lacks_context: Option<WantedContext>,
}

pub struct Way {
    pub start: usize,
    pub route: Route,
    pub latest: Option<std::sync::Arc<Latest>>,
}

impl Searched {
    /// The keys that a scenario of these turns needs to go this way.
    pub fn settings(&self, way: &Way, turns: &[TurnDraft]) -> Vec<(String, Value)> {
        let repeatable = way.route.repeats_ids.then(|| ("repeatable_ids".to_owned(), true.into()));
        draft::settings(&self.starts[way.start], turns).into_iter().chain(repeatable).collect()
    }
}

pub fn search(subject: &Subject<'_>, options: Options) -> Result<Searched, String> {
    let suite = subject.suite;
    let (mut starts, mut links, mut gaps) = (starts(suite), Vec::new(), Vec::new());
    if starts.len() > MOST_STARTS {
        gaps.push(format!(
            "it began as the pack and its first scenarios do, and left out {}",
            count(starts.len() - MOST_STARTS, "other start")
        ));
        starts.truncate(MOST_STARTS);
    }
    let mut tried_starts = Vec::new();
    for start in &starts {
        let (link, mut begun) = Link::open(suite, &start.scenario, subject.hosts)?;
        let mut own = start.clone();
        own.scenario.world.store = from_value(begun.store.take());
        tried_starts.push(own);
        links.push((link, begun));
    }
    let lacks_context = links[0].1.lacks_context.clone();
    let world = AgentWorld::new(suite, &tried_starts, links, advances(suite), options.seed);
    let (outcome, positions) = spend_steps(&world, subject, options, &mut gaps);

    // Arguments are drawn, so even the search by breadth may meet a fault after calls that it does not need.
    let lead = |(cause, witnesses): (&Cause, &Vec<Witness>)| {
        let shrunk = |own: &Witness| shrink(&world, own.clone(), &Offline, &|made, _| made.faults.contains(cause));
        let mut witnesses: Vec<_> = witnesses.iter().map(shrunk).collect();
        witnesses.sort_by_key(Witness::calls);
        (cause.clone(), witnesses.iter().map(|witness| way(&world, witness)).collect())
    };
    let mut leads: BTreeMap<_, _> = outcome.found.iter().map(lead).collect();
    let ordinary = |witness: &Witness, is_reached: &dyn Fn(&runthrough_search::Reached) -> bool| {
        let goal = |_: &_, at: &Position<'_>| {
            at.is_ordinary
                && runthrough_search::Reached::beyond(&Default::default(), &at.session)
                    .is_some_and(|own| is_reached(&own))
        };
        shrink(&world, witness.clone(), &Offline, &goal)
    };
    let mut uses = BTreeMap::new();
    for (tool, witness) in &outcome.uses {
        let witness = ordinary(witness, &|own| own.tools.contains(tool));
        let own = way(&world, &witness);
        if let Some(Latest { tool: offered, .. }) = own.latest.as_deref().filter(|latest| !latest.tool.is_handoff) {
            for (cause, lacking) in super::omitting::leads(&world, offered, &witness) {
                leads.entry(cause).or_insert(vec![lacking]);
            }
            uses.insert(tool.clone(), own);
        }
    }
    let through = |(step, witness): (&Transition, _)| {
        (step.clone(), way(&world, &ordinary(witness, &|own| own.transitions.contains(step))))
    };
    let handoffs = outcome.ways.iter().map(through).collect();

    let Inner { chooser, notes, links, .. } = world.inner.into_inner();
    gaps.extend(notes.lost.map(|why| format!("the search ended early: {why}")));
    let lists = [
        (&notes.asks_model, "these tools ask a model themselves, so they were not searched past that"),
        (&notes.hanging, "a call of these tools did not end, so they were left alone after it"),
    ];
    gaps.extend(
        lists.iter().filter(|(tools, _)| !tools.is_empty()).map(|(tools, what)| format!("{what}: {}", names(*tools))),
    );
    let mut explored = Explored {
        steps: outcome.steps,
        positions,
        gaps,
        blocked: notes.blocked.into_keys().collect(),
        ..Explored::default()
    };
    if chooser.tools.values().all(|own| own.calls == 0) {
        explored.unproven = Some("no call got as far as its result".to_owned());
    }
    for own in chooser.tools.values().filter(|own| !own.offered.is_handoff) {
        let masked = |values: &BTreeSet<String>| values.iter().map(|value| links[0].mask(value)).collect();
        let values = own.values.iter().map(|(name, values)| (name.clone(), masked(values)));
        explored.values.insert(own.offered.name.clone(), values.collect());
    }
    let (own_tools, mut outcome) = (chooser.tools.values().map(|own| own.offered.name.clone()).collect(), outcome);
    outcome
        .reached
        .tools
        .extend(chooser.tools.values().filter(|own| own.has_worked).map(|own| own.offered.name.clone()));
    // Only the whole agent shows whether a person was asked.
    let rules = starts.iter().flat_map(|start| &*start.scenario.invariants);
    rules
        .filter(|rule| matches!(rule.rule, Rule::Approved))
        .for_each(|rule| _ = outcome.reached.tested_invariants.remove(&rule.name));
    Ok(Searched { starts, explored, outcome, leads, uses, handoffs, own_tools, lacks_context })
}

/// Up to half of the steps and of the time go to breadth, and the rest to walks. Pairs are tried as soon as a tool has
/// written. Also returns the positions visited.
fn spend_steps(
    world: &AgentWorld<'_>,
    subject: &Subject<'_>,
    options: Options,
    gaps: &mut Vec<String>,
) -> (SearchOutcome, u64) {
    let (most_steps, workers) = (options.max_steps.unwrap_or(MOST_STEPS), subject.workers);
    let patience = PATIENCE[usize::from(world.inner.borrow().chooser.has_much_data())];
    let (mut sorts, mut last_news) = (0, 0);
    let mut steps_since_news = |outcome: &SearchOutcome| {
        let now = world.inner.borrow().notes.sorts_of_outcome.len() + outcome.found.len();
        if std::mem::replace(&mut sorts, now) < now {
            last_news = outcome.steps;
        }
        if options.max_steps.is_some() { 0 } else { outcome.steps - last_news }
    };
    let (mut breadth, mut followed_up) = (Breadth::new(world), BTreeSet::new());
    while breadth.advance(most_steps, workers)
        && breadth.outcome.steps < most_steps / 2
        && workers.share_of_time_spent() < 0.5
        && steps_since_news(&breadth.outcome) < patience / 2
    {
        follow_up_writes(world, &mut breadth.outcome, &mut followed_up, most_steps / 2);
    }
    let (positions, mut outcome) = (breadth.positions() as u64, breadth.finish());
    let mut seeds = fastrand::Rng::with_seed(options.seed);
    while steps_since_news(&outcome) < patience {
        let before = outcome.steps;
        if workers.share_of_time_spent() < 1.0 {
            follow_up_writes(world, &mut outcome, &mut followed_up, most_steps);
        }
        let until = most_steps.min(outcome.steps + STEPS_IN_A_ROUND);
        walk(world, &mut outcome, until, seeds.u64(..), workers);
        if outcome.steps == before {
            break;
        }
    }
    let end = match workers.share_of_time_spent() >= 1.0 {
        true => "its time ran out",
        false if steps_since_news(&outcome) >= patience => "its calls had stopped doing anything new",
        false => "its steps ran out",
    };
    gaps.push(format!(
        "arguments were drawn by the seed until {end}; another --seed or more --max-steps may find more"
    ));
    (outcome, positions)
}

pub(super) fn way(world: &AgentWorld<'_>, witness: &Witness) -> Way {
    let (mut position, mut plan) = (world.start(witness.start), Vec::new());
    for step in &witness.moves {
        world.make(&mut position, step, &Offline);
        match step {
            Move::Call(call) => {
                let via = position.latest.as_ref().map(|latest| latest.tool.via.clone());
                plan.push(Planned::Call(call.clone(), via.unwrap_or_default()));
            }
            Move::Speak { advance: Some(index), .. } => plan.push(Planned::Advance(world.advances[*index].clone())),
            _ => {}
        }
    }
    let repeats_ids = position.latest.as_ref().is_some_and(|latest| latest.follows_ids);
    Way { start: witness.start, route: Route { plan, repeats_ids, ..Route::default() }, latest: position.latest }
}
