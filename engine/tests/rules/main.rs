//! The engine's rules, on suites that are held in memory and run with no network.

mod arena_differences;
mod arena_features;
mod arena_runs;
mod assertions;
mod call_outcomes;
mod compositions;
mod dropped_input;
mod exploring;
mod generation;
mod idle_checks;
mod invariants;
mod large_data;
mod loading;
mod mangled_logs;
mod matchers;
mod mutation;
mod negation;
mod properties;
mod rerunning;
mod script_slips;
mod scripts;
mod seeds;
mod session_values;
mod sessions;
mod support;
mod workflow;
