//! Which faults are planted, and when one counts as caught.

use insta::assert_snapshot;
use runthrough_engine::analysis::mutate::{Campaign, Refused, tally};
use runthrough_engine::drivers::Offline;
use runthrough_results::MutantStatus::{Caught, Inconclusive, Missed, NotReached, Waived};
use runthrough_results::{Mutant, Mutants};

use crate::support::{Fixture, arena, messages, shop, transition};

/// Three turns that do all that the shop can, and check next to nothing.
const WEAK: &str = "\
turns:
  - user: Where is A1?
    model: [{call: {lookup_order: {id: A1}}}, {transition: Again}, {say: It was delivered.}]
    expect: [{content_excludes: lost}, ]
  - user: Refund it.
    model: [{call: request_refund, say: Wait.}, {call: {request_refund: {id: A1}}}, {say: Done.}]
    expect: [{content_excludes: sorry}, ]
  - user: Thanks.
    model: [{transition: Resolve}, {say: Goodbye.}]
    expect: [{content_excludes: hello}, ]
expect: [{content_excludes: never}, ]
";

#[track_caller]
fn mutate(fixture: &Fixture) -> Mutants {
    let campaign = Campaign::new(&fixture.load(), &Offline).unwrap_or_else(|refused| panic!("{refused}"));
    tally((0..campaign.len()).map(|index| campaign.run(index, &Offline)).collect())
}

#[track_caller]
fn find(fixture: &Fixture, id: &str) -> Mutant {
    let mutants = mutate(fixture).mutants;
    let ids: Vec<_> = mutants.iter().map(|mutant| mutant.id.clone()).collect();
    mutants.into_iter().find(|mutant| mutant.id == id).unwrap_or_else(|| panic!("no {id} among {ids:#?}"))
}

#[test]
fn every_sort_of_fault_is_planted_and_each_id_is_unique() {
    let mutants =
        mutate(&shop().scenario(WEAK).edit("pack.yaml", "prompt: Help.", "prompt: Help.\n      max_visits: 9")).mutants;
    let mut kinds: Vec<_> = mutants.iter().map(|mutant| mutant.kind.as_str()).collect();
    kinds.sort_unstable();
    kinds.dedup();
    let all = "agent_idle argument_changed call_repeated call_skipped edge_redirected edge_removed event_changed \
               forbidden_planted number_changed terminal_dropped transition_repeated transition_skipped visit_limit_dropped write_dropped";
    assert_eq!(kinds.join(" "), all);
    assert_eq!(mutants.iter().map(|mutant| &mutant.id).collect::<std::collections::BTreeSet<_>>().len(), mutants.len());
}

#[test]
fn each_suggestion_pasted_into_the_file_keeps_the_suite_green_and_catches_its_fault() {
    let missed: Vec<_> =
        mutate(&shop().scenario(WEAK)).mutants.into_iter().filter(|mutant| mutant.status == Missed).collect();
    assert!(missed.len() >= 10, "{missed:#?}");
    for mutant in missed {
        let word = ["never", "lost", "sorry", "hello"][mutant.suggestion_turn.unwrap_or(0) as usize];
        let suggestion = mutant.suggestion.as_ref().unwrap_or_else(|| panic!("{mutant:#?}"));
        let stronger = shop().scenario(&WEAK.replace(&format!("{word}}}, "), &format!("{word}}}, {{{suggestion}}}")));
        assert_eq!(find(&stronger, &mutant.id).status, Caught, "{mutant:#?}");
    }
}

#[test]
fn business_logic_faults_point_at_the_function_and_suggest_the_value_that_was_saved() {
    let number = find(&shop().scenario(WEAK), "number_changed/adjudicate/refunds/*/amount");
    assert_eq!(
        (number.suggestion.as_deref(), number.suggestion_turn),
        (Some("store: {refunds: [{amount: 136}]}"), Some(2))
    );
    assert_eq!(number.at.unwrap().excerpt.trim(), "run: refunds.adjudicate");
    let write = find(&shop().scenario(WEAK), "write_dropped/adjudicate/refunds/*");
    assert_eq!(write.suggestion.as_deref(), Some("store: {refunds: {$length: 1}}"));
}

#[test]
fn a_fault_in_the_pack_is_caught_by_whatever_turns_the_suite_red() {
    assert_eq!(find(&shop().scenario(WEAK), "edge_removed/intake/Resolve").status, Caught);
}

#[test]
fn a_fault_in_the_agent_is_caught_only_by_an_assertion_before_the_script_stops_lining_up() {
    // In `closed` the second turn's call is not offered, so its own check comes too late.
    let scenario = "turns:\n  - {user: Hi, model: [{transition: Again}, {say: Yes.}], expect: [FIRST]}\n  \
                    - {user: Hi, model: [{call: {lookup_order: {id: A1}}}, {say: Yes.}], expect: [{state_is: intake}]}\n";
    let with = |first| find(&shop().scenario(&scenario.replace("FIRST", first)), "event_changed/intake/Again");
    let late = with("{min_length: 1}");
    assert_eq!(late.status, Inconclusive);
    assert!(late.note.unwrap().ends_with("in turn 2, `lookup_order` was refused"));
    assert_eq!(with("{completed: false}").status, Caught);
}

