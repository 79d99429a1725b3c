//! Native packs that are large in one way: their database, their conversation or their workflow.

use std::path::Path;

use serde_json::{Value, json};

use crate::workload::write;

/// Where a pack keeps its database.
#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Store,
    StoreFiles,
    Data,
}

fn loan(number: usize) -> Value {
    let book = |copy: usize| json!({"title": "A History of Lighthouses", "copy": number * 3 + copy, "shelf": {"room": "north", "row": copy}, "deposit": 12.5});
    json!({"reader": format!("reader-{number}"), "branch": {"street": "1 Harbour Road", "town": "Whitby"}, "books": [book(0), book(1), book(2)], "status": "out"})
}

fn pack(states: Value, tools: Value) -> Value {
    json!({"format": 1, "name": "library", "store": {"returned": []}, "workflow": {"entry": "s0", "states": states}, "tools": tools})
}

fn desk() -> Value {
    pack(
        json!({"s0": {"prompt": "Help.", "tools": ["find", "take_back"]}}),
        json!({"find": {"run": "loans.find"}, "take_back": {"run": "loans.take_back"}}),
    )
}

fn turn(tool: &str, id: &str, say: &str, expect: Value) -> Value {
    json!({"user": "Hello", "model": [{"call": {tool: {"id": id}}}, {"say": say}], "expect": [expect]})
}

/// 4,500 loans are about 2 MB. Each scenario reads one four times, and then writes.
pub fn database(folder: &Path, home: Home, loans: usize, scenarios: usize) {
    let (mut pack, all) = (desk(), (0..loans).map(|number| (format!("L{number}"), loan(number))).collect::<Value>());
    write(folder, "loans.json", &all.to_string());
    match home {
        Home::Store => pack["store"]["loans"] = all,
        Home::StoreFiles => pack["store_files"] = json!({"loans": "loans.json"}),
        Home::Data => pack["data"] = json!({"loans": "loans.json"}),
    }
    let (root, change) =
        if home == Home::Data { ("data", "") } else { ("store", "store.loans[args.id].status = \"back\";") };
    let script = format!(
        "fn find(args) {{ {root}.loans[args.id] }}\nfn take_back(args) {{ {change} store.returned.push(args.id); }}"
    );
    write(folder, "scripts/loans.rhai", &script);
    write(folder, "pack.yaml", &pack.to_string());
    for number in 0..scenarios {
        let id = format!("L{}", number % loans);
        let mut turns =
            vec![turn("find", &id, "It is {{ last_result.status }}.", json!({"content_includes": "out"})); 4];
        turns.push(turn("take_back", &id, "Done.", json!({"store": {"returned": [id]}})));
        write(folder, &format!("scenarios/{number}.json"), &json!({"turns": turns}).to_string());
    }
}

/// One scenario, each turn of which adds a record to the store, quotes it and checks it.
pub fn growing_store(folder: &Path, turns: usize) {
    let script =
        "fn find(args) {}\nfn take_back(args) { store.returned.push(#{ id: args.id, state: \"worn\", fine: 1.5 }); }";
    write(folder, "scripts/loans.rhai", script);
    write(folder, "pack.yaml", &desk().to_string());
    let take_back = |number: usize| {
        let expect = json!({"store": {"returned": {"$length": number + 1}}});
        turn("take_back", &format!("L{number}"), "{{ store.returned[-1].id }} is back.", expect)
    };
    write(folder, "scenarios/long.json", &json!({"turns": (0..turns).map(take_back).collect::<Value>()}).to_string());
}

/// A chain of states, each with an edge onward, one back and one that skips ahead.
pub fn many_states(folder: &Path, count: usize) {
    let name = |number: usize| format!("s{}", number.min(count - 1));
    let state = |number: usize| {
        let edges = json!({"On": name(number + 1), "Back": name(number / 2), "Skip": name(number * 2 + 2)});
        if number + 1 == count { json!({"terminal": true}) } else { json!({"prompt": "Help.", "on_event": edges}) }
    };
    let mut pack = pack((0..count).map(|number| (name(number), state(number))).collect(), json!({}));
    pack["workflow"]["budget"] = json!({"max_total_visits": count});
    write(folder, "pack.yaml", &serde_json::to_string_pretty(&pack).unwrap());
    write(folder, "scenarios/first.yaml", "turns: [{user: Hello, model: [say: Hello], expect: [state_is: s0]}]");
}

/// Scenarios for an outside agent that takes a second to start, and is reused.
pub fn slow_agent(folder: &Path, scenarios: usize) {
    write(folder, "pack.yaml", "format: 1\nname: slow\nagent: {command: [python3, agent.py], reuse: true}");
    write(
        folder,
        "agent.py",
        "import sys, time\ntime.sleep(1)\nfor line in sys.stdin:\n    print('{\"reply\": \"Hello\"}')\n",
    );
    for number in 0..scenarios {
        write(folder, &format!("scenarios/{number}.yaml"), "turns: [{user: Hi, expect: [content_includes: hello]}]");
    }
}
