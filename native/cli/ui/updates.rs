//! Sends the page its runs as they finish, a few at a time. Each is sent once, and not kept.

use std::time::{Duration, Instant};

use runthrough_engine::service::Shown;
use runthrough_engine::spec::Suite;
use runthrough_messages::{Ran, Standing, Update};
use runthrough_results::{Diagnostic, Results};

const BETWEEN_UPDATES: Duration = Duration::from_millis(250);
const MOST_UNSENT_BYTES: usize = 4 << 20;
/// Up to this many, each run that a click asked for is shown at once.
const FEW_RUNS: usize = 50;

pub struct Updates<'a> {
    suite: &'a Suite,
    send: &'a mut (dyn FnMut(Update) + Send),
    /// What each update starts from.
    blank: Update,
    was_clicked: bool,
    /// As [`Ran::runs`].
    runs: Vec<(String, Option<String>)>,
    /// What the runs so far need beside their own text.
    so_far: Results,
    unsent_bytes: usize,
    sent: Instant,
}

impl<'a> Updates<'a> {
    pub fn new(suite: &'a Suite, blank: Update, was_clicked: bool, send: &'a mut (dyn FnMut(Update) + Send)) -> Self {
        let (blank, so_far) = (Update { diagnostics: suite.warnings.clone(), ..blank }, Results::default());
        Self { suite, send, blank, was_clicked, runs: Vec::new(), so_far, unsent_bytes: 0, sent: Instant::now() }
    }

    pub fn add(&mut self, Shown { packs, run, json, texts, to_come }: Shown<'_>) {
        self.unsent_bytes += json.len();
        self.runs.push((run.id(), Some(String::from_utf8(json).expect("JSON is UTF-8"))));
        self.so_far.store_files.extend(run.initial_store_files.contents());
        let is_due = self.sent.elapsed() >= BETWEEN_UPDATES || self.was_clicked && self.runs.len() <= FEW_RUNS;
        if to_come > 0 && (is_due || self.unsent_bytes >= MOST_UNSENT_BYTES) {
            (self.so_far.packs, self.so_far.texts) = (packs.to_vec(), texts.clone());
            self.update(self.so_far.to_json(), to_come, None);
        }
    }

    pub fn finish(mut self, results: &Results, standing: Standing, problems: impl Iterator<Item = Diagnostic>) {
        self.blank.diagnostics.extend(problems);
        self.update(results.to_json(), 0, Some(standing));
    }

    fn update(&mut self, results: String, waiting: usize, standing: Option<Standing>) {
        let runs = self.runs.iter_mut().map(|(id, text)| (id.clone(), text.take())).collect();
        let ran = Ran { results, runs, waiting, standing, arguments: self.suite.argument_names() };
        (self.send)(Update { ran: Some(ran), ..self.blank.clone() });
        (self.unsent_bytes, self.sent) = (0, Instant::now());
    }
}
