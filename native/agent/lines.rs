//! An agent's process, speaking JSON lines. Threads serve its pipes, so that none of them can block a run.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Sender, SyncSender};

use runthrough_engine::lang::limits;
use runthrough_results::json;
use serde_json::Value;

use super::Signal;
use crate::child::Process;

pub struct Lines {
    // Dropped first, which closes the process's input.
    input: Option<Sender<String>>,
    pub process: Process,
}

impl Lines {
    pub fn start(command: Command, signals: SyncSender<Signal>) -> Result<Self, String> {
        let (process, mut stdin, stdout) = Process::start(command)?;
        let (input, lines) = mpsc::channel::<String>();
        std::thread::spawn(move || lines.iter().try_for_each(|line| stdin.write_all(line.as_bytes())));
        std::thread::spawn(move || read_answers(stdout, &signals));
        Ok(Self { input: Some(input), process })
    }

    pub fn send(&self, line: &Value) {
        // If the process is gone, its closed output says so.
        self.input.iter().for_each(|input| drop(input.send(json::compact(line) + "\n")));
    }

    pub fn finish(&mut self) -> Option<ExitStatus> {
        self.input = None;
        self.process.finish()
    }
}

fn read_answers(output: impl Read, signals: &SyncSender<Signal>) {
    let mut output = BufReader::new(output);
    loop {
        let mut line = Vec::new();
        let signal = match output.by_ref().take(limits::ANSWER_BYTES as u64 + 1).read_until(b'\n', &mut line) {
            Ok(0) | Err(_) => Signal::Closed,
            Ok(length) if length > limits::ANSWER_BYTES => {
                Signal::Fault(format!("gave an answer over the limit of {} MiB", limits::ANSWER_BYTES >> 20))
            }
            Ok(_) if line.trim_ascii().is_empty() => continue,
            Ok(_) => String::from_utf8(line).map_or_else(
                |_| Signal::Fault("gave a garbled answer, which is not UTF-8".to_owned()),
                |line| Signal::Line(line.trim().to_owned()),
            ),
        };
        let is_last = !matches!(signal, Signal::Line(_));
        let _ = signals.send(signal);
        if is_last {
            return;
        }
    }
}
