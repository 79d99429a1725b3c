//! Where a search begins: as the pack says, and as each scenario does.

use std::sync::Arc;

use runthrough_spec::{Behavior, Scenario, Suite};

pub struct Start {
    /// It is adversarial, and has no turns.
    pub scenario: Scenario,
    /// The scenario from which it is taken, if not the pack itself.
    pub source: Option<Arc<Scenario>>,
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
        let written = source.unwrap_or(&suite.blank);
        let mut scenario = Scenario {
            start: written.start.clone(),
            resume: written.resume.clone(),
            world: written.world.clone(),
            variables: written.variables.clone(),
            tools: written.tools.clone(),
            ..Scenario::clone(&suite.blank)
        };
        // A stand-in for a tool that can run is one scenario's story, such as an outage.
        let needs_stand_in = |name: &String| suite.tools.get(name).is_some_and(|tool| !is_contained(&tool.behavior));
        scenario.tools.retain(|name, stand_in| needs_stand_in(name) && is_contained(stand_in));
        scenario.make_adversarial();
        if !starts.iter().any(|known| is_same(suite, &known.scenario, &scenario)) {
            starts.push(Start { scenario, source: source.cloned() });
        }
    }
    starts
}

fn is_same(suite: &Suite, a: &Scenario, b: &Scenario) -> bool {
    let entry = suite.workflow.as_ref().map(|workflow| &workflow.entry);
    a.start.as_ref().or(entry) == b.start.as_ref().or(entry)
        && (&a.world.store, &a.world.data, a.world.clock) == (&b.world.store, &b.world.data, b.world.clock)
        && (&a.resume, &a.variables) == (&b.resume, &b.variables)
        && a.tools.keys().eq(b.tools.keys())
}
