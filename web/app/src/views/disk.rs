//! The controls that only `runthrough ui` has.

use leptos::prelude::*;
use runthrough_messages::Reach;

use super::widgets::{Button, Menu};
use crate::app::App;
use crate::disk::Disk;

pub fn run_buttons(app: App, disk: Disk) -> AnyView {
    let runner = app.runner;
    let idle = move || {
        view! {
            <Menu label="Models">
                <Button label="Run with live models" action=move || runner.ask(Reach::Live, None) />
                <Button label="Record them" action=move || runner.ask(Reach::Record, None) />
            </Menu>
            <Button label="Run" class="primary" action=move || runner.ask(Reach::Usual, None) />
        }
    };
    view! { <Show when=move || runner.is_asked.get() fallback=idle><Button label="Stop" action=move || disk.stop() /></Show> }.into_any()
}

pub fn banners(disk: Disk) -> AnyView {
    let conflict = move |file: String| {
        let (text, file) =
            (format!("! {file} has also changed on disk, so your edit is not saved or run."), StoredValue::new(file));
        view! {
            <div class="banner actions" role="alert">
                {text}
                <Button label="Overwrite it" action=move || disk.resolve(file.get_value(), true) />
                <Button label="Take the disk's" action=move || disk.resolve(file.get_value(), false) />
            </div>
        }
    };
    let problem =
        |reason| view! { <p class="banner" role="alert">{format!("! Edits are not being saved: {reason}.")}</p> };
    view! {
        {move || disk.problem.get().map(problem)}
        {move || disk.conflicts.get().into_iter().map(conflict).collect_view()}
    }
    .into_any()
}
