//! Cuts short all that this process waits for, for the Stop button of `runthrough ui`.

use std::pin::pin;
use std::sync::LazyLock;
use std::task::Poll;
use std::time::Duration;

use tokio::sync::watch;

use crate::runtime::runtime;

static IS_HALTED: LazyLock<watch::Sender<bool>> = LazyLock::new(|| watch::Sender::new(false));

/// Waits for the work, unless there is a halt.
pub fn block_on<T>(work: impl Future<Output = T>) -> Result<T, String> {
    let mut is_halted = IS_HALTED.subscribe();
    let (mut halt, mut work) = (pin!(is_halted.wait_for(|is_halted| *is_halted)), pin!(work));
    runtime().block_on(std::future::poll_fn(|context| match halt.as_mut().poll(context) {
        Poll::Ready(_) => Poll::Ready(Err("it was stopped".to_owned())),
        Poll::Pending => work.as_mut().poll(context).map(Ok),
    }))
}

pub fn sleep(duration: Duration) -> Result<(), String> {
    block_on(async { tokio::time::sleep(duration).await })
}

/// Does the work. From when it `is_stopped` to its end, every request fails and every program is killed, so no other
/// work that uses those may be under way.
#[cfg(feature = "cli")]
pub fn when<T>(is_stopped: impl Fn() -> bool + Send, work: impl FnOnce() -> T) -> T {
    use std::sync::mpsc::{RecvTimeoutError, channel};
    const BETWEEN_LOOKS: Duration = Duration::from_millis(20);
    std::thread::scope(|scope| {
        let (_working, is_over) = channel::<()>();
        scope.spawn(move || {
            while is_over.recv_timeout(BETWEEN_LOOKS) == Err(RecvTimeoutError::Timeout) {
                if is_stopped() {
                    IS_HALTED.send_replace(true);
                    crate::child::kill_all();
                }
            }
            IS_HALTED.send_replace(false);
        });
        work()
    })
}
