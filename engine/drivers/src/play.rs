//! The loop around a session, from its first turn to its closing assertions.

use crate::Improviser;
use runthrough_lang::text::digest;
use runthrough_results::{Code, Run, Source, Verdict};
use runthrough_session::{Decided, Extent, Flow, Session, Stop, Witness};
use runthrough_spec::{Persona, Snapshot, Speaker, Suite, Target};
use runthrough_wire::recording::Recording;

use crate::agent::OutsideAgent;
use crate::transcript::Transcript;
use crate::{Heard, Host, Job, Model, Offline, Services, Texts, model_for, obstacle, persona};

/// A finished job.
pub struct Played {
    pub run: Run,
    /// What a job that records heard, if it passed.
    pub recording: Option<Recording>,
    /// It was replayed, and its recording is missing or out of date.
    pub stale: bool,
    /// The new snapshot of its prompts, if one is wanted and the run passed.
    pub snapshot: Option<String>,
}

/// What a turn begins with.
pub(crate) enum Opening {
    User { text: String, persona: Option<String> },
    Decisions(Vec<Decided>),
    Nothing,
}

/// Plays a job to its end. Whatever happens, the run has a verdict and keeps its trace.
pub fn play(suite: &Suite, job: &Job, texts: &Texts, host: &mut dyn Host) -> Played {
    let Some(log) = &job.scenario.log else { return play_with(suite, job, texts, host, &mut *model_for(job)) };
    match job.scenario.with_log_opened(log) {
        Ok(opened) => play(suite, &Job { scenario: opened.into(), ..job.clone() }, texts, host),
        Err(unreadable) => {
            play_unless(Err((*unreadable).into()), suite, Services::new(suite, job, texts, host), &mut *model_for(job))
        }
    }
}

/// Plays one job with no network.
pub fn play_offline(suite: &Suite, job: &Job, texts: &Texts) -> Played {
    play(suite, job, texts, &mut Offline)
}

/// As [`play`], with another model in place of the job's own.
pub fn play_with<'a>(
    suite: &'a Suite,
    job: &'a Job,
    texts: &Texts,
    host: &mut dyn Host,
    model: &mut dyn Model<'a>,
) -> Played {
    play_unless(obstacle::find(suite, job, host), suite, Services::new(suite, job, texts, host), model)
}

/// As [`play`], for a scripted job whose steps are made up as it goes.
pub fn play_improvised<'h>(
    suite: &Suite,
    job: &Job,
    texts: &'h Texts,
    host: &'h mut dyn Host,
    improviser: &'h mut dyn Improviser,
) -> Played {
    let obstacle = obstacle::find(suite, job, host);
    let mut services = Services::new(suite, job, texts, host);
    services.improviser = Some(improviser);
    play_unless(obstacle, suite, services, &mut crate::improvise::Improvising)
}

/// `obstacle` is a reason to skip the run, or an error that keeps it from starting.
fn play_unless<'a>(
    obstacle: Flow<Option<String>>,
    suite: &'a Suite,
    services: Services<'a, '_>,
    model: &mut dyn Model<'a>,
) -> Played {
    let job = services.job;
    // The source is left out, so that an agent that shows its model the id replays as it was recorded.
    let id = digest(&format!("{}/{}/{}/{}", suite.name, job.scenario.id, job.target.provider_id(), job.trial));
    let mut player = Player {
        job,
        session: Session::new(job.setting(suite), format!("session-{id}")),
        services,
        model,
        agent: suite.agent.as_deref().map(OutsideAgent::new),
        transcript: Transcript::new(&job.scenario, suite.workflow.as_ref()),
    };
    let skip_reason = match obstacle {
        Ok(None) => player.play(),
        Ok(skip_reason) => skip_reason,
        Err(stop) => {
            player.session.record_stop(stop);
            None
        }
    };
    player.finish(suite, skip_reason)
}

