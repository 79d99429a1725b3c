//! Recordings with no `revision`, which are brought up to date as they are read.

use serde_json::{Value, json};

use super::*;

/// A desk whose scenario `invoice` has a judge's check and a recording, of which `change` gets each exchange.
fn recorded(revision: Option<u32>, change: impl Fn(&mut Value)) -> Desk {
    let desk = Desk::new(clerk);
    desk.append("scenarios/invoice.yaml", "expect: [answer_relevancy]\n");
    desk.run("record --scenario invoice").exits(0);
    let mut recording: Value = desk.project.read(INVOICE_RECORDING).parse().unwrap();
    assert_eq!(recording.as_object_mut().unwrap().remove("revision"), Some(json!(1)));
    revision.inspect(|revision| recording["revision"] = json!(revision));
    recording["exchanges"].as_array_mut().unwrap().iter_mut().for_each(change);
    desk.project.write(INVOICE_RECORDING, recording.to_string());
    desk
}

fn replay(desk: &Desk) -> Finished {
    desk.run("run --scenario invoice --offline --deny-skips")
}

#[test]
fn a_judges_verdict_on_all_replies_answers_the_question_on_the_last() {
    let widen = |exchange: &mut Value| {
        let is_judges = exchange["with"] == "judge";
        if let Some(lines) = exchange["request"]["messages"][0]["text"].as_array_mut().filter(|_| is_judges) {
            lines.truncate(lines.iter().position(|line| line == "# question").unwrap());
            lines.extend([json!("# to_judge"), json!(r#""Hello.\n\nHere is the invoice.""#), json!("")]);
        }
    };
    let desk = recorded(None, widen);
    replay(&desk).exits(0).says("1 replayed");
    desk.project.edit("scenarios/invoice.yaml", "[answer_relevancy]", "[answer_relevancy: {question: Is it due?}]");
    replay(&desk).exits(1).says("the recording is stale");
    replay(&recorded(Some(1), widen)).exits(1).says("the recording is stale");
}

#[test]
fn a_temperature_that_the_suite_never_set_makes_no_judge_stale() {
    let warm = |exchange: &mut Value| {
        if exchange["with"] == "judge" {
            exchange["request"]["parameters"] = json!({"temperature": 0});
        }
    };
    let desk = recorded(None, warm);
    replay(&desk).exits(0);
    desk.project.edit("pack.yaml", "model: fake-judge,", "model: fake-judge, parameters: {temperature: 1},");
    replay(&desk).exits(1).says("differs in its parameters");
    replay(&recorded(Some(1), warm)).exits(1).says("differs in its parameters");
}

#[test]
fn an_outside_agents_request_need_not_say_what_was_not_recorded() {
    let desk = Desk::new(clerk);
    desk.project.write("agent.py", include_str!("../../agents/plain_client.py"));
    let providers = &PACK[PACK.find("providers:").unwrap()..];
    desk.project
        .write("pack.yaml", format!("format: 1\nname: desk\nagent: {{command: [python3, agent.py]}}\n{providers}"));
    desk.project.write("scenarios/invoice.yaml", "turns: [{user: Hi, expect: [content_includes: Hello]}]");
    desk.run("record --scenario invoice").exits(0);
    let mut recording: Value = desk.project.read(INVOICE_RECORDING).parse().unwrap();
    for key in ["api", "signed_blocks", "other_parts"] {
        recording["exchanges"][0]["request"].as_object_mut().unwrap().remove(key).unwrap();
    }
    desk.project.write(INVOICE_RECORDING, recording.to_string());
    replay(&desk).exits(1).says("differs in its API");
    recording.as_object_mut().unwrap().remove("revision");
    desk.project.write(INVOICE_RECORDING, recording.to_string());
    replay(&desk).exits(0).says("1 replayed");
}
