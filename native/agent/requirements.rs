//! The outcome of each pack's `requires` command, which runs once.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use runthrough_engine::spec::{Agent, Transport};

use crate::child::{self, Process};
use crate::environment::Environment;

#[derive(Default)]
pub struct Requirements(Mutex<BTreeMap<Probe, Option<String>>>);

/// A folder, and the command to run in it.
type Probe = (PathBuf, Vec<String>);

impl Requirements {
    pub fn unmet(&self, agent: &Agent, environment: &Environment) -> Option<String> {
        let probe = || {
            let variables =
                if let Transport::Command { variables, .. } = &agent.transport { &variables[..] } else { &[] };
            // Only the variables that mean something outside a run.
            let known: Vec<_> =
                variables.iter().filter(|(_, value)| environment.expand(value, &[], false).is_ok()).cloned().collect();
            let (process, input, mut output) =
                Process::start(child::command(&agent.requires, &known, &[], environment)?)?;
            drop(input);
            std::thread::spawn(move || std::io::copy(&mut output, &mut std::io::sink()));
            process.succeeds_within(Duration::from_millis(agent.timeout_ms), environment)
        };
        let mut known = self.0.lock().expect("nothing panics while it is held");
        let key = (!agent.requires.is_empty()).then(|| (environment.folder.clone(), agent.requires.clone()))?;
        known.entry(key).or_insert_with(|| probe().err().map(|reason| environment.scrub(&reason))).clone()
    }
}
