//! Every way in which a pack or a results file gets into the page.

use std::sync::Arc;

use gloo_net::http::Request;
use js_sys::{Array, Promise, Reflect, Uint8Array};
use leptos::prelude::*;
use runthrough_files::{Bundle, Import, Imported, LINK_PREFIX, from_fragment, from_zip, is_zip, limits, path};
use runthrough_report::{Scene, count};
use runthrough_results::Results;
use wasm_bindgen::JsCast;
use wasm_bindgen_futures::JsFuture;
use web_sys::{ReadableStreamDefaultReader, UrlSearchParams};

use crate::app::{App, NoticeExtra, Pane, Tab, Viewed};
use crate::bridge::{PickedFile, message_of};
use crate::storage;
use crate::workspace::{Origin, forget_address};

const FIRST_EXAMPLE: &str = "returns-desk";
pub const FAILING_EXAMPLE: &str = "forgotten-refund";

/// Opens what the page's address asks for, else what was open last.
pub async fn at_start(app: App) {
    let query = window().location().search().and_then(|query| UrlSearchParams::new_with_str(&query)).ok();
    let parameter = |name| query.as_ref()?.get(name);
    if let Some(url) = parameter("report") {
        let viewed = fetch(&url, limits::RESULTS_BYTES).await.and_then(|bytes| view(app, &url, &bytes));
        complain(app, &url, viewed);
    } else if let Some(url) = parameter("pack") {
        complain(app, &url, fetch_pack(&url).await.map(|bundle| show(app, bundle, Origin::Address)));
    } else {
        link_in_address(app);
    }
    if app.viewed.read_untracked().is_none() {
        let complaint = app.notice.get_untracked();
        resume(app).await;
        app.notice.update(|notice| *notice = complaint.or(notice.take()));
    }
    let examples = fetch("examples.json", limits::PACK_BYTES).await;
    app.examples.set(examples.ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default());
}

/// Makes sure that a pack is open.
pub async fn resume(app: App) {
    let last = storage::last_open().and_then(|key| Origin::from_key(&key));
    let last = last.filter(|origin| !matches!(origin, Origin::Saved(id) if storage::read(id).is_none()));
    for origin in last.into_iter().chain([first_example()]) {
        if app.workspace.origin.read_untracked().is_none() {
            known(app, origin).await;
        }
    }
}

pub fn first_example() -> Origin {
    Origin::Example(FIRST_EXAMPLE.to_owned())
}

/// Opens the share link in the page's address, if it has one.
pub fn link_in_address(app: App) {
    if let Some(fragment) = window().location().hash().ok().filter(|fragment| fragment.starts_with(LINK_PREFIX)) {
        complain(app, "the link", from_fragment(&fragment).map(|bundle| show(app, bundle, Origin::Address)));
    }
}

/// Opens an example or saved work.
pub async fn known(app: App, origin: Origin) {
    let (name, bundle) = match &origin {
        Origin::Example(name) => (name.as_str(), fetch_pack(&format!("examples/{name}.json")).await),
        Origin::Saved(id) => {
            app.workspace.save();
            let json = storage::read(id).ok_or_else(|| "it was discarded in another tab".to_owned());
            ("the saved work", json.and_then(|json| Bundle::from_json(json.as_bytes())))
        }
        Origin::Address => return,
    };
    // Should the pack not open, this puts the picker back.
    app.workspace.origin.notify();
    complain(app, name, bundle.map(|bundle| show(app, bundle, origin.clone())));
}

/// Opens what a picker or a drop gave: a zip, a results file, or the files of a pack.
pub async fn files(app: App, picked: Promise) {
    let files = match picked_files(picked).await {
        Ok(files) => files,
        Err(error) => return complain(app, "the files", Err(error)),
    };
    let Some(first) = files.first().map(PickedFile::path) else { return };
    let name = first.split('/').next().unwrap_or_default();
    let lowercase = first.to_lowercase();
    let opened = match files.as_slice() {
        [file] if name == first && lowercase.ends_with(".json") => json_file(app, file).await,
        [file] if name == first && lowercase.ends_with(".zip") => {
            let unpacked = read(file, limits::PACK_BYTES).await.and_then(|bytes| from_zip(stem(name), &bytes));
            unpacked.map(|imported| adopt(app, imported))
        }
        _ => folder(&files).await.map(|imported| adopt(app, imported)),
    };
    complain(app, name, opened);
}

pub async fn picked_files(picked: Promise) -> Result<Vec<PickedFile>, String> {
    let files: Array = JsFuture::from(picked).await.map_err(message_of)?.unchecked_into();
    Ok(files.iter().map(JsCast::unchecked_into).collect())
}

