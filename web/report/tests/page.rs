//! `report.html` and the standalone graph, from results that use every kind of event.

use runthrough_results::{Diff, Mutants, Results, Run, Verdict};
use runthrough_views::{Extras, graph_svg, report_html};
use serde_json::Value;

const MARKUP: &str = "</script><img src=x onerror=alert(1)>\"'";

fn sample() -> Value {
    serde_json::from_str(include_str!("every-view.json")).unwrap()
}

fn results_of(sample: &Value) -> Results {
    serde_json::from_value(sample["results"].clone()).unwrap()
}

fn page_of(sample: &Value) -> String {
    let mutants: Mutants = serde_json::from_value(sample["mutants"].clone()).unwrap();
    let diff: Diff = serde_json::from_value(sample["diff"].clone()).unwrap();
    report_html(&results_of(sample), Extras { mutants: Some(&mutants), diff: Some(&diff), ..Extras::default() })
}

/// Adds markup to every text but the names of enum variants.
fn add_markup(value: &mut Value) {
    const VARIANTS: [&str; 7] = ["kind", "source", "status", "error", "severity", "verdict", "role"];
    match value {
        Value::String(text) => text.push_str(MARKUP),
        Value::Array(items) => items.iter_mut().for_each(add_markup),
        Value::Object(map) => map
            .iter_mut()
            .filter(|(key, _)| !VARIANTS.iter().any(|variant| key.ends_with(variant)))
            .for_each(|(_, value)| add_markup(value)),
        _ => {}
    }
}

#[test]
fn every_part_of_the_results_is_shown() {
    let page = page_of(&sample());
    for text in [
        "2 passed, 2 failed, 1 could not finish, 1 skipped",
        "passes: 1 replayed",
        "OPENAI_API_KEY is not set",
        "Turn 2: state_is did not hold",
        "+ /refunds/0: {\"amount\":136}",
        "review reached max_visits",
        "blocked output",
        "review —Approve→ paid",
        "k=2: 0.00",
        "old 2",
        "path_is: [intake, review, paid]",
        "id=\"run-desk/refund/scripted/scripted/1\"",
    ] {
        assert!(page.contains(text), "no {text:?}");
    }
}

#[test]
fn failures_come_first() {
    let page = page_of(&sample());
    let places =
        ["failed", "error", "skipped", "passed"].map(|verdict| page.find(&format!("\"trace {verdict}\"")).unwrap());
    assert!(places.is_sorted(), "{places:?}");
}

#[test]
fn markup_in_any_text_stays_text() {
    let mut sample = sample();
    add_markup(&mut sample);
    let page = page_of(&sample);
    assert!(page.contains("&lt;img src=x"));
    assert!(!page.contains("<img"));
    assert_eq!(page.matches("</script>").count(), 2, "one ends the listing, and one the script");
}

#[test]
fn a_prompt_that_500_runs_share_is_written_once() {
    let mut results = results_of(&sample());
    let prompt = "Be kind. ".repeat(120_000);
    results.texts.insert("p1".into(), prompt.as_str().into());
    results.runs = vec![results.runs[0].clone(); 500];
    assert_eq!(report_html(&results, Extras::default()).matches(&prompt).count(), 1);
}

#[test]
fn a_large_report_is_packed_after_its_failures() {
    let mut results = results_of(&sample());
    let (failed, passed) = (results.runs[0].clone(), results.runs[1].clone());
    results.runs = (1..=5000).map(|trial| Run { trial, ..passed.clone() }).chain([failed]).collect();
    let page = report_html(&results, Extras::default());
    let (plain, packed) = page.split_once("application/zlib").unwrap();
    assert!(plain.contains("\"trace failed\"") && !packed.contains("<run-trace class"));
    assert!(packed.contains("/5000\">"), "the last run is in a bundle");
}

#[test]
fn a_report_in_which_nothing_ran_is_not_green() {
    let mut results = results_of(&sample());
    results.runs.retain(|run| run.verdict == Verdict::Skipped);
    results.checks.clear();
    results.trials.clear();
    let page = report_html(&results, Extras::default());
    assert!(page.contains("Nothing ran") && !page.contains("summary passed"));
}

#[test]
fn the_standalone_graph_is_xml_whatever_the_names() {
    let mut graph = results_of(&sample()).packs.remove(0).workflow.unwrap();
    graph.edges[0].event = Some("<a>&\u{1}".into());
    let svg = graph_svg(&graph, None).unwrap();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let texts: Vec<_> =
        document.descendants().filter(|node| node.has_tag_name("text")).filter_map(|node| node.text()).collect();
    assert!(texts.contains(&"<a>&\u{fffd}") && texts.contains(&"intake"), "{texts:?}");
}
