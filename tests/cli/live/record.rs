//! Recording, replay and staleness.

use std::sync::{Mutex, mpsc};
use std::time::{Duration, Instant};

use super::*;
use crate::fake_provider::{APIS, raw};
use crate::support::events;

fn recorded(api: &str) -> Desk {
    let desk = Desk::on(api, clerk);
    desk.run("record").exits(0).says("2 recordings written");
    desk
}

#[test]
fn a_recording_replays_with_the_server_gone_and_gives_the_same_bytes() {
    for api in APIS {
        let Desk { project, server } = recorded(api);
        drop(server);
        project.run("run --deny-skips --deny-warnings").exits(0).says("2 replayed");
        let first = project.read("out/results.json");
        project.run("run -j 1 --offline").exits(0);
        assert_eq!(project.read("out/results.json"), first);
    }
}

#[test]
fn one_changed_word_stales_only_the_scenario_in_that_state_and_the_hint_records_it_again() {
    for api in APIS {
        let desk = recorded(api);
        let (order, asked) = (desk.project.read(ORDER_RECORDING), desk.asked());
        desk.project.edit("prompts/billing.md", "politely", "rudely");
        let stale = desk.run("run").exits(1).says("1 passed, 1 failed").says("in turn 2, the recording is stale");
        let stale = stale.says("in `billing`").says("prompts/billing.md:4:39");
        let stale = stale.says("- For the gold plan, answer politely").says("+ For the gold plan, answer rudely");
        assert_eq!(desk.asked(), asked, "a replay used the network");
        let command = stale.text.split_once("run: runthrough ").unwrap().1.lines().next().unwrap();
        desk.run(command).exits(0).says("1 recording written");
        assert_eq!((desk.asked(), desk.project.read(ORDER_RECORDING)), (asked + 3, order));
        desk.run("run").exits(0);
    }
}

#[test]
fn the_hint_names_the_folder_and_provider_and_works_from_where_it_was_printed() {
    let desk = Desk::new(clerk);
    let second = "  second: {api: anthropic, model: fake-second, base_url: '${FAKE_URL}'}\n  grader:";
    desk.project.write("sub/pack.yaml", PACK.replace("  grader:", second));
    desk.project.write("sub/prompts/billing.md", BILLING_PROMPT);
    desk.project.write("sub/scenarios/order.yaml", ORDER);
    desk.run("record sub").exits(0).says("sub/recordings/order.second.json");
    desk.project.edit("sub/pack.yaml", "fake-second", "fake-third");
    let command = "record sub --scenario order --provider second";
    desk.run("run sub").exits(1).says("1 passed, 1 failed").says("+ fake-third").says(command);
    desk.run(command).exits(0).says("1 recording written");
    desk.run("run sub").exits(0);
}

#[test]
fn a_change_is_located_in_a_folded_prompt_and_shown_in_a_long_line() {
    let desk = recorded("openai");
    desk.project.edit("pack.yaml", "promptly", "slowly");
    desk.run("run").exits(1).says("2 failed").says("pack.yaml:10:38");
    desk.project.write("prompts/billing.md", format!("Intro.\nFor billing, {}be kind.\n", "be calm, ".repeat(90)));
    desk.run("record").exits(0);
    desk.project.edit("prompts/billing.md", "Intro", "Preface");
    desk.project.edit("prompts/billing.md", "kind", "curt");
    desk.run("run").exits(1).says("+ Preface").says("be curt.");
}

#[test]
fn every_part_of_a_request_is_compared() {
    let desk = recorded("openai");
    for (file, from, to, part) in [
        ("pack.yaml", "Find an order.", "Find a parcel.", "tools"),
        ("pack.yaml", "{type: object}", "{type: object, required: [id]}", "tools"),
        ("pack.yaml", "fake-agent", "fake-other", "model"),
        ("pack.yaml", "  main:\n", "  main:\n    temperature: 0.5\n", "parameters"),
        ("pack.yaml", "status: delivered", "status: not delivered", "messages"),
        ("pack.yaml", "plan: gold", "plan: tin", "prompt"),
        ("scenarios/order.yaml", "A1", "B2", "messages"),
    ] {
        desk.project.edit(file, from, to);
        desk.run_order().exits(1).says(&format!("differs in its {part}"));
        desk.project.edit(file, to, from);
    }
    desk.configure("prices: {input: 1000, output: 0}");
    desk.run_order().exits(0);
    assert_eq!(desk.first_run()["usage"]["cost_usd"], 0.02);
}

#[test]
fn an_added_or_removed_turn_is_stale() {
    let desk = recorded("openai");
    desk.append("scenarios/order.yaml", "  - user: Thanks.\n");
    desk.run_order().exits(1).says("in turn 2").says("is not in it");
    desk.run("record --stale").exits(0);
    desk.project.write("scenarios/order.yaml", ORDER);
    desk.run_order().exits(1).says("1 request that the run did not make");
}

