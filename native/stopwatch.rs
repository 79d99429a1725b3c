//! The reading of time that stops a runaway script.

use std::cell::Cell;
use std::time::{Duration, Instant};

/// Scripts ask often, and each reading of processor time is a system call.
const READ_EVERY: Duration = Duration::from_millis(5);

/// Roughly the milliseconds that this thread has worked.
pub fn thread_milliseconds() -> u64 {
    thread_local! {
        static LATEST: Cell<Option<(Instant, u64)>> = const { Cell::new(None) };
    }
    match LATEST.get() {
        Some((read_at, milliseconds)) if read_at.elapsed() < READ_EVERY => milliseconds,
        _ => {
            let milliseconds = worked().as_millis() as u64;
            LATEST.set(Some((Instant::now(), milliseconds)));
            milliseconds
        }
    }
}

#[cfg(unix)]
fn worked() -> Duration {
    rustix::time::clock_gettime(rustix::time::ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

/// Elsewhere the time that has passed stands in for it.
#[cfg(not(unix))]
fn worked() -> Duration {
    static START: std::sync::LazyLock<Instant> = std::sync::LazyLock::new(Instant::now);
    START.elapsed()
}
