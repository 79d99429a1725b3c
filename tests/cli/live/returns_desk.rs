//! The live source of the example pack's nine-turn case.

use super::*;
use crate::support::events;

/// What the model said and called in a run, one item for each request.
fn model_replies(run: &Value) -> Vec<(String, Vec<(String, Value)>)> {
    let mut replies: Vec<(String, Vec<_>)> = Vec::new();
    for event in run["events"].as_array().unwrap() {
        let text = |key: &str| event[key].as_str().unwrap().to_owned();
        match event["kind"].as_str() {
            Some("assistant") if event["by"].is_null() => replies.push((text("text"), Vec::new())),
            Some("tool_call") => replies.last_mut().unwrap().1.push((text("name"), event["arguments"].clone())),
            _ => {}
        }
    }
    replies
}

#[test]
fn the_full_case_is_skipped_without_a_key_and_judged_with_one() {
    let project = Project::copy_of("packs/returns-desk");
    project.run("run --scenario full-case").exits(0).says("1 skipped").says("OPENAI_API_KEY is not set");
    let run_from = |source: &str| {
        project.results()["runs"].as_array().unwrap().iter().find(|run| run["source"] == source).unwrap().clone()
    };
    let replies = std::sync::Mutex::new(model_replies(&run_from("scripted")).into_iter());
    let server = FakeProvider::start(move |request| match request.system().contains("You grade") {
        true => say(r#"{"score": 0.9, "reason": "Fine."}"#),
        false => replies.lock().unwrap().next().map(|(text, calls)| Answer::Reply(text, calls)).unwrap(),
    });
    // The providers are written anew, so that no later edit of the pack can send this test to a vendor.
    let pack = project.read("pack.yaml");
    let (before, rest) = pack.split_once("\nproviders:\n").unwrap();
    let after: Vec<_> = rest.lines().skip_while(|line| line.starts_with(' ')).collect();
    let fake = format!("{{api: openai, model: fake, base_url: '{}', key_env: FAKE_KEY}}", server.url);
    project
        .write("pack.yaml", format!("{before}\nproviders:\n  agent: {fake}\n  grader: {fake}\n{}\n", after.join("\n")));
    project.run_with("run --scenario full-case --deny-skips", &[("FAKE_KEY", KEY)]).exits(0).says("1 live");
    let live = run_from("live");
    let judged = events(&live, "assertion").into_iter().filter(|event| event["judgement"]["score"] == 0.9);
    assert_eq!((events(&live, "user").len(), judged.count()), (9, 9));
}
