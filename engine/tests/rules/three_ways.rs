//! One conversation, played as a script, by an outside agent and from a log, comes to the same facts and verdicts.

use fastrand::Rng;
use runthrough_engine::formats::LoadOptions;
use runthrough_engine::spec::trace::Trace;
use runthrough_results::{Run, Verdict};
use serde_json::{Value, json};

use crate::desk_agent::{DeskAgent, Habits, TOOLS, WORKFLOW, desk, result_of};
use crate::seeds::{each_seed, pick};
use crate::support::Fixture;

const RULES: [&str; 6] = [
    "tool: refund, only_after: verify",
    "tool: refund, at_most: 1",
    "tool: broken, at_most: 1, attempts: true",
    "tool: lookup, at_most: 1, per: amount",
    "tool: verify, user_said: 'Yes'",
    r#"holds: 'tool != "refund" || args.amount <= 100'"#,
];
const CHECKS: [&str; 8] = [
    "tools_called: refund",
    "tools_not_called: broken",
    "no_tool_errors: true",
    "tool_call_sequence: [verify, refund]",
    "tool_call_count: {max: 4}",
    "never_entered: billing",
    "tool_result_includes: lookup",
    "content_includes: Gladly",
];

/// The turns of a scenario, and the same as the Vercel AI SDK logs it.
#[derive(Default)]
struct Conversation {
    turns: Vec<Value>,
    log: Vec<Value>,
    calls: usize,
    is_in_billing: bool,
    waiting: Option<Value>,
}

impl Conversation {
    fn random(rng: &mut Rng) -> Self {
        let mut conversation = Self::default();
        (0..rng.usize(1..5)).for_each(|_| conversation.add_turn(rng));
        conversation
    }

    fn add_turn(&mut self, rng: &mut Rng) {
        let mut turn = match self.waiting.take() {
            Some(call) => self.decide(rng, call),
            None => {
                let text = pick(rng, &["Yes, please.", "Hello."]);
                self.log.push(json!({"role": "user", "content": text}));
                json!({"user": text})
            }
        };
        let mut steps = Vec::new();
        while self.waiting.is_none() && rng.u8(..3) > 0 {
            steps.push(json!({"call": self.add_calls(rng)}));
        }
        if self.waiting.is_none() {
            let text = pick(rng, &["Gladly.", "Done."]);
            self.log.push(json!({"role": "assistant", "content": text}));
            steps.push(json!({"say": text}));
        }
        turn["model"] = steps.into();
        self.turns.push(turn);
    }

    fn decide(&mut self, rng: &mut Rng, mut call: Value) -> Value {
        let approves = rng.bool();
        let response = json!({"type": "tool-approval-response", "approvalId": "p", "approved": approves});
        self.log.push(json!({"role": "tool", "content": [response]}));
        if !approves {
            return json!({"deny": "refund"});
        }
        let is_edited = rng.bool();
        if is_edited {
            call["input"]["amount"] = 500.into();
            self.log.push(json!({"role": "assistant", "content": [call]}));
        }
        self.add_result(&call);
        if is_edited { json!({"approve": {"refund": {"amount": 500}}}) } else { json!({"approve": "refund"}) }
    }

    /// Those of one reply. At most one hands over, and one waits.
    fn add_calls(&mut self, rng: &mut Rng) -> Vec<Value> {
        let mut tools =
            vec!["lookup", "lookup", "verify", "refund", "broken", TOOLS[4 + usize::from(self.is_in_billing)]];
        rng.shuffle(&mut tools);
        let mut parts: Vec<Value> = Vec::new();
        for tool in &tools[..rng.usize(1..4)] {
            self.calls += 1;
            self.is_in_billing ^= tool.starts_with("transfer");
            let input = if tool.starts_with("transfer") { json!({}) } else { json!({"amount": rng.u8(1..3) * 50}) };
            parts.push(json!({"type": "tool-call", "toolCallId": format!("c{}", self.calls), "toolName": tool, "input": input}));
        }
        self.waiting = parts.iter().find(|call| call["toolName"] == "refund").cloned();
        let request = self
            .waiting
            .as_ref()
            .map(|call| json!({"type": "tool-approval-request", "approvalId": "p", "toolCallId": call["toolCallId"]}));
        self.log.push(json!({"role": "assistant", "content": parts.iter().cloned().chain(request).collect::<Value>()}));
        let mut ending: Vec<_> = parts.iter().filter(|call| call["toolName"] != "refund").collect();
        rng.shuffle(&mut ending);
        ending.into_iter().for_each(|call| self.add_result(call));
        parts.iter().map(|call| json!({call["toolName"].as_str().unwrap(): call["input"]})).collect()
    }

