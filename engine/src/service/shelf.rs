//! The runs that start a program or may cost money. They are played only on a click, and kept until the next.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_drivers::{self as drivers, Deferring, Job, Options, Texts};
use runthrough_results::{Check, Gates, Pack, Run, RunKey};
use runthrough_spec::Suite;

use super::play::Stage;
use super::stale::{Occasion, Stale};
use super::{Concluded, Event, Loaded, Order, Plan, Platform, Record, Take};

type TextsById = BTreeMap<String, Arc<str>>;

/// Those of one suite. A `Basis` is how the door knows the files as they were at a click.
pub struct Shelf<Basis> {
    gates: Gates,
    kept: BTreeMap<RunKey, Kept<Basis>>,
    aside: Option<Aside>,
}

struct Kept<Basis> {
    job: Job,
    run: Run,
    texts: TextsById,
    /// What went wrong with its recording.
    problem: Option<String>,
    occasion: Arc<Occasion<Basis>>,
    /// A later click asked for it again, and was stopped.
    was_given_up: bool,
}

/// What the latest click found beside its runs.
struct Aside {
    /// Only a click imports a Python agent, and so learns its states and tools and what is amiss with them.
    pack: Pack,
    checks: Vec<Check>,
}

/// What the user asks to be played for real.
pub enum Click {
    Run,
    Live,
    Record,
    /// The trials of the run with this id, on the same provider and source.
    One(String),
}

/// A run, as it comes.
pub struct Shown<'a> {
    pub packs: &'a [Pack],
    pub run: &'a Run,
    /// As in `results.json`.
    pub json: Vec<u8>,
    /// Those that the runs so far name.
    pub texts: &'a TextsById,
    pub to_come: usize,
}

/// What the free runs and the kept ones come to together.
pub struct Showing {
    pub concluded: Concluded,
    /// Why the click cannot be done, and what went wrong with recordings.
    pub problems: Vec<String>,
    /// How many runs wait for a click, with no earlier result to show.
    pub unplayed: usize,
    kept: Vec<RunKey>,
}

enum Provenance {
    Free,
    Unplayed,
    Kept,
    Paid(Job),
}

/// By the key of its run, each with whether the click asks for it.
type Jobs = BTreeMap<RunKey, (Job, bool)>;

impl<Basis: Send + Sync> Shelf<Basis> {
    pub fn new(gates: Gates) -> Self {
        Self { gates, kept: BTreeMap::new(), aside: None }
    }

