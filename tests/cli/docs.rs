//! The docs' examples run, and their generated parts are up to date.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use runthrough_results::Code;

use crate::support::Project;

/// What follows this line in a page is generated.
const GENERATED: &str = "<!-- Generated from here on. To rewrite it: UPDATE_DOCS=1 cargo test --test cli docs -->\n";

fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn read(path: &str) -> String {
    std::fs::read_to_string(in_repository(path)).unwrap_or_else(|error| panic!("{path}: {error}")).replace('\r', "")
}

fn pages() -> Vec<String> {
    let names = in_repository("docs").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let paths = names.map(|name| format!("docs/{}", name.display())).filter(|path| path.ends_with(".md"));
    paths.chain(["README.md", "CONTRIBUTING.md"].map(str::to_owned)).collect()
}

struct Example {
    language: String,
    /// The line above the fence.
    marker: String,
    /// The last heading above it.
    heading: String,
    text: String,
}

impl Example {
    /// The path in a marker such as `<!-- from: packs/support/pack.yaml -->`.
    fn path(&self, word: &str) -> Option<&str> {
        self.marker.strip_prefix(&format!("<!-- {word}: "))?.strip_suffix(" -->")
    }
}

/// The fenced blocks of a page's hand-written part.
fn examples(page: &str) -> Vec<Example> {
    let text = read(page);
    let (mut lines, mut marker, mut found) = (text.split(GENERATED).next().unwrap().lines(), "", Vec::new());
    let mut heading = "";
    while let Some(line) = lines.next() {
        if line.starts_with('#') {
            heading = line.trim_start_matches('#').trim();
        }
        if let Some(language) = line.trim_start().strip_prefix("```") {
            let body = lines.by_ref().take_while(|line| line.trim() != "```").flat_map(|line| [line, "\n"]);
            found.push(Example {
                language: language.to_owned(),
                marker: marker.trim().to_owned(),
                heading: heading.to_owned(),
                text: body.collect(),
            });
        }
        marker = line;
    }
    found
}

/// A page's `file` examples. Several for one path are joined; with no suite among them, they join the starter pack.
fn project_of(page: &str) -> Option<Project> {
    let mut files = BTreeMap::<String, String>::new();
    for example in examples(page) {
        if let Some(path) = example.path("file") {
            files.entry(path.to_owned()).or_default().push_str(&example.text);
        }
    }
    let project = (!files.is_empty()).then(|| Project::new(&[]))?;
    if !files.keys().any(|path| runthrough_engine::formats::is_entry(path)) {
        project.run("init").exits(0);
    }
    files.iter().for_each(|(path, text)| project.write(path, text));
    Some(project)
}

#[test]
fn every_yaml_or_rhai_example_says_how_it_is_tested() {
    // Each of the lints' examples is run below.
    for page in pages().into_iter().filter(|page| page != "docs/codes.md") {
        for example in examples(&page).iter().filter(|example| ["yaml", "yml", "rhai"].contains(&&*example.language)) {
            let is_marked = ["from", "file"].iter().any(|word| example.path(word).is_some());
            assert!(is_marked, "{page}: put `<!-- from: PATH -->` or `<!-- file: PATH -->` above\n{}", example.text);
        }
    }
}

#[test]
fn each_excerpt_is_in_its_file_at_some_indentation() {
    for page in pages() {
        for example in examples(&page) {
            let Some(path) = example.path("from") else { continue };
            let indented = |width| {
                let pad = |line: &str| format!("{}{line}\n", " ".repeat(if line.is_empty() { 0 } else { width }));
                example.text.lines().map(pad).collect::<String>()
            };
            let source = read(path);
            assert!((0..16).any(|width| source.contains(&indented(width))), "{page}: {path} lacks\n{}", example.text);
        }
    }
}

#[test]
fn each_pages_files_pass_or_are_skipped_for_want_of_a_model() {
    for page in pages() {
        let Some(project) = project_of(&page) else { continue };
        let finished = project.run("run --offline --deny-warnings");
        let is_skipped = finished.text.contains("every run was skipped");
        assert!(finished.code == 0 || is_skipped, "{page}:\n{}", finished.text);
    }
}

