//! Takes the whole agent along a way that direct calls found, and writes down what its model had to answer for that.

use std::collections::BTreeSet;
use std::sync::Arc;

use runthrough_drivers::{Hosts, Improviser, Job, Texts, play_improvised};
use runthrough_formats::write::{DecisionDraft, StepDraft, TurnDraft};
use runthrough_lang::template::Template;
use runthrough_results::{Approval, EventKind, Run, ToolCall};
use runthrough_search::Advance;
use runthrough_session::Moment;
use runthrough_spec::{Decision, Scenario, ScriptedStep, Speaker, Suite, Target, Turn};
use runthrough_wire::{ModelReply, ServedRequest, ToolSpec};

use super::answers::{sample, wanted_schema};

const USER_TEXT: &str = "Please go on.";
/// Frameworks allow about ten requests in a turn.
const CALLS_IN_A_TURN: usize = 6;
const MOST_VARIANTS: usize = 6;
const MOST_TURNS: usize = 24;

#[derive(Clone)]
pub enum Planned {
    /// With the calls by which a model gets to the nested agent that has the tool.
    Call(Arc<ToolCall>, Vec<String>),
    Advance(Advance),
}

#[derive(Clone, Default)]
pub struct Route {
    pub plan: Vec<Planned>,
    /// A person denies each call that waits.
    pub denies: bool,
    /// The user writes once more at the end, so that the agent sends its model the whole history.
    pub lingers: bool,
    /// A call may pass on an id that the agent drew at random.
    pub repeats_ids: bool,
}

pub struct Followed {
    pub turns: Vec<TurnDraft>,
    pub run: Run,
    /// Every call of the plan was made.
    pub has_arrived: bool,
}

pub struct Guide<'a> {
    pub suite: &'a Suite,
    pub hosts: &'a dyn Hosts,
    /// The agent's own tools and handoffs, which are called only where a plan says so.
    pub own_tools: BTreeSet<String>,
}

impl Guide<'_> {
    /// Where the model's other answers decide the way, it tries several.
    pub fn follow(&self, start: &Scenario, route: &Route) -> Followed {
        let (first, has_choices) = self.follow_with(start, route, 0);
        let gets_through = |own: &Followed| {
            let has_tripped = own.run.events.iter().any(|event| matches!(event.kind, EventKind::Guardrail { .. }));
            own.has_arrived && !(has_tripped && route.plan.is_empty())
        };
        if gets_through(&first) || !has_choices {
            return first;
        }
        (1..MOST_VARIANTS).map(|variant| self.follow_with(start, route, variant).0).find(gets_through).unwrap_or(first)
    }

    /// A turn's speaker depends on how the one before it ends, so the conversation is played again for each turn.
    fn follow_with(&self, start: &Scenario, route: &Route, variant: usize) -> (Followed, bool) {
        let user = |advance: Option<&Advance>| {
            let (user, text) = (USER_TEXT.to_owned(), advance.map(|(text, _)| text.clone()));
            (TurnDraft { user, advance: text, ..TurnDraft::default() }, advance.map(|(_, length)| *length))
        };
        let advance_at =
            |next: usize| if let Some(Planned::Advance(own)) = route.plan.get(next) { Some(own) } else { None };
        let (mut turns, mut progress) = (vec![user(advance_at(0))], Vec::new());
        loop {
            let drafts = turns.iter().map(|(draft, _)| draft.clone()).chain(route.lingers.then(|| user(None).0));
            let (next, has_choices, entered) = Default::default();
            let mut follower =
                Follower { guide: self, route, variant, turns: drafts.collect(), next, has_choices, entered };
            let lengths = turns.iter().map(|(_, length)| *length).chain([None]);
            let played =
                follower.turns.iter().zip(lengths).map(|(draft, advance)| Turn { advance, ..self.turn(draft) });
            let mut scenario = Scenario { id: "search".to_owned(), turns: played.collect(), ..start.clone() };
            scenario.world.has_repeatable_ids |= route.repeats_ids;
            let job = Job::new(&Arc::new(scenario), Target::Steps);
            let run = play_improvised(self.suite, &job, &Texts::default(), &mut *self.hosts.host(), &mut follower).run;

            let (waiting, has_arrived) = (waiting_after(&run, turns.len() as u32), follower.next == route.plan.len());
            let has_stopped = run.events.iter().any(|event| {
                matches!(event.kind, EventKind::Problem { .. })
                    && event.turn.is_some_and(|turn| turn <= turns.len() as u32)
            });
            let is_stuck = progress.last() == Some(&follower.next) || progress.is_empty() && follower.next == 0;
            progress.push(follower.next);
            match waiting {
                Some(tool) if !has_stopped && turns.len() < MOST_TURNS => {
                    let decisions = vec![DecisionDraft { tool, approves: !route.denies, edits: None }];
                    turns.push((TurnDraft { decisions, ..TurnDraft::default() }, None));
                    progress.pop();
                }
                None if !has_arrived && !has_stopped && !is_stuck && turns.len() < MOST_TURNS => {
                    turns.push(user(advance_at(follower.next)));
                }
                _ => {
                    follower
                        .turns
                        .truncate(run.events.iter().filter_map(|event| event.turn).max().unwrap_or(1) as usize);
                    return (Followed { turns: follower.turns, run, has_arrived }, follower.has_choices);
                }
            }
        }
    }

    fn turn(&self, draft: &TurnDraft) -> Turn {
        let span = || self.suite.span.clone();
        let decision = |own: &DecisionDraft| Decision {
            span: span(),
            tool: own.tool.clone(),
            approves: own.approves,
            edits: None,
        };
        match draft.decisions.is_empty() {
            true => Turn::new(span(), Speaker::User(Template::literal(&draft.user, span()))),
            false => Turn::new(span(), Speaker::Reviewer(draft.decisions.iter().map(decision).collect())),
        }
    }
}

