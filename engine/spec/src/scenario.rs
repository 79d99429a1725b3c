//! A conversation to play, and what to check in it.

use runthrough_lang::text::count;
use runthrough_results::{Code, Diagnostic};
use runthrough_wire::log::Found;
use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_lang::matcher::Matcher;
use runthrough_lang::source::{SourceFile, Span};
use runthrough_lang::template::{Template, TreeTemplate};
use runthrough_results::{SavedSession, Source};
use runthrough_wire::log::Entry;
use runthrough_wire::recording::Recording;
use serde_json::Value;

use super::{Behavior, Limit, Prompt, Provider, World};
use crate::assert::Assertion;

#[derive(Clone, Debug)]
pub struct Scenario {
    pub id: String,
    pub span: Span,
    pub description: Option<String>,
    pub tags: Vec<String>,
    /// The first state, if not the workflow's entry.
    pub start: Option<String>,
    /// A saved session to go on from.
    pub resume: Option<SavedSession>,
    /// The prompt of a suite with no workflow.
    pub prompt: Option<Arc<Prompt>>,
    /// More names for templates, as a map.
    pub variables: Value,
    pub world: World,
    /// Stand-ins for the suite's tools.
    pub tools: BTreeMap<String, Behavior>,
    /// Where each of those, and its own `max_cost_usd`, is written.
    pub stand_ins: Vec<(String, Span)>,
    pub cost_limit: Option<Span>,
    pub inputs: Vec<crate::Input>,
    pub lints: crate::Lints,
    pub snapshot: Option<Snapshot>,
    pub turns: Vec<Turn>,
    /// Each has a `for`, and answers every request that matches. The scenario's own come first.
    pub side_requests: Arc<[ScriptedStep]>,
    /// Checked after every turn.
    pub always: Arc<[Assertion]>,
    pub closing: Vec<Assertion>,
    pub invariants: Arc<[crate::Invariant]>,
    /// Its model does its worst, so only invariants, faults and its own assertions count. Budgets and limits do not.
    pub is_adversarial: bool,
    /// What its scripts have done so far, if a search starts from it.
    pub memo: Option<Arc<runthrough_lang::script::Memo>>,
    /// An adversarial scenario as it is when a real model gives the words.
    pub with_real_words: Option<Arc<Scenario>>,
    /// The conversation, if it already happened. Until it is opened, `turns` holds only the checks.
    pub log: Option<Box<Found>>,
    /// The id in its file, if that stands for several logs or regions.
    pub family: Option<String>,
    pub trial_of: Option<String>,
    pub policy: Policy,
    /// One run each, for every trial.
    pub targets: Vec<Target>,
    /// Those that `--live` and `record` use.
    pub live_providers: Vec<Arc<Provider>>,
    /// Whether a recording of it would be used.
    pub may_replay: bool,
    /// It runs only when it is named.
    pub on_request: bool,
    pub trials: u32,
    pub min_pass_rate: Option<f64>,
    /// Each combination of values is one more trial, with `{name}` replaced in the user's messages.
    pub perturbations: Vec<(String, Vec<String>)>,
    /// Why it cannot run, such as a feature that Runthrough lacks.
    pub obstacle: Option<(String, Span)>,
}

/// Of what an outside agent asks its model in a scripted run.
#[derive(Clone, Debug)]
pub enum Snapshot {
    Kept(Arc<SourceFile>),
    /// The run is to make a new one.
    Wanted,
}

impl Scenario {
    pub fn new(id: String, span: Span) -> Self {
        Self {
            id,
            span,
            description: None,
            tags: Vec::new(),
            start: None,
            resume: None,
            prompt: None,
            variables: Value::Null,
            world: World::default(),
            tools: BTreeMap::new(),
            stand_ins: Vec::new(),
            cost_limit: None,
            inputs: Vec::new(),
            lints: crate::Lints::default(),
            snapshot: None,
            turns: Vec::new(),
            side_requests: Arc::default(),
            always: Arc::default(),
            closing: Vec::new(),
            invariants: Arc::default(),
            is_adversarial: false,
            memo: None,
            with_real_words: None,
            log: None,
            family: None,
            trial_of: None,
            policy: Policy::default(),
            targets: Vec::new(),
            live_providers: Vec::new(),
            may_replay: true,
            on_request: false,
            trials: 1,
            min_pass_rate: None,
            perturbations: Vec::new(),
            obstacle: None,
        }
    }

