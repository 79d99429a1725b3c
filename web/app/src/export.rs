//! Every way in which something leaves the page: downloads and share links.

use leptos::prelude::*;
use runthrough_files::{Imported, to_fragment, to_zip};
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

pub async fn results(app: App) {
    match app.results(app.jobs).await {
        Some(Ok(results)) => download("results.json", "application/json", results.as_bytes()),
        Some(Err(reason)) => app.complain(format!("Cannot write the results: {reason}.")),
        None => {}
    }
}

pub async fn report(app: App) {
    let report = match app.results(app.jobs).await {
        Some(Ok(results)) => app.jobs.report(&results).await,
        other => other,
    };
    match report {
        Some(Ok(html)) => download("report.html", "text/html", html.as_bytes()),
        Some(Err(reason)) => app.complain(format!("Cannot write the report: {reason}.")),
        None => {}
    }
}

pub async fn share(app: App) {
    let Imported { mut bundle, left_out } = Imported::of_bundle(app.workspace.bundle.get_untracked());
    bundle.suite = app.workspace.suite.get_untracked();
    let fragment = match to_fragment(&bundle) {
        Ok(fragment) => fragment,
        Err(reason) => return app.complain(format!("Cannot share the pack: {reason}.")),
    };
    let page = window().location().href().unwrap_or_default();
    let link = format!("{}{fragment}", page.split(['?', '#']).next().unwrap_or_default());
    let action = if JsFuture::from(copy_text(&link)).await.is_ok() { "Link copied" } else { "Copy this link" };
    let except = if left_out.is_empty() { String::new() } else { format!(" but for {}", left_out.join(", ")) };
    app.tell(format!("{action}. It holds the whole pack{except}; nothing was uploaded."), NoticeExtra::Link(link));
}
