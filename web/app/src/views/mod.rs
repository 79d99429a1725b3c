//! The page's components.

mod author;
mod compare;
mod editor;
mod panel;
mod results;
mod shell;
mod stepper;
mod strength;
mod toolbar;
mod tree;
mod widgets;

pub use shell::Shell;
