//! The matcher language.

use insta::assert_snapshot;
use runthrough_results::Verdict;

use crate::support::{Fixture, messages, shop};

fn matching(matcher: &str, value: &str) -> Fixture {
    shop().scenario(&format!(
        "store: {{it: {value}}}\nturns: [{{user: a, model: [say: b]}}]\nexpect: [store: {{it: {matcher}}}]"
    ))
}

#[test]
fn each_rule_takes_one_value_and_refuses_its_neighbour() {
    let cases = [
        ("136", "136.0", "'136'"),
        ("'136'", "'136'", "136"),
        ("0", "0", "false"),
        ("{$contains: 136}", "Refund 136", "Refund 163"),
        ("{$contains: {$matches: RMA}}", "See RMA-1", "See ESC-1"),
        ("{$lt: '200'}", "'30'", "'1000'"),
        ("{$gt: '2027-07-15T00:00:00Z'}", "'2027-07-15T00:00:00.5Z'", "'2027-07-15T01:00:00+05:00'"),
        ("null", "null", "0"),
        ("9007199254740993", "9007199254740993", "9007199254740992"),
        ("{a: 1}", "{a: 1, b: 2}", "{b: 2}"),
        ("{a: null}", "{a: null}", "{b: 2}"),
        ("[1, 2]", "[1, 2]", "[2, 1]"),
        ("[1, 2]", "[1, 2]", "[1, 2, 3]"),
        ("{$matches: '^a\\d$'}", "a1", "a12"),
        ("{$matches: '1'}", "'1'", "1"),
        ("{$length: 2}", "né", "[1]"),
        ("{$length: {$gt: 1}}", "{a: 1, b: 2}", "[1]"),
        ("{$approx: 1.5}", "1.504", "1.51"),
        ("{$approx: {value: 1, tolerance: 0.01}}", "1.01", "1.02"),
        ("{$gt: 1}", "1.01", "1"),
        ("{$gte: 1}", "1", "0.99"),
        ("{$lt: 1}", "0.99", "1"),
        ("{$lte: 1}", "1", "'0'"),
        ("{$gt: 1, $lt: 3}", "2", "3"),
        ("{$gte: 2027-07-15}", "2027-07-15", "2027-07-14"),
        ("{$contains: bc}", "abcd", "aBCd"),
        ("{$contains: {a: 1}}", "[{a: 2}, {a: 1}]", "[{a: 2}]"),
        ("{$every: {$gt: 0}}", "[1, 2]", "[1, 0]"),
        ("{$every: {$gt: 0}}", "[1]", "[]"),
        ("{$unordered: [{$gt: 0}, 1]}", "[1, 2]", "[2, 2]"),
        ("{$unordered: [1, 1]}", "[1, 1]", "[1]"),
        ("{$exact: {a: [{b: 1}]}}", "{a: [{b: 1}]}", "{a: [{b: 1, c: 2}]}"),
        ("{$exact: {}}", "{}", "{a: 1}"),
        ("{a: {$present: true}}", "{a: null}", "{b: 1}"),
        ("{$not: {$lt: 5}}", "5", "4"),
        ("{$$ref: x}", "{$ref: x}", "{ref: x}"),
    ];
    for (matcher, taken, refused) in cases {
        let verdicts = [taken, refused].map(|value| matching(matcher, value).run().verdict());
        assert_eq!(verdicts, [Verdict::Passed, Verdict::Failed], "{matcher} on {taken} and {refused}");
    }
}

#[test]
fn a_mismatch_names_the_path_and_both_values() {
    matching("[{a: 1}, {a: {b: 2}}]", "[{a: 1}, {a: {b: '2'}}]")
        .run()
        .fails("expected: store.it[1].a.b = 2\n    actual: store.it[1].a.b = \"2\"");
    assert_snapshot!(messages());
}

#[test]
fn a_matcher_that_checks_nothing_or_is_misspelt_does_not_load() {
    matching("{}", "1").is_refused(&["`{}` matches every map", "{$exact: {}}"]);
    matching("{$contains: ''}", "1").is_refused(&["checks nothing"]);
    matching("{$lenght: 1}", "1").is_refused(&["unknown operator `$lenght`", "did you mean `$length`?"]);
    matching("{$matches: '('}", "1").is_refused(&["scenarios/case.yaml:3:"]);
    matching("{$gt: [1]}", "1").is_refused(&["`$gt` takes a number"]);
    assert_snapshot!(messages());
}

#[test]
fn absent_flags_a_key_that_no_run_ever_had() {
    matching("{pendng: {$absent: true}}", "{a: 1}").run().is_flagged("no run had `it.pendng`");
    matching("{a: {$absent: true}}", "{a: null}").run().fails("store.it.a");
    assert_snapshot!(messages());
}
