//! Live runs and recordings, against a fake provider.

mod arena;
mod connections;
mod http_tools;
mod judge;
mod keys;
mod masks;
mod migrations;
mod persona;
mod provider;
mod record;
mod returns_desk;
mod sources;
mod trials;
mod unfinished;
mod vendors;

use serde_json::{Value, json};

use crate::fake_provider::{Answer, FakeProvider, Request, call, say, transition};
use crate::support::{Finished, Project};

const KEY: &str = "test-key/4f9a=77c1";

const PACK: &str = "\
format: 1
name: desk
store: {plan: gold}
workflow:
  entry: intake
  states:
    intake:
      prompt: >
        You greet customers on the {{ store.plan }} plan,
        and you look up their orders promptly.
      tools: [lookup]
      on_event: {Bill: billing}
    billing:
      prompt: {file: prompts/billing.md}
tools:
  lookup:
    description: Find an order.
    parameters: {type: object}
    result: {status: delivered}
providers:
  main:
    api: openai
    model: fake-agent
    base_url: ${FAKE_URL}
    key_env: FAKE_KEY
  grader: {api: openai, model: fake-judge, base_url: '${FAKE_URL}', key_env: FAKE_KEY}
judge: grader
";

const BILLING_PROMPT: &str =
    "You handle billing.\n\nBe brief.\nFor the {{ store.plan }} plan, answer politely and in full.\n";

const ORDER: &str = "\
turns:
  - user: Where is order A1?
    expect:
      - content_includes: delivered
";

const INVOICE: &str = "\
turns:
  - user: Hello.
  - user: I need an invoice.
    expect:
      - state_is: billing
";

/// A pack with the scenarios `order` and `invoice`, and the server that its providers name.
struct Desk {
    project: Project,
    server: FakeProvider,
}

/// A model that passes both scenarios, and a judge that approves.
fn clerk(request: &Request) -> Answer {
    match request.last_text() {
        _ if is_judge(request) => say(r#"{"score": 1, "reason": "Fine."}"#),
        _ if request.system().contains("billing") => say("Here is the invoice."),
        result if request.follows_a_call() => say(format!("I found this:\n{result}")),
        text if text.contains("invoice") => transition("Bill"),
        text if text.contains("order") => call("lookup", json!({"id": "A1"})),
        _ => say("Hello."),
    }
}

fn is_judge(request: &Request) -> bool {
    request.model() == "fake-judge"
}

impl Desk {
    fn new(answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        Self::on("openai", answer)
    }

    fn on(api: &str, answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let project = Project::new(&[
            ("pack.yaml", &PACK.replace("openai", api)),
            ("prompts/billing.md", BILLING_PROMPT),
            ("scenarios/order.yaml", ORDER),
            ("scenarios/invoice.yaml", INVOICE),
        ]);
        Self { project, server: FakeProvider::start(answer) }
    }

    /// With the server's address and the key.
    fn run(&self, arguments: &str) -> Finished {
        self.project.run_with(arguments, &[("FAKE_URL", &self.server.url), ("FAKE_KEY", KEY)])
    }

    fn run_order(&self) -> Finished {
        self.run("run --scenario order")
    }

    /// Adds a key to the provider `main`.
    fn configure(&self, setting: &str) {
        self.project.edit("pack.yaml", "  main:\n", &format!("  main:\n    {setting}\n"));
    }

    fn append(&self, path: &str, text: &str) {
        self.project.write(path, self.project.read(path) + text);
    }

    /// Adds an assertion to the turn of `order`.
    fn expect(&self, assertion: &str) {
        self.append("scenarios/order.yaml", &format!("      - {assertion}\n"));
    }

    /// Makes `lookup` an HTTP tool.
    fn look_up_by(&self, http: &str) {
        self.project.edit("pack.yaml", "result: {status: delivered}", &format!("http: {http}"));
    }

    fn first_run(&self) -> Value {
        self.project.results()["runs"][0].clone()
    }

    fn asked(&self) -> usize {
        self.server.requests().len()
    }
}

const ALL_REPORTS: &str = "--formats json,junit,markdown,html";
const REPORTS: [&str; 4] = ["out/results.json", "out/junit.xml", "out/results.md", "out/report.html"];
const ORDER_RECORDING: &str = "recordings/order.main.json";
const INVOICE_RECORDING: &str = "recordings/invoice.main.json";
