//! PromptArena's memory, its `replay` provider and Evals over its session recordings.

use runthrough_results::Verdict;
use serde_json::{Value, json};

use crate::support::{Fixture, arena, arena_turn};

fn with_memory(calls: &[(&str, Value)], assertion: &str) -> Fixture {
    let calls: Vec<_> = calls
        .iter()
        .map(|(tool, arguments)| json!({"name": format!("memory__{tool}"), "arguments": arguments}))
        .collect();
    arena_turn(assertion, &format!("1: {}, 2: ok", json!({"tool_calls": calls})))
        .append("arena.yaml", "  memory: {enabled: true}")
        .append(
            "case.yaml",
            "\n  trials: 2\n  seed_memories: [{content: Likes green Tea, type: taste, confidence: 0.5}]",
        )
}

const RECALLS_TEA: &str = "{type: tool_result_includes, params: {tool: memory__recall, patterns: [green Tea]}}";

#[test]
fn a_seed_is_recalled_by_a_part_of_its_content_unless_it_was_forgotten() {
    let recall = ("recall", json!({"query": "GREEN tea"}));
    with_memory(std::slice::from_ref(&recall), RECALLS_TEA).run().passes_cleanly();
    with_memory(&[("forget", json!({"memory_id": "mem_1"})), recall], RECALLS_TEA).run().fails("tool_result_includes");
}

#[test]
fn each_run_has_its_own_memories_and_ids() {
    let calls = [
        ("remember", json!({"content": "Has a cat", "category": "pets", "age": 3})),
        ("list", json!({"offset": 1})),
        ("recall", json!({"query": "", "min_confidence": 0.6})),
        ("recall", json!({"query": "cat", "types": ["taste"]})),
    ];
    let ran = with_memory(&calls, "type: no_tool_errors").run().passes_cleanly();
    let results = ran.each("tool_result", "result");
    assert_eq!(results[0], json!({"id": "mem_2", "status": "remembered"}));
    assert_eq!(
        results[1]["memories"][0]["metadata"],
        json!({"age": 3, "consent_category": "pets", "provenance": "user_requested"})
    );
    assert_eq!((&results[2]["count"], &results[3]), (&json!(1), &json!({"count": 0, "memories": []})));
    assert_eq!(ran.json["runs"][0]["session"]["store"], ran.json["runs"][1]["session"]["store"]);
}

#[test]
fn memory_that_is_switched_off_has_no_tools_and_its_seeds_get_a_warning() {
    let off = with_memory(&[("list", json!({}))], "type: no_tool_errors").edit(
        "arena.yaml",
        "enabled: true",
        "enabled: false",
    );
    off.run().fails("no_tool_errors").says("does not switch `memory` on");
    with_memory(&[], "type: no_tool_errors")
        .edit("case.yaml", "Likes green Tea", "''")
        .is_refused(&["cannot be empty"]);
}

fn events() -> Vec<Value> {
    let created = |data| json!({"type": "message.created", "data": data});
    vec![
        created(json!({"role": "user", "content": "Find 7"})),
        created(
            json!({"Role": "assistant", "Content": "", "ToolCalls": [{"ID": "c1", "Name": "find", "Args": "{\"id\": 7}"}]}),
        ),
        json!({"type": "provider.call.completed", "data": {"InputTokens": 30, "OutputTokens": 5, "Cost": 0.25}}),
        created(json!({"role": "tool", "content": "found", "ToolResult": {"id": "c1", "name": "find"}})),
        created(json!({"role": "assistant", "content": "Found it."})),
        created(json!({"role": "user", "content": "Bye"})),
        created(json!({"role": "assistant", "content": "Goodbye."})),
    ]
}

fn forms() -> [String; 3] {
    let lines =
        |wrap: fn(&Value) -> Value| events().iter().map(|event| format!("{}\n", wrap(event))).collect::<String>();
    [
        json!({"metadata": {"version": "1.0"}, "events": events()}).to_string(),
        format!(
            "{}\n{}",
            json!({"type": "metadata", "metadata": {}}),
            lines(|event| json!({"type": "event", "event": event}))
        ),
        lines(|event| json!({"seq": 1, "event": event})),
    ]
}

fn replayed(messages: &[&str], wanted: &str) -> Fixture {
    let turns: Vec<_> = messages.iter().map(|content| json!({"role": "user", "content": content})).collect();
    let closing = format!("conversation_assertions: [{{type: content_includes, params: {{patterns: [{wanted}]}}}}]");
    arena(&format!("turns: {}\n{closing}\ntrials: 2", json!(turns)), "")
        .edit(
            "arena.yaml",
            "type: mock, model: small, additional_config: {mock_config: mock.yaml}",
            "type: replay, additional_config: {recording: s.recording.json}",
        )
        .file("s.recording.json", &forms()[0])
}

#[test]
fn a_replay_provider_gives_each_run_the_recorded_replies_in_order() {
    for form in forms() {
        let ran = replayed(&["a", "b"], "Goodbye").file("s.recording.json", &form).run().passes_cleanly();
        assert_eq!(ran.each("tool_result", "result"), json!([{"found": true}]));
        assert_eq!(ran.results.runs[1].usage.cost_usd, Some(0.25));
    }
    replayed(&["a"], "Goodbye").run().fails("Found it.");
    replayed(&["a", "b", "c"], "Goodbye").run().breaks("the recording has only 3 messages");
    replayed(&["Bye"], "Goodbye")
        .edit("arena.yaml", "{recording:", "{match: content, recording:")
        .run()
        .passes_cleanly();
}

#[test]
fn a_recording_is_found_from_a_folder_above_and_must_hold_a_reply() {
    let moved = replayed(&["a"], "Found").edit("arena.yaml", "s.recording.json", "examples/s.recording.json");
    moved.clone().file("../../examples/s.recording.json", &forms()[0]).run().passes_cleanly();
    moved.is_refused(&["cannot read examples/s.recording.json"]);
    replayed(&["a"], "Found")
        .file("s.recording.json", &json!({"events": [events()[0]]}).to_string())
        .is_refused(&["and a reply"]);
}

#[test]
fn an_eval_checks_each_session_recording_that_its_glob_finds() {
    let message = |role, content| json!({"type": "message", "message": {"role": role, "content": content}});
    let other_shape =
        json!({"metadata": {}, "events": [message("user", "Hi"), {"type": "note"}, message("assistant", "No idea.")]});
    let eval = "eval_specs: {past: {recording: {path: 'logs/*.recording.json', type: session}, conversation_assertions: [{type: tools_called, params: {tools: [find]}}]}}";
    let suite = arena("", "").edit("arena.yaml", "scenarios: [{file: case.yaml}]", eval).file("mock.yaml", "{}");
    suite.is_refused(&["no file matches"]);
    let ran = suite
        .file("logs/a.recording.json", &forms()[0])
        .file("logs/b.recording.json", &other_shape.to_string())
        .run()
        .fails("logs/b");
    assert_eq!(ran.results.runs.iter().map(|run| run.verdict).collect::<Vec<_>>(), [Verdict::Passed, Verdict::Failed]);
}
