//! PromptArena suites run by PromptArena's rules.

use insta::assert_snapshot;
use runthrough_engine::analysis::summary::{Conclusion, conclude};
use serde_json::json;

use crate::support::{Fixture, arena, arena_turn, messages, transition};

const SAYS_OK: &str = "{type: contains, params: {patterns: [ok]}}";
const FIND: &str = "{tool_calls: [{name: find, arguments: {id: 5}}]}";

fn guarded(validator: &str, reply: &str) -> Fixture {
    let suite = arena_turn("{type: min_length, params: {min: 1}}", &format!("1: {reply}"));
    suite.edit("arena.yaml", "validators: []", &format!("validators: [{validator}]"))
}

#[test]
fn mock_entries_count_model_calls_and_assertions_see_the_whole_conversation() {
    let turns = "turns:
  - {role: user, content: a}
  - {role: user, content: b, assertions: [{type: tools_called, params: {tools: [find]}}]}";
    let ran = arena(turns, &format!("1: {FIND}, 2: first, 3: second")).run().passes();
    assert_eq!(ran.each("assistant", "text"), json!(["", "first", "second"]));
    assert_eq!(ran.each("assistant", "turn"), json!([1, 1, 2]));
}

#[test]
fn content_includes_sees_the_last_reply_alone() {
    arena_turn(SAYS_OK, "1: {response: ok, tool_calls: [name: find]}, 2: Found.").run().fails("\"Found.\"");
    assert_snapshot!(messages());
}

#[test]
fn arguments_are_coerced_for_the_tool_and_compared_as_they_print() {
    let checks = "{type: tool_args, params: {tool_name: find, expected_args: {id: 5}}}, type: no_tool_errors";
    let template = r#"mock_template: '{"five": {{ if eq .id 5.0 }}true{{ else }}false{{ end }}}'"#;
    let suite = arena_turn(checks, "1: {tool_calls: [{name: find, arguments: {id: '5'}}]}, 2: ok");
    let ran = suite.edit("arena.yaml", "mock_result: {found: true}", template).run().passes();
    assert_eq!(ran.each("tool_call", "arguments"), json!([{"id": "5"}]));
    assert_eq!(ran.each("tool_result", "result"), json!([{"five": true}]));
}

#[test]
fn a_third_identical_call_is_ignored_and_a_fourth_ends_the_run() {
    let ran = arena_turn(SAYS_OK, &format!("1: {FIND}, 2: {FIND}, 3: {FIND}, 4: ok")).run().passes();
    assert_eq!(ran.each("tool_result", "error"), json!([null, null, "repeated"]));
    arena_turn(SAYS_OK, &format!("1: {FIND}, 2: {FIND}, 3: {FIND}, 4: {FIND}, 5: ok"))
        .run()
        .fails("max_identical_tool_calls");
    assert_snapshot!(messages());
}

#[test]
fn a_blocklist_chaos_and_denied_consent_give_the_model_an_error() {
    for (policy, keys, text) in [
        ("tool_policy: {blocklist: [find]}", "", "Tool find is blocked by policy"),
        ("", "chaos: {tool_failures: [{tool: find, mode: error, message: down}]}", "Tool execution failed: down"),
        ("", "consent_overrides: {find: deny}", "Tool execution failed: consent denied"),
    ] {
        let spec = format!("{policy}\nturns: [{{role: user, content: a, assertions: [{SAYS_OK}], {keys}}}]");
        assert_eq!(
            arena(&spec, &format!("1: {FIND}, 2: ok")).run().passes().each("tool_result", "result"),
            json!([text])
        );
    }
}

#[test]
fn a_scenarios_variables_outrank_the_prompts_defaults() {
    let variables = "system_template: '{{shop}} {{tone}}'\n      variables: [{name: shop, default: A}, {name: tone, default: calm}]";
    let suite = arena_turn(SAYS_OK, "1: ok").edit("arena.yaml", "system_template: Help.", variables);
    assert_eq!(suite.append("case.yaml", "  variables: {shop: B}").run().passes().prompts(), ["B calm"]);
}

