//! Logs that the libraries themselves wrote, of one conversation; see `tests/logs/writers`.

use serde_json::{Value, json};

use crate::support::{Project, events};

/// Each file, with the number of its calls.
pub const LOGS: [(&str, usize); 18] = [
    ("adk.json", 3),
    ("anthropic.json", 2),
    ("bedrock.json", 2),
    ("fine-tuning.jsonl", 2),
    ("gemini.json", 2),
    ("langchain-dict.json", 2),
    ("langchain-dumps.json", 2),
    ("langchain.json", 2),
    ("openai.json", 2),
    ("otel-console.json", 2),
    ("otel-indexed.json", 2),
    ("otel-jaeger.json", 2),
    ("otel-openinference.json", 2),
    ("otel-otlp.json", 2),
    ("pydantic-ai.json", 2),
    ("responses.json", 3),
    ("vercel-ui.json", 2),
    ("vercel.json", 2),
];

fn checking(pack: &str, scenario: &str) -> Project {
    let project = Project::copy_of("tests/logs");
    project.write("pack.yaml", format!("format: 1\nname: p\n{pack}"));
    project.write("scenarios/s.yaml", scenario);
    project
}

/// What was said, what was called and what failed.
pub fn assert_is_the_conversation(run: &Value, calls: usize, file: &str) {
    let texts = |kind| {
        events(run, kind).into_iter().map(|event| &event["text"]).filter(|text| **text != "").collect::<Vec<_>>()
    };
    assert_eq!(texts("user"), ["Please refund A1.", "Thank you."], "{file}");
    assert_eq!(texts("assistant"), ["You have been refunded.", "You are welcome."], "{file}");
    let (made, results) = (events(run, "tool_call"), events(run, "tool_result"));
    assert_eq!((made.len(), results.len()), (calls, calls), "{file}");
    assert_eq!(made[calls - 1]["arguments"], json!({"order": "A1"}), "{file}");
    assert!(results[calls - 2]["result"].to_string().contains("total"), "{file}");
    let failed: Vec<_> =
        results.iter().filter(|result| result["error"] == "failed").map(|result| &result["name"]).collect();
    assert_eq!(failed, ["refund"], "{file}");
}

#[test]
fn each_format_gives_the_same_messages_calls_and_failure() {
    let project = checking("", "transcript: {files: '*.json*'}\nexpect: [tools_called: lookup]");
    project.run("run --deny-warnings").exits(0).says("18 passed");
    for (run, (file, calls)) in project.results()["runs"].as_array().unwrap().iter().zip(LOGS) {
        assert_eq!(run["scenario"], format!("s/{file}"));
        assert_is_the_conversation(run, calls, file);
    }
    project.run("run --scenario s").exits(0).says("18 passed");
    project.run("run --scenario s/adk.json").exits(0).says("1 passed");

    project.run("run --out first").exits(0);
    project.write("scenarios/s.yaml", "transcript: first/results.json\nexpect: [tool_failed: refund]");
    project.run("run").exits(0).says("18 passed");
}

#[test]
fn agents_and_handoffs_are_the_path() {
    let workflow = |triage: &str| {
        format!(
            "workflow: {{entry: Triage, states: {{Triage: {triage}, refunds: {{tools: [lookup, refund]}}}}}}\ntools: [lookup, refund]"
        )
    };
    let scenario = "transcript: {files: [adk.json, responses.json]}\nexpect: [path_is: [Triage, refunds]]";
    checking(&workflow("{next: refunds}"), scenario)
        .run("run --min-coverage 100 --deny-warnings")
        .exits(0)
        .says("2 passed");
    checking(&workflow("{}"), scenario).run("run").exits(1).says("0 passed, 2 failed").says("does not allow");
    let strict = workflow("{next: refunds}").replace("{tools: [lookup, refund]}", "{tools: [lookup]}");
    checking(&strict, scenario).run("run").exits(1).says("0 passed, 2 failed").says("not among the `tools`");
}

fn chat(tools: &[&str]) -> Value {
    let call = |name: &&str| {
        [
            json!({"role": "assistant", "function_call": {"name": name, "arguments": "{}"}}),
            json!({"role": "function", "name": name, "content": "ok"}),
        ]
    };
    let user = json!({"role": "user", "content": "Hi"});
    std::iter::once(user)
        .chain(tools.iter().flat_map(call))
        .chain([json!({"role": "assistant", "content": "Done"})])
        .collect()
}

