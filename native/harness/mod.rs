//! Runs packs under `cargo test`.

mod arguments;
mod exploring;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use runthrough_engine::report::printable;
use runthrough_engine::service::Ending;
use serde_json::Value;

use crate::cases::{Cases, Settings};
use crate::host::Machine;

const ALL_SKIPPED: &str = "nothing ran, as every scenario was skipped";

/// Makes one named test of each scenario and service check in your packs.
///
/// In `Cargo.toml`, give a test target `harness = false`:
///
/// ```toml
/// [[test]]
/// name = "packs"
/// harness = false
/// ```
///
/// Then, in `tests/packs.rs`:
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     runthrough::Harness::new("packs").run()
/// }
/// ```
///
/// Besides the usual test options it takes `--deny-skips`, `--deny-warnings`, `--offline`, `--live`, and `--record`,
/// which records again what is missing or stale. Each can also be set as a variable, such as
/// `RUNTHROUGH_DENY_SKIPS=1`, which is the way to pass it through nextest.
#[must_use = "a harness does nothing until it is run"]
pub struct Harness {
    paths: Vec<PathBuf>,
    machine: Machine,
    explores: bool,
}

/// What a registered function is given.
#[derive(Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    /// The tool call's arguments, or the service check's `args`.
    pub arguments: &'a Value,
    /// The session's store, a JSON object. Changes are kept, also when the function refuses.
    pub store: &'a mut Value,
}

impl Harness {
    /// For a pack, a PromptArena config, or a folder that is searched for them, relative to the package's root.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { paths: vec![path.into()], machine: Machine::default(), explores: false }
    }

    /// Adds another path.
    pub fn path(mut self, path: impl Into<PathBuf>) -> Self {
        self.paths.push(path.into());
        self
    }

    /// Forbids the network, as `--offline` does, so that a key in a developer's environment starts no live run.
    pub fn offline(mut self) -> Self {
        self.machine.offline = true;
        self
    }

    /// Adds a test named `PACK::explore` for each pack that has a workflow and runs no outside code. It fails if
    /// `runthrough explore` would find something.
    pub fn explore(mut self) -> Self {
        self.explores = true;
        self
    }

    /// Registers a Rust function. It implements the tool of the same name, and a pack can name it in `run:` and in a
    /// service check's `call:`. An `Err` is a refusal, which the model is told of; a panic makes the run an error.
    pub fn function(
        mut self,
        name: impl Into<String>,
        function: impl Fn(Call<'_>) -> Result<Value, String> + Send + Sync + 'static,
    ) -> Self {
        self.machine.functions.insert(name.into(), Box::new(function));
        self
    }

    /// Runs the tests that the command line selects. Return the result from `main`.
    #[must_use = "return it from `main`, or failures go unnoticed"]
    pub fn run(self) -> ExitCode {
        let mut words: Vec<String> = std::env::args().collect();
        let mut settings = Settings::new(self.machine, |name| arguments::take_switch(&mut words, name));
        let (arguments, filters) = arguments::read(words);
        let suites: Vec<_> = match settings.load(&self.paths) {
            Ok(suites) => suites.into_iter().map(Arc::new).collect(),
            // No filter can hide it.
            Err(problems) => {
                let name = filters.first().cloned().unwrap_or_else(|| "packs_load".to_owned());
                return libtest_mimic::run(&arguments, vec![Trial::test(name, move || Err(problems.into()))])
                    .exit_code();
            }
        };
        let (settings, mut tests) = (Arc::new(settings), Vec::new());
        // nextest gives each test a process of its own.
        let is_nextest = std::env::var_os("NEXTEST").is_some();
        for cases in &suites {
            tests.extend((0..cases.list().len()).map(|index| test_of(cases, index, &settings, &arguments)));
            tests.extend(is_nextest.then(|| test_of_all_runs(cases, &suites, &settings)));
            tests.extend(exploring::test_of(cases, &settings).filter(|_| self.explores));
        }
        if filters.len() > 1 {
            tests.retain(|test| arguments::selects(&filters, arguments.exact, test.name()));
        }
        let mut conclusion = libtest_mimic::run(&arguments, tests);
        if !is_nextest && Cases::were_all_skipped(suites.iter().map(|cases| &**cases)) {
            eprintln!("error: {ALL_SKIPPED}");
            conclusion.num_failed += 1;
        }
        for cases in &suites {
            if let Err(failure) = completion(cases.close(&settings.machine, &settings.explainer)) {
                let (name, text) = (printable(&cases.loaded().suite.name), failure.message().unwrap_or_default());
                eprintln!("{text}\nerror: the tests of `{name}` fail when they are taken together");
                conclusion.num_failed += 1;
            }
        }
        conclusion.exit_code()
    }
}

fn test_of(cases: &Arc<Cases>, index: usize, settings: &Arc<Settings>, arguments: &Arguments) -> Trial {
    // nextest learns of a skip only from the listing; in a run, the test itself skips, which shows the reason.
    let is_listed_skip = (arguments.list || arguments.ignored) && cases.would_be_skipped(index, &settings.machine);
    let name = format!("{}::{}", cases.loaded().suite.name, cases.list()[index].name);
    let (cases, settings) = (cases.clone(), settings.clone());
    let run = move || completion(cases.run(index, &settings.machine, &settings.explainer));
    Trial::ignorable_test(name, run).with_ignored_flag(is_listed_skip)
}

fn test_of_all_runs(cases: &Arc<Cases>, suites: &[Arc<Cases>], settings: &Arc<Settings>) -> Trial {
    let (cases, suites, settings) = (cases.clone(), suites.to_vec(), settings.clone());
    Trial::ignorable_test(format!("{}::all::runs", cases.loaded().suite.name), move || {
        let Settings { machine, explainer, .. } = &*settings;
        match suites.iter().all(|cases| (0..cases.list().len()).all(|index| cases.would_be_skipped(index, machine))) {
            true => Err(ALL_SKIPPED.into()),
            false => completion(cases.play_all_and_close(machine, explainer)),
        }
    })
}

fn completion(ending: Ending) -> Result<Completion, Failed> {
    match ending {
        Ending::Passed(note) => {
            note.inspect(|note| eprintln!("note: {note}"));
            Ok(Completion::Completed)
        }
        Ending::Failed(text) => Err(text.into()),
        Ending::Skipped(reason) => Ok(Completion::ignored_with(reason)),
    }
}
