//! What the page tells the user of its own doings.

use leptos::ev;
use leptos::prelude::*;
use leptos::task::spawn_local;

use super::widgets::{Button, problem};
use crate::address;
use crate::app::{App, Notice, NoticeExtra, Wait};

#[component]
pub fn Notices() -> impl IntoView {
    let app = expect_context::<App>();
    let drop_old_link = move || {
        if matches!(*app.notice.read_untracked(), Some(Notice { extra: NoticeExtra::Link(_), .. })) {
            app.notice.set(None);
        }
    };
    Effect::watch(move || app.workspace.bundle.track(), move |(), _, _| drop_old_link(), false);
    view! { <div class="notices" aria-live="polite">{move || app.notice.get().map(|notice| notice_view(app, notice))}</div> }
}

fn notice_view(app: App, Notice { text, is_error, extra }: Notice) -> AnyView {
    let extra = match extra {
        NoticeExtra::None => ().into_any(),
        NoticeExtra::Undo(undo) => {
            let undo = move || {
                app.notice.set(None);
                undo();
            };
            view! { <Button label="Undo" action=undo /> }.into_any()
        }
        NoticeExtra::Link(link) => {
            let select = |event: ev::FocusEvent| event_target::<web_sys::HtmlInputElement>(&event).select();
            view! { <input readonly aria-label="Share link" prop:value=link on:focus=select /> }.into_any()
        }
    };
    view! {
        <div class="notice" class:failed=is_error>
            <p>{is_error.then_some("✕ ")}{text}</p>
            {extra}
            <Button label="Dismiss" class="quiet" action=move || app.notice.set(None) />
        </div>
    }
    .into_any()
}

pub fn wait_view(app: App, wait: Wait) -> AnyView {
    let content = match wait {
        Wait::Loading(url) => view! { <p class="note" role="status">{format!("Loading {url}…")}</p> }.into_any(),
        Wait::Failed(reason) => {
            view! { {problem(reason)}<Button label="Try again" action=move || spawn_local(address::follow(app)) /> }
                .into_any()
        }
    };
    view! { <div class="wait">{content}</div> }.into_any()
}
