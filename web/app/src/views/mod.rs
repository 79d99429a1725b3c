//! The page's components.

mod author;
mod compare;
mod disk;
mod editor;
mod explore;
mod generate;
mod mutate;
mod notices;
mod panel;
mod results;
mod shell;
mod status;
mod stepper;
mod welcome;

mod toolbar;
mod tree;
mod widgets;

pub use shell::Shell;
