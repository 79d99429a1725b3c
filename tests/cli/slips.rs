//! Each usual slip, on every line of the example packs, is marked on its own line.

use std::collections::BTreeMap;
use std::path::Path;

use runthrough_engine::formats::{LoadOptions, load};
use runthrough_engine::lang::files::MemoryFiles;
use runthrough_engine::lang::script::Scripts;
use runthrough_engine::lang::source::SourceFile;
use runthrough_engine::lang::yaml::{self, Sink};
use runthrough_results::Diagnostic;

use crate::support::Project;

/// The line with a slip of this kind, if it has a place for one. A character is left out at its last place.
fn with_slip(kind: &str, line: &str) -> Option<String> {
    let without = |at: usize| format!("{}{}", &line[..at], &line[at + 1..]);
    match kind {
        "tab" => line.strip_prefix("  ").map(|rest| format!("\t{rest}")),
        "one space more" => Some(format!(" {line}")),
        "one space less" => line.strip_prefix(' ').map(str::to_owned),
        ":" => line.find(':').map(without),
        "- " => line.trim_start().starts_with("- ").then(|| line.replacen("- ", "", 1)),
        _ => line.rfind(kind).map(without),
    }
}

fn syntax_error(path: &str, text: String) -> Option<Diagnostic> {
    let (file, sink) = (SourceFile::new(path, text), Sink::default());
    if !path.ends_with(".rhai") {
        return yaml::parse(&file).err().map(|error| *error);
    }
    Scripts::compile(&[file], &sink);
    sink.take().pop()
}

#[test]
fn nine_in_ten_slips_of_each_kind_are_marked_on_their_own_line() {
    let mut tally = BTreeMap::<(&str, &str), (usize, Vec<String>)>::new();
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    for entry in ["packs", "web/app/examples"].into_iter().flat_map(|folder| walkdir::WalkDir::new(root.join(folder))) {
        let path = entry.unwrap().into_path().to_string_lossy().into_owned();
        let (language, kinds): (_, &[&str]) = match path.rsplit('.').next() {
            Some("yaml") => ("YAML", &["}", "]", ":", "\"", "'", "- ", "tab", "one space more", "one space less"]),
            Some("rhai") => ("Rhai", &[";", ")", "}", "]", "\""]),
            Some("json") if path.contains("data") => ("JSON", &["}", "]", ":", "\""]),
            _ => continue,
        };
        let text = std::fs::read_to_string(&path).unwrap();
        let lines: Vec<&str> = text.split('\n').collect();
        for (index, kind) in (0..lines.len()).flat_map(|index| kinds.iter().map(move |kind| (index, *kind))) {
            let Some(slipped) = with_slip(kind, lines[index]) else { continue };
            let text = [&lines[..index], &[slipped.as_str()], &lines[index + 1..]].concat().join("\n");
            let Some(error) = syntax_error(&path, text) else { continue };
            let (made, missed) = tally.entry((language, kind)).or_default();
            *made += 1;
            let marked = error.at.unwrap().line as usize;
            missed
                .extend((marked != index + 1).then(|| format!("{path}:{} at {marked}: {}", index + 1, error.message)));
        }
    }
    assert_eq!(tally.len(), 18);
    for (kind, (made, missed)) in &tally {
        println!("{kind:?}: {} of {made}", made - missed.len());
    }
    tally.retain(|_, (made, missed)| missed.len() * 10 > *made);
    assert!(tally.is_empty(), "{tally:#?}");
}

#[test]
fn each_slip_is_named() {
    let scenarios = [
        "turns:\n  - user: Hi\n    model:\n      - call: {find: {id: 1}\n      - say: x\n",
        "turns:\n  - user: Hi\n    model: [say: x\n    expect: []\n",
        "turns:\n  - user: \"Hi\n    model:\n      - say: \"x\"\n",
        "turns:\n  - user: Hi\n    model\n      - say: x\n",
        "turns:\n  - user:Hi\n    model:\n      - say: x\n",
        "turns:\n  - user: Hi\n\tmodel:\n      - say: x\n",
        "turns:\n  - user: Hi\n   model:\n      - say: x\n",
        "turns:\n  - user: Note: this\n    model:\n      - say: x\n",
        "turns:\n  - user: Hi\n    model:\n      - say: {{ now }} it is\n",
        "turns:\n  - {user: Hi, label first, expect: [min_length: 1]}\n",
    ];
    let scripts = [
        "fn pay() {\n    let a = 1\n\n    // Then:\n    a\n}\n",
        "fn pay() {\n    refuse(\"No :)\";\n    1\n}\n",
        "fn pay() {\n    if true {\n        1\n    2\n}\n\nfn other() {}\n",
        "function pay() {\n    1\n}\n",
        "fn pay() {\n    store.paid = {\n        amount: 1\n    };\n}\n",
    ];
    let files = scenarios
        .map(|text| ("scenarios/a.yaml", text))
        .into_iter()
        .chain(scripts.map(|text| ("scripts/a.rhai", text)));
    let told = files.map(|file| {
        let files: MemoryFiles =
            [("pack.yaml", "format: 1\nname: p\nworkflow: {entry: a, states: {a: {prompt: Help.}}}"), file]
                .into_iter()
                .collect();
        let error = load(&files, "pack.yaml", &LoadOptions::default()).unwrap_err().remove(0);
        let at = error.at.unwrap();
        format!("{}:{}:{} {} {}", at.file, at.line, at.column, error.message, error.hint.unwrap_or_default())
            .trim_end()
            .to_owned()
    });
    insta::assert_snapshot!(told.collect::<Vec<_>>().join("\n"));
}

#[test]
fn a_key_that_is_not_there_is_named_when_it_is_used() {
    for used in ["store.refund.push(1)", "store.refund[0]", "store.refund.amount"] {
        let project = Project::copy_of("web/app/examples/forgotten-refund");
        project.edit("scripts/ledger.rhai", "// store.refunds.push(refund)", &format!("let x = {used}"));
        assert_ne!(project.run("run").says("`store.refund` is not there").code, 0);
    }
}

#[test]
fn a_forgotten_dash_is_named_as_that() {
    let text =
        "turns:\n  - user: Hi\n    model:\n      - call: look\n      - say: Hello\n    expect: [completed: true]\n";
    for (item, instead, line) in
        [("- user", "user", 2), ("- call", "call", 4), ("- call", "  call", 4), ("- say", "say", 5)]
    {
        let error = syntax_error("a.yaml", text.replace(item, instead)).unwrap();
        assert!(error.message.contains("a `- ` is missing") && error.at.as_ref().unwrap().line == line, "{error:?}");
    }
    let only_item = syntax_error("a.yaml", "turns:\n  user: Hi\n    expect:\n      - completed: true\n".to_owned());
    assert!(only_item.unwrap().message.contains("a `- ` is missing"));
}

#[test]
fn a_script_that_means_to_refuse_is_told_how() {
    let project = Project::copy_of("web/app/examples/forgotten-refund");
    let script = project.read("scripts/ledger.rhai");
    for attempt in [r#"throw "Too much.";"#, r#"reject("Too much.");"#] {
        project.write("scripts/ledger.rhai", script.replace("let refund", &format!("{attempt} let refund")));
        project.run("run").says(r#"`refuse("why")`"#);
    }
}
