//! The bar at the top: which pack is open, and the ways in and out.

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::widgets::{Button, Menu, option_list};
use crate::app::App;
use crate::bridge::pick_files;
use crate::workspace::Origin;
use crate::{address, export, open, picked};

#[component]
pub fn Toolbar() -> impl IntoView {
    let app = expect_context::<App>();
    let pick = move |folder, accept| spawn_local(picked::open(app, pick_files(folder, accept)));
    let no_results = Signal::derive(move || app.runner.standing.read().is_none() || app.runner.busy.get());
    let editing = Memo::new(move |_| !app.is_viewing() && app.workspace.origin.read().is_some());
    let show_failure = move || spawn_local(open::known(app, Origin::Example(open::FAILING_EXAMPLE.to_owned())));
    let subject = move || match app.disk {
        Some(_) => view! { <code class="subject">{move || app.workspace.bundle.read().name.clone()}</code> }.into_any(),
        None => view! { <PackPicker /><Button label="Show a failure" class="quiet wide-only" action=show_failure /> }
            .into_any(),
    };
    let main_action = move || match app.disk {
        Some(_) => super::disk::run_buttons(app),
        None => {
            view! { <Button label="Share" class="primary" action=move || spawn_local(export::share(app)) /> }.into_any()
        }
    };
    let open_packs = move || {
        view! {
            <Button label="A new pack" action=move || spawn_local(open::new_pack(app)) />
            <Button label="A folder…" action=move || pick(true, "") />
        }
    };
    view! {
        <header class="toolbar">
            <div>
                <h1><img src="icon.svg" alt="" width="24" height="24" /><span>"Runthrough"</span></h1>
                {move || editing.get().then(subject)}
            </div>
            <div>
                <a class="button quiet" href="manual/index.html" target="_blank">"Manual"</a>
                <Show when=move || app.is_viewing()>
                    <Button label="Go to the playground" class="quiet" action=move || spawn_local(address::go_to_playground(app)) />
                </Show>
                <Menu label="Open">
                    {app.disk.is_none().then(open_packs)}
                    <Button label="A zip, a log or results.json…" action=move || pick(false, ".zip,.json,.jsonl,.ndjson,.yaml,.yml") />
                </Menu>
                <Show when=move || editing.get()>
                    <Menu label="Download">
                        <Button label="The pack, as a zip" action=move || export::pack(app) />
                        <Button label="results.json" disabled=no_results action=move || spawn_local(export::results(app)) />
                        <Button label="report.html" disabled=no_results action=move || spawn_local(export::report(app)) />
                    </Menu>
                    {main_action()}
                </Show>
            </div>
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
        let saved =
            workspace.copies.list.get().into_iter().map(|copy| (Origin::Saved(copy.id.clone()).key(), copy.label()));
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
    let name = move || {
        let old = workspace.bundle.read_untracked().name.clone();
        let new = window().prompt_with_message_and_default("A name for this copy:", &old).ok().flatten();
        if let Some(new) = new.filter(|new| !new.trim().is_empty()) {
            workspace.rename(new.trim().to_owned());
        }
    };
    view! {
        <select aria-label="Pack" on:change=choose>{groups}</select>
        <Show when=move || matches!(*workspace.origin.read(), Some(Origin::Saved(_)))>
            <Button label="Name…" class="quiet" action=name />
            <Button label="Discard" class="quiet" action=move || spawn_local(open::discard(app)) />
        </Show>
    }
}
