//! Scenario files.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_lang::limits;
use runthrough_lang::source::Span;
use runthrough_lang::template::Template;
use runthrough_lang::text::closest;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::{Code, Severity};
use runthrough_spec::Dialect;
use runthrough_spec::assert::{
    Assertion, Place, Scope, {self},
};
use runthrough_spec::{Persona, Policy, Prompt, Scenario, Speaker, ToolFault, Turn, Vocabulary};
use serde_json::Value;

use super::personas::Cast;
use super::prompts::{Config, Prompts};
use super::states::Tasks;
use super::{Resource, lacking, read_spec};
use crate::exactly_sized;
use crate::workflow::limit;

const USED: &[&str] = &[
    "id",
    "task_type",
    "description",
    "turns",
    "conversation_assertions",
    "labels",
    "context_metadata",
    "tool_policy",
    "providers",
    "provider_group",
    "required_capabilities",
    "streaming",
    "variables",
    "trials",
    "duplex",
    "voice",
    "seed_memories",
];
const INERT: &[&str] = &["mode", "context", "constraints", "context_policy"];
const TURN_USED: &[&str] = &[
    "role",
    "content",
    "assertions",
    "parts",
    "persona",
    "turns",
    "max_turns",
    "streaming",
    "consent_overrides",
    "perturbations",
    "chaos",
];
const TURN_INERT: &[&str] = &["assistant_temp", "user_temp", "seed"];

/// Upstream's assertion types that need what Runthrough lacks, by the start of their names.
const LACKING_TYPES: [(&str, &str); 10] = [
    ("image_", "media"),
    ("audio_", "media"),
    ("video_", "media"),
    ("tool_result_has_media", "media"),
    ("tool_result_media_type", "media"),
    ("rest_eval", "an outside evaluation service"),
    ("a2a_eval", "an outside evaluation service"),
    ("text_toxicity", "a classifier"),
    ("text_sentiment", "a classifier"),
    ("cosine_similarity", "embeddings"),
];

type Obstacle = Option<(String, Span)>;

/// What the Arena gives each of its scenarios.
pub struct Context<'a> {
    pub vocabulary: &'a Arc<Vocabulary>,
    pub prompts: &'a Prompts,
    pub workflow: Option<&'a Tasks>,
    pub cast: Cast,
    pub globals: Vec<Assertion>,
    pub obstacle: Obstacle,
    pub has_memory: bool,
}

/// A scenario that is not yet matched with its providers.
#[derive(Clone)]
pub struct Draft {
    pub scenario: Scenario,
    pub listed: Vec<(String, Span)>,
    pub group: String,
    pub capabilities: Vec<String>,
    /// By the turn's index.
    pub persona_providers: Vec<(usize, String)>,
    /// A variable sets `region`, which outranks the command line.
    pub has_own_region: bool,
}

impl Context<'_> {
    pub fn read_globals(&mut self, arena: Fields<'_>) {
        if let Some(globals) = arena.fields("globals", &["conversation_assertions"]) {
            let mut obstacle = self.obstacle.take();
            self.globals = self.assertions(globals, "conversation_assertions", &mut obstacle);
            self.obstacle = obstacle;
        }
    }

    /// Wherever one stands, it sees the whole conversation so far.
    pub fn assertions(&self, fields: Fields<'_>, key: &str, obstacle: &mut Obstacle) -> Vec<Assertion> {
        let place = Place {
            scope: Scope::Conversation,
            dialect: Dialect::PromptArena,
            vocabulary: self.vocabulary,
            extra_keys: &[],
        };
        let read = |node: Node<'_>| {
            let kind = node.peek("params").and_then(|params| params.peek("eval_type")).or(node.peek("type"));
            let name = kind.and_then(|kind| kind.tree.text()).unwrap_or_default();
            if let Some((_, feature)) = LACKING_TYPES.iter().find(|(start, _)| name.starts_with(start)) {
                obstacle.get_or_insert(lacking(&format!("{feature} (for `{name}`)"), kind?));
                return None;
            }
            assert::read(node, place)
        };
        exactly_sized(fields.items(key).filter_map(read))
    }
}

