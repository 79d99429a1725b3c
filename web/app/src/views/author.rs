//! Writing a turn by playing it: the user's message, then the model's steps, then the assertions to keep.

use std::collections::BTreeSet;

use leptos::prelude::*;
use leptos::task::spawn_local;
use leptos::{ev, html};
use runthrough_files::path;
use runthrough_messages::{AuthoredStep, NewTurn, Offer, TurnPreview};
use runthrough_results::EventKind;
use runthrough_views::event;

use super::widgets::{Button, Choice, problem};
use crate::app::App;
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
    follow_renames(app, chosen, turn);
    let is_new_file = StoredValue::new(false);
    Effect::new(move || {
        app.runner.scene.track();
        app.runner.loaded.track();
        let Some(turn) = turn.get() else {
            engine.cancel();
            return preview.set(None);
        };
        if !is_new_file.get_value() && !app.workspace.has(&app.runner.path_of(&turn.file)) {
            engine.cancel();
            return preview
                .set(Some(Err(format!("{} was deleted; bring it back, or choose another scenario", turn.file))));
        }
        spawn_local(async move {
            if let Some(answer) = engine.preview_turn(&app.workspace.project(), &turn).await {
                preview.try_set(Some(answer));
            }
        });
    });
    let choose = move |file: String| {
        is_new_file.set_value(!app.workspace.has(&app.runner.path_of(&file)));
        turn.update(|turn| turn.iter_mut().for_each(|turn| turn.file = file.clone()));
        chosen.set(Some(file));
    };
    let open = move |opening: NewTurn| {
        turn.set(Some(opening));
        choose(file.get_untracked().unwrap_or_default());
    };
    let begin = move |user: String| open(NewTurn { user, ..NewTurn::default() });
    let waiting = Memo::new(move |_| waiting_tools(app, file.get()));
    let decisions = move || {
        let button = move |tool: String, approves: bool| {
            let label = format!("{} {tool}", if approves { "Approve" } else { "Deny" });
            let decision = Some((tool, approves));
            view! { <Button label action=move || open(NewTurn { decision: decision.clone(), ..NewTurn::default() }) /> }
        };
        let buttons = waiting.get().into_iter().flat_map(|tool| [button(tool.clone(), true), button(tool, false)]);
        (!waiting.read().is_empty()).then(|| view! { <div class="actions">{buttons.collect_view()}</div> })
    };
    let take_step = Callback::new(move |step| {
        turn.update(|turn| turn.iter_mut().for_each(|turn| turn.steps.push(AuthoredStep::clone(&step))))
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
        <Show when=move || turn.read().is_some() fallback=move || view! { {decisions} <TextForm label="The user says" verb="Send" submit=begin catches_focus=true /> }>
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
    let runs = scene.iter().flat_map(|scene| scene.runs_worst_first());
    let files: BTreeSet<_> = runs.filter_map(|(_, run)| Some(run.at.as_ref()?.file.to_string())).collect();
    let mut names = (1..).map(|number| format!("scenarios/played-{number}.yaml"));
    let new = names.find(|file| !app.workspace.has(&app.runner.path_of(file)));
    let new = new.map(|file| (file.clone(), format!("New: {}", path::file_name(&file))));
    files.into_iter().map(|file| (file.clone(), file)).chain(new).collect()
}

/// Those whose calls wait for a person where the scenario in this file ends.
fn waiting_tools(app: App, file: Option<String>) -> BTreeSet<String> {
    let scene = app.runner.scene.get();
    let mut runs = scene.iter().flat_map(|scene| scene.runs_worst_first());
    let own = runs.find(|(_, run)| run.at.as_ref().map(|at| &*at.file) == file.as_deref());
    own.into_iter().flat_map(|(_, run)| run.waiting_tools()).collect()
}

async fn append(app: App, played: NewTurn, turn: RwSignal<Option<NewTurn>>) {
    let project = app.workspace.project();
    if let Some(addition) = app.jobs.append_turn(&project, &played).await
        && app.take_addition("the turn", &project, addition)
    {
        turn.try_set(None);
    }
}

/// The turn goes with its scenario when that is renamed.
fn follow_renames(app: App, chosen: RwSignal<Option<String>>, turn: RwSignal<Option<NewTurn>>) {
    let follow = move || {
        let (old, new) = app.history.moved.get_untracked()?;
        chosen.get_untracked().filter(|file| app.runner.path_of(file) == old)?;
        let file = new.strip_prefix(&app.runner.path_of(""))?.to_owned();
        turn.update(|turn| turn.iter_mut().for_each(|turn| turn.file = file.clone()));
        chosen.set(Some(file));
        Some(())
    };
    Effect::watch(move || app.history.moved.track(), move |(), _, _| follow(), false);
}

/// Takes the focus if the control that had it is gone.
fn catch_focus(element: &web_sys::HtmlElement) {
    if document().active_element().is_none_or(|active| active.tag_name() == "BODY") {
        _ = element.focus();
    }
}

fn catching_focus() -> NodeRef<html::Section> {
    let section = NodeRef::<html::Section>::new();
    section.on_load(|section| catch_focus(&section));
    section
}

/// One line of text and a button.
#[component]
fn TextForm(
    #[prop(into)] label: String,
    verb: &'static str,
    #[prop(into)] submit: Callback<(String,)>,
    #[prop(optional)] start: String,
    #[prop(optional)] catches_focus: bool,
) -> impl IntoView {
    let input = NodeRef::<html::Input>::new();
    if catches_focus {
        input.on_load(|input| catch_focus(&input));
    }
    let send = move |event: ev::SubmitEvent| {
        event.prevent_default();
        submit.run((input.get_untracked().map(|input| input.value()).unwrap_or_default(),));
    };
    let ignore_second_click = |click: ev::MouseEvent| {
        if click.detail() > 1 {
            click.prevent_default();
        }
    };
    view! {
        <form class="text-form" on:submit=send>
            <label class="field"><span>{label}</span><input node_ref=input required prop:value=start /></label>
            <button class="button" on:click=ignore_second_click>{verb}</button>
        </form>
    }
}

#[component]
fn Offers(offer: Offer, take_step: Callback<AuthoredStep>) -> impl IntoView {
    let title =
        offer.state.map_or("The model's next step".to_owned(), |state| format!("The model's next step, in {state}"));
    let events = offer.events.into_iter().map(|(event, target)| {
        view! { <Button label=format!("{event} → {target}") action=move || take_step.run(AuthoredStep::Transition(event.clone())) /> }
    });
    let tools = offer.tools.into_iter().map(|(tool, start)| {
        let label = tool.clone();
        let call = move |arguments| take_step.run(AuthoredStep::Call { tool: tool.clone(), arguments });
        view! { <TextForm label verb="Call" submit=call start /> }
    });
    view! {
        <section class="section offers" tabindex="-1" node_ref=catching_focus()>
            <h2>{title}</h2>
            <div class="actions">{events.collect_view()}</div>
            <div class="tools">{tools.collect_view()}</div>
            <TextForm label="The agent replies" verb="Reply" submit=move |text| take_step.run(AuthoredStep::Say(text)) />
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
