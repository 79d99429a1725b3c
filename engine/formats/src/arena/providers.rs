//! Provider files, and the judges that name them.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_lang::files::join;
use runthrough_lang::text::suggest;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::{Code, Severity};
use runthrough_spec::{Endpoint, Key, MockFile, Names, Provider, ProviderKind};
use runthrough_wire::Api;

use super::mocks::MockPath;
use super::{Resource, each_resource, read_spec};
use crate::folder::Folder;
use crate::workflow::known_name;

const USED: &[&str] = &[
    "id",
    "type",
    "model",
    "role",
    "base_url",
    "headers",
    "defaults",
    "pricing",
    "pricing_correct_at",
    "additional_config",
    "credential",
    "platform",
    "capabilities",
    "unsupported_params",
    "request_timeout",
    "voice",
    "sample_rate",
    "audio_files",
    "include_raw_output",
    "stream_idle_timeout",
    "stream_retry",
    "stream_max_concurrent",
    "http_transport",
];

/// A provider whose mock file is not yet read.
#[derive(Clone)]
pub struct Pending {
    provider: Provider,
    mock: Option<MockPath>,
    group: String,
    capabilities: Vec<String>,
}

pub struct Entry {
    /// As written; judges and personas use it.
    pub own: Arc<Provider>,
    /// What scenarios run on, which `--mock-provider` replaces.
    pub tested: Arc<Provider>,
    pub group: String,
    pub capabilities: Vec<String>,
}

pub fn read(folder: Folder<'_>, arena: Fields<'_>, defaults: Option<Fields<'_>>) -> Vec<Pending> {
    let mut ids = Vec::new();
    let is_any_tested =
        arena.get("scenarios").or(arena.get("scenario_specs")).is_some() && !folder.options.mock_provider;
    let mut providers = each_resource(folder, arena, ("providers", "provider_specs", "Provider"), |resource, item| {
        let (id, at) = resource.id("id")?;
        if ids.contains(&id) {
            return at.refuse(Code::Duplicate, format!("duplicate provider `{id}`"));
        }
        ids.push(id.clone());
        let group = item.and_then(|item| item.string("group")).unwrap_or_else(|| "default".to_owned());
        provider(folder, id, resource, group, defaults, is_any_tested)
    });
    for (from, to) in &folder.options.provider_overrides {
        let index_of = |id: &String| {
            let index = providers.iter().position(|pending| pending.provider.id == *id);
            if index.is_none() && arena.node.sink.errors() == 0 {
                let message = format!("--override-provider names the unknown provider `{id}`");
                arena.key("providers").unwrap_or(arena.node).report(
                    Severity::Error,
                    Code::Usage,
                    message,
                    suggest(id, &ids),
                );
            }
            index
        };
        if let (Some(replaced), Some(source)) = (index_of(from), index_of(to)) {
            let Pending { provider, mock, capabilities, .. } = providers[source].clone();
            let group = providers[replaced].group.clone();
            providers[replaced] =
                Pending { provider: Provider { id: from.clone(), ..provider }, mock, group, capabilities };
        }
    }
    providers
}

fn provider(
    folder: Folder<'_>,
    id: String,
    resource: Resource<'_>,
    group: String,
    defaults: Option<Fields<'_>>,
    is_any_tested: bool,
) -> Option<Pending> {
    let fields = read_spec(resource.spec, USED, &["rate_limit"])?;
    if fields.text("role").is_some_and(|role| role != "llm") {
        fields.get("role")?.warn(Code::NoEffect, "only providers with the role `llm` are used");
        return None;
    }
    let mock = fields.get("additional_config").and_then(|config| config.peek("mock_config")).and_then(|path| {
        let base = defaults.and_then(|defaults| defaults.text("config_dir")).unwrap_or_default();
        Some(MockPath { path: join(base, path.name()?), named_at: Some(path.span()) })
    });
    let kind = match fields.require("type")?.text()? {
        "mock" => ProviderKind::Mock(None),
        "replay" if is_any_tested => ProviderKind::Logged(Arc::new(super::replay::read(folder, fields)?)),
        _ if fields.get("platform").is_some() => ProviderKind::Unsupported("a cloud `platform`".to_owned()),
        kind => endpoint(folder, kind, fields, defaults).map_or_else(
            || ProviderKind::Unsupported(format!("the type `{kind}`")),
            |endpoint| ProviderKind::Api(Box::new(endpoint)),
        ),
    };
    let provider = Provider { id, model: fields.string("model").unwrap_or_default(), kind };
    Some(Pending { provider, mock, group, capabilities: fields.strings("capabilities") })
}

