//! A session is a value: a clone of it, or a saved copy, goes on exactly as the original does.

use fastrand::Rng;
use runthrough_engine::drivers::{Job, Offline, Options, Services, Texts, plan};
use runthrough_engine::session::Session;
use runthrough_engine::spec::Suite;
use runthrough_engine::wire::ModelReply;
use runthrough_results::ToolCall;
use serde_json::{Value, json};

use crate::seeds::{each_seed, pick};
use crate::support::{Fixture, arena, shop};

const TURNS: usize = 3;

enum SessionCall {
    Begin(usize),
    Reply(ModelReply),
    Check,
    Close,
}

/// Its prompt, its limits and its checks between them read every part of a conversation.
fn native() -> Fixture {
    let prompt = "prompt: '{{ now }} {{ store }} {{ artifacts }} {{ workflow_context }} {{ last_result | default(0) }}'\n      \
        max_visits: 4\n      on_max_visits: closed";
    let turn = "{user: Hi, advance: 1m, expect: [store_unchanged, no_tool_errors, path_is: [intake], min_length: 3]}";
    shop()
        .edit("pack.yaml", "prompt: Help.", prompt)
        .edit("scripts/refunds.rhai", "fire(\"Paid\");", "store.orders.A1 += 1; fire(\"Paid\");")
        .append("pack.yaml", "store_files: {orders: orders.json}\nlimits: {max_rounds: 3, max_total_tool_calls: 9}")
        .file("orders.json", r#"{"A1": 1, "A2": 2}"#)
        .scenario(&format!(
            "turns: [{turn}, {turn}, {turn}]\nexpect: [store_changes: [/refunds/*], tools_called: lookup_order]"
        ))
}

fn promptarena() -> Fixture {
    let turn = "{role: user, content: Hi, assertions: [type: no_tool_errors], \
        chaos: {tool_failures: [{tool: find, mode: error, probability: 0.5}]}}";
    arena(&format!("turns: [{turn}, {turn}, {turn}]"), "").with_arena_workflow()
}

fn some_reply(rng: &mut Rng) -> ModelReply {
    let calls = [
        ("lookup_order", json!({"id": "A1"})),
        ("request_refund", json!({"id": pick(rng, &["A1", "A2"])})),
        ("find", json!({"id": 1})),
        ("workflow__transition", json!({"event": pick(rng, &["Again", "Resolve", "Pass"]), "context": "a note"})),
        ("workflow__set_artifact", json!({"name": "notes", "value": "more"})),
        ("skill__activate", json!({"name": "upsell"})),
    ];
    let some_call = |rng: &mut Rng| {
        let (name, arguments) = rng.choice(&calls).unwrap().clone();
        ToolCall {
            id: rng.u16(..).to_string(),
            name: name.to_owned(),
            arguments: arguments.into(),
            opaque: Value::Null,
        }
    };
    let calls = (0..rng.usize(..3)).map(|_| some_call(rng)).collect();
    ModelReply { text: pick(rng, &["", "Done.", "you idiot"]).to_owned(), calls, ..ModelReply::default() }
}

fn some_steps(rng: &mut Rng) -> Vec<SessionCall> {
    let mut steps = Vec::new();
    for turn in 0..TURNS {
        steps.push(SessionCall::Begin(turn));
        steps.extend((0..4).map(|_| SessionCall::Reply(some_reply(rng))));
        steps.push(SessionCall::Check);
    }
    steps.push(SessionCall::Close);
    steps
}

/// Returns all that the model was asked.
fn take<'a>(suite: &'a Suite, job: &'a Job, session: &mut Session<'a>, steps: &[SessionCall]) -> Vec<String> {
    let (texts, mut host, mut asked) = (Texts::default(), Offline, Vec::new());
    let outside = &mut Services::new(suite, job, &texts, &mut host);
    for step in steps {
        let taken = match step {
            SessionCall::Begin(turn) => {
                session.begin_turn(*turn).and_then(|()| session.hear_user("Hi".to_owned(), None, outside))
            }
            SessionCall::Reply(reply) => session.request().and_then(|request| {
                let Some(request) = request else { return Ok(()) };
                asked.push(format!("{request:?}"));
                session.apply_reply(&request, reply.clone(), None, outside)
            }),
            SessionCall::Check => session.check_turn(Ok(()), outside),
            SessionCall::Close => {
                session.end_turns();
                session.check_closing(runthrough_engine::session::Extent::Whole, outside);
                Ok(())
            }
        };
        if let Err(stop) = taken {
            session.record_stop(stop);
        }
    }
    asked
}

#[test]
fn a_clone_and_a_saved_copy_from_any_step_go_on_as_the_original_does() {
    let suites = [native().load(), promptarena().load()];
    each_seed(30, |rng| {
        let suite = rng.choice(&suites).unwrap();
        let (job, steps) = (&plan(suite, &Options::default())[0], some_steps(rng));
        let mut original = Session::new(job.setting(suite), "one".to_owned());
        let (mut copies, mut asked) = (Vec::new(), Vec::new());
        for (index, step) in steps.chunks(1).enumerate() {
            let saved = serde_json::to_string(original.conversation()).unwrap();
            let restored = Session::resume(job.setting(suite), serde_json::from_str(&saved).unwrap());
            copies.extend([original.clone(), restored].map(|copy| (index, asked.len(), copy)));
            asked.extend(take(suite, job, &mut original, step));
        }
        let whole = original.finish();
        assert!(asked.len() >= TURNS);
        for (index, asked_before, mut copy) in copies {
            assert_eq!(take(suite, job, &mut copy, &steps[index..]), asked[asked_before..], "from step {index}");
            assert_eq!(copy.finish(), whole, "from step {index}");
        }
    });
}
