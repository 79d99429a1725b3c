//! What users stored with a released version must open whole. The samples in `tests/stored` are never edited.

use serde_json::{Value, json};

use crate::support::{Project, events};

const RESULTS: &str = include_str!("../stored/results-1.json");

/// Every value in `old` is in `new`, at the same place. A later release may add fields.
fn is_kept(old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(old), _) => old.iter().all(|(key, value)| new.get(key).is_some_and(|kept| is_kept(value, kept))),
        (Value::Array(old), Value::Array(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_kept(old, new))
        }
        _ => old == new,
    }
}

#[test]
fn a_pack_of_format_1_still_does_what_it_did() {
    let project = Project::copy_of("tests/stored/pack-1");
    project.run("run").exits(1);
    let behaviour = |results: &Value| -> Vec<Value> {
        let field =
            |run, kind, name: &str| events(run, kind).iter().map(|event| event[name].clone()).collect::<Value>();
        let runs = results["runs"].as_array().unwrap().iter().map(|run| {
            let said =
                [field(run, "assistant", "text"), field(run, "transition", "to"), field(run, "assertion", "verdict")];
            json!([run["scenario"], run["source"], run["verdict"], run["session"]["store"], said])
        });
        runs.chain(results["checks"].as_array().unwrap().iter().map(|check| check["verdict"].clone())).collect()
    };
    assert_eq!(behaviour(&project.results()), behaviour(&RESULTS.parse().unwrap()));
}

#[test]
fn results_of_format_1_still_open_whole() {
    let project = Project::new(&[("old.json", RESULTS)]);
    project.run("report old.json --formats json,junit,markdown,html").exits(0);
    assert!(is_kept(&RESULTS.parse().unwrap(), &project.results()));
    assert!(project.read("out/report.html").contains("is due on 1 February"));
    project.run("diff old.json out/results.json").exits(0);
}

#[test]
fn a_later_format_is_refused_by_name() {
    let project = Project::new(&[("new.json", r#"{"format": 2}"#), ("pack.yaml", "format: 2\nnovel: true")]);
    project.run("report new.json").exits(2).says("has format 2");
    project.run("run").exits(2).says("a later format needs a later release").never_says("novel");
}
