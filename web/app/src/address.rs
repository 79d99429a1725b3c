//! The page's address says what is on show, so that a link, a reload and Back all lead there.

use js_sys::encode_uri_component;
use leptos::prelude::*;
use runthrough_files::{LINK_PREFIX, from_fragment, limits};
use web_sys::UrlSearchParams;

use crate::app::{App, Viewed, Wait};
use crate::open;
use crate::workspace::Origin;

const RUN_PREFIX: &str = "#run-";

fn query() -> String {
    window().location().search().unwrap_or_default()
}

pub fn fragment() -> String {
    window().location().hash().unwrap_or_default()
}

fn parameter(name: &str) -> Option<String> {
    UrlSearchParams::new_with_str(&query()).ok()?.get(name)
}

/// Sets the query and the fragment, as a new entry of the browser's history.
pub fn go_to(rest: &str) {
    if let (Ok(history), Ok(path)) = (window().history(), window().location().pathname())
        && query() + &fragment() != rest
    {
        history.push_state_with_url(&wasm_bindgen::JsValue::NULL, "", Some(&(path + rest))).ok();
    }
}

/// The query for a results file from the user's disk. A link to a run in it is kept while the page asks for the file.
pub fn go_to_file(app: App, name: &str) -> String {
    let query = format!("?file={}", encode_uri_component(name));
    let run =
        Some(fragment()).filter(|fragment| fragment.starts_with(RUN_PREFIX) && app.wait.read_untracked().is_some());
    go_to(&format!("{query}{}", run.unwrap_or_default()));

    self::query()
}

/// Shows what the address asks for, else what was open last.
pub async fn follow(app: App) {
    let (query, fragment) = (query(), fragment());
    let address = format!("{query}{fragment}");
    let is_current = || self::query() + &self::fragment() == address;
    let is_open = app.workspace.origin.get_untracked() == Some(Origin::Address(address.clone()));
    let fail = |what: &str, reason: String| app.wait.set(Some(Wait::Failed(format!("Cannot open {what}: {reason}."))));

    if let Some(viewed) = app.last_viewed.get_value().filter(|viewed| viewed.query == query) {
        if app.viewed.read_untracked().is_none() {
            open::show_results(app, viewed);
        }
    } else if let Some(url) = parameter("report") {
        app.wait.set(Some(Wait::Loading(url.clone())));
        let bytes = open::fetch(&url, limits::RESULTS_BYTES).await;
        if is_current() {
            match bytes.and_then(|bytes| open::scene_of(&bytes)) {
                Ok(scene) => open::show_results(app, Viewed { name: url, query, scene }),
                Err(reason) => fail(&url, reason),
            }
        }
    } else if parameter("file").is_some() || fragment.starts_with(RUN_PREFIX) {
        let name = parameter("file").unwrap_or_else(|| "the run".to_owned());
        fail(
            &name,
            "a link cannot carry a file from a disk. Drop the results file here, or choose it under Open".to_owned(),
        );
    } else if is_open || app.disk.is_some() {
        app.show_playground();
    } else if let Some(url) = parameter("pack") {
        app.wait.set(Some(Wait::Loading(url.clone())));
        let work = open::fetch_pack(&url).await;
        if is_current() {
            match work {
                Ok(work) => open::show(app, work, Origin::Address(address.clone())).await,
                Err(reason) => fail(&url, reason),
            }
        }
    } else if fragment.starts_with(LINK_PREFIX) {
        match from_fragment(&fragment) {
            Ok(bundle) => open::show(app, bundle.into(), Origin::Address(address.clone())).await,
            Err(reason) if app.workspace.origin.read_untracked().is_some() => {
                app.complain(format!("Cannot open the link: {reason}."))
            }
            Err(reason) => fail("the link", reason),
        }
    } else {
        app.show_playground();
        open::resume(app).await;
    }
}

/// Leaves a results file, or an address that failed.
pub async fn go_to_playground(app: App) {
    match app.workspace.origin.get_untracked() {
        Some(Origin::Address(address)) => go_to(&address),
        _ => go_to(""),
    }
    follow(app).await;
}
