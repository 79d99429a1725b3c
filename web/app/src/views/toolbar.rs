//! The bar at the top: which pack is open, and the ways in and out.

use std::sync::Arc;

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::widgets::{Button, Menu, option_list};
use crate::app::{App, NoticeExtra, Tab};
use crate::bridge::pick_files;
use crate::workspace::{Origin, forget_address};
use crate::{export, open};

#[component]
pub fn Toolbar() -> impl IntoView {
    let app = expect_context::<App>();
    let pick = move |folder, accept| spawn_local(open::files(app, pick_files(folder, accept)));
    let no_results = Signal::derive(move || app.runner.busy.get() || app.runner.results.read().is_none());
    let editing = Memo::new(move |_| !app.is_viewing() && app.workspace.origin.read().is_some());
    let leave_viewer = move || {
        app.viewed.set(None);
        app.tab.set(Tab::Results);
        if app.workspace.origin.get_untracked() != Some(Origin::Address) {
            forget_address();
        }
        spawn_local(open::resume(app));
    };
    let show_failure = move || spawn_local(open::known(app, Origin::Example(open::FAILING_EXAMPLE.to_owned())));
    view! {
        <header class="toolbar">
            <h1><img src="icon.svg" alt="" width="24" height="24" /><span>"Runthrough"</span></h1>
            <Show when=move || editing.get()>
                <PackPicker />
                <Button label="Show a failure" class="quiet" action=show_failure />
            </Show>
            <span class="spacer"></span>
            <Show when=move || app.is_viewing()>
                <Button label="Go to the playground" class="quiet" action=leave_viewer />
            </Show>
            <Menu label="Open">
                <Button label="A folder…" action=move || pick(true, "") />
                <Button label="A zip or results.json…" action=move || pick(false, ".zip,.json") />
            </Menu>
            <Show when=move || editing.get()>
                <Menu label="Download">
                    <Button label="The pack, as a zip" action=move || export::pack(app) />
                    <Button label="results.json" disabled=no_results action=move || export::results(app) />
                    <Button label="report.html" disabled=no_results action=move || spawn_local(export::report(app)) />
                </Menu>
                <Button label="Share" class="primary" action=move || spawn_local(export::share(app)) />
            </Show>
        </header>
    }
}

#[component]
fn PackPicker() -> impl IntoView {
    let app = expect_context::<App>();
    let workspace = app.workspace;
    let groups = move || {
        let current = workspace.origin.get().map(|origin| origin.key());
        let examples = app.examples.get().into_iter().map(|name| (Origin::Example(name.clone()).key(), name));
        let saved = workspace.saved.get().into_iter().map(|work| (Origin::Saved(work.id).key(), work.label));
        let mut groups: Vec<(_, Vec<_>)> = vec![("Examples", examples.collect()), ("Your work", saved.collect())];
        if !groups.iter().flat_map(|(_, options)| options).any(|(key, _)| Some(key) == current.as_ref()) {
            groups.push((
                "Open now",
                vec![(current.clone().unwrap_or_default(), workspace.bundle.read_untracked().name.clone())],
            ));
        }
        let groups = groups.into_iter().filter(|(_, options)| !options.is_empty());
        let group =
            |(label, options)| view! { <optgroup label=label>{option_list(options, current.as_deref())}</optgroup> };
        groups.map(group).collect_view()
    };
    let choose = move |event| {
        if let Some(origin) = Origin::from_key(&event_target_value(&event)) {
            spawn_local(open::known(app, origin));
        }
    };
    let discard = move || {
        let bundle = workspace.bundle.get_untracked();
        let name = bundle.name.clone();
        let original = app.examples.read_untracked().contains(&name).then(|| Origin::Example(name.clone()));
        workspace.discard();
        spawn_local(async move {
            open::known(app, original.unwrap_or_else(open::first_example)).await;
            let undo = move || _ = workspace.adopt(bundle.clone());
            app.tell(format!("Discarded your copy of {name}."), NoticeExtra::Undo(Arc::new(undo)));
        });
    };
    view! {
        <select aria-label="Pack" on:change=choose>{groups}</select>
        <Show when=move || matches!(*workspace.origin.read(), Some(Origin::Saved(_)))>
            <Button label="Discard" class="quiet" action=discard />
        </Show>
    }
}
