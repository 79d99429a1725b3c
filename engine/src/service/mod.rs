//! The run service: load, plan, play, fold, gate. Every front door asks it, and only presents what it is told.
//!
//! A door [`load`]s its suites, makes a [`Plan`] of them for an [`Order`], and runs that on its [`Platform`]. It is
//! given an [`Event`] for each outcome, and then the summary with what it comes to. [`Cases`] is the same for a door
//! that runs one test at a time, [`Rerun`] for one that runs after each edit, and [`Shelf`] for one that also
//! keeps the runs that had to be asked for.

mod cases;
mod drift;
mod inputs;
mod load;
mod plan;
mod play;
mod rerun;
mod shelf;
mod stale;

pub use cases::{Case, Cases, Ending};
pub use inputs::Inputs;
pub use load::{Loaded, Place, Unloaded, load, refuse_namesakes};
pub use plan::{Concluded, Event, Order, Plan, Record};
pub use play::{Recorded, Take};
pub use rerun::{Rerun, Round};
use runthrough_drivers::{Host, Offline, Options};
use runthrough_results::Results;
use runthrough_spec::Suite;
pub use shelf::{Click, Shelf, Showing, Shown};
pub use stale::Stale;

/// What the service asks of the machine that it is on.
pub trait Platform: Sync {
    /// How it knows where a suite is.
    type Root: Sync;

    /// A new one for each run and service check.
    fn host(&self, root: &Self::Root) -> Box<dyn Host + '_>;

    /// Does the work on any threads, and hands on the outcomes in the order of the items. If it `waits`, on a network
    /// or a new process, it leaves its core free.
    fn in_order<T: Sync, R: Send>(
        &self,
        items: &[T],
        waits: bool,
        work: impl Fn(&T) -> R + Sync,
        take: impl FnMut(R) + Send,
    );

    /// Since any fixed moment. It times runs, and never reaches their results.
    fn seconds(&self) -> f64;

    /// Writes a file of the suite. Returns its path as the user would type it.
    fn save(&self, root: &Self::Root, path: &str, text: &str) -> Result<String, String>;

    /// Ends the processes that wait for more runs of the suite. Returns what its agent did wrong between runs, in words
    /// that follow "the agent".
    fn dismiss(&self, root: &Self::Root) -> Vec<String>;
}

/// One thread, no network, and no disk.
impl Platform for Offline {
    type Root = ();

    fn host(&self, (): &()) -> Box<dyn Host + '_> {
        Box::new(Offline)
    }

    fn in_order<T: Sync, R: Send>(
        &self,
        items: &[T],
        _: bool,
        work: impl Fn(&T) -> R + Sync,
        take: impl FnMut(R) + Send,
    ) {
        items.iter().map(work).for_each(take);
    }

    fn seconds(&self) -> f64 {
        0.0
    }

    fn save(&self, (): &(), path: &str, _: &str) -> Result<String, String> {
        Err(format!("cannot write {path}, as there is no disk here"))
    }

    fn dismiss(&self, (): &()) -> Vec<String> {
        Vec::new()
    }
}

/// Runs a suite's service checks and scenarios on this thread, with no network.
pub fn run_offline(suite: &Suite, options: &Options) -> Results {
    let loaded = [Loaded { suite: suite.clone(), root: (), inputs: Inputs::default(), is_whole: true }];
    let (order, mut runs) = (Order { options: options.clone(), ..Order::default() }, Vec::new());
    let keep_runs = |event: Event<'_, ()>| {
        if let Event::Played(take, ()) = event {
            runs.push(take.run);
        }
    };
    let summary = Plan::new(&loaded, order).run(&Offline, |_| (), keep_runs).summary;
    Results { runs, ..summary.results }
}
