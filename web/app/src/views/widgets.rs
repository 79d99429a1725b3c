//! Controls that several views use.

use leptos::prelude::*;
use leptos::{ev, html};
use wasm_bindgen::JsCast;

use crate::engine::{Engine, Progress};

#[component]
pub fn Button(
    #[prop(into)] label: Signal<String>,
    #[prop(into)] action: Callback<()>,
    #[prop(optional)] class: &'static str,
    #[prop(optional, into)] disabled: Signal<bool>,
    /// Each click of a quick series counts. Otherwise a double click would delete two files, or hit what slid in.
    #[prop(optional)]
    repeats: bool,
) -> impl IntoView {
    let click = move |event: ev::MouseEvent| {
        if repeats || event.detail() < 2 {
            action.run(());
        }
    };
    view! {
        <button type="button" class=format!("button {class}") disabled=disabled on:click=click>
            {label}
        </button>
    }
}

/// A button that starts a long call and then stops it, beside its progress.
#[component]
pub fn LongJob(
    label: &'static str,
    unit: &'static str,
    engine: Engine,
    progress: Progress,
    #[prop(into)] start: Callback<()>,
) -> impl IntoView {
    let toggle = move || {
        if progress.write().take().is_some() {
            engine.cancel();
        } else {
            progress.set(Some((0, 0)));
            start.run(());
        }
    };
    let bar = move || {
        let (done, total) = progress.get()?;
        Some(view! {
            <progress aria-label=format!("The {unit} so far") max=total.max(1).to_string() value=done.to_string()></progress>
            <span class="note">{if total == 0 { "Starting…".to_owned() } else { format!("{done} of {total} {unit}") }}</span>
        })
    };
    let label = Signal::derive(move || if progress.read().is_some() { "Stop" } else { label }.to_owned());
    view! { <div class="actions"><Button label class="primary" action=toggle />{bar}</div> }
}

/// A row of buttons, of which one is current.
pub fn switcher<T: Copy + PartialEq + Send + Sync + 'static>(
    class: &'static str,
    label: &'static str,
    current: RwSignal<T>,
    choices: &[(T, &'static str)],
) -> AnyView {
    let buttons = choices.iter().map(|&(choice, name)| {
        let is_current = move || (current.get() == choice).then_some("true");
        view! { <button type="button" aria-current=is_current on:click=move |_| current.set(choice)>{name}</button> }
    });
    view! { <nav class=class aria-label=label>{buttons.collect_view()}</nav> }.into_any()
}

/// Buttons that drop down, and close on a choice, on Escape and when the pointer or focus goes elsewhere.
#[component]
pub fn Menu(label: &'static str, children: Children) -> impl IntoView {
    let (menu, opener) = (NodeRef::<html::Details>::new(), NodeRef::<html::Summary>::new());
    let close = move || menu.get_untracked().inspect(|menu| menu.set_open(false));
    let close_if_outside = move |event: &web_sys::Event| {
        let target = event.target().and_then(|target| target.dyn_into::<web_sys::Node>().ok());
        if menu.get_untracked().is_some_and(|menu| !menu.contains(target.as_ref())) {
            close();
        }
    };
    let listeners = [
        window_event_listener(ev::pointerdown, move |event| close_if_outside(&event)),
        window_event_listener(ev::focusin, move |event| close_if_outside(&event)),
    ];
    on_cleanup(move || listeners.into_iter().for_each(WindowListenerHandle::remove));
    let finish = move || {
        close();
        opener.get_untracked().map(|opener| opener.focus());
    };
    view! {
        <details class="menu" node_ref=menu on:keydown=move |key| if key.key() == "Escape" { finish() }>
            <summary class="button" node_ref=opener>{label}</summary>
            <div on:click=move |_| finish()>{children()}</div>
        </details>
    }
}

/// A drop-down list of values with their labels.
#[component]
pub fn Choice(
    label: &'static str,
    #[prop(into)] options: Signal<Vec<(String, String)>>,
    #[prop(into)] value: Signal<Option<String>>,
    #[prop(into)] choose: Callback<(String,)>,
) -> impl IntoView {
    view! {
        <label class="field">
            <span>{label}</span>
            <select on:change=move |event| choose.run((event_target_value(&event),))>
                {move || option_list(options.get(), value.get().as_deref())}
            </select>
        </label>
    }
}

pub fn option_list(options: Vec<(String, String)>, chosen: Option<&str>) -> AnyView {
    let options = options.into_iter().map(|(value, label)| {
        let selected = chosen == Some(value.as_str());
        view! { <option value=value prop:selected=selected>{label}</option> }
    });
    options.collect_view().into_any()
}

pub fn problem(text: String) -> AnyView {
    view! { <p class="problem-text" role="alert">{format!("✕ {text}")}</p> }.into_any()
}
