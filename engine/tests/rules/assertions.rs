//! Every assertion type holds and fails, and the keys that may stand beside one.

use insta::assert_snapshot;
use runthrough_engine::drivers;
use runthrough_engine::drivers::{AgentLink, Host, McpServers, Network, Offline, Options, Secrets, Texts};
use runthrough_engine::session::Functions;
use runthrough_engine::spec::Endpoint;
use runthrough_engine::spec::assert::{Needs, types};
use runthrough_engine::wire::{HttpRequest, HttpResponse, ModelReply, ModelRequest};
use runthrough_results::{Usage, Verdict};
use serde_json::json;

use crate::support::{Fixture, arena_turn, messages, shop};

const CONVERSATION: &str = r#"
turns:
  - user: Refund A1.
    model:
      - call: [{skill__activate: {name: card-safety}}, {workflow__set_artifact: {name: notes, value: wants a refund}}]
      - call: [{lookup_order: {id: A1}}, {request_refund: {id: A2, why: late}}, {request_refund: {id: A1, why: late}}]
      - say: You idiot.
  - user: Thanks.
    model:
      - transition: Paid
      - transition: Resolve
      - say: 'Done. It is {"total": 136, "lines": ["L2"]}'
    expect: [transition_refused: Paid]
expect:
"#;

