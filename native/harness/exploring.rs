//! The libtest trial that explores a pack.

use std::sync::Arc;

use libtest_mimic::{Failed, Trial};
use runthrough_engine::analysis::explore::{Options, obstacle};
use runthrough_engine::report::{finding_text, printable};

use crate::cases::Settings;
use crate::discover::Loaded;
use crate::explore::Explorer;

pub fn test_of(loaded: &Arc<Loaded>, settings: &Arc<Settings>) -> Option<Trial> {
    let (loaded, settings) = (loaded.clone(), settings.clone());
    let name = format!("{}::explore", loaded.suite.name);
    obstacle(&loaded.suite, Options::default())
        .is_none()
        .then(|| Trial::test(name, move || explore(&loaded, &settings)))
}

fn explore(loaded: &Loaded, settings: &Settings) -> Result<(), Failed> {
    let (explainer, name) = (&settings.explainer, &loaded.suite.name);
    let explorer = Explorer { machine: &settings.machine, threads: crate::pool::cores(), progress: &|_| {} };
    let explored = explorer.explore(loaded, &settings.load_options()?, Options::default()).map_err(|errors| {
        errors.iter().map(|error| explainer.diagnostic(explainer.folder(name), error)).collect::<String>()
    })?;
    explored.notes().iter().for_each(|note| eprintln!("note: in {}, {}", printable(name), printable(note)));
    let told: Vec<_> = explored.findings.iter().map(|finding| finding_text(name, finding, explainer)).collect();
    if told.is_empty() { Ok(()) } else { Err(told.join("\n").into()) }
}
