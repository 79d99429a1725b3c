//! `runthrough scan`.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use runthrough_engine::analysis::explore::Options;
use runthrough_engine::analysis::python::{Survey, maker_of_context};
use runthrough_engine::formats::LoadOptions;
use runthrough_engine::lang::text::{count, shell_word};
use runthrough_engine::lang::yaml::flow;
use runthrough_engine::report::{Explainer, printable};
use runthrough_results::{Exploration, Explored};

use super::terminal::Terminal;
use super::{CommandResult, Refusal, explore, generate, init};
use crate::discover::{self, Loaded};
use crate::explore::Explorer;
use crate::host::{Machine, SuiteHosts};

#[derive(Args)]
#[command(after_help = "\
Examples:
  runthrough scan shop.agent:desk
  runthrough scan agent:root_agent --pack tests/agent --seed 2

It needs no key, and overwrites no file but its report. Exit 0 means that nothing was found, and 1 that something was.")]
pub struct ScanArgs {
    /// An agent of the OpenAI Agents SDK, Pydantic AI or ADK, or a compiled LangGraph graph, imported from this folder
    #[arg(value_name = "MODULE:OBJECT")]
    agent: String,
    /// The pack's folder; a pack that is already there is searched as it is
    #[arg(long, value_name = "FOLDER", default_value = "agent-tests")]
    pack: PathBuf,
    /// A function with no arguments that makes the agent's context or deps [default: one that its code has]
    #[arg(long, value_name = "MODULE:OBJECT")]
    context: Option<String>,
    /// For the arguments that are drawn
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The calls to try [default: until they do nothing new, or 20 s have passed]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_steps: Option<u64>,
    /// Run the agent in no sandbox, so that its tools act for real
    #[arg(long)]
    real: bool,
    /// Show no live progress
    #[arg(long)]
    ci: bool,
}

pub fn scan(args: &ScanArgs, terminal: &Terminal) -> CommandResult {
    let (started, mut explainer) = (std::time::Instant::now(), terminal.explainer());
    let status = |text: String| terminal.status((!args.ci).then_some(text));
    let (file, report) = (args.pack.join("pack.yaml"), args.pack.join("out/explore.json"));
    let is_new = discover::entries_in(&args.pack).is_empty();
    if !is_new && args.context.is_some() {
        return Err(format!("{} already holds a pack; give `context` under its `agent`", args.pack.display()).into());
    }
    status(format!("importing {}", printable(&args.agent)));
    let mut drafted = Drafted { file: None, folder: (!args.pack.exists()).then_some(&args.pack) };
    let loaded = if is_new { draft(args, &file, &mut drafted, &mut explainer) } else { load(args, &mut explainer) };
    terminal.status(None);
    let (loaded, load_options) = loaded?;
    let object = loaded.suite.agent.as_ref().and_then(|agent| Some(&agent.python()?.import.object));
    if object != Some(&args.agent) {
        return Err(
            format!("{} holds a pack for another agent; name a new folder with --pack", args.pack.display()).into()
        );
    }
    drop(std::fs::remove_file(&report));

    let (machine, progress) = (Machine::default(), |steps| status(format!("{steps} calls tried")));
    let options = Options { max_steps: args.max_steps, seed: args.seed, real: args.real };
    let explorer = Explorer::new(&machine, crate::pool::cores(), &progress, options);
    let surveyed = explorer.with_subject(&loaded, &load_options, |subject| {
        let survey = Survey::new(subject, options)?;
        status("confirming through the whole agent".to_owned());
        let explored = survey.explored()?;
        status("writing scenarios".to_owned());
        Ok((explored, survey.generated()?))
    });
    terminal.status(None);
    let folder = explainer.folder(&loaded.suite.name);
    let (explored, generated) = surveyed.map_err(|errors: Vec<_>| Refusal::of_load(&errors, folder, &explainer))?;

    if drafted.file.take().is_some() {
        terminal.line(&format!("wrote {}", file.display()));
    }
    generate::write_all(&loaded.root, folder, &generated.files, terminal)?;
    explore::save(&explored, &loaded, folder, terminal)?;
    let exploration = Exploration { format: 1, packs: vec![explored] };
    crate::disk::replace_with(&report, |out| writeln!(out, "{}", serde_json::to_string(&exploration)?))?;
    terminal.line(&format!("wrote {}\n", report.display()));
    explore::print_findings(&exploration.packs[0], &explainer, terminal);
    explore::print_outcome(&exploration.packs[0], started, terminal);
    terminal.line(&printable(&next_steps(&exploration.packs[0], &args.pack)));
    Ok(explore::conclusion(&exploration))
}

fn load(args: &ScanArgs, explainer: &mut Explainer) -> Result<(Loaded, LoadOptions), Refusal> {
    let found = discover::find(std::slice::from_ref(&args.pack))?;
    let mut all = explore::load_for_search(&found, &LoadOptions::default(), args.real, 1, explainer)?;
    Ok(all.swap_remove(0))
}

/// A new pack that could not be searched is taken away again, so that the next scan starts afresh.
struct Drafted<'a> {
    file: Option<&'a Path>,
    /// The pack's, if that is new too.
    folder: Option<&'a PathBuf>,
}

impl Drop for Drafted<'_> {
    fn drop(&mut self) {
        if self.file.is_some_and(|file| std::fs::remove_file(file).is_ok()) {
            drop(self.folder.map(std::fs::remove_dir));
        }
    }
}

fn draft<'a>(
    args: &ScanArgs,
    file: &'a Path,
    drafted: &mut Drafted<'a>,
    explainer: &mut Explainer,
) -> Result<(Loaded, LoadOptions), Refusal> {
    let name = args.agent.rsplit([':', '.']).next().unwrap_or_default();
    let agent = init::python_agent(&args.agent, &args.pack)?;
    let text = |context: Option<&String>| {
        let context = context.map(|context| format!("  context: {}\n", flow(&context.as_str().into())));
        format!("format: 1\nname: {}\n\nagent:\n{agent}{}", flow(&name.into()), context.unwrap_or_default())
    };
    crate::disk::create(file, text(args.context.as_ref()).as_bytes())?;
    drafted.file = Some(file);
    let ((loaded, options), machine) = (load(args, explainer)?, Machine::default());
    let maker = args.context.is_none().then(|| maker_of_context(&loaded.suite, &SuiteHosts(&machine, &loaded.root)));
    let Some(maker) = maker.flatten() else { return Ok((loaded, options)) };
    crate::disk::replace(file, text(Some(&maker)).as_bytes())?;
    load(args, explainer)
}

fn next_steps(explored: &Explored, pack: &Path) -> String {
    let pack = shell_word(&crate::disk::slashed(pack));
    let run = match explored.findings.len() {
        0 => "plays the new scenarios".to_owned(),
        findings => format!("is red until you mend {}", count(findings, "fault")),
    };
    format!(
        "Next:\n  `runthrough run {pack}` {run}.\n  Say what must never happen under `invariants` in its pack.yaml, and \
         `runthrough explore {pack} --write` searches for that too."
    )
}
