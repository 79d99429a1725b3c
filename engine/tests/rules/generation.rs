//! Generated scenarios, checked against a plain model of the workflow's rules.

use std::collections::BTreeSet;

use runthrough_engine::analysis::generate::{Generated, generate};
use runthrough_engine::drivers::Options;
use runthrough_engine::formats::{LoadOptions, load};
use runthrough_engine::lang::files::MemoryFiles;
use runthrough_engine::lang::text::stable_hash;
use runthrough_engine::run_offline;
use runthrough_results::Verdict;

use crate::support::explain;

/// Generates, adds the files and runs the suite. Returns the edges that its runs, all passing, took.
#[track_caller]
fn generate_and_run(mut files: MemoryFiles, entry: &str) -> (Generated, BTreeSet<String>) {
    let (options, source) = (LoadOptions::default(), String::from_utf8_lossy(&files.0[entry]).into_owned());
    let generated = generate(&files, entry, &options).unwrap_or_else(|errors| panic!("{}{source}", explain(&errors)));
    for (path, text) in &generated.files {
        assert!(files.0.insert(path.clone(), text.clone().into()).is_none(), "{path} was overwritten");
    }
    let suite = load(&files, generated.entry.as_deref().unwrap_or(entry), &options);
    let results =
        run_offline(&suite.unwrap_or_else(|errors| panic!("{}{source}", explain(&errors))), &Options::default());
    assert!(results.runs.iter().all(|run| run.verdict == Verdict::Passed), "{source}");
    let pack = &results.packs[0];
    let missed = &pack.coverage.as_ref().unwrap().transitions.missed;
    assert_eq!(missed.len(), generated.uncovered.len(), "each edge that is left has a reason:\n{source}");
    let edges =
        pack.workflow.iter().flat_map(|graph| &graph.edges).zip(0..).filter(|(_, index)| !missed.contains(index));
    let taken = edges.map(|(edge, _)| format!("{}.{}", edge.from, edge.event.as_deref().unwrap_or("full"))).collect();
    (generated, taken)
}

fn pack(rest: &str, script: &str) -> MemoryFiles {
    [("pack.yaml", format!("format: 1\nname: p\n{rest}")), ("scripts/s.rhai", script.to_owned())].into_iter().collect()
}

fn reasons(generated: &Generated) -> Vec<&str> {
    generated.uncovered.iter().map(|(_, reason)| reason.as_str()).collect()
}

struct Dice(u64, u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.1 += 1;
        (stable_hash(format!("{} {}", self.0, self.1)) % bound as u64) as usize
    }

    fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }
}

struct RandomState {
    events: Vec<usize>,
    outcome: Option<usize>,
    terminal: bool,
    /// A logic state in a pack; one that ends the turn in an Arena.
    is_special: bool,
    max_visits: Option<usize>,
    redirect: Option<usize>,
}

struct RandomWorkflow {
    is_arena: bool,
    states: Vec<RandomState>,
    budget: Option<(&'static str, usize)>,
}

impl RandomWorkflow {
    fn new(seed: u64, is_arena: bool) -> Self {
        let mut dice = Dice(seed, 0);
        let count = 2 + dice.below(5);
        let state = |index| {
            let is_special = index > 0 && dice.one_in(6);
            let events = if is_special && !is_arena { 0 } else { dice.below(4).max(usize::from(index == 0)) };
            let max_visits = dice.one_in(2).then(|| 1 + dice.below(3));
            RandomState {
                events: (0..events).map(|_| dice.below(count)).collect(),
                outcome: (!is_arena && dice.one_in(3)).then(|| dice.below(count)),
                terminal: index > 0 && dice.one_in(6),
                is_special,
                max_visits,
                redirect: (max_visits.is_some() && dice.one_in(2)).then(|| dice.below(count)),
            }
        };
        let mut states: Vec<_> = (0..count).map(state).collect();
        // If the first transition ends its turn, a mock serves the next one twice, so not all can be scripted.
        if is_arena {
            for first in states[0].events.clone().into_iter().chain(states[0].redirect) {
                states[first].is_special = false;
            }
        }
        let budget = dice.one_in(3).then(|| (["max_total_visits", "max_tool_calls"][dice.below(2)], 1 + dice.below(7)));
        Self { is_arena, states, budget }
    }

