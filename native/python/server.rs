//! Requests to the process that has imported the agent.

use std::io::{BufRead, BufReader, Write};
use std::process::ChildStdin;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use runthrough_engine::lang::outside_json;
use runthrough_engine::spec::python::Problem;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::launch::Launcher;
use crate::child::{Process, Scratch};
use crate::environment::Environment;

/// A framework's first import may compile it, which a `timeout` that suits a turn does not allow for.
const LEAST_PATIENCE: Duration = Duration::from_secs(120);

/// It answers one request at a time.
pub struct Server {
    // Dropped in this order: its input, so that it ends, and then the folder that it uses.
    link: Mutex<Link>,
    pub scratch: Scratch,
    environment: Environment,
    patience: Duration,
}

struct Link {
    input: ChildStdin,
    answers: Receiver<String>,
    process: Process,
}

impl Server {
    pub fn start(launcher: &Launcher, environment: Environment) -> Result<Self, Problem> {
        let scratch = Scratch::within(launcher.sandbox.as_ref().map(super::Sandbox::folder))
            .map_err(|reason| Problem::new("python", reason))?;
        let command = launcher.command(scratch.path(), true, &environment);
        let command = command.map_err(|reason| Problem::new("env", reason))?;
        let (process, input, output) = Process::start(command).map_err(|reason| Problem {
            detail: Some("`agent.interpreter` names the Python that has the agent's packages".to_owned()),
            ..Problem::new("interpreter", reason)
        })?;
        let (sender, answers) = mpsc::channel();
        std::thread::spawn(move || {
            // The interpreter's own start, such as a `sitecustomize`, may print before our side takes the stream.
            let lines = BufReader::new(output).lines().map_while(Result::ok);
            lines.filter(|line| line.starts_with('{')).try_for_each(|line| sender.send(line))
        });
        let patience = Duration::from_millis(launcher.import.timeout_ms).max(LEAST_PATIENCE);
        Ok(Self { link: Mutex::new(Link { input, answers, process }), scratch, environment, patience })
    }

    pub fn ask<T: DeserializeOwned>(&self, request: &Value) -> Result<T, Problem> {
        let mut link = lock(&self.link);
        // If the process is gone, its closed output says so.
        let _ = link.input.write_all(format!("{request}\n").as_bytes());
        let line = link.answers.recv_timeout(self.patience).map_err(|error| {
            let what = match error {
                RecvTimeoutError::Timeout => format!("gave no answer within {:?}", self.patience),
                RecvTimeoutError::Disconnected => link.process.describe_end(),
            };
            let log = link.process.stop_and_read_log(&self.environment);
            let detail = (!log.is_empty()).then(|| format!("its standard error ends:\n{log}"));
            Problem { detail, ..Problem::new("python", format!("the process that imports the agent {what}")) }
        })?;
        let garbled = |error| Problem::new("python", format!("the process that imports the agent is garbled: {error}"));
        let answer = outside_json::read(&line).map_err(garbled)?;
        if let Some(problem) = answer.get("problem") {
            let problem = Problem::deserialize(problem).map_err(garbled)?;
            let scrub = |text: &str| self.environment.scrub(text);
            let (message, detail) = (scrub(&problem.message), problem.detail.as_deref().map(scrub));
            return Err(Problem { message, detail, ..problem });
        }
        T::deserialize(answer).map_err(garbled)
    }
}

#[cfg(target_os = "linux")]
pub fn describe(problem: Problem) -> String {
    [Some(problem.message), problem.detail].into_iter().flatten().collect::<Vec<_>>().join("; ")
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it is held")
}
