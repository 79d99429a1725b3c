//! The libtest trial that explores a pack.

use std::sync::Arc;

use libtest_mimic::{Failed, Trial};
use runthrough_engine::analysis::explore::{Options, obstacle};
use runthrough_engine::report::{finding_text, printable};

use crate::cases::{Cases, Settings};
use crate::discover::Loaded;
use crate::explore::Explorer;

pub fn test_of(cases: &Arc<Cases>, settings: &Arc<Settings>) -> Option<Trial> {
    let (cases, settings) = (cases.clone(), settings.clone());
    let name = format!("{}::explore", cases.loaded().suite.name);
    obstacle(&cases.loaded().suite, Options::default())
        .is_none()
        .then(|| Trial::test(name, move || explore(cases.loaded(), &settings)))
}

fn explore(loaded: &Loaded, settings: &Settings) -> Result<(), Failed> {
    let (explainer, name) = (&settings.explainer, &loaded.suite.name);
    let explorer = Explorer::new(&settings.machine, crate::pool::cores(), &|_| {}, Options::default());
    let explored = explorer.explore(loaded, &settings.load_options()?).map_err(|errors| {
        errors.iter().map(|error| explainer.diagnostic(explainer.folder(name), error)).collect::<String>()
    })?;
    explored.notes().iter().for_each(|note| eprintln!("note: in {}, {}", printable(name), printable(note)));
    let told: Vec<_> = explored.findings.iter().map(|finding| finding_text(name, finding, explainer)).collect();
    if explored.is_clear() {
        Ok(())
    } else {
        Err(format!("{}{}", told.join("\n"), printable(&explored.headline())).into())
    }
}