    fn workflow(&self) -> String {
        let state = |(index, state): (usize, &RandomState)| {
            let events: Vec<_> =
                state.events.iter().enumerate().map(|(event, to)| format!("E{event}: s{to}")).collect();
            let body = match (self.is_arena, state.is_special) {
                (true, true) => "prompt_task: talk, orchestration: external",
                (true, false) => "prompt_task: talk",
                (false, true) => "run: s.answer",
                (false, false) => "prompt: Talk.",
            };
            let keys = [
                Some(format!("{body}, terminal: {}", state.terminal)),
                (!events.is_empty()).then(|| format!("on_event: {{{}}}", events.join(", "))),
                state.outcome.map(|to| format!("on_outcome: {{Out: s{to}}}")),
                state.max_visits.map(|most| format!("max_visits: {most}")),
                state.redirect.map(|to| format!("on_max_visits: s{to}")),
            ];
            format!("s{index}: {{{}}}", keys.into_iter().flatten().collect::<Vec<_>>().join(", "))
        };
        let budget =
            self.budget.map(|(key, most)| format!("engine: {{budget: {{{key}: {most}}}}}, ")).unwrap_or_default();
        let states: Vec<_> = self.states.iter().enumerate().map(state).collect();
        format!("workflow: {{entry: s0, {budget}states: {{{}}}}}\n", states.join(", "))
    }

    fn files(&self) -> (MemoryFiles, &'static str) {
        if !self.is_arena {
            return (pack(&self.workflow(), "fn answer() { reply(\"Done.\"); }"), "pack.yaml");
        }
        let arena = format!(
            "apiVersion: v1\nkind: Arena\nmetadata: {{name: a}}\nspec:\n  prompt_specs: {{talk: {{task_type: talk, system_template: Talk.}}}}\n  {}",
            self.workflow()
        );
        ([("config.arena.yaml", arena)].into_iter().collect(), "config.arena.yaml")
    }

