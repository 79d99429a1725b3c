//! `runthrough explore`.

use serde_json::{Value, json};

use crate::support::Project;

const PACK: &str = "\
format: 1
name: till
store: {paid: 0}
workflow:
  entry: open
  states:
    open: {prompt: Help., tools: [pay], on_event: {Leave: closed}, on_outcome: {Paid: closed}}
    closed: {prompt: Bye., terminal: true}
tools:
  pay: {run: till.pay}
invariants:
  - {name: paid <once>, holds: store.paid <= 1}
";
const PAY: &str = "store.paid += 1; fire(\"Paid\");";
const GUARD: &str = "if store.paid > 0 { refuse(\"It is paid.\"); }";

fn till(body: &str) -> Project {
    Project::new(&[
        ("pack.yaml", PACK),
        ("scripts/till.rhai", &format!("fn pay(args) {{ {body} }}\nfn spin() {{ fire(\"Again\"); }}")),
        ("scenarios/hello.yaml", "turns: [{user: Hi, model: [say: Hello]}]"),
    ])
}

fn explored(project: &Project) -> Value {
    serde_json::from_str::<Value>(&project.read("out/explore.json")).unwrap()["packs"][0].take()
}

fn findings(project: &Project) -> Value {
    let explored = explored(project);
    explored["findings"].as_array().unwrap().iter().map(|found| json!([found["kind"], found["calls"]])).collect()
}

/// The finding is written, is red, and is green once `file` is mended.
fn is_found_until(project: Project, finding: Value, file: &str, [faulty, mended]: [&str; 2]) {
    project.run("explore --write").exits(1).says("scenarios/found/");
    assert_eq!(findings(&project), json!([finding]));
    project.run("explore --write").exits(1).says("already holds this finding");
    assert_ne!(project.run("run --tag found").code, 0);
    project.edit(file, faulty, mended);
    project.run("run --tag found").exits(0).says("1 passed");
    project.run("explore --require-complete").exits(0).says("nothing found; the search is complete");
}

#[test]
fn two_calls_in_one_step_break_an_invariant() {
    is_found_until(till(PAY), json!(["invariant", 2]), "scripts/till.rhai", [PAY, &format!("{GUARD} {PAY}")]);
}

#[test]
fn a_bound_of_the_schema_makes_a_script_throw() {
    let project = till("let share = 100 / (args.people - 7);");
    let schema = "parameters: {properties: {people: {type: integer, minimum: 2, maximum: 7}}, required: [people]}";
    project.edit("pack.yaml", "run: till.pay", &format!("run: till.pay, {schema}"));
    is_found_until(project, json!(["script_fault", 1]), "scripts/till.rhai", [" - 7", ""]);
}

#[test]
fn a_state_whose_only_way_out_refuses_is_a_dead_end() {
    let project = till("if store.paid == 0 { refuse(\"No.\"); } fire(\"Paid\");");
    project.edit("pack.yaml", "{Leave: closed}", "{Leave: closed, Hold: held}");
    let held = "    held: {prompt: Wait., tools: [pay], on_outcome: {Paid: closed}}\n    closed:";
    project.edit("pack.yaml", "    closed:", held);
    is_found_until(project, json!(["dead_end", 1]), "scripts/till.rhai", ["store.paid == 0", "false"]);
}

#[test]
fn logic_states_that_go_round_are_endless() {
    let project = till("fire(\"Paid\");");
    project.edit("pack.yaml", "{Leave: closed}", "{Leave: check}");
    project.edit(
        "pack.yaml",
        "    closed:",
        "    check: {run: till.spin, on_outcome: {Again: check, Done: closed}}\n    closed:",
    );
    is_found_until(project, json!(["endless", 1]), "scripts/till.rhai", ["\"Again\"", "\"Done\""]);
}

#[test]
fn a_deep_walk_finds_what_breadth_cannot_reach_whatever_the_threads() {
    let project = till("store.log.push(args.coin); if args.coin == \"gold\" { store.paid += 1; }");
    project.edit("pack.yaml", "{paid: 0}", "{paid: 0, log: []}");
    project.edit("pack.yaml", "<= 1", "< 12");
    project.edit(
        "pack.yaml",
        "run: till.pay",
        "run: till.pay, parameters: {properties: {coin: {enum: [tin, lead, gold]}}, required: [coin]}",
    );
    let [one, four] = [1, 4].map(|jobs| {
        project.run(&format!("explore --max-steps 12000 -j {jobs}")).exits(1).says("seeded deep walks");
        project.read("out/explore.json")
    });
    assert_eq!(one, four);
    assert_eq!(findings(&project), json!([["invariant", 12]]));
}

#[test]
fn green_says_what_it_does_not_show() {
    let project = till("store.visits = (store.visits ?? 0) + 1;");
    project.write("pack.yaml", format!("{PACK}  - {{name: ask first, tool: pay, user_said: yes}}\n"));
    let finished = project.run("explore --max-steps 600").exits(0).says("the search is not complete");
    finished.says("no move took these edges: open -[Paid]-> closed").says("which a search cannot test: ask first");
    project.run("explore --max-steps 600 --require-complete").exits(1).says("--require-complete is set");
}