/// The tool of a call that waits for a person at the end of this turn.
fn waiting_after(run: &Run, turn: u32) -> Option<String> {
    let mut approvals = run.events.iter().filter(|event| event.turn.is_some_and(|own| own <= turn)).rev();
    let latest = approvals.find_map(|event| match &event.kind {
        EventKind::Approval { name, status, .. } => Some((name, *status)),
        _ => None,
    });
    latest.filter(|(_, status)| *status == Approval::Awaiting).map(|(name, _)| name.clone())
}

struct Follower<'a> {
    guide: &'a Guide<'a>,
    route: &'a Route,
    variant: usize,
    turns: Vec<TurnDraft>,
    /// The index in the plan.
    next: usize,
    /// Some answer was made up that another variant would change.
    has_choices: bool,
    /// The turn and the index in the plan for which each way into a nested agent was taken.
    entered: BTreeSet<(usize, usize, String)>,
}

impl Improviser for Follower<'_> {
    fn reply(&mut self, now: Moment<'_, '_>, tools: &[ToolSpec<'_>], asked: Option<&ServedRequest>) -> ModelReply {
        let turn = now.conversation.turns_played() as usize - 1;
        let call = self.planned_call(turn, tools).or_else(|| self.answering_call(tools, asked?));
        let reply = match call {
            Some(call) => ModelReply { calls: vec![call], ..ModelReply::default() },
            None => ModelReply { text: self.words(tools, asked), ..ModelReply::default() },
        };
        self.turns[turn].steps.push(match reply.calls.first() {
            Some(call) => StepDraft::Call { tool: call.name.clone(), arguments: (*call.arguments).clone() },
            None => StepDraft::Say(reply.text.clone()),
        });
        reply
    }
}

impl Follower<'_> {
    fn planned_call(&mut self, turn: usize, tools: &[ToolSpec<'_>]) -> Option<ToolCall> {
        let (own, plan) = (&self.turns[turn], &self.route.plan);
        let has_advanced = own.advance.is_some() && own.steps.is_empty();
        self.next += usize::from(has_advanced && matches!(plan.get(self.next), Some(Planned::Advance(_))));
        let made = own.steps.iter().filter(|step| matches!(step, StepDraft::Call { .. })).count();
        let is_lingering = self.route.lingers && turn + 1 == self.turns.len();
        let Planned::Call(call, via) = plan.get(self.next).filter(|_| made < CALLS_IN_A_TURN && !is_lingering)? else {
            return None;
        };
        if tools.iter().any(|tool| tool.name == call.name) {
            self.next += 1;
            return Some(ToolCall::clone(call));
        }
        let way_in = tools.iter().find(|tool| via.iter().any(|name| *name == tool.name))?;
        self.entered.insert((turn, self.next, way_in.name.to_string())).then(|| self.call_of(way_in))
    }

    /// Some frameworks take a structured answer as a call, and allow no words.
    fn answering_call(&mut self, tools: &[ToolSpec<'_>], asked: &ServedRequest) -> Option<ToolCall> {
        let choice = asked.tool_choice.as_deref().filter(|choice| !["auto", "none"].contains(choice));
        let is_an_answer = |tool: &&ToolSpec<'_>| match choice {
            Some("required" | "any") => !self.guide.own_tools.contains(&*tool.name),
            Some(name) => tool.name == name && !self.guide.own_tools.contains(name),
            None => tool.name == "set_model_response",
        };
        let tool = tools.iter().find(is_an_answer)?;
        self.has_choices = true;
        Some(self.call_of(tool))
    }

    fn call_of(&self, tool: &ToolSpec<'_>) -> ToolCall {
        ToolCall {
            name: tool.name.to_string(),
            arguments: sample(&tool.parameters, self.variant).into(),
            ..ToolCall::default()
        }
    }

    /// An agent may route by a word of its model, which is often the name of a state.
    fn words(&mut self, tools: &[ToolSpec<'_>], asked: Option<&ServedRequest>) -> String {
        if let Some(schema) = asked.and_then(|asked| wanted_schema(&asked.body)) {
            self.has_choices = true;
            return runthrough_results::json::compact(&sample(schema, self.variant));
        }
        let states = self.guide.suite.workflow.as_ref().map_or(&[][..], |workflow| workflow.states());
        let may_route = tools.is_empty() && self.next < self.route.plan.len() && states.len() > 1;
        self.has_choices |= may_route;
        let state = states.get(self.variant).filter(|_| may_route && self.variant > 0);
        state.map_or(ScriptedStep::PLACEHOLDER, |state| &state.name).to_owned()
    }
}