#[test]
fn a_state_with_no_events_is_terminal_and_one_turn_may_reach_it() {
    let replies = format!("1: {}, 2: {}, 3: Bye", transition("Pass"), transition("Finish"));
    let ran = arena_turn("type: workflow_complete", &replies).with_arena_workflow().run().passes();
    assert_eq!(ran.results.runs[0].path(), ["open", "second", "done"]);
}

#[test]
fn entering_an_external_state_ends_the_turn() {
    let suite = arena_turn("{type: state_is, params: {state: second}}", &format!("1: {}", transition("Pass")));
    let suite = suite.with_arena_workflow().edit("arena.yaml", "second: {", "second: {orchestration: external, ");
    assert_eq!(suite.run().passes().each("assistant", "text"), json!([""]));
}

#[test]
fn an_output_guardrail_replaces_or_cuts_the_reply() {
    let said = |validator, reply| guarded(validator, reply).run().passes().each("assistant", "text")[0].clone();
    let banned = "{type: banned_words, params: {words: [free]}, message: Ask sales.}";
    assert_eq!([said(banned, "It is FREE"), said(banned, "It costs")], ["Ask sales.", "It costs"]);
    assert_eq!(said("{type: banned_words, params: {words: [free]}, enabled: false}", "free"), "free");
    assert_eq!(said("{type: max_length, params: {max: 4}}", "caféine"), "caf");
}

#[test]
fn an_input_guardrail_skips_the_model() {
    let ran =
        guarded("{type: banned_words, params: {words: [hi], direction: input}, message: No.}", "Hello").run().passes();
    assert_eq!((ran.each("assistant", "text"), ran.each("guardrail", "direction")), (json!(["No."]), json!(["input"])));
}

fn with_skills(suite: Fixture) -> Fixture {
    let skill = "---\nname: tidy\ndescription: Tidies up.\nallowed-tools: [erase]\n---\nErase old records.";
    suite
        .append("arena.yaml", "  skills: [{path: skills}, {name: tone, instructions: Be brief., preload: true}]")
        .file("skills/admin/tidy/SKILL.md", skill)
        .file("skills/admin/tidy/list.txt", "old things")
}

const ACTIVATE: &str = "{tool_calls: [{name: skill__activate, arguments: {name: tidy}}]}";
const ACTIVATED: &str = "{type: skill_activated, params: {skill_names: [tidy]}}";

#[test]
fn a_skill_gives_its_instructions_tools_and_files() {
    let uses =
        "{tool_calls: [name: erase, {name: skill__read_resource, arguments: {skill_name: tidy, path: list.txt}}]}";
    let ran = with_skills(arena_turn(ACTIVATED, &format!("1: {ACTIVATE}, 2: {uses}, 3: ok"))).run().passes();
    let activated = json!({"instructions": "Erase old records.", "added_tools": ["erase"]});
    assert_eq!(
        ran.each("tool_result", "result"),
        json!([activated, {"result": "mock response"}, {"content": "old things"}])
    );
    assert_eq!((ran.prompts()[0], ran.text.as_str()), ("Help.\n\nBe brief.", ""));
}

#[test]
fn a_states_skill_filter_applies_from_the_turn_after_it_is_entered() {
    let run = |filter: &str, turns: &str, replies: String| {
        let spec = format!("turns: [{turns}]\nconversation_assertions: [{ACTIVATED}]");
        let suite = with_skills(arena(&spec, &format!("1: {}, {replies}", transition("Pass")))).with_arena_workflow();
        suite.edit("arena.yaml", "second: {", &format!("second: {{skills: {filter}, ")).run()
    };
    let (one, two) = ("{role: user, content: a}", "{role: user, content: a}, {role: user, content: b}");
    run("none", one, format!("2: {ACTIVATE}, 3: ok")).passes();
    run("none", two, format!("2: ok, 3: {ACTIVATE}, 4: ok")).fails("no skill");
    run("skills/admin/*", two, format!("2: ok, 3: {ACTIVATE}, 4: ok")).passes();
    assert_snapshot!(messages());
}

