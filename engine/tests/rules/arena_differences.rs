//! Where PromptArena ignores input or cannot fail, Runthrough does not. `docs/promptarena.md` lists these.

use insta::assert_snapshot;
use serde_json::json;

use crate::arena_runs::self_play;
use crate::support::{Fixture, arena, arena_turn, messages, transition};

const FINDS_TWICE: &str = "1: {tool_calls: [{name: find, arguments: {id: 1}}]}, \
                           2: {tool_calls: [{name: find, arguments: {id: 2}}]}, 3: It is Free. Really.";
const SPEAKS: &str = "{type: min_length, params: {min: 1}}";

fn sound() -> Fixture {
    arena_turn(SPEAKS, FINDS_TWICE)
}

#[test]
fn options_that_upstream_misreads_do_what_their_author_meant() {
    for (kind, holding, failing) in [
        ("max_sentences", "max_sentences: 2", "max_sentences: 1"),
        ("cost_budget", "max_total_tokens: 999", "max_total_tokens: 9"),
        ("contains", "patterns: [Free], case_sensitive: true", "patterns: [free], case_sensitive: true"),
        ("banned_words", "words: [cheap]", "words: [free]"),
        ("content_excludes", "patterns: cheap", "patterns: free"),
        ("required_fields", "required_fields: [free]", "required_fields: [total]"),
        ("tool_efficiency", "max_calls: 2", "max_calls: 1"),
        ("tool_called", "tool_name: find", "tool_name: erase"),
        ("tool_call_count", "tool_name: find, min_calls: 2", "tool_name: find, min_calls: 3"),
        ("tool_calls_with_args", "args: {id: null}", "args: {id: 1}"),
        (
            "invariant_fields_preserved",
            "tool: find, fields: [id], min_score: 0, max_score: 0.5",
            "tool: find, fields: [id]",
        ),
    ] {
        let run = |params| arena_turn(&format!("{{type: {kind}, params: {{{params}}}}}"), FINDS_TWICE).run();
        assert_eq!(run(holding).passes().text, "", "{kind}");
        run(failing).fails(kind);
    }
    assert_snapshot!(messages());
}

#[test]
fn a_budget_a_round_limit_or_a_call_limit_fails_the_run() {
    for limit in ["max_rounds", "max_tool_calls_per_turn", "max_total_tool_calls"] {
        sound().append("case.yaml", &format!("  tool_policy: {{{limit}: 1}}")).run().fails(limit);
        sound().append("case.yaml", &format!("  tool_policy: {{{limit}: 0}}")).run().passes();
    }
    let suite = arena_turn(SPEAKS, &format!("1: {0}, 2: {0}, 3: ok", transition("Again"))).with_arena_workflow();
    suite.append("arena.yaml", "    engine: {budget: {max_total_visits: 2}}").run().fails("open -[Again]-> open");
    assert_snapshot!(messages());
}

#[test]
fn a_refused_transition_is_no_successful_call() {
    let check = "{type: tools_called, params: {tools: [workflow__transition]}}";
    let ran = arena_turn(check, &format!("1: {}, 2: ok", transition("Finish"))).with_arena_workflow().run();
    assert_eq!(ran.fails("`open` has no event `Finish`").each("transition_refused", "event"), json!(["Finish"]));
    assert_snapshot!(messages());
}

#[test]
fn tool_access_is_checked_in_the_state_of_each_call() {
    let replies = format!("1: {{tool_calls: [name: find]}}, 2: {}, 3: ok", transition("Pass"));
    let run = |state| {
        let check = format!("{{type: workflow_tool_access, params: {{rules: [{{state: {state}, allowed: []}}]}}}}");
        arena_turn(&check, &replies).with_arena_workflow().run()
    };
    run("second").passes();
    run("open").fails("`find` was called in open");
    assert_snapshot!(messages());
}

#[test]
fn an_unknown_param_is_flagged_and_is_an_error_if_nothing_is_left_to_check() {
    let excluding = |params| arena_turn(&format!("{{type: content_excludes, params: {{{params}}}}}"), "1: ok");
    excluding("patterns: [free], mode: exact").run().is_flagged("unknown param `mode`");
    excluding("pattern: free").is_refused(&["leaves it nothing to check", "case.yaml:6:"]);
    assert_snapshot!(messages());
}

#[test]
fn a_missing_file_an_unknown_target_or_a_broken_schema_does_not_load() {
    sound().edit("arena.yaml", "mock.yaml", "mocks.yaml").is_refused(&["mocks.yaml", "arena.yaml:16:"]);
    sound()
        .with_arena_workflow()
        .edit("arena.yaml", "Finish: done", "Finish: don")
        .is_refused(&["unknown state `don`"]);
    arena_turn("{type: json_schema, params: {schema: {type: thing}}}", "1: ok").is_refused(&["case.yaml:6:"]);
    sound().edit("case.yaml", "task_type: help", "task_type: hlep").is_refused(&["did you mean `help`?"]);
    arena_turn("type: contians", "1: ok").is_refused(&["unknown assertion type"]);
    assert_snapshot!(messages());
}

#[test]
fn an_agent_with_no_mock_entry_ends_the_run_as_an_error() {
    let suite = arena_turn(SPEAKS, "1: {tool_calls: [name: find]}");
    suite.run().breaks("mock.yaml has no entry 2 for `case`");
    suite.append("mock.yaml", "defaultResponse: ok").run().passes();
    assert_snapshot!(messages());
}

