//! A fixed graph of steps, which a state runs in place of a model call.

mod predicate;
mod reference;

use std::sync::Arc;

pub use predicate::{Comparison, Predicate};
pub use reference::{Reference, Values};
use runthrough_lang::source::Span;
use runthrough_results::{Branch, Choice};
use serde_json::Value;

use crate::Prompt;

#[derive(Clone, Debug)]
pub struct Composition {
    pub name: String,
    pub span: Span,
    /// They run in this order.
    pub steps: Vec<CompositionStep>,
    /// `None` for the last step that gave a value.
    pub output: Option<String>,
}

#[derive(Clone, Debug)]
pub struct CompositionStep {
    pub id: String,
    pub span: Span,
    /// If all of these were skipped, so is this step.
    pub depends_on: Vec<String>,
    pub attempts: u32,
    pub action: Action,
}

#[derive(Clone, Debug)]
pub enum Action {
    Ask(Box<Ask>),
    Tool {
        name: String,
        arguments: Value,
    },
    /// It skips the step that it does not choose.
    Branch {
        predicate: Predicate,
        then: String,
        otherwise: Option<String>,
    },
    Parallel {
        branches: Vec<CompositionStep>,
        merge: Merge,
        into: String,
    },
}

/// A model call with no history, or an agent's loop of them.
#[derive(Clone, Debug)]
pub struct Ask {
    pub prompt: Arc<Prompt>,
    pub input: Value,
    /// With one, a reply that is JSON is that value.
    pub output_schema: Option<Value>,
    pub agent: Option<ToolLoop>,
}

#[derive(Clone, Debug)]
pub struct ToolLoop {
    pub tools: Vec<String>,
    pub max_rounds: Option<u32>,
    pub ends_on: Option<String>,
}

#[derive(Clone, Copy, Debug)]
pub enum Merge {
    List,
    Last,
    ById,
}

impl Action {
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Ask(ask) if ask.agent.is_some() => "agent",
            Self::Ask(_) => "prompt",
            Self::Tool { .. } => "tool",
            Self::Branch { .. } => "branch",
            Self::Parallel { .. } => "parallel",
        }
    }
}

impl Composition {
    /// Those inside a parallel step too.
    pub fn all_steps(&self) -> impl Iterator<Item = &CompositionStep> {
        self.steps.iter().flat_map(|step| {
            let inner = if let Action::Parallel { branches, .. } = &step.action { &branches[..] } else { &[] };
            std::iter::once(step).chain(inner)
        })
    }

    pub fn branches(&self) -> Vec<Branch> {
        let mut branches = Vec::new();
        for step in &self.steps {
            if let Action::Branch { then, otherwise, .. } = &step.action {
                branches.extend([(true, Some(then.clone())), (false, otherwise.clone())].map(|(holds, to)| Branch {
                    composition: self.name.clone(),
                    step: step.id.clone(),
                    choice: Choice { holds, to },
                    at: step.span.location(),
                }));
            }
        }
        branches
    }
}
