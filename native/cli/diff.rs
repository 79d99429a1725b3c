//! `runthrough diff`, and the comparison that `run --baseline` makes.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;
use runthrough_engine::analysis::diff::{Missing, compare, has_new_failure};
use runthrough_engine::analysis::summary::Conclusion;
use runthrough_engine::report;
use runthrough_results::Diff;
use runthrough_views::{Extras, write_report};

use super::CommandResult;
use super::archive::Archive;
use super::command_reports::{CommandFormat, CommandReports};
use super::terminal::Terminal;

#[derive(Args)]
#[command(after_help = "\
Examples:
  runthrough diff main/results.json out/results.json
  runthrough diff main/results.json out/results.json --formats markdown,html

Exits 1 if a run or a service check is red that was not red before.")]
pub struct DiffArgs {
    /// The baseline's results.json
    old: PathBuf,
    /// The results.json to compare with it
    new: PathBuf,
    /// The reports to write: diff.json, diff.md, diff.html
    #[arg(long, visible_alias = "format", value_name = "FORMATS", value_delimiter = ',')]
    formats: Vec<CommandFormat>,
    /// Their folder
    #[arg(short, long, value_name = "DIR", default_value = "out")]
    out: PathBuf,
}

pub fn diff(args: &DiffArgs, terminal: &Terminal) -> CommandResult {
    let reports = CommandReports::new(&args.out, "diff", &args.formats);
    reports.remove(&[&args.old, &args.new]);
    let (mut old, new) = (Archive::read(&args.old)?, Archive::read(&args.new)?);
    if new.summary.tally().total() == 0 {
        return Err(format!("{} holds no run, so there is nothing to compare", args.new.display()).into());
    }
    old.share_store_files(&new);
    let diff = compare(&old, &new, Missing::Removed)?;
    terminal.line(&report::diff_text(&diff, &terminal.explainer()));
    let render = |format, out: &mut dyn Write| match format {
        CommandFormat::Json => writeln!(out, "{}", serde_json::to_string_pretty(&diff)?),
        CommandFormat::Markdown => out.write_all(report::diff_markdown(&diff).as_bytes()),
        CommandFormat::Html => write_report(out, &new, Extras { diff: Some(&diff), ..Extras::default() }),
    };
    reports.write(render, terminal)?;
    Ok(if has_new_failure(&diff, &new.summary) { Conclusion::Failed } else { Conclusion::Passed })
}

/// Compares, and prints the comparison.
pub fn against_baseline(
    mut baseline: Archive,
    new: &Archive,
    missing: Missing,
    terminal: &Terminal,
) -> Result<Diff, String> {
    baseline.share_store_files(new);
    let diff = compare(&baseline, new, missing)?;
    terminal.line(&format!("\n{}", report::diff_text(&diff, &terminal.explainer())));
    Ok(diff)
}
