//! `runthrough import`.

use std::path::{Path, PathBuf};

use clap::Args;
use runthrough_engine::analysis::import::{self, Destination};
use runthrough_engine::analysis::summary::Conclusion;
use runthrough_engine::lang::files::{Files, join};
use runthrough_engine::lang::pattern::Pattern;
use runthrough_engine::lang::query::Query;
use runthrough_engine::lang::text::{count, shell_word};
use runthrough_engine::report::{Explainer, printable};
use runthrough_engine::wire::log::{self, Log};
use runthrough_results::Diagnostic;

use super::terminal::Terminal;
use super::{Outcome, Refusal};
use crate::disk::{Disk, slashed};
use crate::host::{Machine, SuiteHosts};

#[derive(Args)]
#[command(after_help = "\
Examples:
  runthrough import logs/monday.json --pack my-pack
  runthrough import runs.json --select '[].traj'

No file is ever overwritten. Each scenario is played first, with the pack's own tools or agent.
Exit 1 means that some conversation was left out.")]
pub struct ImportArgs {
    /// Logs, in any format that a scenario's `transcript` takes
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Gives the list of each file's conversations
    #[arg(long, value_name = "JMESPATH", value_parser = Query::new)]
    select: Option<Query>,
    /// The pack's folder. If it holds no pack, one is drafted from the logs
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    pack: PathBuf,
    /// Text that must not be stored, beside the pack's `redact` patterns
    #[arg(long, value_name = "REGEX", value_parser = Pattern::new)]
    redact: Vec<Pattern>,
}

pub fn import(args: &ImportArgs, terminal: &Terminal) -> Outcome {
    let explainer = terminal.explainer();
    let (logs, mut left_out) = read_logs(args, &explainer, terminal)?;
    if logs.is_empty() {
        return Err("no conversation could be read".to_owned().into());
    }
    let root = if args.pack.is_file() { args.pack.parent().unwrap_or(Path::new(".")) } else { &args.pack };
    let (total, folder) = (logs.len() + left_out, join(&slashed(root), ""));
    let name = std::path::absolute(root).ok().and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
    let entry = crate::discover::entries_in(root).pop();
    let destination =
        entry.as_deref().map_or(Destination::NewPack(name.as_deref().unwrap_or("imported")), Destination::Pack);

    // Real tools may run, but nothing is sent beyond this machine.
    let machine = Machine { offline: true, ..Machine::default() };
    let files = Disk::new(root, crate::pool::cores());
    let imported = import::import(&files, destination, logs, &args.redact, &SuiteHosts(&machine, root))
        .map_err(|errors| Refusal::of_load(&errors, &folder, &explainer))?;

    super::generate::write_all(root, &folder, &imported.files, terminal)?;
    imported.notes.iter().for_each(|note| terminal.note(note));
    imported.left_out.iter().for_each(|(name, reason)| terminal.error(&format!("{name} was left out, as {reason}")));
    left_out += imported.left_out.len();
    terminal.line(&format!("\nimported {} of {}", total - left_out, count(total, "conversation")));
    if left_out < total {
        terminal.line(printable(&format!("Run them with: runthrough run {}", shell_word(&slashed(root)))).as_ref());
    }
    Ok(if left_out == 0 { Conclusion::Passed } else { Conclusion::Failed })
}

/// Also says how many conversations could not be read.
fn read_logs(
    args: &ImportArgs,
    explainer: &Explainer,
    terminal: &Terminal,
) -> Result<(Vec<(String, Log)>, usize), Refusal> {
    let (here, mut logs, mut unread) = (Disk::new(Path::new(""), 1), Vec::new(), 0);
    let explain = |error: Box<Diagnostic>| explainer.diagnostic("", &error);
    for path in args.files.iter().map(|path| slashed(path)) {
        let file = here.open(&path).map_err(|reason| format!("cannot read {path}: {reason}"))?;
        for found in
            log::find(&path, file, args.select.as_ref()).map_err(|error| Refusal::Diagnostics(explain(error)))?
        {
            match found.open() {
                Ok(log) => logs.push((found.name, log)),
                Err(error) => {
                    terminal.complain(&explain(error));
                    unread += 1;
                }
            }
        }
    }
    Ok((logs, unread))
}
