//! Properties of whole suites and their results.

use fastrand::Rng;
use runthrough_engine::analysis::validate::check_graph;
use runthrough_engine::drivers::Options;
use runthrough_engine::formats::load;
use runthrough_engine::report::{Explainer, junit, markdown};
use runthrough_engine::run_offline;
use runthrough_engine::spec::assert;
use runthrough_results::{EventKind, Results, Severity, Verdict};

use crate::compositions::names_a_step;
use crate::seeds::{each_seed, pick};
use crate::support::{Fixture, arena, explain, shop, transition};

fn some_assertion(rng: &mut Rng) -> String {
    let kind = rng.choice(assert::types().filter(|kind| !names_a_step(kind)).collect::<Vec<_>>()).unwrap();
    format!("{{{}: {}}}", kind.name(), kind.example)
}

/// One turn's steps, most of which the shop allows.
fn some_steps(rng: &mut Rng) -> String {
    let calls = [
        "{call: {lookup_order: {id: A1}}}",
        "{call: {lookup_order: {id: 0.1}}}",
        "{call: {request_refund: {id: A1}}}",
        "{call: {request_refund: {id: A2, big: 18446744073709551615, none: null}}}",
        "{transition: Again}",
        "{transition: Resolve}",
        "{call: {skill__activate: {name: card-safety}}}",
        "{call: {workflow__set_artifact: {name: notes, value: refund}}}",
    ];
    let replies = [
        r#"'{"total": 1, "order": {"total": 136}}'"#,
        "Sorry. A refund takes 14 days.",
        "TRK-123456",
        "you idiot",
        r#""\0 é 注文""#,
        "''",
    ];
    let steps: String = (0..rng.usize(..4)).map(|_| format!("{}, ", pick(rng, &calls))).collect();
    format!("{steps}{{say: {}}}", pick(rng, &replies))
}

fn some_conversation(rng: &mut Rng) -> Fixture {
    let turn = |rng: &mut Rng| {
        format!(
            "  - user: Hi\n    advance: 1m\n    model: [{}]\n    expect: [{}]\n",
            some_steps(rng),
            some_assertion(rng)
        )
    };
    let turns: String = (0..rng.usize(1..4)).map(|_| turn(rng)).collect();
    shop()
        .scenario(&format!("trials: {}\nturns:\n{turns}expect: [{}]\n", rng.usize(1..3), some_assertion(rng)))
        .file("checks/c.yaml", "- {name: c, eval: 1 / 4, returns: {$gt: 0.2}}")
}

fn some_arena(rng: &mut Rng) -> Fixture {
    let spec = "trials: 2\ntool_policy: {max_rounds: 5}\nturns:\n  - role: user\n    content: Hi {x}\n    perturbations: {x: [a, b]}\n    \
                assertions: [{type: max_length, params: {max: 9}}, {type: tool_args, params: {tool_name: find, expected_args: {id: 1}}}]";
    let replies = format!(
        "1: {{tool_calls: [{{name: find, arguments: {{id: '1'}}}}]}}, 2: {}, 3: Done.",
        transition(pick(rng, &["Pass", "Finish"]))
    );
    arena(spec, &replies).with_arena_workflow().with_mock_judge("{\"score\": 1}")
}

