//! The agent's data, and that a fork starts as a new process does.

use std::process::Command;

use super::{assert_verdicts, fixture, runs};
use crate::support::Project;

const TOKEN: (&str, &str) = ("SUPPLIER_TOKEN", "supplier-4f9a77c1");

/// With a database in write-ahead mode, whose mere opening would leave files beside it.
fn with_ledger() -> Project {
    let schema = "PRAGMA journal_mode = WAL; CREATE TABLE bills (number PRIMARY KEY); INSERT INTO bills VALUES (1); \
                  CREATE TABLE entries (bill REFERENCES bills, amount)";
    let make = format!("import sqlite3; db = sqlite3.connect('ledger.db'); db.executescript('{schema}'); db.close()");
    let project = fixture("data");
    assert!(Command::new("python3").args(["-c", &make]).current_dir(project.path("")).status().unwrap().success());
    project
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn data_is_found_seeded_and_fresh_and_a_new_process_sees_the_same() {
    let project = with_ledger();
    let ledger = std::fs::read(project.path("ledger.db")).unwrap();
    assert_verdicts(&project, project.run_with("run -j 2", &[TOKEN]));
    assert_eq!(std::fs::read(project.path("ledger.db")).unwrap(), ledger);
    assert!(!project.path("ledger.db-wal").exists());
    let results = project.read("out/results.json");
    assert!(!results.contains(TOKEN.1) && !results.contains("written-in-the-code"));

    let mut forked = runs(&project);
    forked.retain(|run| run["scenario"] == "clock" || run["scenario"] == "seeded");
    project.edit("pack.yaml", "desk\"}", "desk\", fork: false}");
    project.run_with("run --scenario clock --scenario seeded", &[TOKEN]).exits(0);
    assert_eq!(runs(&project), forked);
}

#[test]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn a_sqlite_store_is_seeded_by_table() {
    let project = with_ledger();
    std::fs::remove_dir_all(project.path("scenarios")).unwrap();
    project.edit("pack.yaml", "desk\"}", "desk\", store: ledger.db}");
    let turn = "{user: Pay., model: [call: {pay: {number: 1}}, say: Paid.], expect: [store: {entries: {$length: 2}}]}";
    project.write("scenarios/s.yaml", format!("store: {{entries: [{{bill: 1, amount: 9}}]}}\nturns: [{turn}]"));
    project.run_with("run --trials 2", &[TOKEN]).exits(0);
}

const COUNTS_IMPORTS: &str = "\
import datetime, os
from agents import Agent
with open('imports', 'a') as log:
    log.write('.')
desk = Agent(name='desk', instructions='Hello.')
";

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs the packages in tests/agents/requirements.txt; scripts/test installs them"]
fn the_agent_is_imported_once_unless_a_fork_would_start_differently() {
    let scenario =
        "clock: 2031-01-01\nturns: [{user: Hi, model: [say: Hi], expect: [model_request: {system: Hello.}]}]";
    let project = Project::new(&[
        ("pack.yaml", "format: 1\nname: p\nagent: {python: 'agent:desk'}"),
        ("agent.py", COUNTS_IMPORTS),
        ("scenarios/s.yaml", scenario),
    ]);
    project.run("run --trials 5 -j 2").exits(0);
    assert_eq!(project.read("imports"), ".");

    project.edit("agent.py", "'Hello.'", "f'It is {datetime.date.today()}.'");
    project.edit("scenarios/s.yaml", "Hello.", "It is 2031-01-01.");
    project.run("run").exits(0);
    assert_eq!(project.read("imports"), "...");
}
