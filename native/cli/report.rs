//! `runthrough report`.

use std::collections::BTreeMap;

use runthrough_engine::outcome::Conclusion;

use super::Outcome;
use super::args::ReportArgs;
use super::output::{Reports, read_results};
use super::terminal::Terminal;

pub fn report(args: &ReportArgs, terminal: &Terminal) -> Outcome {
    let reports = Reports::in_folder(&args.out, &args.formats);
    reports.write(&read_results(&args.results)?, None, &terminal.explainer(), &BTreeMap::new())?;
    terminal.line(&reports.listing());
    Ok(Conclusion::Passed)
}
