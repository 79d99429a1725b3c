//! Input past a limit is refused with a message. `docs/limits.md` states each one.

use crate::support::Project;

const PACK: &str =
    "format: 1\nname: p\nworkflow: {entry: a, states: {a: {prompt: hi, tools: [t]}}}\ntools: {t: {run: s.f}}\n";
const SCENARIO: &str = "turns: [{user: hi, model: [{call: t}, {say: ok}], expect: [{content_includes: ok}]}]\n";

fn project() -> Project {
    Project::new(&[("pack.yaml", PACK), ("scenarios/s.yaml", SCENARIO), ("scripts/s.rhai", "fn f() { 1 }")])
}

#[test]
fn a_file_that_is_too_large_deep_or_expansive_does_not_load() {
    let laughs: String =
        (1..12).map(|n| format!("  a{n}: &a{n} [{}]\n", vec![format!("*a{}", n - 1); 9].join(", "))).collect();
    let cases = [
        ("#".repeat(33 << 20), "over the limit of 32 MiB"),
        (format!("store: {{a: [{}]}}", "1,".repeat(1_500_000)), "over the limit of 1500000 values"),
        (format!("store: {{a: {}{}}}", "[".repeat(5_000), "]".repeat(5_000)), "over the limit of 64 levels"),
        (format!("store:\n  a:\n    {}x", "- ".repeat(5_000)), "over the limit of 64 levels"),
        (format!("store:\n  a0: &a0 [x]\n{laughs}"), "aliases expand past the limit"),
    ];
    for (more, message) in cases {
        let project = project();
        project.write("pack.yaml", format!("{PACK}{more}"));
        project.run("run").exits(2).says(message).says("pack.yaml:");
    }
}

#[test]
fn a_template_cannot_work_without_end() {
    let cases = [
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}".to_owned(), 3),
        (r#"{{ "x" * 99999999 }}"#.to_owned(), 3),
        ("{{ [[1]] | tojson(indent=2000000000) }}".to_owned(), 3),
        (r#"{{ range(99999) | join("x" * 100000) }}"#.to_owned(), 3),
        (format!(r#"{{{{ "}}}}" ~ 1{} }}}}"#, "+1".repeat(50_000)), 2),
    ];
    for (template, code) in cases {
        let project = project();
        project.edit("pack.yaml", "prompt: hi", &format!("prompt: '{template}'"));
        project.run("run").exits(code).says("over the limit").says("pack.yaml:3");
    }
}

#[test]
fn a_script_cannot_work_or_grow_without_end() {
    let variables: String = (0..=100).map(|n| format!("let v{n} = 1; ")).collect();
    let bodies = [
        variables.as_str(),
        "loop { try { loop {} } catch {} }",
        "f()",
        r#"let s = "x"; loop { s += s; }"#,
        "let a = []; loop { a.push(1); }",
        "let a = []; loop { a = [a]; }",
        r#"let s = "x"; s.pad(100000, "x"); s.replace("x", s);"#,
        r#"let s = "x"; for i in 0..21 { s += s; } for i in 0..99999 { store[`k${i}`] = s; }"#,
    ];
    for body in bodies {
        let project = project();
        project.write("scripts/s.rhai", format!("fn f() {{ {body} }}"));
        project.run("run").exits(3).says("over the limit").says("scripts/s.rhai:1");
    }
}

#[test]
fn a_large_prompt_that_many_runs_share_is_stored_once() {
    let project = project();
    project.write("prompt.md", format!("{}{{{{ store }}}}", "All work. ".repeat(100_000)));
    project.edit("pack.yaml", "prompt: hi", "prompt: {file: prompt.md}");
    project.run("run --trials 50").exits(0);
    assert!((1_000_000..1_500_000).contains(&project.read("out/results.json").len()));
}

#[test]
fn a_scenario_id_cannot_steer_where_a_file_is_written() {
    let provider = crate::fake_provider::FakeProvider::start(|_| crate::fake_provider::say("ok"));
    let pack = format!("{PACK}providers: {{'../p': {{api: openai, model: fake, base_url: '{}'}}}}", provider.url);
    let project = Project::new(&[("deep/pack/pack.yaml", &pack), ("deep/pack/scripts/s.rhai", "fn f() { 1 }")]);
    let ids = ["../../up", "/rooted", r"..\back", "..", "Case", "case", &"long".repeat(100)];
    for (index, id) in ids.iter().enumerate() {
        project
            .write(format!("deep/pack/scenarios/{index}.yaml"), format!("name: '{id}'\n{SCENARIO}sources: [replayed]"));
    }
    let files = || {
        walkdir::WalkDir::new(project.path(""))
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file())
            .count()
    };
    let before = files();
    project.run("record").exits(0);
    assert_eq!(
        (project.path("deep/pack/recordings").read_dir().unwrap().count(), files() - before),
        (ids.len(), ids.len())
    );
    project.run("run").exits(0);
}