    /// Plays all that is free, and what the click asks for. Once it `is_stopped` no more runs count, and what had
    /// finished by then is kept.
    pub fn run<P: Platform>(
        &mut self,
        loaded: &[Loaded<P::Root>; 1],
        click: Option<(Click, Arc<Basis>)>,
        platform: &P,
        is_stopped: impl Fn() -> bool + Sync,
        mut show: impl FnMut(Shown<'_>) + Send,
    ) -> Showing {
        let (click, basis) = click.unzip();
        let mut plan = Plan::new(loaded, self.order(click.as_ref()));
        let mut problems = Vec::from_iter(click.as_ref().and_then(|_| plan.objection()));
        let jobs = self.jobs(loaded, click.as_ref());
        plan.jobs = jobs.values().map(|(job, _)| (0, job.clone())).collect();
        plan.carried =
            self.aside.as_ref().filter(|_| click.is_none()).and_then(|aside| aside.carried(&loaded[0].suite));

        let play = |_, job: &Job| {
            let key = job.key(&loaded[0].suite.name);
            let play = || self.play(&loaded[0], job, jobs[&key].1, platform);
            // A run that was cut short says nothing of the agent.
            let (take, texts, provenance) = (!is_stopped()).then(play).filter(|_| !is_stopped())?;
            Some(((take.run.to_json(), texts, provenance), Box::new(take)))
        };
        let (packs, occasion) = (plan.packs(), basis.map(|basis| Arc::new(Occasion::new(basis, &loaded[0].suite))));
        let (mut texts, mut checks, mut paid) = (TextsById::new(), Vec::new(), BTreeMap::new());
        let (mut kept, mut unplayed, mut to_come) = (Vec::new(), 0, jobs.len());
        let mut concluded = plan.run_with(platform, play, |event| match event {
            Event::Checked(check) => checks.push(check.clone()),
            Event::Played(take, (json, own_texts, provenance)) => {
                texts.extend(own_texts.clone());
                to_come -= 1;
                show(Shown { packs: &packs, run: &take.run, json, texts: &texts, to_come });
                match (provenance, occasion.clone()) {
                    (Provenance::Unplayed, _) => unplayed += 1,
                    (Provenance::Kept, _) => kept.push(take.run.key()),
                    (Provenance::Paid(job), Some(occasion)) => {
                        let (key, problem, run) = (take.run.key(), take.problem(), take.run);
                        paid.insert(key, Kept { job, run, texts: own_texts, problem, occasion, was_given_up: false });
                    }
                    _ => {}
                }
            }
        });
        concluded.summary.results.texts = texts;

        if click.is_some() {
            for (key, kept) in &mut self.kept {
                kept.was_given_up |= jobs.get(key).is_some_and(|(_, is_asked)| *is_asked);
            }
            if matches!(click, Some(Click::Run)) && !is_stopped() {
                self.kept.clear();
            }
            kept.extend(paid.keys().cloned());
            self.kept.append(&mut paid);
            let checks = checks.split_off(plan.checks.len());
            self.aside = Some(Aside { pack: loaded[0].suite.describe(), checks });
        }
        problems.extend(kept.iter().filter_map(|key| self.kept[key].problem.clone()));
        Showing { concluded, problems, unplayed, kept }
    }

    fn order(&self, click: Option<&Click>) -> Order {
        Order {
            options: Options { live: matches!(click, Some(Click::Live | Click::Record)), ..Options::default() },
            record: if matches!(click, Some(Click::Record)) { Record::Live } else { Record::Nothing },
            gates: self.gates,
            ..Order::default()
        }
    }

    /// Those of the click, or else of `runthrough run` together with the live ones that are kept.
    fn jobs<Root: Sync>(&self, loaded: &[Loaded<Root>; 1], click: Option<&Click>) -> Jobs {
        let planned = |click| {
            let jobs = Plan::new(loaded, self.order(click)).jobs.into_iter();
            jobs.map(|(_, job)| (job.key(&loaded[0].suite.name), (job, click.is_some()))).collect::<Jobs>()
        };
        if matches!(click, Some(Click::Run | Click::Live | Click::Record)) {
            return planned(click);
        }
        let mut jobs = planned(None);
        if self.kept.keys().any(|key| !jobs.contains_key(key)) {
            for (key, (job, _)) in planned(Some(&Click::Live)) {
                if self.kept.contains_key(&key) {
                    jobs.entry(key).or_insert((job, false));
                }
            }
        }
        if let Some(Click::One(id)) = click
            && let Some(chosen) = jobs.keys().find(|key| key.id() == *id).cloned()
        {
            jobs.iter_mut().for_each(|(key, (_, is_asked))| *is_asked = key.cell() == chosen.cell());
        }
        jobs
    }

    /// Each job is first tried with nothing to reach, which tells whether it needs a click at all.
    fn play<P: Platform>(
        &self,
        loaded: &Loaded<P::Root>,
        job: &Job,
        is_asked: bool,
        platform: &P,
    ) -> (Take, TextsById, Provenance) {
        let (texts, mut host) = (Texts::default(), Deferring::new("it waits until you press Run"));
        let run = drivers::play(&loaded.suite, &Job { requires_live: false, ..job.clone() }, &texts, &mut host).run;
        let take = |run| Take { run, seconds: 0.0, recorded: None };
        match self.kept.get(&run.key()) {
            _ if !host.was_asked() => (take(run), texts.into_map(), Provenance::Free),
            _ if is_asked => {
                let texts = Texts::default();
                let take = Stage { platform, loaded, texts: &texts }.take(job, false);
                (take, texts.into_map(), Provenance::Paid(job.clone()))
            }
            Some(kept) => (take(kept.run.clone()), kept.texts.clone(), Provenance::Kept),
            None => (take(run), texts.into_map(), Provenance::Unplayed),
        }
    }

    /// Those on which something that is kept rests.
    pub fn bases(&self) -> Vec<Arc<Basis>> {
        let occasions = self.kept.values().map(|kept| &kept.occasion);
        let distinct: BTreeMap<_, _> = occasions.map(|it| (Arc::as_ptr(&it.basis), it.basis.clone())).collect();
        distinct.into_values().collect()
    }

    /// The kept runs on show that may no longer be true. `changed` has each basis with the paths that now differ.
    pub fn stale<Root>(&self, showing: &Showing, now: &Loaded<Root>, changed: &[(Arc<Basis>, Vec<String>)]) -> Stale {
        let mut stale = Stale::default();
        for key in &showing.kept {
            let Kept { job, occasion, was_given_up, .. } = &self.kept[key];
            let paths = changed.iter().filter(|(basis, _)| Arc::ptr_eq(basis, &occasion.basis));
            let causes = occasion.bearing_on(job, &now.suite, paths.flat_map(|(_, paths)| paths));
            if *was_given_up || !causes.is_empty() {
                stale.runs.push(key.id());
                stale.causes.extend(causes.into_iter().cloned());
            }
        }
        stale
    }
}

impl Aside {
    fn carried(&self, now: &Suite) -> Option<(Vec<Pack>, Vec<Check>)> {
        let agent = now.agent.as_ref().filter(|_| now.name == self.pack.name)?;
        let pack = if agent.python().is_some() { self.pack.clone() } else { now.describe() };
        Some((vec![pack], self.checks.clone()))
    }
}
