//! What does not load is refused at its line.

use crate::support::{Finished, Project};

const SCENARIO: &str = "turns: [{user: Hi, model: [say: Hello], expect: [content_includes: Hello]}]";
const AGENT: &str = "import threading\nfrom agents import Agent\ndesk = Agent(name='desk')\n";

fn project(agent: &str, source: &str) -> Project {
    let pack = format!("format: 1\nname: p\nagent:\n  {agent}");
    Project::new(&[("pack.yaml", &pack), ("agent.py", source), ("scenarios/s.yaml", SCENARIO)])
}

fn refused(agent: &str, source: &str) -> Finished {
    project(agent, source).run("run").exits(2)
}

#[test]
fn a_module_or_object_that_is_not_there_is_named() {
    refused("python: agnet:desk", "")
        .says("there is no module `agnet`")
        .says("pack.yaml:4")
        .says("the interpreter is /");
    refused("python: agent:dsk", "desk = 1").says("`agent` has no `dsk`").says("did you mean `desk`?");
    refused("python: agent.py:desk", "").says("write MODULE:OBJECT");
    refused("python: agent:desk\n  interpreter: no-such-python", "")
        .says("cannot run `no-such-python`")
        .says("pack.yaml:5");
    refused("python: agent:desk\n  command: [true]", "").says("only one, of");
    refused("command: [true]\n  store: agent:DATA", "").says("this is for a `python` agent");
}

#[test]
fn an_import_that_fails_shows_its_traceback_and_interpreter_and_no_secret() {
    let source = "import os\nprint('noise')\nraise ValueError(os.environ['SHOP_TOKEN'])";
    let failed = project("python: agent:desk", source).run_with("run", &[("SHOP_TOKEN", "shop-4f9a77c1")]).exits(2);
    failed.says("File \"agent.py\", line 3").says("the interpreter is /").never_says("shop-4f9a77c1");
    refused("python: agent:desk", "import no_such_package").says("No module named 'no_such_package'");
    refused("python: agent:desk", "desk = (").says("SyntaxError");
    refused("python: agent:desk", "input('> ')").says("EOFError");
    refused("python: agent:desk", "import os\nprint('bye')\nos._exit(7)").says("exit status: 7").says("bye");
}

#[test]
fn an_object_of_no_known_framework_is_sent_to_serve() {
    refused("python: agent:desk", "desk = {}").says("is a `dict`, which is no agent").says("runthrough.serve");
    refused("python: agent:desk", "def desk(): ...").says("name a variable that holds its result");
}

#[test]
fn a_version_whose_hooks_are_not_known_is_refused() {
    for (version, reason) in [("7.0.0", "7.0.0 are not known\n"), ("0.30.0", "0.30.0 are not known (ImportError")] {
        let project = project("python: agent:desk\n  path: [site-packages]", "import agents\ndesk = agents.Agent()");
        project.write("site-packages/agents/__init__.py", "class Agent: ...");
        let metadata = format!("Name: openai-agents\nVersion: {version}\n");
        project.write(format!("site-packages/openai_agents-{version}.dist-info/METADATA"), metadata);
        project.run("run").exits(2).says(reason).says("Runthrough knows `openai-agents>=");
    }
}

#[test]
fn a_python_rule_or_stand_in_needs_a_python_agent() {
    let project = project("command: [true]\ninvariants: [{name: r, python: 'rules:r'}]", "");
    project.write("scenarios/s.yaml", format!("tools: {{t: {{timeout: true}}}}\n{SCENARIO}"));
    let text = project.run("run").exits(2).text;
    assert_eq!(text.matches("this is for a `python` agent").count(), 2, "{text}");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn data_that_cannot_be_copied_is_refused_with_its_path() {
    let source = format!("{AGENT}DATA = {{'orders': [{{'lock': threading.Lock()}}]}}");
    refused("python: agent:desk\n  store: agent:DATA", &source).says("`orders.0.lock` is a `lock`").says("pack.yaml:5");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_wrong_rule_exception_state_or_tool_is_refused_before_any_run() {
    let rules = "invariants: [{name: a, python: 'agent:gone'}, {name: b, python: 'agent:two'}]";
    let project = project(&format!("python: agent:desk\n{rules}"), &format!("{AGENT}def two(a, b): ..."));
    project.write("scenarios/s.yaml", format!("expect: [never_entered: [dsek], tools_not_called: refund]\n{SCENARIO}"));
    let refused = project.run("run").exits(2).says("`agent` has no `gone`").says("must take no argument, or one");
    refused.says("unknown state `dsek`").says("unknown tool `refund`");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_store_that_is_computed_cannot_be_seeded() {
    let project =
        project("python: agent:desk\n  store: agent:totals", &format!("{AGENT}def totals(): return {{'n': 1}}"));
    project.write("scenarios/s.yaml", format!("store: {{n: 2}}\n{SCENARIO}"));
    project.run("run").exits(3).says("`n` cannot be seeded");
}

#[test]
fn a_module_that_is_imported_under_two_names_is_refused() {
    let project = project("python: shop.agent:desk\n  path: [shop]", "");
    std::fs::remove_file(project.path("agent.py")).unwrap();
    project.write("shop/agent.py", "import agent\ndesk = 1");
    project.run("run").exits(2).says("is imported both as `shop.agent` and as `agent`");
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_store_in_which_nothing_was_found_does_not_pass_for_unchanged() {
    let project = project("python: agent:desk", AGENT);
    project.write("scenarios/s.yaml", format!("expect: [store_unchanged: true]\n{SCENARIO}"));
    project.run("run").exits(3).says("no data was found");
}
