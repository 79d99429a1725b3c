//! The tabs beside the editor, and those of a results file on its own.

use std::collections::BTreeMap;

use leptos::prelude::*;
use runthrough_views::coverage;

use super::author::Author;
use super::compare::Compare;
use super::explore::Explore;
use super::generate::Generate;
use super::mutate::Mutate;
use super::results::ResultList;
use super::status::Status;
use super::stepper::{Stepper, follow_place};
use super::widgets::{Choice, switcher};
use crate::app::{App, Tab};

/// Built when first chosen and then kept, so that it keeps its state.
#[component]
fn TabPage(tab: Tab, children: ChildrenFn) -> impl IntoView {
    let app = expect_context::<App>();
    let visited = Memo::new(move |before: Option<&bool>| app.tab.get() == tab || before == Some(&true));
    view! { <div class="report" hidden=move || app.tab.get() != tab>{move || visited.get().then(|| children())}</div> }
}

/// The frame that the tabs share. Each keeps its own scroll position in it.
#[component]
fn Scroller(class: &'static str, children: Children) -> impl IntoView {
    let app = expect_context::<App>();
    let (frame, positions) = (NodeRef::<leptos::html::Div>::new(), StoredValue::new(BTreeMap::new()));
    let remember = move |_| {
        let top = frame.get_untracked().map_or(0, |frame| frame.scroll_top());
        positions.write_value().insert(app.tab.get_untracked() as u8, top);
    };
    Effect::new(move || {
        let top = positions.read_value().get(&(app.tab.get() as u8)).copied().unwrap_or(0);
        if let Some(frame) = frame.get_untracked() {
            request_animation_frame(move || frame.set_scroll_top(top));
        }
    });
    view! { <div class=class node_ref=frame on:scroll=remember>{children()}</div> }
}

#[component]
fn Coverage() -> impl IntoView {
    let app = expect_context::<App>();
    move || {
        if app.tab.get() != Tab::Coverage {
            return None;
        }
        let scene = app.scene()?;
        let measured = scene.results.packs.iter().any(|pack| pack.coverage.is_some());
        Some(if measured {
            coverage(&scene)
        } else {
            view! { <p class="note">"These results hold no coverage."</p> }.into_any()
        })
    }
}

#[component]
pub fn ViewerPanel() -> impl IntoView {
    let app = expect_context::<App>();
    follow_place(app, true);
    let is_on_a_run = Memo::new(move |_| app.shown_run.read().is_some());
    view! {
        <Show when=move || is_on_a_run.get()><Stepper /></Show>
        <div class="viewer" class:covered=is_on_a_run inert=is_on_a_run>
            <div class="report page">
                <p class="note source">{move || app.viewed.get().map(|viewed| viewed.name)}</p>
                <ResultList />
                {move || app.scene().map(|scene| coverage(&scene))}
            </div>
        </div>
    }
}

#[component]
pub fn PlaygroundPanel() -> impl IntoView {
    let app = expect_context::<App>();
    let runner = app.runner;
    let tabs = [
        (Tab::Results, "Results"),
        (Tab::Step, "Step"),
        (Tab::Author, "Author"),
        (Tab::Coverage, "Coverage"),
        (Tab::Mutants, "Mutants"),
        (Tab::Explore, "Explore"),
        (Tab::Compare, "Compare"),
    ];

    let shown = Memo::new(move |_| !app.is_viewing());
    let is_copy = move || runner.suite.read().as_ref().is_some_and(|suite| suite.contains(".generated."));
    let suites = Signal::derive(move || runner.suites.get().into_iter().map(|suite| (suite.clone(), suite)).collect());
    view! {
        <section class="panel" aria-label="Tests" aria-busy=move || runner.busy.get().to_string()>
            {switcher("tabs", "Views", app.tab, &tabs)}
            <Status />
            <Scroller class="panel-body">
                <Show when=move || { runner.suites.read().len() > 1 }>
                    <Choice label="Suite" options=suites value=runner.suite choose=move |suite| app.workspace.choose_suite(suite) />
                </Show>
                <Show when=is_copy>
                    <p class="banner">"This suite is a generated copy. Edits to the original config do not reach it."</p>
                </Show>
                <Show when=move || shown.get()><TabPages /></Show>
            </Scroller>
        </section>
    }
}

/// They start afresh with each pack and suite.
#[component]
fn TabPages() -> impl IntoView {
    let app = expect_context::<App>();
    let subject = move || [(app.workspace.opened.get(), app.workspace.suite.get())];
    view! {
        <For each=subject key=Clone::clone let:_subject>
            {follow_place(app, false)}
            <div hidden=move || app.runner.scene.read().is_none() class:stale=move || app.runner.is_stale()>
                <TabPage tab=Tab::Results><ResultList /></TabPage>
                <Show when=move || app.tab.get() == Tab::Step><Stepper /></Show>
                <TabPage tab=Tab::Author><Author /></TabPage>
                <TabPage tab=Tab::Coverage><Generate /><Coverage /></TabPage>
                <TabPage tab=Tab::Mutants><Mutate /></TabPage>
                <TabPage tab=Tab::Explore><Explore /></TabPage>
                <TabPage tab=Tab::Compare><Compare /></TabPage>
            </div>
        </For>
    }
}
