//! The other end of an agent's JSON lines: a process of its own, or a fork of one that has imported a Python agent.

use std::path::Path;
use std::process::ExitStatus;
use std::sync::mpsc::SyncSender;

use runthrough_engine::drivers::Serves;
use runthrough_engine::spec::python::PythonAgent;
use serde_json::Value;

use super::Signal;
use super::lines::Lines;
use crate::environment::Environment;
use crate::python::{Started, Warm};

pub enum Peer {
    Process(Lines),
    #[cfg(target_os = "linux")]
    Fork(crate::python::Fork),
}

impl Peer {
    /// `endpoint` is the address of the run's model, if that is served.
    pub fn of_python(
        agent: &PythonAgent,
        (scratch, endpoint): (&Path, Option<&str>),
        serves: Serves,
        environment: &Environment,
        signals: SyncSender<Signal>,
    ) -> Result<Self, String> {
        match Warm::of(agent).ok_or("it was not imported")?.start_run(scratch, endpoint, serves.clock, environment)? {
            #[cfg(target_os = "linux")]
            Started::Fork(fork, answers) => {
                std::thread::spawn(move || super::lines::read_answers(answers, &signals));
                Ok(Self::Fork(fork))
            }
            Started::New(command, setup) => {
                let mut lines = Lines::start(*command, signals)?;
                lines.send(&setup);
                Ok(Self::Process(lines))
            }
        }
    }

    /// Only a process of its own is ever reused.
    pub fn lines(&mut self) -> Option<&mut Lines> {
        match self {
            Self::Process(lines) => Some(lines),
            #[cfg(target_os = "linux")]
            Self::Fork(_) => None,
        }
    }

    pub fn send(&mut self, line: &Value) {
        match self {
            Self::Process(lines) => lines.send(line),
            #[cfg(target_os = "linux")]
            Self::Fork(fork) => fork.send(line),
        }
    }

    /// Returns its status, if it ended by itself.
    pub fn finish(&mut self) -> Option<ExitStatus> {
        match self {
            Self::Process(lines) => lines.finish(),
            #[cfg(target_os = "linux")]
            Self::Fork(fork) => fork.end().and(None),
        }
    }

    pub fn describe_end(&mut self) -> String {
        match self {
            Self::Process(lines) => lines.process.describe_end(),
            #[cfg(target_os = "linux")]
            Self::Fork(fork) => crate::child::describe_end(fork.end()),
        }
    }

    pub fn stop_and_read_log(&mut self, environment: &Environment) -> String {
        match self {
            Self::Process(lines) => lines.process.stop_and_read_log(environment),
            #[cfg(target_os = "linux")]
            Self::Fork(fork) => fork.stop_and_read_log(environment),
        }
    }
}
