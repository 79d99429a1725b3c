//! `runthrough generate`.

use std::path::Path;

use clap::Args;
use runthrough_engine::analysis::explore::Options;
use runthrough_engine::analysis::generate::Generated;
use runthrough_engine::analysis::python::{Survey, has_python_agent};
use runthrough_engine::analysis::summary::Conclusion;
use runthrough_engine::formats::LoadOptions;
use runthrough_engine::lang::files::join;
use runthrough_engine::lang::text::{count, shell_word};
use runthrough_engine::report::{Explainer, Style, describe_edge, printable};

use super::args::SuiteArgs;
use super::terminal::Terminal;
use super::{CommandResult, Refusal};
use crate::discover::{Found, Loaded};
use crate::explore::Explorer;
use crate::host::Machine;
use crate::pool;

#[derive(Args)]
#[command(after_help = "\
Examples:
  runthrough generate packs/support
  runthrough generate --dry-run

No file is ever overwritten. Each new scenario is played first, and written only if it passes.")]
pub struct GenerateArgs {
    #[command(flatten)]
    suites: SuiteArgs,
    /// Print the files, and write none
    #[arg(long)]
    dry_run: bool,
    /// Run a Python agent in no sandbox
    #[arg(long)]
    real: bool,
}

pub fn generate(args: &GenerateArgs, terminal: &Terminal) -> CommandResult {
    let mut explainer = terminal.explainer();
    let found = args.suites.find()?;
    let (options, threads) = (args.suites.load_options(&found)?, args.suites.threads());
    let loaded = super::explore::load_for_search(&found, &options, args.real, threads, &mut explainer)?;
    let (machine, searching) = (Machine::default(), Options { real: args.real, ..Options::default() });
    let plan = |(place, (loaded, options)): &(&Found, &(Loaded, LoadOptions))| match has_python_agent(&loaded.suite) {
        true => Explorer::new(&machine, threads, &|_| {}, searching)
            .with_subject(loaded, options, |subject| Survey::new(subject, searching)?.generated()),
        false => place.generate(options),
    };
    let plans = pool::map(&Vec::from_iter(found.iter().zip(&loaded)), threads, plan, |_| {});
    if plans.iter().all(|plan| plan.as_ref().is_ok_and(|generated| generated.obstacle.is_some())) {
        return Err(plans
            .iter()
            .flatten()
            .map(|generated| describe(generated, &explainer))
            .collect::<Vec<_>>()
            .join("\n")
            .into());
    }
    for (place, plan) in found.iter().zip(plans) {
        let folder = place.folder();
        let generated = plan.map_err(|errors| Refusal::of_load(&errors, &folder, &explainer))?;
        if args.dry_run {
            let show = |(path, text): &(String, String)| format!("would write {}:\n\n{text}", join(&folder, path));
            generated.files.iter().for_each(|file| terminal.line(&printable(&show(file))));
        } else {
            write_all(&place.root, &folder, &generated.files, terminal)?;
        }
        terminal.line(&describe(&generated, &explainer));
    }
    Ok(Conclusion::Passed)
}

/// All of them or none, as an Arena's files need each other.
pub fn write_all(root: &Path, folder: &str, files: &[(String, String)], terminal: &Terminal) -> Result<(), String> {
    for (index, (path, text)) in files.iter().enumerate() {
        if let Err(problem) = crate::disk::create(&root.join(path), text.as_bytes()) {
            files[..index].iter().for_each(|(path, _)| drop(std::fs::remove_file(root.join(path))));
            return Err(problem);
        }
    }
    files.iter().for_each(|(path, _)| terminal.line(&printable(&format!("wrote {}", join(folder, path)))));
    Ok(())
}

fn describe(generated: &Generated, explainer: &Explainer) -> String {
    let Generated { pack, missed, uncovered, missed_tools, uncovered_tools, entry, .. } = generated;
    if let Some(obstacle) = generated.obstacle {
        return printable(&format!("{pack}: nothing can be generated: {obstacle}")).into_owned();
    }
    let mut text = String::new();
    for (edge, reason) in uncovered {
        let line = format!("{} ({})\n  {reason}", describe_edge(edge), explainer.place(pack, &edge.at));
        text += &format!("{} {}\n", (explainer.paint)(Style::Doubtful, "not covered:"), printable(&line));
    }
    for (tool, reason) in uncovered_tools {
        text += &format!(
            "{} {}\n",
            (explainer.paint)(Style::Doubtful, "not covered:"),
            printable(&format!("{tool}\n  {reason}"))
        );
    }
    let mut outcome = match *missed as usize {
        missed if *missed_tools > 0 => format!(
            "{pack}: new scenarios cover {} of {}, and {} of {}",
            *missed_tools as usize - uncovered_tools.len(),
            count(*missed_tools as usize, "unused tool"),
            missed - uncovered.len(),
            count(missed, "missed transition")
        ),
        0 => format!("{pack}: no transition is missed, so there is nothing to generate"),
        missed => format!(
            "{pack}: new scenarios cover {} of {}",
            missed - uncovered.len(),
            count(missed, "missed transition")
        ),
    };
    if let Some(entry) = entry {
        let path = shell_word(&join(explainer.folder(pack), entry));
        outcome += &format!(
            "\nAn Arena runs only what it lists, and yours was not changed. Try the copy that lists the new files:\n  \
             runthrough run {path}\nTo keep them, add its new `scenarios` and `providers` items to your own."
        );
    }
    text + printable(&outcome).as_ref()
}