#[test]
fn stale_records_only_what_is_out_of_date_missing_or_damaged() {
    let desk = recorded("openai");
    let asked = desk.asked();
    desk.project.run("record --stale").exits(0).says("No recording is out of date");
    desk.project.edit("prompts/billing.md", "brief", "thorough");
    desk.run("record --stale").exits(0).says(INVOICE_RECORDING).never_says(ORDER_RECORDING);
    assert_eq!(desk.asked(), asked + 3);
    desk.append("scenarios/order.yaml", "sources: [replayed]\n");
    std::fs::remove_file(desk.project.path(ORDER_RECORDING)).unwrap();
    desk.project.write(INVOICE_RECORDING, "{\"format\": 1,\n<<<<<<< ours");
    desk.run("run").exits(3).says("order.main.json is missing").says("invoice.main.json:2: this is not a recording");
    desk.run("record --stale").exits(0).says("2 recordings written");
    desk.project.edit(ORDER_RECORDING, "\"format\": 1", "\"format\": 2");
    desk.run("run").exits(3).says("this recording has format 2");
}

#[test]
fn editing_assertions_stales_nothing_but_a_changed_judge_check() {
    let desk = Desk::new(clerk);
    desk.expect("llm_judge: {criteria: Is polite, min_score: 0.8}");
    desk.expect("llm_judge: Is short");
    desk.append("scenarios/invoice.yaml", "expect:\n  - llm_judge_session: Stays calm\n");
    desk.run("record").exits(0);
    desk.project.edit("scenarios/order.yaml", "0.8", "0.9");
    desk.project.edit("scenarios/order.yaml", "llm_judge: Is short", "state_is: intake");
    desk.project.run("run --deny-skips").exits(0);
    desk.project.edit("scenarios/invoice.yaml", "Hello.\n", "Hello.\n    expect: [{content_includes: Bonjour}]\n");
    desk.project.run("run").exits(1).says("content_includes did not hold").never_says("stale");
    desk.project.run("record --stale").exits(0).says("No recording is out of date");
    desk.project.edit("scenarios/order.yaml", "Is polite", "Is cheerful");
    desk.run_order().exits(1).says("stale: the judge's request").says("cheerful").says("scenarios/order.yaml:5");
}

#[test]
fn a_recording_that_fails_or_breaks_leaves_the_old_file_whole() {
    let mut desk = recorded("openai");
    let old = desk.project.read(ORDER_RECORDING);
    desk.server = FakeProvider::start(|_| say("I do not know."));
    desk.run("record").exits(1).says("0 recordings written");
    desk.server =
        FakeProvider::start(|request| if request.follows_a_call() { raw(400, json!({})) } else { clerk(request) });
    desk.run("record").exits(3).says("HTTP 400");
    desk.project.run_with("record", &[("FAKE_URL", &desk.server.url)]).exits(3).says("FAKE_KEY is not set");
    desk.project.run_with("record", &[("RUNTHROUGH_OFFLINE", "1")]).exits(2).says("needs the network");
    assert_eq!(desk.project.read(ORDER_RECORDING), old);
}

#[test]
fn an_interrupted_recording_keeps_the_old_file_and_those_that_were_finished() {
    let mut desk = recorded("openai");
    let old = desk.project.read(INVOICE_RECORDING);
    std::fs::remove_file(desk.project.path(ORDER_RECORDING)).unwrap();
    let (_release, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    desk.server = FakeProvider::start(move |request| {
        if request.system().contains("billing") {
            held.lock().unwrap().recv().ok();
        }
        clerk(request)
    });
    let mut command = desk.project.command("record");
    command.env("FAKE_URL", &desk.server.url).env("FAKE_KEY", KEY).stdout(std::process::Stdio::null());
    let (mut child, started) = (command.spawn().unwrap(), Instant::now());
    while (desk.asked() < 5 || !desk.project.path(ORDER_RECORDING).exists()) && started.elapsed().as_secs() < 60 {
        std::thread::sleep(Duration::from_millis(10));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(desk.project.read(INVOICE_RECORDING), old);
    desk.project.run("run").exits(0).says("2 replayed");
}

#[test]
fn two_tool_calls_and_a_text_in_one_turn_replay_as_three_steps() {
    let desk = Desk::new(|request| match request.number {
        3 => say("Both were delivered."),
        number => call("lookup", json!({"id": number})),
    });
    desk.run("record --scenario order").exits(0);
    desk.run_order().exits(0).says("1 replayed");
    let run = desk.first_run();
    let ids: Vec<_> = events(&run, "tool_call").iter().map(|call| call["arguments"]["id"].clone()).collect();
    assert_eq!((ids, events(&run, "assistant").len(), desk.asked()), (vec![json!(1), json!(2)], 3, 3));
}

#[test]
fn a_recording_holds_each_prompt_once_and_long_texts_as_lines() {
    let project = recorded("openai").project;
    let text = project.read(ORDER_RECORDING);
    assert_eq!(text.matches("You greet customers").count(), 1);
    let recording: Value = serde_json::from_str(&text).unwrap();
    assert_eq!(
        recording["exchanges"][1]["reply"]["text"],
        json!(["I found this:", "{", r#"  "status": "delivered""#, "}"])
    );
}

/// The files under tests/stored are never recorded again: a release that cannot replay them breaks users' recordings.
#[test]
fn a_recording_of_format_1_still_replays() {
    let project = Project::copy_of("tests/stored/recording-1");
    project.run("run --offline --deny-skips --deny-warnings").exits(0).says("1 replayed");
    let results = project.results();
    assert_eq!(events(&results["runs"][0], "assertion").iter().filter(|event| event["verdict"] == "passed").count(), 4);
}