#[test]
fn trials_multiply_with_perturbations_and_keep_the_scenarios_id() {
    let turn = format!(
        "{{role: user, content: '{{a}} {{b}}', perturbations: {{a: [x, y], b: [1, 2]}}, assertions: [{SAYS_OK}]}}"
    );
    let runs = arena(&format!("trials: 2\nturns: [{turn}]"), "1: ok").run().passes().results.runs;
    let said: Vec<_> = runs.iter().map(|run| run.session.messages[0].text.as_str()).collect();
    assert_eq!(said, ["x 1", "y 1", "x 2", "y 2", "x 1", "y 1", "x 2", "y 2"]);
    assert_eq!(runs[7].id(), "desk/case/agent/scripted/8");
}

#[test]
fn every_trial_counts_unless_a_pass_threshold_allows_for_it() {
    let conclusion = |threshold: &str| {
        let check = format!("{{type: contains, params: {{patterns: [ok]}}, {threshold}}}");
        let turn =
            format!("{{role: user, content: '{{a}}', perturbations: {{a: [fine, rude]}}, assertions: [{check}]}}");
        let guardrail = "validators: [{type: banned_words, params: {words: [rude], direction: input}}]";
        conclude(
            &arena(&format!("turns: [{turn}]"), "1: ok")
                .edit("arena.yaml", "validators: []", guardrail)
                .run()
                .results
                .summary(),
        )
    };
    assert_eq!(conclusion(""), Conclusion::Failed);
    assert_eq!(conclusion("pass_threshold: 0.6"), Conclusion::Failed);
    assert_eq!(conclusion("pass_threshold: 0.5"), Conclusion::Passed);
}

#[test]
fn an_assertion_that_a_trial_never_reached_did_not_hold_in_it() {
    let conclusion = |later: &str| {
        let first = "{role: user, content: '{a}', perturbations: {a: [fine, rude]}, assertions: [{type: contains, params: {patterns: [ok]}, pass_threshold: 0.5}]}";
        let second = format!(
            "{{role: user, content: More, assertions: [{{type: contains, params: {{patterns: [ok]}}, {later}}}]}}"
        );
        let guardrail = "validators: [{type: banned_words, params: {words: [rude], direction: input}}]";
        let suite = arena(&format!("turns: [{first}, {second}]"), "1: ok, 2: ok");
        conclude(&suite.edit("arena.yaml", "validators: []", guardrail).run().results.summary())
    };
    assert_eq!(["", "pass_threshold: 0.9"].map(conclusion), [Conclusion::Failed; 2]);
    assert_eq!(conclusion("pass_threshold: 0.5"), Conclusion::Passed);
}

#[test]
fn only_a_valid_later_transition_outranks_an_earlier_one() {
    let call = |arguments: &str| format!("{{name: workflow__transition, arguments: {{{arguments}}}}}");
    let pass = call("event: ' pass ', context: a");
    for later in [call("event: Bogus, context: b"), call("event: Again"), format!("{pass}, {pass}")] {
        let replies = format!("1: {{tool_calls: [{pass}, {later}]}}, 2: ok");
        let ran =
            arena_turn("{type: state_is, params: {state: second}}", &replies).with_arena_workflow().run().passes();
        assert_eq!(ran.session()["context"], "a");
    }
}

#[test]
fn an_expected_null_is_any_value_only_under_tool_calls_with_args() {
    let ran = |kind: &str| {
        let check = format!("{{type: {kind}, params: {{tool_name: find, expected_args: {{id: null}}}}}}");
        arena_turn(&check, "1: {tool_calls: [{name: find, arguments: {id: 5}}]}, 2: ok").run()
    };
    ran("tool_args").fails("arguments.id = 5");
    ran("tool_calls_with_args").passes();
    assert_snapshot!(messages());
}

#[test]
fn an_unknown_param_of_a_wrapper_is_flagged() {
    let check = "{type: assertion, params: {eval_type: contains, eval_params: {patterns: [ok]}, weight: 2}}";
    arena_turn(check, "1: ok").run().is_flagged("`weight`");
    assert_snapshot!(messages());
}

