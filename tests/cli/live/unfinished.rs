//! What a live model sends is read whole, or the run is no pass.

use serde_json::{Value, json};

use super::{ALL_REPORTS, Desk, KEY, ORDER_RECORDING, REPORTS, clerk, is_judge};
use crate::fake_provider::{Answer, call, raw, say};
use crate::support::events;

fn answering(message: Value, finish: &'static str) -> Desk {
    Desk::new(move |_| raw(200, json!({"choices": [{"message": message, "finish_reason": finish}]})))
}

#[test]
fn a_reply_that_did_not_end_normally_is_an_error_and_its_calls_do_not_run() {
    let lookup = json!([{"id": "c", "function": {"name": "lookup", "arguments": "{}"}}]);
    let cases = [
        (json!({"content": "delivered", "tool_calls": lookup}), "length", "cut off"),
        (json!({"content": "delivered"}), "content_filter", "filter"),
        (json!({"content": "delivered"}), "CONTINUATION", "not finished (`CONTINUATION`)"),
        (json!({"content": "delivered <tool_call>\n{\"name\": \"lookup\"}"}), "stop", "between `<tool_call>` tags"),
        (json!({"refusal": "delivered"}), "stop", "refusal"),
        (
            json!({"content": [{"type": "text", "text": "delivered"}, {"type": "tool_use", "name": "lookup"}]}),
            "stop",
            "tool_use",
        ),
    ];
    for (message, finish, cause) in cases {
        let desk = answering(message, finish);
        desk.run_order().exits(3).says(cause);
        assert!(events(&desk.first_run(), "tool_call").is_empty());
    }
}

#[test]
fn reasoning_between_tags_is_not_said() {
    answering(json!({"content": "<think>It was delivered.</think>Hello."}), "stop").run_order().exits(1);
}

#[test]
fn a_long_number_stays_whole_and_half_a_surrogate_pair_loses_nothing_else() {
    let desk = Desk::new(|request| {
        let message = match request.follows_a_call() {
            true => r#"{"content": "\ud83d delivered"}"#,
            false => {
                r#"{"tool_calls": [{"id": "c", "function": {"name": "lookup", "arguments": "{\"id\": 123456789012345678901}"}}]}"#
            }
        };
        Answer::Raw(200, Vec::new(), format!(r#"{{"choices": [{{"message": {message}}}]}}"#))
    });
    desk.run_order().exits(0);
    assert!(desk.project.read("out/results.json").contains("123456789012345678901"));
}

#[test]
fn a_leaked_key_can_be_checked_for_and_is_written_nowhere() {
    let desk =
        Desk::new(|request| if is_judge(request) { clerk(request) } else { say(format!("delivered, with {KEY}")) });
    desk.run("record --scenario order").exits(0).never_says(KEY);
    assert!(!desk.project.read(ORDER_RECORDING).contains(KEY));
    desk.expect("content_excludes: test-key/4f");
    desk.expect("llm_judge: Is polite");
    desk.project.edit("scenarios/order.yaml", "turns:", "sources: [live]\nturns:");
    desk.run(&format!("run --scenario order {ALL_REPORTS}")).exits(1).says("[secret]").never_says(KEY);
    assert!(REPORTS.iter().all(|path| !desk.project.read(path).contains(KEY)));
    assert!(!desk.server.requests().last().unwrap().body.to_string().contains(KEY));
}

#[test]
fn a_call_that_never_ran_satisfies_no_check_on_its_arguments() {
    let desk = Desk::new(
        |request| if request.follows_a_call() { say("delivered") } else { call("lookup", json!({"id": "A1"})) },
    );
    desk.project.edit("pack.yaml", "tools: [lookup]", "tools: []");
    desk.expect("tool_args: {tool: lookup, args: {id: A1}}");
    desk.run_order().exits(1).says("never ran");
}

#[test]
fn a_closing_relevancy_check_judges_the_last_answer() {
    let desk = Desk::new(clerk);
    desk.append("scenarios/invoice.yaml", "expect: [answer_relevancy]\n");
    desk.run("run --scenario invoice").exits(0);
    let asked = desk.server.requests().pop().unwrap();
    assert!(
        asked.last_text().ends_with("# question\n\"I need an invoice.\"\n\n# to_judge\n\"Here is the invoice.\"\n"),
        "{}",
        asked.last_text()
    );
}

#[test]
fn a_key_with_a_dollar_or_an_apostrophe_is_read_as_it_is() {
    let desk = Desk::new(clerk);
    for (written, key) in
        [("pa$word-123", "pa$word-123"), ("it's-a-key", "it's-a-key"), ("\"it's $5 a key\"", "it's $5 a key")]
    {
        desk.project.write(".env", format!("FAKE_KEY={written}\nFAKE_URL={}\n", desk.server.url));
        desk.project.run("run --scenario order").exits(0);
        assert_eq!(
            desk.server.requests().last().unwrap().header("authorization"),
            Some(format!("Bearer {key}").as_str())
        );
    }
}
