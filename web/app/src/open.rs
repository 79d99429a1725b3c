//! Puts a pack or a results file on show.

use std::sync::Arc;

use js_sys::Uint8Array;
use leptos::prelude::*;
use runthrough_files::{Bundle, Imported, from_zip, is_zip, limits, path};
use runthrough_results::Results;
use runthrough_views::Scene;

use crate::app::{App, NoticeExtra, Pane, Tab, Viewed};
use crate::bridge::{fetch_bytes, settled};
use crate::storage;
use crate::workspace::{Origin, Work};

pub const FIRST_EXAMPLE: &str = "first-steps";
pub const FAILING_EXAMPLE: &str = "forgotten-refund";

pub async fn list_examples(app: App) {
    let examples = fetch("examples.json", limits::PACK_BYTES).await;
    app.examples.set(examples.ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default());
}

/// Makes sure that a pack is open which needs no address.
pub async fn resume(app: App) {
    let copies = app.workspace.copies;
    copies.ready().await;
    let is_gone = |id: &String| copies.list.read_untracked().iter().all(|copy| copy.id != *id);
    let last = storage::last_open().and_then(|key| Origin::from_key(&key));
    let last = last.filter(|origin| !matches!(origin, Origin::Saved(id) if is_gone(id)));
    for origin in last.into_iter().chain([first_example()]) {
        if matches!(app.workspace.origin.get_untracked(), None | Some(Origin::Address(_))) {
            known(app, origin).await;
        }
    }
}

pub fn first_example() -> Origin {
    Origin::Example(FIRST_EXAMPLE.to_owned())
}

/// Opens an example or saved work.
pub async fn known(app: App, origin: Origin) {
    let (name, work) = match &origin {
        Origin::Example(name) => (name.as_str(), fetch_pack(&format!("examples/{name}.json")).await),
        Origin::Saved(id) => {
            app.workspace.save().await;
            ("the saved work", app.workspace.copies.read(id).await)
        }
        Origin::Address(_) | Origin::Disk => return,
    };
    match work {
        Ok(work) => show(app, work, origin.clone()).await,
        Err(reason) => {
            // This puts the picker back.
            app.workspace.origin.notify();
            app.complain(format!("Cannot open {name}: {reason}."));
        }
    }
}

pub async fn new_pack(app: App) {
    let files = [
        ("pack.yaml", include_str!("../../../native/cli/starter/pack.template.yaml")),
        ("scenarios/order-status.yaml", include_str!("../../../native/cli/starter/scenario.template.yaml")),
    ];
    // The first line is for other editors, and names a file that `init` writes.
    let text = |template: &str| template.split_once('\n').map_or(template, |(_, rest)| rest).replace("NAME", "my-pack");
    let files = files.into_iter().map(|(file, template)| (file.to_owned(), text(template))).collect();
    adopt(app, Bundle { name: "my-pack".to_owned(), files, suite: None }.into()).await;
}

pub async fn discard(app: App) {
    let name = app.workspace.bundle.read_untracked().name.clone();
    let discarded = match app.workspace.discard().await {
        Ok(discarded) => discarded,
        Err(reason) => return app.complain(format!("Cannot discard the copy: {reason}.")),
    };
    let is_example = app.examples.read_untracked().contains(&name);
    known(app, if is_example { Origin::Example(name.clone()) } else { first_example() }).await;
    match discarded {
        Some(work) => {
            let undo = move || {
                let adopting = adopt(app, work.clone());
                leptos::task::spawn_local(async move { _ = adopting.await });
            };
            app.tell(format!("Discarded your copy of {name}."), NoticeExtra::Undo(Arc::new(undo)));
        }
        None => app.tell(
            format!("Another tab has changed this copy of {name}, so it was kept under “Your work”."),
            NoticeExtra::None,
        ),
    }
}

pub async fn fetch_pack(url: &str) -> Result<Work, String> {
    let bytes = fetch(url, limits::PACK_BYTES).await?;
    let imported =
        if is_zip(&bytes) { from_zip(stem(url), &bytes)? } else { Imported::of_bundle(Bundle::from_json(&bytes)?) };
    Ok(imported.into())
}

pub async fn fetch(url: &str, limit: usize) -> Result<Vec<u8>, String> {
    let bytes = Uint8Array::new(&settled(fetch_bytes(url, limit)).await?);
    limits::check_size("the file", bytes.length() as usize, limit)?;
    Ok(bytes.to_vec())
}

pub fn stem(address: &str) -> &str {
    let name = path::file_name(address.split(['?', '#']).next().unwrap_or(address));
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

pub fn scene_of(bytes: &[u8]) -> Result<Arc<Scene>, String> {
    Ok(Arc::new(Scene::new(Results::from_json(str::from_utf8(bytes).map_err(|_| "it is not UTF-8 text")?)?)))
}

pub fn show_results(app: App, viewed: Viewed) {
    start_afresh(app);
    app.last_viewed.set_value(Some(viewed.clone()));
    app.viewed.set(Some(viewed));
}

pub async fn show(app: App, work: Work, origin: Origin) {
    let workspace = app.workspace;
    let (before, opens_work) = (workspace.origin.get_untracked(), matches!(origin, Origin::Saved(_)));
    if workspace.open(work, origin).await {
        start_afresh(app);
        let is_kept = |id: &String| workspace.copies.list.read_untracked().iter().any(|copy| copy.id == *id);
        if !opens_work && matches!(&before, Some(Origin::Saved(id)) if is_kept(id)) {
            app.tell("Your edits are kept, under “Your work” in the list of packs.", NoticeExtra::None);
        }
    }
}

/// Returns whether the work was opened.
pub async fn adopt(app: App, work: Work) -> bool {
    if app.disk.is_some() {
        app.complain("This page shows one suite on disk. Start `runthrough ui` on the other pack's folder.");
        return false;
    }
    let is_opened = app.workspace.adopt(work).await;
    if is_opened {
        start_afresh(app);
    }
    is_opened
}

pub fn start_afresh(app: App) {
    app.show_playground();
    app.notice.set(None);

    app.tab.set(Tab::Results);
    app.pane.set(Pane::Results);
}