#[test]
fn a_persona_with_no_mock_entry_says_the_stock_line_with_a_warning() {
    let ran = self_play("turns: 1", "").run().warns("no line for the persona `shopper`");
    assert_eq!(ran.each("user", "text"), json!(["Mock response for provider actor model side"]));
    assert_snapshot!(messages());
}

#[test]
fn input_with_no_effect_gets_a_warning() {
    assert_eq!(sound().run().passes().text, "");
    for (path, line, key) in [
        ("arena.yaml", "deploy: {provider: cloud}", "deploy"),
        ("arena.yaml", "agents: {entry: help}", "agents"),
        ("arena.yaml", "defaults: {fail_on: [error]}", "fail_on"),
        ("case.yaml", "constraints: {tone: calm}", "constraints"),
    ] {
        sound().append(path, &format!("  {line}")).run().warns(&format!("`{key}` has no effect on a run"));
    }
    arena_turn(SPEAKS, "1: ok, 2: spare").run().warns("leaves mock entries unused: 2");
    sound().append("mock.yaml", "  gone: {turns: {1: ok}}").run().warns("no scenario is named `gone`");
    arena_turn("{type: latency_budget, params: {max_ms: 5}}", "1: ok").run().warns("cannot fail");
    assert_snapshot!(messages());
}

#[test]
fn a_tool_that_is_unknown_or_not_allowed_is_reported() {
    let ran = arena_turn(SPEAKS, "1: {tool_calls: [name: erase]}, 2: ok").run().warns("does not offer it");
    assert_eq!(ran.each("tool_result", "error"), json!([null]));
    arena_turn("{type: tools_not_called, params: {tools: [erace]}}", "1: ok").run().is_flagged("did you mean `erase`?");
    let chaos = "role: user, chaos: {tool_failures: [{tool: fnid, mode: error}]}";
    sound().edit("case.yaml", "role: user", chaos).run().is_flagged("unknown tool `fnid`");
    let suite = sound().append("arena.yaml", "  skills: [path: skills]");
    suite.file("skills/a/SKILL.md", "---\nname: a\nallowed-tools: shred\n---\nGo.").run().warns("unknown tool `shred`");
    assert_snapshot!(messages());
}

#[test]
fn a_feature_that_is_lacking_is_named_and_makes_its_scenario_an_error() {
    let media = "turns: [{role: user, parts: [{type: image, media: {url: a.png}}]}]";
    for (suite, feature) in [
        (sound().append("case.yaml", "  duplex: {timeout: 5s}"), "voice"),
        (arena(media, "1: ok"), "media"),
        (
            sound().append("arena.yaml", "  mcp_servers: [{name: files, source: docker, scope: run}]"),
            "a provisioned MCP server",
        ),
    ] {
        suite.run().breaks(&format!("this scenario needs {feature}"));
    }
    assert_snapshot!(messages());
}

#[test]
fn an_unmet_when_skips_a_closing_assertion() {
    let closing = "  conversation_assertions: [{type: no_tool_errors, when: {tool_called: erase}}]";
    let ran = sound().append("case.yaml", closing).run().passes();
    assert_eq!(ran.each("assertion", "verdict"), json!(["passed", "skipped"]));
}

#[test]
fn a_prompt_is_filled_in_as_far_as_it_can_be_also_in_a_workflow() {
    let prompt = "system_template: '{{shop}}|{{rules}}|{{spare}}|{{workflow_context}}|{{lost}}'
      variables: [{name: spare, required: false}]
      fragments: [{name: rules, path: rules.txt}]";
    let suite = arena_turn(SPEAKS, &format!("1: {}, 2: ok", transition("Again"))).with_arena_workflow();
    let suite = suite.edit("arena.yaml", "system_template: Help.", prompt).file("rules.txt", "Be kind.");
    let ran = suite.append("case.yaml", "  variables: {shop: A}").run().warns("`{{lost}}`");
    assert_eq!(ran.prompts(), ["A|Be kind.|||{{lost}}", "A|Be kind.||note|{{lost}}"]);
    assert_snapshot!(messages());
}

#[test]
fn of_two_transitions_in_one_round_the_last_is_taken() {
    let call = |event| format!("{{name: workflow__transition, arguments: {{event: {event}, context: note}}}}");
    let checks = "{type: path_is, params: {path: [open, second]}}, {type: not, params: {type: workflow_complete}}";
    let suite = arena_turn(checks, &format!("1: {{tool_calls: [{}, {}]}}, 2: ok", call("Again"), call("Pass")));
    assert_eq!(suite.with_arena_workflow().run().passes().each("transition_refused", "event"), json!(["Again"]));
}

#[test]
fn validators_that_upstream_misapplies_fire_when_they_should() {
    let fired = |validator: &str| {
        let suite = sound().edit("arena.yaml", "validators: []", &format!("validators: [{validator}]"));
        suite.with_mock_judge(r#"{"score": 1}"#).run().passes().each("guardrail", "type")
    };
    assert_eq!(fired("{type: max_sentences, params: {max_sentences: 1}}"), json!(["max_sentences"]));
    assert_eq!(fired("{type: banned_words, params: {words: [real], match_mode: word_boundary}}"), json!([]));
    assert_eq!(fired("type: toxicity"), json!([]));
    assert_eq!(fired(SPEAKS), json!([]));
}
