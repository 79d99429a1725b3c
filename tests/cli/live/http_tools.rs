//! Tools that are HTTP endpoints.

use super::*;
use crate::fake_provider::raw;

fn with_shop(arguments: Value, shop: fn(&Request) -> Answer) -> Desk {
    Desk::new(move |request| match request.path.starts_with("/orders") {
        true => shop(request),
        false if request.follows_a_call() => clerk(request),
        false => call("lookup", arguments.clone()),
    })
}

fn delivered(request: &Request) -> Answer {
    raw(200, json!({"order": {"status": "delivered", "seen": request.header("authorization")}}))
}

#[test]
fn a_get_is_encoded_recorded_without_its_token_and_replayed() {
    let desk = with_shop(json!({"id": "a/b ${FAKE_KEY}", "q": "x&y"}), delivered);
    let headers = "headers: {Authorization: 'Bearer ${SHOP}'}";
    desk.look_up_by(&format!("{{url: '${{FAKE_URL}}/orders/{{id}}', method: GET, {headers}, result: order}}"));
    desk.run_order().exits(3).says("SHOP is not set");
    desk.project.write(".env", "SHOP=shop-password");
    desk.run("record --scenario order").exits(0);
    let request = &desk.server.requests()[2];
    assert_eq!((&*request.method, &*request.path), ("GET", "/orders/a%2Fb%20%24%7BFAKE_KEY%7D?q=x%26y"));
    assert_eq!(request.header("authorization"), Some("Bearer shop-password"));
    let result: Value = serde_json::from_str(desk.server.requests()[3].last_text()).unwrap();
    assert_eq!(result, json!({"seen": "Bearer shop-password", "status": "delivered"}));
    assert!(!desk.project.read(ORDER_RECORDING).contains("shop-password"));
    desk.run_order().exits(0);
    desk.project.edit("pack.yaml", "/orders/", "/orders/v2/");
    desk.run_order().exits(1).says("the HTTP tool's request").says("differs in its URL");
    assert_eq!(desk.asked(), 4);
}

#[test]
fn a_post_is_sent_once_and_its_failure_goes_to_the_model() {
    let desk = with_shop(json!({"id": "A1"}), |_| raw(503, json!("Closed today.")));
    desk.look_up_by("{url: '${FAKE_URL}/orders', body: '{order: id}'}");
    desk.run_order().exits(1);
    let requests = desk.server.requests();
    assert_eq!((&*requests[1].method, &requests[1].body), ("POST", &json!({"order": "A1"})));
    assert_eq!(requests[2].last_text(), "Tool execution failed: HTTP 503: Closed today.");
}

#[test]
fn an_endpoint_that_does_not_answer_is_an_error() {
    let desk = with_shop(json!({}), |request| {
        std::thread::sleep(std::time::Duration::from_secs(30));
        delivered(request)
    });
    desk.look_up_by("{url: '${FAKE_URL}/orders', timeout: 50ms}");
    desk.run_order().exits(3).says("the tool `lookup` got no answer: it timed out");
}

#[test]
fn a_scripted_run_calls_the_endpoint_unless_it_is_offline() {
    let desk = with_shop(json!({}), delivered);
    desk.look_up_by("{url: '${FAKE_URL}/orders'}");
    desk.append(
        "scenarios/order.yaml",
        "    model:\n      - call: lookup\n      - say: '{{ last_result.order.status }}'\n",
    );
    desk.run_order().exits(0);
    desk.run("run --scenario order --offline").exits(3).says("--offline forbids the network");
    assert_eq!(desk.asked(), 1);
}

#[test]
fn a_body_on_a_get_is_a_load_error() {
    let desk = Desk::new(clerk);
    desk.look_up_by("{url: '${FAKE_URL}/orders', method: GET, body: id}");
    desk.run("run").exits(2).says("a GET request has no body");
}
