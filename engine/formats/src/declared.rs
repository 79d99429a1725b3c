//! The keys and tools that a suite declares. A check may rest on the absence of those, though no run has them.

use std::cell::OnceCell;

use runthrough_lang::schema::declares;
use runthrough_lang::script::WrittenKeys;
use runthrough_results::{Json, Sought};
use runthrough_spec::{Behavior, Builtin, Callable, Scenario, Suite, Tool};

/// The fields that the vendors' requests may have, beside those that every request is seen with.
const REQUEST_PARAMETERS: &str = "audio background cachedContent container context_management conversation \
    frequency_penalty function_call functions generationConfig include logit_bias logprobs max_completion_tokens \
    max_output_tokens max_tokens max_tool_calls mcp_servers metadata modalities n output_config output_format \
    parallel_tool_calls prediction presence_penalty previous_response_id prompt prompt_cache_key reasoning \
    reasoning_effort response_format safetySettings safety_identifier seed service_tier stop stop_sequences store stream \
    stream_options temperature text thinking toolConfig tool_choice top_k top_logprobs top_p truncation user verbosity \
    web_search_options";

pub struct Declared<'a> {
    suite: &'a Suite,
    written: OnceCell<Option<WrittenKeys<'a>>>,
}

impl<'a> Declared<'a> {
    pub fn new(suite: &'a Suite) -> Self {
        Self { suite, written: OnceCell::new() }
    }

    fn written(&self) -> Option<&WrittenKeys<'a>> {
        self.written.get_or_init(|| Some(self.suite.scripts.as_ref()?.written_keys())).as_ref()
    }

    /// `path` is that of a [`Sought`], in a check on `scenario`.
    pub fn has(&self, path: &[String], scenario: &Scenario, is_log: bool) -> bool {
        let tools = |name: &str| {
            let is_any = name == Sought::ANY;
            self.suite.tools.get(name).into_iter().chain(self.suite.tools.values().filter(move |_| is_any))
        };
        match path {
            // A log or an outside agent may call a tool by another name than the pack's.
            [root, tool] if root == Sought::TOOL => {
                Builtin::is_reserved(tool)
                    || self.suite.tools.contains_key(tool) && !is_log && self.suite.agent.is_none()
            }
            [root, keys @ ..] if root == Sought::STORE => {
                [scenario, &self.suite.blank].iter().any(|start| is_in(&start.world.store, keys))
                    || self.written().is_some_and(|written| written.has_in_store(keys))
            }
            [root, tool, keys @ ..] if root == Sought::ARGUMENTS => {
                let is_built_in =
                    matches!(keys, [key] if ["event", "context", "name", "value"].contains(&key.as_str()));
                let python = self.suite.agent.iter().filter_map(|agent| agent.python()?.imported.as_ref());
                let mut in_python = python.flat_map(|imported| &imported.outline().tools);
                Builtin::named(tool).is_some() && is_built_in
                    || tools(tool).any(|tool| self.takes(tool, keys))
                    || in_python
                        .any(|own| (own.name == *tool || tool == Sought::ANY) && declares(&own.parameters, keys))
            }
            [root, tool, keys @ ..] if root == Sought::RESULT => tools(tool).any(|tool| gives(tool, keys)),
            [root, _, name, ..] if root == Sought::REQUEST => REQUEST_PARAMETERS.split(' ').any(|known| known == name),
            _ => false,
        }
    }

    fn takes(&self, tool: &Tool, keys: &[String]) -> bool {
        let is_read = || match (&tool.behavior, &self.suite.scripts) {
            (Behavior::Call(Callable::Script(function)), Some(scripts)) => {
                let reads = scripts.outline(function, &["args"]).reads;
                reads.iter().any(|read| read.path[0] == "args" && read.path[1..] == *keys)
            }
            _ => false,
        };
        tool.parameters.as_ref().is_some_and(|schema| declares(&schema.json, keys)) || is_read()
    }

    pub fn is_in_a_script(&self, name: &Sought) -> bool {
        // A key of the store itself can only be assigned to, and a model's arguments come from no script.
        let may_be_built = match name.split() {
            ([root, ..], keys) if root == Sought::STORE => keys.len() > 1,
            ([root, ..], _) => root == Sought::RESULT || root == Sought::RETURNED,
            _ => false,
        };
        may_be_built && self.written().zip(name.path.last()).is_some_and(|(written, key)| written.has_anywhere(key))
    }
}

fn gives(tool: &Tool, keys: &[String]) -> bool {
    tool.returns.as_ref().is_some_and(|schema| declares(&schema.json, keys))
        || matches!(&tool.behavior, Behavior::Result(result) if is_in(&Json::from(&result.source()), keys))
}

fn is_in(value: &Json, keys: &[String]) -> bool {
    match (keys, value) {
        ([], _) => true,
        ([any, rest @ ..], Json::List(items)) if any == Sought::ANY => items.iter().any(|item| is_in(item, rest)),
        ([any, rest @ ..], Json::Map(map)) if any == Sought::ANY => map.iter().any(|(_, item)| is_in(item, rest)),
        ([key, rest @ ..], _) => value.get(key).is_some_and(|inner| is_in(inner, rest)),
    }
}
