//! One run of a suite for the page.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use runthrough_engine::analysis::summary::assemble;
use runthrough_engine::drivers::{self, Host, Job, Options, Texts};
use runthrough_engine::formats::LoadOptions;
use runthrough_engine::session::Functions;
use runthrough_engine::spec::{Agent, Endpoint, McpServer, ServiceCheck, Suite, Target};
use runthrough_engine::wire::{HttpRequest, HttpResponse};
use runthrough_engine::{Plan, Platform, Reporter};
use runthrough_messages::{Ran, Reach, RunRequest, Update};
use runthrough_results::{Check, Code, Diagnostic, Results, Run, Severity, Source};

use crate::cli::run::THREADS_WHEN_WAITING;
use crate::discover::{Found, Loaded};
use crate::disk::Disk;
use crate::host::Machine;
use crate::net::Network;
use crate::pool;

const BETWEEN_UPDATES: Duration = Duration::from_millis(250);

pub struct Order<'a> {
    pub request: &'a RunRequest,
    /// By the path of its main file.
    pub suites: &'a BTreeMap<String, Found>,
    pub network: &'a Arc<Network>,
    pub is_stopped: &'a AtomicBool,
}

/// Returns the results, unless the suite did not load or the run was stopped.
pub fn run(order: &Order<'_>, send: &mut (dyn FnMut(Update) + Send)) -> Option<Results> {
    let asked_for = order.request.suite.as_ref().and_then(|main| order.suites.get_key_value(main));
    let (main, found) = asked_for.or(order.suites.first_key_value())?;
    let blank =
        Update { suites: order.suites.keys().cloned().collect(), suite: Some(main.clone()), ..Update::default() };
    let mut disk = Disk::new(&found.root, pool::cores());
    disk.hides_env_files = true;
    let loaded = found
        .load_from(disk, &LoadOptions::default())
        .map_err(|diagnostics| send(Update { diagnostics, ..blank.clone() }))
        .ok()?;

    let live = matches!(order.request.reach, Reach::Live | Reach::Record);
    let options = Options { scenarios: Vec::from_iter(order.request.scenario.clone()), live, ..Options::default() };
    let plan = Plan::new(vec![&loaded.suite], &options);
    let mut blank = Update { diagnostics: loaded.suite.warnings.clone(), ..blank };
    if live && loaded.suite.scenarios.iter().all(|scenario| scenario.live_providers.is_empty()) {
        blank
            .diagnostics
            .push(loaded.suite.span.error(Code::Usage, "no model was asked, as this suite has no provider"));
    }
    // A new one each time, so that an agent's process is started with its latest code.
    let mut machine = Machine::default();
    machine.shared.network = order.network.clone();
    let is_slow = plan.waits() && order.request.reach != Reach::Offline;
    let workers = Workers {
        order,
        loaded: &loaded,
        machine,
        threads: if is_slow { THREADS_WHEN_WAITING } else { pool::cores() },
    };
    let mut stream = Stream {
        order,
        suite: &loaded.suite,
        send,
        blank,
        runs: Vec::new(),
        sent: 0,
        waiting: plan.total(),
        next_update: Instant::now() + BETWEEN_UPDATES,
    };
    let results = plan.run(&workers, &mut stream).results;
    // The page draws a run once, and only now has the text of its prompts.
    stream.sent = 0;
    stream.update(&results);
    (!order.is_stopped.load(Ordering::Relaxed)).then_some(Results { runs: stream.runs, ..results })
}

struct Workers<'a> {
    order: &'a Order<'a>,
    loaded: &'a Loaded,
    machine: Machine,
    threads: usize,
}

impl Platform for Workers<'_> {
    /// Why a recording could not be saved.
    type Extra = Option<String>;

    fn check(&self, _: usize, check: &ServiceCheck) -> Check {
        self.machine.check(self.loaded, check)
    }

    fn play(&self, _: usize, job: &Job, texts: &Texts) -> (Run, Option<String>) {
        let reach =
            if self.order.is_stopped.load(Ordering::Relaxed) { Reach::Offline } else { self.order.request.reach };
        match (reach, &job.target) {
            (Reach::Offline, _) => (drivers::play(&self.loaded.suite, job, texts, &mut Unasked).run, None),
            (Reach::Record, Target::Provider(provider))
                if provider.endpoint().is_some() && job.scenario.may_replay && job.trial == 1 =>
            {
                let take = crate::record::record(self.loaded, &job.scenario, provider, &self.machine, texts);
                let is_unsound = take.run.source == Source::Replayed;
                let problem =
                    is_unsound.then(|| format!("`{}` passed live, but its recording does not replay", job.scenario.id));
                (Run { source: job.source, ..take.run }, take.file.and_then(Result::err).or(problem))
            }
            _ => (self.machine.play(self.loaded, job, texts).run, None),
        }
    }

    fn in_order<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync, take: impl FnMut(R) + Send) {
        pool::in_order(items, self.threads, work, take);
    }
}

/// The host of a run that no click asked for. It starts no program and sends nothing.
struct Unasked;

const NEEDS_A_CLICK: &str = "it waits until you press Run";

impl Functions for Unasked {}

impl Host for Unasked {
    fn why_unusable(&self, _: &Endpoint) -> Option<String> {
        Some(NEEDS_A_CLICK.to_owned())
    }

    fn http(&mut self, _: &HttpRequest) -> Result<HttpResponse, String> {
        Err(NEEDS_A_CLICK.to_owned())
    }

    fn why_mcp_unusable(&self, _: &McpServer) -> Option<String> {
        Some(NEEDS_A_CLICK.to_owned())
    }

    fn why_agent_unusable(&self, _: &Agent, _: Source) -> Option<String> {
        Some(NEEDS_A_CLICK.to_owned())
    }
}

/// Tells the page of runs as they finish.
struct Stream<'a> {
    order: &'a Order<'a>,
    suite: &'a Suite,
    send: &'a mut (dyn FnMut(Update) + Send),
    /// What each update starts from.
    blank: Update,
    runs: Vec<Run>,
    /// How many of them the page holds.
    sent: usize,
    waiting: usize,
    next_update: Instant,
}

impl Stream<'_> {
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
        (self.sent, self.next_update) = (self.runs.len(), Instant::now() + BETWEEN_UPDATES);
    }
}

impl Reporter<Option<String>> for Stream<'_> {
    fn check_finished(&mut self, _: &Check) {
        self.waiting -= 1;
    }

    fn run_finished(&mut self, run: Run, unsaved: Option<String>) {
        const FEW_RUNS: usize = 50;
        self.waiting -= 1;
        self.runs.push(run);
        self.blank
            .diagnostics
            .extend(unsaved.map(|problem| Diagnostic::new(Severity::Error, Code::Other, None, problem)));
        let is_due = Instant::now() >= self.next_update
            || self.order.request.reach != Reach::Offline && self.runs.len() <= FEW_RUNS;
        if is_due && self.waiting > 0 {
            let so_far = assemble(&[self.suite.describe()], self.runs.clone(), Vec::new(), BTreeMap::new());
            self.update(&Results { runs: Vec::new(), ..so_far });
        }
    }
}
