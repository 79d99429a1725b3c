//! Scenarios for the transitions that no run takes.

use leptos::prelude::*;
use leptos::task::spawn_local;
use runthrough_messages::Generated;
use runthrough_views::count;

use super::widgets::Button;
use crate::app::{App, NoticeExtra};
use crate::engine::Engine;

#[component]
pub fn Generate() -> impl IntoView {
    let app = expect_context::<App>();
    let (engine, is_busy, notes) = (Engine::new(), RwSignal::new(false), RwSignal::new(Vec::new()));
    let nothing_missed = move || {
        let scene = app.scene();
        let mut coverage =
            scene.iter().flat_map(|scene| &scene.results.packs).filter_map(|pack| pack.coverage.as_ref());
        coverage.all(|coverage| coverage.transitions.missed.is_empty())
    };
    let generate = move || {
        let project = app.workspace.project();
        is_busy.set(true);
        spawn_local(async move {
            let Some(answer) = engine.generate(&project).await else { return };
            is_busy.set(false);
            match answer {
                Ok(_) if app.workspace.bundle.read_untracked().files != project.files => {
                    app.complain("The pack changed meanwhile, so nothing was added. Try again.");
                }
                Ok(generated) => notes.set(add(app, generated)),
                Err(reason) => notes.set(vec![format!("Cannot generate scenarios: {reason}.")]),
            }
        });
    };
    view! {
        <div class="generate" hidden=move || nothing_missed() && notes.read().is_empty()>
            <Button
                label=Signal::derive(move || if is_busy.get() { "Generating…" } else { "Generate scenarios for the missed transitions" }.to_owned())
                class="primary"
                disabled=Signal::derive(move || is_busy.get() || nothing_missed())
                action=generate
            />
            <div role="status">{move || notes.get().into_iter().map(|note| view! { <p class="note">{note}</p> }).collect_view()}</div>
        </div>
    }
}

/// Returns what the user should know.
fn add(app: App, Generated { files, notes, suite }: Generated) -> Vec<String> {
    let copy = suite.map(|suite| {
        format!(
            "A PromptArena config lists its scenarios, and yours was not changed. {suite} is a copy that lists the new ones too: \
             choose it under Suite to run them, or add them to your own config."
        )
    });
    app.tell(format!("Wrote {}.", count(files.len(), "file")), NoticeExtra::None);
    app.add_files(files);
    copy.into_iter().chain(notes.into_iter().map(|note| format!("No scenario for {note}."))).collect()
}
