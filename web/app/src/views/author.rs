//! Writing a turn by playing it: the user's message, then the model's steps, then the assertions to keep.

use std::collections::BTreeSet;

use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos::{ev, html};
use runthrough_files::path;
use runthrough_messages::{NewTurn, Offer, Step, TurnPreview};
use runthrough_report::event;
use runthrough_results::{EventKind, Location};

use super::widgets::{Button, Choice, problem};
use crate::app::{App, NoticeExtra};
use crate::engine::Engine;

#[component]
pub fn Author() -> impl IntoView {
    let app = expect_context::<App>();
    let engine = Engine::new();
    let chosen = RwSignal::new(None::<String>);
    let scenarios = Memo::new(move |_| scenario_choices(app));
    // Until the user chooses, the scenario in the editor.
    let file = Memo::new(move |_| {
        let (scenarios, open) = (scenarios.read(), app.workspace.file.get());
        let files = || scenarios.iter().map(|(file, _)| file);
        let wanted = files().find(|file| Some(*file) == chosen.read().as_ref());
        wanted.or_else(|| files().find(|file| Some(app.runner.path_of(file)) == open)).or(files().next_back()).cloned()
    });
    let turn = RwSignal::new(None::<NewTurn>);
    let preview = RwSignal::new(None::<Result<TurnPreview, String>>);
    Effect::new(move || {
        app.runner.results.track();
        let Some(turn) = turn.get() else {
            engine.cancel();
            return preview.set(None);
        };
        spawn_local(async move {
            if let Some(answer) = engine.preview_turn(&app.workspace.project(), &turn).await {
                preview.try_set(Some(answer));
            }
        });
    });
    let begin = move |user: String| {
        let file = file.get_untracked().unwrap_or_default();
        chosen.set(Some(file.clone()));
        turn.set(Some(NewTurn { file, user, ..NewTurn::default() }));
    };
    let choose = move |file: String| {
        turn.update(|turn| turn.iter_mut().for_each(|turn| turn.file = file.clone()));
        chosen.set(Some(file));
    };
    let take_step = Callback::new(move |step| {
        turn.update(|turn| turn.iter_mut().for_each(|turn| turn.steps.push(Step::clone(&step))))
    });
    let undo = move || turn.update(|turn| _ = turn.take_if(|turn| turn.steps.pop().is_none()));
    let keep = Callback::new(move |expect| {
        if let Some(played) = turn.get_untracked() {
            spawn_local(append(app, NewTurn { expect, ..played }, turn));
        }
    });
    let progress = move || match preview.get() {
        None => view! { <p class="note">"Playing…"</p> }.into_any(),
        Some(Err(reason)) => problem(reason),
        Some(Ok(TurnPreview { trace, .. })) => {
            let shown = trace
                .iter()
                .filter(|traced| !matches!(&traced.kind, EventKind::Assistant { text, .. } if text.is_empty()));
            view! { <div class="card">{shown.map(event).collect_view()}</div> }.into_any()
        }
    };
    // The forms are built anew only when their choices change, so that what was typed outlives an edit or a slip.
    let choices = Memo::new(move |before: Option<&Option<_>>| match preview.get()? {
        Ok(TurnPreview { offer, suggestions, .. }) => Some((offer, suggestions)),
        Err(_) => before.cloned().flatten(),
    });
    let next = move || {
        choices.get().map(|choices| match choices {
            (Some(offer), _) => view! { <Offers offer take_step /> }.into_any(),
            (None, suggestions) => view! { <Suggestions suggestions keep /> }.into_any(),
        })
    };
    view! {
        <p class="note">"Play the next turn of a scenario. You speak for the user, then choose each step of the model."</p>
        <Choice label="Scenario" options=scenarios value=file choose=choose />
        <Show when=move || turn.read().is_some() fallback=move || view! { <TextForm label="The user says" verb="Send" submit=begin /> }>
            {progress}
            <div hidden=move || matches!(*preview.read(), Some(Err(_)))>{next}</div>
            <div class="actions">
                <Button label="Undo the last step" repeats=true action=undo />
                <Button label="Start over" class="quiet" action=move || turn.set(None) />
            </div>
        </Show>
    }
}