pub fn read(context: &Context<'_>, resource: Resource<'_>) -> Option<Draft> {
    let fields = read_spec(resource.spec, USED, INERT)?;
    let (id, at) = resource.id("id")?;
    let (mut scenario, earlier) = (Scenario::new(id, at.span()), at.sink.count());
    let features = [("duplex", "voice"), ("voice", "voice")];
    scenario.obstacle = context
        .obstacle
        .clone()
        .or_else(|| features.into_iter().find_map(|(key, name)| Some(lacking(name, fields.get(key)?))));
    scenario.description = fields.string("description");
    let labels = resource.labels.or(fields.get("labels")).map(Node::pairs).unwrap_or_default();
    scenario.tags = labels.into_iter().map(|(name, value)| format!("{name}={value}")).collect();
    let config = choose_start(context, fields, &mut scenario);
    scenario.variables = variables(context, fields, config, at);
    scenario.policy = policy(fields);
    if let Some(store) = super::memory::seeded_store(fields, context.has_memory) {
        scenario.world.store = store;
    }
    let blocked =
        fields.get("tool_policy").and_then(|policy| policy.peek("blocklist")).into_iter().flat_map(Node::each);
    for tool in blocked.filter(|tool| {
        !tool.tree.is_null() && !tool.tree.text().is_some_and(|name| context.vocabulary.may_have_tool(name))
    }) {
        // To block a tool that the suite lacks does no harm, unless another was meant.
        let known = || context.vocabulary.tools.iter();
        match closest(tool.tree.text().unwrap_or_default(), known()) {
            Some(_) => tool.undefined("tool", known()),
            None => tool.unknown(Severity::Warning, "tool", known()),
        }
    }
    scenario.trials = fields.get("trials").and_then(|node| node.count_in(0, limits::TRIALS)).unwrap_or(1).max(1);
    let mut persona_providers = Vec::new();
    for node in fields.items("turns") {
        let Some((turn, provider)) = turn(context, node, config, &mut scenario) else { continue };
        persona_providers.extend(provider.map(|id| (scenario.turns.len(), id)));
        scenario.turns.push(turn);
    }
    scenario.turns.shrink_to_fit();
    let own = context.assertions(fields, "conversation_assertions", &mut scenario.obstacle);
    scenario.closing = context.globals.iter().cloned().chain(own).collect();
    if scenario.trials.saturating_mul(scenario.variants()) > limits::TRIALS {
        at.error(
            Code::OverLimit,
            format!("the trials and perturbations are over the limit of {} runs", limits::TRIALS),
        );
    }
    if scenario.obstacle.is_none() && at.sink.errors() == 0 {
        if scenario.turns.is_empty() {
            at.error(Code::Missing, "this scenario has no `turns`");
        } else if scenario.assertions().next().is_none() {
            at.warn(Code::CannotFail, "this scenario has no assertion, so it proves only that the conversation ran");
        }
    }
    scenario.lints.claim(at.sink, earlier);
    let has_own_region = scenario.variables["region"].is_string()
        || config.is_some_and(|config| config.fixed.iter().any(|name| name == "region"));
    Some(Draft {
        scenario,
        has_own_region,
        listed: fields.items("providers").filter_map(|id| Some((id.string()?, id.span()))).collect(),
        group: fields.text("provider_group").unwrap_or("default").to_owned(),
        capabilities: fields.strings("required_capabilities"),
        persona_providers,
    })
}

/// The task type picks the prompt or, in a workflow, the first state. Returns its config.
fn choose_start<'a>(context: &Context<'a>, fields: Fields<'_>, scenario: &mut Scenario) -> Option<&'a Config> {
    let Some(node) = fields.get("task_type").filter(|node| node.tree.text() != Some("")) else {
        let template = Template::literal("You are a helpful assistant.", scenario.span.clone());
        scenario.prompt = Some(Arc::new(Prompt { template, tools: Vec::new(), guardrails: Vec::new() }));
        return None;
    };
    let task = node.text()?;
    let Some(config) = context.prompts.get(task) else {
        node.unknown(Severity::Error, "task type", context.prompts.keys());
        return None;
    };
    scenario.prompt = Some(config.prompt.clone());
    if let Some((workflow, tasks)) = context.workflow {
        let having = workflow.states().iter().zip(tasks).filter(|(_, own)| own.as_deref() == Some(task));
        match having.map(|(state, _)| &state.name).collect::<Vec<_>>().as_slice() {
            states if states.contains(&&workflow.entry) => {}
            [state] => scenario.start = Some((*state).clone()),
            [] => node.error(Code::NeverRuns, "no state has this `prompt_task`, so the scenario has nowhere to start"),
            _ => node.error(
                Code::Conflict,
                "several states have this `prompt_task`, so the scenario's first state is unclear",
            ),
        }
    }
    Some(config)
}

