//! Worker threads.

use std::sync::atomic::{AtomicUsize, Ordering};

/// Room for a script's deepest calls in an unoptimized build. Only the part in use takes memory.
const STACK_BYTES: usize = 32 << 20;

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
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

/// Maps `items` in parallel. `on_ready` sees the results in order, each as soon as all before it are done.
pub fn map<T: Sync, R: Send>(
    items: &[T],
    threads: usize,
    job: impl Fn(&T) -> R + Sync,
    on_ready: impl FnMut(&R) + Send,
) -> Vec<R> {
    let shared = std::sync::Mutex::new((items.iter().map(|_| None).collect::<Vec<_>>(), 0, on_ready));
    for_each(items.len(), threads, &|index| {
        let result = job(&items[index]);
        let (slots, shown, on_ready) = &mut *shared.lock().expect("no worker panics");
        slots[index] = Some(result);
        while let Some(Some(ready)) = slots.get(*shown) {
            on_ready(ready);
            *shown += 1;
        }
    });
    shared.into_inner().expect("no worker panics").0.into_iter().flatten().collect()
}
