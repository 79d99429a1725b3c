//! The controls that only `runthrough ui` has.

use leptos::prelude::*;
use runthrough_messages::Reach;

use super::widgets::{Button, Menu};
use crate::app::App;
use crate::disk::{Disk, Unsaved};

pub fn run_buttons(app: App) -> AnyView {
    let runner = app.runner;
    let idle = move || {
        view! {
            <Menu label="Models">
                <Button label="Run with live models" action=move || runner.ask(Reach::Live) />
                <Button label="Record them" action=move || runner.ask(Reach::Record) />
            </Menu>
            <Button label="Run" class="primary" action=move || runner.ask(Reach::Usual) />
        }
    };
    view! { <Show when=move || runner.is_asked.get() fallback=idle><Button label="Stop" action=move || runner.stop() /></Show> }.into_any()
}

pub fn banners(disk: Disk) -> AnyView {
    let banner = |text: String| view! { <p class="banner" role="alert">{text}</p> }.into_any();
    let unsaved = move |unsaved| match unsaved {
        Unsaved::Conflict { path, diff } => conflict(disk, path, &diff),
        Unsaved::Refused { path, reason } => banner(format!("! {path} is not saved: {reason}. Rename or delete it.")),
    };
    view! {
        {move || disk.problem.get().map(|reason| banner(format!("! Edits are not being saved: {reason}.")))}
        {move || disk.unsaved.get().into_iter().map(unsaved).collect_view()}
    }
    .into_any()
}

fn conflict(disk: Disk, file: String, diff: &str) -> AnyView {
    let text = format!("! {file} has also changed on disk, so your edit is not saved or run.");
    let file = StoredValue::new(file);
    let lines = diff.lines().map(|line| {
        let line = line.to_owned();
        match line.chars().next() {
            Some('-') => view! { <del>{line}</del> }.into_any(),
            Some('+') => view! { <ins>{line}</ins> }.into_any(),
            _ => view! { <span>{line}</span> }.into_any(),
        }
    });
    view! {
        <div class="banner conflict" role="alert">
            <div class="actions">
                {text}
                <Button label="Overwrite it" action=move || disk.resolve(file.get_value(), true) />
                <Button label="Take the disk's" action=move || disk.resolve(file.get_value(), false) />
            </div>
            <pre tabindex="0"><span>"- on disk, + here"</span>{lines.collect_view()}</pre>
        </div>
    }
    .into_any()
}