/// Cuts, repeats or replaces a word or a line of one file.
fn mangle(rng: &mut Rng, fixture: &mut Fixture) {
    const SLIPS: &[&str] = &[
        "",
        "null",
        "0",
        "-1",
        "1e999",
        "99999999999999999999",
        "4294967295",
        "0.5",
        "true",
        "[]",
        "{}",
        "[[]]",
        "{a: b}",
        "''",
        "*a",
        "&a",
        "<<",
        "!!int",
        "'{{'",
        "'{{ x.y }}'",
        "'{{ now }}'",
        "'{{ store }}'",
        "'{% if %}'",
        "'('",
        "'\\Q'",
        "é",
        "\u{301}",
        "\t",
        "\n",
        "\u{feff}",
        "|",
        "- ",
        "?",
        "$",
        "$not",
        "$exact",
        "../x",
        "intake",
        "closed",
        "open",
        "not",
        "type",
        "next",
        "agent",
        "transcript",
        "session",
        "9999-12-31T23:59:59Z",
        "999999d",
    ];
    let path = rng.choice(fixture.files.0.keys()).unwrap().clone();
    let bytes = fixture.files.0.get_mut(&path).unwrap();
    let text = String::from_utf8_lossy(bytes).into_owned();
    let mut parts: Vec<&str> = match rng.u8(..4) {
        0 => text.split_inclusive('\n').collect(),
        _ => text
            .as_bytes()
            .chunk_by(|a, b| is_word(*a) == is_word(*b))
            .map(|part| std::str::from_utf8(part).unwrap())
            .collect(),
    };
    parts.push("");
    let (index, other) = (rng.usize(..parts.len()), rng.usize(..parts.len()));
    parts[index] = if rng.u8(..3) == 0 { parts[other] } else { pick(rng, SLIPS) };
    *bytes = parts.concat().into();
    if rng.u8(..20) == 0 {
        bytes.truncate(rng.usize(..=bytes.len()));
    }
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

#[test]
fn a_mangled_suite_runs_or_is_refused_at_a_line_and_never_panics() {
    each_seed(600, |rng| {
        let mut fixture = if rng.bool() { some_conversation(rng) } else { some_arena(rng) };
        (0..rng.usize(1..3)).for_each(|_| mangle(rng, &mut fixture));
        match load(&fixture.files, fixture.entry, &fixture.options) {
            Ok(suite) => {
                suite.workflow.iter().for_each(|workflow| drop(explain(&check_graph(workflow))));
                let summary = run_offline(&suite, &Options::default()).summary();
                let explainer = Explainer::default();
                assert!(junit(&summary, &explainer, &[]).ends_with("</testsuites>\n"));
                assert!(markdown(&summary, &explainer).starts_with('#'));
            }
            Err(problems) => {
                let is_located = |problem: &runthrough_results::Diagnostic| {
                    problem.severity == Severity::Error && problem.at.is_some()
                };
                assert!(problems.iter().any(is_located), "{}", explain(&problems));
            }
        }
    });
}

#[test]
fn a_check_and_its_negation_never_both_pass() {
    each_seed(400, |rng| {
        let assertion = some_assertion(rng);
        let both = format!("{assertion}, {{not: {assertion}}}");
        let scenario =
            format!("turns: [{{user: Hi, model: [{}], expect: [{both}]}}]\nexpect: [{both}]", some_steps(rng));
        let ran = shop().scenario(&scenario).run();
        let verdicts = ran.results.runs[0].events.iter().filter_map(|event| match &event.kind {
            EventKind::Assertion(result) => Some(result.verdict),
            _ => None,
        });
        let verdicts: Vec<_> = verdicts.collect();
        assert_eq!(verdicts.len(), 4, "{}", ran.text);
        for pair in verdicts.chunks(2) {
            use Verdict::{Error, Failed, Passed, Skipped};
            assert!(
                matches!(
                    pair,
                    [Passed, Failed]
                        | [Failed, Passed]
                        | [Skipped, Skipped]
                        | [Error | Failed, Error]
                        | [Error, Failed]
                ),
                "{assertion}: {pair:?}"
            );
        }
    });
}

#[test]
fn results_survive_a_save_and_load() {
    each_seed(150, |rng| {
        let results = if rng.u8(..4) == 0 { some_arena(rng) } else { some_conversation(rng) }.run().results;
        let loaded = Results::from_json(&results.to_json()).unwrap();
        assert_eq!(loaded, results);
        assert_eq!(loaded.to_json(), results.to_json());
    });
}
