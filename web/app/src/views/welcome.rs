//! What this is, and three things to try, above the first example.

use leptos::prelude::*;
use runthrough_results::Location;

use super::widgets::Button;
use crate::app::{App, Pane, Tab};
use crate::open::FIRST_EXAMPLE;

const SCENARIO: &str = "scenarios/refund.yaml";

#[component]
pub fn Welcome() -> impl IntoView {
    let app = expect_context::<App>();
    let is_closed = RwSignal::new(false);
    let is_shown =
        Memo::new(move |_| !is_closed.get() && !app.is_viewing() && app.workspace.bundle.read().name == FIRST_EXAMPLE);
    let go_to = move |tab| {
        app.tab.set(tab);
        app.pane.set(Pane::Results);
    };
    view! {
        <Show when=move || is_shown.get()>
            <section class="welcome" aria-label="Welcome">
                <p>
                    "Runthrough tests an LLM agent by playing whole conversations, and checks its path, its tool calls, its words and the data that it stores."
                </p>
                <ol>
                    <li><Button label="Change the amount" action=move || _ = select_amount(app) />" and see the test fail."</li>
                    <li><Button label="Step through the run" action=move || go_to(Tab::Step) />" one event at a time."</li>
                    <li><Button label="Explore the pack" action=move || go_to(Tab::Explore) />" to see what a bad model could do."</li>
                </ol>
                <Button label="Close" class="quiet" action=move || is_closed.set(true) />
            </section>
        </Show>
    }
}

fn select_amount(app: App) -> Option<()> {
    let text = app.workspace.bundle.read_untracked().files.get(SCENARIO)?.clone();
    let before = &text[..text.find("amount: ")? + "amount: ".len()];
    let digits = text[before.len()..].chars().take_while(char::is_ascii_digit).count();
    let (line, column) = (before.lines().count(), before.lines().last()?.chars().count() + 1);
    app.tab.set(Tab::Results);
    app.reveal(Location {
        file: SCENARIO.into(),
        line: line as u32,
        column: column as u32,
        length: digits as u32,
        excerpt: String::new(),
    });
    Some(())
}
