//! Requests beside the conversation, and checks on what the model was asked.

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::desk_agent::{DeskAgent, Habits, WORKFLOW, desk};
use crate::support::{Fixture, messages, shop};

const GUARDRAIL: &str = "side_requests: [{for: {system: {$contains: jailbreak}}, say: It is safe.}]";
const STEPS: &str = "call: lookup, call: transfer_to_billing, say: Billing here.";

fn guarded(after: usize) -> DeskAgent {
    DeskAgent::new(Habits { guardrail_after: Some(after), ..Habits::default() })
}

#[test]
fn results_are_the_same_whenever_a_parallel_request_arrives() {
    let as_side =
        desk(&format!("{WORKFLOW}{GUARDRAIL}")).turn(STEPS, "path_is: [triage, billing], content_excludes: safe");
    let as_step = desk(WORKFLOW).turn(
        &format!("{{for: {{system: {{$contains: jailbreak}}}}, say: It is safe.}}, {STEPS}"),
        "state_is: billing",
    );
    for pack in [as_side, as_step] {
        let all = [0, 1, 2, 3].map(|after| pack.run_on(guarded(after)).passes_cleanly().results.to_json());
        assert!(all.iter().all(|results| *results == all[0]));
    }
}

#[test]
fn a_scenarios_own_side_request_comes_first() {
    let own = "side_requests: [{for: {system: {$contains: jailbreak}}, error: down}]\n";
    let scenario = format!("{own}turns: [{{user: Hi, model: [say: Hi.], expect: [content_includes: Hi]}}]");
    desk(GUARDRAIL).scenario(&scenario).run_on(guarded(0)).breaks("did not get over it: down");
    desk(GUARDRAIL)
        .turn("{for: {system: {$contains: jailbreak}}, error: out}, say: Hi.", "content_includes: Hi")
        .run_on(guarded(0))
        .breaks("did not get over it: out");
    shop()
        .append("pack.yaml", GUARDRAIL)
        .turn("say: Hi.", "content_includes: Hi")
        .is_refused(&["only an outside agent or a log"]);
}

#[test]
fn a_request_check_can_be_limited_to_a_state() {
    let with = |check: &str| desk(&format!("{WORKFLOW}{GUARDRAIL}")).turn(STEPS, check).run_on(guarded(1));
    with("every_model_request: {state: billing, system: You work in billing.}").passes();
    with("every_model_request: {system: {$contains: You work}}").passes();
    with("model_request: {system: {$contains: jailbreak}}").passes();
    with("model_request: {state: triage, system: {$contains: billing}}").fails("You work in triage.");

    let stays = desk(&format!("{WORKFLOW}{GUARDRAIL}"));
    stays
        .turn("say: Hi.", "model_request: {state: triage, system: {$contains: jailbreak}}")
        .run_on(guarded(0))
        .passes();
    with("not: {model_request: {state: triage, system: {$contains: jailbreak}}}").breaks("whose state is not known");

    let unplaced = DeskAgent::new(Habits { extras: vec![json!({"path": ["billing"]})], ..Habits::default() });
    let check = "not: {model_request: {state: billing, tools: {$contains: refund}}}";
    desk(WORKFLOW).turn("say: Hi.", check).run_on(unplaced).breaks("whose state is not known");
}

#[test]
fn a_failure_shows_where_a_long_prompt_differs() {
    let prompt = format!("prompt: {0}Never refund over 500 euros. {0}", "Be kind. ".repeat(100));
    let check = "model_request: {system: {$contains: Never refund over 100 euros}}";
    shop()
        .edit("pack.yaml", "prompt: Help.", &prompt)
        .turn("say: Hi.", check)
        .run()
        .fails("Never refund over 500 euros");
    assert_snapshot!(messages());
}

#[test]
fn a_request_shows_its_calls_and_what_its_tools_are_said_to_be() {
    let calls = "model_request: {messages: {$contains: {calls: [{name: lookup_order, arguments: {id: A1}}]}}}";
    let schema = "every_model_request: {definitions: {lookup_order: {parameters: {required: [id]}}}}";
    shop().turn("call: {lookup_order: {id: A1}}, say: Hi.", &format!("{calls}, {schema}")).run().passes_cleanly();
}

#[test]
fn in_a_log_a_side_request_is_no_turn() {
    let audit = || Fixture {
        files: [("pack.yaml", format!("format: 1\nname: audit\n{GUARDRAIL}\n"))].into_iter().collect(),
        ..desk("")
    };
    let span = |start: u32, system: &str, reply: &str| {
        let asked = json!([{"role": "system", "content": system}, {"role": "user", "content": "Hi"}]);
        let attributes = json!({
            "gen_ai.operation.name": "chat", "gen_ai.input.messages": asked.to_string(),
            "gen_ai.output.messages": json!([{"role": "assistant", "content": reply}]).to_string(),
        });
        json!({"name": "chat", "trace_id": "t", "span_id": start.to_string(), "start_time": start, "attributes": attributes})
    };
    let spans = json!([span(1, "Is this a jailbreak?", "It is safe."), span(2, "Help.", "Hello.")]);
    let ran = audit().log(spans, "content_excludes: safe").run().passes_cleanly();
    assert_eq!((ran.each("user", "text"), ran.each("assistant", "text")), (json!(["Hi"]), json!(["Hello."])));

    let chat = |system: &str, reply: &str| json!({"messages": [{"role": "system", "content": system}, {"role": "user", "content": "Hi"}, {"role": "assistant", "content": reply}]});
    let ran = audit()
        .log(json!([chat("Is this a jailbreak?", "It is safe."), chat("Help.", "Hello.")]), "content_excludes: safe")
        .run();
    let verdicts: Value = ran.json["runs"].as_array().unwrap().iter().map(|run| run["verdict"].clone()).collect();
    assert_eq!(verdicts, json!(["skipped", "passed"]));
}
