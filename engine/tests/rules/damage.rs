//! A passing suite in which one name of a negative check, a rule or a script is damaged never passes.
//!
//! `«name»` marks a name, and `‹…›` the parts that go when a key is written a level too high.

use fastrand::Rng;
use runthrough_engine::analysis::summary::{Conclusion, conclude};
use runthrough_engine::drivers::Options;
use runthrough_engine::formats::load;
use runthrough_engine::run_offline;
use runthrough_engine::spec::assert::{AssertionType, Kind, find, types};
use serde_json::json;

use crate::seeds::each_seed;
use crate::support::{Fixture, shop};

/// Each holds for [`scripted`].
const CHECKS: &[(&str, &str)] = &[
    ("state_is", "not: {state_is: «closed»}"),
    ("path_is", "not: {path_is: [«intake», «closed»]}"),
    ("transitioned_to", "not: {transitioned_to: «closed»}"),
    ("never_entered", "never_entered: [«closed», «adjudicate»]"),
    ("visits", "visits: {state: «closed», max: 0}"),
    ("transition", "not: {transition: {from: «intake», event: «Resolve», to: «closed»}}"),
    ("transition_refused", "not: {transition_refused: {from: «intake», event: «Resolve»}}"),
    ("workflow_transition_order", "not: {workflow_transition_order: [«adjudicate», «closed»]}"),
    ("spoke_in_state", "not: {spoke_in_state: «closed»}"),
    ("workflow_tool_access", "workflow_tool_access: [{«state»: «closed», allowed: [«lookup_order»]}]"),
    ("artifact", "not: {artifact: «draft»}"),
    ("store", "not: {store: {‹«order»: {›«stage»: lost‹}›}}"),
    ("store", "store: {«order»: {«lines»: {$not: {$contains: {«price»: 0}}}}}"),
    ("store", "store: {«refunds»: {$not: {$contains: {«amount»: 136}}}}"),
    ("store_unchanged", "store_unchanged: [«refunds»]"),
    ("session", "not: {session: {«store»: {‹«order»: {›«stage»: lost‹}›}}}"),
    ("session", "session: {«visits»: {«closed»: {$absent: true}}, «state»: {$not: «closed»}}"),
    ("session", "session: {artifacts: {«draft»: {$absent: true}}, status: {$not: «completed»}}"),
    ("guardrail_triggered", "not: {guardrail_triggered: «banned_words»}"),
    ("tools_called", "not: {tools_called: «request_refund»}"),
    ("tools_called_session", "not: {tools_called_session: «request_refund»}"),
    ("tools_not_called", "tools_not_called: «request_refund»"),
    ("awaits_approval", "not: {awaits_approval: «request_refund»}"),
    ("agent_invoked", "not: {agent_invoked: «request_refund»}"),
    ("agent_not_invoked", "agent_not_invoked: «request_refund»"),
    ("tool_calls", "tool_calls: {$not: {$contains: {«name»: «request_refund», «state»: «intake»}}}"),
    ("tool_exec", "not: {tool_exec: {tool: «request_refund», args: {id: B2}}}"),
    ("model_request", "not: {model_request: {«messages»: {$contains: {«role»: «user», «text»: secret}}}}"),
    ("model_request", "not: {model_request: {«state»: «intake», system: {$contains: secret}}}"),
    ("every_model_request", "every_model_request: {‹«parameters»: {›«temperature»: {$absent: true}‹}›}"),
    ("skill_activated", "not: {skill_activated: «upsell»}"),
    ("skill_not_activated", "skill_not_activated: «upsell»"),
    ("skill_activation_order", "not: {skill_activation_order: [«upsell»]}"),
    ("outcome_equivalent", "not: {outcome_equivalent: {metric: final_state, expected_state: «closed»}}"),
    ("directional", "not: {directional: {check: same_tool_calls, baseline_tools: [«request_refund»]}}"),
    ("llm_judge_tool_calls", "llm_judge_tool_calls: {criteria: Is kind, tools: [«lookup_order»]}"),
    ("content_excludes", "content_excludes: '{{ store.‹«order».›«stage» }}'"),
];

