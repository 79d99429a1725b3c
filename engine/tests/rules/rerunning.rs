//! After any edits, running only what they touched gives the results of running it all.

use runthrough_engine::drivers::Options;
use runthrough_engine::{Rerun, run_offline};
use runthrough_results::Results;

use crate::seeds::{each_seed, pick};
use crate::support::shop;

fn saying(text: &str) -> String {
    format!(
        "turns: [{{user: Hi, model: [call: {{request_refund: {{id: A1}}}}, say: {text}], expect: [store: {{refunds: [amount: 136]}}, content_includes: yes]}}]"
    )
}

fn with_shop() -> Rerun {
    let (mut rerun, files) = (Rerun::default(), shop().files.0.into_iter());
    let files = files.map(|(path, bytes)| (format!("shop/{path}"), String::from_utf8(bytes).ok()));
    let scenarios = ["a", "b"].map(|name| (format!("shop/scenarios/{name}.yaml"), Some(saying("yes"))));
    rerun.change(files.chain(scenarios).collect(), None);
    rerun
}

#[test]
fn the_results_are_those_of_a_whole_run() {
    let pack = String::from_utf8(shop().files.0["pack.yaml"].clone()).unwrap();
    each_seed(12, |rng| {
        let mut rerun = with_shop();
        for round in 1..12 {
            let scenario = format!("shop/scenarios/{}.yaml", pick(rng, &["a", "b", "c"]));
            let change = match rng.u8(..8) {
                0 => ("shop/pack.yaml".to_owned(), Some(pack.replace("136", pick(rng, &["136", "7"])))),
                1 => (scenario, None),
                2 => {
                    (scenario, Some(format!("{}\n{}", saying("yes"), pick(rng, &["name: a", "tags: ['a,b']", "x: ["]))))
                }
                _ => (scenario, Some(saying(pick(rng, &["yes", "no"])))),
            };
            let whole = rerun.change(vec![change], None).load().map(|suite| run_offline(&suite, &Options::default()));
            let partial = rerun.run(round).map(|round| Results {
                runs: round.runs.iter().map(|(run, _)| (*run).clone()).collect(),
                ..round.results
            });
            assert_eq!(partial, whole);
        }
    });
}

#[test]
fn an_edit_to_one_scenario_plays_that_one() {
    let mut rerun = with_shop();
    rerun.run(1).unwrap();
    rerun.change(vec![("shop/scenarios/b.yaml".to_owned(), Some(saying("no")))], None);
    assert_eq!(Vec::from_iter(rerun.run(2).unwrap().runs.iter().map(|(_, round)| *round)), [1, 2]);
}
