//! What an agent's process finds in its environment.

use std::path::Path;

/// A client needs some key to start, and must never be left with a real one.
const KEYS: [&str; 7] = [
    "OPENAI_API_KEY",
    "AZURE_OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
];
pub const PLACEHOLDER_KEY: &str = "runthrough";
/// Each client's variable for its address, with what it expects after the host.
const ADDRESSES: [(&str, &str); 7] = [
    ("OPENAI_BASE_URL", "/v1"),
    ("OPENAI_API_BASE", "/v1"),
    ("AZURE_OPENAI_ENDPOINT", ""),
    ("ANTHROPIC_BASE_URL", ""),
    ("ANTHROPIC_API_URL", ""),
    ("GOOGLE_GEMINI_BASE_URL", ""),
    ("GOOGLE_VERTEX_BASE_URL", ""),
];
/// These keep frameworks from uploading traces, and Google's client from asking for a cloud account.
const SWITCHES: [(&str, &str); 9] = [
    ("OPENAI_AGENTS_DISABLE_TRACING", "1"),
    ("LANGSMITH_TRACING", "false"),
    ("LANGCHAIN_TRACING_V2", "false"),
    ("LOGFIRE_SEND_TO_LOGFIRE", "false"),
    ("CREWAI_DISABLE_TELEMETRY", "true"),
    ("LITELLM_LOCAL_MODEL_COST_MAP", "True"),
    ("DO_NOT_TRACK", "1"),
    ("GOOGLE_GENAI_USE_VERTEXAI", "0"),
    ("GOOGLE_GENAI_USE_ENTERPRISE", "0"),
];
/// A regular expression for the hosts that an agent must not reach while its model is served. A pack may set its own.
pub const VENDORS: &str = "RUNTHROUGH_VENDORS";
const VENDOR_HOSTS: &str = concat!(
    r"(.*\.)?(api\.openai\.com|openai\.azure\.com|services\.ai\.azure\.com|api\.anthropic\.com",
    r"|generativelanguage\.googleapis\.com|([\w-]+-)?aiplatform\.googleapis\.com|bedrock-runtime\.[\w-]+\.amazonaws\.com",
    r"|api\.mistral\.ai|api\.groq\.com|api\.cohere\.(com|ai)|openrouter\.ai|api\.x\.ai|api\.deepseek\.com",
    r"|api\.together\.(xyz|ai)|api\.fireworks\.ai|api\.cerebras\.ai|api\.perplexity\.ai|router\.huggingface\.co",
    r"|gateway\.pydantic\.dev|ai-gateway\.vercel\.sh)\.?"
);

pub const MCP_URL: &str = "RUNTHROUGH_MCP_URL";

pub fn own(scratch: &Path, model_url: Option<&str>, mcp_url: Option<&str>) -> Vec<(&'static str, String)> {
    // The second tells the Python and npm packages to keep standard output for answers.
    let mut variables =
        vec![("RUNTHROUGH_SCRATCH", scratch.to_string_lossy().into_owned()), ("RUNTHROUGH_AGENT", "1".to_owned())];
    variables.extend(mcp_url.map(|url| (MCP_URL, url.to_owned())));
    if let Some(url) = model_url {
        variables.extend(ADDRESSES.map(|(name, path)| (name, format!("{url}{path}"))));
        variables.push((VENDORS, VENDOR_HOSTS.to_owned()));
        variables.extend(KEYS.map(|name| (name, PLACEHOLDER_KEY.to_owned())));
        variables.extend(SWITCHES.map(|(name, value)| (name, value.to_owned())));
    }
    variables
}

/// MCP clients start a server with few variables beside `PATH`. So the address also goes in a file on that path.
pub fn path_with_mcp_url(folder: &Path, url: &str) -> Result<(&'static str, String), String> {
    std::fs::write(folder.join(MCP_URL), url)
        .map_err(|error| format!("cannot write in {}: {error}", folder.display()))?;
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path = std::env::join_paths(std::env::split_paths(&inherited).chain([folder.to_owned()]))
        .map_err(|error| error.to_string())?;
    Ok(("PATH", path.to_string_lossy().into_owned()))
}

/// That of the run in which this process was started, if any.
#[cfg(feature = "cli")]
pub fn inherited_mcp_url() -> Option<String> {
    let on_path = || {
        std::env::split_paths(&std::env::var_os("PATH")?)
            .find_map(|folder| std::fs::read_to_string(folder.join(MCP_URL)).ok())
    };
    std::env::var(MCP_URL).ok().or_else(on_path)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_apis_own_host_is_a_vendors_and_its_neighbours_are_not() {
        let vendors = regex::Regex::new(&format!("^(?:{})$", super::VENDOR_HOSTS)).unwrap();
        for api in runthrough_engine::wire::Api::ALL {
            assert!(vendors.is_match(api.codec().usual_url().split('/').nth(2).unwrap()), "{api:?}");
        }
        assert!(!vendors.is_match("storage.googleapis.com") && !vendors.is_match("127.0.0.1"));
    }
}
