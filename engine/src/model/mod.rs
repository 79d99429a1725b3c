//! The one model that every file format lowers to. Nothing downstream asks which format a suite came from: where
//! their rules differ, the loader sets a field.

mod agent;
mod provider;
mod scenario;
mod tool;
mod workflow;

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_results::{Diagnostic, Pack, ToolInfo};
use serde_json::Value;

use crate::matcher::Matcher;
use crate::replay::Masks;
use crate::script::Scripts;
use crate::source::Span;
use crate::template::Data;
pub use agent::*;
pub use provider::*;
pub use scenario::*;
pub use tool::*;
pub use workflow::*;

/// A pack or a PromptArena suite, loaded and checked. Cloning one shares its scenarios, tools and scripts.
#[derive(Clone, Debug)]
pub struct Suite {
    pub name: String,
    pub span: Span,
    /// For writing files in the suite's own format, and never for deciding how it runs.
    pub format: Format,
    pub workflow: Option<Workflow>,
    /// If there is one, it plays the turns, and the workflow is what it must obey.
    pub agent: Option<Arc<Agent>>,
    pub tools: Arc<BTreeMap<String, Tool>>,
    pub skills: Arc<[Skill]>,
    /// Those that a check may name.
    pub judges: Vec<(String, Arc<Provider>)>,
    /// The first judge answers the checks that name none.
    pub has_default_judge: bool,
    pub scenarios: Vec<Arc<Scenario>>,
    pub checks: Arc<[ServiceCheck]>,
    pub scripts: Option<Arc<Scripts>>,
    pub masks: Masks,
    pub waivers: Vec<Waiver>,
    pub rules: Rules,
    /// The report formats that the suite's own file asks for.
    pub formats: Vec<String>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Native,
    PromptArena,
}

/// The points at which formats run differently. The default is the native format.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rules {
    /// A known tool runs, with a warning, even where the prompt does not offer it.
    pub run_unoffered_tools: bool,
    /// Every state offers the transition tool, with all events and a required `context`.
    pub one_transition_tool: bool,
    /// Of several transitions in one round the last is taken, not the first.
    pub last_transition_wins: bool,
    /// See [`crate::json_schema::Schema::coerce`].
    pub coerce_arguments: bool,
    /// A tool that has failed twice in a turn is not offered again in it.
    pub retire_failing_tools: bool,
    /// Guardrails and skill filters are those of the state in which the turn began, and the first state filters no
    /// skills.
    pub settings_lag_a_turn: bool,
    /// A state with no events is terminal, whatever its flag says.
    pub dead_ends_are_terminal: bool,
}

/// A mutant that the pack's author holds to be no fault.
#[derive(Clone, Debug)]
pub struct Waiver {
    pub id: String,
    pub reason: String,
    pub span: Span,
}

/// Instructions that the model can switch on.
#[derive(Clone, Debug)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub instructions: String,
    /// Empty for a skill written inline.
    pub folder: String,
    pub tools: Vec<String>,
    pub preload: bool,
    /// The other text files in its folder.
    pub resources: BTreeMap<String, String>,
}

/// A function called with no conversation.
#[derive(Clone, Debug)]
pub struct ServiceCheck {
    pub name: String,
    pub target: Callable,
    pub arguments: Vec<Value>,
    pub returns: Matcher,
    pub returns_span: Span,
    pub world: World,
}

/// The business state in which a scenario or a service check starts.
#[derive(Clone, Debug)]
pub struct World {
    pub store: Arc<Value>,
    pub data: Arc<Data>,
    pub clock: Option<jiff::Timestamp>,
}

impl Default for World {
    fn default() -> Self {
        Self { store: Arc::new(Value::Object(Default::default())), data: Arc::default(), clock: None }
    }
}

impl Suite {
    /// What a viewer needs to know of this suite.
    pub fn describe(&self) -> Pack {
        Pack {
            name: self.name.clone(),
            workflow: self.workflow.as_ref().map(Workflow::graph),
            tools: self
                .tools
                .values()
                .map(|tool| ToolInfo { name: tool.name.clone(), at: tool.span.location() })
                .collect(),
            coverage: None,
            warnings: self.warnings.clone(),
        }
    }
}