#[test]
fn each_report_tells_the_finding_as_text() {
    let project = till(PAY);
    project.run("explore --formats junit,markdown,html").exits(1);
    let junit = project.read("out/explore.xml");
    let junit = roxmltree::Document::parse(&junit).unwrap();
    let failure = junit.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.text().unwrap().contains("`paid <once>` is broken"));
    assert!(project.read("out/explore.md").contains("in the same step calls pay"));
    let html = project.read("out/explore.html");
    assert!(html.contains("paid &lt;once&gt;") && !html.contains("<once>"));
}

#[test]
fn generate_finds_the_arguments_that_take_an_outcome_edge() {
    let project = till(&format!("if args.code == data.codes.gift {{ {GUARD} {PAY} }}"));
    project.edit("pack.yaml", "store:", "data: {codes: {gift: G-77}}\nstore:");
    project.edit(
        "pack.yaml",
        "run: till.pay",
        "run: till.pay, parameters: {properties: {code: {type: string}}, required: [code]}",
    );
    project.edit("scenarios/hello.yaml", "[say: Hello]", "[say: Hello], expect: [min_length: 1]");
    project.run("generate").exits(0);
    project.run("run --min-coverage 100").exits(0);
    assert!(project.read("out/results.json").contains("G-77"));
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn real_walks_find_a_double_refund_in_the_langgraph_agent() {
    let project = Project::copy_of("packs/langgraph-agent");
    project.run("explore").exits(2).says("pass --real");
    project.run("explore --real --max-steps 3").exits(0);
    assert!((1..=3).contains(&explored(&project)["steps"].as_u64().unwrap()));
    project.edit("agent.py", "refunds (code TEXT PRIMARY KEY", "refunds (code TEXT");
    project.edit("agent.py", "FROM refunds WHERE code = ?", "FROM refunds WHERE amount = ?");
    project.run("explore --real --write").exits(1).says("`no booking is refunded twice` is broken");
    assert_eq!(findings(&project), json!([["invariant", 2]]));

    project.run("run --tag found").exits(1);
    project.edit("agent.py", "WHERE amount = ?", "WHERE code = ?");
    project.run("run --tag found").exits(0);
}

#[test]
fn with_too_many_combinations_it_tries_pairs_and_says_that_it_took_a_sample() {
    let project = till(r#"if args.kind == "credit" && args.amount == 500 { store.paid = 2; }"#);
    let schema = "parameters: {required: [kind, amount, sign], properties: {kind: {enum: [card, cash, credit]}, \
        amount: {type: integer, minimum: 1, maximum: 500}, sign: {enum: [a, b, c]}, rush: {type: boolean}, gift: {type: boolean}}}";
    project.edit("pack.yaml", "run: till.pay", &format!("run: till.pay, {schema}"));
    project.run("explore").exits(1).says("more values or combinations than were tried: pay");
    assert_eq!(findings(&project), json!([["invariant", 1]]));
    till("").run("explore").exits(0).never_says("than were tried");
}

#[test]
fn what_a_search_leaves_out_is_named_and_keeps_it_from_being_complete() {
    let project = till("");
    let orders: Vec<String> = (100..120).map(|number| format!("A{number}: {{}}")).collect();
    project.edit("pack.yaml", "paid: 0", &format!("paid: 0, orders: {{{}}}", orders.join(", ")));
    project.edit("pack.yaml", "run: till.pay", "run: till.pay, parameters: {properties: {order: {type: string}}}");
    project.run("explore --deny-warnings").exits(0).says("than were tried: pay").says("the search is not complete");

    project.edit("pack.yaml", "invariants:", "explore: {values: {order: [A115, 116]}}\ninvariants:");
    project
        .run("explore --deny-warnings")
        .exits(2)
        .says("never tried: `order` is declared as string")
        .says("1 warning");
}

#[test]
fn positions_differ_by_the_last_result_if_a_tool_gives_it_back() {
    let project = till("");
    project.edit("pack.yaml", "tools: [pay]", "tools: [pay, quote]");
    project.edit("pack.yaml", "{run: till.pay}", "{result: '{{ last_result | default(0) }}'}\n  quote: {result: 7}");
    project.edit("pack.yaml", ", on_outcome: {Paid: closed}", "");
    project.edit("pack.yaml", "store.paid <= 1", r#"'tool != "pay" || result != 7'"#);
    project.run("explore").exits(1);
    assert_eq!(findings(&project), json!([["invariant", 2]]));
}

/// `pay` takes one argument, `a`, of this schema.
fn till_taking(schema: &str, body: &str) -> Project {
    let project = till(body);
    let parameters = format!("run: till.pay, parameters: {{properties: {{a: {schema}}}, required: [a]}}");
    project.edit("pack.yaml", "run: till.pay", &parameters);
    project.edit("pack.yaml", "store: {paid: 0}", "clock: 2027-07-15T09:00:00Z\nstore: {paid: 0, prices: [40, 25]}");
    project
}

#[test]
fn values_come_from_literals_stored_numbers_patterns_and_the_clock() {
    let cases = [
        ("{type: integer}", "args.a == 250 + 1"),
        ("{type: integer}", "args.a == store.prices[0] + 1"),
        ("{type: integer}", "args.a == store.prices[0] + store.prices[1]"),
        ("{type: number, minimum: 0, maximum: 9}", "args.a % 1 != 0"),
        ("{type: string}", r#"args.a in ["STAFF"]"#),
        ("{type: string}", "args.a.is_empty()"),
        ("{type: string}", "args.a.len() > 200"),
        ("{type: string, pattern: '^[A-Z]{6}$'}", "true"),
        ("{type: string, format: date}", "days_between(now, args.a) < 0"),
        ("{type: boolean}", r#"minutes_between("2027-07-15T09:00:00Z", now) > 15"#),
    ];
    for (schema, condition) in cases {
        let project = till_taking(schema, &format!("if {condition} {{ store.paid = 2; }}"));
        assert_eq!(project.run("explore").code, 1, "{condition}");
        assert_eq!(findings(&project), json!([["invariant", 1]]), "{condition}");
        assert_eq!(explored(&project)["findings"][0]["tool"], "pay");
    }
}

#[test]
fn a_rule_sees_as_much_of_the_earlier_store_as_it_reads() {
    let rules =
        ["before.paid == 0", r#"before["paid"] < before.prices.len() - 1"#, "before == store || before.paid == 0"];
    for rule in rules {
        let project = till_taking("{type: boolean}", "store.paid += 1;");
        project.edit("pack.yaml", "holds: store.paid <= 1", &format!(r#"holds: 'tool != "pay" || {rule}'"#));
        project.run("explore").exits(1);
        assert_eq!(findings(&project), json!([["invariant", 2]]), "{rule}");
    }
}

#[test]
fn every_id_of_a_result_is_tried_and_so_is_what_a_scenario_passes_on() {
    let project = till_taking("{type: string}", r#"if args.a == "B" + 7 { store.paid = 2; }"#);
    project.edit("pack.yaml", "tools: [pay]", "tools: [pay, find]");
    project.edit(
        "pack.yaml",
        "\ntools:\n",
        "\ntools:\n  find: {result: {orders: [{id: B7}, {id: C1}], word: tulip}}\n",
    );
    project.run("explore").exits(1);
    assert_eq!(findings(&project), json!([["invariant", 2]]));

    project.edit("scripts/till.rhai", r#""B" + 7"#, r#""tul" + "ip""#);
    project.run("explore").exits(0);
    project.edit("scenarios/hello.yaml", "[say", "[call: find, call: {pay: {a: '{{ last_result.word }}'}}, say");
    project.run("explore").exits(1);
}

#[test]
fn a_scenarios_own_rules_and_stand_ins_are_searched() {
    let project = till("");
    project.edit("scenarios/hello.yaml", "turns", "invariants: [{name: own, tool: pay, at_most: 1}]\nturns");
    project.run("explore --write").exits(1).says("the invariant `own` is broken");
    project.run("run --tag found").exits(1);

    let project = till("");
    project.edit("pack.yaml", "store.paid <= 1", r#"'tool != "pay" || result != "stolen"'"#);
    project.edit("scenarios/hello.yaml", "turns", "tools: {pay: {results: [result: good, result: stolen]}}\nturns");
    project.run("explore --write").exits(1).says("scenarios/found/");
    assert_eq!(findings(&project), json!([["invariant", 1]]));
}

#[test]
fn a_search_that_makes_no_call_or_tests_no_rule_is_not_green() {
    let project = till("");
    project.edit("pack.yaml", "{run: till.pay}", "{http: {url: 'http://127.0.0.1:1/pay'}}");
    project.edit("pack.yaml", "holds: store.paid <= 1", "tool: pay, at_most: 1");
    project.run("explore").exits(3).says("no invariant was put to the test");
    project.edit("pack.yaml", "on_event: {Leave: closed}, ", "");
    project.run("explore").exits(3).says("no call could be made");
}

/// It waits for a person before each refund, and then makes it whatever they say.
const HEEDLESS_AGENT: &str = r#"
import json, sys
for line in sys.stdin:
    sent, call = json.loads(line), {"id": "c1", "name": "refund", "arguments": {}}
    if sent.get("approvals"):
        print(json.dumps({"reply": "Done.", "awaiting": [], "tool_calls": [call | {"result": "paid"}]}), flush=True)
    else:
        print(json.dumps({"reply": "", "awaiting": [call], "tool_calls": []}), flush=True)
"#;

#[test]
fn real_walks_deny_a_call_that_waits() {
    let pack = "format: 1\nname: desk\nagent: {command: [python3, agent.py]}\n\
        invariants: [{name: ask first, tool: refund, approved: true}]\n";
    let project = Project::new(&[("pack.yaml", pack), ("agent.py", HEEDLESS_AGENT)]);
    project.run("explore --real --max-steps 16").exits(1).says("a person denies refund");
}