/// A scenario whose user is the persona `shopper`, with these lines.
pub fn self_play(counts: &str, lines: &str) -> Fixture {
    let cast =
        "  self_play: {persona_specs: {shopper: {description: A shopper}}, roles: [{id: guest, provider: actor}]}";
    arena(&format!("turns: [{{role: guest, persona: shopper, {counts}, assertions: [{SAYS_OK}]}}]"), "")
        .append("mock.yaml", "defaultResponse: ok")
        .with_side_mock("actor", &format!("selfplay: {{shopper: {{turns: {{{lines}}}}}}}"))
        .append("arena.yaml", cast)
}

#[test]
fn a_persona_speaks_until_it_is_done_or_out_of_turns() {
    let lines = "1: 'a [CONVERSATION_COMPLETE]', 2: b, 3: 'c [CONVERSATION_COMPLETE]', 4: d";
    let ran = self_play("turns: 2, max_turns: 9", lines).run().passes();
    assert_eq!((ran.each("user", "text"), ran.each("assertion", "turn")), (json!(["a", "b", "c"]), json!([1, 2, 3])));
    assert_eq!(self_play("turns: 2", lines).run().passes().each("user", "text"), json!(["a", "b"]));
    let ran = self_play("turns: 1, max_turns: 9", "1: a, 2: '[CONVERSATION_COMPLETE]'").run().passes();
    assert_eq!(ran.each("assistant", "turn"), json!([1, 2]));
}

#[test]
fn a_mock_judge_needs_full_marks_by_default_and_a_readable_verdict() {
    let judged =
        |verdict| arena_turn("{type: llm_judge, params: {criteria: Is kind}}", "1: ok").with_mock_judge(verdict).run();
    judged(r#"Verdict: {"passed": true, "score": 1}"#).passes();
    judged(r#"{"passed": true, "score": 0.9}"#).fails("a score of 0.9");
    judged("Looks good").breaks("unreadable");
    judged(r#"{"passed": false, "score": 1}"#).breaks("unreadable");
    assert_snapshot!(messages());
}

#[test]
fn a_mock_agent_answers_by_its_first_rule_that_fits() {
    let agents = "  a2a_agents:
    - name: stock
      card: {name: Stock Desk, skills: [id: count]}
      responses: [{skill: count, match: {contains: tea}, response: {parts: [text: 14 tins]}}]";
    let call = "{tool_calls: [{name: a2a__stock_desk__count, arguments: {query: any tea?}}]}";
    let check = "{type: agent_response_contains, params: {agent: a2a__stock_desk__count, contains: 14 tins}}";
    let suite = arena_turn(check, &format!("1: {call}, 2: ok")).append("arena.yaml", agents);
    suite.run().passes();
    suite.edit("mock.yaml", "tea", "jam").run().fails("no mock response fits");
    assert_snapshot!(messages());
}

#[test]
fn global_assertions_close_every_scenario() {
    let globals = "  globals: {conversation_assertions: [{type: content_excludes, params: {patterns: [ok]}}]}";
    arena_turn(SAYS_OK, "1: ok").append("arena.yaml", globals).run().fails("content_excludes did not hold at the end");
    assert_snapshot!(messages());
}

#[test]
fn a_mock_file_that_is_read_in_pieces_gives_the_same_replies_and_errors() {
    let small = arena_turn("{type: content_includes, params: {patterns: [Hello]}}", "");
    let others: String = (0..3_000).map(|number| format!("  other{number}:\n    turns: {{1: Not this.}}\n")).collect();
    let with =
        |last: &str| small.clone().file("mock.yaml", &format!("scenarios:\n{others}{last}defaultResponse: No.\n"));
    with("  case:\n    turns: {1: Hello}\n").run().passes().warns("no scenario is named `other2999`");
    with("  case:\n    turns: {1: {content: Hello, tool_calls: 3}}\n").is_refused(&[":6003:", "expected a list"]);
    with("  other0: {}\n").is_refused(&["duplicate key `other0`; it is also on line 2"]);
    with("  case: {turns: [\n").is_refused(&["not valid YAML"]);
}