fn endpoint(
    folder: Folder<'_>,
    kind: &str,
    fields: Fields<'_>,
    arena_defaults: Option<Fields<'_>>,
) -> Option<Endpoint> {
    let (api, usual_url, variables): (_, _, &[&str]) = match kind {
        "openai" => (openai_api(fields), Api::OpenAi.codec().usual_url(), &["OPENAI_API_KEY", "OPENAI_TOKEN"]),
        "claude" | "anthropic" => {
            (Api::Anthropic, Api::Anthropic.codec().usual_url(), &["ANTHROPIC_API_KEY", "CLAUDE_API_KEY"])
        }
        "gemini" => {
            (Api::OpenAi, "https://generativelanguage.googleapis.com/v1beta", &["GEMINI_API_KEY", "GOOGLE_API_KEY"])
        }
        "ollama" => (Api::OpenAi, "http://localhost:11434", &[]),
        "vllm" => (Api::OpenAi, "http://localhost:8000", &[]),
        _ => return None,
    };
    let base = fields.text("base_url").filter(|url| !url.is_empty()).unwrap_or(usual_url).trim_end_matches('/');
    let suffix = match kind {
        "gemini" if base.ends_with(".googleapis.com") => "/v1beta/openai",
        "gemini" if !base.ends_with("/openai") => "/openai",
        "ollama" | "vllm" if !base.ends_with("/v1") => "/v1",
        _ => "",
    };
    let usual_key = if variables.is_empty() {
        Key::None
    } else {
        Key::Env(variables.iter().map(|name| (*name).to_owned()).collect())
    };
    let mut endpoint = Endpoint::new(api, format!("{base}{suffix}"), key(folder, fields).unwrap_or(usual_key));
    endpoint.headers = fields.pairs("headers");
    let own_defaults = fields.fields("defaults", &["temperature", "top_p", "max_tokens", "prompt_caching"]);
    let unsupported = fields.strings("unsupported_params");
    for name in
        ["temperature", "top_p", "max_tokens"].into_iter().filter(|name| !unsupported.iter().any(|other| other == name))
    {
        let given = [arena_defaults, own_defaults].into_iter().flatten().find_map(|defaults| defaults.get(name));
        // A `top_p` of 1 changes nothing, and some models refuse it beside a temperature.
        let is_idle = |number: f64| name == "top_p" && number == 1.0 || name != "temperature" && number == 0.0;
        endpoint.parameters.extend(
            given.filter(|node| node.number().is_some_and(|n| !is_idle(n))).map(|node| (name.to_owned(), node.json())),
        );
    }
    endpoint.parameters.extend(folder.options.max_tokens.map(|most| ("max_tokens".to_owned(), most.into())));
    // A null is not sent, and it keeps a judge or a persona from adding its own value.
    endpoint.parameters.extend(unsupported.into_iter().map(|name| (name, serde_json::Value::Null)));
    for (name, key, _) in
        fields.entries("additional_config").filter(|(name, ..)| !["mock_config", "api_mode"].contains(name))
    {
        key.warn(Code::NoEffect, format!("`{name}` is not sent to the provider"));
    }
    endpoint.prices = fields.fields("pricing", &["input_cost_per_1k", "output_cost_per_1k"]).and_then(|pricing| {
        Some((pricing.number("input_cost_per_1k")? * 1000.0, pricing.number("output_cost_per_1k")? * 1000.0))
    });
    if let Some(timeout) =
        fields.get("request_timeout").and_then(|node| node.parse(runthrough_lang::clock::parse_duration))
    {
        endpoint.timeout_ms = timeout.as_millis().clamp(1, 86_400_000) as u64;
    }
    Some(endpoint)
}

