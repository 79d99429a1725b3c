//! Keeps CodeMirror in step with the workspace.

use std::collections::BTreeMap;

use leptos::html;
use leptos::prelude::*;
use leptos::task::spawn_local;
use runthrough_results::{EdgeKind, Results};
use serde::Serialize;
use wasm_bindgen::prelude::*;

use crate::app::App;
use crate::bridge::{Editor, to_js};
use crate::marks::Mark;

#[component]
pub fn EditorPane(marks: Memo<Vec<Mark>>) -> impl IntoView {
    let app = expect_context::<App>();
    let workspace = app.workspace;
    let host = NodeRef::<html::Div>::new();
    host.on_load(move |host| {
        let on_edit = Closure::<dyn Fn(String, String)>::new(move |file, text| workspace.write(file, text));
        let editor = Editor::new(&host, &on_edit.into_js_value());
        follow_files(app, editor.clone(), marks);
        feed_completion(app, editor);
    });
    view! {
        <section class="editor" aria-label="Editor">
            <div class="bar-row">
                <code>{move || workspace.file.get().unwrap_or_else(|| "This pack has no files.".to_owned())}</code>
                <span class="keys">"Ctrl-Space completes · "<a href="manual/assertions.html" target="_blank">"Assertions"</a></span>
            </div>
            <div class="editor-host" node_ref=host hidden=move || workspace.file.read().is_none()></div>
        </section>
    }
}

/// One effect, as the order matters: the file, then its marks, then the cursor.
fn follow_files(app: App, editor: Editor, marks: Memo<Vec<Mark>>) {
    let workspace = app.workspace;
    Effect::new(move |shown: Option<(u32, Option<String>)>| {
        let (opened, file) = (workspace.opened.get(), workspace.file.get());
        if file.is_none() || shown.as_ref().is_some_and(|(pack, _)| *pack != opened) {
            editor.reset();
        }
        if let Some((file, text)) =
            file.as_ref().and_then(|file| Some((file, workspace.bundle.read().files.get(file)?.clone())))
        {
            editor.show(file, &text);
            // While a run is due, the marks' positions are stale; the editor moves those it has along with the text.
            if !app.runner.busy.get() {
                editor.mark(to_js(&marks.read().iter().filter(|mark| mark.file == *file).collect::<Vec<_>>()));
            }
        }
        app.wanted_place.track();
        if let Some((place, takes_focus)) = app.wanted_place.write_untracked().take() {
            let editor = editor.clone();
            // On a narrow screen the editor is not on show until the next frame.
            request_animation_frame(move || editor.reveal(to_js(&place), takes_focus));
        }
        (opened, file)
    });
}

#[derive(Default, Serialize)]
struct Vocabulary<'a> {
    states: Vec<&'a str>,
    events: Vec<&'a str>,
    tools: Vec<&'a str>,
    arguments: BTreeMap<String, Vec<String>>,
}

fn vocabulary(results: &Results, arguments: BTreeMap<String, Vec<String>>) -> Vocabulary<'_> {
    let graphs = || results.packs.iter().filter_map(|pack| pack.workflow.as_ref());
    let edges = graphs().flat_map(|graph| &graph.edges);
    Vocabulary {
        arguments,
        states: graphs().flat_map(|graph| &graph.states).map(|state| state.name.as_str()).collect(),
        events: edges.filter(|edge| edge.kind != EdgeKind::Redirect).filter_map(|edge| edge.event.as_deref()).collect(),
        tools: results.packs.iter().flat_map(|pack| &pack.tools).map(|tool| tool.name.as_str()).collect(),
    }
}

fn feed_completion(app: App, editor: Editor) {
    let has_schemas = StoredValue::new(false);
    Effect::new(move || {
        let scene = app.runner.scene.get();
        editor.set_vocabulary(
            to_js(
                &scene.as_ref().map(|scene| vocabulary(&scene.results, app.runner.arguments.get())).unwrap_or_default(),
            ),
            app.runner.loaded.get() && !app.runner.busy.get(),
        );
        // Asked of the runner's worker while it is idle; if an edit cancels the request, it is made again.
        if !app.runner.busy.get() && !has_schemas.get_value() {
            let editor = editor.clone();
            spawn_local(async move {
                if !app.runner.busy.get_untracked()
                    && let Some(schemas) = app.runner.engine.schemas().await
                {
                    editor.set_schemas(schemas);
                    has_schemas.set_value(true);
                }
            });
        }
    });
}
