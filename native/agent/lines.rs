//! An agent's process, speaking JSON lines. Threads serve its pipes, so that none of them can block a run.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Sender, SyncSender};

use runthrough_engine::lang::limits;
use runthrough_results::json;
use serde_json::Value;

use super::Signal;
use super::idleness::Idleness;
use crate::child::Process;

pub struct Lines {
    // Dropped first, which closes the process's input.
    input: Option<Sender<Vec<u8>>>,
    pub process: Process,
    idleness: Idleness,
    /// How many bytes the process has been sent.
    sent: u64,
    /// The first byte of the next line is among them.
    has_begun_line: bool,
}

impl Lines {
    pub fn start(command: Command, signals: SyncSender<Signal>) -> Result<Self, String> {
        let no_pipes = |error| format!("it has no pipes: {error}");
        let (theirs, ours) = std::io::pipe().map_err(no_pipes)?;
        let (process, stdout) = Process::start_reading(command, theirs.try_clone().map_err(no_pipes)?.into())?;
        let (idleness, mut stdin, stdout) = Idleness::watch(theirs, ours, stdout).map_err(no_pipes)?;
        let (input, lines) = mpsc::channel::<Vec<u8>>();
        std::thread::spawn(move || lines.iter().try_for_each(|line| stdin.write_all(&line)));
        std::thread::spawn(move || read_answers(stdout, &signals));
        Ok(Self { input: Some(input), process, idleness, sent: 0, has_begun_line: false })
    }

    /// The line is an object.
    pub fn send(&mut self, line: &Value) {
        let (text, begun) = (json::compact(line) + "\n", std::mem::take(&mut self.has_begun_line));
        self.write(&text.as_bytes()[usize::from(begun)..]);
    }

    /// Sends the brace with which every line starts. A process that takes it in has finished with the lines before.
    pub fn begin_line(&mut self) {
        self.has_begun_line = true;
        self.write(b"{");
    }

    /// Whether the process has taken in all that it was sent, and all that it has written is among the signals.
    pub fn has_caught_up(&self) -> bool {
        self.idleness.has_caught_up(self.sent)
    }

    fn write(&mut self, bytes: &[u8]) {
        self.sent += bytes.len() as u64;
        // If the process is gone, its closed output says so.
        self.input.iter().for_each(|input| drop(input.send(bytes.to_vec())));
    }

    pub fn finish(&mut self) -> Option<ExitStatus> {
        self.input = None;
        self.process.finish()
    }
}

pub(super) fn read_answers(output: impl Read, signals: &SyncSender<Signal>) {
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
