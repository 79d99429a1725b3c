//! Runs the pack again whenever it changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use leptos::prelude::*;
use leptos::task::spawn_local;
use runthrough_files::{limits, path};
use runthrough_messages::{Ran, Reach, RunRequest, Standing, Update};
use runthrough_results::{Diagnostic, Results, Run, json};
use runthrough_views::{Scene, count};

use crate::bridge::parse;
use crate::disk::Disk;
use crate::engine::Engine;
use crate::open;
use crate::workspace::{Origin, Workspace};

const DEBOUNCE: Duration = Duration::from_millis(150);

#[derive(Clone, Copy)]
pub struct Runner {
    pub engine: Engine,
    /// From the latest run in which the pack loaded. It outlives a typing slip, so that open runs stay open.
    pub scene: RwSignal<Option<Arc<Scene>>>,
    /// The pack loaded in the latest run.
    pub loaded: RwSignal<bool>,
    pub diagnostics: RwSignal<Vec<Diagnostic>>,
    /// Why the engine gave no answer to the latest request.
    pub failure: RwSignal<Option<String>>,
    /// That of the scene, if all its runs have come and the pack has loaded since.
    pub standing: RwSignal<Option<Standing>>,
    /// The ids of the runs that were kept from a click, and may no longer be true.
    pub stale: RwSignal<BTreeSet<String>>,
    pub suites: RwSignal<Vec<String>>,
    /// The main file of the suite that ran.
    pub suite: RwSignal<Option<String>>,
    /// For each tool, the names of its arguments.
    pub arguments: RwSignal<BTreeMap<String, Vec<String>>>,
    /// The files have changed since the latest run, or that is not over.
    pub busy: RwSignal<bool>,
    /// The runs that are still to come, or that were stopped.
    pub waiting: RwSignal<usize>,
    /// A run that the user asked for is under way. An edit waits for it, as it may have cost money.
    pub is_asked: RwSignal<bool>,
    workspace: Workspace,
    disk: Option<Disk>,
    /// The numbers of the latest request, and of the one that the scene is from.
    latest: StoredValue<u32>,
    known: StoredValue<u32>,
    timer: StoredValue<Option<TimeoutHandle>>,
    is_due: StoredValue<bool>,
    /// The disk's news as the latest run began.
    heard: StoredValue<u32>,
}

impl Runner {
    pub fn watch(workspace: Workspace, disk: Option<Disk>) -> Self {
        let runner = Self {
            engine: Engine::for_runs(),
            scene: RwSignal::default(),
            loaded: RwSignal::default(),
            diagnostics: RwSignal::default(),
            failure: RwSignal::default(),
            standing: RwSignal::default(),
            stale: RwSignal::default(),
            suites: RwSignal::default(),
            suite: RwSignal::default(),
            arguments: RwSignal::default(),
            busy: RwSignal::default(),
            waiting: RwSignal::default(),
            is_asked: RwSignal::default(),
            workspace,
            disk,
            latest: StoredValue::default(),
            known: StoredValue::default(),
            timer: StoredValue::default(),
            is_due: StoredValue::default(),
            heard: StoredValue::default(),
        };
        Effect::new(move |previous: Option<(u32, Option<String>)>| {
            workspace.bundle.track();
            let subject = (workspace.opened.get(), workspace.suite.get());
            if previous.as_ref() == Some(&subject) {
                runner.schedule(DEBOUNCE);
            } else if subject.0 > 0 {
                runner.clear();
                runner.schedule(Duration::ZERO);
            }
            subject
        });
        Effect::new(move || {
            if disk.is_some_and(|disk| disk.news.get() != runner.heard.get_value()) {
                runner.schedule(DEBOUNCE);
            }
        });
        runner
    }

    /// Whether the results on show may not be those of the files in the editor. While it is `busy`, that is open.
    pub fn is_stale(self) -> bool {
        let is_off_the_disk = |disk: Disk| disk.problem.read().is_some() || !disk.unsaved.read().is_empty();
        let is_given_up = self.standing.read().is_none() && !self.busy.get();
        !self.loaded.get() || is_given_up || !self.stale.read().is_empty() || self.disk.is_some_and(is_off_the_disk)
    }

    /// The text of a `results.json`. Stale runs must not pass for true ones outside the page, so they miss a gate.
    pub fn results_on_show(self) -> Option<String> {
        let (scene, stale) = (self.scene.get_untracked()?, self.stale.read_untracked().len());
        let runs = scene.summary.runs.iter().filter_map(|outline| Some(Run::clone(scene.run(&outline.key.id())?)));
        let mut results = Results { runs: runs.collect(), ..scene.results.clone() };
        if stale > 0 {
            results.missed_gate.get_or_insert(format!("they hold {}", count(stale, "stale run")));
        }
        Some(results.to_json())
    }

    fn clear(self) {
        self.scene.set(None);
        self.known.set_value(0);
        self.loaded.set(false);
        self.is_asked.set(false);
        self.diagnostics.set(Vec::new());
        self.standing.set(None);
        self.stale.set(BTreeSet::new());
    }

