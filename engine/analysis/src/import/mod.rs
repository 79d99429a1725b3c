//! Turns logged conversations into scripted scenarios, a few at a time. Each is played, and compared with its log,
//! before it is offered.

mod difference;
mod pack;
mod redact;
mod scenario;
mod story;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use runthrough_drivers::Hosts;
use runthrough_formats::write::slug;
use runthrough_formats::{LoadOptions, load};
use runthrough_lang::files::{Files, map_each};
use runthrough_results::{Code, Diagnostic, Run, Severity};
use runthrough_spec::{Dialect, Suite, python};
use runthrough_wire::log::Found;

use self::difference::Audit;
use self::pack::PackDraft;
pub use self::redact::Privacy;
use self::scenario::Import;
use self::story::Story;
use crate::rehearsal::{Overlay, Rehearsal};

const PACK_FILE: &str = "pack.yaml";
/// How many conversations are held at once.
const BATCH: usize = 128;

/// Where the scenarios go.
#[derive(Clone, Copy)]
pub enum Destination<'a> {
    /// The pack with this root file.
    Pack(&'a str, &'a Suite),
    /// A pack of this name, which is drafted from the logs.
    NewPack(&'a str),
}

/// What some of the conversations came to.
#[derive(Clone, Debug, Default)]
pub struct Imported {
    /// Each path, in the pack's folder, with its text. No such file exists yet.
    pub files: Vec<(String, String)>,
    /// How many have a scenario already.
    pub known: usize,
    /// Each conversation that has no scenario, and why.
    pub left_out: Vec<(String, String)>,
    /// Why each that could not be read could not.
    pub unread: Vec<Diagnostic>,
    pub notes: Vec<String>,
}

/// It writes nothing, but hands what it has made to `keep`, which says whether to go on.
pub fn import(
    files: &dyn Files,
    destination: Destination<'_>,
    logs: &[Found],
    privacy: Privacy<'_>,
    hosts: &dyn Hosts,
    keep: &mut dyn FnMut(Imported) -> bool,
) -> Result<(), Vec<Diagnostic>> {
    let (mut imported, options) = (Imported::default(), LoadOptions::default());
    let (drafted, overlay);
    let (files, entry, suite) = match destination {
        Destination::Pack(entry, suite) => (files, entry, suite),
        Destination::NewPack(name) => {
            let mut draft = PackDraft::default();
            for batch in logs.chunks(BATCH) {
                let stories = map_each(files, batch, |found| story(None, found, &privacy));
                stories.iter().flatten().for_each(|story| draft.add(story));
            }
            if draft.is_empty() {
                logs.iter().filter_map(|found| story(None, found, &privacy).err()).for_each(|why| imported.note(why));
                keep(imported);
                return Ok(());
            }
            imported.files.push((PACK_FILE.to_owned(), draft.finish(name, &privacy.patterns, &mut imported.notes)));
            overlay = Overlay { below: files, above: imported.files.iter().cloned().collect() };
            drafted = load(&overlay, PACK_FILE, &options)?;
            (&overlay as &dyn Files, PACK_FILE, &drafted)
        }
    };
    if suite.dialect != Dialect::Native {
        let message = "logs can be imported only into a native pack";
        return Err(vec![Diagnostic::new(Severity::Error, Code::Usage, None, message)]);
    }
    let loaded = suite.agent.as_ref().and_then(|agent| agent.python()?.imported.clone());
    let options = LoadOptions { python: loaded.map(|agent| Arc::new(Loaded(agent)) as _), ..options };
    let descriptions = suite.scenarios.iter().filter_map(|scenario| scenario.description.as_deref());
    let mut importer = Importer {
        files,
        suite,
        hosts,
        privacy,
        rehearsal: Rehearsal::new(files, entry, &options, suite, "imported")?,
        ids: BTreeSet::new(),
        digests: descriptions.filter_map(scenario::digest_in).map(str::to_owned).collect(),
    };
    for batch in logs.chunks(BATCH) {
        importer.take(batch, &mut imported);
        if !keep(std::mem::take(&mut imported)) {
            break;
        }
    }
    Ok(())
}

/// The pack is loaded again with each set of drafts, and its Python agent need not be.
#[derive(Debug)]
struct Loaded(Arc<dyn python::Imported>);

impl python::Importer for Loaded {
    fn import(&self, _: &python::Import) -> Result<Arc<dyn python::Imported>, python::Problem> {
        Ok(self.0.clone())
    }
}

enum NoStory {
    Unread(Box<Diagnostic>),
    LeftOut(String, String),
}

