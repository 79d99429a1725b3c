//! `runthrough diff`, and the comparison that `run --baseline` makes.

use std::path::PathBuf;

use clap::Args;
use runthrough_engine::diff::{compare, has_new_failure};
use runthrough_engine::outcome::Conclusion;
use runthrough_engine::report;
use runthrough_report::{Extras, report_html};
use runthrough_results::{Diff, Results, Run};

use super::Outcome;
use super::output::read_results;
use super::side_reports::{SideFormat, SideReports};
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
    formats: Vec<SideFormat>,
    /// Their folder
    #[arg(short, long, value_name = "DIR", default_value = "out")]
    out: PathBuf,
}

pub fn diff(args: &DiffArgs, terminal: &Terminal) -> Outcome {
    let reports = SideReports::new(&args.out, "diff", &args.formats);
    reports.remove(&[&args.old, &args.new]);
    let (old, new) = (read_results(&args.old)?, read_results(&args.new)?);
    if new.runs.is_empty() && new.checks.is_empty() {
        return Err(format!("{} holds no run, so there is nothing to compare", args.new.display()).into());
    }
    let diff = compare(&old, &new);
    terminal.line(&report::diff_text(&diff, &terminal.explainer()));
    let render = |format| match format {
        SideFormat::Json => serde_json::to_string_pretty(&diff).expect("a diff has string keys only") + "\n",
        SideFormat::Markdown => report::diff_markdown(&diff),
        SideFormat::Html => report_html(&new, Extras { diff: Some(&diff), mutants: None }),
    };
    reports.write(render, terminal)?;
    Ok(if has_new_failure(&diff, &new) { Conclusion::Failed } else { Conclusion::Passed })
}

/// Compares, and prints the comparison. What a filter or a shard left out was not removed, so it is not listed.
pub fn against_baseline(mut baseline: Results, results: &Results, is_filtered: bool, terminal: &Terminal) -> Diff {
    if is_filtered || results.shard.is_some() {
        let ran = |old: &Run| results.runs.binary_search_by(|run| run.key().cmp(&old.key())).is_ok();
        baseline.runs.retain(ran);
        baseline
            .checks
            .retain(|old| results.checks.iter().any(|check| (&check.pack, &check.name) == (&old.pack, &old.name)));
    }
    let diff = compare(&baseline, results);
    terminal.line(&format!("\n{}", report::diff_text(&diff, &terminal.explainer())));
    diff
}
