//! The frame of the page, and what it listens to in the window.

use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;
use runthrough_files::{limits, path};
use runthrough_report::SourceLinks;
use wasm_bindgen::prelude::*;

use super::editor::EditorPane;
use super::panel::{PlaygroundPanel, ViewerPanel};
use super::toolbar::Toolbar;
use super::tree::FileTree;
use super::widgets::{Button, switcher};
use crate::app::{App, Notice, NoticeExtra, Pane};
use crate::{bridge, marks, open, storage};

#[component]
pub fn Shell() -> impl IntoView {
    let app = App::new();
    provide_context(app);
    keep_work(app);
    window_event_listener(ev::hashchange, move |_| open::link_in_address(app));
    let dragging = accept_drops(app);
    spawn_local(open::at_start(app));
    let viewing = Memo::new(move |_| app.is_viewing());
    let has_pack = Memo::new(move |_| app.workspace.origin.read().is_some());
    view! {
        <Toolbar />
        <main>
            <Show when=move || app.workspace.save_failed.get()>
                <p class="banner" role="alert">
                    "! This browser's storage is full or off, so a reload would lose these files. Download the pack to keep them."
                </p>
            </Show>
            {move || viewing.get().then(|| view! { <ViewerPanel /> })}
            {move || has_pack.get().then(|| view! { <Playground /> })}
            <div class="notices" aria-live="polite">{move || app.notice.get().map(|notice| notice_view(app, notice))}</div>
            <div class="drop-hint" hidden=move || !dragging.get()>"Drop a folder, a zip or a results.json"</div>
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

fn notice_view(app: App, Notice { text, is_error, extra }: Notice) -> AnyView {
    let extra = match extra {
        NoticeExtra::None => ().into_any(),
        NoticeExtra::Undo(undo) => {
            let undo = move || {
                app.notice.set(None);
                undo();
            };
            view! { <Button label="Undo" action=undo /> }.into_any()
        }
        NoticeExtra::Link(link) => {
            let select = |event: ev::FocusEvent| event_target::<web_sys::HtmlInputElement>(&event).select();
            view! { <input readonly aria-label="Share link" prop:value=link on:focus=select /> }.into_any()
        }
    };
    view! {
        <div class="notice" class:failed=is_error>
            <p>{is_error.then_some("✕ ")}{text}</p>
            {extra}
            <Button label="Dismiss" class="quiet" action=move || app.notice.set(None) />
        </div>
    }
    .into_any()
}

fn keep_work(app: App) {
    let workspace = app.workspace;
    window_event_listener(ev::beforeunload, move |event| {
        if !workspace.save() {
            event.prevent_default();
        }
    });
    // Phones often skip `beforeunload`.
    window_event_listener_untyped("pagehide", move |_| _ = workspace.save());
    window_event_listener_untyped("storage", move |_| workspace.saved.set(storage::list()));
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
            spawn_local(open::files(app, dropped));
        }
    });
    dragging
}