async fn json_file(app: App, file: &PickedFile) -> Result<(), String> {
    let bytes = read(file, limits::RESULTS_BYTES).await?;
    if let Ok(bundle) = Bundle::from_json(&bytes) {
        adopt(app, Imported { bundle, not_text: Vec::new() });
        return Ok(());
    }
    view(app, &file.path(), &bytes)?;
    if app.workspace.origin.get_untracked() != Some(Origin::Address) {
        forget_address();
    }
    Ok(())
}

async fn folder(files: &[PickedFile]) -> Result<Imported, String> {
    let wanted: Vec<_> = files.iter().filter(|file| path::is_wanted(&file.path())).collect();
    limits::check_file_count(wanted.len())?;
    let bytes: f64 = wanted.iter().map(|file| file.file().size()).sum();
    limits::check_size("its content", bytes as usize, limits::PACK_BYTES)?;
    let mut import = Import::default();
    for file in wanted {
        import.add(&file.path(), read(file, limits::PACK_BYTES).await?)?;
    }
    import.finish("pack")
}

pub async fn read(file: &PickedFile, limit: usize) -> Result<Vec<u8>, String> {
    limits::check_size("the file", file.file().size() as usize, limit)?;
    let buffer = JsFuture::from(file.file().array_buffer()).await.map_err(message_of)?;
    Ok(Uint8Array::new(&buffer).to_vec())
}

async fn fetch_pack(url: &str) -> Result<Bundle, String> {
    let bytes = fetch(url, limits::PACK_BYTES).await?;
    if is_zip(&bytes) { Ok(from_zip(stem(url), &bytes)?.bundle) } else { Bundle::from_json(&bytes) }
}

/// Stops reading at `limit`, whatever length the server declared.
async fn fetch(url: &str, limit: usize) -> Result<Vec<u8>, String> {
    let unreachable = |_| "the server cannot be reached, or does not let this site read the file (CORS)".to_owned();
    let response = Request::get(url).send().await.map_err(unreachable)?;
    if !response.ok() {
        return Err(format!("the server answered {}", response.status()));
    }
    let mut bytes = Vec::new();
    let Some(body) = response.body() else { return Ok(bytes) };
    let reader: ReadableStreamDefaultReader = body.get_reader().unchecked_into();
    loop {
        let step = JsFuture::from(reader.read()).await.map_err(message_of)?;
        let Ok(chunk) = Reflect::get(&step, &"value".into()).and_then(JsCast::dyn_into::<Uint8Array>) else {
            return Ok(bytes);
        };
        limits::check_size("the file", bytes.len() + chunk.length() as usize, limit)
            .inspect_err(|_| drop(reader.cancel()))?;
        bytes.extend(chunk.to_vec());
    }
}

fn stem(address: &str) -> &str {
    let name = path::file_name(address.split(['?', '#']).next().unwrap_or(address));
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}

fn view(app: App, name: &str, bytes: &[u8]) -> Result<(), String> {
    let results = Results::from_json(str::from_utf8(bytes).map_err(|_| "it is not UTF-8 text")?)?;
    start_afresh(app);
    app.viewed.set(Some(Viewed { name: name.to_owned(), scene: Arc::new(Scene::new(results, None)) }));
    Ok(())
}

fn show(app: App, bundle: Bundle, origin: Origin) {
    let had_work =
        matches!(app.workspace.origin.get_untracked(), Some(Origin::Saved(id)) if storage::read(&id).is_some());
    let opens_work = matches!(origin, Origin::Saved(_));
    if app.workspace.open(bundle, origin) {
        start_afresh(app);
        if had_work && !opens_work {
            app.tell("Your edits are kept, under “Your work” in the list of packs.", NoticeExtra::None);
        }
    }
}

fn adopt(app: App, Imported { bundle, not_text }: Imported) {
    if app.workspace.adopt(bundle) {
        start_afresh(app);
        if let Some(first) = not_text.first() {
            let left_out = count(not_text.len(), "file");
            app.tell(format!("Left out for not being text: {left_out}, starting with {first}."), NoticeExtra::None);
        }
    }
}

fn start_afresh(app: App) {
    app.viewed.set(None);
    app.notice.set(None);
    app.stepped.set(None);
    app.tab.set(Tab::Results);
    app.pane.set(Pane::Results);
}

fn complain(app: App, what: &str, outcome: Result<(), String>) {
    if let Err(reason) = outcome {
        app.complain(format!("Cannot open {what}: {reason}."));
    }
}