impl Imported {
    fn note(&mut self, why: NoStory) {
        match why {
            NoStory::Unread(error) => self.unread.push(*error),
            NoStory::LeftOut(name, reason) => self.left_out.push((name, reason)),
        }
    }
}

/// Without the pack's side requests, which the pack itself answers, and without what must not be stored.
fn story(suite: Option<&Suite>, found: &Found, privacy: &Privacy<'_>) -> Result<Story, NoStory> {
    let mut log = found.open().map_err(|error| NoStory::Unread(privacy.hide_in_error(error)))?;
    let left_out = |reason: String| NoStory::LeftOut(privacy.hide_in_text(&found.name), privacy.hide_in_text(&reason));
    if let Some(blank) = suite.map(|suite| &suite.blank).filter(|blank| !blank.side_requests.is_empty()) {
        let rest = log.without_side_requests(&|request| blank.side_request_for(request).is_some()).map_err(left_out)?;
        log = rest.ok_or_else(|| left_out("it holds nothing but side requests".to_owned()))?;
    }
    let mut story = Story::of(log, suite.map_or(&Default::default(), |suite| &suite.failures)).map_err(left_out)?;
    privacy.hide_in_story(&mut story);
    Ok(story)
}

struct Importer<'a> {
    files: &'a dyn Files,
    suite: &'a Suite,
    hosts: &'a dyn Hosts,
    privacy: Privacy<'a>,
    rehearsal: Rehearsal<'a>,
    ids: BTreeSet<String>,
    /// Of the conversations that have a scenario.
    digests: BTreeSet<String>,
}

impl Importer<'_> {
    fn take(&mut self, logs: &[Found], imported: &mut Imported) {
        let (suite, privacy) = (self.suite, &self.privacy);
        let stories = map_each(self.files, logs, |found| story(Some(suite), found, privacy));
        let (mut imports, mut sources) = (Vec::new(), Vec::new());
        for (found, story) in std::iter::zip(logs, stories) {
            let Ok(story) = story.map_err(|why| imported.note(why)) else { continue };
            let (name, digest) = (privacy.hide_in_text(&found.name), story.digest());
            if !self.digests.insert(digest.clone()) {
                imported.known += 1;
                continue;
            }
            let id = self.rehearsal.free_id(&id_for(&name), &self.ids);
            self.ids.insert(id.clone());
            imports.push(Import::new(suite, id, name, digest, story));
            sources.push(found);
        }
        let sources: Vec<_> = std::iter::zip(sources, &imports).collect();
        let audits = map_each(self.files, &sources, |(found, import)| Audit::of(suite, found, &import.story));
        let runs = self.rehearse(&mut imports);
        for ((import, run), audit) in imports.into_iter().zip(runs).zip(audits) {
            let path = self.rehearsal.path(&import.draft.id);
            match run.and_then(|run| difference::judge(&import, &audit, &run, &path)) {
                Ok(why_red) => {
                    let notes = why_red.into_iter().chain(import.story.notes());
                    imported.notes.extend(notes.map(|note| self.privacy.hide_in_text(&format!("{path} {note}"))));
                    imported.files.extend(self.rehearsal.finish(&[import.draft]).0);
                }
                Err(reason) => {
                    self.digests.remove(&import.digest);
                    imported.left_out.push((import.name, self.privacy.hide_in_text(&reason)));
                }
            }
        }
    }

    /// Plays the drafts, and again each one that its run leads to adjust.
    fn rehearse(&self, imports: &mut [Import]) -> Vec<Result<Run, String>> {
        let (mut settled, mut unsettled) = (BTreeMap::new(), Vec::from_iter(0..imports.len()));
        while !unsettled.is_empty() {
            let playing = std::mem::take(&mut unsettled);
            let drafts: Vec<_> = playing.iter().map(|index| imports[*index].draft.clone()).collect();
            self.rehearsal.play(&drafts, self.hosts, &mut |position, run| {
                let index = playing[position];
                if run.as_ref().is_ok_and(|run| imports[index].adjust(self.suite, run)) {
                    unsettled.push(index);
                } else {
                    settled.insert(index, run);
                }
            });
        }
        settled.into_values().collect()
    }
}

/// After the log's file and its place there, in letters that any file system takes.
fn id_for(name: &str) -> String {
    let name = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let id = slug(&[".jsonl", ".json", ".yaml"].iter().fold(name.to_owned(), |name, ending| name.replace(ending, "")));
    if id.is_empty() { "log".to_owned() } else { id }
}