#[test]
fn each_lint_has_an_entry_whose_example_is_an_error_until_it_is_allowed() {
    let (page, examples) = (read("docs/codes.md"), examples("docs/codes.md"));
    let start = examples.iter().find(|example| example.heading == "Lints").unwrap();
    let mut wrong = Vec::new();
    for code in Code::LINTS.iter().map(|(code, _)| code.as_str()) {
        let heading = format!("`{code}`");
        assert!(page.contains(&format!("\n### {heading}\n")), "docs/codes.md has no entry for {heading}");
        let files: Vec<_> = examples.iter().filter(|example| example.heading == heading).collect();
        if files.is_empty() {
            continue;
        }
        let project = Project::new(&[]);
        project.run("init").exits(0);
        for example in files {
            let is_script = example.language == "rhai";
            if is_script {
                project.write("scenarios/example.yaml", start.text.clone() + "expect: [script: rules.check]");
            }
            let path = example.path("flagged").unwrap_or(if is_script {
                "scripts/rules.rhai"
            } else {
                "scenarios/example.yaml"
            });
            let before = match path {
                "pack.yaml" => project.read(path),
                "scenarios/example.yaml" => start.text.clone(),
                _ => String::new(),
            };
            project.write(path, before + example.text.as_str());
        }
        let flagged = project.run("run");
        project.write("pack.yaml", format!("{}allow: {{{code}: It is meant.}}\n", project.read("pack.yaml")));
        let allowed = project.run("run");
        if (flagged.code, allowed.code) != (3, 0) || !allowed.text.contains("It is meant.") {
            wrong.push(format!("{code}:\n{}and once it is allowed:\n{}", flagged.text, allowed.text));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// The exit code of a GitHub workflow's one use of our action.
fn exit_code(project: &Project, workflow: &str) -> i32 {
    let workflow = project.read(&format!(".github/workflows/{workflow}.yml"));
    let step = workflow.split_once("uses: OWNER/runthrough@").unwrap().1.split("- ").next().unwrap();
    let args = step.lines().find_map(|line| line.trim().strip_prefix("args: ")).unwrap_or_default();
    crate::github::action_step(project, "run.sh", &[("COMMAND", "run"), ("PATHS", "."), ("OUT", "out"), ("ARGS", args)])
        .code
}

#[test]
fn the_pages_workflow_writes_the_site_that_it_publishes() {
    let project = project_of("docs/reports.md").unwrap();
    let workflow = project.read(".github/workflows/report.yml");
    assert!(workflow.contains("{site: .site}") && workflow.contains("{path: .site}"));
    let inputs = [("COMMAND", "run"), ("PATHS", "."), ("OUT", "out"), ("ARGS", ""), ("SITE", ".site")];
    assert_eq!(crate::github::action_step(&project, "run.sh", &inputs).code, 0);
    assert!(project.read(".site/index.html").contains("1 passed"));
}

#[test]
fn each_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &str| {
        let kept = heading.trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    for page in pages() {
        let text = read(&page);
        let targets = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for target in targets.filter(|target| !target.contains("://")) {
            let (file, heading) = target.split_once('#').unwrap_or((target, ""));
            let path = if file.is_empty() { page.clone().into() } else { Path::new(&page).with_file_name(file) };
            let path = path.to_str().unwrap();
            assert!(in_repository(path).exists(), "{page} links to {target}");
            let has_heading = || {
                read(path).lines().any(|line| line.starts_with('#') && anchor(line.trim_start_matches('#')) == heading)
            };
            assert!(heading.is_empty() || has_heading(), "{page} links to {target}");
        }
    }
}

#[test]
fn the_pull_request_gate_passes_a_sound_pack_and_stops_a_broken_one() {
    let project = project_of("docs/ci.md").unwrap();
    assert_eq!(exit_code(&project, "agent-tests"), 0);
    assert!(project.read("summary.md").contains("1 passed"));
    project.edit("scenarios/order-status.yaml", "state_is: helping", "state_is: finished");
    assert_eq!(exit_code(&project, "agent-tests"), 1);
}

#[track_caller]
fn assert_generated(page: &str, wanted: &str) {
    let text = read(page);
    let (head, found) = text.split_once(GENERATED).unwrap();
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(in_repository(page), [head, GENERATED, wanted].concat()).unwrap();
    } else {
        assert!(found == wanted, "{page} is out of date; run UPDATE_DOCS=1 cargo test --test cli docs");
    }
}

#[test]
fn the_assertion_reference_is_up_to_date() {
    assert_generated("docs/assertions.md", &runthrough_engine::spec::assert::assertion_reference());
}

#[test]
fn the_key_reference_is_up_to_date() {
    assert_generated("docs/format.md", &runthrough_engine::formats::key_reference());
}

#[test]
fn the_list_of_codes_is_up_to_date() {
    let rows: String =
        Code::PROBLEMS.iter().map(|(code, meaning)| format!("- `{}`: {meaning}\n", code.as_str())).collect();
    assert_generated("docs/codes.md", &format!("\n{rows}"));
}

#[test]
fn the_flag_reference_is_up_to_date() {
    let project = Project::new(&[]);
    let help =
        |command: &str| project.run(&format!("{command} --help")).exits(0).text.replace("runthrough.exe", "runthrough");
    let overview = help("");
    let listed = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let commands = listed.map_while(|line| line.split_whitespace().next()).filter(|command| *command != "help");
    let (mut page, mut explained) = (String::new(), std::collections::BTreeSet::new());
    for command in commands {
        let text = help(command);
        page += &format!("\n### `runthrough {command}`\n\n{}.\n\n", text.lines().next().unwrap());
        let mut as_above = Vec::new();
        let rows = text.lines().filter(|line| line.starts_with("  ") && line.trim_start().starts_with(['-', '[', '<']));
        for (flag, meaning) in
            rows.filter_map(|row| row.trim().split_once("  ")).filter(|(flag, _)| *flag != "-h, --help")
        {
            match explained.insert((flag.to_owned(), meaning.trim().to_owned())) {
                true => page += &format!("- `{flag}`: {}\n", meaning.trim()),
                false => as_above.extend(
                    flag.split(' ')
                        .find(|word| word.starts_with("--") || word.starts_with('['))
                        .map(|name| format!("`{name}`")),
                ),
            }
        }
        page.extend((!as_above.is_empty()).then(|| format!("- As above: {}\n", as_above.join(", "))));
        // What follows the examples.
        let closing =
            text.trim_end().rsplit("\n\n").next().filter(|last| !last.starts_with("Example") && !last.contains("\n  "));
        page.extend(closing.map(|closing| format!("\n{closing}\n")));
    }
    assert_generated("docs/cli.md", &page);
}

/// The failure that a page shows is the one that is printed.
#[track_caller]
fn assert_shown(page: &str, index: usize, printed: &str) {
    let shown = examples(page).into_iter().filter(|example| example.text.starts_with("FAIL")).nth(index).unwrap().text;
    assert!(printed.contains(&shown), "{page} shows\n{shown}\nand the command prints\n{printed}");
}

#[test]
fn the_readme_shows_its_scenarios_failure() {
    let project = Project::new(&[]);
    for file in ["pack.yaml", "scripts/ledger.rhai", "scenarios/broken-kettle.yaml"] {
        project.write(file, read(&format!("web/app/examples/forgotten-refund/{file}")));
    }
    assert_shown("README.md", 0, &project.run("run").exits(1).text);
}

#[test]
fn the_tutorial_catches_both_bugs() {
    let (page, script, saving) = ("docs/tutorial.md", "scripts/ledger.rhai", "store.refunds.push(args.number);");
    let (project, starter) = (project_of(page).unwrap(), Project::new(&[]));
    starter.run("init").exits(0);
    project.write("scenarios/order-status.yaml", starter.read("scenarios/order-status.yaml"));
    let typed: Vec<String> =
        examples(page).into_iter().filter(|example| example.language == "text").map(|example| example.text).collect();
    let (bug, guard) = (typed[0].trim(), typed[3].trim());

    project.edit(script, saving, bug);
    assert_shown(page, 0, &project.run("run").exits(1).text);
    project.edit(script, bug, saving);
    assert_shown(page, 1, &project.run("explore --write").exits(1).text);
    project.run("run").exits(1);
    project.edit(script, saving, &format!("{guard} {saving}"));
    project.run("run --deny-warnings").exits(0);
    project.run("explore --require-complete").exits(0);
}
