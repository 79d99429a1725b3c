//! A whole suite.

use crate::composition::Composition;
use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_lang::matcher::Matcher;

use runthrough_lang::script::Scripts;
use runthrough_lang::source::Span;
use runthrough_results::{Allowance, Diagnostic, Json, Map, Pack, Sought, StoreFiles, ToolInfo};
use runthrough_wire::recording::Masks;
use runthrough_wire::tool_error::FailureRule;
use serde_json::Value;

use crate::{Agent, Callable, Provider, Scenario, Tool, Workflow};

/// A pack or a PromptArena suite, loaded and checked. Cloning one shares its scenarios, tools and scripts.
#[derive(Clone, Debug)]
pub struct Suite {
    pub name: String,
    pub span: Span,
    pub dialect: crate::Dialect,
    pub workflow: Option<Workflow>,
    /// If there is one, it plays the turns, and the workflow is what it must obey.
    pub agent: Option<Arc<Agent>>,
    pub tools: Arc<BTreeMap<String, Tool>>,
    pub mcp: Arc<[crate::McpServer]>,
    pub skills: Arc<[Skill]>,
    /// Those that a check may name.
    pub judges: Vec<(String, Arc<Provider>)>,
    /// The first judge answers the checks that name none.
    pub has_default_judge: bool,
    pub scenarios: Vec<Arc<Scenario>>,
    /// One with no turns, which starts as the pack itself says.
    pub blank: Arc<Scenario>,
    pub checks: Arc<[ServiceCheck]>,
    pub scripts: Option<Arc<Scripts>>,
    pub masks: Masks,
    /// For the results of tools outside the pack.
    pub failures: FailureRule,
    pub waivers: Vec<Waiver>,
    pub explore: Arc<Exploring>,
    /// The report formats that the suite's own file asks for.
    pub formats: Vec<String>,
    /// All that loading found and that is not allowed, with the lints of its checks and scenarios.
    pub warnings: Vec<Diagnostic>,
    /// Those that belong to no check or scenario, and the allowances of the pack or the command line.
    pub lints: crate::Lints,
    pub pending: Arc<Pending>,
}

/// What loading leaves for the summary of the runs. The fields are those of [`Pack`].
#[derive(Debug, Default)]
pub struct Pending {
    pub errors: Vec<Diagnostic>,
    pub allowed: Vec<Allowance>,
    pub idle_allowances: Vec<Allowance>,
    pub sought: Vec<Sought>,
}

/// What a search tries.
#[derive(Clone, Debug)]
pub struct Exploring {
    pub calls_per_step: u32,
    /// Moves of the clock, each with its text.
    pub advance: Vec<(String, jiff::SignedDuration)>,
    /// More values, by the name of the argument.
    pub values: BTreeMap<String, Vec<Value>>,
}

impl Default for Exploring {
    fn default() -> Self {
        Self { calls_per_step: 2, advance: Vec::new(), values: BTreeMap::new() }
    }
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
    pub lints: crate::Lints,
    pub inputs: Vec<crate::Input>,
    pub world: World,
}

/// The business state in which a scenario or a service check starts.
#[derive(Clone, Debug)]
pub struct World {
    pub store: Json,
    /// The pack or the scenario says what the store starts as, if only that it is empty.
    pub is_store_written: bool,
    /// The keys of the store that come from files.
    pub store_files: StoreFiles,
    pub data: Map,
    pub clock: Option<jiff::Timestamp>,
    /// A Python agent's own code draws the same random ids in each run.
    pub has_repeatable_ids: bool,
}

impl Default for World {
    fn default() -> Self {
        Self {
            store: Json::Map(Map::default()),
            is_store_written: false,
            store_files: StoreFiles::default(),
            data: Map::default(),
            clock: None,
            has_repeatable_ids: false,
        }
    }
}

impl Suite {
    /// For each tool, those that its schema declares.
    pub fn argument_names(&self) -> BTreeMap<String, Vec<String>> {
        let of_tool =
            |tool: &Tool| Some(tool.parameters.as_ref()?.json["properties"].as_object()?.keys().cloned().collect());
        self.tools.values().map(|tool| (tool.name.clone(), of_tool(tool).unwrap_or_default())).collect()
    }

    /// The server in whose namespace a tool is, with its own name for the tool.
    pub fn server_of<'n>(&self, tool: &'n str) -> Option<(&crate::McpServer, &'n str)> {
        self.mcp.iter().find_map(|server| Some((server, server.namespace.as_ref()?.own_name(tool)?)))
    }

    /// Those that some state runs, each once.
    pub fn compositions(&self) -> impl Iterator<Item = &Composition> {
        let used = self.workflow.iter().flat_map(Workflow::states).filter_map(|state| state.composition.as_deref());
        used.map(|composition| (&composition.name, composition)).collect::<BTreeMap<_, _>>().into_values()
    }

    /// Its files cannot take `allow`.
    pub fn allows_by_flag(&self) -> bool {
        self.dialect == crate::Dialect::PromptArena
    }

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
            branches: self.compositions().flat_map(Composition::branches).collect(),
            coverage: None,
            volatile: self.masks.volatile.iter().map(|pattern| pattern.source().to_owned()).collect(),
            warnings: self.warnings.iter().filter(|warning| !warning.code.is_lint()).cloned().collect(),
            errors: self.pending.errors.clone(),
            allowed: self.pending.allowed.clone(),
            idle_allowances: self.pending.idle_allowances.clone(),
            sought: self.pending.sought.clone(),
            allows_by_flag: self.allows_by_flag(),
        }
    }
}
