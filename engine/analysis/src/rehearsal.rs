//! Loads and plays drafts as the files that they would be, before any is kept.

use runthrough_lang::files;
use std::collections::{BTreeMap, BTreeSet};

use runthrough_drivers::{Hosts, Job, Texts, play};
use runthrough_formats::write::{ArenaWriter, ScenarioDraft, free_name, scenario_file};
use runthrough_formats::{LoadOptions, load};
use runthrough_lang::files::Files;
use runthrough_results::{Code, Diagnostic, Run, Severity};
use runthrough_spec::{Dialect, Policy, Suite};

const RUNS_AT_ONCE: usize = 64;

pub struct Rehearsal<'a> {
    files: &'a dyn Files,
    entry: &'a str,
    options: LoadOptions,
    /// Where a native pack's new scenarios go, under `scenarios/`.
    folder: &'static str,
    /// `None` for a native pack.
    arena: Option<ArenaWriter>,
    /// The ids of the suite's scenarios, and the paths of its files in lower case.
    taken: BTreeSet<String>,
}

/// The suite's files, with drafts in place of its scenarios.
pub struct Overlay<'a> {
    pub below: &'a dyn Files,
    pub above: BTreeMap<String, String>,
}

impl Files for Overlay<'_> {
    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        self.above.get(path).map_or_else(|| self.below.read(path), |text| Ok(text.clone().into_bytes()))
    }

    fn list(&self, folder: &str) -> Vec<String> {
        match folder {
            "scenarios" => self.above.keys().filter(|path| path.starts_with("scenarios/")).cloned().collect(),
            "checks" | "recordings" => Vec::new(),
            _ => self.below.list(folder),
        }
    }

    fn for_each(&self, count: usize, job: &(dyn Fn(usize) + Sync)) {
        self.below.for_each(count, job);
    }
}

impl<'a> Rehearsal<'a> {
    pub fn new(
        files: &'a dyn Files,
        entry: &'a str,
        options: &LoadOptions,
        suite: &Suite,
        folder: &'static str,
    ) -> Result<Self, Vec<Diagnostic>> {
        let arena =
            (suite.dialect == Dialect::PromptArena).then(|| ArenaWriter::read(files, entry, suite)).transpose()?;
        // The drafts bring their own mock, which must not be replaced.
        let options = LoadOptions {
            mock_provider: false,
            mock_config: None,
            regions: Vec::new(),
            scenario_cache: None,
            ..options.clone()
        };
        let paths = files.list("scenarios").into_iter().map(|path| path.to_ascii_lowercase());
        let taken = suite.scenarios.iter().map(|scenario| scenario.id.clone()).chain(paths).collect();
        Ok(Self { files, entry, options, folder, arena, taken })
    }

    pub fn path(&self, id: &str) -> String {
        if self.arena.is_some() { ArenaWriter::path(id) } else { format!("scenarios/{}/{id}.yaml", self.folder) }
    }

    /// An id that neither the suite nor `others` has.
    pub fn free_id(&self, stem: &str, others: &BTreeSet<String>) -> String {
        free_name(stem, |id| others.contains(id) || self.taken.contains(id) || self.taken.contains(&self.path(id)))
    }

    /// The bounds that a new scenario would have.
    pub fn policy(&self) -> Result<Policy, Vec<Diagnostic>> {
        if self.arena.is_some() {
            return Ok(Policy::default());
        }
        let least = "turns: [{user: Hello, model: [{say: Hello}]}]\nexpect: [{min_length: 1}]\n";
        let suite = self.load(vec![(self.path("least"), least.to_owned())])?;
        Ok(suite.scenarios.first().map(|scenario| scenario.policy.clone()).unwrap_or_default())
    }

    fn load(&self, above: Vec<(String, String)>) -> Result<Suite, Vec<Diagnostic>> {
        load(&Overlay { below: self.files, above: above.into_iter().collect() }, self.entry, &self.options)
    }

    fn native_files(&self, drafts: &[ScenarioDraft]) -> Vec<(String, String)> {
        drafts.iter().map(|draft| (self.path(&draft.id), scenario_file(draft))).collect()
    }

    /// Hands each draft's index to `take`, with its run or with why it has none. The suite is loaded once for all.
    pub fn play(&self, drafts: &[ScenarioDraft], hosts: &dyn Hosts, take: &mut dyn FnMut(usize, Result<Run, String>)) {
        let files = match &self.arena {
            Some(arena) => arena.files(drafts, self.entry, true),
            None => self.native_files(drafts),
        };
        match self.load(files) {
            Ok(suite) => {
                let scenarios: BTreeMap<_, _> =
                    suite.scenarios.iter().map(|scenario| (&scenario.id, scenario)).collect();
                let run = |draft: &ScenarioDraft| {
                    let scenario = scenarios.get(&draft.id)?;
                    let job = Job::new(scenario, scenario.targets.first()?.clone());
                    Some(play(&suite, &job, &Texts::default(), &mut *hosts.host()).run)
                };
                let runs = drafts.chunks(RUNS_AT_ONCE).flat_map(|some| files::map_each(self.files, some, run));
                runs.enumerate().for_each(|(index, run)| take(index, run.ok_or_else(|| "it has no run".to_owned())));
            }
            Err(errors) if drafts.len() == 1 => {
                let error = errors.into_iter().find(|error| error.severity == Severity::Error);
                let reason = error.map(|Diagnostic { code, message, .. }| match code {
                    Code::UnknownName => {
                        format!("it names what the pack lacks ({message}); add that to the pack first")
                    }
                    _ => message,
                });
                take(0, Err(reason.unwrap_or_default()));
            }
            // One draft that does not load must not take the others with it.
            Err(_) => {
                for (index, draft) in drafts.chunks(1).enumerate() {
                    self.play(draft, hosts, &mut |_, run| take(index, run));
                }
            }
        }
    }

    /// The files to write, and the new root file if the format needs one.
    pub fn finish(&self, drafts: &[ScenarioDraft]) -> (Vec<(String, String)>, Option<String>) {
        let Some(arena) = &self.arena else { return (self.native_files(drafts), None) };
        // A scenario whose provider group is empty runs on every provider, and would on the new mock too.
        let together = self.load(arena.files(drafts, self.entry, false));
        let runs = |suite: &Suite| suite.scenarios.iter().map(|scenario| scenario.targets.len()).sum::<usize>();
        let before = self.load(Vec::new()).map_or(0, |suite| runs(&suite));
        let disturbs = together.is_ok_and(|suite| runs(&suite) > before + drafts.len());
        (arena.files(drafts, &arena.new_entry, disturbs), Some(arena.new_entry.clone()))
    }
}