/// From GPT-5 on, OpenAI's own models take tools only on Responses.
fn openai_api(fields: Fields<'_>) -> Api {
    let mode = fields.get("additional_config").and_then(|config| config.peek("api_mode")?.text());
    let is_vendors = fields.text("base_url").is_none_or(|url| url.is_empty() || url.contains("api.openai.com"));
    let generation = fields
        .text("model")
        .and_then(|model| model.strip_prefix("gpt-")?.split(['-', '.']).next()?.parse::<u32>().ok());
    let is_recent = is_vendors && generation.is_some_and(|generation| generation >= 5);
    if mode.map_or(is_recent, |mode| mode == "responses") { Api::OpenAiResponses } else { Api::OpenAi }
}

fn key(folder: Folder<'_>, fields: Fields<'_>) -> Option<Key> {
    let credential = fields.fields("credential", &["api_key", "credential_file", "credential_env"])?;
    let from_file = || {
        let path = credential.get("credential_file")?;
        let unreadable = |reason| {
            path.warn(
                Code::UnreadableFile,
                format!("cannot read this file, so the key must be in the environment: {reason}"),
            )
        };
        let bytes = folder.files.read(&join("", path.text()?)).map_err(unreadable).ok()?;
        Some(String::from_utf8_lossy(&bytes).trim().to_owned())
    };
    let written = credential.string("api_key").filter(|key| !key.is_empty()).or_else(from_file);
    written.map(Key::Written).or_else(|| Some(Key::Env(vec![credential.string("credential_env")?])))
}

pub fn ids(providers: &[Pending]) -> Names {
    providers.iter().map(|pending| pending.provider.id.clone()).collect()
}

/// Each judge's name, with its provider's id.
pub fn judges(arena: Fields<'_>, providers: &[Pending]) -> Vec<(String, String)> {
    let ids = ids(providers);
    let judge = |name: Option<Node<'_>>, node: Node<'_>| {
        let fields = node.fields(&["name", "provider"])?;
        Some((
            name.or_else(|| fields.require("name"))?.string()?,
            known_name(fields.require("provider")?, "provider", &ids)?,
        ))
    };
    let listed = arena.items("judges").filter_map(|node| judge(None, node));
    listed.chain(arena.entries("judge_specs").filter_map(|(_, name, node)| judge(Some(name), node))).collect()
}

fn command_line_mock(folder: Folder<'_>) -> Option<MockPath> {
    if !folder.options.mock_provider {
        return None;
    }
    Some(MockPath { path: folder.options.mock_config.clone()?, named_at: None })
}

/// Each file once.
pub fn mock_paths(folder: Folder<'_>, providers: &[Pending]) -> Vec<MockPath> {
    let all = providers.iter().filter_map(|pending| pending.mock.clone()).chain(command_line_mock(folder));
    all.map(|mock| (mock.path.clone(), mock)).collect::<BTreeMap<_, _>>().into_values().collect()
}

pub fn finish(folder: Folder<'_>, providers: Vec<Pending>, mocks: &BTreeMap<String, Arc<MockFile>>) -> Vec<Entry> {
    let mock_kind = |mock: Option<MockPath>| ProviderKind::Mock(mock.and_then(|mock| mocks.get(&mock.path).cloned()));
    let finish = |Pending { mut provider, mock, group, capabilities }| {
        if matches!(provider.kind, ProviderKind::Mock(_)) {
            provider.kind = mock_kind(mock.clone());
        }
        let own = Arc::new(provider);
        let tested = match folder.options.mock_provider {
            true => Arc::new(Provider { kind: mock_kind(command_line_mock(folder).or(mock)), ..(*own).clone() }),
            false => own.clone(),
        };
        Entry { own, tested, group, capabilities }
    };
    providers.into_iter().map(finish).collect()
}
