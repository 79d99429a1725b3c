//! Runs packs under `cargo test`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use runthrough_engine::model::Target;
use runthrough_engine::outcome::{self, Conclusion};
use runthrough_engine::report::{Explainer, RECORD_COMMAND, describe_trials, printable};
use runthrough_engine::run::{self, Job, Options, Texts};
use runthrough_engine::{LoadOptions, clock};
use runthrough_results::{EventKind, Results, Run};
use serde_json::Value;

use crate::discover::{self, Loaded};
use crate::host::Machine;
use crate::pool;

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

struct Settings {
    machine: Machine,
    explainer: Explainer,
    deny_skips: bool,
    deny_warnings: bool,
    record: bool,
}

impl Harness {
    /// For a pack, a PromptArena config, or a folder that is searched for them, relative to the package's root.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { paths: vec![path.into()], machine: Machine::default() }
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
        let [deny_skips, deny_warnings, offline, live, record] =
            ["deny-skips", "deny-warnings", "offline", "live", "record"].map(|name| switch(&mut words, name));
        let arguments = Arguments::from_iter(words);
        let machine = Machine { offline: offline || self.machine.offline, ..self.machine };
        let mut settings = Settings { machine, explainer: Explainer::default(), deny_skips, deny_warnings, record };
        let tests = match load(&self.paths, &mut settings) {
            Ok(suites) => {
                let (settings, options) = (Arc::new(settings), Options { live, ..Options::default() });
                suites
                    .into_iter()
                    .flat_map(|loaded| tests_of(&Arc::new(loaded), &settings, &options, &arguments))
                    .collect()
            }
            // It takes the filter as its name, so that no filter can hide it.
            Err(problems) => {
                let name = arguments.filter.clone().unwrap_or_else(|| "packs_load".to_owned());
                vec![Trial::test(name, move || Err(problems.into()))]
            }
        };
        libtest_mimic::run(&arguments, tests).exit_code()
    }
}

/// Takes `--name` out of `words`, or else reads its variable.
fn switch(words: &mut Vec<String>, name: &str) -> bool {
    let variable = std::env::var(format!("RUNTHROUGH_{}", name.to_uppercase().replace('-', "_")));
    let given = words.extract_if(.., |word| word.strip_prefix("--") == Some(name)).count() > 0;
    given || variable.is_ok_and(|value| !matches!(value.to_lowercase().as_str(), "" | "0" | "false" | "no" | "off"))
}

fn load(paths: &[PathBuf], settings: &mut Settings) -> Result<Vec<Loaded>, String> {
    let clock =
        std::env::var("RUNTHROUGH_CLOCK").ok().filter(|time| !time.is_empty()).map(|time| clock::parse_time(&time));
    let functions = settings.machine.functions.keys().cloned().collect();
    let options = LoadOptions { clock: clock.transpose()?, functions, ..LoadOptions::default() };
    let suites = discover::load_all(&discover::find(paths)?, &options, pool::cores(), &mut settings.explainer)?;
    match suites.iter().find(|loaded| loaded.suite.scenarios.is_empty() && loaded.suite.checks.is_empty()) {
        Some(empty) => Err(format!("`{}` has no scenario and no service check", empty.suite.name)),
        None => Ok(suites),
    }
}

fn tests_of(loaded: &Arc<Loaded>, settings: &Arc<Settings>, options: &Options, arguments: &Arguments) -> Vec<Trial> {
    let (suite, mut tests) = (&loaded.suite, Vec::new());
    for (index, check) in suite.checks.iter().enumerate() {
        let (loaded, settings) = (loaded.clone(), settings.clone());
        tests.push(Trial::ignorable_test(format!("{}::checks::{}", suite.name, check.name), move || {
            let run = |check: &_| run::run_check(&loaded.suite, check, &settings.machine.host(&loaded));
            let checks = pool::map(&loaded.suite.checks[index..=index], 1, run, |_| {});
            settings
                .judge(&outcome::assemble(vec![loaded.suite.describe()], Vec::new(), checks, Default::default()), false)
        }));
    }
    let jobs = run::plan(suite, options);
    for trials in jobs.chunk_by(|_, next| next.trial > 1) {
        let first = &trials[0];
        let mut name = format!("{}::{}", suite.name, first.scenario.id);
        if !matches!(first.target, Target::Steps) && (first.scenario.targets.len() > 1 || options.live) {
            name += &format!("::{}::{}", first.target.provider_id(), first.source.as_str());
        }
        // nextest learns of a skip only from the listing; in a run, the test itself skips, which shows the reason.
        let is_listed_skip = (arguments.list || arguments.ignored)
            && !settings.deny_skips
            && run::skip_reason(suite, first, &mut settings.machine.host(loaded)).is_some();
        let (loaded, settings, trials) = (loaded.clone(), settings.clone(), trials.to_vec());
        tests.push(
            Trial::ignorable_test(name, move || settings.play(&loaded, &trials)).with_ignored_flag(is_listed_skip),
        );
    }
    tests
}

