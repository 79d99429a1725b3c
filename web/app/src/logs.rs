//! Makes scenarios of the conversations in logs that were picked or dropped.

use leptos::prelude::*;
use runthrough_files::{Bundle, limits};
use runthrough_views::count;

use crate::app::{App, NoticeExtra};
use crate::bridge::PickedFile;
use crate::{address, open, picked};

#[derive(Default)]
struct Outcome {
    conversations: usize,
    is_new_pack: bool,
    notes: Vec<String>,
}

/// One that cannot be imported does not keep the others from it.
pub async fn import(app: App, files: &[PickedFile]) {
    let (mut outcome, mut failures) = (Outcome::default(), Vec::new());
    for file in files {
        if let Err(reason) = import_one(app, file, &mut outcome).await {
            failures.push(format!("Cannot open {}: {reason}", file.path()));
        }
    }
    let place = if outcome.is_new_pack { "a pack drafted from the log" } else { "this pack" };
    let headline = match outcome.conversations {
        0 => failures.is_empty().then(|| "Nothing was imported".to_owned()),
        added => Some(format!("Imported {} into {place}", count(added, "conversation"))),
    };
    let went_well = outcome.conversations > 0 && failures.is_empty();
    let text = Vec::from_iter(headline.into_iter().chain(failures).chain(outcome.notes)).join(". ") + ".";
    if went_well { app.tell(text, NoticeExtra::None) } else { app.complain(text) }
}

async fn import_one(app: App, file: &PickedFile, outcome: &mut Outcome) -> Result<(), String> {
    let (name, bytes) = (file.path(), picked::read(file, limits::RESULTS_BYTES).await?);
    let (text, project) = (str::from_utf8(&bytes).map_err(|_| "it is not UTF-8 text")?, app.workspace.project());
    let imported = app.jobs.import_log(&project, &name, text).await.ok_or("another job took its place")??;
    let conversations = imported.files.iter().filter(|(file, _)| file.starts_with("scenarios/")).count();
    if imported.is_new_pack && (app.disk.is_some() || outcome.conversations > 0) {
        return Err("it does not play in this pack; `runthrough import` can draft a pack from it".to_owned());
    } else if imported.is_new_pack {
        let bundle =
            Bundle { name: open::stem(&name).to_owned(), files: imported.files.into_iter().collect(), suite: None };
        if !open::adopt(app, bundle.into()).await {
            return Err("the open pack was kept".to_owned());
        }
        // The next log is added before this pack has run.
        app.runner.suite.set(None);
    } else if app.workspace.bundle.read_untracked().files != project.files {
        return Err("the pack changed meanwhile; drop the log again".to_owned());
    } else {
        address::go_to("");
        open::start_afresh(app);
        app.add_files(imported.files);
    }
    outcome.conversations += conversations;
    outcome.is_new_pack |= imported.is_new_pack;
    outcome.notes.extend(imported.notes);
    Ok(())
}
