//! One table of suites through the command, `--watch` and `ui`. `cargo test`, pytest, Vitest and the playground have it
//! in their own tests.

use serde_json::json;

use crate::support::{Row, table_of_suites};
use crate::ui::Ui;
use crate::watch::Watcher;

#[test]
fn the_watcher_and_the_ui_agree_with_the_command() {
    for Row { name, exits, variables, project } in table_of_suites() {
        let variables: Vec<_> = variables.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect();
        let said = project.run_with("run", &variables).exits(exits).text;
        let results = project.path("out/results.json").exists().then(|| project.results());

        let watched = Watcher::start(project.command("run --watch").envs(variables.clone())).next_run();
        let untimed = |line: &&str| !line.contains(" passed, ");
        assert!(said.lines().filter(untimed).all(|line| watched.contains(line)), "{name}: {said}\n{watched}");
        assert_eq!(project.path("out/results.json").exists().then(|| project.results()), results, "{name}");

        let shown = Ui::serve(project, ".", &variables).run(json!({"reach": "usual"}));
        assert_eq!(shown.standing["exit_code"].as_i64().unwrap_or(2), i64::from(exits), "{name}");
        assert_eq!(shown.results, results.unwrap_or_default(), "{name}");
    }
}
