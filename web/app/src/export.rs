//! Every way in which something leaves the page: downloads and share links.

use leptos::prelude::*;
use runthrough_files::{to_fragment, to_zip};
use wasm_bindgen_futures::JsFuture;

use crate::app::{App, NoticeExtra};
use crate::bridge::{copy_text, download};

pub fn pack(app: App) {
    let bundle = app.workspace.bundle.read_untracked();
    let name = bundle.name.chars().take(80).map(|c| if c.is_alphanumeric() || c == '_' { c } else { '-' });
    let name = Some(name.collect::<String>()).filter(|name| !name.is_empty()).unwrap_or_else(|| "pack".to_owned());
    match to_zip(&bundle, &name) {
        Ok(zip) => download(&format!("{name}.zip"), "application/zip", &zip),
        Err(reason) => app.complain(format!("Cannot download the pack: {reason}.")),
    }
}

pub fn results(app: App) {
    if let Some(results) = app.runner.results.get_untracked() {
        download("results.json", "application/json", results.as_bytes());
    }
}

pub async fn report(app: App) {
    let Some(results) = app.runner.results.get_untracked() else { return };
    match app.jobs.report(&results).await {
        Some(Ok(html)) => download("report.html", "text/html", html.as_bytes()),
        Some(Err(reason)) => app.complain(format!("Cannot write the report: {reason}.")),
        None => {}
    }
}

pub async fn share(app: App) {
    let fragment = match app.workspace.bundle.with_untracked(to_fragment) {
        Ok(fragment) => fragment,
        Err(reason) => return app.complain(format!("Cannot share the pack: {reason}.")),
    };
    let page = window().location().href().unwrap_or_default();
    let link = format!("{}{fragment}", page.split(['?', '#']).next().unwrap_or_default());
    let action = if JsFuture::from(copy_text(&link)).await.is_ok() { "Link copied" } else { "Copy this link" };
    app.tell(format!("{action}. It holds the whole pack; nothing was uploaded."), NoticeExtra::Link(link));
}
