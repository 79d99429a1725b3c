//! Handing a process on to another session, which must find nothing of the last one.

use std::time::{Duration, Instant};

use super::{Driver, Peer, Signal, unasked};
use crate::child::GRACE;

const LONGEST_PAUSE: Duration = Duration::from_millis(5);

/// An error says what the process did wrong after its last answer, and follows the words "the agent".
impl Driver {
    /// Whether its session has left it fit for another, as far as can be told yet.
    pub fn may_be_kept(&mut self) -> bool {
        self.has_ended_well() && self.held.is_empty() && self.folders[0].is_empty()
    }

    fn has_ended_well(&mut self) -> bool {
        self.is_reused
            && self.is_between_turns
            && self.peer.as_mut().and_then(Peer::lines).is_some_and(|lines| lines.process.is_running())
    }

    /// Waits until the process reads its input again. Gives false if it cannot serve another session.
    pub fn begin_another_session(&mut self) -> Result<bool, String> {
        let Some(lines) = self.peer.as_mut().and_then(Peer::lines) else { return Ok(false) };
        lines.begin_line();
        let (deadline, mut pause) = (Instant::now() + self.timeout, Duration::from_micros(20));
        loop {
            let has_caught_up = lines.has_caught_up();
            match self.signals.recv_timeout(if has_caught_up { Duration::ZERO } else { pause }) {
                Ok(Signal::Line(line)) => return Err(unasked(&line)),
                Ok(_) => return Ok(false),
                Err(_) if has_caught_up => break,
                Err(_) if Instant::now() > deadline => return Ok(false),
                Err(_) => pause = (pause * 2).min(LONGEST_PAUSE),
            }
        }
        lines.process.forget_log();
        self.earlier.begin_session();
        Ok(self.may_be_kept())
    }

    /// Lets a process end that was meant to serve more sessions. One that is not reused has done so in its own run.
    pub fn dismiss(mut self) -> Result<(), String> {
        if !self.is_reused || !self.is_between_turns {
            return Ok(());
        }
        self.peer.as_mut().map(Peer::finish);
        loop {
            match self.signals.recv_timeout(GRACE) {
                Ok(Signal::Line(line)) => return Err(unasked(&line)),
                Ok(Signal::Asks(..)) => {}
                _ => return Ok(()),
            }
        }
    }
}
