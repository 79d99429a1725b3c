//! The pack's files, to open, add, rename and delete.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::{ev, html};
use runthrough_files::path;
use runthrough_report::count;

use super::widgets::{Button, problem};
use crate::app::{App, NoticeExtra, Pane};
use crate::marks::Mark;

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
            <div class="tree">{move || level(app, marks, &files.read(), 0)}</div>
        </nav>
    }
}

/// The files and then the folders among `files`, which are sorted and share their first `prefix` bytes.
fn level(app: App, marks: Memo<Vec<Mark>>, files: &[String], prefix: usize) -> AnyView {
    let folder_of = |file: &String| file[prefix..].split_once('/').map(|(folder, _)| folder.to_owned());
    let own = files.iter().filter(|file| folder_of(file).is_none()).map(|file| entry(app, marks, file.clone()));
    let folders = files.chunk_by(|a, b| folder_of(a) == folder_of(b)).filter_map(|inside| {
        let name = folder_of(&inside[0])?;
        let content = level(app, marks, inside, prefix + name.len() + 1);
        Some(view! { <li><details open><summary>{name}</summary>{content}</details></li> }.into_any())
    });
    view! { <ul>{own.chain(folders).collect_view()}</ul> }.into_any()
}

fn entry(app: App, marks: Memo<Vec<Mark>>, file: String) -> AnyView {
    let name = path::file_name(&file).to_owned();
    let title = file.clone();
    let file = StoredValue::new(file);
    let is_open = move || (app.workspace.file.read().as_ref() == Some(&file.read_value())).then_some("true");
    let errors = move || {
        let errors =
            marks.read().iter().filter(|mark| mark.severity == "error" && mark.file == *file.read_value()).count();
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
    let workspace = app.workspace;
    let input = NodeRef::<html::Input>::new();
    input.on_load(|input| _ = input.focus());
    let refusal = RwSignal::new(None);
    let (suggestion, verb) = match &purpose {
        Naming::New => ("scenarios/new.yaml".to_owned(), "Add"),
        Naming::Rename(file) => (file.clone(), "Save"),
    };
    let submit = move |event: ev::SubmitEvent| {
        event.prevent_default();
        let new = input.get_untracked().map(|input| input.value().trim().to_owned()).unwrap_or_default();
        if purpose != Naming::Rename(new.clone()) {
            if let Err(reason) = workspace.bundle.with_untracked(|bundle| bundle.check_free(&new)) {
                return refusal.set(Some(reason));
            }
            let text = if let Naming::Rename(old) = &purpose { workspace.remove(old) } else { first_text(app, &new) };
            workspace.write(new.clone(), text);
            workspace.file.set(Some(new));
        }
        naming.set(None);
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

/// An empty scenario would keep the whole pack from loading.
fn first_text(app: App, file: &str) -> String {
    const SCENARIO: &str =
        "turns:\n  - user: Hello.\n    model:\n      - say: Hello.\n    expect:\n      - content_includes: hello\n";
    let is_native =
        app.runner.suite.read_untracked().as_ref().is_some_and(|suite| path::file_name(suite).starts_with("pack."));
    let is_scenario =
        file.starts_with(&app.runner.path_of("scenarios/")) && (file.ends_with(".yaml") || file.ends_with(".yml"));
    if is_native && is_scenario { SCENARIO } else { "" }.to_owned()
}

fn delete(app: App) {
    let workspace = app.workspace;
    let Some(file) = workspace.file.get_untracked() else { return };
    let text = workspace.remove(&file);
    let message = format!("Deleted {file}.");
    let undo = move || match workspace.bundle.with_untracked(|bundle| bundle.check_free(&file)) {
        Ok(()) => {
            workspace.write(file.clone(), text.clone());
            workspace.file.set(Some(file.clone()));
        }
        Err(reason) => app.complain(format!("Cannot bring the file back: {reason}.")),
    };
    app.tell(message, NoticeExtra::Undo(Arc::new(undo)));
}