impl Settings {
    fn play(&self, loaded: &Loaded, trials: &[Job]) -> Result<Completion, Failed> {
        let texts = Texts::default();
        let runs = pool::map(trials, pool::cores(), |job| self.play_one(loaded, job, &texts), |_| {});
        let runs = runs.into_iter().collect::<Result<_, _>>()?;
        let pack = runthrough_results::Pack {
            name: loaded.suite.name.clone(),
            warnings: loaded.suite.warnings.clone(),
            ..Default::default()
        };
        let mut results = outcome::assemble(Vec::new(), runs, Vec::new(), texts.into_map());
        results.packs.push(pack);
        let Job { scenario, target, .. } = &trials[0];
        self.judge(&results, matches!(target, Target::Steps) && scenario.targets.len() > 1)
    }

    fn play_one(&self, loaded: &Loaded, job: &Job, texts: &Texts) -> Result<Run, String> {
        let mut played = self.machine.play(loaded, job, texts);
        let (true, Target::Replay(provider, _)) = (played.stale, &job.target) else { return Ok(played.run) };
        if self.record {
            let take = crate::record::record(loaded, &job.scenario, provider, &self.machine, texts);
            return take.file.transpose().map(|_| take.run);
        }
        // The command lacks the registered functions, so it would record another conversation.
        for event in played.run.events.iter_mut().filter(|_| !self.machine.functions.is_empty()) {
            let hint = match &mut event.kind {
                EventKind::Problem { detail, .. } => &mut detail.hint,
                EventKind::Assertion(result) => &mut result.detail.hint,
                _ => continue,
            };
            if hint.as_ref().is_some_and(|hint| hint.contains(RECORD_COMMAND)) {
                *hint = Some("to record it, run: RUNTHROUGH_RECORD=1 cargo test".to_owned());
            }
        }
        Ok(played.run)
    }

    /// `is_judged_elsewhere` is for a scripted run whose judge checks are left to another test of its scenario.
    fn judge(&self, results: &Results, is_judged_elsewhere: bool) -> Result<Completion, Failed> {
        let explainer = &self.explainer;
        let warnings = outcome::warnings(results);
        if self.deny_warnings && !warnings.is_empty() {
            return Err(warnings
                .iter()
                .map(|(pack, warning)| explainer.diagnostic(explainer.folder(pack), warning))
                .collect::<String>()
                .into());
        }
        let skip = outcome::skips(results).into_iter().next().map(|(_, reason)| reason);
        let conclusion = outcome::conclude(results);
        let skip = skip.filter(|_| !is_judged_elsewhere || conclusion == Conclusion::NothingRan);
        match (conclusion, skip) {
            (Conclusion::Failed | Conclusion::Unfinished, _) => {
                let blocks = results
                    .checks
                    .iter()
                    .map(|check| explainer.check(check))
                    .chain(results.runs.iter().map(|run| explainer.run(run)));
                let lines: Vec<_> = blocks
                    .filter(|block| !block.is_empty())
                    .chain(results.trials.iter().flat_map(describe_trials))
                    .collect();
                Err(lines.join("\n").into())
            }
            (_, Some(reason)) if self.deny_skips => {
                Err(format!("skipped, which --deny-skips forbids: {reason}").into())
            }
            (Conclusion::NothingRan, reason) => Ok(Completion::ignored_with(reason.unwrap_or_default())),
            (Conclusion::Passed, skip) => {
                if let Some((run, reason)) = results.runs.first().zip(skip) {
                    eprintln!("note: in {}, {}", printable(&run.title()), printable(&reason));
                }
                Ok(Completion::Completed)
            }
        }
    }
}
