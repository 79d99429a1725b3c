//! Volatile and redacted text, in every sort of exchange.

use super::*;
use crate::fake_provider::raw;
use crate::support::events;

/// Its last word goes to an HTTP tool, and what comes back goes to the user, a persona and the judge.
fn relaying(masks: &str, user: &str, found: Value) -> Desk {
    let desk = Desk::new(move |request| match request.last_text() {
        _ if request.path.starts_with("/orders") => raw(200, json!({"asked": request.body["note"], "found": found})),
        material if is_judge(request) => say(json!({"score": 1, "reason": material}).to_string()),
        heard if request.system().contains("You play the user") => say(format!("You said:\n{heard}")),
        result if request.follows_a_call() => say(format!("I found this:\n{result}")),
        text if text.starts_with("You said") => say("Goodbye."),
        text => {
            let word = text.split_whitespace().last();
            call("lookup", json!({"id": word, "note": word}))
        }
    });
    desk.look_up_by("{url: '${FAKE_URL}/orders/{id}'}");
    desk.append("pack.yaml", &format!("clock: 2027-01-01T10:00:00Z\nrecordings: {masks}\n"));
    let scenario = format!(
        "turns:\n  - user: \"About\\n{user}\"\n    expect: [{{content_includes: '{user}'}}]\n  \
         - persona: {{goal: 'Ask about {user}', max_turns: 1}}\nexpect: [{{llm_judge_session: Is right}}]\n"
    );
    desk.project.write("scenarios/order.yaml", scenario);
    desk
}

#[test]
fn a_volatile_value_is_not_compared_and_is_carried_into_the_replies() {
    let desk = relaying(r"{volatile: '\b\d{4}-\d\d-\d\dT[\d:]+Z'}", "{{ now }}", json!("delivered"));
    desk.run("record --scenario order").exits(0);
    let later = "run --scenario order --deny-skips --clock 2031-05-05T12:30:00Z";
    desk.project.run(later).exits(0);
    let run = desk.first_run();
    assert_eq!(events(&run, "tool_call")[0]["arguments"]["id"], "2031-05-05T12:30:00Z");
    assert!(!run.to_string().contains("2027-01-01"), "{run}");
    desk.project.edit("pack.yaml", r"\b\d{4}", "nothing");
    desk.project.run(later).exits(1).says("stale");
}

const REDACT: &str = r"{redact: ['\b[a-z]+@example\.com', '\b\d{16}\b']}";

#[test]
fn redacted_text_is_nowhere_in_the_file_and_the_scenarios_own_is_put_back() {
    let found = json!({"owner": "line\nbobby@example.com", "card": 4111111111111111u64, "watchers": {"carol@example.com": true}});
    for (own, hidden) in [("annie@example.com", "annie"), ("5500000000000004", "550000")] {
        let desk = relaying(REDACT, own, found.clone());
        desk.run("record --scenario order").exits(0);
        assert!(desk.server.requests()[2].last_text().contains("bobby@example.com"), "the live model sees all");
        let recording = desk.project.read(ORDER_RECORDING);
        for secret in [hidden, "bobby", "carol", "411111"] {
            assert!(!recording.contains(secret), "{secret} is in {recording}");
        }
        for channel in ["model", "http", "persona", "judge"] {
            assert!(recording.contains(&format!(r#""with": "{channel}""#)), "{channel}");
        }
        desk.project.run("run --scenario order --deny-skips").exits(0);
        assert_eq!(events(&desk.first_run(), "tool_call")[0]["arguments"]["id"], own);
    }
}

#[test]
fn a_redacted_number_in_arguments_is_a_number_again_in_the_replay() {
    let card = json!({"card": 4111111111111111u64});
    let arguments = card.clone();
    let desk =
        Desk::new(move |request| if request.number == 1 { call("lookup", arguments.clone()) } else { clerk(request) });
    desk.append("pack.yaml", &format!("recordings: {REDACT}\n"));
    desk.project.edit("scenarios/order.yaml", "A1", "4111111111111111");
    desk.run("record --scenario order").exits(0);
    assert!(!desk.project.read(ORDER_RECORDING).contains("411111"));
    desk.run_order().exits(0);
    assert_eq!(events(&desk.first_run(), "tool_call")[0]["arguments"], card);
}

#[test]
fn a_recording_that_would_not_replay_is_not_written() {
    let desk = relaying(REDACT, "A1", json!("bobby@example.com"));
    desk.project.edit("scenarios/order.yaml", "content_includes: 'A1'", "content_includes: bobby");
    desk.run("record --scenario order").exits(1).says("passed live, but its new recording does not replay");
    assert!(!desk.project.path(ORDER_RECORDING).exists());
}

#[test]
fn redacted_text_is_found_behind_json_escapes() {
    let desk = relaying("{redact: ['Jos. \\S+ Ruiz/2']}", "A1", json!(r#"{"name": "Jos\u00e9 \ud83d\ude00 Ruiz\/2"}"#));
    desk.run("record --scenario order").exits(0);
    assert!(!desk.project.read(ORDER_RECORDING).contains("Ruiz"));
}

#[test]
fn a_new_redact_pattern_makes_a_recording_that_holds_such_text_stale() {
    let desk = Desk::new(|_| say("It was delivered to bobby@example.com."));
    desk.run("record --scenario order").exits(0);
    desk.append("pack.yaml", &format!("recordings: {REDACT}\n"));
    desk.run_order().exits(1).says("now hides");
    desk.run("record --stale --scenario order").exits(0);
    assert!(!desk.project.read(ORDER_RECORDING).contains("bobby"));
}
