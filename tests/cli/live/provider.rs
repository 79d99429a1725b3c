//! Wire formats, retries and limits.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::*;
use crate::fake_provider::{APIS, raw};
use crate::support::events;

/// Gives `answer` to the first request, and acts as usual after that.
fn first_answering(api: &str, answer: Value) -> Desk {
    Desk::on(api, move |request| if request.number == 1 { raw(200, answer.clone()) } else { clerk(request) })
}

fn choice(message: Value, finish_reason: &str) -> Value {
    json!({"choices": [{"message": message, "finish_reason": finish_reason}]})
}

fn lookup(id: &str, arguments: &str) -> Value {
    json!({"id": id, "type": "function", "function": {"name": "lookup", "arguments": arguments}})
}

fn busy(header: &'static str, value: &str) -> Answer {
    Answer::Raw(429, vec![(header, value.to_owned())], r#"{"error": {"message": "Slow down."}}"#.to_owned())
}

const RESULT: &str = "{\n  \"status\": \"delivered\"\n}";
const PROMPT: &str = "You greet customers on the gold plan, and you look up their orders promptly.";

#[test]
fn an_openai_request_has_the_chat_completions_shape() {
    let desk = Desk::new(clerk);
    desk.configure("parameters: {seed: 7, temperature: null}");
    desk.run_order().exits(0).says("30 live tokens");
    let request = &desk.server.requests()[1];
    assert_eq!((&*request.method, &*request.path, request.system().trim()), ("POST", "/chat/completions", PROMPT));
    assert_eq!((&request.body["seed"], request.body.get("temperature")), (&json!(7), None));
    let history = [
        json!({"role": "user", "content": "Where is order A1?"}),
        json!({"role": "assistant", "content": null, "tool_calls": [lookup("fake_2_0", r#"{"id":"A1"}"#)]}),
        json!({"role": "tool", "tool_call_id": "fake_2_0", "content": RESULT}),
    ];
    assert_eq!(request.body["messages"].as_array().unwrap()[1..], history);
    let parameters = json!({"type": "object", "properties": {}});
    let function = json!({"name": "lookup", "description": "Find an order.", "parameters": parameters});
    assert_eq!(request.body["tools"][0], json!({"type": "function", "function": function}));
}

#[test]
fn an_anthropic_request_returns_thinking_and_all_results_of_parallel_calls() {
    let tool_use = |id| json!({"type": "tool_use", "id": id, "name": "lookup", "input": {"id": id}});
    let content = json!([{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}, tool_use("a"), tool_use("b")]);
    let usage = json!({"input_tokens": 1, "cache_read_input_tokens": 100, "output_tokens": 2});
    let desk = first_answering("anthropic", json!({"content": content, "usage": usage}));
    desk.run_order().exits(0).says("118 live tokens");
    let request = &desk.server.requests()[1];
    assert_eq!((&*request.path, request.system().trim()), ("/v1/messages", PROMPT));
    assert_eq!((request.header("x-api-key"), request.header("anthropic-version")), (Some(KEY), Some("2023-06-01")));
    assert_eq!(request.body["max_tokens"], 16_384);
    assert_eq!(request.body["tools"][0]["input_schema"]["type"], "object");
    let result = |id| json!({"type": "tool_result", "tool_use_id": id, "content": RESULT, "is_error": false});
    assert_eq!(request.body["messages"][1], json!({"role": "assistant", "content": content}));
    assert_eq!(request.body["messages"][2], json!({"role": "user", "content": [result("a"), result("b")]}));
}

#[test]
fn empty_arguments_run_as_an_empty_object() {
    let desk = first_answering("openai", choice(json!({"tool_calls": [lookup("a", "")]}), "tool_calls"));
    desk.run_order().exits(0);
    assert_eq!(events(&desk.first_run(), "tool_call")[0]["arguments"], json!({}));
}

#[test]
fn broken_arguments_are_kept_and_not_run_and_the_model_is_told() {
    let desk = first_answering("openai", choice(json!({"tool_calls": [lookup("a", r#"{"a":1"#)]}), "tool_calls"));
    desk.run_order().exits(1);
    assert_eq!(events(&desk.first_run(), "tool_call")[0]["arguments"], r#"{"a":1"#);
    let next = &desk.server.requests()[1];
    assert!(next.last_text().contains(r#"not a JSON object: {"a":1"#), "{}", next.last_text());
    assert_eq!(next.body["messages"][2]["tool_calls"][0], lookup("a", "{}"));
    let cut_off = json!([{"type": "tool_use", "id": "a", "name": "lookup", "input": {}}]);
    let desk = first_answering("anthropic", json!({"content": cut_off, "stop_reason": "max_tokens"}));
    desk.run_order().exits(3).says("cut off");
}

#[test]
fn parallel_calls_run_whatever_the_finish_reason_and_keep_their_own_fields() {
    let mut calls = [lookup("a", "{}"), lookup("b", "{}"), lookup("b", "{}")];
    calls[0]["extra_content"] = json!({"google": {"thought_signature": "first"}});
    calls[1]["extra_content"] = json!({"google": {"thought_signature": "second"}});
    let desk = first_answering("openai", choice(json!({"tool_calls": calls, "reasoning_content": "Hm."}), "stop"));
    desk.run("record --scenario order").exits(0);
    let messages = desk.server.requests()[1].body["messages"].clone();
    assert_eq!(messages[2]["tool_calls"].as_array().unwrap()[..2], calls[..2]);
    assert_eq!(messages[2]["reasoning_content"], "Hm.");
    assert_eq!(messages[5]["tool_call_id"], messages[2]["tool_calls"][2]["id"]);
    assert_ne!(messages[5]["tool_call_id"], "b");
    desk.run_order().exits(0);
    assert_eq!(events(&desk.first_run(), "tool_result").len(), 3);
}

#[test]
fn an_answer_with_no_reply_in_it_is_an_error_and_passes_no_negative_check() {
    for (api, answer, reason) in [
        ("openai", json!({"error": "overloaded"}), "overloaded"),
        ("openai", json!({"choices": []}), "has no message"),
        ("openai", choice(json!({"content": ""}), "length"), "ran out of tokens"),
        ("openai", choice(json!({"content": null}), "content_filter"), "filter"),
        ("anthropic", json!([]), "has no content"),
        ("anthropic", json!({"content": [], "stop_reason": "max_tokens"}), "ran out of tokens"),
        ("anthropic", json!({"content": [], "stop_reason": "refusal"}), "refusal"),
    ] {
        let desk = first_answering(api, answer);
        desk.project.edit("scenarios/order.yaml", "content_includes", "content_excludes");
        desk.run_order().exits(3).says(reason);
    }
    Desk::new(|_| Answer::Raw(200, Vec::new(), "<html>".to_owned())).run_order().exits(3).says("is not JSON: <html>");
}

#[test]
fn after_one_rate_limit_the_wait_is_honoured_and_the_tool_has_run_once() {
    let desk = Desk::new(|request| if request.number == 2 { busy("retry-after", "1") } else { clerk(request) });
    let started = Instant::now();
    desk.run_order().exits(0);
    assert!(started.elapsed() >= Duration::from_secs(1));
    let requests = desk.server.requests();
    assert_eq!((requests.len(), events(&desk.first_run(), "tool_result").len()), (3, 1));
    assert_eq!(requests[1].body, requests[2].body);
}

#[test]
fn endless_rate_limits_end_in_an_error_after_the_retries() {
    for api in APIS {
        let desk = Desk::on(api, |_| busy("retry-after-ms", "1"));
        desk.run_order().exits(3).says("HTTP 429: Slow down. (after 4 attempts)");
        assert_eq!(desk.asked(), 4);
    }
}

#[test]
fn a_refusal_or_a_very_long_wait_is_not_tried_again() {
    let answers: [fn(&Request) -> Answer; 4] = [
        |_| raw(400, json!({})),
        |_| busy("retry-after", "3600"),
        |_| busy("retry-after", "Fri, 31 Dec 9999 23:59:59 GMT"),
        |_| busy("x-should-retry", "false"),
    ];
    for answer in answers {
        let desk = Desk::new(answer);
        desk.run_order().exits(3).says("HTTP 4");
        assert_eq!(desk.asked(), 1);
    }
}

#[test]
fn a_slow_server_times_out_and_is_tried_again() {
    let desk = Desk::new(|request| {
        std::thread::sleep(Duration::from_secs(30));
        clerk(request)
    });
    desk.configure("timeout: 50ms\n    retries: 1");
    desk.run_order().exits(3).says("timed out after 50ms (after 2 attempts)");
}

#[test]
fn requests_under_way_reach_the_concurrency_and_never_exceed_it() {
    let (now, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    let desk = Desk::new(move |_| {
        seen.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        let started = Instant::now();
        while started.elapsed().as_millis() < if seen.load(SeqCst) < 2 { 10_000 } else { 50 } {
            std::thread::sleep(Duration::from_millis(5));
        }
        now.fetch_sub(1, SeqCst);
        say("It was delivered.")
    });
    desk.configure("concurrency: 2");
    desk.run("run --scenario order --trials 8").exits(0);
    assert_eq!(most.load(SeqCst), 2);
}

#[test]
fn settings_that_cannot_work_are_load_errors() {
    for (setting, message) in [
        ("parameters: {stream: true}", "Runthrough itself sets `stream`"),
        ("prices: {input: -1, output: 1}", "cannot be negative"),
        ("timeout: 0s", "a timeout is from"),
    ] {
        let desk = Desk::new(clerk);
        desk.configure(setting);
        desk.run("run").exits(2).says(message).says("pack.yaml:22");
    }
}

#[test]
fn an_answer_that_ends_in_an_error_is_no_reply() {
    let answer =
        json!({"choices": [{"message": {"role": "assistant", "content": "delivered"}, "finish_reason": "error"}]});
    Desk::new(move |_| raw(200, answer.clone())).run_order().exits(3).says("was not finished (`error`)");
}