struct Player<'a, 'h, 'p> {
    job: &'a Job,
    session: Session<'a>,
    services: Services<'a, 'h>,
    model: &'p mut dyn Model<'a>,
    agent: Option<OutsideAgent<'a>>,
    transcript: Transcript,
}

impl<'a> Player<'a, '_, '_> {
    fn is_red(&self) -> bool {
        self.session.conversation().verdict().is_red()
    }

    /// Returns the reason if the run turns out to be a skip.
    fn play(&mut self) -> Option<String> {
        let mut extent = self.play_turns();
        self.session.end_turns();
        if !self.is_red()
            && let Err(stop) = self.end_run()
        {
            extent = self.record(stop, extent);
        }
        self.session.check_closing(extent, &mut self.services)
    }

    fn record(&mut self, stop: Stop, otherwise: Extent) -> Extent {
        let extent = if stop.cut_short { Extent::CutShort } else { otherwise };
        self.session.record_stop(stop);
        extent
    }

    fn play_turns(&mut self) -> Extent {
        if self.job.target.is_transcript() {
            self.session.be_observed_by(Witness::Log);
        } else if let Some(agent) = &self.session.now().setting.suite.agent {
            self.session.be_observed_by(crate::agent::witness(agent));
        }
        if !self.job.target.is_transcript()
            && let Err(stop) = crate::mcp::connect(&mut self.session, &mut self.services)
        {
            return self.record(stop, Extent::Part);
        }
        let turns = &self.job.scenario.turns;
        for (index, turn) in turns.iter().enumerate() {
            if let Err(stop) = self.play_turn(index, &turn.speaker) {
                return self.record(stop, Extent::Part);
            }
            // What a log holds has happened, whatever went wrong before.
            if self.is_red() && !self.job.target.is_transcript() {
                let has_more = index + 1 < turns.len() || matches!(turn.speaker, Speaker::Persona(_));
                return if has_more { Extent::Part } else { Extent::Whole };
            }
        }
        if !self.job.target.is_transcript() {
            crate::mcp::note_unlisted(&mut self.session, &self.services);
        }
        Extent::Whole
    }

    fn play_turn(&mut self, index: usize, speaker: &'a Speaker) -> Flow {
        match speaker {
            Speaker::User(template) => {
                self.session.begin_turn(index)?;
                let earliest = self.session.conversation().waiting().next().cloned();
                if let Some((call, improviser)) = earliest.zip(self.services.improviser.as_mut())
                    && let Some(approves) = improviser.decide(self.session.now())
                {
                    return self.answer_and_check(Opening::Decisions(vec![Decided {
                        call,
                        approves,
                        arguments: None,
                    }]));
                }
                let mut text = template.render(&self.session.now().scope())?.into_owned();
                for (name, value) in self.job.variant() {
                    text = text.replace(&format!("{{{name}}}"), value);
                }
                self.answer_and_check(Opening::User { text, persona: None })
            }
            Speaker::Nobody => {
                self.session.begin_turn(index)?;
                self.answer_and_check(Opening::Nothing)
            }
            Speaker::Reviewer(decisions) => {
                self.session.begin_turn(index)?;
                self.answer_and_check(Opening::Decisions(self.session.decide(decisions)?))
            }
            Speaker::Persona(persona) => self.play_persona(index, persona),
            Speaker::Transcript(entries) => {
                self.session.begin_turn(index)?;
                let played = self.transcript.take_turn(&mut self.session, entries);
                self.session.check_turn(played, &mut self.services)
            }
        }
    }

    fn play_persona(&mut self, index: usize, persona: &'a Persona) -> Flow {
        for number in 1..=persona.max_turns {
            self.session.begin_turn(index)?;
            let Some(message) = persona::next_message(&mut self.session, &mut self.services, persona, number)? else {
                self.session.take_back_turn();
                break;
            };
            self.answer_and_check(Opening::User { text: message.text, persona: Some(persona.id.clone()) })?;
            if message.is_last || self.is_red() {
                break;
            }
        }
        Ok(())
    }

