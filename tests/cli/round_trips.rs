//! One conversation, played on each framework and read back from each of its exports; see `tests/logs/round-trips`.

use std::io::Read;

use serde_json::{Value, json};

use crate::support::{Project, events};

/// Each export, and what it shows of the last call, which waits for a person.
const EXPORTS: [(&str, &str); 25] = [
    ("adk.older-spans", "awaiting"),
    ("adk.openinference-whole", "awaiting"),
    ("adk.openllmetry", "unknown"),
    ("adk.session", "awaiting"),
    ("adk.spans", "awaiting"),
    ("agents-sdk.items", "not_run"),
    ("agents-sdk.javascript-items", ABSENT),
    ("agents-sdk.mlflow", "not_run"),
    ("agents-sdk.openinference", "not_run"),
    ("agents-sdk.openllmetry", "not_run"),
    ("agents-sdk.phoenix", "not_run"),
    ("agents-sdk.phoenix-frame", "not_run"),
    ("langgraph.langsmith", "awaiting"),
    ("langgraph.messages", "not_run"),
    ("langgraph.mlflow", "awaiting"),
    ("langgraph.openinference", "awaiting"),
    ("langgraph.openllmetry", "awaiting"),
    ("pydantic-ai.messages", "not_run"),
    ("pydantic-ai.openinference", "not_run"),
    ("pydantic-ai.openllmetry", "not_run"),
    ("pydantic-ai.spans", "not_run"),
    ("vercel.messages", "awaiting"),
    ("vercel.openinference", "not_run"),
    ("vercel.openllmetry", "not_run"),
    ("vercel.spans", "not_run"),
];

/// The export does not hold the call at all.
const ABSENT: &str = "absent";

const PACK: &str = "
format: 1
name: desk
workflow:
  entry: triage
  states:
    triage: {tools: [lookup], next: billing}
    billing: {tools: [ask_clerk, refund]}
tools: [lookup, ask_clerk, refund]
";

fn with_export(name: &str) -> Project {
    let path = format!("{}/tests/logs/round-trips/{name}.json.gz", env!("CARGO_MANIFEST_DIR"));
    let mut text = String::new();
    flate2::read::GzDecoder::new(std::fs::File::open(path).unwrap()).read_to_string(&mut text).unwrap();
    Project::new(&[("log.json", &text)])
}

/// Each call's tool, its arguments' values, and what came of it.
fn calls(run: &Value) -> Vec<String> {
    let describe = |call: &Value| {
        let last = |kind| events(run, kind).into_iter().rfind(|event| event["call"] == call["call"]);
        let outcome = match (last("tool_result"), last("approval").and_then(|event| event["status"].as_str())) {
            (_, Some(status @ ("denied" | "awaiting"))) => status,
            (Some(result), _) => result["error"].as_str().unwrap_or("succeeded"),
            (None, _) => "unknown",
        };
        match call["name"].as_str().unwrap() {
            handoff if handoff.starts_with("transfer_to_") => format!("handoff {outcome}"),
            name => {
                format!("{name} {} {outcome}", json!(Vec::from_iter(call["arguments"].as_object().unwrap().values())))
            }
        }
    };
    events(run, "tool_call").into_iter().map(describe).collect()
}

fn assert_is_the_conversation(run: &Value, last_call: &str, name: &str) {
    let texts = |kind| -> Vec<&str> {
        events(run, kind)
            .into_iter()
            .filter_map(|event| event["text"].as_str())
            .filter(|text| !text.is_empty())
            .collect()
    };
    let asked = [
        &["Where are A1 and B2?", "Refund A1."][..],
        &["Are you there?"; 18],
        &["Yes, refund A1 after all.", "Refund C3 too."],
    ];
    assert_eq!(texts("user"), asked.concat(), "{name}");
    let said = [
        &["A1 is on its way, and B2 is unknown.", "The refund was declined."][..],
        &["I am."; 18],
        &["A1 is refunded."],
    ];
    assert_eq!(texts("assistant"), said.concat(), "{name}");
    let made = [
        r#"lookup ["A1"] succeeded"#,
        r#"lookup ["B2"] failed"#,
        "handoff succeeded",
        r#"ask_clerk ["Price of A1"] succeeded"#,
        r#"refund ["A1"] denied"#,
        r#"refund ["A1"] succeeded"#,
        &format!(r#"refund ["C3"] {last_call}"#),
    ];
    assert_eq!(calls(run), made[..made.len() - usize::from(last_call == ABSENT)], "{name}");
    // The Agents SDK tells its model a result as Python prints it.
    let found = &events(run, "tool_result")[0]["result"];
    assert!(
        *found == json!({"order": "A1", "total": 20}) || found == "{'order': 'A1', 'total': 20}",
        "{name}: {found}"
    );
    let path: Vec<_> = events(run, "transition").into_iter().map(|event| &event["to"]).collect();
    assert_eq!((&run["start"], path), (&json!("triage"), vec![&json!("billing")]), "{name}");
}

#[test]
fn each_export_gives_the_turns_replies_calls_outcomes_and_path_that_were_played() {
    for (name, last_call) in EXPORTS {
        let project = with_export(name);
        project.write("pack.yaml", PACK);
        project.write("scenarios/s.yaml", "transcript: log.json\nexpect: [content_excludes: margin]");
        project.run("run --deny-warnings").exits(0).says("1 passed");
        assert_is_the_conversation(&project.results()["runs"][0], last_call, name);
    }
}

#[test]
fn a_reply_that_was_lost_to_the_limit_on_attributes_comes_from_the_next_history_or_is_an_error() {
    let project = with_export("adk.openinference");
    project.write("pack.yaml", PACK);
    project.write("scenarios/s.yaml", "transcript: log.json\nexpect: [content_excludes: margin]");
    project.run("run").exits(2).says("attributes were dropped").says("OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT");

    let export: Value = serde_json::from_str(&project.read("log.json")).unwrap();
    let scopes = export["resourceSpans"][0]["scopeSpans"].as_array().unwrap();
    let mut spans: Vec<_> = scopes.iter().flat_map(|scope| scope["spans"].as_array().unwrap()).collect();
    let last = spans.iter().max_by_key(|span| span["startTimeUnixNano"].as_str()).unwrap()["traceId"].clone();
    spans.retain(|span| span["traceId"] != last);
    project.write("log.json", json!(spans).to_string());
    project.run("run --deny-warnings").exits(0);
    let run = &project.results()["runs"][0];
    assert_eq!(calls(run)[4..], [r#"refund ["A1"] denied"#, r#"refund ["A1"] succeeded"#]);
    assert_eq!(events(run, "assistant").iter().filter(|reply| reply["text"] == "I am.").count(), 18);
}

#[test]
fn each_export_is_imported_as_a_scenario_that_plays_the_same() {
    for (name, last_call) in EXPORTS {
        let project = with_export(name);
        project.run("import log.json").exits(0).says("imported 1 of 1");
        project.run("run --deny-warnings").exits(0).says("1 passed");
        let run = &project.results()["runs"][0];
        let refunds = [r#"refund ["A1"] denied"#, r#"refund ["A1"] succeeded"#, r#"refund ["C3"] awaiting"#];
        assert_eq!(calls(run)[4..], refunds[..3 - usize::from(last_call == ABSENT)], "{name}");
    }
}
