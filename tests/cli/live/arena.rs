//! PromptArena's provider files, judges and live tools.

use super::*;
use crate::fake_provider::raw;

const CONFIG: &str = "\
apiVersion: v1
kind: Arena
metadata: {name: desk}
spec:
  prompt_specs:
    intake:
      task_type: intake
      system_template: |
        You greet customers.
        Look up their orders promptly.
      allowed_tools: [lookup]
  providers: [{file: main.yaml}, {file: grader.yaml, group: judges}]
  judges: [{name: grader, provider: grader}]
  tools: [{file: lookup.yaml}]
  scenario_specs:
    order:
      task_type: intake
      turns:
        - role: user
          content: Where is order A1?
          assertions:
            - {type: content_includes, params: {patterns: [delivered]}}
            - {type: llm_judge, params: {criteria: Is polite}}
";

const TOOL: &str = "\
apiVersion: v1
kind: Tool
metadata: {name: lookup}
spec:
  description: Find an order.
  input_schema: {type: object}
  mode: live
  http:
    url: 'URL/orders/{{.id}}'
    method: POST
    headers_from_env: [X-Shop=SHOP]
    redact: [address]
    request: {static_query: {v: '2'}, static_body: {full: true}, header_params: {X-Order: '{{.id}}'}}
";

/// `settings` are the tested provider's.
fn arena(settings: &str) -> Desk {
    let server = FakeProvider::start(|request| match request.path.starts_with("/orders") {
        true => raw(200, json!({"status": "delivered", "address": "1 Elm Street"})),
        false => clerk(request),
    });
    let provider = |name: &str, settings: &str| {
        let url = &server.url;
        format!("apiVersion: v1\nkind: Provider\nmetadata: {{name: {name}}}\nspec: {{base_url: '{url}', {settings}}}\n")
    };
    let project = Project::new(&[
        ("config.arena.yaml", CONFIG),
        ("main.yaml", &provider("main", &format!("model: fake-agent, {settings}"))),
        ("grader.yaml", &provider("grader", "type: ollama, model: fake-judge, unsupported_params: [temperature]")),
        ("lookup.yaml", &TOOL.replace("URL", &server.url)),
        (".env", "SHOP=shop-password"),
    ]);
    Desk { project, server }
}

#[test]
fn each_provider_type_has_its_path_and_its_key() {
    for (kind, variable, path) in [
        ("openai", Some("OPENAI_API_KEY"), "/chat/completions"),
        ("claude", Some("ANTHROPIC_API_KEY"), "/v1/messages"),
        ("gemini", Some("GEMINI_API_KEY"), "/openai/chat/completions"),
        ("ollama", None, "/v1/chat/completions"),
        ("vllm", None, "/v1/chat/completions"),
    ] {
        let desk = arena(&format!("type: {kind}, defaults: {{temperature: 0.2, top_p: 1, max_tokens: 99}}"));
        if let Some(variable) = variable {
            desk.project.run("run").exits(2).says(&format!("{variable} is not set"));
        }
        desk.project.run_with("run --deny-skips", variable.map(|variable| (variable, KEY)).as_slice()).exits(0);
        let requests = desk.server.requests();
        let (first, body) = (&requests[0], &requests[0].body);
        let key = first.header("x-api-key").or(first.header("authorization")).map(|key| key.replace("Bearer ", ""));
        assert_eq!((&*first.path, key.as_deref()), (path, variable.and(Some(KEY))));
        assert_eq!((&body["temperature"], &body["max_tokens"], body.get("top_p")), (&json!(0.2), &json!(99), None));
        assert_eq!(requests[3].body.get("temperature"), None, "the judge does not support it");
    }
}

#[test]
fn credentials_and_pricing_are_read_and_what_is_ignored_is_a_warning() {
    let pricing = "pricing: {input_cost_per_1k: 1, output_cost_per_1k: 2}";
    let credential = "credential: {credential_file: key.txt, credential_env: FAKE_KEY}";
    let desk = arena(&format!("type: openai, {pricing}, {credential}, additional_config: {{effort: low}}"));
    desk.run("run").exits(0).says("$0.0400").says("cannot read this file").says("`effort` is not sent");
    desk.project.write("key.txt", "from-the-file\n");
    desk.run("run").exits(0);
    let requests = desk.server.requests();
    assert_eq!(requests[0].header("authorization"), Some(&*format!("Bearer {KEY}")));
    assert_eq!(requests[4].header("authorization"), Some("Bearer from-the-file"));
}

#[test]
fn a_suite_with_a_live_tool_is_recorded_replayed_and_goes_stale() {
    let Desk { project, server } = arena("type: ollama");
    project.run("record").exits(0);
    let request = &server.requests()[1];
    assert_eq!((&*request.path, &request.body), ("/orders/A1?v=2", &json!({"id": "A1", "full": true})));
    assert_eq!((request.header("x-shop"), request.header("x-order")), (Some("shop-password"), Some("A1")));
    assert!(!project.read(ORDER_RECORDING).contains("Elm"));
    drop(server);
    project.run("run --deny-skips").exits(0).says("1 replayed");
    project.edit("config.arena.yaml", "promptly", "slowly");
    project.run("run").exits(1).says("+ Look up their orders slowly.").says("config.arena.yaml:10:30");
}

#[test]
fn a_replay_warns_that_it_covers_only_one_perturbation() {
    let desk = arena("type: ollama");
    desk.project.edit("config.arena.yaml", "A1?", "{id}?\n          perturbations: {id: [A1, B2]}");
    desk.run("record").exits(0);
    desk.run("run").exits(0).says("only the first variant");
    desk.run("run --live").exits(0).says("1 replayed, 2 live");
}

#[test]
fn self_play_is_recorded_and_replayed() {
    let desk = arena("type: ollama");
    let cast = "  self_play:\n    persona_specs: {curt: {system_prompt: Be curt.}}\n    roles: [{id: customer, provider: main}]\n";
    desk.append("config.arena.yaml", &format!("        - {{role: customer, persona: curt, turns: 2}}\n{cast}"));
    desk.run("record").exits(0);
    let requests = desk.server.requests();
    assert_eq!(requests.iter().filter(|request| request.system().starts_with("Be curt.")).count(), 2);
    desk.run("run").exits(0).says("1 replayed");
    assert_eq!((crate::support::events(&desk.first_run(), "user").len(), desk.asked()), (3, requests.len()));
}
