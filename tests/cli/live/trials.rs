//! Repeated runs, and caps on what they spend.

use super::*;
use crate::fake_provider::raw;

#[test]
fn five_live_trials_make_five_requests_and_a_replay_is_one_run() {
    let desk = Desk::new(|_| say("It was delivered."));
    desk.run("run --scenario order --trials 5").exits(0).says("5 of 5 trials passed");
    assert_eq!(desk.asked(), 5);
    desk.run("record --scenario order").exits(0);
    desk.run("run --scenario order --trials 5").exits(0).says("1 passed").never_says("trials passed");
    desk.run("run --scenario order --trials 5 --live").exits(0).says("1 replayed, 5 live").says("5 of 5 trials");
    assert_eq!(desk.asked(), 11);
    desk.run("run --trials 0").exits(2);
}

#[test]
fn the_pass_rate_decides_and_every_trial_and_path_is_reported() {
    // A trial that passes makes three requests and one that fails makes two, so every fourth trial fails.
    let desk = Desk::new(|request| if request.number % 11 == 0 { say("No.") } else { clerk(request) });
    let run = |more: &str| desk.run(&format!("run --scenario invoice -j 1 --trials 4 {ALL_REPORTS} {more}"));
    run("").exits(1).says("3 of 4 trials passed, threshold 100% missed");
    run("--min-pass-rate 76").exits(1);
    let met = run("--min-pass-rate 75").exits(0).says("pass^1 0.75, pass^2 0.50, pass^3 0.25, pass^4 0.00");
    met.says("3 × intake -> billing").says("1 × intake\n").says("FAIL invoice [main, live] #4");
    let results = desk.project.results();
    let verdicts: Vec<_> = results["runs"].as_array().unwrap().iter().map(|run| &run["verdict"]).collect();
    assert_eq!(verdicts, ["passed", "passed", "passed", "failed"]);
    assert!(desk.project.read("out/junit.xml").contains(r#"tests="4" failures="0""#));
    assert!(desk.project.read("out/results.md").contains("3 of 4 trials passed"));
    desk.append("scenarios/invoice.yaml", "trials: 4\nmin_pass_rate: 0.75\n");
    desk.run("run --scenario invoice -j 1").exits(0).says("threshold 75% met");
}

#[test]
fn a_pass_rate_excuses_no_outage() {
    let desk = Desk::new(|request| if request.number == 1 { raw(400, json!({})) } else { say("It was delivered.") });
    desk.run("run --scenario order --trials 4 --min-pass-rate 50").exits(3);
}

#[test]
fn a_cap_on_tokens_or_cost_stops_a_model_that_never_ends() {
    let desk = Desk::new(|request| call("lookup", json!({"id": request.number})));
    desk.run("run -j 1 --trials 3 --token-cap 40").exits(3).says("the cap of 40 tokens is reached");
    assert_eq!(desk.asked(), 3);
    desk.run("run --cost-cap 1").exits(3).says("it has no prices");
    desk.configure("prices: {input: 10000, output: 20000}");
    desk.run("record -j 1 --cost-cap 0.3").exits(3).says("$0.4000 was spent");
    assert_eq!(desk.asked(), 5);
}

#[test]
fn a_limit_on_a_conversations_cost_fails_it_and_needs_prices() {
    let desk = Desk::new(clerk);
    desk.append("pack.yaml", "limits: {max_cost_usd: 0.3}\n");
    desk.run_order().exits(3).says("`max_cost_usd` cannot be kept");
    desk.configure("prices: {input: 10000, output: 20000}");
    desk.run_order().exits(1).says("over its `max_cost_usd`");
}

#[test]
fn a_server_that_reports_no_usage_can_still_exceed_a_budget_or_a_cap() {
    let desk = Desk::new(|_| raw(200, json!({"choices": [{"message": {"content": "It was delivered."}}]})));
    desk.run("run --scenario order -j 1 --trials 2 --token-cap 10").exits(3).says("1 passed");
    desk.expect("cost_budget: {max_total_tokens: 10}");
    desk.run_order().exits(1);
}
