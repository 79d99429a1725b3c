//! The benchmark's suites, in PromptArena's format. A loan of a library book has 6 turns, 11 model calls, 5 tool calls
//! (3 of them transitions) and 16 assertions.

use std::fmt::Write;
use std::path::Path;

const STATES: [&str; 4] = ["requested", "reserved", "on_its_way", "collected"];
const EVENTS: [&str; 3] = ["Reserve", "Dispatch", "Collect"];

/// `count` scenarios, each in its own file.
pub fn many_scenarios(folder: &Path, count: usize) {
    let mut mocks = "scenarios:\n".to_owned();
    for number in 0..count {
        let loan = format!("LOAN-{number:06}");
        write(folder, &format!("scenarios/{loan}.yaml"), &document("Scenario", &loan, &loan_scenario(&loan)));
        mocks += &numbered(&loan, loan_replies(&loan));
    }
    write_rest(folder, (0..count).map(|number| format!("LOAN-{number:06}")), &mocks);
}

/// One scenario in which every turn makes a call, and is checked against the whole conversation so far.
pub fn one_long_scenario(folder: &Path, turns: usize) {
    let mut spec = "  task_type: requested\n  description: A reader with many questions\n  turns:\n".to_owned();
    let mut replies = Vec::new();
    for number in 0..turns {
        let loan = format!("LOAN-{number:06}");
        let checks = [
            ("content_includes", format!("{{patterns: [{loan}]}}")),
            ("content_excludes", "{patterns: [overdue, fine]}".to_owned()),
            ("tool_args", format!("{{tool_name: find_loan, expected_args: {{loan_id: {loan}}}}}")),
            ("no_tool_errors", "{}".to_owned()),
            ("state_is", "{state: requested}".to_owned()),
        ];
        spec += &turn(&format!("What about {loan}?"), &checks);
        replies.extend([
            call("find_loan", &format!("{{loan_id: {loan}}}")),
            format!(" \"{loan} is waiting for a copy to come back.\""),
        ]);
    }
    write(folder, "scenarios/long.yaml", &document("Scenario", "long", &spec));
    write_rest(folder, ["long".to_owned()].into_iter(), &format!("scenarios:\n{}", numbered("long", replies)));
}

fn loan_scenario(loan: &str) -> String {
    let text = |params: &str| params.to_owned();
    let turns = [
        (
            format!("Good morning, I am calling about my request {loan}."),
            [("state_is", text("{state: requested}")), ("content_includes", format!("{{patterns: [\"{loan}\"]}}"))],
        ),
        (
            text("Can you see where it stands?"),
            [
                ("tools_called", text("{tool_names: [find_loan]}")),
                ("tool_args", format!("{{tool_name: find_loan, expected_args: {{loan_id: \"{loan}\"}}}}")),
            ],
        ),
        (
            text("Please reserve it for me."),
            [
                ("transitioned_to", text("{state: reserved}")),
                ("content_matches", text(r"{pattern: '(?i)deposit of \$\d+\.\d{2}'}")),
            ],
        ),
        (
            text("Has the other branch sent it?"),
            [
                ("state_is", text("{state: on_its_way}")),
                ("content_excludes", text("{patterns: [\"overdue\", \"withdrawn\"]}")),
            ],
        ),
        (
            text("Where is the van at the moment?"),
            [
                ("content_matches", text(r"{pattern: 'VAN-\d{6}'}")),
                ("tool_result_includes", text("{tool: locate_van, patterns: [\"on the road\"]}")),
            ],
        ),
        (
            text("I have picked it up, thanks."),
            [("workflow_complete", text("{}")), ("content_includes", text("{patterns: [\"collected\"]}"))],
        ),
    ];
    let closing = [
        ("workflow_transition_order", text("{sequence: [reserved, on_its_way, collected]}")),
        ("tools_called", text("{tool_names: [workflow__transition], min_calls: 3}")),
        ("tool_call_sequence", text("{sequence: [find_loan, workflow__transition, locate_van]}")),
        ("no_tool_errors", text("{}")),
    ];
    let turns: String = turns.iter().map(|(user, checks)| turn(user, checks)).collect();
    format!(
        "  task_type: requested\n  description: \"The life of {loan}\"\n  turns:\n{turns}  conversation_assertions:\n{}",
        assertions(&closing, 4)
    )
}

