//! One run of a suite for the page.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use runthrough_engine::drivers::{Host, Options, Refusing};
use runthrough_engine::formats::LoadOptions;
use runthrough_engine::service::{Event, Inputs, Order, Plan, Platform, Record};
use runthrough_engine::spec::Suite;
use runthrough_messages::{Ran, Reach, RunRequest, Update};
use runthrough_results::{Code, Diagnostic, Results, Run, Severity};

use crate::discover::Found;
use crate::disk::Disk;
use crate::host::Machine;
use crate::net::Network;
use crate::pool;

const BETWEEN_UPDATES: Duration = Duration::from_millis(250);
/// Up to this many, each run that a click asked for is shown at once.
const FEW_RUNS: usize = 50;

/// A run that went to its end.
pub struct Finished {
    pub results: Results,
    /// The path of its suite's main file.
    pub suite: String,
    root: PathBuf,
    inputs: Inputs,
}

impl Finished {
    pub fn is_still_true(&self) -> bool {
        self.inputs.still_hold(&disk(&self.root))
    }
}

pub fn disk(root: &std::path::Path) -> Disk {
    let mut disk = Disk::new(root, pool::cores());
    disk.hides_env_files = true;
    disk
}

/// `suites` are by the path of their main file. Returns nothing if the suite did not load or the run was stopped.
pub fn run(
    request: &RunRequest,
    suites: &BTreeMap<String, Found>,
    network: &Arc<Network>,
    is_stopped: &AtomicBool,
    send: &mut (dyn FnMut(Update) + Send),
) -> Option<Finished> {
    let asked_for = request.suite.as_ref().and_then(|main| suites.get_key_value(main));
    let (main, found) = asked_for.or(suites.first_key_value())?;
    let blank = Update { suites: suites.keys().cloned().collect(), suite: Some(main.clone()), ..Update::default() };
    let (was_clicked, options) = (request.reach != Reach::Offline, LoadOptions::default());
    let loaded = found.load_from(&disk(&found.root), &if was_clicked { found.importing(&options) } else { options });
    let loaded =
        [loaded.map_err(|unloaded| send(Update { diagnostics: unloaded.diagnostics, ..blank.clone() })).ok()?];

    let (plan, suite) = (Plan::new(&loaded, order(request)), &loaded[0].suite);
    let objection = plan.objection().filter(|_| was_clicked).map(|objection| suite.span.error(Code::Usage, objection));
    let blank = Update { diagnostics: suite.warnings.iter().cloned().chain(objection).collect(), ..blank };
    // A new one each time, so that an agent's process is started with its latest code.
    let mut machine = Machine::default();
    machine.shared.network = network.clone();
    let mut page =
        Page { suite, send, blank, runs: Vec::new(), sent: 0, waiting: plan.total(), updated: Instant::now() };
    let show = |event: Event<'_, ()>| {
        page.waiting = page.waiting.saturating_sub(1);
        let Event::Played(take, ()) = event else { return };
        let problem = take.problem().map(|problem| Diagnostic::new(Severity::Error, Code::Other, None, problem));
        page.blank.diagnostics.extend(problem);
        page.runs.push(take.run);
        if page.waiting > 0 && (page.updated.elapsed() >= BETWEEN_UPDATES || was_clicked && page.runs.len() <= FEW_RUNS)
        {
            page.update(&plan.so_far(&page.runs).results);
        }
    };
    let results = plan.run(&OnClick { machine, was_clicked, is_stopped }, |_| (), show).summary.results;
    // The page draws a run once, and only now has the text of its prompts.
    page.sent = 0;
    page.update(&results);
    let (results, [loaded]) = (Results { runs: page.runs, ..results }, loaded);
    let finished = Finished { results, suite: main.clone(), root: loaded.root, inputs: loaded.inputs };
    (!is_stopped.load(Ordering::Relaxed)).then_some(finished)
}

fn order(request: &RunRequest) -> Order {
    let live = matches!(request.reach, Reach::Live | Reach::Record);
    Order {
        options: Options { scenarios: Vec::from_iter(request.scenario.clone()), live, ..Options::default() },
        record: if request.reach == Reach::Record { Record::Live } else { Record::Nothing },
        ..Order::default()
    }
}

/// A machine that starts no program and sends nothing unless a click asked for it, and the page still waits.
struct OnClick<'a> {
    machine: Machine,
    was_clicked: bool,
    is_stopped: &'a AtomicBool,
}

impl Platform for OnClick<'_> {
    type Root = PathBuf;

    fn host(&self, root: &PathBuf) -> Box<dyn Host + '_> {
        match self.was_clicked && !self.is_stopped.load(Ordering::Relaxed) {
            true => self.machine.host(root),
            false => Box::new(Refusing("it waits until you press Run")),
        }
    }

    fn in_order<T: Sync, R: Send>(
        &self,
        items: &[T],
        waits: bool,
        work: impl Fn(&T) -> R + Sync,
        take: impl FnMut(R) + Send,
    ) {
        self.machine.in_order(items, waits && self.was_clicked, work, take);
    }

    fn seconds(&self) -> f64 {
        self.machine.seconds()
    }

    fn save(&self, root: &PathBuf, path: &str, text: &str) -> Result<String, String> {
        self.machine.save(root, path, text)
    }

    fn dismiss(&self, root: &PathBuf) -> Vec<String> {
        self.machine.dismiss(root)
    }
}

/// What the page has been told.
struct Page<'a> {
    suite: &'a Suite,
    send: &'a mut (dyn FnMut(Update) + Send),
    /// What each update starts from.
    blank: Update,
    runs: Vec<Run>,
    /// How many of them the page holds.
    sent: usize,
    waiting: usize,
    updated: Instant,
}

impl Page<'_> {
    fn update(&mut self, results: &Results) {
        let text = |run: &Run| String::from_utf8(run.to_json()).expect("JSON is UTF-8");
        let runs = self.runs.iter().enumerate().map(|(index, run)| (run.id(), (index >= self.sent).then(|| text(run))));
        let ran = Ran {
            results: results.to_json(),
            runs: runs.collect(),
            waiting: self.waiting,
            arguments: self.suite.argument_names(),
        };
        (self.send)(Update { ran: Some(ran), ..self.blank.clone() });
        (self.sent, self.updated) = (self.runs.len(), Instant::now());
    }
}
