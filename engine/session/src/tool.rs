//! Runs one of the suite's own tools. It changes nothing: keeping what a function did is for the caller.

use runthrough_lang::text::{count, stable_hash};
use std::borrow::Cow;

use runthrough_lang::data::with_whole_numbers;
use runthrough_lang::outside_json;
use runthrough_lang::schema::{Misfit, Schema};
use runthrough_lang::script::Effects;
use runthrough_lang::source::Span;
use runthrough_lang::template::Scope;
use runthrough_results::{Change, Code, Json, ToolErrorKind};
use runthrough_spec::{Behavior, Callable, CannedRule, Memories, Tool};
use serde_json::{Value, json};

use crate::{Flow, Moment, Outside, Stop, http_tool, logic};

pub type ToolResult = Result<Value, ToolError>;

#[derive(Clone)]
pub struct ToolError {
    pub kind: ToolErrorKind,
    /// What the model is told.
    pub text: String,
}

impl ToolError {
    pub fn invalid(reason: &str) -> Self {
        Self { kind: ToolErrorKind::InvalidArguments, text: format!("Error: invalid arguments: {reason}") }
    }

    pub fn not_offered(tool: &str) -> Self {
        Self { kind: ToolErrorKind::NotOffered, text: format!("Error: the tool {tool} is not available") }
    }

    pub fn failed(reason: &str) -> Self {
        Self { kind: ToolErrorKind::Failed, text: format!("Tool execution failed: {reason}") }
    }
}

pub struct ToolRun<'a> {
    pub result: ToolResult,
    /// The function that implements the tool, and what else it did.
    pub effects: Option<(&'a Callable, Effects)>,
    /// As the tool itself leaves it, such as on its MCP server.
    pub store: Option<Json>,
}

/// Runs a tool for the check at `asked_at`, outside the conversation, and drops what it wrote. A server's writes cannot
/// be dropped, and the rest of the run would pass on them.
pub fn run_aside<'a>(
    now: Moment<'a, '_>,
    outside: &mut dyn Outside,
    tool: &'a Tool,
    arguments: &Value,
    asked_at: &Span,
) -> Flow<ToolResult> {
    let ToolRun { result, store, .. } = run(now, outside, tool, arguments)?;
    let on_server = store.filter(|_| matches!(now.setting.scenario.behavior_of(tool), Behavior::Mcp));
    let changes = on_server.map(|after| Change::between(&now.conversation.saved().store, &after)).unwrap_or_default();
    let Some(change) = changes.first() else { return Ok(result) };
    let message =
        format!("`{}` changed {} on its MCP server, where a write cannot be taken back", tool.name, change.path);
    let hint = "run a tool that only reads, or have the model call this one".to_owned();
    Err(Stop::broken(Code::CannotCheck, message, asked_at).hint(hint))
}

