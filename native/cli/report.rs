//! `runthrough report`.

use clap::Args;
use runthrough_engine::analysis::summary::Conclusion;
use std::path::PathBuf;

use super::CommandResult;
use super::archive::Archive;
use super::output::Format;
use super::output::Reports;
use super::terminal::Terminal;

#[derive(Args)]
pub struct ReportArgs {
    /// A results.json
    pub results: PathBuf,
    /// The reports to write
    #[arg(long, visible_alias = "format", value_name = "FORMATS", value_delimiter = ',', default_value = "html")]
    pub formats: Vec<Format>,
    /// Their folder
    #[arg(short, long, value_name = "DIR", default_value = "out")]
    pub out: PathBuf,
}

pub fn report(args: &ReportArgs, terminal: &Terminal) -> CommandResult {
    let reports = Reports::in_folder(&args.out, &args.formats);
    let (archive, explainer) = (Archive::read(&args.results)?, terminal.explainer());
    super::output::annotate(&args.formats, &archive.summary, &explainer, terminal);
    reports.write(&archive, None, &explainer, &[])?;
    terminal.line(&reports.listing());
    Ok(Conclusion::Passed)
}