    fn answer_and_check(&mut self, opening: Opening) -> Flow {
        let answered = match &mut self.agent {
            Some(agent) => agent.take_turn(&mut self.session, &mut self.services, opening),
            None => self.answer(opening),
        };
        self.session.check_turn(answered, &mut self.services)
    }

    fn answer(&mut self, opening: Opening) -> Flow {
        match opening {
            Opening::User { text, persona } => self.session.hear_user(text, persona, &mut self.services)?,
            Opening::Decisions(decisions) => self.session.hear_reviewer(decisions, &mut self.services)?,
            Opening::Nothing => self.session.hear_nothing(&mut self.services)?,
        }
        if self.session.conversation().awaits_model()
            && let Some(composition) = self.session.now().state().and_then(|state| state.composition.as_deref())
        {
            crate::composition::run(&mut self.session, &mut self.services, composition)?;
        }
        while let Some(request) = self.session.request()? {
            let Heard { reply, origin } = self.model.reply(&mut self.session, &request, &mut self.services)?;
            self.services.keep_text(&request.prompt_id, &request.prompt);
            self.session.apply_reply(&request, reply, origin, &mut self.services)?;
        }
        self.model.end_turn(&mut self.session)
    }

    fn end_run(&mut self) -> Flow {
        self.model.end_run(&mut self.session);
        if let Some(agent) = &mut self.agent {
            agent.dismiss(&mut self.session, &mut self.services)?;
        }
        let scenario = &self.job.scenario;
        if self.job.target.is_transcript() {
            self.session.expect_held_to_workflow(&scenario.span)?;
        }
        if self.job.source == Source::Replayed && scenario.variants() > 1 {
            let message = "a recording holds only the first variant of these perturbations; --live runs them all";
            self.session.warn(Code::NeverRuns, message.to_owned(), &scenario.span);
        }
        self.services.expect_recording_played_out()
    }

    fn finish(self, suite: &Suite, skip_reason: Option<String>) -> Played {
        let Self { job, session, services, agent, .. } = self;
        let (scenario, record) = (&job.scenario, session.finish());
        let wants_snapshot = record.verdict == Verdict::Passed && matches!(scenario.snapshot, Some(Snapshot::Wanted));
        let snapshot = agent.filter(|_| wants_snapshot).and_then(|agent| agent.prompts(&services));
        let (tape, usage, host) = services.finish();
        let stale = tape.is_stale() || matches!(job.target, Target::Replay(_, Err(_)));
        let recording = if record.verdict == Verdict::Passed { tape.into_recording(suite, job) } else { None };
        let variant: Vec<String> = job.variant().iter().map(|(name, value)| format!("{name}={value}")).collect();
        let mut run = Run {
            pack: suite.name.clone(),
            scenario: scenario.id.clone(),
            provider: job.target.provider_id().to_owned(),
            source: job.source,
            trial: job.trial,
            verdict: record.verdict,
            skip_reason,
            description: scenario.description.clone(),
            tags: scenario.tags.clone(),
            variant: (!variant.is_empty()).then(|| variant.join(", ")),
            min_pass_rate: job.min_pass_rate,
            trial_of: scenario.trial_of.clone(),
            at: Some(scenario.span.location()),
            start: record.start,
            initial_store: record.initial_store,
            initial_store_files: record.saved.store_files.clone(),
            events: record.events,
            session: record.saved,
            usage,
            warnings: record.warnings,
            allowed: record.allowed,
            doubts: record.doubts,
            breaches: record.breaches,
            turn_lines: (scenario
                .turns
                .iter()
                .take_while(|turn| turn.span.file.path == scenario.span.file.path && !job.target.is_transcript()))
            .map(|turn| turn.span.position.line)
            .collect(),
            is_smoke_test: !scenario.is_adversarial
                && scenario.invariants.is_empty()
                && scenario.assertions().next().is_none(),
        };
        // Only now, so that the checks saw what was really said.
        if host.secrets().any() {
            run.mask(&|text| host.secrets().mask(text));
        }
        Played { run, recording, stale, snapshot }
    }
}