fn variables(context: &Context<'_>, fields: Fields<'_>, config: Option<&Config>, at: Node<'_>) -> Value {
    let metadata = fields.fields("context_metadata", &["domain", "user_role", "project_stage"]);
    let of_metadata = |key| metadata.and_then(|metadata| metadata.text(key));
    let automatic = [
        ("domain", of_metadata("domain")),
        ("user_role", of_metadata("user_role")),
        ("user_context", of_metadata("user_role")),
        ("context_slot", fields.text("description")),
    ];
    let configs = || context.prompts.values();
    let mut values = BTreeMap::new();
    for (name, value) in automatic {
        let is_open = configs().any(|config| config.open.iter().any(|open| open == name));
        let is_fixed = config.is_some_and(|config| config.fixed.iter().any(|fixed| fixed == name));
        if !is_fixed && (is_open || value.is_some() && name != "context_slot") {
            values.insert(name.to_owned(), value.unwrap_or_default().to_owned());
        }
    }
    values.extend(fields.pairs("variables"));
    for (name, key, _) in fields.entries("variables").filter(|(name, ..)| !is_placeholder(context, fields.node, name)) {
        key.warn(Code::UnusedInput, format!("no prompt or message has `{{{{{name}}}}}`, so nothing reads this"));
    }
    for name in config.iter().flat_map(|config| &config.open).filter(|name| !values.contains_key(*name)) {
        at.warn(
            Code::LikelySlip,
            format!("nothing gives the prompt's `{{{{{name}}}}}` a value, so it is sent as it is"),
        );
    }
    if values.is_empty() { Value::Null } else { values.into_iter().collect() }
}

fn is_placeholder(context: &Context<'_>, scenario: Node<'_>, name: &str) -> bool {
    let configs = context.prompts.values();
    let of_prompts = configs.flat_map(|config| config.values.values().chain([&config.prompt.template.span.file.text]));
    let of_personas = context.cast.personas.values().map(|persona| &persona.prompt.span.file.text);
    let mut tags = of_prompts.chain(of_personas).chain([&scenario.file.text]).flat_map(|text| text.split("{{").skip(1));
    tags.any(|tag| tag.trim_start().starts_with(name))
}

fn policy(fields: Fields<'_>) -> Policy {
    const DEFAULT_IDENTICAL_CALLS: u32 = 3;
    let keys = [
        "tool_choice",
        "max_tool_calls_per_turn",
        "max_total_tool_calls",
        "blocklist",
        "max_rounds",
        "max_cost_usd",
        "max_identical_tool_calls",
    ];
    let Some(policy) = fields.fields("tool_policy", &keys) else {
        return Policy { max_identical_calls: Some(DEFAULT_IDENTICAL_CALLS), ..Policy::default() };
    };
    policy.get("max_rounds").and_then(|node| node.count_in(0, limits::REPEATS));
    Policy {
        max_rounds: limit(policy, "max_rounds", 0),
        max_hops: None,
        max_tool_calls_per_turn: limit(policy, "max_tool_calls_per_turn", 0),
        max_total_tool_calls: limit(policy, "max_total_tool_calls", 0),
        max_identical_calls: policy
            .count("max_identical_tool_calls")
            .filter(|most| *most > 0)
            .or(Some(DEFAULT_IDENTICAL_CALLS)),
        max_cost_usd: policy.number("max_cost_usd").filter(|most| *most > 0.0),
        blocklist: policy.strings("blocklist"),
        tool_choice: policy.string("tool_choice").filter(|choice| !matches!(choice.as_str(), "" | "auto")),
    }
}