    fn add_result(&mut self, call: &Value) {
        let output = json!({"type": "text", "value": result_of(call["toolName"].as_str().unwrap())});
        let result = json!({"type": "tool-result", "toolCallId": call["toolCallId"], "toolName": call["toolName"], "output": output});
        self.log.push(json!({"role": "tool", "content": [result]}));
    }
}

fn own_pack(rules: &str) -> Fixture {
    let workflow = WORKFLOW.replace("{entered_by", &format!("{{prompt: Help., tools: {}, entered_by", json!(TOOLS)));
    let tool = |name: &str| match name {
        "broken" => json!({"error": "down"}),
        _ => json!({"result": result_of(name), "needs_approval": name == "refund"}),
    };
    let tools: Value = TOOLS.iter().map(|name| (*name, tool(name))).collect();
    let pack = format!("format: 1\nname: desk\n{workflow}tools: {tools}\n{rules}");
    Fixture { files: [("pack.yaml", pack)].into_iter().collect(), entry: "pack.yaml", options: LoadOptions::default() }
}

/// The calls and the path of its first turns.
fn facts(run: &Run, turns: u32) -> (Vec<String>, Vec<String>) {
    let (mut trace, mut path) = (Trace::default(), Vec::new());
    for event in run.events.iter().filter(|event| event.turn.is_some_and(|turn| turn <= turns)) {
        trace.push(event.clone());
        if let runthrough_results::EventKind::Transition { to, .. } = &event.kind {
            path.push(format!("{to} in turn {:?}", event.turn));
        }
    }
    let calls = trace.calls().iter().map(|call| {
        format!(
            "{} {} {} in {:?}: {:?} {:?}",
            call.number,
            call.name,
            call.arguments,
            call.state,
            call.approval,
            call.outcome()
        )
    });
    (calls.collect(), path)
}

fn verdicts(run: &Run) -> Vec<(String, Option<u32>, Verdict)> {
    let mut all: Vec<_> = run
        .assertions()
        .map(|result| (result.title(), result.detail.at.as_ref().map(|at| at.column), result.verdict))
        .collect();
    all.sort();
    all
}

#[test]
fn a_script_an_agent_and_a_log_agree() {
    each_seed(250, |rng| {
        let conversation = Conversation::random(rng);
        let rules = format!("invariants: [{{name: rule, {}}}]\n", pick(rng, &RULES));
        let closing = format!("expect: [{}, {}]\n", pick(rng, &CHECKS), pick(rng, &CHECKS));
        let scenario = format!("{closing}turns: {}\n", json!(conversation.turns));
        let habits = Habits { asks_first: true, lists_calls: true, ..Habits::default() };
        // An agent that pauses shows its model none of that reply's results, so then only its own list tells them.
        let has_pause = scenario.contains("\"refund\"");
        let habits = Habits { lists_calls: has_pause || rng.bool(), ..habits };

        let scripted = own_pack(&rules).scenario(&scenario).run().results.runs.remove(0);
        let agent = desk(&format!("{WORKFLOW}{rules}"))
            .scenario(&scenario)
            .run_on(DeskAgent::new(habits))
            .results
            .runs
            .remove(0);
        // A log does not say who edited a call, so `needs_approval` would take an edit for a broken approval.
        let log = own_pack(&rules)
            .edit("pack.yaml", r#""needs_approval":true"#, r#""needs_approval":false"#)
            .file("log.json", &json!(conversation.log).to_string());
        let logged = log.scenario(&format!("{closing}transcript: log.json\n")).run().results.runs.remove(0);

        // A played run stops after a turn that goes wrong, and a log is checked to its end.
        let played = scripted.events.iter().filter_map(|event| event.turn).max().unwrap();
        for other in [&agent, &logged] {
            assert_eq!(facts(&scripted, played), facts(other, played), "{scenario}");
            assert_eq!(scripted.verdict, other.verdict, "{rules}{scenario}{:?}", other.faults());
        }
        assert_eq!(verdicts(&scripted), verdicts(&agent), "{rules}{scenario}");
        if played as usize == conversation.turns.len() {
            assert_eq!(verdicts(&scripted), verdicts(&logged), "{rules}{scenario}");
        }
    });
}