pub fn run<'a>(now: Moment<'a, '_>, outside: &mut dyn Outside, tool: &'a Tool, arguments: &Value) -> Flow<ToolRun<'a>> {
    let scenario = now.setting.scenario;
    let mut arguments = Cow::Borrowed(arguments);
    if let Some(schema) = &tool.parameters {
        if now.setting.suite.dialect.coerces_arguments() {
            schema.coerce(arguments.to_mut());
        }
        if let Some(reason) = misfit(schema, &arguments, tool)? {
            return Ok(ToolRun { result: Err(ToolError::invalid(&reason)), effects: None, store: None });
        }
    }
    let (mut effects, mut store) = (None, None);
    let mut result = match behavior_now(now, tool)? {
        Behavior::Sequence(_) => unreachable!("a sequence holds no sequence"),
        Behavior::Result(template) if template.is_literal() => Ok(template.source()),
        Behavior::Result(template) => {
            let mut variables = scenario.variables.clone();
            variables["args"] = arguments.into_owned();
            Ok(template.render(&Scope { variables: &variables, ..now.scope() })?)
        }
        Behavior::GoTemplate(template) => match template.render(&arguments) {
            Ok(text) => Ok(outside_json::read(&text).map_or_else(|_| json!({"result": text}), with_whole_numbers)),
            Err(reason) => Err(ToolError::failed(&reason)),
        },
        Behavior::Rules(rules) => canned(rules, &arguments),
        Behavior::Fails(message) | Behavior::Raises(message, _) => Err(ToolError::failed(message)),
        Behavior::Http(http) => http_tool::run(now, outside, tool, http, &arguments)?,
        Behavior::Mcp => {
            let (result, shown) = outside.call_mcp(now, tool, &arguments)?;
            store = shown;
            result
        }
        Behavior::Memory(memory_tool) => {
            let saved = now.conversation.saved();
            let time = saved.now.as_deref().unwrap_or("1970-01-01T00:00:00Z");
            let scope = json!({"scenario": scenario.written_id(), "run": saved.id});
            let context = json!({"scope": scope, "turn_range": [0, 0], "created_at": time, "accessed_at": time});
            let mut memories = Memories::of_store(&saved.store.to_value());
            let result = memories.answer(*memory_tool, &arguments, &context);
            store = Some(Json::from(&memories.to_store()));
            Ok(result)
        }
        Behavior::Unavailable(reason) => {
            return Err(Stop::broken(Code::Unsupported, format!("the tool `{}` {reason}", tool.name), &tool.span));
        }
        Behavior::Call(function) => {
            let (_, done) = effects.insert((function, logic::try_out(now, outside.functions(), function, &arguments)?));
            match done.refusal.clone() {
                Some(text) => Err(ToolError { kind: ToolErrorKind::Refused, text }),
                None => Ok(done.result.take()),
            }
        }
    };
    if let (Ok(value), Some(schema)) = (&result, &tool.returns)
        && let Some(reason) = misfit(schema, value, tool)?
    {
        result = Err(ToolError::failed(&format!("the result does not fit its schema: {reason}")));
    }
    Ok(ToolRun { result, effects, store })
}

/// The error with which the turn makes this call fail. `number` tells the calls of a run apart.
pub fn injected_fault(now: Moment<'_, '_>, tool: &str, number: u32) -> Option<ToolError> {
    let fault = now.turn()?.faults.iter().find(|fault| fault.tool == tool)?;
    let seed = format!("{}\n{}\n{number}", now.setting.scenario.id, now.setting.trial);
    (((stable_hash(&seed) % 10_000) as f64) < fault.probability * 10_000.0).then(|| ToolError::failed(&fault.message))
}

pub fn blocked_by_policy(now: Moment<'_, '_>, tool: &str) -> Option<ToolError> {
    let is_blocked = now.setting.scenario.policy.blocklist.iter().any(|blocked| blocked == tool);
    is_blocked.then(|| ToolError { kind: ToolErrorKind::Refused, text: format!("Tool {tool} is blocked by policy") })
}

fn behavior_now<'a>(now: Moment<'a, '_>, tool: &'a Tool) -> Flow<&'a Behavior> {
    let is_sequence = matches!(now.setting.scenario.behavior_of(tool), Behavior::Sequence(_));
    nth_behavior(now, tool, if is_sequence { now.conversation.trace().answers_of(&tool.name) } else { 0 })
}

pub fn nth_behavior<'a>(now: Moment<'a, '_>, tool: &'a Tool, earlier: usize) -> Flow<&'a Behavior> {
    let behavior = now.setting.scenario.behavior_of(tool);
    let Behavior::Sequence(answers) = behavior else { return Ok(behavior) };
    answers.get(earlier).ok_or_else(|| {
        let message =
            format!("`{}` was called again, and its stand-in has only {}", tool.name, count(answers.len(), "result"));
        Stop::failed(Code::MissingStep, message, now.here())
    })
}

fn canned(rules: &[CannedRule], arguments: &Value) -> ToolResult {
    let query = arguments["query"].as_str().unwrap_or_default();
    let fits = |rule: &&CannedRule| {
        rule.contains.as_ref().is_none_or(|part| query.contains(part))
            && rule.pattern.as_ref().is_none_or(|p| p.is_match(query))
    };
    let rule = rules.iter().find(fits).ok_or_else(|| ToolError::failed("no mock response fits the query"))?;
    rule.answer.clone().map_err(|error| ToolError::failed(&error))
}

/// The rules that the value breaks.
fn misfit(schema: &Schema, value: &Value, tool: &Tool) -> Flow<Option<String>> {
    match schema.check(value) {
        Ok(()) => Ok(None),
        Err(Misfit::Rules(broken)) => Ok(Some(broken)),
        Err(Misfit::TooMuchWork(reason)) => Err(Stop::broken(Code::OverLimit, reason, &tool.span)),
    }
}
