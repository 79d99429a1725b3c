//! The pack's files, to open, add, rename and delete.

use std::collections::BTreeMap;
use std::sync::Arc;

use leptos::prelude::*;
use leptos::{ev, html};
use runthrough_files::path;
use runthrough_views::count;

use super::widgets::{Button, problem};
use crate::app::{App, NoticeExtra, Pane};
use crate::history::{Change, Operation};
use crate::marks::Mark;

/// By file.
type ErrorCounts = Memo<BTreeMap<String, usize>>;

#[derive(Clone, PartialEq)]
enum Naming {
    New,
    Rename(String),
}

#[component]
pub fn FileTree(marks: Memo<Vec<Mark>>) -> impl IntoView {
    let app = expect_context::<App>();
    let workspace = app.workspace;
    let naming = RwSignal::new(None);
    let no_file = Signal::derive(move || workspace.file.read().is_none());
    let files = Memo::new(move |_| workspace.bundle.read().files.keys().cloned().collect::<Vec<_>>());
    Effect::watch(move || workspace.opened.get(), move |_, _, _| naming.set(None), false);
    let errors = Memo::new(move |_| {
        let mut counts = BTreeMap::new();
        for mark in marks.read().iter().filter(|mark| mark.severity == "error") {
            *counts.entry(mark.file.clone()).or_default() += 1;
        }
        counts
    });
    Effect::new(move || {
        if matches!(naming.get(), Some(Naming::Rename(file)) if !files.read().contains(&file)) {
            naming.set(None);
        }
    });
    view! {
        <nav class="files" aria-label="Files">
            <div class="bar-row">
                <Button label="New" class="quiet" action=move || naming.set(Some(Naming::New)) />
                <Button
                    label="Rename"
                    class="quiet"
                    disabled=no_file
                    action=move || naming.set(workspace.file.get_untracked().map(Naming::Rename))
                />
                <Button label="Delete" class="quiet" disabled=no_file action=move || delete(app) />
            </div>
            {move || naming.get().map(|purpose| view! { <NameForm purpose naming /> })}
            <div class="tree">{move || level(app, errors, &files.read(), 0)}</div>
            {move || left_out(workspace.left_out.get())}
            <FileHistory />
        </nav>
    }
}

/// The files and then the folders among `files`, which are sorted and share their first `prefix` bytes.
fn level(app: App, errors: ErrorCounts, files: &[String], prefix: usize) -> AnyView {
    let folder_of = |file: &String| file[prefix..].split_once('/').map(|(folder, _)| folder.to_owned());
    let own = files.iter().filter(|file| folder_of(file).is_none()).map(|file| entry(app, errors, file.clone()));
    let folders = files.chunk_by(|a, b| folder_of(a) == folder_of(b)).filter_map(|inside| {
        let name = folder_of(&inside[0])?;
        let content = level(app, errors, inside, prefix + name.len() + 1);
        Some(view! { <li><details open><summary>{name}</summary>{content}</details></li> }.into_any())
    });
    view! { <ul>{own.chain(folders).collect_view()}</ul> }.into_any()
}

fn entry(app: App, errors: ErrorCounts, file: String) -> AnyView {
    let name = path::file_name(&file).to_owned();
    let title = file.clone();
    let file = StoredValue::new(file);
    let is_open = move || (app.workspace.file.read().as_ref() == Some(&file.read_value())).then_some("true");
    let errors = move || {
        let errors = errors.read().get(&*file.read_value()).copied().unwrap_or(0);
        (errors > 0).then(|| {
            view! { <span class="badge failed" role="img" aria-label=count(errors, "problem")>{errors.to_string()}</span> }
        })
    };
    let open = move |_| {
        app.workspace.file.set(Some(file.get_value()));
        app.pane.set(Pane::Editor);
    };
    view! { <li><button type="button" title=title aria-current=is_open on:click=open><span>{name}</span>{errors}</button></li> }
        .into_any()
}