    fn schedule(self, delay: Duration) {
        self.is_due.set_value(true);
        if !self.is_asked.get_untracked() {
            let number = self.supersede();
            let run = move || spawn_local(self.run(number, Reach::Offline, None));
            self.timer.set_value(set_timeout_with_handle(run, delay).ok());
        }
    }

    /// For `runthrough ui`: a run that may start programs or cost money.
    pub fn ask(self, reach: Reach) {
        self.is_asked.set(true);
        spawn_local(self.run(self.supersede(), reach, None));
    }

    /// As [`Self::ask`], for the run with this id alone.
    pub fn run_one(self, id: String) {
        self.is_asked.set(true);
        spawn_local(self.run(self.supersede(), Reach::Usual, Some(id)));
    }

    /// Ends what was asked for. The next run tells what became of it.
    pub fn stop(self) {
        self.is_asked.set(false);
        self.schedule(Duration::ZERO);
    }

    /// Drops the run that is due or under way, and returns the number of the next.
    fn supersede(self) -> u32 {
        self.busy.set(true);
        self.engine.cancel();
        self.disk.inspect(|disk| disk.stop());
        self.timer.get_value().inspect(|timer| timer.clear());
        *self.latest.write_value() += 1;
        self.latest.get_value()
    }

    async fn run(self, number: u32, reach: Reach, run: Option<String>) {
        let is_latest = move || self.latest.get_value() == number;
        let show = move |update: Result<Update, String>| {
            if is_latest() {
                let failure = update.and_then(|update| self.show(update, number)).err();
                if failure.is_some() {
                    self.standing.set(None);
                }
                self.failure.set(failure);
            }
        };
        self.is_due.set_value(false);
        let request = RunRequest {
            number,
            known: self.known.get_value(),
            suite: self.workspace.suite.get_untracked(),
            reach,
            run,
        };
        if let Some(disk) = self.disk {
            let outcome = match disk.sync().await {
                Ok(()) if is_latest() => {
                    self.heard.set_value(disk.news.get_untracked());
                    disk.run(&request, move |line| show(parse(&line))).await
                }
                other => other,
            };
            outcome.unwrap_or_else(|reason| show(Err(reason)));
        } else if let Some(update) = self.made_at_build_time().await {
            show(Ok(update));
            // The engine has played none of these runs.
            self.known.set_value(0);
        } else if is_latest()
            && let Some(update) = self.engine.update(&request).await
        {
            show(update);
        }
        if is_latest() {
            self.busy.set(false);
            self.is_asked.set(false);
            if self.is_due.get_value() {
                self.schedule(DEBOUNCE);
            }
        }
    }

    /// The results of an example that was just opened, which need not wait for the engine to load.
    async fn made_at_build_time(self) -> Option<Update> {
        let Origin::Example(name) = self.workspace.origin.get_untracked()? else { return None };
        let text = open::fetch(&format!("examples/{name}.ran.json"), limits::PACK_BYTES).await.ok()?;
        parse(str::from_utf8(&text).ok()?).ok()
    }

    fn show(self, Update { suites, suite, diagnostics, ran }: Update, number: u32) -> Result<(), String> {
        self.loaded.set(ran.is_some());
        self.diagnostics.set(diagnostics);
        self.suites.set(suites);
        self.suite.set(suite);
        self.standing.set(None);
        let Some(Ran { results, runs, waiting, standing, arguments }) = ran else { return Ok(()) };
        let (results, previous) = (Results::from_json(&results)?, self.scene.get_untracked());
        let runs = runs.into_iter().map(|(id, text)| {
            let run = match text {
                Some(text) => read_run(&text, &results)?,
                None => previous
                    .as_ref()
                    .and_then(|scene| scene.run(&id))
                    .ok_or("a run is missing; reload the page")?
                    .clone(),
            };
            // One that came out the same need not be drawn again.
            let same =
                previous.as_ref().and_then(|scene| scene.run(&id)).filter(|old| Arc::ptr_eq(old, &run) || **old == run);
            Ok((id, same.cloned().unwrap_or(run)))
        });
        let runs = runs.collect::<Result<_, String>>()?;
        self.scene.set(Some(Arc::new(Scene::of_parts(results, runs, previous.as_deref()))));
        self.known.set_value(number);
        self.waiting.set(waiting);
        self.arguments.set(arguments);
        self.stale.set(standing.iter().flat_map(|standing| standing.stale.clone()).collect());
        self.standing.set(standing);
        Ok(())
    }

    /// The path among the workspace's files of one that the engine names.
    pub fn path_of(self, file: &str) -> String {
        path::beside(self.suite.read_untracked().as_deref().unwrap_or_default(), file)
    }
}

fn read_run(text: &str, results: &Results) -> Result<Arc<Run>, String> {
    let mut run: Run = json::read_stored(text).map_err(|error| format!("a run is unreadable ({error})"))?;
    run.restore_stores(&results.store_files)?;
    Ok(Arc::new(run))
}