#[test]
fn every_report_counts_the_conversations_that_broke_each_rule() {
    let pack =
        "invariants: [{name: look first, tool: refund, only_after: lookup}, {name: idle, tool: wipe, at_most: 1}]";
    let project = checking(pack, "transcript: day.jsonl\nexpect: [tools_called: refund]");
    let lines = [&["lookup", "refund"][..], &["refund"], &[], &["refund", "lookup"]]
        .map(|tools| json!({"messages": chat(tools)}).to_string());
    project.write("day.jsonl", format!("\u{feff}{}\r\n\r\n{{\"messages\": [", lines.join("\r\n")));
    let finished =
        project.run("run --formats json,junit,markdown,html").exits(1).says("1 passed, 3 failed, 1 could not finish");
    let finished = finished.says("day.jsonl:6").says("not valid JSON").says("never put to the test");
    for report in
        [finished.text, project.read("out/junit.xml"), project.read("out/results.md"), project.read("out/report.html")]
    {
        assert!(report.contains("broken in 2 of 4 conversations") && report.contains("broken in 1 of 4"), "{report}");
    }
    let rule = &project.results()["rules"][0];
    assert_eq!(
        rule["broken_by"],
        json!(["p/s/day.jsonl:2/transcript/replayed/1", "p/s/day.jsonl:4/transcript/replayed/1"])
    );
}

#[test]
fn logs_of_one_task_are_its_trials() {
    let scenario = |task: u8| {
        format!(
            "transcript: {{files: runs.json, select: '[?task == `{task}`].traj'}}\ntrial_of: task-{task}\nmin_pass_rate: 0.5\nexpect: [tools_called: refund]"
        )
    };
    let project = checking("", &scenario(1));
    project.write("scenarios/t.yaml", scenario(2));
    let runs = [(1, &["refund"][..]), (1, &[]), (2, &["refund"]), (2, &["refund"])];
    project.write("runs.json", json!(runs.map(|(task, tools)| json!({"task": task, "traj": chat(tools)}))).to_string());
    project
        .run("run")
        .exits(0)
        .says("task-1 [transcript, replayed]: 1 of 2")
        .says("mean of 2 tasks: pass^1 0.75, pass^2 0.50");
    project.edit("scenarios/s.yaml", "0.5", "0.6");
    project.run("run").exits(1);
}

#[test]
fn a_file_that_is_not_understood_gets_one_message() {
    let silent_span = json!([{"name": "chat", "traceId": "t", "attributes": {"gen_ai.operation.name": "chat"}}]);
    for (content, select, reason) in [
        (json!(vec![json!({"reward": 1, "traj": chat(&[])}); 50]), "", "try `select: '[].traj'`"),
        (json!([1, 2, 3]), "", "a list of 3 items"),
        (json!([{"traj": chat(&[])}]), ", select: '[].trajectory'", "finds no conversation"),
        (json!(vec![json!([{"role": "user", "msg": "Hi"}]); 50]), "", "the key `msg`"),
        (silent_span, "", "does not hold the model's reply"),
    ] {
        let project = checking("", &format!("transcript: {{files: odd.json{select}}}\nexpect: [content_excludes: x]"));
        project.write("odd.json", content.to_string());
        let finished = project.run("run").exits(2).says(reason).says("odd.json:1");
        assert_eq!(finished.text.matches("error:").count(), 1, "{}", finished.text);
    }
    checking("", "transcript: none/*.json\nexpect: [content_excludes: x]").run("run").exits(2).says("no file matches");
}

fn never_refunding(file: &str, text: impl ToString, select: &str) -> crate::support::Finished {
    let select = if select.is_empty() { String::new() } else { format!(", select: '{select}'") };
    let scenario = format!("transcript: {{files: {file}{select}}}\nexpect: [tools_not_called: refund]");
    let files = [("pack.yaml", "format: 1\nname: p"), ("scenarios/s.yaml", &scenario), (file, &text.to_string())];
    Project::new(&files).run("run --deny-warnings")
}

#[test]
fn a_record_in_which_select_finds_nothing_is_not_dropped() {
    let records = json!([{"traj": chat(&[])}, {"trajectory": chat(&["refund"])}]);
    never_refunding("a.json", &records, "[].traj").exits(3).says("1 passed").says("finds nothing in this record");
    never_refunding("a.json", json!({"all": records}), "all[*].traj").exits(3);
    never_refunding("a.json", &records, "[?traj].traj").exits(0).says("1 passed");
}

