//! Turns logged conversations into scripted scenarios. Each is played before it is offered.

mod pack;
mod redact;
mod scenario;
mod story;

use runthrough_formats::write::slug;
use std::collections::{BTreeMap, BTreeSet};

use runthrough_drivers::Hosts;
use runthrough_formats::{LoadOptions, load};
use runthrough_lang::files::Files;
use runthrough_lang::pattern::Pattern;
use runthrough_results::{Code, Diagnostic, Run, Severity};
use runthrough_spec::{Format, Suite};
use runthrough_wire::log::Log;

use self::scenario::Import;
use self::story::Story;
use crate::rehearsal::{Overlay, Rehearsal};

const PACK_FILE: &str = "pack.yaml";

/// Where the scenarios go.
pub enum Destination<'a> {
    /// The pack with this root file.
    Pack(&'a str),
    /// A pack of this name, which is drafted from the logs.
    NewPack(&'a str),
}

#[derive(Clone, Debug, Default)]
pub struct Imported {
    /// Each path, in the pack's folder, with its text. No such file exists yet.
    pub files: Vec<(String, String)>,
    /// Each conversation that has no scenario, and why.
    pub left_out: Vec<(String, String)>,
    pub notes: Vec<String>,
}

/// Each log comes with a name for messages. `redact` is added to the pack's own patterns. It writes nothing.
pub fn import(
    files: &dyn Files,
    destination: Destination<'_>,
    mut logs: Vec<(String, Log)>,
    redact: &[Pattern],
    hosts: &dyn Hosts,
) -> Result<Imported, Vec<Diagnostic>> {
    let (mut imported, options) = (Imported::default(), LoadOptions::default());
    let entry = match destination {
        Destination::Pack(entry) => entry,
        Destination::NewPack(name) => {
            redact::hide(&mut logs, redact.to_vec());
            imported.files.push((PACK_FILE.to_owned(), pack::draft(name, &logs, redact)));
            PACK_FILE
        }
    };
    let bare = Overlay { below: files, above: imported.files.iter().cloned().collect() };
    let (suite, own_files): (Suite, &dyn Files) = match destination {
        // A pack whose tools have no implementation yet may load only without its scenarios.
        Destination::Pack(_) => (load(files, entry, &options).or_else(|_| load(&bare, entry, &options))?, files),
        Destination::NewPack(_) => (load(&bare, entry, &options)?, &bare),
    };
    if suite.format != Format::Native {
        return Err(vec![Diagnostic::new(
            Severity::Error,
            Code::Usage,
            None,
            "logs can be imported only into a native pack",
        )]);
    }
    if matches!(destination, Destination::Pack(_)) {
        redact::hide(&mut logs, [&suite.masks.redact, redact].concat());
    }

    let rehearsal = Rehearsal::new(own_files, entry, &options, &suite, "imported")?;
    let (mut ids, mut imports) = (BTreeSet::new(), Vec::new());
    for (name, log) in logs {
        let story = match story(&suite, log) {
            Ok(story) => story,
            Err(reason) => {
                imported.left_out.push((name, reason));
                continue;
            }
        };
        let id = rehearsal.free_id(&id_for(&name), &ids);
        ids.insert(id.clone());
        imports.push(Import::new(&suite, id, name, &story));
    }
    let runs = rehearse(&rehearsal, &suite, &mut imports, hosts);
    for (import, run) in imports.into_iter().zip(runs) {
        match run.and_then(|run| broken_rule(&run, &rehearsal.path(&import.draft.id))) {
            Ok(broken) => {
                let path = rehearsal.path(&import.draft.id);
                imported.notes.extend(broken.map(|rule| format!("{path} is red until the agent is mended: {rule}")));
                imported.files.extend(rehearsal.finish(&[import.draft]).0);
            }
            Err(reason) => imported.left_out.push((import.name, reason)),
        }
    }
    Ok(imported)
}

/// Without the pack's side requests, which the pack itself answers.
fn story(suite: &Suite, mut log: Log) -> Result<Story, String> {
    if !suite.blank.side_requests.is_empty() {
        let rest = log.without_side_requests(&|request| suite.blank.side_request_for(request).is_some())?;
        log = rest.ok_or("it holds nothing but side requests")?;
    }
    Story::of(log, &suite.failures)
}

/// Plays the drafts, and again each one that its run leads to adjust.
fn rehearse(
    rehearsal: &Rehearsal<'_>,
    suite: &Suite,
    imports: &mut [Import],
    hosts: &dyn Hosts,
) -> Vec<Result<Run, String>> {
    let (mut settled, mut unsettled) = (BTreeMap::new(), Vec::from_iter(0..imports.len()));
    while !unsettled.is_empty() {
        let playing = std::mem::take(&mut unsettled);
        let drafts: Vec<_> = playing.iter().map(|index| imports[*index].draft.clone()).collect();
        rehearsal.play(&drafts, hosts, &mut |position, run| {
            let index = playing[position];
            if run.as_ref().is_ok_and(|run| imports[index].adjust(suite, run)) {
                unsettled.push(index);
            } else {
                settled.insert(index, run);
            }
        });
    }
    settled.into_values().collect()
}

/// A log may break one of the pack's rules, which is a reason to keep it. The error is for a run that went otherwise wrong.
fn broken_rule(run: &Run, own_file: &str) -> Result<Option<String>, String> {
    if let Some(reason) = &run.skip_reason {
        return Err(format!("it cannot be played: {reason}"));
    }
    let faults = run.faults();
    let is_of_a_rule = |fault: &&runthrough_results::Fault| {
        let is_elsewhere = fault.detail.at.as_ref().is_some_and(|at| *at.file != *own_file);
        is_elsewhere && fault.detail.expected.is_some() && fault.detail.code == Code::Other
    };
    // Once a rule has stopped the run, its own closing assertions see only a part of it.
    match faults.iter().find(is_of_a_rule).ok_or(faults.first()) {
        Ok(broken) => Ok(Some(broken.headline.clone())),
        Err(Some(fault)) => Err(format!("it does not play in this pack: {}", fault.headline)),
        Err(None) => Ok(None),
    }
}

/// After the log's file and its place there, in letters that any file system takes.
fn id_for(name: &str) -> String {
    let name = name.rsplit(['/', '\\']).next().unwrap_or(name);
    let id = slug(&[".jsonl", ".json", ".yaml"].iter().fold(name.to_owned(), |name, ending| name.replace(ending, "")));
    if id.is_empty() { "log".to_owned() } else { id }
}