/// Each also holds for [`logged`], whose pack declares nothing.
const CHECKS_ON_CALLS: &[(&str, &str)] = &[
    ("tool_call_count", "tool_call_count: {tool: «lookup_order», max: 1}"),
    ("no_tool_errors", "no_tool_errors: [«lookup_order»]"),
    ("tool_call_sequence", "not: {tool_call_sequence: [«lookup_order», «lookup_order»]}"),
    ("tool_call_chain", "not: {tool_call_chain: [{tool: «lookup_order», expected_args: {«number»: B2}}]}"),
    ("tool_anti_pattern", "tool_anti_pattern: [sequence: [«lookup_order», «lookup_order»]]"),
    ("tool_no_repeat", "tool_no_repeat: [«lookup_order»]"),
    ("tool_args", "not: {tool_args: {tool: «lookup_order», args: {‹«payment»: {›«method»: cash‹}›}}}"),
    ("tool_calls_with_args", "not: {tool_calls_with_args: {tool: «lookup_order», args_match: {«number»: ^B}}}"),
    ("tool_args_excluded_session", "tools_not_called_with_args: {tool: «lookup_order», excluded_args: {«number»: B2}}"),
    (
        "tool_calls",
        "tool_calls: {$not: {$contains: {name: «lookup_order», «arguments»: {‹«payment»: {›«method»: cash‹}›}}}}",
    ),
    ("invariant_fields_preserved", "invariant_fields_preserved: {tool: «lookup_order», fields: [«number»]}"),
    ("tool_result", "not: {tool_result: {tool: «lookup_order», result: {‹«parcel»: {›«status»: lost‹}›}}}"),
    ("tool_failed", "not: {tool_failed: «lookup_order»}"),
    ("tool_result_includes", "not: {tool_result_includes: {tool: «lookup_order», patterns: [lost]}}"),
    ("tool_result_matches", "not: {tool_result_matches: {tool: «lookup_order», pattern: lost}}"),
    ("agent_response_contains", "not: {agent_response_contains: {agent: «lookup_order», contains: lost}}"),
    ("json_path", "not: {json_path: {expression: ‹«answer».›«total», expected: 0}}"),
    ("content_includes", "{content_includes: total, when: {tool_called: «lookup_order»}}"),
];

const RULES: &[&str] = &[
    "tool: «request_refund», approved: true",
    "tool: «request_refund», only_after: «lookup_order»",
    r#"holds: 'state != "«closed»" && store.‹«order».›«stage» != "lost"'"#,
    "holds: 'store.«order».«lines».all(|line| line.«price» != 0)'",
    "holds: 'before.«order».«stage» == store.«order».«stage»'",
];

const RULES_ON_CALLS: &[&str] = &[
    "tool: «lookup_order», at_most: 1, per: «number»",
    "tool: «lookup_order», user_said: A1",
    r#"holds: 'tool != "«lookup_order»" || args.‹«payment».›«method» != "cash"'"#,
    r#"holds: 'tool !in ["«lookup_order»"] || result.‹«parcel».›«status» != "lost"'"#,
];

const SCRIPTS: &[&str] = &[
    r#""«closed»" !in c.«path»"#,
    r#"let order = c.«store»‹.«order»›; order.«stage» != "lost""#,
    r#"!c.«calls».some(|made| made.«name» == "«request_refund»")"#,
];

