//! Two small suites to edit, load and run.

use std::cell::RefCell;

use runthrough_engine::analysis::summary::warnings;
use runthrough_engine::drivers::{Host, Options, Texts, plan, play};
use runthrough_engine::formats::{LoadOptions, load};
use runthrough_engine::lang::files::MemoryFiles;
use runthrough_engine::report::Explainer;
use runthrough_engine::run_offline;
use runthrough_engine::spec::Suite;
use runthrough_results::{Diagnostic, Results, Verdict};
use serde_json::Value;

const PACK: &str = "\
format: 1
name: shop
clock: 2027-07-15T00:00:00Z
store: {refunds: [], note: none}
data: {prices: {A1: 136, sizes: [3, 1, 2]}}
workflow:
  entry: intake
  states:
    intake:
      prompt: Help.
      tools: [lookup_order, request_refund]
      artifacts: {notes: {mode: append}, draft: {mode: replace}}
      on_event: {Resolve: closed, Again: intake}
      on_outcome: {Requested: adjudicate}
    adjudicate:
      run: refunds.adjudicate
      on_outcome: {Paid: intake}
    closed: {prompt: Say goodbye., terminal: true}
tools:
  lookup_order:
    parameters: {type: object, properties: {id: {type: string}}, required: [id]}
    result: {status: delivered}
  request_refund: {run: refunds.request}
guardrails:
  - {banned_words: [idiot], message: Let me put that another way.}
skills:
  - {name: card-safety, instructions: Never repeat a card number.}
  - {name: upsell, instructions: Offer more.}
";

const GUARDRAILS: &str = "guardrails:\n  - {banned_words: [idiot], message: Let me put that another way.}";

const SCRIPT: &str = r#"fn request(args) {
    if args.id != "A1" { refuse("The order is not verified."); }
    fire("Requested");
}

