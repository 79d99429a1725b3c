//! What each reader makes of a small log: who said what, which calls were made, and how they went.

use std::sync::Arc;

use runthrough_engine::lang::query::Query;
use runthrough_engine::session::reconcile::{Rules, What, reconcile};
use runthrough_engine::wire::log::{Found, find, observations};
use runthrough_engine::wire::observation::Vantage;
use serde_json::{Value, json};

const BOOKED: &str = r#"user: Book it. | book {"seat":4} | ok "held" | said: Booked."#;

fn tell(found: &Found) -> String {
    let log = match found.open() {
        Ok(log) => log,
        Err(error) => return format!("error: {}", error.message),
    };
    let seen: Vec<_> = Vantage::Log.saw(log.entries.iter().flat_map(observations)).collect();
    let rules = Rules { workflow: None, tools: &Default::default(), failures: &Default::default() };
    let settled = reconcile(rules, &Default::default(), &seen);
    assert_eq!(settled.conflict, None);
    let facts = settled.facts.into_iter().filter_map(|fact| match fact.what {
        What::User { text, .. } => Some(format!("user: {text}")),
        What::Said { text, .. } if !text.is_empty() => Some(format!("said: {text}")),
        What::Call { name, arguments, .. } => Some(format!("{name} {arguments}")),
        What::Ended { result, error, .. } => {
            Some(format!("{} {result}", if error.is_some() { "failed" } else { "ok" }))
        }
        What::Approval { status, .. } => Some(status.as_str().to_owned()),
        What::Unfinished(flaw) => Some(flaw),
        _ => None,
    });
    let doubts = log.entries.iter().filter(|entry| entry.doubt.is_some()).map(|_| "doubt".to_owned());
    facts.chain(doubts).collect::<Vec<_>>().join(" | ")
}

fn read_file(path: &str, text: impl ToString, select: Option<&str>) -> Vec<String> {
    let query = select.map(|query| Query::new(query).unwrap());
    match find(path, Arc::new(text.to_string().into_bytes()), query.as_ref()) {
        Ok(found) => found.iter().map(tell).collect(),
        Err(error) => vec![format!("refused: {} ({})", error.message, error.hint.unwrap_or_default())],
    }
}

fn read(log: impl ToString) -> String {
    read_file("log.json", log, None).join("\n")
}

#[track_caller]
fn assert_has(told: String, part: &str) {
    assert!(told.contains(part), "{told}");
}

fn lines(records: &[Value]) -> String {
    records.iter().map(|record| format!("{record}\n")).collect()
}

