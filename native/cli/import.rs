//! `runthrough import`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use runthrough_engine::analysis::import::{self, Destination, Imported, Privacy};
use runthrough_engine::analysis::summary::Conclusion;
use runthrough_engine::formats::{LoadOptions, load};
use runthrough_engine::lang::files::{Files, join};
use runthrough_engine::lang::pattern::Pattern;
use runthrough_engine::lang::query::Query;
use runthrough_engine::lang::text::{count, shell_word};
use runthrough_engine::report::{Explainer, printable};
use runthrough_engine::spec::{ProviderKind, Suite};
use runthrough_engine::wire::log::{self, Found};

use super::terminal::Terminal;
use super::{CommandResult, Refusal};
use crate::disk::{Disk, slashed};
use crate::environment::Environment;
use crate::host::{Machine, SuiteHosts};
use crate::python::Python;

#[derive(Args)]
#[command(after_help = "\
Examples:
  runthrough import logs/monday.json --pack my-pack
  runthrough import runs.json --select '[].traj'

No file is ever overwritten, and no conversation is imported twice.
Each scenario is played first, with the pack's own tools or agent, and compared with its log.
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

pub fn import(args: &ImportArgs, terminal: &Terminal) -> CommandResult {
    let explainer = terminal.explainer();
    let root = if args.pack.is_file() { args.pack.parent().unwrap_or(Path::new(".")) } else { &args.pack };
    let (folder, files) = (join(&slashed(root), ""), Disk::new(root, crate::pool::cores()));
    let refuse = |errors: Vec<_>| Refusal::of_load(&errors, &folder, &explainer);
    let options = LoadOptions { python: Some(Arc::new(Python(root.to_owned()))), ..LoadOptions::default() };
    let entry = crate::discover::entries_in(root).pop();
    let suite = entry.as_ref().map(|entry| load(&files, entry, &options)).transpose().map_err(refuse)?;
    let name = std::path::absolute(root).ok().and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned()));
    let destination = match entry.as_deref().zip(suite.as_ref()) {
        Some((entry, suite)) => Destination::Pack(entry, suite),
        None => Destination::NewPack(name.as_deref().unwrap_or("imported")),
    };
    let environment = with_secrets(root, suite.as_ref());
    let patterns = suite.iter().flat_map(|suite| &suite.masks.redact).chain(&args.redact).cloned().collect();
    let privacy = Privacy { patterns, without_secrets: &|text| environment.scrub(text) };
    let logs = find_logs(args, &privacy, &explainer)?;

    let (mut known, mut left_out, mut unread, mut written) = (0, 0, 0, Ok(()));
    let mut keep = |imported: Imported| {
        written = super::generate::write_all(root, &folder, &imported.files, terminal);
        imported.notes.iter().for_each(|note| terminal.note(note));
        imported.unread.iter().for_each(|error| terminal.complain(&explainer.diagnostic("", error)));
        imported.left_out.iter().for_each(|(name, why)| terminal.error(&format!("{name} was left out, as {why}")));
        (known, left_out, unread) =
            (known + imported.known, left_out + imported.left_out.len(), unread + imported.unread.len());
        written.is_ok()
    };
    // Real tools may run, but nothing is sent beyond this machine.
    let machine = Machine { offline: true, ..Machine::default() };
    import::import(&files, destination, &logs, privacy, &SuiteHosts(&machine, root), &mut keep).map_err(refuse)?;
    written?;
    if unread == logs.len() {
        return Err("no conversation could be read".to_owned().into());
    }
    let kept = logs.len() - left_out - unread;
    let already = if known == 0 { String::new() } else { format!("; the pack has {known} already") };
    terminal.line(&format!("\nimported {} of {}{already}", kept - known, count(logs.len(), "conversation")));
    if kept > 0 {
        terminal.line(printable(&format!("Run them with: runthrough run {}", shell_word(&slashed(root)))).as_ref());
    }
    Ok(if kept == logs.len() { Conclusion::Passed } else { Conclusion::Failed })
}

/// A log may hold any of them, as in a provider's answer to a wrong key.
fn with_secrets(root: &Path, suite: Option<&Suite>) -> Environment {
    let environment = Environment::new(root);
    environment.keep_all_secrets();
    let judges = suite.iter().flat_map(|suite| &suite.judges).map(|(_, judge)| judge);
    for provider in suite.iter().flat_map(|suite| &suite.blank.live_providers).chain(judges) {
        if let ProviderKind::Api(endpoint) = &provider.kind {
            // A key that is not set is in no log.
            let _ = environment.credentials(endpoint);
        }
    }
    environment
}

fn find_logs(args: &ImportArgs, privacy: &Privacy<'_>, explainer: &Explainer) -> Result<Vec<Found>, Refusal> {
    let (here, mut logs) = (Disk::new(Path::new(""), 1), Vec::new());
    let refuse = |error| Refusal::Diagnostics(explainer.diagnostic("", &privacy.hide_in_error(error)));
    for path in args.files.iter().map(|path| slashed(path)) {
        let file = here.open(&path).map_err(|reason| format!("cannot read {path}: {reason}"))?;
        logs.extend(log::find(&path, file, args.select.as_ref()).map_err(refuse)?);
    }
    Ok(logs)
}