    /// Every edge that some conversation takes, by trying them all.
    fn reachable(&self) -> BTreeSet<String> {
        let mut first = vec![0; self.states.len()];
        first[0] = 1;
        let (mut edges, mut seen, mut open) = (BTreeSet::new(), BTreeSet::new(), vec![(0, first, 0)]);
        while let Some((at, visits, moves)) = open.pop() {
            let may_be_met_exactly = |key| key == "max_tool_calls" && !self.is_arena;
            let is_spent = self.budget.is_some_and(|(key, most)| moves + usize::from(!may_be_met_exactly(key)) >= most);
            if self.states[at].terminal || is_spent || !seen.insert((at, visits.clone(), self.budget.map(|_| moves))) {
                continue;
            }
            for (event, &target) in self.states[at].events.iter().enumerate() {
                let is_full = self.states[target].max_visits.is_some_and(|most| visits[target] >= most);
                let Some(to) = (if is_full { self.states[target].redirect } else { Some(target) }) else { continue };
                edges.insert(format!("s{at}.E{event}"));
                edges.extend(is_full.then(|| format!("s{target}.full")));
                let mut visits = visits.clone();
                visits[to] = (visits[to] + 1).min(self.states[to].max_visits.unwrap_or(0));
                open.push((to, visits, moves + 1));
            }
        }
        edges
    }
}

fn holds_for_random_workflows(seeds: u64, is_arena: bool) {
    let (mut edges, mut redirects, mut left) = (0, 0, 0);
    for seed in 0..seeds {
        let workflow = RandomWorkflow::new(seed, is_arena);
        let (files, entry) = workflow.files();
        let (generated, taken) = generate_and_run(files, entry);
        assert_eq!(taken, workflow.reachable(), "seed {seed}: {}{:#?}", workflow.workflow(), reasons(&generated));
        edges += taken.len();
        redirects += taken.iter().filter(|edge| edge.ends_with("full")).count();
        left += generated.uncovered.len();
    }
    assert!(edges > 300 && redirects > 20 && left > 100, "the sample is too tame: {edges}, {redirects}, {left}");
}

#[test]
fn generated_scenarios_pass_and_cover_all_that_the_model_can_reach_in_random_packs() {
    holds_for_random_workflows(200, false);
}

#[test]
fn generated_scenarios_pass_and_cover_all_that_the_model_can_reach_in_random_arenas() {
    holds_for_random_workflows(200, true);
}

#[test]
fn a_self_loop_and_a_cycle_are_covered_by_one_scenario() {
    let workflow = "workflow:\n  entry: a\n  states:\n    a: {prompt: A, on_event: {Stop: z, Again: a, On: b}}\n    \
                    b: {prompt: B, on_event: {Back: a}}\n    z: {terminal: true}\n";
    let (generated, taken) = generate_and_run(pack(workflow, ""), "pack.yaml");
    assert_eq!(taken, ["a.Again", "a.On", "a.Stop", "b.Back"].map(str::to_owned).into());
    assert_eq!(generated.files.len(), 1);
}

#[test]
fn where_a_script_decides_only_the_way_in_is_asserted() {
    let workflow = "workflow:\n  entry: a\n  states:\n    a: {prompt: A, on_event: {Ask: decide}}\n    \
                    decide: {run: s.decide, on_outcome: {Paid: z, Denied: b}}\n    b: {prompt: B, on_event: {Stop: z}}\n    \
                    z: {terminal: true}\n";
    let (generated, _) = generate_and_run(pack(workflow, "fn decide() { fire(\"Paid\"); }"), "pack.yaml");
    let [(_, text)] = &generated.files[..] else { panic!("{:?}", generated.files) };
    assert!(
        text.contains("{event: Ask, from: a, to: decide}") && !text.contains("Paid") && !text.contains("completed")
    );
    let [denied, behind] = reasons(&generated)[..] else { panic!("{:?}", generated.uncovered) };
    assert!(
        denied.starts_with("only a script's outcome takes it")
            && behind.starts_with("only a script's outcome leads there")
    );
}

#[test]
fn a_scenario_that_would_not_pass_is_not_written_and_the_others_are() {
    let workflow = "workflow:\n  entry: a\n  states:\n    a: {prompt: A, on_event: {Show: b, Stop: z}}\n    \
                    b: {prompt: '{{ store.order.id }}', on_event: {Stop: z}}\n    z: {terminal: true}\n";
    let (generated, taken) = generate_and_run(pack(workflow, ""), "pack.yaml");
    assert_eq!(taken, ["a.Stop".to_owned()].into());
    assert!(reasons(&generated)[0].contains("does not pass") && reasons(&generated)[0].contains("store.order"));
}

#[test]
fn an_artifact_that_a_prompt_needs_is_set_first() {
    let workflow = "workflow:\n  entry: a\n  states:\n    a: {prompt: A, artifacts: {draft: {}}, on_event: {Stop: z}}\n    \
                    z: {prompt: '{{ artifacts.draft }}', terminal: true}\n";
    assert_eq!(generate_and_run(pack(workflow, ""), "pack.yaml").1.len(), 1);
}

#[test]
fn the_packs_own_call_limit_is_respected() {
    let workflow = "limits: {max_total_tool_calls: 1}\nworkflow:\n  entry: a\n  states:\n    \
                    a: {prompt: A, on_event: {Again: a, On: b}}\n    b: {prompt: B, on_event: {Back: a}}\n";
    let (generated, taken) = generate_and_run(pack(workflow, ""), "pack.yaml");
    assert_eq!(
        (taken.len(), reasons(&generated)),
        (2, vec!["no conversation gets there within `max_visits` and the budgets"])
    );
}

#[test]
fn a_limit_too_far_to_reach_ends_the_search() {
    let workflow = "workflow:\n  entry: a\n  states:\n    \
                    a: {prompt: A, on_event: {Again: a}, max_visits: 4000000000, on_max_visits: z}\n    z: {terminal: true}\n";
    assert_eq!(reasons(&generate_and_run(pack(workflow, ""), "pack.yaml").0), ["the way to it is too long to search"]);
}

#[test]
fn names_that_mean_something_in_yaml_or_in_a_path_stay_names() {
    let workflow = "workflow:\n  entry: '../a: b'\n  states:\n    '../a: b': {prompt: A, on_event: {NO: '12', '#é': 'null'}}\n    \
                    '12': {terminal: true}\n    'null': {terminal: true}\n";
    let (generated, taken) = generate_and_run(pack(workflow, ""), "pack.yaml");
    assert_eq!(taken.len(), 2);
    let paths: Vec<_> = generated.files.iter().map(|(path, _)| path.as_str()).collect();
    assert_eq!(paths, ["scenarios/generated/cover-a-b-no.yaml", "scenarios/generated/cover-a-b.yaml"]);
}

#[test]
fn the_new_mock_does_not_take_over_a_scenario_that_runs_on_every_provider() {
    let suite = crate::support::arena_turn("{type: min_length, params: {min: 1}}", "1: ok")
        .with_arena_workflow()
        .edit(
            "arena.yaml",
            "  provider_specs:\n    agent: {type: mock, model: small, additional_config: {mock_config: mock.yaml}}\n",
            "",
        )
        .with_side_mock("main", "defaultResponse: ok");
    let (generated, _) = generate_and_run(suite.files, "arena.yaml");
    assert!(!generated.files.is_empty());
}
