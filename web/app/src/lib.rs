//! The playground page. Its state is one [`app::App`]; the engine runs elsewhere, in workers.
#![cfg(target_arch = "wasm32")]

mod address;
mod app;
mod bridge;
mod disk;
mod engine;
mod export;
mod history;
mod logs;
mod marks;
mod open;
mod picked;
mod runner;
mod storage;
mod views;
mod workspace;

pub fn start() {
    if let Some(placeholder) = leptos::prelude::document().get_element_by_id("loading") {
        placeholder.remove();
    }
    leptos::mount::mount_to_body(views::Shell);
}