    pub fn snapshot_path(&self) -> String {
        format!("snapshots/{}.md", runthrough_lang::files::safe_name(&self.id))
    }

    /// How many combinations the perturbations have; 1 with none.
    pub fn variants(&self) -> u32 {
        self.perturbations.iter().fold(1, |product, (_, values)| product.saturating_mul(values.len() as u32))
    }

    /// As it is in its file.
    pub fn written_id(&self) -> &str {
        self.family.as_ref().unwrap_or(&self.id)
    }

    /// Those by which a user can choose it.
    pub fn names(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.id).chain(&self.family)
    }

    /// Whether a part of the conversation came before its first turn.
    pub fn starts_midway(&self, workflow: Option<&crate::Workflow>) -> bool {
        let start = self.resume.as_ref().map_or(&self.start, |session| &session.state);
        let is_past_entry = start.as_ref().zip(workflow).is_some_and(|(start, workflow)| *start != workflow.entry);
        is_past_entry || self.resume.as_ref().is_some_and(|session| session.calls > 0 || !session.messages.is_empty())
    }

    /// Drops the checks on words, as an adversary's are placeholders.
    pub fn make_adversarial(&mut self) {
        let of_deeds = self.invariants.iter().filter(|invariant| !matches!(invariant.rule, crate::Rule::UserSaid(_)));
        (self.invariants, self.always, self.is_adversarial) = (of_deeds.cloned().collect(), Arc::default(), true);
    }

    /// For an adversarial scenario that is scripted: drops the pack's checks on words, and keeps its own.
    pub fn excuse_placeholders(&mut self) {
        self.with_real_words = Some(Arc::new(self.clone()));
        let is_kept = |invariant: &&crate::Invariant| {
            !matches!(invariant.rule, crate::Rule::UserSaid(_)) || self.owns(&invariant.span)
        };
        (self.invariants, self.always) = (self.invariants.iter().filter(is_kept).cloned().collect(), Arc::default());
    }

    /// Whether this is written in its own file, and not in the pack's.
    pub fn owns(&self, span: &Span) -> bool {
        Arc::ptr_eq(&span.file, &self.span.file)
    }

    /// A copy whose turns are those of its log.
    pub fn with_log_opened(&self, log: &Found) -> Result<Self, Box<Diagnostic>> {
        let mut opened = log.open()?;
        if !self.side_requests.is_empty() {
            let rest = opened.without_side_requests(&|request| self.side_request_for(request).is_some());
            match rest.map_err(|reason| self.span.error(Code::UnreadPart, format!("in {}, {reason}", log.name)))? {
                Some(rest) => opened = rest,
                None => return Ok(Self { turns: Vec::new(), log: None, ..self.clone() }),
            }
        }
        let logged = opened.into_turns();
        if let Some(extra) = self.turns.get(logged.len()) {
            let message = format!("the transcript has only {}", count(logged.len(), "turn"));
            return Err(Box::new(extra.span.error(Code::WrongValue, message)));
        }
        let turn = |(index, entries): (usize, Vec<Entry>)| {
            let checks =
                self.turns.get(index).cloned().unwrap_or_else(|| Turn::new(self.span.clone(), Speaker::Nobody));
            Turn { speaker: Speaker::Transcript(entries.into()), ..checks }
        };
        Ok(Self { turns: logged.into_iter().enumerate().map(turn).collect(), log: None, ..self.clone() })
    }

    /// The first entry that matches, with its index.
    pub fn side_request_for(&self, request: &Value) -> Option<(usize, &ScriptedStep)> {
        let request = runthrough_results::Json::from(request);
        let matches =
            |step: &ScriptedStep| step.only_for.as_ref().is_some_and(|matcher| matcher.check_shared(&request).is_ok());
        self.side_requests.iter().enumerate().find(|(_, step)| matches(step))
    }

    /// How a tool answers here.
    pub fn behavior_of<'a>(&'a self, tool: &'a crate::Tool) -> &'a Behavior {
        self.tools.get(&tool.name).unwrap_or(&tool.behavior)
    }

    pub fn assertions(&self) -> impl Iterator<Item = &Assertion> {
        self.turns.iter().flat_map(|turn| &turn.expect).chain(&*self.always).chain(&self.closing)
    }
}

