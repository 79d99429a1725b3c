//! One run, from its first state to its closing assertions. The other files of this module add its parts.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runthrough_results::{Diagnostic, Event, EventKind, Run, Session, Severity, Source, Status, Usage, Verdict};

use super::mock::MockCursor;
use super::stop::{Flow, Stop};
use super::{Host, Job, Played, Texts};
use crate::model::{Prompt, ProviderKind, Scenario, Speaker, State, Suite, Target, Turn};
use crate::replay::Tape;
use crate::source::Span;
use crate::template::Scope;
use crate::text::digest;
use crate::trace::{Mark, Trace};

pub(super) struct Conversation<'a, H> {
    pub suite: &'a Suite,
    pub job: &'a Job,
    pub scenario: &'a Scenario,
    pub host: &'a mut H,
    pub texts: &'a Texts,
    /// The ids that this run has already added to `texts`.
    pub known_texts: BTreeSet<String>,
    pub session: Session,
    pub trace: Trace,
    pub start: Mark,
    pub turn: TurnState<'a>,
    /// `None` outside any turn.
    pub turn_number: Option<u32>,
    pub turns_played: u32,
    pub verdict: Verdict,
    /// All that the agent, the judge and the persona used.
    pub usage: Usage,
    pub agent_usage: Usage,
    pub mock: MockCursor,
    pub tape: Tape<'a>,
    /// `None` while the engine itself is the agent.
    pub outside: Option<super::outside::Outside>,
    pub warnings: Vec<Diagnostic>,
}

/// What is counted within one turn.
#[derive(Default)]
pub(super) struct TurnState<'a> {
    pub script: Option<&'a Turn>,
    pub from: Mark,
    pub user_text: String,
    pub steps_taken: usize,
    /// An outside agent's calls to its model.
    pub agent_rounds: u32,
    pub identical_calls: BTreeMap<String, u32>,
    pub had_repeats: bool,
    /// Scripted calls that went wrong, by number. Each fails the run unless an assertion expects it.
    pub unexpected: Vec<(u32, Stop)>,
}

/// Plays a job to its end. Whatever happens, the run has a verdict and keeps its trace.
pub async fn play<H: Host>(suite: &Suite, job: &Job, texts: &Texts, host: &mut H) -> Played {
    let mut conversation = Conversation::new(suite, job, texts, host);
    let skip_reason = match conversation.obstacle() {
        Ok(None) => conversation.play().await,
        Ok(skip_reason) => skip_reason,
        Err(stop) => {
            conversation.record_stop(stop);
            None
        }
    };
    conversation.forget_unreported();
    conversation.finish(skip_reason)
}

/// Why a job would be skipped before it starts, such as a key that is not set.
pub fn skip_reason<H: Host>(suite: &Suite, job: &Job, host: &mut H) -> Option<String> {
    Conversation::new(suite, job, &Texts::default(), host).obstacle().ok().flatten()
}

impl<'a, H: Host> Conversation<'a, H> {
    fn new(suite: &'a Suite, job: &'a Job, texts: &'a Texts, host: &'a mut H) -> Self {
        let scenario = &*job.scenario;
        let session = scenario.resume.clone().map_or_else(|| first_session(suite, job), |saved| resumed(suite, saved));
        let store =
            if scenario.resume.is_some() { Arc::new(session.store.clone()) } else { scenario.world.store.clone() };
        let start = Mark { state: session.state.clone(), store, ..Mark::default() };
        Self {
            suite,
            job,
            scenario,
            host,
            texts,
            known_texts: BTreeSet::new(),
            session,
            trace: Trace::default(),
            turn: TurnState { from: start.clone(), ..TurnState::default() },
            start,
            turn_number: None,
            turns_played: 0,
            verdict: Verdict::Skipped,
            usage: Usage::default(),
            agent_usage: Usage::default(),
            mock: MockCursor::default(),
            outside: None,
            tape: Tape::for_job(job, &suite.masks),
            warnings: Vec::new(),
        }
    }

