//! Worker threads.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, LazyLock, Mutex};

/// Room for a script's deepest calls in an unoptimized build. Only the part in use takes memory.
const STACK_BYTES: usize = 32 << 20;

pub fn cores() -> usize {
    // Asking reads several files of the system.
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// Calls `job` with each number below `count`, on up to `threads` threads.
pub fn for_each(count: usize, threads: usize, job: &(dyn Fn(usize) + Sync)) {
    let next = AtomicUsize::new(0);
    let work = || {
        std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|index| *index < count).for_each(job)
    };
    std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok();
        // If the system grants fewer threads than were asked for, those do all the work.
        if (0..threads.min(count)).map_while(spawn).count() == 0 {
            work();
        }
    });
}

/// How many outcomes may wait behind a slow item, so that memory does not grow with the number of items.
const MOST_WAITING: usize = 256;

/// Does the work in parallel. `take` gets the outcomes in order, each as soon as all before it are done.
pub fn in_order<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> R + Sync,
    take: impl FnMut(R) + Send,
) {
    let queue = Mutex::new(Queue { next: 0, waiting: BTreeMap::new(), take });
    let (has_room, room) = (Condvar::new(), MOST_WAITING.max(threads));
    for_each(items.len(), threads, &|index| {
        // A panic is handed on in its turn, since the other threads would otherwise wait for its item for ever.
        let outcome = catch_unwind(AssertUnwindSafe(|| work(&items[index])));
        let _wake_the_others = WakeOnDrop(&has_room);
        let mut queue = queue.lock().expect("no worker panics");
        let may_be_full = queue.waiting.last_key_value().is_some_and(|(last, _)| *last >= queue.next + room);
        queue.add(index, outcome);
        // Waking is a system call, also when nobody sleeps.
        if may_be_full {
            has_room.notify_all();
        }
        drop(has_room.wait_while(queue, |queue| index >= queue.next + room).expect("no worker panics"));
    });
}

struct Queue<R, F> {
    next: usize,
    waiting: BTreeMap<usize, std::thread::Result<R>>,
    take: F,
}

impl<R, F: FnMut(R)> Queue<R, F> {
    fn add(&mut self, index: usize, outcome: std::thread::Result<R>) {
        self.waiting.insert(index, outcome);
        while let Some(ready) = self.waiting.remove(&self.next) {
            (self.take)(ready.unwrap_or_else(|panic| resume_unwind(panic)));
            self.next += 1;
        }
    }
}

struct WakeOnDrop<'a>(&'a Condvar);

impl Drop for WakeOnDrop<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.notify_all();
        }
    }
}

/// As [`in_order`], and keeps the outcomes.
#[cfg(feature = "cli")]
pub fn map<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    work: impl Fn(&T) -> R + Sync,
    mut on_ready: impl FnMut(&R) + Send,
) -> Vec<R> {
    let mut outcomes = Vec::with_capacity(items.len());
    in_order(items, threads, work, |outcome| {
        on_ready(&outcome);
        outcomes.push(outcome);
    });
    outcomes
}
