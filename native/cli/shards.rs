//! `runthrough merge`, and the `--shard` flag whose results it joins.

use std::path::PathBuf;

use clap::Args;
use runthrough_engine::analysis::diff::Missing;
use runthrough_engine::shard::{self, Part};

use super::archive::{Archive, Spool};
use super::args::GateArgs;
use super::output::OutputArgs;
use super::output::{Reports, is_same_file};
use super::terminal::Terminal;
use super::{CommandResult, diff, summary};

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

pub fn merge(args: &MergeArgs, terminal: &Terminal) -> CommandResult {
    let (reports, explainer) = (Reports::new(&args.output, &[]), terminal.explainer());
    if let Some(input) = args.files.iter().find(|file| reports.paths().any(|report| is_same_file(file, report))) {
        return Err(format!("{} would be overwritten; choose another --out", input.display()).into());
    }
    reports.remove(args.baseline.as_deref());
    let baseline = args.baseline.as_deref().map(Archive::read).transpose()?;
    let shards = args.files.iter().map(|file| Archive::read(file)).collect::<Result<Vec<_>, _>>()?;
    let own_gates = shards.iter().filter_map(|part| part.summary.results.shard.as_ref()).map(|shard| shard.gates);
    let gates = own_gates.fold(args.gates.gates(), |gates, own| gates.and(own));

    let parts: Vec<Part<'_>> =
        std::iter::zip(&args.files, &shards).map(|(file, part)| (file.display().to_string(), part as _)).collect();
    let mut spool = Spool::new()?;
    let merged = shard::merge(&parts, |run| spool.add(&run.to_json()))?;
    let mut whole = spool.finish(merged)?;

    let conclusion = runthrough_engine::gates::apply(&mut whole.summary, gates, !args.gates.exit_zero_on_failure);
    summary::print(&whole.summary, gates, conclusion, &explainer, terminal);
    let diff = baseline.map(|old| diff::against_baseline(old, &whole, Missing::Removed, terminal)).transpose()?;
    super::output::annotate(&args.output.formats, &whole.summary, &explainer, terminal);
    reports.write(&whole, diff.as_ref(), &explainer, &[])?;
    terminal.line(&summary::last_lines(&whole.summary, conclusion, None, &reports, terminal));
    Ok(conclusion)
}