/// Each scenario's file, and last a file for a new one.
fn scenario_choices(app: App) -> Vec<(String, String)> {
    let scene = app.runner.scene.get();
    let runs = scene.iter().flat_map(|scene| &scene.results.runs);
    let files: BTreeSet<_> = runs.filter_map(|run| Some(run.at.as_ref()?.file.to_string())).collect();
    let mut names = (1..).map(|number| format!("scenarios/played-{number}.yaml"));
    let new = names.find(|file| !app.workspace.bundle.read_untracked().files.contains_key(&app.runner.path_of(file)));
    let new = new.map(|file| (file.clone(), format!("New: {}", path::file_name(&file))));
    files.into_iter().map(|file| (file.clone(), file)).chain(new).collect()
}

async fn append(app: App, played: NewTurn, turn: RwSignal<Option<NewTurn>>) {
    let project = app.workspace.project();
    let file = app.runner.path_of(&played.file);
    let before = project.files.get(&file);
    match app.jobs.append_turn(&project, &played).await {
        Some(Ok(_)) if app.workspace.bundle.read_untracked().files.get(&file) != before => {
            app.complain(format!("{file} changed meanwhile, so the turn was not added. Try again."));
        }
        Some(Ok(text)) => {
            let old_lines = before.map_or("", String::as_str).lines();
            let line = 1 + old_lines.zip(text.lines()).take_while(|(old, new)| old == new).count() as u32;
            turn.try_set(None);
            app.workspace.write(file.clone(), text);
            app.workspace.file.set(Some(file.clone()));
            app.wanted_place.set(Some(Location {
                file: played.file.into(),
                line,
                column: 1,
                length: 0,
                excerpt: String::new(),
            }));
            app.tell(format!("Added the turn to {file}."), NoticeExtra::None);
        }
        Some(Err(reason)) => app.complain(format!("Cannot add the turn: {reason}.")),
        None => {}
    }
}

/// Takes the focus if the control that had it is gone.
fn catching_focus() -> NodeRef<html::Section> {
    let section = NodeRef::<html::Section>::new();
    section.on_load(|section| {
        if document().active_element().is_none_or(|active| active.tag_name() == "BODY") {
            _ = section.focus();
        }
    });
    section
}

/// One line of text and a button.
#[component]
fn TextForm(
    #[prop(into)] label: String,
    verb: &'static str,
    #[prop(into)] submit: Callback<(String,)>,
    #[prop(optional)] start: String,
) -> impl IntoView {
    let input = NodeRef::<html::Input>::new();
    let send = move |event: ev::SubmitEvent| {
        event.prevent_default();
        submit.run((input.get_untracked().map(|input| input.value()).unwrap_or_default(),));
    };
    view! {
        <form class="text-form" on:submit=send>
            <label class="field"><span>{label}</span><input node_ref=input required prop:value=start /></label>
            <button class="button">{verb}</button>
        </form>
    }
}

#[component]
fn Offers(offer: Offer, take_step: Callback<Step>) -> impl IntoView {
    let title =
        offer.state.map_or("The model's next step".to_owned(), |state| format!("The model's next step, in {state}"));
    let events = offer.events.into_iter().map(|(event, target)| {
        view! { <Button label=format!("{event} → {target}") action=move || take_step.run(Step::Transition(event.clone())) /> }
    });
    let tools = offer.tools.into_iter().map(|(tool, start)| {
        let label = tool.clone();
        let call = move |arguments| take_step.run(Step::Call { tool: tool.clone(), arguments });
        view! { <TextForm label verb="Call" submit=call start /> }
    });
    view! {
        <section class="section offers" tabindex="-1" node_ref=catching_focus()>
            <h2>{title}</h2>
            <div class="actions">{events.collect_view()}</div>
            <div class="tools">{tools.collect_view()}</div>
            <TextForm label="The agent replies" verb="Reply" submit=move |text| take_step.run(Step::Say(text)) />
        </section>
    }
}

#[component]
fn Suggestions(suggestions: Vec<String>, keep: Callback<Vec<String>>) -> impl IntoView {
    let choices: Vec<_> = suggestions.into_iter().map(|line| (line, RwSignal::new(true))).collect();
    let boxes = choices.iter().map(|(line, wanted)| {
        view! { <label><input type="checkbox" bind:checked=*wanted /><code>{line.clone()}</code></label> }
    });
    let boxes = boxes.collect_view();
    let wanted =
        move || choices.iter().filter(|(_, wanted)| wanted.get_untracked()).map(|(line, _)| line.clone()).collect();
    view! {
        <section class="section suggestions" tabindex="-1" node_ref=catching_focus()>
            <h2>"The turn has ended. Assert that"</h2>
            {boxes}
            <div class="actions"><Button label="Add the turn" class="primary" action=move || keep.run(wanted()) /></div>
        </section>
    }
}
