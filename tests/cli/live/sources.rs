//! Which runs a scenario gets, and when they are skipped.

use super::*;

const STEPS: &str = "    model:\n      - say: It was delivered.\n";

fn sources(desk: &Desk) -> Vec<String> {
    let results = desk.project.results();
    let mut sources: Vec<_> =
        results["runs"].as_array().unwrap().iter().map(|run| run["source"].as_str().unwrap().to_owned()).collect();
    sources.sort();
    sources
}

#[test]
fn a_script_does_not_hide_a_recording_and_a_key_sends_neither_to_the_network() {
    let desk = Desk::new(clerk);
    desk.expect("llm_judge: Is polite");
    desk.append("scenarios/order.yaml", STEPS);
    desk.run_order().exits(0).says("a scripted run asks no live judge");
    assert_eq!((sources(&desk), desk.asked()), (vec!["scripted".to_owned()], 0));
    desk.run("record --scenario order").exits(0);
    desk.run("run --scenario order --deny-skips").exits(0);
    assert_eq!(sources(&desk), ["replayed", "scripted"]);
    assert_eq!(desk.asked(), 3);
    desk.run("run --scenario order --live").exits(0);
    assert_eq!(sources(&desk), ["live", "replayed", "scripted"]);
    assert_eq!(desk.asked(), 6);
}

#[test]
fn a_recording_that_nothing_replays_is_an_error() {
    let desk = Desk::new(clerk);
    desk.run("record").exits(0);
    desk.append("scenarios/order.yaml", "sources: [live]\n");
    desk.append("scenarios/invoice.yaml", "name: renamed\n");
    desk.run("run").exits(3).says("order.main.json is never replayed").says("belongs to no scenario");
    desk.run("record --scenario order").exits(2).says("nothing to record");
    desk.run("record --scenario order,renamed").exits(0).says("`order` is left out");
}

#[test]
fn a_missing_key_is_a_skip_that_every_report_names() {
    let desk = Desk::new(clerk);
    desk.append("scenarios/order.yaml", STEPS);
    let run = |arguments: &str| desk.project.run_with(arguments, &[("FAKE_URL", &desk.server.url), ("FAKE_KEY", " ")]);
    run(&format!("run {ALL_REPORTS}")).exits(0).says("1 passed, 0 failed, 1 skipped").says("FAKE_KEY is not set");
    for report in REPORTS {
        assert!(desk.project.read(report).contains("FAKE_KEY is not set"), "{report}");
    }
    assert_eq!(desk.first_run()["verdict"], "skipped");
    run("run --deny-skips").exits(1).says("--deny-skips");
    run("run --scenario invoice").exits(2).says("nothing ran");
    run("run --live").exits(3).says("FAKE_KEY is not set");
    assert_eq!(desk.asked(), 0);
}

#[test]
fn offline_makes_no_request_even_with_a_key() {
    let desk = Desk::new(clerk);
    desk.append("scenarios/order.yaml", STEPS);
    desk.run("run --offline").exits(0).says("1 skipped").says("--offline forbids the network");
    desk.run("run --offline --live").exits(2);
    assert_eq!(desk.asked(), 0);
}

#[test]
fn a_state_can_have_a_provider_of_its_own() {
    let desk = Desk::new(clerk);
    let cheap = "  cheap: {api: anthropic, model: fake-cheap, base_url: '${FAKE_URL}'}\n  grader:";
    desk.project.edit("pack.yaml", "  grader:", cheap);
    desk.project.edit("pack.yaml", "    billing:\n", "    billing:\n      provider: cheap\n");
    desk.run("record --scenario invoice").exits(0).says("1 recording written");
    let models: Vec<_> = desk.server.requests().iter().map(|request| request.body["model"].clone()).collect();
    assert_eq!(models, ["fake-agent", "fake-agent", "fake-cheap"]);
    desk.project.run("run --scenario invoice").exits(0);
}