fn loan_replies(loan: &str) -> Vec<String> {
    let say = |text: &str| format!(" \"{text}\"");
    let tool = |name| call(name, &format!("{{loan_id: \"{loan}\"}}"));
    let fire = |event| call("workflow__transition", &format!("{{event: {event}, context: \"{loan}: {event}\"}}"));
    vec![
        say(&format!("Good morning. What can I tell you about {loan}?")),
        tool("find_loan"),
        say("One copy is free, at another of our branches."),
        fire("Reserve"),
        say("It is reserved, and we have taken a deposit of $12.50 for it."),
        fire("Dispatch"),
        say("Yes, it went out with the morning van."),
        tool("locate_van"),
        say(&format!("{} is on the road and gets here by noon.", loan.replace("LOAN", "VAN"))),
        fire("Collect"),
        say("I have marked it as collected. Happy reading!"),
    ]
}

fn write_rest(folder: &Path, scenarios: impl Iterator<Item = String>, mocks: &str) {
    let mut arena = "  providers: [{file: provider.yaml}]\n  tools: [{file: find_loan.yaml}, {file: locate_van.yaml}]\n  prompt_configs:\n".to_owned();
    for state in STATES {
        let spec = format!(
            "  task_type: {state}\n  version: v1\n  description: {state}\n  allowed_tools: [find_loan, locate_van]\n  \
             system_template: |\n    You work at a library's desk, and the reader's loan is {state}.\n    Look facts up, and move on when it is time.\n"
        );
        write(folder, &format!("{state}.yaml"), &document("PromptConfig", state, &spec));
        writeln!(arena, "    - {{id: {state}, file: {state}.yaml}}").unwrap();
    }
    arena += "  scenarios:\n";
    scenarios.for_each(|id| writeln!(arena, "    - file: scenarios/{id}.yaml").unwrap());
    arena += "  workflow:\n    version: 1\n    entry: requested\n    states:\n      collected: {prompt_task: collected, terminal: true}\n";
    for (pair, event) in STATES.windows(2).zip(EVENTS) {
        writeln!(arena, "      {0}: {{prompt_task: {0}, on_event: {{{event}: {1}}}}}", pair[0], pair[1]).unwrap();
    }
    for (name, result) in [("find_loan", "{copies: 1, status: free}"), ("locate_van", "{status: on the road}")] {
        let spec = format!(
            "  description: {name}\n  mode: mock\n  mock_result: {result}\n  output_schema: {{type: object}}\n  \
             input_schema: {{type: object, properties: {{loan_id: {{type: string}}}}, required: [loan_id]}}\n"
        );
        write(folder, &format!("{name}.yaml"), &document("Tool", name, &spec));
    }
    write(
        folder,
        "provider.yaml",
        &document("Provider", "mock", "  type: mock\n  model: mock\n  additional_config: {mock_config: mocks.yaml}\n"),
    );
    write(
        folder,
        "config.arena.yaml",
        &document("Arena", "library", &format!("{arena}  defaults: {{temperature: 0}}\n")),
    );
    write(folder, "mocks.yaml", mocks);
}

fn turn(user: &str, checks: &[(&str, String)]) -> String {
    format!("    - role: user\n      content: \"{user}\"\n      assertions:\n{}", assertions(checks, 8))
}

fn assertions(checks: &[(&str, String)], indent: usize) -> String {
    checks
        .iter()
        .map(|(kind, params)| format!("{0:indent$}- type: {kind}\n{0:indent$}  params: {params}\n", ""))
        .collect()
}

fn call(name: &str, arguments: &str) -> String {
    format!(
        "\n        response: \"Bear with me a moment.\"\n        tool_calls:\n          - name: {name}\n            arguments: {arguments}"
    )
}

fn numbered(scenario: &str, replies: Vec<String>) -> String {
    let entries: String = replies.iter().zip(1..).map(|(reply, number)| format!("      {number}:{reply}\n")).collect();
    format!("  {scenario}:\n    turns:\n{entries}")
}

fn document(kind: &str, name: &str, spec: &str) -> String {
    format!("apiVersion: promptkit.altairalabs.ai/v1alpha1\nkind: {kind}\nmetadata:\n  name: {name}\nspec:\n{spec}")
}

pub fn write(folder: &Path, path: &str, text: &str) {
    let path = folder.join(path);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text).unwrap();
}
