//! What the vendors and their gateways demand today.

use serde_json::{Value, json};

use super::{Desk, clerk};
use crate::fake_provider::{APIS, call, raw, say};

#[test]
fn a_schemas_keys_keep_their_order_in_each_api() {
    for api in APIS {
        let desk = Desk::on(api, clerk);
        desk.project.edit("pack.yaml", "{type: object}", "{type: object, properties: {why: {}, id: {}}}");
        desk.run_order().exits(0);
        assert!(desk.server.requests()[0].text.contains(r#""properties":{"why":{},"id":{}}"#), "{api}");
    }
}

#[test]
fn thinking_goes_back_in_its_place_until_the_prompt_changes() {
    let think = |mark: &str| json!({"type": "thinking", "thinking": "", "signature": mark});
    let use_tool =
        |id: &str, name: &str| json!({"type": "tool_use", "id": id, "name": name, "input": {"event": "Bill"}});
    let first = json!([think("a"), use_tool("1", "lookup"), think("b"), {"type": "text", "text": "So."}, use_tool("2", "lookup")]);
    let replies = [
        first.clone(),
        json!([think("c"), use_tool("3", "workflow__transition")]),
        json!([{"type": "text", "text": "delivered"}]),
    ];
    let desk = Desk::on("anthropic", move |request| {
        raw(200, json!({"content": replies[request.number - 1], "stop_reason": "end_turn"}))
    });
    desk.run_order().exits(0);
    let requests = desk.server.requests();
    assert_eq!(requests[1].body["messages"][1]["content"], first);
    assert!(!requests[2].text.contains("signature"));
}

#[test]
fn reasoning_items_and_thought_signatures_go_back() {
    let reasoning = json!({"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "sealed"});
    let responses = json!({"status": "completed", "output": [reasoning, {"type": "function_call", "call_id": "c", "name": "lookup", "arguments": "{}"}]});
    let parts = json!([{"functionCall": {"name": "lookup"}, "thoughtSignature": "sealed"}]);
    let gemini = json!({"candidates": [{"content": {"parts": parts}, "finishReason": "STOP"}]});
    for (api, first) in [("openai-responses", responses), ("gemini", gemini)] {
        let desk =
            Desk::on(api, move |request| if request.number == 1 { raw(200, first.clone()) } else { say("delivered") });
        desk.run("record --scenario order").exits(0);
        assert!(desk.server.requests()[1].history()[1].to_string().contains("sealed"), "{api}");
    }
}

#[test]
fn an_error_inside_a_200_is_tried_again_or_told_with_its_cause() {
    let failing = |code: u16| {
        let error =
            json!({"error": {"code": code, "message": "Provider returned error", "metadata": {"raw": "no such tool"}}});
        Desk::new(move |request| if request.number == 1 { raw(200, error.clone()) } else { clerk(request) })
    };
    failing(502).run_order().exits(0);
    failing(400).run_order().exits(3).says("HTTP 400: Provider returned error: no such tool");
}

#[test]
fn a_query_in_the_address_follows_the_path_and_a_judge_gets_no_temperature() {
    let desk = Desk::new(clerk);
    desk.project.edit("pack.yaml", "base_url: ${FAKE_URL}", "base_url: ${FAKE_URL}/deployments/d?api-version=1");
    desk.expect("llm_judge: Is polite");
    desk.run_order().exits(0);
    let requests = desk.server.requests();
    assert_eq!(requests[0].path, "/deployments/d/chat/completions?api-version=1");
    assert!(requests.iter().all(|request| request.body["temperature"] == Value::Null));
}

#[test]
fn a_tool_name_that_the_vendor_refuses_is_changed_on_the_wire_alone() {
    let desk =
        Desk::new(|request| if request.follows_a_call() { say("delivered") } else { call("orders_find", json!({})) });
    desk.project.write("pack.yaml", desk.project.read("pack.yaml").replace("lookup", "orders.find"));
    desk.expect("tools_called: orders.find");
    desk.run_order().exits(0);
    assert!(desk.server.requests().iter().all(|request| !request.text.contains("orders.find")));
}

#[test]
fn an_agent_can_speak_first_in_each_api() {
    for api in APIS {
        let desk = Desk::on(api, |_| say("Welcome."));
        desk.project.write(
            "scenarios/order.yaml",
            format!("turns: [expect: [content_includes: Welcome, every_model_request: {{api: {api}, messages: []}}]]"),
        );
        desk.run_order().exits(0);
    }
}

#[test]
fn on_responses_an_earlier_reply_goes_back_as_a_whole_item() {
    let desk = Desk::on("openai-responses", clerk);
    desk.run("run --scenario invoice").exits(0);
    let earlier = desk.server.requests()[1].history()[1].clone();
    assert_eq!((&earlier["type"], &earlier["content"][0]["type"]), (&json!("message"), &json!("output_text")));
}

#[test]
fn googles_wait_is_read_from_the_errors_body() {
    let busy = json!({"error": {"code": 429, "message": "Quota", "details": [{}, {"retryDelay": "300.5s"}]}});
    let desk = Desk::on("gemini", move |_| raw(429, busy.clone()));
    desk.run_order().exits(3).says("it asks for a wait of 300 s");
    assert_eq!(desk.asked(), 1);
}

#[test]
fn the_token_limit_has_the_name_that_its_api_and_model_take() {
    for (api, model, place) in [
        ("openai", "gpt-oss-20b", "/max_tokens"),
        ("openai", "o3-mini", "/max_completion_tokens"),
        ("openai-responses", "m", "/max_output_tokens"),
        ("anthropic", "m", "/max_tokens"),
        ("gemini", "m", "/generationConfig/maxOutputTokens"),
        ("gemini-interactions", "m", "/generation_config/max_output_tokens"),
    ] {
        let desk = Desk::on(api, clerk);
        desk.project.edit("pack.yaml", "fake-agent", model);
        desk.configure("max_tokens: 777");
        desk.run_order().exits(0);
        let sent = &desk.server.requests()[0];
        assert_eq!((sent.body.pointer(place), sent.text.matches(":777").count()), (Some(&json!(777)), 1), "{api}");
    }
}
