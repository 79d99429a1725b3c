//! Loads suites as tests, by the switches and variables that `cargo test`, pytest and Vitest share.

use std::path::PathBuf;

use runthrough_engine::drivers::Options;
use runthrough_engine::formats::LoadOptions;
use runthrough_engine::lang::clock;
use runthrough_engine::report::Explainer;
use runthrough_engine::service::{self, Order, Record};
use runthrough_results::Gates;

use crate::host::Machine;
use crate::{discover, pool};

pub type Cases = service::Cases<PathBuf>;

pub struct Settings {
    pub machine: Machine,
    pub explainer: Explainer,
    order: Order,
}

impl Settings {
    /// `is_given` says whether the command line has a switch; each can also be a variable.
    pub fn new(machine: Machine, mut is_given: impl FnMut(&str) -> bool) -> Self {
        let is_set = |name: &str| {
            let variable = std::env::var(format!("RUNTHROUGH_{}", name.to_uppercase().replace('-', "_")));
            variable.is_ok_and(|value| !matches!(value.to_lowercase().as_str(), "" | "0" | "false" | "no" | "off"))
        };
        let switches = ["deny-skips", "deny-warnings", "offline", "live", "record"];
        let [deny_skips, deny_warnings, offline, live, record] = switches.map(|name| is_given(name) || is_set(name));
        // The command lacks the registered functions, so it would record another conversation.
        let record_command = (!machine.functions.is_empty()).then_some("RUNTHROUGH_RECORD=1 cargo test");
        let explainer = Explainer { record_command, ..Explainer::default() };
        let order = Order {
            options: Options { live, ..Options::default() },
            record: if record { Record::Stale } else { Record::Nothing },
            gates: Gates { deny_skips, deny_warnings, min_coverage: None },
            forgives_failures: false,
        };
        Self { machine: Machine { offline: offline || machine.offline, ..machine }, explainer, order }
    }

    pub fn load_options(&self) -> Result<LoadOptions, String> {
        let clock =
            std::env::var("RUNTHROUGH_CLOCK").ok().filter(|time| !time.is_empty()).map(|time| clock::parse_time(&time));
        let functions = self.machine.functions.keys().cloned().collect();
        let allow = LoadOptions::lints_named(&std::env::var("RUNTHROUGH_ALLOW").unwrap_or_default())?;
        Ok(LoadOptions { clock: clock.transpose()?, functions, allow, ..LoadOptions::default() })
    }

    pub fn load(&mut self, paths: &[PathBuf]) -> Result<Vec<Cases>, String> {
        let attempts = discover::load_each(&discover::find(paths)?, &self.load_options()?, pool::cores());
        let suites = discover::all_loaded(attempts, &mut self.explainer)?;
        suites.into_iter().map(|loaded| Cases::new(loaded, self.order.clone())).collect()
    }
}
