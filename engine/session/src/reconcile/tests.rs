use std::sync::Arc;

use fastrand::Rng;
use runthrough_results::{Code, Json, ToolErrorKind};
use runthrough_wire::observation::{Progress, SeenCall};
use serde_json::{Value, json};

use super::*;

fn settle(earlier: &Earlier, observations: &[Observation]) -> Settled {
    reconcile(
        Rules { workflow: None, tools: &BTreeMap::new(), failures: &FailureRule::default() },
        earlier,
        observations,
    )
}

fn call(id: Option<&str>, name: &str, arguments: Value, progress: Progress) -> Seen {
    let (id, name) = (id.map(str::to_owned), Some(name.to_owned()));
    Seen::Call(SeenCall { id, name, arguments: Some(arguments.into()), progress, ..SeenCall::default() })
}

fn returned(text: &str) -> Progress {
    Progress::ended(text.into(), false)
}

fn request() -> Seen {
    Seen::Request(Arc::default())
}

/// Each call's name and arguments, and each end's number and error.
fn calls_and_ends(settled: &Settled) -> Vec<String> {
    let tell = |fact: &Fact| match &fact.what {
        What::Call { name, arguments, .. } => Some(format!("{name} {arguments}")),
        What::Ended { number, error, .. } => Some(format!("{number} ends: {error:?}")),
        _ => None,
    };
    settled.facts.iter().filter_map(tell).collect()
}

#[test]
fn sightings_from_three_vantages_are_one_call_with_the_arguments_that_ran() {
    let endpoint = [
        request(),
        call(Some("a"), "pay", json!({}), Progress::Proposed),
        call(Some("a"), "pay", json!({}), returned("ok")),
        request(),
    ];
    let hooks =
        [Progress::Proposed, returned("ok")].map(|progress| call(Some("other"), "pay", json!({"n": 1}), progress));
    let answer = [call(None, "pay", Value::Null, Progress::Ran)];
    let seen = Vantage::Endpoint.saw(endpoint).chain(Vantage::Hooks.saw(hooks)).chain(Vantage::Answer.saw(answer));
    assert_eq!(calls_and_ends(&settle(&Earlier::default(), &Vec::from_iter(seen))), [r#"pay {"n":1}"#, "1 ends: None"]);
}

#[test]
fn any_sources_failure_flag_is_final() {
    let endpoint = [
        call(Some("a"), "pay", json!({}), Progress::Proposed),
        call(Some("a"), "pay", json!({}), returned("All well.")),
    ];
    let hooks = [call(Some("a"), "pay", json!({}), Progress::ended("KeyError".into(), true))];
    let seen = Vec::from_iter(Vantage::Endpoint.saw(endpoint).chain(Vantage::Hooks.saw(hooks)));
    assert_eq!(calls_and_ends(&settle(&Earlier::default(), &seen))[1], "1 ends: Some(Failed)");
}

#[test]
fn a_call_cannot_both_wait_and_have_a_result() {
    let answer = [returned("paid"), Progress::Awaiting].map(|progress| call(Some("a"), "pay", json!({}), progress));
    let settled = settle(&Earlier::default(), &Vec::from_iter(Vantage::Answer.saw(answer)));
    assert_eq!(settled.conflict.map(|conflict| conflict.code), Some(Code::Contradiction));
}

#[test]
fn a_log_that_uses_an_id_again_has_two_calls() {
    let once = || [Progress::Proposed, returned("ok")].map(|progress| call(Some("0"), "pay", json!({}), progress));
    let settled = settle(&Earlier::default(), &Vec::from_iter(Vantage::Log.saw([once(), once()].concat())));
    assert_eq!(calls_and_ends(&settled), ["pay {}", "1 ends: None", "pay {}", "2 ends: None"]);
}

/// Anything at all, from any vantage: most of it makes no sense, and none may panic.
fn random_turn(rng: &mut Rng) -> Vec<Observation> {
    let mut all = Vec::new();
    for vantage in
        [Vantage::Scenario, Vantage::Endpoint, Vantage::Log, Vantage::Hooks, Vantage::Served, Vantage::Answer]
    {
        let length = if rng.bool() { rng.usize(..8) } else { 0 };
        let mut one = || match rng.u8(..12) {
            0 => request(),
            1 => Seen::Shows([Aspect::Calls, Aspect::Approvals, Aspect::Store][rng.usize(..3)]),
            2 => Seen::Said { text: "Hi".into(), usage: Default::default() },
            _ => {
                let progress = [
                    Progress::Proposed,
                    Progress::Proposed,
                    Progress::Awaiting,
                    Progress::Approved,
                    Progress::Denied,
                    Progress::Ran,
                    returned("ok"),
                    returned("The tool call was denied."),
                    Progress::Failed(ToolErrorKind::Failed, Arc::default()),
                ];
                Seen::Call(SeenCall {
                    id: rng.bool().then(|| rng.u8(..3).to_string()),
                    name: (rng.u8(..5) > 0).then(|| format!("tool{}", rng.u8(..2))),
                    arguments: rng.bool().then(|| json!({"n": rng.u8(..2)}).into()),
                    store: rng.bool().then(|| Json::from(&json!({rng.alphabetic().to_string(): 1}))),
                    progress: progress[rng.usize(..progress.len())].clone(),
                    ..SeenCall::default()
                })
            }
        };
        all.extend(vantage.saw(Vec::from_iter((0..length).map(|_| one()))));
    }
    all
}

#[test]
fn shuffled_and_doubled_observations_give_the_same_facts() {
    for seed in 0..2_000 {
        let (mut rng, mut earlier) = (Rng::with_seed(seed), Earlier::default());
        for _ in 0..3 {
            let seen = random_turn(&mut rng);
            let mut mixed: Vec<_> = seen.iter().flat_map(|one| vec![one.clone(); rng.usize(1..4)]).collect();
            rng.shuffle(&mut mixed);
            let settled = settle(&earlier, &seen);
            assert_eq!(settle(&earlier, &mixed), settled, "with seed {seed}");

            // Whatever was seen, the trace can take the facts: calls count up, and nothing names one that is not made.
            for fact in &settled.facts {
                match fact.what {
                    What::Call { number, .. } => {
                        assert_eq!(number, std::mem::replace(&mut earlier.calls, number) + 1, "with seed {seed}")
                    }
                    What::Approval { number, .. } | What::Ran { number, .. } | What::Ended { number, .. } => {
                        assert!((1..=earlier.calls).contains(&number), "with seed {seed}");
                    }
                    _ => {}
                }
            }
            earlier.open = settled.open;
        }
    }
}
