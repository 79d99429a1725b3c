//! The frame of the page, and what it listens to in the window.

use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use runthrough_files::{limits, path};
use runthrough_views::SourceLinks;
use wasm_bindgen::prelude::*;

use super::editor::EditorPane;
use super::notices::{Notices, wait_view};
use super::panel::{PlaygroundPanel, ViewerPanel};
use super::toolbar::Toolbar;
use super::tree::FileTree;
use super::welcome::Welcome;
use super::widgets::switcher;
use crate::app::{App, Pane};
use crate::disk::Disk;
use crate::{address, bridge, marks, open, picked};

#[component]
pub fn Shell() -> impl IntoView {
    let app = App::new();
    provide_context(app);
    keep_work(app);
    window_event_listener(ev::popstate, move |_| spawn_local(address::follow(app)));
    let dragging = accept_drops(app);
    spawn_local(address::follow(app));
    spawn_local(open::list_examples(app));
    let viewing = Memo::new(move |_| app.viewed.read().is_some() && app.wait.read().is_none());
    let has_pack = Memo::new(move |_| app.workspace.origin.read().is_some());

    view! {
        <Toolbar />
        <main>
            <Show when=move || app.workspace.save_failed.get()>
                <p class="banner" role="alert">
                    "! This browser's storage is full or off, so a reload would lose these files. Download the pack to keep them."
                </p>
            </Show>
            {app.disk.map(super::disk::banners)}
            <Welcome />
            {move || app.wait.get().map(|wait| wait_view(app, wait))}
            {move || viewing.get().then(|| view! { <ViewerPanel /> })}
            {move || has_pack.get().then(|| view! { <Playground /> })}
            <Notices />
            <div class="drop-hint" hidden=move || !dragging.get()>"Drop a folder, a zip, a log or a results.json"</div>
        </main>
    }
}

#[component]
fn Playground() -> impl IntoView {
    let app = expect_context::<App>();
    provide_context(SourceLinks(Callback::new(move |at| app.reveal(at))));
    let marks = Memo::new(move |_| marks::marks(app));
    let pane = move || match app.pane.get() {
        Pane::Files => "files",
        Pane::Editor => "editor",
        Pane::Results => "results",
    };
    let panes = [(Pane::Files, "Files"), (Pane::Editor, "Editor"), (Pane::Results, "Tests")];
    view! {
        <div class="playground" data-pane=pane hidden=move || app.is_viewing()>
            <FileTree marks />
            <EditorPane marks />
            <PlaygroundPanel />
            {switcher("panes", "Panes", app.pane, &panes)}
        </div>
    }
}

fn keep_work(app: App) {
    window_event_listener(ev::beforeunload, move |event| {
        if !app.workspace.leave() || app.disk.is_some_and(|disk| !disk.leave()) {
            event.prevent_default();
        }
    });
    // Phones often skip `beforeunload`.
    window_event_listener_untyped("pagehide", move |_| _ = (app.workspace.leave(), app.disk.map(Disk::leave)));
}

/// Returns whether files are being dragged over the page.
fn accept_drops(app: App) -> RwSignal<bool> {
    let dragging = RwSignal::new(false);
    let files_of =
        |event: &ev::DragEvent| event.data_transfer().filter(|data| data.types().includes(&"Files".into(), 0));
    window_event_listener(ev::dragover, move |event| {
        if files_of(&event).is_some() {
            event.prevent_default();
            dragging.set(true);
        }
    });
    window_event_listener(ev::dragleave, move |_| dragging.set(false));
    window_event_listener(ev::drop, move |event| {
        dragging.set(false);
        if let Some(transfer) = files_of(&event) {
            event.prevent_default();
            let is_wanted = Closure::<dyn Fn(String) -> bool>::new(|file: String| path::is_wanted(&file));
            let dropped = bridge::dropped_files(&transfer, is_wanted.into_js_value(), limits::PACK_FILES);
            spawn_local(picked::open(app, dropped));
        }
    });
    dragging
}