    /// A reason to skip the run, or an error that keeps it from starting.
    fn obstacle(&self) -> Flow<Option<String>> {
        let at = &self.scenario.span;
        if let Some((reason, at)) = &self.scenario.obstacle {
            return Err(Stop::broken(reason, at));
        }
        if let Target::Replay(_, Err(reason)) = &self.job.target {
            return Err(Stop::broken(reason, at).hint(self.how_to_record()));
        }
        let agent = self.suite.agent.as_ref().filter(|_| !self.job.target.is_transcript());
        if let Some(lack) = agent.and_then(|agent| self.host.agent_lacks(agent, self.job.source)) {
            let reason = format!("the agent cannot run here: {lack}");
            return if self.job.insist { Err(Stop::broken(reason, at)) } else { Ok(Some(reason)) };
        }
        let of_states = self
            .suite
            .workflow
            .iter()
            .flat_map(|workflow| &workflow.states)
            .filter_map(|state| state.provider.as_ref());
        let of_personas = self.scenario.turns.iter().filter_map(|turn| match &turn.speaker {
            Speaker::Persona(persona) => persona.provider.as_ref(),
            _ => None,
        });
        let providers = self.job.target.provider().into_iter().chain(of_states).chain(of_personas);
        for provider in providers.filter(|_| self.job.source == Source::Live) {
            if let ProviderKind::Unsupported(kind) = &provider.kind {
                return Err(Stop::broken(
                    format!("the provider `{}` needs {kind}, which Runthrough lacks", provider.id),
                    at,
                ));
            }
            if let Some(lack) = provider.endpoint().and_then(|endpoint| self.host.lacks(endpoint)) {
                let reason = format!("the provider `{}` cannot be used: {lack}", provider.id);
                return if self.job.insist { Err(Stop::broken(reason, at)) } else { Ok(Some(reason)) };
            }
        }
        Ok(None)
    }

    /// Returns the reason if the run turns out to be a skip.
    async fn play(&mut self) -> Option<String> {
        let scenario = self.scenario;
        let mut cut_short = false;
        for turn in &scenario.turns {
            let played = match &turn.speaker {
                Speaker::User(template) => self.play_user_turn(turn, template).await,
                Speaker::Persona(persona) => self.play_persona_turns(turn, persona).await,
                Speaker::Transcript(entries) => self.play_transcript_turn(turn, entries).await,
            };
            if let Err(stop) = played {
                cut_short = stop.cut_short;
                self.record_stop(stop);
            }
            if self.verdict.is_red() {
                break;
            }
        }
        self.turn_number = None;
        if !self.verdict.is_red() {
            self.warn_of_unused_mocks();
            if let Err(stop) = self.dismiss_agent().await.and_then(|()| self.expect_tape_played_out()) {
                cut_short = stop.cut_short;
                self.record_stop(stop);
            }
        }
        for assertion in &scenario.closing {
            if cut_short { self.skip(assertion, "the run did not finish") } else { self.evaluate(assertion).await }
        }
        match self.verdict {
            Verdict::Skipped if scenario.assertions().next().is_some() => {
                let no_judge = self.trace.events.iter().find_map(|event| match &event.kind {
                    EventKind::Assertion(result) if result.needed_judge => result.detail.message.as_ref(),
                    _ => None,
                });
                let cause = no_judge.map(|reason| format!(": {reason}")).unwrap_or_default();
                Some(format!("every check in it was skipped{cause}"))
            }
            _ => {
                self.verdict = self.verdict.max(Verdict::Passed);
                None
            }
        }
    }

