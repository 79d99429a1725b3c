//! Plays one job on a platform, and records it if that is asked for.

use std::sync::Arc;

use runthrough_drivers::{self as drivers, Job, Played, Texts};
use runthrough_results::{Check, Code, Detail, Run, Verdict};
use runthrough_spec::{Provider, Target};
use runthrough_wire::recording::Recording;

use super::{Loaded, Platform};

/// A finished job.
pub struct Take {
    pub run: Run,
    pub seconds: f64,
    /// If it was to be recorded or to make a snapshot, and passed.
    pub recorded: Option<Recorded>,
}

pub enum Recorded {
    /// In the file with this path.
    Saved(String),
    /// For this reason.
    Unsaved(String),
    /// The run is then that of the replay.
    DoesNotReplay,
}

pub(super) struct Stage<'a, P: Platform> {
    pub platform: &'a P,
    pub loaded: &'a Loaded<P::Root>,
    pub texts: &'a Texts,
}

impl<P: Platform> Stage<'_, P> {
    pub fn take(&self, job: &Job, records_stale: bool) -> Take {
        let started = self.platform.seconds();
        let (run, recorded) = match &job.target {
            Target::Provider(provider) if job.record => {
                let (run, recorded) = self.record(job, provider);
                // The plan may also hold the replay of the old recording.
                (Run { source: job.source, ..run }, recorded)
            }
            Target::Replay(provider, _) if records_stale => match self.play(job) {
                Played { stale: true, .. } => self.record(job, provider),
                played => (played.run, None),
            },
            _ => {
                let Played { run, snapshot, .. } = self.play(job);
                (run, snapshot.map(|text| self.save(&job.scenario.snapshot_path(), &text)))
            }
        };
        Take { run, seconds: self.platform.seconds() - started, recorded }
    }

    pub fn play(&self, job: &Job) -> Played {
        let (suite, mut host) = (&self.loaded.suite, self.platform.host(&self.loaded.root));
        if suite.agent.is_some() {
            // An agent can read keys that this run does not use, and looking them up marks them as secrets.
            let providers = job.scenario.live_providers.iter().chain(suite.judges.iter().map(|(_, judge)| judge));
            for endpoint in providers.filter_map(|provider| provider.endpoint()) {
                host.network().why_unusable(endpoint);
            }
        }
        drivers::play(suite, job, self.texts, &mut *host)
    }

    /// Plays the scenario live, proves that its recording replays, and saves it at once, so that an interruption loses
    /// no finished one.
    fn record(&self, job: &Job, provider: &Arc<Provider>) -> (Run, Option<Recorded>) {
        let live = Job::new(&job.scenario, Target::Provider(provider.clone()));
        let played = self.play(&Job { requires_live: true, record: true, ..live });
        let Some(recording) = played.recording else { return (played.run, None) };
        let target = Target::Replay(provider.clone(), recording.reread().map(Arc::new));
        let replayed = self.play(&Job::new(&job.scenario, target)).run;
        if replayed.verdict != Verdict::Passed {
            return (replayed, Some(Recorded::DoesNotReplay));
        }
        let path = Recording::path(&recording.scenario, &recording.provider);
        (played.run, Some(self.save(&path, &recording.to_json())))
    }

    fn save(&self, path: &str, text: &str) -> Recorded {
        self.platform.save(&self.loaded.root, path, text).map_or_else(Recorded::Unsaved, Recorded::Saved)
    }
}

impl Take {
    /// What went wrong with its recording, if the run itself does not show it.
    pub fn problem(&self) -> Option<String> {
        match self.recorded.as_ref()? {
            Recorded::Saved(_) => None,
            Recorded::Unsaved(reason) => Some(reason.clone()),
            Recorded::DoesNotReplay => Some(format!(
                "`{}` passed live, but its new recording does not replay; a request may hold a changing value that \
                 `recordings.volatile` should list, or a check or a script may depend on a value that \
                 `recordings.redact` hides",
                self.run.scenario
            )),
        }
    }
}

/// Ends the suite's waiting processes. What a reused agent did between runs belongs to no run, so it is told as a check.
pub(super) fn dismiss<P: Platform>(platform: &P, loaded: &Loaded<P::Root>) -> Option<Check> {
    let fault = platform.dismiss(&loaded.root).into_iter().min()?;
    let hint = "the run before it did not see that answer, so its verdict is not to be trusted; without `reuse`, the \
                run that is at fault is the one that fails";
    Some(Check {
        pack: loaded.suite.name.clone(),
        name: "agent.reuse".to_owned(),
        verdict: Verdict::Error,
        call: String::new(),
        allowed: Vec::new(),
        detail: Detail {
            code: Code::AgentFault,
            message: Some(format!("the agent {fault}")),
            at: loaded.suite.agent.as_ref().map(|agent| agent.span.location()),
            hint: Some(hint.to_owned()),
            ..Detail::default()
        },
        result: Default::default(),
        absent_keys: Vec::new(),
    })
}
