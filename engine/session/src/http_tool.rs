//! Tools that are HTTP endpoints.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use runthrough_lang::text::clip;
use runthrough_results::json;
use runthrough_spec::{HttpTool, Tool, UrlTemplate};
use runthrough_wire::HttpRequest;
use serde_json::{Map, Value, json};

use crate::tool::{ToolError, ToolResult};
use crate::{Flow, Moment, Outside};

pub fn run(
    now: Moment<'_, '_>,
    outside: &mut dyn Outside,
    tool: &Tool,
    http: &HttpTool,
    arguments: &Value,
) -> Flow<ToolResult> {
    let request = match request(http, arguments) {
        Ok(request) => request,
        Err(reason) => return Ok(Err(ToolError::failed(&reason))),
    };
    let mut response = outside.call_http(now, tool, http, &request)?;
    if !(200..300).contains(&response.status) {
        return Ok(Err(ToolError::failed(&format!("HTTP {}: {}", response.status, clip(&plain(&response.body))))));
    }
    if response.body.is_string() {
        response.body = json!({"result": response.body});
    }
    Ok(match &http.result_mapping {
        Some(mapping) => mapping.search(&response.body).map_err(|reason| ToolError::failed(&reason)),
        None => Ok(response.body),
    })
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| json::compact(value), str::to_owned)
}

/// A value as one path segment or query value, whatever it holds.
fn url_encode(value: &Value) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    match plain(value).as_str() {
        dots @ ("." | "..") => dots.replace('.', "%2E"),
        text => utf8_percent_encode(text, RESERVED).to_string(),
    }
}

fn request(http: &HttpTool, arguments: &Value) -> Result<HttpRequest, String> {
    let mut rest: Map<String, Value> = arguments.as_object().cloned().unwrap_or_default();
    let mut url = match &http.url {
        UrlTemplate::Go(template) => {
            template.render(&rest.iter().map(|(key, value)| (key.clone(), url_encode(value))).collect())?
        }
        UrlTemplate::Braces(template) => {
            fill_braces(template, |name| rest.remove(name).or_else(|| arguments.get(name).cloned()))?
        }
    };
    rest.retain(|key, _| !http.dropped_arguments.contains(key));
    rest.sort_keys();
    let has_body = matches!(http.method.as_str(), "POST" | "PUT" | "PATCH");
    let (query, mut body): (Map<_, _>, Map<_, _>) =
        rest.into_iter().partition(|(key, _)| !has_body || http.query_arguments.contains(key));
    let fixed = http.fixed_query.iter().map(|(key, value)| (key.clone(), value.as_str().into()));
    for (key, value) in query.into_iter().chain(fixed) {
        let separator = if url.contains('?') { '&' } else { '?' };
        url += &format!("{separator}{}={}", url_encode(&key.into()), url_encode(&value));
    }
    body.extend(http.fixed_body.clone());
    let body = Value::Object(body);
    let headers = http.argument_headers.iter().map(|(name, template)| Ok((name.clone(), template.render(arguments)?)));
    Ok(HttpRequest {
        method: http.method.clone(),
        url,
        headers: http.headers.clone(),
        literal_headers: headers.collect::<Result<_, String>>()?,
        body: match &http.body_mapping {
            Some(mapping) if has_body => Some(mapping.search(&body)?),
            _ => has_body.then_some(body),
        },
        timeout_ms: http.timeout_ms,
    })
}

/// Fills each `{name}` of a URL, and leaves `${VAR}` for the host.
pub fn fill_braces(template: &str, mut value_of: impl FnMut(&str) -> Option<Value>) -> Result<String, String> {
    let (mut url, mut rest) = (String::new(), template);
    while let Some((before, (name, after))) =
        rest.split_once('{').and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        url += before;
        url += &match before.ends_with('$') {
            true => format!("{{{name}}}"),
            false => url_encode(&value_of(name).ok_or_else(|| format!("the URL needs `{name}`, which has no value"))?),
        };
        rest = after;
    }
    Ok(url + rest)
}