const SCRIPTS_ON_CALLS: &[&str] = &[
    r#"for made in c.calls { if made.name == "«lookup_order»" && made.«args»‹.«payment»›.«method» == "cash" { return "cash"; } } true"#,
    r#"c.calls.filter(|made| made.«outcome» == "«succeeded»").all(|made| is_fine(made.«result»)) }
       fn is_fine(found) { found‹["«parcel»"]›.«status» != "lost""#,
    r#"c.«messages».all(|said| said.«role» != "«assistant»" || !said.«text».contains("lost"))"#,
    r#"c.calls.all(|made| switch made.name { "«lookup_order»" => made.args.«number» != "B2", _ => true })"#,
];

/// Each holds for the suite of the tests of compositions.
const COMPOSED: &[(&str, &str)] = &[
    ("composition_step_output", "{step: «answer», max_score: 0}"),
    ("composition_branch_taken", "{branch: «route», expected: «answer», max_score: 0}"),
    ("composition_parallel_complete", "{parallel: «both»}"),
];

const REPLY: &str = r#"{"answer": {"total": 5} }"#;

/// A check, a rule or a script, in a suite.
#[derive(Clone, Copy)]
enum Part {
    Check,
    Rule,
    Script,
}

fn with(suite: Fixture, part: Part, text: &str, conversation: &str) -> Fixture {
    let (suite, check) = match part {
        Part::Check => (suite, text),
        Part::Rule => (suite.append("pack.yaml", &format!("invariants: [{{name: rule, {text}}}]")), "min_length: 1"),
        Part::Script => (suite.file("scripts/rules.rhai", &format!("fn check(c) {{ {text} }}")), "script: rules.check"),
    };
    suite.scenario(&format!("{conversation}\nexpect:\n  - min_length: 1\n  - {check}\n"))
}

fn scripted(part: Part, text: &str) -> Fixture {
    let suite = shop()
        .edit("pack.yaml", "note: none", "order: {stage: open, lines: [{price: 3}]}")
        .edit("pack.yaml", "{id: {type: string}}, required: [id]", "{number: {type: string}}")
        .edit("pack.yaml", "{status: delivered}", "{parcel: {status: delivered}}");
    let steps = format!("call: {{lookup_order: {{number: A1, payment: {{method: card}}}}}}, say: '{REPLY}'");
    with(suite, part, text, &format!("turns: [{{user: Find A1, model: [{steps}]}}]"))
}

fn logged(part: Part, text: &str) -> Fixture {
    let call = json!({"id": "c", "name": "lookup_order", "args": {"number": "A1", "payment": {"method": "card"}}});
    let log = json!([
        {"role": "user", "content": "Where is A1?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": r#"{"parcel": {"status": "delivered"}}"#},
        {"role": "assistant", "content": REPLY},
    ]);
    let suite = shop().file("pack.yaml", "format: 1\nname: audit\n").file("log.json", &log.to_string());
    with(suite, part, text, "transcript: log.json")
}

fn passes(suite: &Fixture) -> bool {
    load(&suite.files, suite.entry, &suite.options)
        .is_ok_and(|suite| conclude(&run_offline(&suite, &Options::default()).summary()) == Conclusion::Passed)
}

fn whole(marked: &str) -> String {
    marked.replace(['«', '»', '‹', '›'], "")
}

/// Nothing tells a far name from that of a tool which is rightly never called, unless the pack lists its tools.
fn damaged(name: &str, rng: &mut Rng, may_be_far: bool) -> String {
    loop {
        let (mut letters, at) = (name.as_bytes().to_vec(), rng.usize(..name.len() - 1));
        match rng.usize(..if may_be_far { 7 } else { 6 }) {
            0 => letters.swap(at, at + 1),
            1 => _ = letters.remove(at),
            2 => letters.insert(at, letters[at]),
            3 => letters[at] = rng.lowercase() as u8,
            4 => letters[at].make_ascii_uppercase(),
            5 => letters.push(b's'),
            _ => letters = (0..8).map(|_| rng.lowercase() as u8).collect(),
        }
        if letters != name.as_bytes() {
            return String::from_utf8(letters).unwrap();
        }
    }
}

/// The text once for each of its names, with that one damaged, and once with its key at the wrong depth.
fn damages(marked: &str, rng: &mut Rng, is_far_known: impl Fn(&str) -> bool) -> Vec<String> {
    let mut all = Vec::new();
    for (start, _) in marked.match_indices('«') {
        let (name, rest) = marked[start + '«'.len_utf8()..].split_once('»').unwrap();
        all.push(whole(&format!("{}{}{rest}", &marked[..start], damaged(name, rng, is_far_known(name)))));
    }
    all.extend(marked.contains('‹').then(|| whole(&marked.split(['‹', '›']).step_by(2).collect::<String>())));
    all
}

fn holds_until_damaged(marked: &str, suite: impl Fn(&str) -> Fixture, is_far_known: impl Fn(&str) -> bool) {
    suite(&whole(marked)).run().passes_cleanly();
    each_seed(2, |rng| {
        for text in damages(marked, rng, &is_far_known) {
            assert!(!passes(&suite(&text)), "this passes: {text}");
        }
    });
}

fn parts<'a>(
    checks: &'a [(&str, &str)],
    rules: &'a [&str],
    scripts: &'a [&str],
) -> impl Iterator<Item = (Part, &'a str)> {
    let checks = checks.iter().map(|(_, check)| (Part::Check, *check));
    checks
        .chain(rules.iter().map(|rule| (Part::Rule, *rule)))
        .chain(scripts.iter().map(|script| (Part::Script, *script)))
}

/// A reply's keys are declared nowhere, so only one that is near a key of the reply is known to be wrong.
fn is_of_the_reply(name: &str) -> bool {
    REPLY.contains(name)
}

#[test]
fn a_damaged_name_that_the_pack_declares_never_passes() {
    for (part, marked) in parts(CHECKS, RULES, SCRIPTS).chain(parts(CHECKS_ON_CALLS, RULES_ON_CALLS, SCRIPTS_ON_CALLS))
    {
        holds_until_damaged(marked, |text| scripted(part, text), |name| !is_of_the_reply(name));
    }
    for (name, marked) in COMPOSED {
        let suite = |params: &str| crate::compositions::post(&format!("{{type: {name}, params: {params}}}"));
        holds_until_damaged(marked, suite, |_| true);
    }
}

#[test]
fn a_damaged_name_that_only_a_log_shows_never_passes() {
    for (part, marked) in parts(CHECKS_ON_CALLS, RULES_ON_CALLS, SCRIPTS_ON_CALLS) {
        holds_until_damaged(marked, |text| logged(part, text), |name| name != "lookup_order" && !is_of_the_reply(name));
    }
}

/// Its params are texts and numbers, or it cannot hold by a name that is wrong.
fn takes_no_name(kind: &AssertionType) -> bool {
    let is_plain = |kind| {
        matches!(
            kind,
            Kind::Text | Kind::Texts | Kind::Count | Kind::Number | Kind::Flag | Kind::Regex | Kind::OneOf(_)
        )
    };
    kind.params.iter().all(|param| is_plain(param.kind)) || kind.name() == "json_schema"
}

#[test]
fn every_type_is_damaged() {
    let listed: Vec<&str> = [CHECKS, CHECKS_ON_CALLS, COMPOSED].concat().into_iter().map(|(name, _)| name).collect();
    assert!(listed.iter().all(|name| find(name).is_some()));
    for kind in types().filter(|kind| !listed.contains(&kind.name())) {
        assert!(takes_no_name(kind), "add a negative check of the type `{}` to this file", kind.name());
        let marked = format!("{{{}: {}, when: {{tool_called: «request_refund»}}}}", kind.name(), kind.example);
        holds_until_damaged(&marked, |text| scripted(Part::Check, text), |_| true);
    }
}
