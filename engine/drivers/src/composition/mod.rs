//! Runs a composition's steps in their written order.

mod ask;

use std::collections::BTreeSet;

use runthrough_lang::outside_json;
use runthrough_results::{Choice, Code, ComposedStep, StepCall, StepStatus, json};
use runthrough_session::{Composer, Flow, Session, Stop, ToolResult};
use runthrough_spec::composition::{Action, Composition, CompositionStep, Merge, Values};
use serde_json::{Value, json};

use crate::Services;

/// Answers the turn whose user's message the session has heard.
pub fn run<'a>(session: &mut Session<'a>, services: &mut Services<'a, '_>, composition: &'a Composition) -> Flow {
    let text = session.conversation().user_text();
    let data = outside_json::read(text.trim()).ok().filter(|value| value.is_object() || value.is_array());
    let values = Values { input: data.unwrap_or_else(|| text.into()), outputs: Default::default() };
    let mut runner = Runner { composition, composer: session.compose(), services, values, skipped: BTreeSet::new() };
    let mut reply = None;
    for step in &composition.steps {
        if let Some(output) = runner.run_or_skip(step)? {
            runner.values.outputs.insert(step.id.clone(), output.value);
            if composition.output.as_ref().is_none_or(|id| *id == step.id) {
                reply = Some(output.text);
            }
        }
    }
    let reply = reply.ok_or_else(|| {
        let cause =
            composition.output.as_ref().map_or("no step gave a value".to_owned(), |id| format!("`{id}` was skipped"));
        Stop::broken(Code::StepFailed, format!("`{}` has no output, as {cause}", composition.name), &composition.span)
    })?;
    runner.composer.reply(reply, &composition.name);
    Ok(())
}

struct Runner<'a, 'h, 'r> {
    composition: &'a Composition,
    composer: Composer<'a, 'r>,
    services: &'r mut Services<'a, 'h>,
    values: Values,
    skipped: BTreeSet<&'a str>,
}

struct Output {
    value: Value,
    /// As JSON.
    text: String,
}

impl From<Value> for Output {
    fn from(value: Value) -> Self {
        Self { text: json::compact(&value), value }
    }
}

fn failure(step: &CompositionStep, reason: &str) -> Stop {
    Stop::broken(Code::StepFailed, format!("the step `{}` failed: {reason}", step.id), &step.span)
}

impl<'a> Runner<'a, '_, '_> {
    fn run_or_skip(&mut self, step: &'a CompositionStep) -> Flow<Option<Output>> {
        let mut record = ComposedStep {
            composition: self.composition.name.clone(),
            step: step.id.clone(),
            kind: step.action.kind().to_owned(),
            ..ComposedStep::default()
        };
        let is_skipped = |id: &String| self.skipped.contains(id.as_str());
        if is_skipped(&step.id) || !step.depends_on.is_empty() && step.depends_on.iter().all(is_skipped) {
            self.skipped.insert(&step.id);
            self.composer.record(ComposedStep { status: StepStatus::Skipped, ..record });
            return Ok(None);
        }
        let mut outcome = self.attempt(step, &mut record);
        for _ in 1..step.attempts {
            let may_pass =
                |stop: &Stop| matches!(stop.detail.code, Code::StepFailed | Code::ModelFailed | Code::ToolUnreachable);
            if outcome.as_ref().is_err_and(may_pass) {
                outcome = self.attempt(step, &mut record);
            }
        }
        match &outcome {
            Ok(output) => record.output = output.as_ref().map(|output| output.text.clone()),
            Err(_) => record.status = StepStatus::Failed,
        }
        self.composer.record(record);
        outcome
    }

    fn attempt(&mut self, step: &'a CompositionStep, record: &mut ComposedStep) -> Flow<Option<Output>> {
        match &step.action {
            Action::Ask(ask) => self.ask(step, ask, record).map(Some),
            Action::Tool { name, arguments } => {
                let arguments = self.fill(step, arguments)?;
                let result = self.call(name, &arguments, record)?.map_err(|error| failure(step, &error.text))?;
                // An MCP server gives its JSON as text.
                Ok(Some(result.as_str().map_or_else(|| result.clone(), runthrough_wire::parse_result).into()))
            }
            Action::Branch { predicate, then, otherwise } => {
                let holds = predicate.holds(&self.values).map_err(|reason| failure(step, &reason))?;
                if let Some(message) = predicate.dead_end(&self.values) {
                    self.composer.warn(Code::NeverEqual, message, &step.span);
                }
                let (chosen, other) =
                    if holds { (Some(then), otherwise.as_ref()) } else { (otherwise.as_ref(), Some(then)) };
                if other != chosen {
                    self.skipped.extend(other.map(String::as_str));
                }
                record.choice = Some(Choice { holds, to: chosen.cloned() });
                Ok(None)
            }
            Action::Parallel { branches, merge, into } => {
                let mut outputs = Vec::new();
                for branch in branches {
                    outputs.extend(self.run_or_skip(branch)?.map(|output| (branch.id.clone(), output.value)));
                }
                let merged = match merge {
                    Merge::List => outputs.into_iter().map(|(_, value)| value).collect(),
                    Merge::Last => outputs.pop().map(|(_, value)| value).unwrap_or_default(),
                    Merge::ById => outputs.into_iter().collect::<Value>(),
                };
                Ok(Some(json!({into: merged}).into()))
            }
        }
    }

    fn fill(&self, step: &CompositionStep, template: &Value) -> Flow<Value> {
        self.values.fill(template).map_err(|reference| {
            let source = reference.keys().next().unwrap_or_default();
            let hint = match self.values.outputs.get(source) {
                Some(Value::String(_)) => Some(format!(
                    "`{source}` gave text; it has fields only if it has an `output_schema` and answers in JSON"
                )),
                None if self.skipped.contains(source) => Some(format!("`{source}` was skipped")),
                _ => None,
            };
            failure(step, &format!("{reference} has no value")).hint(hint)
        })
    }

    fn call(&mut self, name: &str, arguments: &Value, record: &mut ComposedStep) -> Flow<ToolResult> {
        let result = self.composer.run_tool(self.services, name, arguments)?;
        record.calls.push(StepCall {
            name: name.to_owned(),
            arguments: json::compact(arguments),
            result: result.as_ref().map_or_else(|error| error.text.clone(), json::compact),
            error: result.as_ref().err().map(|error| error.kind),
        });
        Ok(result)
    }
}
