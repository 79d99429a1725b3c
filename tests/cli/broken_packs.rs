//! The example packs turn red when they are broken, and say why.

use crate::support::{Project, events};

/// `path:line` of the first line that holds `text`.
fn place(project: &Project, path: &str, text: &str) -> String {
    format!("{path}:{}", project.read(path).lines().position(|line| line.contains(text)).unwrap() + 1)
}

#[test]
fn the_packs_pass_with_no_key_no_network_and_no_warning() {
    let project = Project::copy_of("packs");
    let packs = "support orders agent-loop returns-desk --deny-warnings";
    project.run(&format!("validate {packs}")).exits(0);
    project.run(&format!("run {packs}")).exits(0).says("OPENAI_API_KEY is not set").says("0 failed, 1 skipped");
}

#[test]
fn a_wrong_terminal_state_is_named() {
    let project = Project::copy_of("packs/agent-loop");
    project.edit("pack.yaml", "Accept: published", "Accept: handed_over");
    project
        .run("run --scenario converges")
        .exits(1)
        .says("FAIL converges: path_is did not hold at the end\n")
        .says(&place(&project, "scenarios/converges.yaml", "path_is"))
        .says(
            " |   - path_is: [drafting, drafting, published]
   |              ^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^^
  expected: drafting -> drafting -> published
    actual: drafting -> drafting -> handed_over
      path: drafting -[Revise]-> drafting -[Accept]-> handed_over
      hint: position 3 is `handed_over`, not `published`
",
        );
}

#[test]
fn a_skipped_transition_points_at_the_edge_that_skips() {
    let project = Project::copy_of("packs/orders");
    project.edit("pack.yaml", "OrderPlaced: payment", "OrderPlaced: fulfillment");
    project.run("run --scenario full-flow").exits(1).says("FAIL full-flow: state_is did not hold after turn 2\n").says(
        &format!(
            "  expected: payment
    actual: fulfillment
      path: new_order -[OrderPlaced]-> fulfillment
      hint: `new_order` has no edge to `payment`; at {}, `OrderPlaced` leads to `fulfillment`
",
            place(&project, "pack.yaml", "OrderPlaced: ")
        ),
    );
}

#[test]
fn a_model_that_takes_the_wrong_edge_is_told_the_right_one() {
    let project = Project::copy_of("packs/support");
    project.write(
        "scenarios/hasty.yaml",
        "turns:\n  - user: My line is down.\n    model: [transition: Resolve, say: Bye]\n    expect: [state_is: specialist]",
    );
    let hint = "hint: `intake` reaches `specialist` on `Escalate`, but scenarios/hasty.yaml:3 sent `Resolve`";
    project.run("run --scenario hasty").exits(1).says(hint);
}

#[test]
fn an_endless_loop_is_found_by_validate_and_stopped_in_a_run() {
    let project = Project::copy_of("packs/agent-loop");
    project.edit("pack.yaml", "      max_visits: 3\n      on_max_visits: handed_over\n", "");
    project.run("validate").exits(0).says("warning: the cycle drafting -> drafting has no bound");
    let steps = "transition: Revise, ".repeat(60);
    project.write("scenarios/stuck.yaml", format!("turns: [{{user: Go, model: [{steps}]}}]\nexpect: [completed]"));
    project
        .run("run --scenario stuck")
        .exits(1)
        .says("FAIL stuck: in turn 1, the turn had no reply after 50 model calls, its `max_rounds` limit\n")
        .says("hint: the run was going round the cycle drafting -[Revise]-> drafting\n");
}

#[test]
fn a_changed_price_fails_the_service_check_and_the_store() {
    let project = Project::copy_of("packs/returns-desk");
    project.edit("data/orders.json", r#""price": 68"#, r#""price": 69"#);
    project
        .run("run")
        .exits(1)
        .says("FAIL a refund under the limit is automatic")
        .says("expected: result.quote.net = 136\n    actual: result.quote.net = 138\n")
        .says("FAIL full-case: store did not hold after turn 6")
        .says("expected: store.refunds[0].amount = 136\n    actual: store.refunds[0].amount = 138\n");
}

#[test]
fn a_clock_moved_a_year_on_names_the_return_window() {
    let project = Project::copy_of("packs/returns-desk");
    let by_flag = project.run("run --clock 2028-07-15");
    let by_variable = project.run_with("run", &[("RUNTHROUGH_CLOCK", "2028-07-15")]);
    project.edit("pack.yaml", "clock: 2027", "clock: 2028");
    for finished in [by_flag, by_variable, project.run("run")] {
        let finished = finished.exits(1).says("delivered 378 days ago, past the 60-day window for apparel");
        finished.says("full-case: in turn 4").says("adjudicate -[Denied]-> returns");
    }
}

#[test]
fn a_refund_that_is_confirmed_but_not_recorded_fails_the_store() {
    let project = Project::copy_of("packs/returns-desk");
    project.edit("scripts/ledger.rhai", "store.refunds.push(refund);", "");
    project
        .run("run --scenario full-case --provider scripted")
        .exits(1)
        .says("FAIL full-case: store did not hold after turn 6")
        .says("actual: store.refunds = [] (length 0)")
        .says("`adjudicate` wrote /request, /returned/FH-20731\n");
    let results = project.results();
    let reply = events(&results["runs"][0], "assistant").last().unwrap()["text"].as_str().unwrap();
    assert!(reply.contains("is booked as RMA-") && reply.contains("$136.00"), "{reply}");
}
