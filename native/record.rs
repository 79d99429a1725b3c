//! Makes and saves one recording, for the command and the harness alike.

use std::path::PathBuf;
use std::sync::Arc;

use runthrough_engine::drivers::{Job, Texts};
use runthrough_engine::spec::{Provider, Scenario, Target};
use runthrough_engine::wire::recording::Recording;
use runthrough_results::{Run, Verdict};

use crate::discover::Loaded;
use crate::disk::replace;
use crate::host::Machine;

pub struct Take {
    /// The live run; or its replay, if only that went wrong.
    pub run: Run,
    /// If there was a recording to save, how that went.
    pub file: Option<Result<PathBuf, String>>,
}

/// Plays a scenario live, proves that its recording replays, and saves it at once, so that an interruption loses no
/// finished one.
pub fn record(
    loaded: &Loaded,
    scenario: &Arc<Scenario>,
    provider: &Arc<Provider>,
    machine: &Machine,
    texts: &Texts,
) -> Take {
    let job = Job { requires_live: true, record: true, ..Job::new(scenario, Target::Provider(provider.clone())) };
    let played = machine.play(loaded, &job, texts);
    let Some(recording) = played.recording else { return Take { run: played.run, file: None } };
    let target = Target::Replay(provider.clone(), recording.reread().map(Arc::new));
    let replayed = machine.play(loaded, &Job::new(scenario, target), texts).run;
    if replayed.verdict != Verdict::Passed {
        return Take { run: replayed, file: None };
    }
    let path = loaded.root.join(Recording::path(&recording.scenario, &recording.provider));
    Take { run: played.run, file: Some(replace(&path, recording.to_json().as_bytes()).map(|()| path)) }
}
