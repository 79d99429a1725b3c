//! `runthrough site`.

mod ci;
mod folder;

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use runthrough_engine::analysis::diff::each_compared;
use runthrough_engine::analysis::summary::Conclusion;
use runthrough_results::SiteEntry;
use runthrough_views::site::{self, AROUND_RUNS, PAGE, RUNS, Standings};
use runthrough_views::{Extras, write_report};

use self::folder::{Folder, STANDINGS};
use super::CommandResult;
use super::archive::Archive;
use super::terminal::Terminal;
use crate::disk::{replace, replace_with};

#[derive(Args)]
#[command(after_help = "\
Example:
  runthrough site public out/results.json --keep 50

On GitHub Actions and GitLab CI, the label, commit and link are those of the job.")]
pub struct SiteArgs {
    /// The site's folder; it is made if need be
    folder: PathBuf,
    /// The results.json to add
    results: PathBuf,
    /// What the entry is called [default: the CI run's number, or its own]
    #[arg(long, value_name = "TEXT")]
    label: Option<String>,
    /// The commit that was tested
    #[arg(long, value_name = "HASH")]
    commit: Option<String>,
    /// The address of the CI run
    #[arg(long, value_name = "URL", value_parser = web_address)]
    link: Option<String>,
    /// Remove all but this many of the latest entries
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    keep: Option<u32>,
}

fn web_address(text: &str) -> Result<String, &'static str> {
    site::is_web_address(text).then(|| text.to_owned()).ok_or("it must begin with https:// or http://")
}

pub fn site(args: &SiteArgs, terminal: &Terminal) -> CommandResult {
    let archive = Archive::read(&args.results)?;
    let mut folder = Folder::open(&args.folder)?;
    let (job, plain) = (ci::Job::of_environment(), site::entry_of(&archive.summary, folder.next_number()));
    let entry = SiteEntry {
        label: args
            .label
            .clone()
            .filter(|label| !label.trim().is_empty())
            .or(job.label)
            .unwrap_or_else(|| plain.label.clone()),
        commit: args.commit.clone().or(job.commit),
        link: args.link.clone().or(job.link),
        ..plain
    };
    let label = entry.label.clone();
    folder.add(entry, args.keep.map(|keep| keep as usize), |place, entry| write_entry(place, entry, &archive))?;
    terminal.line(&format!(
        "added {label} to {}, which has {} in all",
        args.folder.join(PAGE).display(),
        folder.entries()
    ));
    Ok(Conclusion::Passed)
}

fn write_entry(place: &Path, entry: &SiteEntry, archive: &Archive) -> Result<Standings, String> {
    replace_with(&place.join("results.json"), |out| archive.write_json(out))?;
    replace_with(&place.join(PAGE), |out| {
        write_report(out, archive, Extras { entry: Some(entry), ..Extras::default() })
    })?;
    let standings = std::cell::RefCell::new(Standings::new());
    replace_with(&place.join(RUNS), |out| {
        out.write_all(AROUND_RUNS[0].as_bytes())?;
        let written = each_compared(archive, |run| {
            standings.borrow_mut().insert(run.id.clone(), site::standing(&run));
            writeln!(out, "{},", serde_json::to_string(&run).expect("a run has string keys only"))
                .map_err(|error| error.to_string())
        });
        written.map_err(std::io::Error::other)?;
        out.write_all(AROUND_RUNS[1].as_bytes())
    })?;
    let standings = standings.into_inner();
    replace(&place.join(STANDINGS), &serde_json::to_vec(&standings).expect("it has string keys only"))?;
    Ok(standings)
}
