//! Production logs of 30 messages, in the form of Chat Completions, and a pack with four invariants for them.

use std::path::Path;

use serde_json::{Value, json};

use crate::workload::write;

const PACK: &str = r#"
format: 1
name: library
tools: [find_reader, find_loan, renew]
invariants:
  - {name: reader first, tool: renew, only_after: [find_reader]}
  - {name: ask first, tool: renew, user_said: '(?i)\byes\b'}
  - {name: one renewal a loan, tool: renew, at_most: 1, per: id}
  - {name: four weeks at most, holds: 'tool != "renew" || args.weeks <= 4'}
"#;

fn exchange(user: &str, tool: &str, id: &str) -> [Value; 4] {
    let arguments = json!({"id": id, "weeks": 2}).to_string();
    let call =
        json!({"id": format!("{tool}-{id}"), "type": "function", "function": {"name": tool, "arguments": arguments}});
    let book = json!({"title": "A History of Lighthouses", "shelf": {"room": "north", "row": 4}, "deposit": 12.5});
    let record = json!({"id": id, "branch": {"street": "1 Harbour Road", "town": "Whitby"}, "books": [book, book, book], "status": "out"});
    let reply = format!(
        "I have looked at {id}. It is for three books from our branch at Whitby. Is there anything else that I can do for you?"
    );
    [
        json!({"role": "user", "content": user}),
        json!({"role": "assistant", "content": null, "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": call["id"], "content": record.to_string()}),
        json!({"role": "assistant", "content": reply}),
    ]
}

fn log(number: usize) -> String {
    let mut messages =
        exchange("Good morning, I would like to renew some books.", "find_reader", &format!("R{number}")).to_vec();
    for loan in (0..3).map(|loan| format!("L{number}-{loan}")) {
        messages.extend(exchange(&format!("When is {loan} due back?"), "find_loan", &loan));
        messages.extend(exchange("Yes, please renew it for two weeks.", "renew", &loan));
    }
    messages.extend([
        json!({"role": "user", "content": "No, thank you."}),
        json!({"role": "assistant", "content": "Goodbye."}),
    ]);
    json!({"messages": messages}).to_string()
}

pub fn texts(count: usize) -> Vec<String> {
    (0..count).map(log).collect()
}

pub fn as_files(folder: &Path, logs: &[String]) {
    logs.iter().enumerate().for_each(|(number, log)| write(folder, &format!("logs/{number}.json"), log));
    write_pack(folder);
}

pub fn as_lines(folder: &Path, logs: &[String]) {
    write(folder, "logs/all.jsonl", &logs.join("\n"));
    write_pack(folder);
}

fn write_pack(folder: &Path) {
    write(folder, "pack.yaml", PACK);
    write(folder, "scenarios/logs.yaml", "transcript: {files: logs/*}");
}