fn adjudicate() {
    store.refunds.push(#{ amount: data.prices.A1, rma: new_id("RMA-######") });
    fire("Paid");
}
fn is_paid(conversation) { conversation.store.refunds.len() == 1 && conversation.path[-1] == "closed" }
fn is_unpaid(conversation) { if conversation.calls[-3].outcome == "succeeded" { "it was paid" } else { true } }
"#;

const ARENA: &str = "\
apiVersion: v1
kind: Arena
metadata: {name: desk}
spec:
  prompt_specs:
    help:
      task_type: help
      system_template: Help.
      allowed_tools: [find]
      validators: []
    farewell: {task_type: farewell, system_template: Say goodbye.}
  tool_specs:
    find: {mode: mock, input_schema: {type: object, properties: {id: {type: integer}}}, mock_result: {found: true}}
    erase: {mode: mock}
  provider_specs:
    agent: {type: mock, model: small, additional_config: {mock_config: mock.yaml}}
  scenarios: [{file: case.yaml}]
";

const ARENA_WORKFLOW: &str = "  workflow:
    entry: open
    states:
      open: {prompt_task: help, on_event: {Again: open, Pass: second}}
      second: {prompt_task: farewell, on_event: {Finish: done}}
      done: {prompt_task: farewell}
";

#[derive(Clone)]
pub struct Fixture {
    pub files: MemoryFiles,
    pub entry: &'static str,
    pub options: LoadOptions,
}

/// A native pack with no scenario yet.
pub fn shop() -> Fixture {
    let files = [("pack.yaml", PACK), ("scripts/refunds.rhai", SCRIPT)].into_iter().collect();
    Fixture { files, entry: "pack.yaml", options: LoadOptions::default() }
}

/// A PromptArena suite with one scenario, `case`, given the rest of its `spec` and the mock's numbered replies.
pub fn arena(spec: &str, replies: &str) -> Fixture {
    let spec: String = spec.lines().map(|line| format!("  {line}\n")).collect();
    let files = [
        ("arena.yaml", ARENA.to_owned()),
        (
            "case.yaml",
            format!("apiVersion: v1\nkind: Scenario\nmetadata: {{name: case}}\nspec:\n  task_type: help\n{spec}"),
        ),
        ("mock.yaml", format!("scenarios:\n  case:\n    turns: {{{replies}}}\n")),
    ];
    Fixture { files: files.into_iter().collect(), entry: "arena.yaml", options: LoadOptions::default() }
}

/// As [`arena`], with one user turn that has these assertions.
pub fn arena_turn(assertions: &str, replies: &str) -> Fixture {
    arena(&format!("turns: [{{role: user, content: Hi, assertions: [{assertions}]}}]"), replies)
}

/// A mock entry that asks for a transition.
pub fn transition(event: &str) -> String {
    format!("{{tool_calls: [{{name: workflow__transition, arguments: {{event: {event}, context: note}}}}]}}")
}

impl Fixture {
    pub fn file(mut self, path: &str, text: &str) -> Self {
        self.files.0.insert(path.to_owned(), text.into());
        self
    }

    fn text(&self, path: &str) -> String {
        String::from_utf8(self.files.0[path].clone()).unwrap()
    }

    /// Replaces the first `from`, which must be there.
    #[track_caller]
    pub fn edit(self, path: &str, from: &str, to: &str) -> Self {
        let text = self.text(path);
        assert!(text.contains(from), "{path} has no {from:?}");
        self.file(path, &text.replacen(from, to, 1))
    }

    pub fn append(self, path: &str, more: &str) -> Self {
        let text = self.text(path);
        self.file(path, &format!("{text}{more}\n"))
    }

    pub fn scenario(self, text: &str) -> Self {
        self.file("scenarios/case.yaml", text)
    }

    /// A scenario of one turn, given the items of its `model` and `expect` lists.
    pub fn turn(self, steps: &str, expect: &str) -> Self {
        self.scenario(&format!("turns:\n  - user: Hi\n    model: [{steps}]\n    expect: [{expect}]\n"))
    }

    /// A scenario that checks a log, given its messages and its closing assertions.
    pub fn log(self, messages: Value, expect: &str) -> Self {
        self.file("log.json", &messages.to_string()).scenario(&format!("transcript: log.json\nexpect: [{expect}]\n"))
    }

    /// For a log that shows no path.
    pub fn without_workflow(self) -> Self {
        let pack = self.text("pack.yaml");
        let (from, to) = (pack.find("\nworkflow:").unwrap(), pack.find("\ntools:").unwrap());
        self.file("pack.yaml", &[&pack[..from], &pack[to..]].concat())
    }

    pub fn with_arena_workflow(self) -> Self {
        self.append("arena.yaml", ARENA_WORKFLOW)
    }

    /// Adds a mock provider that no scenario is run on.
    pub fn with_side_mock(self, id: &str, replies: &str) -> Self {
        let provider = format!(
            "kind: Provider\nmetadata: {{name: {id}}}\nspec: {{type: mock, model: side, additional_config: {{mock_config: side.yaml}}}}"
        );
        self.append("arena.yaml", "  providers: [{file: provider.yaml, group: side}]")
            .file("provider.yaml", &provider)
            .file("side.yaml", replies)
    }

    pub fn with_mock_judge(self, verdict: &str) -> Self {
        self.with_side_mock("grader", &format!("defaultResponse: '{verdict}'"))
            .append("arena.yaml", "  judges: [{name: fair, provider: grader}]")
    }

    /// The shop's guardrail does nothing for a log, which is not what the tests of logs are about.
    fn playable(&self) -> Self {
        let has = |path: &str, part: &str| self.files.0.contains_key(path) && self.text(path).contains(part);
        let case = "scenarios/case.yaml";
        if has(case, "transcript:") && !has(case, "guardrail_triggered") && has("pack.yaml", GUARDRAILS) {
            return self.clone().edit("pack.yaml", GUARDRAILS, "\n");
        }
        self.clone()
    }

    #[track_caller]
    pub fn load(&self) -> Suite {
        load(&self.playable().files, self.entry, &self.options)
            .unwrap_or_else(|problems| panic!("{}", explain(&problems)))
    }

    /// The problems that keep it from loading, which must include each part.
    #[track_caller]
    pub fn is_refused(&self, parts: &[&str]) -> String {
        let Err(problems) = load(&self.files, self.entry, &self.options) else { panic!("it loads; wanted {parts:?}") };
        let text = explain(&problems);
        assert!(parts.iter().all(|part| text.contains(part)), "not all of {parts:?} are in:\n{text}");
        keep_message(&text);
        text
    }

    #[track_caller]
    pub fn run(&self) -> Ran {
        Ran::of(run_offline(&self.load(), &Options::default()))
    }

    /// For a pack with an outside agent, which this host stands for.
    #[track_caller]
    pub fn run_on(&self, mut host: impl Host) -> Ran {
        let (suite, texts) = (self.load(), Texts::default());
        let runs =
            plan(&suite, &Options::default()).iter().map(|job| play(&suite, job, &texts, &mut host).run).collect();
        Ran::of(Results { runs, packs: vec![suite.describe()], texts: texts.into_map(), ..Results::default() })
    }
}

impl Ran {
    fn of(results: Results) -> Self {
        let explainer = Explainer::default();
        let summary = results.summary();
        let mut text: String = explainer.failures(&summary).collect();
        text += &explain(warnings(&summary).into_iter().map(|(_, warning)| warning));
        Ran { json: serde_json::from_str(&results.to_json()).unwrap(), results, text }
    }
}

thread_local! {
    static MESSAGES: RefCell<Vec<String>> = RefCell::default();
}

fn keep_message(text: &str) {
    MESSAGES.with_borrow_mut(|messages| messages.push(text.to_owned()));
}

/// The whole text of each failure, refusal and warning that this test has looked at, for its snapshot.
pub fn messages() -> String {
    let mut messages = MESSAGES.take();
    messages.dedup();
    messages.join("\n")
}

pub fn explain<'a>(problems: impl IntoIterator<Item = &'a Diagnostic>) -> String {
    problems.into_iter().map(|problem| Explainer::default().diagnostic("", problem)).collect()
}