#[component]
fn NameForm(purpose: Naming, naming: RwSignal<Option<Naming>>) -> impl IntoView {
    let app = expect_context::<App>();
    let input = NodeRef::<html::Input>::new();
    input.on_load(|input| _ = input.focus());
    let refusal = RwSignal::new(None);
    let (suggestion, verb) = match &purpose {
        Naming::New => (free_path(app), "Add"),
        Naming::Rename(file) => (file.clone(), "Save"),
    };
    let submit = move |event: ev::SubmitEvent| {
        event.prevent_default();
        let new = input.get_untracked().map(|input| input.value().trim().to_owned()).unwrap_or_default();
        let outcome = match &purpose {
            Naming::Rename(old) if *old == new => Ok(()),
            Naming::Rename(old) => app.history.rename(old, &new),
            Naming::New => app.history.add(&new, first_text(app, &new)),
        };
        match outcome {
            Ok(()) => {
                naming.set(None);
                warn_if_idle(app, &new);
            }
            Err(reason) => refusal.set(Some(reason)),
        }
    };
    view! {
        <form class="name-form" on:submit=submit on:keydown=move |key| if key.key() == "Escape" { naming.set(None) }>
            <input node_ref=input aria-label="File path" prop:value=suggestion spellcheck="false" autocapitalize="off" />
            {move || refusal.get().map(problem)}
            <button class="button primary">{verb}</button>
            <Button label="Cancel" action=move || naming.set(None) />
        </form>
    }
}

fn free_path(app: App) -> String {
    let names = ["new".to_owned()].into_iter().chain((2..).map(|number| format!("new-{number}")));
    let mut paths = names.map(|name| app.runner.path_of(&format!("scenarios/{name}.yaml")));
    paths.find(|path| !app.workspace.has(path)).unwrap_or_default()
}

fn is_native(app: App) -> bool {
    app.runner.suite.read_untracked().as_ref().is_some_and(|suite| path::file_name(suite).starts_with("pack."))
}

/// The results would stay green with no word of a scenario that the suite does not read.
fn warn_if_idle(app: App, file: &str) {
    let (Some(suite), folder) = (app.runner.suite.get_untracked(), app.runner.path_of("scenarios/")) else { return };
    if !path::folder(file).split('/').any(|part| part == "scenarios") {
        return;
    }
    if !is_native(app) {
        app.tell(format!("{file} runs only if {suite} lists it under `scenarios`."), NoticeExtra::None);
    } else if !file.starts_with(&folder) {
        app.complain(format!("{file} does not run with this suite, whose scenarios are in {folder}."));
    }
}

/// An empty scenario would keep the whole pack from loading.
fn first_text(app: App, file: &str) -> String {
    const SCENARIO: &str =
        "turns:\n  - user: Hello.\n    model:\n      - say: Hello.\n    expect:\n      - content_includes: hello\n";
    let is_scenario =
        file.starts_with(&app.runner.path_of("scenarios/")) && (file.ends_with(".yaml") || file.ends_with(".yml"));
    if is_native(app) && is_scenario { SCENARIO } else { "" }.to_owned()
}

fn delete(app: App) {
    if let Some(deleted) = app.workspace.file.get_untracked().and_then(|file| app.history.delete(file)) {
        app.tell(deleted.change.describe() + ".", NoticeExtra::Undo(Arc::new(move || undo(app, &deleted.id))));
    }
}

fn undo(app: App, id: &str) {
    if let Err(reason) = app.history.undo(id) {
        app.complain(format!("Cannot undo that: {reason}."));
    }
}

#[component]
fn FileHistory() -> impl IntoView {
    let app = expect_context::<App>();
    let item = move |Operation { id, change, .. }| {
        let verb = if matches!(change, Change::Deleted { .. }) { "Bring back" } else { "Rename back" };
        view! { <li>{change.describe()}<Button label=verb class="quiet" action=move || undo(app, &id) /></li> }
    };
    view! {
        <details class="aside history" open hidden=move || app.workspace.operations.read().is_empty()>
            <summary>"History"</summary>
            <ul>{move || app.workspace.operations.get().into_iter().rev().map(item).collect_view()}</ul>
        </details>
    }
}

fn left_out(parts: Vec<String>) -> Option<AnyView> {
    if parts.is_empty() {
        return None;
    }
    let items = parts.into_iter().map(|part| view! { <li>{part}</li> }).collect_view();
    Some(view! { <details class="aside left-out" open><summary>"Left out"</summary><ul tabindex="0">{items}</ul></details> }.into_any())
}