fn booking() -> Vec<Value> {
    let call = json!({"id": "b1", "function": {"name": "book", "arguments": r#"{"seat": 4}"#}});
    vec![
        json!({"role": "user", "content": "Book it."}),
        json!({"role": "assistant", "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": "b1", "content": "held"}),
        json!({"role": "assistant", "content": "Booked."}),
    ]
}

fn chat(asked: &str, said: &str) -> [Value; 2] {
    [json!({"role": "user", "content": asked}), json!({"role": "assistant", "content": said})]
}

fn span(id: &str, parent: Option<&str>, times: [u32; 2], attributes: Value) -> Value {
    json!({"name": id, "trace_id": "t", "span_id": id, "parent_id": parent, "start_time": times[0], "end_time": times[1], "attributes": attributes})
}

fn request(system: &str, history: &[Value], reply: &Value) -> Value {
    json!({
        "gen_ai.operation.name": "chat", "gen_ai.system_instructions": system,
        "gen_ai.input.messages": json!(history).to_string(), "gen_ai.output.messages": json!([reply]).to_string(),
    })
}

/// With these attributes on the tool's span.
fn traced_booking(of_tool: Value) -> Vec<Value> {
    let (messages, mut attributes) = (booking(), json!({"gen_ai.tool.name": "book"}));
    attributes.as_object_mut().unwrap().extend(of_tool.as_object().unwrap().clone());
    vec![
        span("first", None, [10, 11], request("Help.", &messages[..1], &messages[1])),
        span("tool", None, [20, 29], attributes),
        span("second", None, [30, 31], request("Help.", &messages[..3], &messages[3])),
    ]
}

#[test]
fn fine_tuning_files_keep_their_calls() {
    let call = r#"{"name": "book", "arguments": {"seat": 4}}"#;
    let sharegpt = |turns: [(&str, &str); 4]| json!({"conversations": turns.map(|(from, value)| json!({"from": from, "value": value}))});
    assert_eq!(
        read(sharegpt([("human", "Book it."), ("function_call", call), ("observation", "held"), ("gpt", "Booked.")])),
        BOOKED
    );
    let (tagged, answer) = (format!("<tool_call>\n{call}\n</tool_call>"), "<tool_response>held</tool_response>");
    for role in ["tool", "human"] {
        assert_eq!(
            read(sharegpt([("human", "Book it."), ("gpt", &tagged), (role, answer), ("gpt", "Booked.")])),
            BOOKED
        );
    }
    assert_has(read(json!(chat("Hi", "<tool_call>{'name': 'book'}</tool_call>"))), "not JSON");
    assert_eq!(read(json!(chat("Hi", "Write <tool_call> first."))), "user: Hi | said: Write <tool_call> first.");
}

#[test]
fn a_claude_session_leaves_out_notes_and_an_inner_agents_words() {
    let record = |role: &str, content: Value| json!({"type": role, "message": {"role": role, "content": content}});
    let flagged = |mut record: Value, flag: &str| {
        record[flag] = true.into();
        record
    };
    let session = [
        json!({"type": "summary", "summary": "Seats"}),
        flagged(record("user", json!("A caveat.")), "isMeta"),
        record("user", json!("Book it.")),
        record("assistant", json!([{"type": "thinking", "thinking": "Hm."}])),
        record("assistant", json!([{"type": "tool_use", "id": "b1", "name": "book", "input": {"seat": 4}}])),
        flagged(record("user", json!("Find a seat.")), "isSidechain"),
        flagged(record("assistant", json!("Four is free.")), "isSidechain"),
        record("user", json!([{"type": "tool_result", "tool_use_id": "b1", "content": "held"}])),
        record("assistant", json!("Booked.")),
    ];
    assert_eq!(read(lines(&session)), BOOKED);
}

#[test]
fn the_javascript_sdks_items_and_tau2s_results_are_read() {
    let [asked, _, _, said] = &booking()[..] else { unreachable!() };
    let call = json!({"type": "function_call", "callId": "b1", "name": "book", "arguments": r#"{"seat": 4}"#});
    let result = json!({"type": "function_call_result", "callId": "b1", "output": {"type": "text", "text": "held"}});
    assert_eq!(read(json!([asked, call, result, said])), BOOKED);

    let mut messages = booking();
    messages[1]["raw_data"] = json!({"message": messages[1]});
    messages.push(
        json!({"role": "user", "tool_calls": [{"id": "u", "name": "pay", "arguments": {}, "requestor": "user"}]}),
    );
    messages.push(json!({"role": "tool", "id": "u", "content": "paid", "requestor": "user"}));
    let hoped_for = json!({"action_checks": [{"action": {"name": "cancel", "arguments": {}}}]});
    assert_eq!(read(json!({"simulations": [{"messages": messages, "reward_info": hoped_for}]})), BOOKED);
}

#[test]
fn a_call_beside_the_messages_is_refused_unless_they_hold_it_too() {
    let beside =
        |seat: u8| json!({"messages": booking(), "trace": {"steps": [{"toolName": "book", "input": {"seat": seat}}]}});
    assert_eq!(read(beside(4)), BOOKED);
    assert_has(read(beside(5)), "`trace` stands beside `messages`");
    let hint = read(json!([{"sent": {"messages": chat("Hi", "Hello")}, "output": {"text": "More."}}]));
    assert!(hint.contains("`output` stands beside") && !hint.contains("try `select"), "{hint}");
}

#[test]
fn one_bad_line_costs_one_run_wherever_it_stands() {
    let good = json!({"messages": booking()}).to_string();
    for place in 0..3 {
        let mut all = [&good[..]; 3];
        all[place] = &good[20..];
        let told = read_file("log.jsonl", all.join("\n"), None);
        let are_read: Vec<_> = told.iter().map(|told| told == BOOKED).collect();
        assert_eq!(are_read, [0, 1, 2].map(|index| index != place), "{told:?}");
    }
    let told = read_file("log.jsonl", lines(&traced_booking(json!({}))) + "{\"name\": \"cut", None);
    assert!(told.len() == 2 && told[0] == BOOKED && told[1].contains("not valid JSON"), "{told:?}");
}

#[test]
fn a_list_is_split_at_its_own_commas_and_a_select_takes_each_item() {
    let item = |asked: &str, keep: bool| json!({"keep": keep, "traj": chat(asked, "Yes")});
    let list = format!("\u{feff}{:#}", json!([item(r#"a"],\"#, true), item("b", false), item("c", true)]));
    assert_eq!(
        read_file("log.json", &list, Some("[?keep].traj")),
        [r#"user: a"],\ | said: Yes"#, "user: c | said: Yes"]
    );
    assert_eq!(read_file("log.json", &list, Some("[1:2].traj")), ["user: b | said: Yes"]);
}

#[test]
fn the_records_of_one_session_are_one_conversation() {
    let record = |id: &str, messages: &[Value]| json!({"session_id": id, "messages": messages});
    let (thanks, all) = (chat("Thanks", "Bye"), [booking(), chat("Thanks", "Bye").to_vec()].concat());
    let wanted = [format!("{BOOKED} | user: Thanks | said: Bye"), "user: Thanks | said: Bye".to_owned()];
    for later in [&thanks[..], &all] {
        assert_eq!(
            read_file("log.jsonl", lines(&[record("a", &booking()), record("b", &thanks), record("a", later)]), None),
            wanted
        );
    }
    assert_eq!(read(lines(&[record("a", &thanks), record("a", &thanks)])).matches("Thanks").count(), 2);
}

#[test]
fn a_stream_that_broke_off_is_seen_and_a_rejected_answer_is_not() {
    let event = |author: &str, text: &str, partial: bool| json!({"author": author, "partial": partial, "content": {"parts": [{"text": text}]}});
    let mut events = vec![event("user", "Hi", false), event("desk", "Hel", true), event("desk", "lo", true)];
    assert_eq!(read(json!(events)), "user: Hi | said: Hello | broke off while it was streamed");
    events.push(event("desk", "Hello!", false));
    assert_eq!(read(json!(events)), "user: Hi | said: Hello!");

    let message =
        |kind: &str, part: &str, text: &str| json!({"kind": kind, "parts": [{"part_kind": part, "content": text}]});
    let retried = [
        ("request", "user-prompt", "Hi"),
        ("response", "text", "Yo"),
        ("request", "retry-feedback", "Be polite"),
        ("response", "text", "Hello"),
    ];
    assert_eq!(read(json!(retried.map(|(kind, part, text)| message(kind, part, text)))), "user: Hi | said: Hello");
}

#[test]
fn a_file_of_another_sort_is_named_with_the_way_to_export_it() {
    assert_has(read_file("spans.csv", "id,input\n1,Hi", None).concat(), "CSV");
    assert_has(read_file("run.eval", "PK\u{3}\u{4}", None).concat(), "inspect log convert");
}

#[test]
fn each_platforms_export_is_read() {
    let messages = booking();
    let steps = [
        (false, json!({"messages": messages[..1]}), json!({"choices": [{"message": messages[1]}]})),
        (true, json!({"seat": 4}), json!("held")),
        (false, json!({"messages": messages[..3]}), json!({"choices": [{"message": messages[3]}]})),
    ];
    let export = |write: &dyn Fn(bool, String, &Value, &Value) -> Value| -> Vec<Value> {
        let numbered = steps.iter().enumerate().rev();
        numbered
            .map(|(at, (is_tool, input, output))| write(*is_tool, format!("2030-01-01T00:00:0{at}"), input, output))
            .collect()
    };
    let langfuse = export(
        &|is_tool, at, input, output| json!({"id": at, "traceId": "t", "type": if is_tool { "TOOL" } else { "GENERATION" }, "name": "book", "startTime": at, "input": input, "output": output}),
    );
    let mlflow = export(&|is_tool, at, input, output| {
        let kind = json!(if is_tool { "TOOL" } else { "CHAT_MODEL" }).to_string();
        let attributes = json!({"mlflow.spanType": kind, "mlflow.spanInputs": input.to_string(), "mlflow.spanOutputs": output.to_string()});
        json!({"name": "book", "trace_id": "t", "span_id": at, "start_time": at, "attributes": attributes})
    });
    let phoenix = export(&|is_tool, at, input, output| {
        json!({
            "name": "book", "span_kind": if is_tool { "TOOL" } else { "LLM" }, "context.trace_id": "t", "context.span_id": at,
            "start_time": at, "attributes.input.value": input.to_string(), "attributes.output": {"value": output.to_string()},
        })
    });
    let trace = json!({"id": "t", "input": messages[..1], "observations": langfuse});
    for export in [trace.to_string(), lines(&langfuse), json!({"data": {"spans": mlflow}}).to_string(), lines(&phoenix)]
    {
        assert_eq!(read(&export), BOOKED, "{export}");
    }
}

#[test]
fn a_tools_span_and_the_history_tell_of_one_call() {
    let read_with = |attributes| read(json!(traced_booking(attributes)));
    assert_eq!(read_with(json!({})), BOOKED);
    assert_eq!(read_with(json!({"gen_ai.tool.call.id": "run-7", "input.value": r#"{"seat": 4}"#})), BOOKED);
    assert_eq!(
        read_with(json!({"output.value": r#"{"type": "tool", "data": {"tool_call_id": "b1", "content": "held"}}"#})),
        BOOKED
    );
    assert_eq!(read_with(json!({"input.value": r#"{"seat": 9}"#})), BOOKED.replace('4', "9"));
    assert_eq!(
        read_with(json!({"exception.type": "Full", "exception.message": "No seat"})),
        BOOKED.replace(r#"ok "held""#, r#"failed "No seat""#)
    );
    assert_eq!(
        read_with(json!({"exception.type": "langgraph.errors.GraphInterrupt"})),
        BOOKED.replace("| ok", "| awaiting | approved | ok")
    );

    let mut renamed = traced_booking(json!({}));
    let history = &mut renamed[2]["attributes"]["gen_ai.input.messages"];
    *history = history.as_str().unwrap().replacen("b1", "item-1", 1).into();
    assert_eq!(read(json!(renamed)), BOOKED);
    let unfinished = &traced_booking(json!({"input.value": r#"{"seat": 4}"#}))[..2];
    assert_eq!(read(json!(unfinished)), r#"user: Book it. | book {"seat":4}"#);
}

#[test]
fn only_the_agents_own_words_are_said() {
    let [asked, verdict] = chat("Is this safe?", "Safe.");
    let aside =
        |parent, times| span("aside", parent, times, request("Screen.", std::slice::from_ref(&asked), &verdict));
    let guardrail = span("screen", None, [40, 43], json!({"openinference.span.kind": "GUARDRAIL"}));
    let with = |more: Vec<Value>| read(json!([traced_booking(json!({})), more].concat()));
    assert_eq!(with(vec![guardrail, aside(Some("screen"), [41, 42])]), BOOKED);
    assert_eq!(with(vec![aside(Some("tool"), [21, 22])]), BOOKED);
    assert_eq!(with(vec![aside(None, [21, 22])]), BOOKED);
    assert_eq!(with(vec![aside(None, [1, 2])]), BOOKED);
    // Nothing comes after it to show whether the user saw it.
    assert_eq!(with(vec![aside(None, [41, 42])]), format!("{BOOKED} | user: Is this safe? | said: Safe. | doubt"));
}

#[test]
fn an_applications_own_span_hides_nothing_and_loses_nothing() {
    let with_answer = |answer: &str| {
        let mut spans = traced_booking(json!({}));
        spans.iter_mut().for_each(|span| span["parent_id"] = "root".into());
        let noted = json!({"gen_ai.output.messages": json!([{"role": "assistant", "content": answer}]).to_string()});
        read(json!([vec![span("root", None, [1, 50], noted)], spans].concat()))
    };
    assert_eq!(with_answer("Booked."), BOOKED);
    assert_eq!(with_answer("Free of charge."), format!("{BOOKED} | said: Free of charge."));
}

#[test]
fn spans_that_lack_a_part_are_an_error() {
    let indexed = |asked: &str| json!({"openinference.span.kind": "LLM", "llm.input_messages.0.message.content": asked, "llm.output_messages.0.message.content": "Hello"});
    let mut cut = span("chat", None, [1, 2], indexed("Hi"));
    assert_eq!(read(&cut), "user: Hi | said: Hello");
    cut["droppedAttributesCount"] = 2.into();
    assert_has(read(&cut), "attributes were dropped");
    assert_has(read(span("chat", None, [1, 2], indexed("__REDACTED__"))), "does not hold the request's messages");

    let other = |attributes| {
        let other = json!({"name": "other", "trace_id": "u", "start_time": 99, "attributes": attributes});
        read(json!([traced_booking(json!({})), vec![other]].concat()))
    };
    assert_eq!(other(json!({"http.route": "/health"})), BOOKED);
    assert_has(other(json!({"acme.prompt": "Cancel it."})), "may hold text or calls");
}

#[test]
fn only_a_normal_ending_is_a_finished_reply_and_a_call_that_still_runs_is_refused() {
    let ending = |reasons: Value| {
        let mut spans = traced_booking(json!({}));
        spans[2]["attributes"]["gen_ai.response.finish_reasons"] = reasons;
        read(json!(spans))
    };
    assert_eq!(ending(json!(["stop"])), BOOKED);
    assert!(ending(json!(["length"])).contains("was cut off"));
    assert!(ending(json!(r#"["CONTINUATION"]"#)).contains("was not finished"));
    let sent = json!([{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hi.", "status": "sent"}]);
    assert_eq!(read(sent), "user: Hi. | said: Hi.");
    let running = json!({"type": "tool_result", "tool_use_id": "1", "status": "running"});
    assert!(read(json!([{"role": "user", "content": [running]}])).contains("still `running`"));
}
