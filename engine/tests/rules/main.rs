//! The engine's rules, on suites that are held in memory and run with no network.

mod arena_differences;
mod arena_runs;
mod assertions;
mod generation;
mod idle_checks;
mod loading;
mod matchers;
mod mutation;
mod properties;
mod scripts;
mod sessions;
mod support;
mod workflow;