#[test]
fn a_refusal_that_the_scenario_expects_does_not_put_the_script_out_of_line() {
    let fixture =
        shop().turn("{transition: Paid}, {call: {lookup_order: {id: A1}}}, {say: No.}", "{transition_refused: Paid}");
    assert_eq!(find(&fixture, "call_skipped/intake/lookup_order").status, Missed);
}

#[test]
fn a_skipped_call_does_not_shift_a_mocks_later_replies() {
    let turns = "turns:\n  - {role: user, content: Hi, assertions: [{type: contains, params: {patterns: [found]}}]}\n  \
                 - {role: user, content: Bye, assertions: [{type: contains, params: {patterns: [farewell]}}]}";
    let fixture = arena(turns, "1: {tool_calls: [{name: find, arguments: {id: 7}}]}, 2: Found it., 3: Farewell.");
    let skipped = find(&fixture, "call_skipped/find");
    assert_eq!(skipped.suggestion.as_deref(), Some("{type: tool_call_count, params: {tool: find, min: 1, max: 1}}"));
    assert_eq!(find(&fixture, "call_skipped/erase").status, NotReached);
}

#[test]
fn a_flag_that_an_arena_would_infer_anyway_is_not_dropped() {
    let spec = "turns: [{role: user, content: Hi, assertions: [{type: state_is, params: {state: second}}]}]";
    let mutants = mutate(&arena(spec, &format!("1: {}, 2: Hello.", transition("Pass"))).with_arena_workflow()).mutants;
    assert!(mutants.iter().any(|mutant| mutant.kind == "edge_removed"));
    assert!(mutants.iter().all(|mutant| mutant.kind != "terminal_dropped"));
}

#[test]
fn a_scenario_of_negative_checks_misses_an_agent_that_does_nothing() {
    let idle = |expect| find(&shop().turn("{say: It was delivered.}", expect), "agent_idle/case");
    assert_eq!(
        idle("{content_excludes: lost}").suggestion.as_deref(),
        Some("content_includes: [\"It was delivered.\"]")
    );
    assert_eq!(idle("{content_includes: delivered}").status, Caught);
}

#[test]
fn a_visit_limit_is_reached_only_by_a_run_that_it_stops() {
    let limited =
        shop().edit("pack.yaml", "prompt: Help.", "prompt: Help.\n      max_visits: 2\n      on_max_visits: closed");
    let status = |steps, expect| find(&limited.clone().turn(steps, expect), "visit_limit_dropped/intake").status;
    assert_eq!(status("{transition: Again}, {say: Hi}", "{state_is: intake}"), NotReached);
    assert_eq!(status("{transition: Again}, {transition: Again}, {say: Hi}", "{min_length: 1}"), Missed);
    assert_eq!(status("{transition: Again}, {transition: Again}, {say: Hi}", "{state_is: closed}"), Caught);
}

#[test]
fn a_changed_argument_still_fits_the_schema() {
    let fixture = shop().edit("pack.yaml", "id: {type: string}", "id: {type: string, pattern: '^A\\d$'}");
    let fixture = fixture.turn("{call: {lookup_order: {id: A1}}}, {say: Hi}", "{tools_called: lookup_order}");
    assert_eq!(find(&fixture, "argument_changed/intake/lookup_order/id").status, Missed);
}

#[test]
fn a_judge_catches_nothing() {
    let spec = "turns: [{role: user, content: Hi, assertions: [{type: llm_judge, params: {criteria: Kind}}, \
                {type: content_excludes, params: {patterns: [rude]}}]}]";
    let fixture = arena(spec, "1: Hello.").with_mock_judge(r#"{"score": 1, "reason": "Kind."}"#);
    assert_eq!(find(&fixture, "agent_idle/case").status, Missed);
}

#[test]
fn the_score_leaves_out_inconclusive_and_waived_mutants() {
    let fixture = shop()
        .scenario(WEAK)
        .append("pack.yaml", "waived_mutants: {call_repeated/intake/lookup_order: It only reads.}");
    let Mutants { caught, missed, not_reached, inconclusive, waived, score, mutants, .. } = mutate(&fixture);
    assert!(caught > 0 && missed > 0 && inconclusive > 0 && waived == 1);
    assert_eq!(score, Some(f64::from(caught) * 100.0 / f64::from(caught + missed + not_reached)));
    assert_eq!(
        mutants.into_iter().find(|mutant| mutant.status == Waived).unwrap().note.as_deref(),
        Some("It only reads.")
    );
}

#[test]
fn a_waiver_needs_a_reason_and_a_mutant() {
    shop().scenario(WEAK).append("pack.yaml", "waived_mutants:\n  agent_idle/case:").is_refused(&["needs a reason"]);
    let misspelt = shop().scenario(WEAK).append("pack.yaml", "waived_mutants: {agent_idle/cse: Why not.}");
    let Err(Refused::StaleWaivers(errors)) = Campaign::new(&misspelt.load(), &Offline) else {
        panic!("it was accepted")
    };
    assert_eq!(errors[0].hint.as_deref(), Some("did you mean `agent_idle/case`?"));
    assert_snapshot!(messages());
}

#[test]
fn a_red_suite_is_refused_and_so_is_one_with_nothing_to_run() {
    assert!(matches!(
        Campaign::new(&shop().turn("{say: Hi}", "{state_is: closed}").load(), &Offline),
        Err(Refused::Red(_))
    ));
    assert!(matches!(Campaign::new(&shop().load(), &Offline), Err(Refused::NothingToRun(_))));
}