    fn finish(mut self, skip_reason: Option<String>) -> Played {
        // Every run is kept until the reports are written.
        self.trace.events.shrink_to_fit();
        self.session.messages.shrink_to_fit();
        let Self { suite, job, scenario, .. } = self;
        let variant: Vec<String> = job.variant().iter().map(|(name, value)| format!("{name}={value}")).collect();
        let stale = self.tape.is_stale() || matches!(job.target, Target::Replay(_, Err(_)));
        let recording = self.tape.into_recording(suite, job).filter(|_| self.verdict == Verdict::Passed);
        let run = Run {
            pack: suite.name.clone(),
            scenario: scenario.id.clone(),
            provider: job.target.provider_id().to_owned(),
            source: job.source,
            trial: job.trial,
            verdict: self.verdict,
            skip_reason,
            description: scenario.description.clone(),
            tags: scenario.tags.clone(),
            variant: (!variant.is_empty()).then(|| variant.join(", ")),
            min_pass_rate: job.min_pass_rate,
            at: Some(scenario.span.location()),
            start: self.start.state,
            initial_store: Arc::unwrap_or_clone(self.start.store),
            events: self.trace.events,
            session: self.session,
            usage: self.usage,
            warnings: self.warnings,
        };
        Played { run, recording, stale }
    }

    pub fn emit(&mut self, kind: EventKind) {
        self.trace.push(Event { kind, turn: self.turn_number, state: self.session.state.clone() });
    }

    pub fn record_stop(&mut self, stop: Stop) {
        self.verdict = self.verdict.max(stop.verdict);
        self.emit(EventKind::Problem { verdict: stop.verdict, detail: stop.detail });
    }

    pub fn warn(&mut self, message: String, at: &Span) {
        let warning = at.diagnostic(Severity::Warning, message);
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn state(&self) -> Option<&'a State> {
        self.state_named(self.session.state.as_deref())
    }

    pub fn state_named(&self, name: Option<&str>) -> Option<&'a State> {
        self.suite.workflow.as_ref()?.state(name?)
    }

    /// The state whose guardrails and skill filter apply.
    pub fn settings_state(&self) -> Option<&'a State> {
        if self.suite.rules.settings_lag_a_turn {
            self.state_named(self.turn.from.state.as_deref())
        } else {
            self.state()
        }
    }

    pub fn prompt_of(&self, state: Option<&'a State>) -> Option<&'a Prompt> {
        state.map_or(&self.scenario.prompt, |state| &state.prompt).as_deref()
    }

    /// The line of the turn under way, or else of the scenario.
    pub fn here(&self) -> &'a Span {
        self.turn.script.map_or(&self.scenario.span, |turn| &turn.span)
    }

    pub fn scope(&self) -> Scope<'_> {
        let own_calls = self.trace.calls.iter().rev().filter(|call| !call.name.starts_with("workflow__"));
        Scope {
            store: &self.session.store,
            data: &self.scenario.world.data,
            now: self.session.now.as_deref(),
            last_result: own_calls.into_iter().find_map(|call| call.result.as_ref()),
            artifacts: &self.session.artifacts,
            context: &self.session.context,
            variables: &self.scenario.variables,
        }
    }

    /// The id under which a prompt is stored.
    pub fn intern(&mut self, text: &str) -> String {
        let id = digest(text);
        if !self.known_texts.contains(&id) {
            self.texts.add(&id, text);
            self.known_texts.insert(id.clone());
        }
        id
    }
}

/// One that was written by hand may leave out that a terminal state has completed it.
fn resumed(suite: &Suite, mut session: Session) -> Session {
    let state = suite.workflow.as_ref().zip(session.state.as_deref()).and_then(|(workflow, name)| workflow.state(name));
    if state.is_some_and(|state| state.terminal) {
        session.status = Status::Completed;
    }
    session
}

fn first_session(suite: &Suite, job: &Job) -> Session {
    let scenario = &job.scenario;
    let workflow = suite.workflow.as_ref();
    let state = workflow.and_then(|workflow| workflow.state(scenario.start.as_ref().unwrap_or(&workflow.entry)));
    Session {
        // The source is left out, so that an agent that shows its model the id replays as it was recorded.
        id: format!(
            "session-{}",
            digest(&format!("{}/{}/{}/{}", suite.name, scenario.id, job.target.provider_id(), job.trial))
        ),
        status: if state.is_some_and(|state| state.terminal) { Status::Completed } else { Status::Running },
        state: state.map(|state| state.name.clone()),
        store: (*scenario.world.store).clone(),
        now: scenario.world.clock.map(|time| time.to_string()),
        visits: state.iter().map(|state| (state.name.clone(), 1)).collect(),
        ..Session::default()
    }
}