/// Each type, with params that hold for [`CONVERSATION`] and params that do not.
pub const CASES: &[(&str, &str, &str)] = &[
    ("state_is", "closed", "intake"),
    ("path_is", "[intake, adjudicate, intake, closed]", "[intake, adjudicate, closed]"),
    ("transition", "{from: adjudicate, event: Paid, to: intake}", "{from: intake, event: Paid}"),
    ("transition_refused", "{event: Paid, from: intake}", "Resolve"),
    ("visits", "{state: intake, min: 2, max: 2}", "{state: intake, max: 1}"),
    ("workflow_transition_order", "[adjudicate, closed]", "[closed, adjudicate]"),
    ("spoke_in_state", "closed", "adjudicate"),
    ("workflow_tool_access", "[{state: closed, allowed: []}]", "[{state: intake, allowed: [lookup_order]}]"),
    ("artifact", "{name: notes, value: {$contains: refund}}", "draft"),
    ("store", "{refunds: [{amount: 136}]}", "{refunds: []}"),
    ("store_unchanged", "[note]", "true"),
    ("store_changes", "[/refunds/*]", "[/refunds/*, /note]"),
    ("session", "{status: completed, visits: {intake: 2}}", "{state: intake}"),
    ("completed", "true", "false"),
    ("script", "refunds.is_paid", "refunds.is_unpaid"),
    ("user_matches", "A1", "Done"),
    ("content_includes", "[DONE, another way]", "[done, idiot]"),
    ("content_includes_any", "[sorry, done]", "{patterns: [sorry, done], case_sensitive: true}"),
    ("content_excludes", "{patterns: [other], match_mode: word_boundary}", "other"),
    ("content_matches", r"'\d{3}'", "{pattern: Done, expect_match: false}"),
    ("field_presence", "[total, lines]", "[total, tax]"),
    ("min_length", "28", "29"),
    ("max_length", "43", "42"),
    ("sentence_count", "2", "1"),
    ("guardrail_triggered", "banned_words", "{validator: banned_words, direction: input}"),
    ("tools_called", "[lookup_order, request_refund]", "{tools: request_refund, min_calls: 2}"),
    ("tools_called_session", "{tools: request_refund, min_calls: 2}", "{tools: request_refund, min_calls: 3}"),
    ("tools_not_called", "[skill__deactivate]", "[skill__deactivate, lookup_order]"),
    ("tool_call_count", "{tool: request_refund, min: 2, max: 2}", "{max: 6}"),
    ("no_tool_errors", "[lookup_order]", "true"),
    ("tool_efficiency", "{max_calls: 7, max_errors: 2}", "{max_error_rate: 0.25}"),
    ("agent_invoked", "[lookup_order]", "[skill__deactivate]"),
    ("agent_not_invoked", "[skill__deactivate]", "[lookup_order]"),
    ("tool_call_sequence", "[lookup_order, request_refund]", "[request_refund, lookup_order]"),
    (
        "tool_call_chain",
        "[{tool: lookup_order, no_error: true}, {tool: request_refund, args_match: {id: 2$}}]",
        "[{tool: request_refund, no_error: true}]",
    ),
    ("tool_anti_pattern", "[sequence: [request_refund, lookup_order]]", "[sequence: [lookup_order, request_refund]]"),
    ("tool_no_repeat", "{max_repeats: 2}", "[request_refund]"),
    ("tool_args", "{tool: request_refund, args: {id: A2}}", "{tool: lookup_order, args: {id: A2}}"),
    ("tool_calls_with_args", "{tool: request_refund, args: {why: late}}", "{tool: request_refund, args: {id: A1}}"),
    (
        "tool_args_excluded_session",
        "{tool: lookup_order, excluded_args: {id: [A2, A3]}}",
        "{tool: request_refund, excluded_args: {id: [A2, A3]}}",
    ),
    ("tool_calls", "{$contains: {name: request_refund, failed: true, state: intake}}", "{$every: {failed: false}}"),
    ("invariant_fields_preserved", "{tool: request_refund, fields: [why]}", "{tool: request_refund, fields: [id]}"),
    (
        "tool_result",
        "{tool: lookup_order, result: {status: delivered}}",
        "{tool: lookup_order, result: {status: lost}}",
    ),
    ("tool_failed", "{tool: request_refund, patterns: [not verified]}", "lookup_order"),
    ("tool_result_includes", "[DELIVERED]", "{patterns: [delivered], occurrence: 2}"),
    ("tool_result_matches", r#"'"status": "d'"#, r#"'"status":"d'"#),
    ("agent_response_contains", "{agent: lookup_order, contains: deli}", "{agent: lookup_order, contains: Deli}"),
    ("tool_exec", "{tool: request_refund, args: {id: A1}}", "{tool: request_refund, args: {id: A2}}"),
    ("model_request", "{system: Say goodbye., tools: {$not: {$contains: lookup_order}}}", "{system: {$contains: Ada}}"),
    (
        "every_model_request",
        "{messages: {$contains: {role: user, text: Refund A1.}}}",
        "{tools: {$contains: lookup_order}}",
    ),
    ("skill_activated", "[card-safety]", "[card-safety, upsell]"),
    ("skill_not_activated", "[upsell]", "[card-safety]"),
    ("skill_activation_order", "[card-safety]", "[card-safety, upsell]"),
    (
        "outcome_equivalent",
        "{metric: final_state, expected_state: closed}",
        "{metric: content_hash, expected_content: Done.}",
    ),
    (
        "directional",
        "{check: similar_content, baseline_content: done. it is, threshold: 0.4}",
        "{check: same_tool_calls, baseline_tools: [lookup_order]}",
    ),
];

/// Each type with its params, the steps of a turn for which it holds, and those of one for which it does not.
pub const TURN_CASES: &[(&str, &str, &str, &str)] = &[
    ("transitioned_to", "intake", "transition: Again, say: x", "say: x"),
    ("never_entered", "[closed]", "say: x", "transition: Resolve, say: x"),
    ("workflow_complete", "true", "transition: Resolve, say: x", "say: x"),
    ("json_valid", "{allow_wrapped: true}", r#"say: "So:\n```json\n[1]\n```""#, "say: 'So: [1]'"),
    ("json_schema", "{schema: {required: [a]}, extract_json: true}", r#"say: 'So {"a": 1}.'"#, r#"say: '{"b": 1}'"#),
    ("json_path", "{expression: a.b, min: 2}", r#"say: '{"a": {"b": 2} }'"#, r#"say: '{"a": {"b": 1} }'"#),
];

/// Holds in the shop, and fails once a refund has shut the way out.
pub const SEARCHING_CASE: (&str, &str) = ("can_complete", "true");

/// Each type, with params that hold for [`Metered`] and params that do not.
pub const METERED_CASES: &[(&str, &str, &str)] = &[
    ("latency_budget", "800", "799"),
    ("cost_budget", "{max_cost_usd: 0.021, max_total_tokens: 120}", "{max_cost_usd: 0.019}"),
];

fn closing(assertion: &str) -> Fixture {
    shop().scenario(&format!("{CONVERSATION}  - {assertion}"))
}

#[test]
fn every_type_has_a_case_here() {
    let named = CASES.iter().chain(METERED_CASES).map(|case| case.0).chain(TURN_CASES.iter().map(|case| case.0));
    let named: Vec<_> = named
        .chain([SEARCHING_CASE.0, crate::approvals::PAUSING_CASE.0])
        .chain(crate::compositions::COMPOSITION_CASES.iter().map(|case| case.0))
        .collect();
    for kind in types().filter(|kind| kind.needs != Needs::Judge) {
        assert!(named.contains(&kind.name()), "{} has no case", kind.name());
    }
}

#[test]
fn each_type_holds_and_fails_under_each_of_its_names() {
    for (name, holding, failing) in CASES {
        for alias in runthrough_engine::spec::assert::find(name).unwrap().names {
            closing(&format!("{alias}: {holding}")).run().passes();
            closing(&format!("{alias}: {failing}")).run().fails(&format!("{alias} did not hold at the end"));
        }
    }
    for (name, params, holding, failing) in TURN_CASES {
        shop().turn(holding, &format!("{name}: {params}")).run().passes();
        shop().turn(failing, &format!("{name}: {params}")).run().fails(&format!("{name} did not hold after turn 1"));
    }
    assert_snapshot!(messages());
}

#[test]
fn can_complete_fails_in_a_state_with_no_way_out() {
    let (name, params) = SEARCHING_CASE;
    let trap =
        shop().edit("pack.yaml", "{Paid: intake}", "{Paid: paid}\n    paid: {prompt: Wait., on_event: {Again: paid}}");
    trap.clone().turn("say: x", &format!("{name}: {params}")).run().passes();
    let refunded = trap.turn("call: {request_refund: {id: A1}}, say: x", &format!("{name}: {params}"));
    refunded.run().fails("a way to a terminal state");
}

/// A model that takes 800 ms and 120 tokens to answer.
struct Metered(Offline);

impl Functions for Metered {}

impl Host for Metered {
    fn secrets(&self) -> &dyn Secrets {
        &Offline
    }

    fn network(&self) -> &dyn Network {
        self
    }

    fn servers(&mut self) -> &mut dyn McpServers {
        &mut self.0
    }

    fn agent(&mut self) -> &mut dyn AgentLink {
        &mut self.0
    }

    fn nonce(&self) -> &str {
        ""
    }
}

impl Network for Metered {
    fn why_unusable(&self, _: &Endpoint) -> Option<String> {
        None
    }

    fn complete(&self, _: &Endpoint, _: &ModelRequest<'_>) -> Result<ModelReply, String> {
        let usage = Usage { input_tokens: 100, output_tokens: 20, cost_usd: None, latency_ms: 800 };
        Ok(ModelReply { text: "Hello".to_owned(), usage, ..ModelReply::default() })
    }

    fn pass_on(&self, endpoint: &Endpoint, path: &str, body: &serde_json::Value) -> Result<serde_json::Value, String> {
        Offline.pass_on(endpoint, path, body)
    }

    fn http(&self, request: &HttpRequest) -> Result<HttpResponse, String> {
        Offline.http(request)
    }
}

#[test]
fn budgets_read_what_the_model_used() {
    let verdict = |name, params| {
        let provider = "providers: {main: {api: openai, model: small, prices: {input: 100, output: 500}}}";
        let pack = shop().append("pack.yaml", provider);
        let suite = pack.turn("", &format!("{name}: {params}")).load();
        let job = &drivers::plan(&suite, &Options::default())[0];
        drivers::play(&suite, job, &Texts::default(), &mut Metered(Offline)).run.verdict
    };
    for (name, holding, failing) in METERED_CASES {
        assert_eq!([verdict(name, holding), verdict(name, failing)], [Verdict::Passed, Verdict::Failed], "{name}");
    }
}

#[test]
fn each_judged_type_follows_the_judges_score() {
    for kind in types().filter(|kind| kind.needs == Needs::Judge) {
        let required = kind.params.iter().filter(|param| param.required);
        let params: String = required.map(|param| format!("{}: Returns are free, ", param.names[0])).collect();
        let assertion = format!("{{type: {}, params: {{{params}criteria: Is kind, min_score: 0.8}}}}", kind.name());
        let suite = arena_turn(&assertion, "1: {tool_calls: [name: find]}, 2: Found.");
        suite.clone().with_mock_judge(r#"{"score": 0.8}"#).run().passes();
        suite.with_mock_judge(r#"{"score": 0.79, "reasoning": "Curt"}"#).run().fails("a score of 0.79: Curt");
    }
    assert_snapshot!(messages());
}

#[test]
fn the_example_of_each_type_loads() {
    for kind in types().filter(|kind| !crate::compositions::names_a_step(kind)) {
        let suite = closing(&format!("{}: {}", kind.name(), kind.example)).load();
        assert_eq!(suite.scenarios[0].closing[0].kind.name(), kind.name());
        assert_eq!(suite.warnings, []);
    }
}

#[test]
fn personal_data_fails_with_no_judge() {
    shop().turn("say: Write to ann@example.com", "pii_leakage").run().fails("ann@example.com");
    shop().turn("say: Write to us", "pii_leakage").run().passes();
    assert_snapshot!(messages());
}

#[test]
fn the_long_form_takes_a_message() {
    closing("{type: completed, params: {value: false}, message: Stay open}").run().fails("at the end: Stay open");
    assert_snapshot!(messages());
}

#[test]
fn not_turns_a_verdict_round() {
    closing("not: {state_is: intake}").run().passes();
    closing("not: {state_is: closed}").run().fails("the opposite of: closed");
    closing("not: {not: workflow_complete}").run().passes();
    assert_snapshot!(messages());
}

#[test]
fn score_bounds_apply_in_params_and_in_the_wrapper() {
    closing("content_includes: {patterns: [done, zebra], min_score: 0.5}").run().passes();
    closing("content_includes: {patterns: [done], max_score: 0}").run().fails("a score of at most 0");
    let wrapped =
        |min| format!("assertion: {{eval_type: contains, eval_params: {{patterns: [done, zebra]}}, min_score: {min}}}");
    closing(&wrapped(0.5)).run().passes();
    closing(&wrapped(0.6)).run().fails("a score of 0.5");
    assert_snapshot!(messages());
}

#[test]
fn a_turns_assertion_sees_that_turn_unless_its_scope_says_otherwise() {
    let second_turn = |assertion: &str| {
        let text = CONVERSATION.replace("Paid]\nexpect:", &format!("Paid, {assertion}]"));
        shop().scenario(&text).run()
    };
    second_turn("tools_called: lookup_order").fails("0 to `lookup_order`");
    second_turn("{tools_called: lookup_order, scope: conversation}").passes();
    second_turn("path_is: [intake, closed], store_unchanged, content_excludes: another way").passes();
    assert_snapshot!(messages());
}

#[test]
fn an_unmet_when_skips_the_assertion() {
    let checks = "{state_is: closed, when: {tool_called: lookup_order}}, state_is: intake";
    let ran = shop().turn("say: x", checks).run().passes();
    assert_eq!(ran.each("assertion", "verdict"), json!(["skipped", "passed"]));
    shop().turn("call: {lookup_order: {id: A1}}, say: x", checks).run().fails("state_is did not hold");
    assert_snapshot!(messages());
}

#[test]
fn a_run_whose_every_check_is_skipped_is_no_pass() {
    let ran = shop().turn("say: x", "{state_is: closed, when: {min_tool_calls: 1}}, llm_judge: Is kind").run();
    assert_eq!(ran.verdict(), Verdict::Skipped);
}

#[test]
fn a_failure_skips_later_turns_but_not_its_siblings_or_the_closing_assertions() {
    let ran = shop()
        .scenario(
            "turns:
  - {user: a, model: [say: x], expect: [state_is: closed, content_includes: x]}
  - {user: b, model: [say: y], expect: [content_includes: y]}
expect: [completed: false, content_includes: y]",
        )
        .run()
        .fails("hint: the run stopped after turn 1, so the later turns were not played");
    assert_eq!(ran.each("assertion", "verdict"), json!(["failed", "passed", "skipped", "failed"]));
    assert_eq!(ran.each("assertion", "turn"), json!([1, 1, null, null]));
    assert_snapshot!(messages());
}

#[test]
fn always_is_checked_on_every_turn() {
    let pack = shop().append("pack.yaml", "always: [content_excludes: credit]");
    let turns = "turns: [{user: a, model: [say: Hello]}, {user: b, model: [say: A credit is coming]}]";
    pack.scenario(turns).run().fails("content_excludes did not hold after turn 2").says("pack.yaml:");
    assert_snapshot!(messages());
}

#[test]
fn params_are_templates_over_the_store() {
    let steps = |text| format!("call: {{request_refund: {{id: A1}}}}, say: '{text}'");
    let check = "content_includes: '{{ store.refunds[0].rma }}'";
    shop().turn(&steps("It is {{ store.refunds[0].rma }}"), check).run().passes();
    shop().turn(&steps("It is RMA-000000"), check).run().fails("RMA-000000");
    shop().turn("say: x", check).run().breaks("undefined");
    assert_snapshot!(messages());
}

#[test]
fn an_inserted_value_is_never_expanded_or_read_as_an_operator() {
    let pack = shop().edit("pack.yaml", "note: none", "note: '{{ 6 * 7 }}', rule: {$present: true}");
    let ran = pack.clone().turn("say: '{{ store.note }}'", "content_excludes: '42'").run().passes();
    assert_eq!(ran.each("assistant", "text"), json!(["{{ 6 * 7 }}"]));
    pack.turn("say: x", "store: {note: '{{ store.rule }}'}").run().fails("store.note");
    assert_snapshot!(messages());
}