/// The turn, and the id of its persona's provider.
fn turn(
    context: &Context<'_>,
    node: Node<'_>,
    config: Option<&Config>,
    scenario: &mut Scenario,
) -> Option<(Turn, Option<String>)> {
    let fields = read_spec(node, TURN_USED, TURN_INERT)?;
    let expect = context.assertions(fields, "assertions", &mut scenario.obstacle);
    for (name, key, values) in fields.entries("perturbations") {
        if !node.file.text.contains(&format!("{{{name}}}")) {
            key.warn(Code::UnusedInput, format!("no message has `{{{name}}}`, so each of these trials is the same"));
        }
        let values = Some(values.strings())
            .filter(|values| !values.is_empty())
            .or_else(|| values.refuse(Code::Missing, "there are no values here"))?;
        scenario.perturbations.retain(|(earlier, _)| earlier != name);
        scenario.perturbations.push((name.to_owned(), values));
    }
    let role = fields.require("role")?;
    let (speaker, provider) = match (role.text()?, context.cast.roles.get(role.text()?)) {
        (_, Some(provider)) if role.text() != Some("user") || fields.get("persona").is_some() => {
            (Speaker::Persona(persona(context, fields)?.into()), Some(provider.clone()))
        }
        ("user", _) => (Speaker::User(message(fields, config, scenario)?), None),
        _ if scenario.obstacle.is_some() => return None,
        _ => {
            role.unknown(Severity::Error, "role", context.cast.roles.keys().map(String::as_str).chain(["user"]));
            return None;
        }
    };
    Some((Turn { expect, faults: faults(fields, context.vocabulary), ..Turn::new(node.span(), speaker) }, provider))
}

fn message(fields: Fields<'_>, config: Option<&Config>, scenario: &mut Scenario) -> Option<Template> {
    let mut texts = Vec::new();
    for part in fields.items("parts").filter_map(|part| part.fields(&["type", "text", "media"])) {
        match part.require("type")?.text()? {
            "text" => texts.extend(part.text("text")),
            _ => drop(scenario.obstacle.get_or_insert(lacking("media", part.node))),
        }
    }
    let (text, at) = match fields.get("parts").filter(|parts| parts.each().next().is_some()) {
        Some(parts) => (texts.join("\n"), parts),
        None => fields.require("content").and_then(|content| Some((content.string()?, content)))?,
    };
    let values = match config {
        Some(config) if text.contains("{{") => config.values.clone(),
        _ => BTreeMap::new(),
    };
    Some(Template::placeholders(&text, at.span(), values))
}

fn persona(context: &Context<'_>, fields: Fields<'_>) -> Option<Persona> {
    let name = fields.require("persona")?;
    let Some(persona) = context.cast.personas.get(name.text()?) else {
        name.unknown(Severity::Error, "persona", context.cast.personas.keys());
        return None;
    };
    let turns = |key| fields.get(key).and_then(|node| node.count_in(0, limits::REPEATS)).unwrap_or(0);
    let min_turns = turns("turns").max(1);
    Some(Persona { min_turns, max_turns: turns("max_turns").max(min_turns), ..persona.clone() })
}

fn faults(fields: Fields<'_>, vocabulary: &Vocabulary) -> Vec<ToolFault> {
    let tool_name = |node: Node<'_>| {
        let name = node.string()?;
        if !vocabulary.may_have_tool(&name) {
            node.undefined("tool", vocabulary.tools.iter());
        }
        Some(name)
    };
    let failures =
        fields.fields("chaos", &["tool_failures"]).into_iter().flat_map(|chaos| chaos.items("tool_failures"));
    let chaos = failures.filter_map(|node| {
        let failure = node.fields(&["tool", "mode", "probability", "message"])?;
        let modes = [("error", Some("injected failure")), ("timeout", Some("timeout")), ("slow", None)];
        let Some(stock) = failure.require("mode")?.choice("mode", &modes)? else {
            node.warn(Code::NoEffect, "mock tools take no time, so `slow` has no effect");
            return None;
        };
        Some(ToolFault {
            tool: tool_name(failure.require("tool")?)?,
            message: failure.text("message").unwrap_or(stock).to_owned(),
            probability: failure
                .get("probability")
                .and_then(Node::fraction)
                .filter(|chance| *chance > 0.0)
                .unwrap_or(1.0),
        })
    });
    let consent = fields.entries("consent_overrides").filter_map(|(_, tool, answer)| {
        let message = answer.choice(
            "consent",
            &[("grant", None), ("deny", Some("consent denied")), ("timeout", Some("consent timeout"))],
        )??;
        Some(ToolFault { tool: tool_name(tool)?, message: message.to_owned(), probability: 1.0 })
    });
    chaos.chain(consent).collect()
}
