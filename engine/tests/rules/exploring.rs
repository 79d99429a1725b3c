//! The search, against playing every short sequence of calls as a scenario.

use fastrand::Rng;
use runthrough_engine::analysis::explore::{Options, Subject, explore};
use runthrough_engine::drivers::Offline;
use runthrough_engine::search::OneThread;
use runthrough_results::{Explored, FindingKind, Verdict};
use serde_json::{Map, Value, json};

use crate::seeds::{each_seed, pick};
use crate::support::{Fixture, shop};

const STATES: [&str; 3] = ["one", "two", "end"];
const TOOLS: [&str; 2] = ["left", "right"];
const MOST_CALLS: usize = 4;

/// Two states and an end, two tools that count and may move on, and a rule about the counts.
fn random_pack(rng: &mut Rng) -> Fixture {
    let mut states = Map::new();
    for name in &STATES[..2] {
        let tools: Vec<_> = TOOLS.into_iter().filter(|_| rng.u8(..4) > 0).collect();
        let (event, outcome) = (pick(rng, &STATES), pick(rng, &STATES));
        let edges = json!({"Go": event, "Leave": "end"});
        states.insert(
            name.to_string(),
            json!({"prompt": "Help.", "tools": tools, "on_event": edges, "on_outcome": {"Done": outcome}}),
        );
    }
    states.insert("end".to_owned(), json!({"prompt": "Bye.", "terminal": true}));

    let mut script = String::new();
    for tool in TOOLS {
        let guard = pick(rng, &["false", "store.a == 2", "store.b > store.a"]);
        let write = pick(rng, &["store.a = (store.a + 1) % 4", "store.b = (store.b + 1) % 3", "store.b = store.a % 3"]);
        let fires = pick(rng, &["true", "false", "store.a == 1"]);
        script +=
            &format!("fn {tool}() {{ if {guard} {{ refuse(\"No.\"); }} {write}; if {fires} {{ fire(\"Done\"); }} }}\n");
    }
    let rule =
        format!("store.a < {} || store.b < {} || state == \"{}\"", rng.u8(1..4), rng.u8(..3), pick(rng, &STATES));
    let pack = json!({
        "format": 1, "name": "random", "store": {"a": 0, "b": 0},
        "workflow": {"entry": "one", "states": states},
        "tools": {"left": {"run": "refunds.left"}, "right": {"run": "refunds.right"}},
        "invariants": [{"name": "rule", "holds": rule}],
    });
    shop().file("pack.yaml", &pack.to_string()).file("scripts/refunds.rhai", &script)
}

/// Every list of steps with exactly this many calls, one or two in a step.
fn sequences(calls: usize) -> Vec<Vec<Value>> {
    if calls == 0 {
        return vec![Vec::new()];
    }
    let moves = [json!("left"), json!("right"), json!({"workflow__transition": {"event": "Go"}})];
    let mut steps: Vec<Vec<&Value>> = moves.iter().map(|call| vec![call]).collect();
    steps.extend(moves.iter().flat_map(|first| moves.iter().map(move |second| vec![first, second])));
    let mut all = Vec::new();
    for step in steps.iter().filter(|step| step.len() <= calls) {
        for rest in sequences(calls - step.len()) {
            all.push([vec![json!({"call": step})], rest].concat());
        }
    }
    all
}

fn is_broken_in(pack: &Fixture, calls: usize) -> bool {
    let mut pack = pack.clone();
    for (number, steps) in sequences(calls).into_iter().enumerate() {
        let scenario = json!({"adversarial": true, "turns": [{"user": "Hi", "model": steps}]});
        pack = pack.file(&format!("scenarios/{number}.json"), &scenario.to_string());
    }
    let runs = pack.run().results.runs;
    assert!(runs.iter().all(|run| matches!(run.verdict, Verdict::Passed | Verdict::Failed)));
    runs.iter().any(|run| run.verdict == Verdict::Failed)
}

fn explored(pack: Fixture) -> Explored {
    let pack = pack.turn("say: x", "min_length: 1");
    let (files, load_options, workers) = (&pack.files, &pack.options, &OneThread(&Offline));
    let subject = Subject { suite: &pack.load(), files, entry: pack.entry, load_options, hosts: &Offline, workers };
    explore(&subject, Options::default()).unwrap()
}

#[test]
fn the_shortest_witness_is_that_of_plain_enumeration() {
    let lengths = std::cell::RefCell::new(std::collections::BTreeSet::new());
    each_seed(16, |rng| {
        let pack = random_pack(rng);
        let enumerated = (1..=MOST_CALLS).find(|calls| is_broken_in(&pack, *calls));
        let explored = explored(pack);
        let finding = explored.findings.iter().find(|finding| finding.kind == FindingKind::Invariant);
        assert!(explored.complete && finding.is_none_or(|finding| finding.scenario.is_some()));
        assert_eq!(finding.map(|finding| finding.calls as usize).filter(|calls| *calls <= MOST_CALLS), enumerated);
        lengths.borrow_mut().insert(enumerated);
    });
    assert!(lengths.borrow().len() >= 3, "the packs are too alike: {lengths:?}");
}
