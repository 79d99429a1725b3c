//! Files as people save them give the results of the clean file, or a message that names the cause.

use serde_json::Value;

use crate::support::Project;

/// The results with every source position taken out.
fn outcome(project: &Project, arguments: &str) -> Value {
    fn strip(value: &mut Value) {
        if let Some(map) = value.as_object_mut() {
            map.remove("at");
            map.remove("turn_lines");
            map.values_mut().for_each(strip);
        }
        value.as_array_mut().into_iter().flatten().for_each(strip);
    }
    project.run(arguments).exits(0);
    let mut results = project.results();
    strip(&mut results);
    results
}

fn rewrite_all(project: &Project, endings: &[&str], rewrite: fn(&str) -> String) {
    let paths = walkdir::WalkDir::new(project.path("")).into_iter().map(|entry| entry.unwrap().into_path());
    for path in paths.filter(|path| endings.iter().any(|ending| path.extension().is_some_and(|found| found == *ending)))
    {
        std::fs::write(&path, rewrite(&std::fs::read_to_string(&path).unwrap())).unwrap();
    }
}

#[test]
fn marks_line_ends_and_document_markers_change_nothing() {
    const ALL: &[&str] = &["yaml", "json", "rhai", "md"];
    type Change = (&'static [&'static str], fn(&str) -> String);
    let changes: [Change; 5] = [
        (ALL, |text| format!("\u{feff}{text}")),
        (ALL, |text| text.replace('\n', "\r\n")),
        (ALL, |text| text.replace('\n', "\r")),
        (&["yaml"], |text| format!("%YAML 1.2\n---\n{text}...\n---\n")),
        (&["json"], |text| text.replace("  ", "\t").replace(": ", ":\t")),
    ];
    let clean = outcome(&Project::copy_of("packs/returns-desk"), "run");
    for (index, (endings, rewrite)) in changes.into_iter().enumerate() {
        let project = Project::copy_of("packs/returns-desk");
        rewrite_all(&project, endings, rewrite);
        assert!(outcome(&project, "run") == clean, "change {index} altered the results");
    }
}

const PACK: &str = "format: 1\nname: p\nworkflow: {entry: a, states: {a: {prompt: hi}}}\n";

#[test]
fn anchors_merge_keys_and_unusual_paths_change_nothing() {
    let plain = "name: s\nturns:\n  - {user: a, model: [{say: é}], expect: [{content_includes: é}]}\n  - {user: b, model: [{say: é}], expect: [{content_includes: é}]}\n";
    let merged = "name: s\nturns:\n  - &first {user: a, model: [{say: &word é}], expect: [{content_includes: *word}]}\n  - {<<: *first, user: b}\n";
    let clean = outcome(&Project::new(&[("pack.yaml", PACK), ("scenarios/s.yaml", plain)]), "run");
    let unusual = Project::new(&[
        ("Mes tests/été 注文/pack.yaml", PACK),
        ("Mes tests/été 注文/scenarios/sub folder/Café (1).YAML", merged),
    ]);
    assert_eq!(outcome(&unusual, "run"), clean);
}

#[test]
fn json_escapes_and_a_block_that_ends_the_file_read_as_other_tools_read_them() {
    let project = Project::new(&[
        ("pack.yaml", &format!("{PACK}data: {{d: d.json}}\nvariables:\n  last: |\n    end")),
        ("d.json", r#"{"face": "\ud83d\ude00", "path": "a\/b\\ud83d"}"#),
        (
            "scenarios/s.yaml",
            "turns: [{user: a, model: [{say: '{{ data.d.face }} {{ data.d.path }} {{ last }}.'}], expect: [{min_length: 1}]}]",
        ),
    ]);
    assert_eq!(outcome(&project, "run")["runs"][0]["events"][1]["text"], r"😀 a/b\ud83d end.");
}

#[test]
fn what_cannot_be_read_for_sure_gets_a_message_that_names_the_cause() {
    let utf16: Vec<u8> = "\u{feff}a: 1".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(&str, &[u8], &str); 11] = [
        ("d.yaml", &utf16, "not UTF-8"),
        ("d.yaml", b"a: 1\nb: caf\xe9\n", "d.yaml:2"),
        ("d.yaml", b"```yaml\na: 1\n```\n", "Markdown code fence"),
        ("d.yaml", "a:\u{a0}1\nb: 2\n".as_bytes(), "no-break space"),
        ("d.yaml", "{a:\u{a0}1}".as_bytes(), "no-break space"),
        ("d.yaml", "a:\n\u{a0}\u{a0}b: 2\n".as_bytes(), "no-break space"),
        ("d.yaml", b"a:\n\tb: 2\n", "indented with a tab"),
        ("d.yaml", b"# nothing\n", "the file is empty"),
        ("d.yaml", b"a: 1\n---\na: 2\n", "a second YAML document"),
        ("d.json", b"{\n  // prices\n  \"a\": 1\n}", "JSON has no comments"),
        ("d.json", b"{\"a\": NaN}", "`NaN` needs quotes"),
    ];
    for (name, content, message) in cases {
        let project = Project::new(&[("pack.yaml", &format!("{PACK}data: {{d: {name}}}"))]);
        project.write(name, content);
        project.run("validate").exits(2).says(message);
    }
}