pub struct Ran {
    pub results: Results,
    pub json: Value,
    /// Failures and warnings, as a terminal shows them.
    pub text: String,
}

impl Ran {
    pub fn verdict(&self) -> Verdict {
        let (runs, checks) = (&self.results.runs, &self.results.checks);
        let of_packs = self.results.pack_errors().map(|_| Verdict::Error);
        runs.iter()
            .map(|run| run.verdict)
            .chain(checks.iter().map(|check| check.verdict))
            .chain(of_packs)
            .max()
            .unwrap()
    }

    #[track_caller]
    fn ends(self, verdict: Verdict, part: &str) -> Self {
        assert_eq!(self.verdict(), verdict, "{}", self.text);
        if verdict.is_red() {
            keep_message(&self.text);
        }
        self.says(part)
    }

    #[track_caller]
    pub fn passes(self) -> Self {
        self.ends(Verdict::Passed, "")
    }

    #[track_caller]
    pub fn fails(self, part: &str) -> Self {
        self.ends(Verdict::Failed, part)
    }

    #[track_caller]
    pub fn breaks(self, part: &str) -> Self {
        self.ends(Verdict::Error, part)
    }

    /// It is an error for a lint, which can be allowed.
    #[track_caller]
    #[expect(clippy::wrong_self_convention)]
    pub fn is_flagged(self, part: &str) -> Self {
        self.breaks(part).says("if it is meant, ")
    }

    #[track_caller]
    pub fn warns(self, part: &str) -> Self {
        keep_message(&self.text);
        self.passes().says("warning: ").says(part)
    }

    #[track_caller]
    pub fn passes_cleanly(self) -> Self {
        assert_eq!(self.text, "");
        self.passes()
    }

    #[track_caller]
    pub fn says(self, part: &str) -> Self {
        assert!(self.text.contains(part), "no {part:?} in:\n{}", self.text);
        self
    }

    /// One field of each of the first run's events of a kind, as a list.
    pub fn each(&self, kind: &str, field: &str) -> Value {
        let events = self.json["runs"][0]["events"].as_array().unwrap();
        events.iter().filter(|event| event["kind"] == kind).map(|event| event[field].clone()).collect()
    }

    pub fn session(&self) -> &Value {
        &self.json["runs"][0]["session"]
    }

    /// The system prompt of each of the first run's model calls.
    pub fn prompts(&self) -> Vec<&str> {
        let ids = self.each("assistant", "prompt");
        ids.as_array().unwrap().iter().filter_map(Value::as_str).map(|id| &*self.results.texts[id]).collect()
    }
}