#[test]
fn one_select_serves_json_lines_of_any_length() {
    let line = json!({"traj": chat(&["refund"])});
    for select in ["[].traj", "traj", "[traj]"] {
        never_refunding("a.jsonl", &line, select).exits(1).says("1 failed");
        never_refunding("a.jsonl", format!("{line}\n{line}\n"), select).exits(1).says("2 failed");
    }
    let line =
        json!({"messages": [{"role": "user", "content": "Hi"}], "response": {"role": "assistant", "content": "Yes"}});
    never_refunding("a.jsonl", format!("{line}\n{line}\n"), "[[messages, [response]][]]").exits(0).says("2 passed");
    never_refunding("a.jsonl", "\n", "").exits(2).says("the file is empty");
}

#[test]
fn a_part_of_the_conversation_beside_its_messages_is_refused_by_name() {
    let call = json!({"type": "tool_use", "id": "t", "name": "refund", "input": {}});
    let parts = [
        ("candidates", json!([{"content": {"role": "model", "parts": [{"functionCall": {"name": "refund"}}]}}])),
        ("message", json!({"role": "assistant", "content": "Refunded."})),
        ("content", json!([call])),
        ("final_output", json!("Refunded.")),
        ("intermediate_steps", json!([[{"tool": "refund"}, "paid"]])),
        ("later", chat(&["refund"])),
    ];
    for (key, part) in parts {
        let named = format!("`{key}` stands beside");
        never_refunding("a.json", json!({"messages": chat(&[]), key: part}), "").exits(2).says(&named);
        never_refunding("a.json", json!({"session": {"messages": chat(&[])}, key: part}), "").exits(2).says(&named);
    }
    let runs = json!({"runs": [{"messages": chat(&[])}], "failed": [{"messages": chat(&["refund"])}]});
    never_refunding("a.json", runs, "").exits(2).says("`failed` stands beside `runs`");
    let notes =
        json!({"messages": chat(&[]), "message": "ok", "people": [{"role": "user", "name": "Ada"}], "score": 1});
    never_refunding("a.json", notes, "").exits(0);
}

#[test]
fn messages_that_name_several_conversations_are_split() {
    let tagged = |tools: &[&str], id: &str| {
        let mut messages = chat(tools).as_array().unwrap().clone();
        messages.iter_mut().for_each(|message| message["session_id"] = id.into());
        messages
    };
    let (first, second) = (tagged(&["lookup"], "A"), tagged(&["refund"], "B"));
    let lines: String = first.iter().zip(&second).map(|(first, second)| format!("{first}\n{second}\n")).collect();
    never_refunding("a.jsonl", lines, "").exits(1).says("1 passed, 1 failed").says("a.jsonl:B");
}

#[test]
fn a_span_with_messages_counts_whatever_its_operation() {
    let span = |trace: &str, operation: &str, reply: Value| {
        let input = json!([{"role": "user", "parts": [{"type": "text", "content": "Hi"}]}]).to_string();
        let output = json!([{"role": "assistant", "parts": [reply]}]).to_string();
        json!({"name": operation, "trace_id": trace, "span_id": operation, "attributes": {
            "gen_ai.operation.name": operation, "gen_ai.input.messages": input, "gen_ai.output.messages": output}})
    };
    let (words, call) =
        (json!({"type": "text", "content": "Hello"}), json!({"type": "tool_call", "name": "refund", "arguments": {}}));
    for operation in ["invoke_agent", "responses"] {
        let spans = json!([span("1", "chat", words.clone()), span("2", operation, call.clone())]);
        never_refunding("a.json", spans, "").exits(1).says("1 passed, 1 failed");
    }
}

#[test]
fn two_stars_enter_a_dot_folder_and_a_user_may_leave_before_any_reply() {
    let scenario = "transcript: 'logs/**/*.json'\nexpect: [tools_not_called: refund]";
    let project = Project::new(&[("pack.yaml", "format: 1\nname: p"), ("scenarios/s.yaml", scenario)]);
    project.write("logs/left.json", json!([{"role": "user", "content": "Hello?"}]).to_string());
    project.write("logs/.old/a.json", chat(&["refund"]).to_string());
    project.run("run").exits(1).says("1 passed, 1 failed").says(".old/a.json");
}

#[test]
fn a_conversation_in_which_a_tool_ran_is_no_side_request() {
    let pack = "format: 1\nname: p\nside_requests: [{for: {messages: {$contains: {text: Hi}}}, say: Safe}]";
    let scenario = "transcript: a.json\nexpect: [tools_not_called: refund]";
    let log = chat(&["refund"]).to_string();
    Project::new(&[("pack.yaml", pack), ("scenarios/s.yaml", scenario), ("a.json", &log)]).run("run").exits(1);
}
