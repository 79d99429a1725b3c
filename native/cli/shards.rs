//! `run --shard` and `runthrough merge`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use runthrough_engine::model::ServiceCheck;
use runthrough_engine::run::Job;
use runthrough_engine::shard;
use runthrough_engine::text::digest;
use runthrough_results::Shard;

use super::args::{GateArgs, OutputArgs, RunArgs};
use super::output::{Reports, is_same_file, read_results};
use super::terminal::Terminal;
use super::{Outcome, summary};
use crate::discover::Loaded;

#[derive(Args)]
#[command(after_help = "\
Example:
  runthrough run --shard 1/2 --out shards/1
  runthrough run --shard 2/2 --out shards/2
  runthrough merge shards/*/results.json --formats json,html --min-coverage 100")]
pub struct MergeArgs {
    /// The results.json of every shard
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// An earlier results.json to compare the whole with
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    gates: GateArgs,
}

pub fn parse(text: &str) -> Result<(u32, u32), String> {
    let numbers = text.split_once('/').and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
    numbers
        .filter(|(index, count)| (1..=*count).contains(index))
        .ok_or_else(|| "write I/N with I from 1 to N, such as 1/4".to_owned())
}

/// With `--shard`, keeps this shard's share of the work and describes it.
pub fn select(
    args: &RunArgs,
    suites: &[Loaded],
    jobs: &mut Vec<(&Loaded, Job)>,
    checks: &mut Vec<(&Loaded, &ServiceCheck)>,
) -> Option<Shard> {
    let (index, count) = args.shard?;
    let job_id = |(loaded, job): &(&Loaded, Job)| job.id(&loaded.suite.name);
    let check_id = |(loaded, check): &(&Loaded, &ServiceCheck)| format!("{}/{}", loaded.suite.name, check.name);
    let mut ids: Vec<_> = jobs.iter().map(job_id).chain(checks.iter().map(check_id)).collect();
    ids.sort();
    jobs.retain(|job| shard::owns(index, count, &job_id(job)));
    checks.retain(|check| shard::owns(index, count, &check_id(check)));
    let files = suites.iter().fold(0_u64, |sum, loaded| sum.wrapping_add(loaded.digest));
    let whole = serde_json::json!([env!("CARGO_PKG_VERSION"), files, args.suites.clock, args.min_pass_rate, ids]);
    Some(Shard { index, count, suite: digest(&whole.to_string()), total: ids.len() as u32, gates: args.gates.gates() })
}

pub fn merge(args: &MergeArgs, terminal: &Terminal) -> Outcome {
    let (reports, explainer) = (Reports::new(&args.output, &[]), terminal.explainer());
    if let Some(input) = args.files.iter().find(|file| reports.paths().any(|report| is_same_file(file, report))) {
        return Err(format!("{} would be overwritten; choose another --out", input.display()).into());
    }
    reports.remove(args.baseline.as_deref());
    let baseline = args.baseline.as_deref().map(read_results).transpose()?;
    let parts = args
        .files
        .iter()
        .map(|file| Ok((file.display().to_string(), read_results(file)?)))
        .collect::<Result<Vec<_>, String>>()?;
    let gates = parts
        .iter()
        .filter_map(|(_, part)| part.shard.as_ref())
        .fold(args.gates.gates(), |gates, shard| gates.and(shard.gates));
    let mut results = shard::merge(parts)?;
    let conclusion = summary::conclude(&mut results, gates, &explainer, terminal);
    let diff = baseline.map(|baseline| super::diff::against_baseline(baseline, &results, false, terminal));
    reports.write(&results, diff.as_ref(), &explainer, &BTreeMap::new())?;
    terminal.line(&summary::last_lines(&results, conclusion, None, &reports, terminal));
    Ok(conclusion)
}
