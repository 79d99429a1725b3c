//! Where a search begins: as the pack says, and as each scenario does.

use std::sync::Arc;

use runthrough_spec::{Behavior, Invariant, Rule, Scenario, Suite};

#[derive(Clone)]
pub struct Start {
    /// It is adversarial, and has no turns.
    pub scenario: Scenario,
    /// The scenario from which it is taken, if not the pack itself.
    pub source: Option<Arc<Scenario>>,
    /// A stand-in takes the place of a tool that could run, as in an outage.
    pub is_a_story: bool,
    /// For each stand-in with several answers, the index of the one that it always gives here.
    pub answers: Vec<(String, usize)>,
}

/// Whether a search can run it, and gets the same from it each time.
pub fn is_contained(behavior: &Behavior) -> bool {
    !matches!(behavior, Behavior::Http(_) | Behavior::Mcp | Behavior::Unavailable(_) | Behavior::Sequence(_))
}

pub fn starts(suite: &Suite) -> Vec<Start> {
    let mut starts: Vec<Start> = Vec::new();
    let played =
        suite.scenarios.iter().filter(|scenario| !scenario.targets.iter().any(|target| target.is_transcript()));
    for source in std::iter::once(None).chain(played.map(Some)) {
        let stand_ins = source.into_iter().flat_map(|source| source.tools.values());
        let rounds = stand_ins.map(|own| if let Behavior::Sequence(answers) = own { answers.len() } else { 1 }).max();
        for (round, is_a_story) in (0..rounds.unwrap_or(1)).flat_map(|round| [(round, false), (round, true)]) {
            let start = start(suite, source, round, is_a_story);
            if !starts.iter().any(|known| is_same(suite, &known.scenario, &start.scenario)) {
                starts.push(start);
            }
        }
    }
    starts
}

/// Without what a found scenario forbids with `never`, as every search looks for that.
pub fn own_invariants(scenario: &Scenario) -> impl Iterator<Item = &Invariant> {
    let is_of_a_finding =
        |rule: &Invariant| scenario.is_adversarial && scenario.owns(&rule.span) && matches!(rule.rule, Rule::Never(_));
    scenario.invariants.iter().filter(move |rule| !is_of_a_finding(rule))
}

fn start(suite: &Suite, source: Option<&Arc<Scenario>>, round: usize, is_a_story: bool) -> Start {
    let written = source.unwrap_or(&suite.blank);
    let mut scenario = Scenario {
        start: written.start.clone(),
        resume: written.resume.clone(),
        world: written.world.clone(),
        variables: written.variables.clone(),
        invariants: own_invariants(written).cloned().collect(),
        side_requests: written.side_requests.clone(),
        memo: Some(Arc::default()),
        ..Scenario::clone(&suite.blank)
    };
    let mut answers = Vec::new();
    for (name, stand_in) in &written.tools {
        let stand_in = match stand_in {
            Behavior::Sequence(all) if !all.is_empty() => {
                answers.push((name.clone(), round.min(all.len() - 1)));
                &all[round.min(all.len() - 1)]
            }
            _ => stand_in,
        };
        let is_needed = suite.tools.get(name).is_some_and(|tool| !is_contained(&tool.behavior));
        if (is_needed || is_a_story) && is_contained(stand_in) {
            scenario.tools.insert(name.clone(), stand_in.clone());
        }
    }
    scenario.make_adversarial();
    Start { scenario, source: source.cloned(), is_a_story, answers }
}

fn is_same(suite: &Suite, a: &Scenario, b: &Scenario) -> bool {
    let entry = suite.workflow.as_ref().map(|workflow| &workflow.entry);
    let is_same_answer = |a: &Behavior, b: &Behavior| match (a, b) {
        (Behavior::Result(a), Behavior::Result(b)) => a.source() == b.source(),
        (Behavior::Call(a), Behavior::Call(b)) => a.name() == b.name(),
        (Behavior::Fails(a), Behavior::Fails(b)) => a == b,
        _ => false,
    };
    let place = |invariant: &Invariant| invariant.span.location();
    a.start.as_ref().or(entry) == b.start.as_ref().or(entry)
        && (&a.world.store, &a.world.data, a.world.clock) == (&b.world.store, &b.world.data, b.world.clock)
        && (&a.resume, &a.variables) == (&b.resume, &b.variables)
        && a.tools.keys().eq(b.tools.keys())
        && a.tools.values().zip(b.tools.values()).all(|(a, b)| is_same_answer(a, b))
        && a.invariants.iter().map(place).eq(b.invariants.iter().map(place))
}
