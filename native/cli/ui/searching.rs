//! `explore`, `generate` and `mutate` on a Python agent, which the page's own engine cannot start.

use std::collections::BTreeMap;

use runthrough_engine::analysis::explore::Options;
use runthrough_engine::analysis::mutate::{Campaign, tally};
use runthrough_engine::analysis::python::{Survey, has_python_agent};
use runthrough_engine::first_error;
use runthrough_engine::formats::LoadOptions;
use runthrough_messages::Generated;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::discover::Found;
use crate::explore::Explorer;
use crate::host::{Machine, SuiteHosts};
use crate::pool;

#[derive(Deserialize)]
pub struct Search {
    method: Method,
    suite: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Method {
    Explore,
    Generate,
    Mutate,
}

/// Null for a suite that has no Python agent. The agent always runs in the sandbox.
pub fn answer(search: &Search, suites: &BTreeMap<String, Found>) -> Result<Value, String> {
    let Some((_, found)) = super::project::chosen(suites, search.suite.as_ref()) else { return Ok(Value::Null) };
    let (disk, plain) = (super::running::disk(&found.root), LoadOptions::default());
    if !found.load_from(&disk, &plain).is_ok_and(|loaded| has_python_agent(&loaded.suite)) {
        return Ok(Value::Null);
    }
    let (load_options, machine, options) = (found.searching(&plain, false), Machine::default(), Options::default());
    let loaded = found.load_from(&disk, &load_options).map_err(|unloaded| first_error(unloaded.diagnostics))?;
    let explorer = Explorer::new(&machine, pool::cores(), &|_| {}, options);
    match search.method {
        Method::Explore => Ok(json!(explorer.explore(&loaded, &load_options).map_err(first_error)?)),
        Method::Generate => {
            let planned =
                explorer.with_subject(&loaded, &load_options, |subject| Survey::new(subject, options)?.generated());
            let planned = planned.map_err(first_error)?;
            let edges = planned.uncovered.into_iter().map(|(edge, why)| format!("{} → {}: {why}", edge.from, edge.to));
            let tools = planned.uncovered_tools.into_iter().map(|(tool, why)| format!("{tool}: {why}"));
            Ok(json!(Generated { files: planned.files, notes: edges.chain(tools).collect(), suite: None }))
        }
        Method::Mutate => {
            let hosts = SuiteHosts(&machine, &loaded.root);
            let campaign = Campaign::new(&loaded.suite, &hosts).map_err(|refused| refused.to_string())?;
            let indexes = Vec::from_iter(0..campaign.len());
            Ok(json!(tally(pool::map(&indexes, pool::cores(), |index| campaign.run(*index, &hosts), |_| {}))))
        }
    }
}