/// Where one run's model replies come from.
#[derive(Clone, Debug)]
pub enum Target {
    /// The turns' own `model:` steps.
    Steps,
    /// A mock, or a live model.
    Provider(Arc<Provider>),
    /// The recording, or why there is none to replay.
    Replay(Arc<Provider>, Result<Arc<Recording>, String>),
    /// An outside agent uses whatever model it is set up with.
    OwnModel,
    /// The scenario's turns are those of a transcript; this is the name in place of a provider's.
    Transcript(&'static str),
}

impl Target {
    pub fn provider(&self) -> Option<&Arc<Provider>> {
        match self {
            Self::Steps | Self::OwnModel | Self::Transcript(_) => None,
            Self::Provider(provider) | Self::Replay(provider, _) => Some(provider),
        }
    }

    pub fn provider_id(&self) -> &str {
        match self {
            Self::Steps => Source::Scripted.as_str(),
            Self::OwnModel => "agent",
            Self::Transcript(name) => name,
            Self::Provider(provider) | Self::Replay(provider, _) => &provider.id,
        }
    }

    pub fn is_transcript(&self) -> bool {
        matches!(self, Self::Transcript(_))
    }
}

#[derive(Clone, Debug)]
pub struct Turn {
    pub span: Span,
    pub label: Option<String>,
    pub advance: Option<jiff::SignedDuration>,
    pub speaker: Speaker,
    pub steps: Vec<ScriptedStep>,
    pub expect: Vec<Assertion>,
    pub faults: Vec<ToolFault>,
}

impl Turn {
    pub fn new(span: Span, speaker: Speaker) -> Self {
        Self { span, label: None, advance: None, speaker, steps: Vec::new(), expect: Vec::new(), faults: Vec::new() }
    }
}

#[derive(Clone, Debug)]
pub enum Speaker {
    User(Template),
    /// The agent speaks unasked.
    Nobody,
    /// A model writes the user's messages, for several turns.
    Persona(Box<Persona>),
    /// The whole turn already happened.
    Transcript(Arc<[Entry]>),
    /// A person decides on the calls that wait.
    Reviewer(Vec<Decision>),
}

#[derive(Clone, Debug)]
pub struct Decision {
    pub span: Span,
    pub tool: String,
    pub approves: bool,
    /// These replace the call's arguments of the same names.
    pub edits: Option<TreeTemplate>,
}

#[derive(Clone, Debug)]
pub struct Persona {
    pub id: String,
    pub prompt: Template,
    /// `None` for the run's own provider.
    pub provider: Option<Arc<Provider>>,
    pub min_turns: u32,
    pub max_turns: u32,
    pub temperature: Option<f64>,
}

/// One scripted reply of the model.
#[derive(Clone, Debug)]
pub struct ScriptedStep {
    pub span: Span,
    pub say: Option<Template>,
    pub calls: Vec<ScriptedCall>,
    pub error: Option<ScriptedError>,
    /// It answers the first request that matches, whenever that comes.
    pub only_for: Option<Box<Matcher>>,
    /// It may be left over.
    pub is_optional: bool,
    /// How long an outside agent waits for it.
    pub delay_ms: u64,
}

impl ScriptedStep {
    /// A reply whose words do not matter.
    pub const PLACEHOLDER: &str = "Understood.";
}

/// A model call that fails.
#[derive(Clone, Debug)]
pub struct ScriptedError {
    pub message: String,
    /// With one, a client tries again as it would with the vendor.
    pub status: Option<u16>,
    pub retry_after: Option<jiff::SignedDuration>,
}

#[derive(Clone, Debug)]
pub struct ScriptedCall {
    pub name: String,
    pub arguments: TreeTemplate,
}

/// A tool made to fail during one turn.
#[derive(Clone, Debug)]
pub struct ToolFault {
    pub tool: String,
    pub message: String,
    pub probability: f64,
}

/// Bounds on a conversation. One that is not written has its default.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    pub max_rounds: Option<Limit>,
    pub max_hops: Option<Limit>,
    pub max_tool_calls_per_turn: Option<Limit>,
    pub max_total_tool_calls: Option<Limit>,
    /// The call that reaches this count within a turn is not run.
    pub max_identical_calls: Option<u32>,
    pub max_cost_usd: Option<f64>,
    pub blocklist: Vec<String>,
    /// `none`, `required` or a tool's name; `None` leaves it to the model.
    pub tool_choice: Option<String>,
}

impl Policy {
    pub const DEFAULT_MAX_ROUNDS: u32 = 50;
    pub const DEFAULT_MAX_HOPS: u32 = 32;
    /// Where limits do not count, a chain of this many logic states is taken to be endless.
    pub const ENDLESS_HOPS: u32 = 1_000;
}
