//! Skips, live runs and recording under `cargo test`. Each test starts this program again, as a user's test target.

#[allow(dead_code, reason = "shared with the tests of the binary")]
#[path = "cli/fake_provider.rs"]
mod fake_provider;
#[allow(dead_code, reason = "shared with the tests of the binary")]
#[path = "cli/support.rs"]
mod support;

use std::process::{Command, ExitCode};

use fake_provider::{FakeProvider, call, say};
use libtest_mimic::{Arguments, Trial};
use runthrough::{Harness, json};
use support::{Finished, Project};

const AS_USER: &str = "ACT_AS_A_USERS_TESTS";

const PACK: &str = "\
format: 1
name: desk
workflow: {entry: intake, states: {intake: {prompt: Be kind., tools: [lookup]}}}
tools: {lookup: {run: find_order}}
providers: {main: {api: openai, model: fake, base_url: '${FAKE_URL}', key_env: FAKE_KEY}}
judge: main
";

const TURNS: &str = "\
turns:
  - user: Where is my order?
    model: [{say: It was delivered.}]
    expect: [{content_includes: delivered}, {llm_judge: Is kind}]
";

struct Desk(Project, FakeProvider);

impl Desk {
    fn new(sources: &str) -> Self {
        let scenario = format!("sources: [{sources}]\n{TURNS}");
        let server = FakeProvider::start(|request| match request.system() {
            system if system.contains("You grade") => say(r#"{"score": 1}"#),
            _ if request.follows_a_call() => say(request.last_text()),
            _ => call("lookup", json!({})),
        });
        Self(Project::new(&[("pack.yaml", PACK), ("scenarios/order.yaml", &scenario)]), server)
    }

    fn test(&self, arguments: &str, variables: &[&str]) -> Finished {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(arguments.split_whitespace()).current_dir(self.0.path(".")).env_clear();
        command.envs(std::env::var_os("SYSTEMROOT").map(|root| ("SYSTEMROOT", root)));
        command.env(AS_USER, "1").env("FAKE_URL", &self.1.url).envs(variables.iter().map(|name| (name, "1")));
        let output = command.output().unwrap();
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        Finished { code: output.status.code().unwrap_or(-1), text }
    }
}

fn a_live_run_with_no_key_is_ignored_and_names_the_variable() {
    let desk = Desk::new("scripted, live");
    desk.test("", &[]).exits(0).says("1 passed; 0 failed; 1 ignored").says("FAKE_KEY is not set");
    desk.test("--list --ignored", &[]).exits(0).says("desk::order::main::live");
    desk.test("--deny-skips", &[]).exits(101).says("1 passed; 1 failed").says("FAKE_KEY is not set");
    desk.test("", &["RUNTHROUGH_DENY_SKIPS"]).exits(101);
    desk.test("--live", &[]).exits(101).says("FAKE_KEY is not set");
    desk.test("--offline", &["FAKE_KEY"]).exits(0).says("1 ignored");
    assert!(desk.1.requests().is_empty());
    desk.test("--deny-skips", &["FAKE_KEY"]).exits(0).says("2 passed");
}

fn a_judge_check_that_no_run_makes_is_a_skip() {
    let desk = Desk::new("scripted");
    desk.test("", &["FAKE_KEY"]).exits(0).says("llm_judge was skipped");
    desk.test("--deny-skips", &["FAKE_KEY"]).exits(101);
}

fn a_pack_with_registered_functions_is_recorded_by_its_harness() {
    let desk = Desk::new("replayed");
    desk.test("", &["FAKE_KEY"]).exits(101).says("is missing").says("RUNTHROUGH_RECORD=1 cargo test");
    desk.test("", &["FAKE_KEY", "RUNTHROUGH_RECORD"]).exits(0);
    desk.test("--record --deny-skips", &[]).exits(0);
    assert_eq!(desk.1.requests().len(), 3);
    desk.0.edit("pack.yaml", "kind", "curt");
    desk.test("", &[]).exits(101).says("+ Be curt.").says("RUNTHROUGH_RECORD=1 cargo test");
    desk.test("--record", &["FAKE_KEY"]).exits(0);
    desk.test("", &[]).exits(0).says("1 passed");
}

fn several_filters_and_no_capture_are_taken() {
    let desk = Desk::new("scripted");
    ["second", "third"]
        .iter()
        .for_each(|name| desk.0.write(format!("scenarios/{name}.yaml"), desk.0.read("scenarios/order.yaml")));
    desk.test("--no-capture order --test-threads 1 third", &[]).exits(0).says("2 passed").never_says("second");
    desk.test("--exact desk::second third --skip order", &[]).exits(0).says("1 passed");
}

fn what_only_all_runs_show_fails_the_tests_also_under_nextest() {
    let desk = Desk::new("scripted");
    desk.0.write(
        "scenarios/unpaid.yaml",
        "turns: [{user: Hi, model: [say: Hello], expect: [store: {refunds: {$absent: true}}]}]",
    );
    desk.test("", &[]).exits(101).says("2 passed").says("no run had `refunds`");
    desk.test("unpaid", &[]).exits(0);
    desk.test("--list", &[]).never_says("all::runs");
    desk.test("--exact desk::all::runs", &["NEXTEST"]).exits(101).says("no run had `refunds`");
}

fn the_tests_pass_only_if_the_command_does() {
    for support::Row { name, exits, variables, project } in support::table_of_suites() {
        let desk = Desk(project, FakeProvider::start(|_| say("")));
        let variables: Vec<_> = variables.iter().map(|(name, _)| name.as_str()).collect();
        let finished = desk.test("", &variables);
        assert_eq!(finished.code == 0, exits == 0, "{name}: {}", finished.text);

        // nextest lists the tests, and runs each in a process of its own.
        let variables = [&variables[..], &["NEXTEST"]].concat();
        let listed = desk.test("--list --format terse", &variables).text;
        let mut tests = listed.lines().filter_map(|line| line.strip_suffix(": test"));
        let all_pass = tests.all(|test| desk.test(&format!("--exact {test}"), &variables).code == 0);
        assert_eq!(all_pass, exits == 0, "{name}, under nextest");
    }
}

macro_rules! trials {
    ($($test:ident),*) => {
        vec![$(Trial::test(stringify!($test), || {
            $test();
            Ok(())
        })),*]
    };
}

fn main() -> ExitCode {
    if std::env::var_os(AS_USER).is_some() {
        return Harness::new(".").function("find_order", |_| Ok(json!("It was delivered."))).run();
    }
    let tests = trials![
        a_live_run_with_no_key_is_ignored_and_names_the_variable,
        a_judge_check_that_no_run_makes_is_a_skip,
        several_filters_and_no_capture_are_taken,
        the_tests_pass_only_if_the_command_does,
        what_only_all_runs_show_fails_the_tests_also_under_nextest,
        a_pack_with_registered_functions_is_recorded_by_its_harness
    ];
    libtest_mimic::run(&Arguments::from_args(), tests).exit_code()
}
