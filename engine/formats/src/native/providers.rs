//! A pack's live models.

use std::sync::Arc;

use runthrough_lang::key_order::KeyOrder;
use runthrough_lang::template::warn_of_any_template;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::Code;
use runthrough_spec::{Endpoint, Key, Provider, ProviderKind};
use runthrough_wire::Api;

use super::keys;

pub fn read(pack: Fields<'_>) -> Vec<Arc<Provider>> {
    pack.entries("providers").filter_map(|(id, key, node)| provider(id, key, node)).map(Arc::new).collect()
}

fn provider(id: &str, key: Node<'_>, node: Node<'_>) -> Option<Provider> {
    if id == runthrough_results::Source::Scripted.as_str() {
        key.error(Code::Conflict, "`scripted` is the provider of scripted runs; choose another name");
    }
    let fields = keys::PROVIDER.read(node)?;
    let (api, model) = (fields.require("api"), fields.require("model"));
    let api = api?.choice("api", &Api::ALL.map(|api| (api.codec().name(), api)))?;
    let base_url = fields.get("base_url").and_then(url);
    let is_vendors = base_url.as_ref().is_none_or(|url| bare_url(url) == bare_url(api.codec().usual_url()));
    // The vendor's key is never sent to another address unless the pack names it.
    let variable = fields
        .get("key_env")
        .and_then(variable_name)
        .or_else(|| is_vendors.then(|| api.codec().usual_key().to_owned()));
    let key = variable.map_or(Key::None, |name| Key::Env(vec![name]));
    let mut endpoint = Endpoint::new(api, base_url.unwrap_or_else(|| api.codec().usual_url().to_owned()), key);
    endpoint.headers = fields.pairs("headers");
    ["base_url", "headers", "model"].into_iter().filter_map(|key| fields.get(key)).for_each(warn_of_any_template);
    for (name, key, value) in fields.entries("parameters") {
        if ["model", "messages", "system", "tools", "stream", "input", "instructions", "contents"].contains(&name) {
            key.error(Code::Conflict, format!("Runthrough itself sets `{name}` in a request"));
        }
        endpoint.parameters.insert(name.to_owned(), value.json());
    }
    endpoint.parameters.extend(fields.number("temperature").map(|value| ("temperature".to_owned(), value.into())));
    endpoint.parameters.extend(fields.count("max_tokens").map(|value| ("max_tokens".to_owned(), value.into())));
    endpoint.key_order = fields.get("parameters").map(|node| KeyOrder::of_tree(node.tree)).unwrap_or_default();
    endpoint.prices = keys::PRICES
        .under(fields, "prices")
        .and_then(|prices| prices.require("input").and_then(price).zip(prices.require("output").and_then(price)));
    endpoint.timeout_ms = super::timeout(fields).unwrap_or(endpoint.timeout_ms);
    endpoint.retries = fields.get("retries").and_then(|node| node.count_in(0, 10)).unwrap_or(endpoint.retries);
    endpoint.concurrency =
        fields.get("concurrency").and_then(|node| node.count_in(1, 1024)).unwrap_or(endpoint.concurrency);
    Some(Provider { id: id.to_owned(), model: model?.name()?.to_owned(), kind: ProviderKind::Api(Box::new(endpoint)) })
}

fn bare_url(url: &str) -> &str {
    url.trim_end_matches('/').trim_end_matches("/v1beta").trim_end_matches("/v1")
}

fn price(node: Node<'_>) -> Option<f64> {
    let price = node.number()?;
    if price < 0.0 { node.refuse(Code::WrongValue, "a price cannot be negative") } else { Some(price) }
}

pub fn url(node: Node<'_>) -> Option<String> {
    let is_url = |url: &String| ["http://", "https://", "${"].iter().any(|start| url.starts_with(start));
    Some(node.string()?)
        .filter(is_url)
        .or_else(|| node.refuse(Code::WrongValue, "a URL starts with http:// or https://"))
}

fn variable_name(node: Node<'_>) -> Option<String> {
    let name = node.string()?;
    // Some vendors' keys are also valid names, such as `gsk_` and a run of letters and digits.
    let is_random =
        |word: &str| word.len() >= 20 && word.contains(char::is_numeric) && word.contains(char::is_lowercase);
    if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !name.is_empty()
        && !name.split('_').any(is_random)
    {
        return Some(name);
    }
    // The line is left out of the message, since what stands there may be the key itself.
    let mut diagnostic = node.span().diagnostic(
        runthrough_results::Severity::Error,
        Code::WrongValue,
        "`key_env` takes the name of an environment variable",
    );
    diagnostic.at.iter_mut().for_each(|at| at.excerpt.clear());
    node.sink.push(diagnostic);
    None
}

/// All but those that serve as the judge or as one state's model; if that leaves none, the first.
pub fn tested(providers: &[Arc<Provider>], pack: Fields<'_>) -> Vec<Arc<Provider>> {
    let states = pack.get("workflow").and_then(|workflow| workflow.peek("states")).filter(|states| states.is_map());
    let of_states = states.into_iter().flat_map(Node::entries).filter_map(|(_, _, state)| state.peek("provider"));
    let reserved: Vec<_> = of_states.chain(pack.get("judge")).filter_map(|name| name.tree.text()).collect();
    let free: Vec<_> = providers.iter().filter(|provider| !reserved.contains(&provider.id.as_str())).cloned().collect();
    if free.is_empty() { providers.iter().take(1).cloned().collect() } else { free }
}
