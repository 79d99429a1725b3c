//! `runthrough explore`.

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use clap::Args;
use runthrough_engine::analysis::explore::{Options, obstacle};
use runthrough_engine::analysis::python::has_python_agent;
use runthrough_engine::analysis::summary::{Conclusion, assemble};
use runthrough_engine::formats::LoadOptions;
use runthrough_engine::lang::text::{clip, names};
use runthrough_engine::report::{self, Explainer, Style, indented};
use runthrough_results::{Exploration, Explored, InMemory, Results};
use runthrough_views::{Extras, write_report};

use super::args::SuiteArgs;
use super::output::Format;
use super::terminal::Terminal;
use super::{CommandResult, Refusal, deny_warnings};
use crate::discover::{Found, Loaded, all_loaded};
use crate::disk::Disk;
use crate::explore::Explorer;
use crate::host::Machine;

#[derive(Args)]
#[command(after_help = "\
Examples:
  runthrough explore packs/returns-desk
  runthrough explore --write --require-complete

It needs no key. Exit 0 means that nothing was found, 1 that something was, and 3 that it made no call or tested no rule.")]
pub struct ExploreArgs {
    #[command(flatten)]
    suites: SuiteArgs,
    /// Save a scenario for each finding, under scenarios/found/
    #[arg(long)]
    write: bool,
    /// The most calls to try [default: 1000000; 200 on real code; on a Python agent, as many as bring news within 20 s]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_steps: Option<u64>,
    /// For the deep walks, and the arguments that are drawn for a Python agent
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Fail unless every position was visited, with no value left out
    #[arg(long)]
    require_complete: bool,
    /// Make warnings errors
    #[arg(long, env = "RUNTHROUGH_DENY_WARNINGS", value_parser = clap::builder::FalseyValueParser::new())]
    deny_warnings: bool,
    /// Allow made-up calls to an outside agent's tools, or to those of an MCP server; run a Python agent in no sandbox
    #[arg(long)]
    real: bool,
    /// Show no live progress
    #[arg(long)]
    ci: bool,
    /// The reports to write: explore.json, explore.xml, explore.md, explore.html
    #[arg(long, visible_alias = "format", value_name = "FORMATS", value_delimiter = ',', default_value = "json")]
    formats: Vec<Format>,
    /// Their folder
    #[arg(short, long, value_name = "DIR", default_value = "out")]
    out: PathBuf,
}

const EXTENSIONS: [(Format, &str); 4] =
    [(Format::Json, "json"), (Format::Junit, "xml"), (Format::Markdown, "md"), (Format::Html, "html")];

pub fn explore(args: &ExploreArgs, terminal: &Terminal) -> CommandResult {
    if args.formats.contains(&Format::Github) {
        return Err("`explore` has no `github` format; with --write, `run` annotates what it found".to_owned().into());
    }
    let wanted = EXTENSIONS.into_iter().filter(|(format, _)| args.formats.contains(format));
    let reports: Vec<_> =
        wanted.map(|(format, extension)| (format, args.out.join(format!("explore.{extension}")))).collect();
    reports.iter().for_each(|(_, path)| drop(std::fs::remove_file(path)));
    let mut explainer = terminal.explainer();
    let found = args.suites.find()?;
    let plain = args.suites.load_options(&found)?;
    let (suites, load_options): (Vec<_>, Vec<_>) =
        load_for_search(&found, &plain, args.real, args.suites.threads(), &mut explainer)?.into_iter().unzip();
    let options = Options { max_steps: args.max_steps, seed: args.seed, real: args.real };

    let (mut packs, mut passed_over) = (Vec::new(), Vec::new());
    for (loaded, load_options) in suites.iter().zip(&load_options) {
        match obstacle(&loaded.suite, options) {
            Some(reason) => passed_over.push(format!("{} was not explored: {reason}", loaded.suite.name)),
            None => packs.push(explore_one(args, options, (loaded, load_options), &explainer, terminal)?),
        }
    }
    if packs.is_empty() {
        return Err(passed_over.join("\n").into());
    }
    passed_over.iter().for_each(|line| terminal.note(line));

    let is_searched = |name: &&String| packs.iter().any(|pack| pack.pack == **name && pack.complete);
    let unfinished: Vec<_> = suites.iter().map(|loaded| &loaded.suite.name).filter(|name| !is_searched(name)).collect();
    let missed_gate = (args.require_complete && !unfinished.is_empty())
        .then(|| format!("the search of {} is not complete, and --require-complete is set", names(unfinished)));
    let exploration = Exploration { format: 1, packs };
    let plain = Explainer { folders: explainer.folders, ..Explainer::default() };
    for (format, path) in &reports {
        crate::disk::replace_with(path, |out| match format {
            Format::Json => writeln!(out, "{}", serde_json::to_string(&exploration)?),
            Format::Junit => {
                out.write_all(report::exploration_junit(&exploration, missed_gate.clone(), &plain).as_bytes())
            }
            Format::Markdown => out.write_all(report::exploration_markdown(&exploration, &plain).as_bytes()),
            Format::Github => Ok(()),
            Format::Html => {
                let extras = Extras { exploration: Some(&exploration), ..Extras::default() };
                write_report(out, &InMemory::new(&witnesses(&exploration, &suites)), extras)
            }
        })?;
        terminal.line(&format!("wrote {}", path.display()));
    }
    missed_gate.iter().for_each(|message| terminal.error(message));
    Ok(if missed_gate.is_some() { Conclusion::Failed } else { conclusion(&exploration) })
}

pub fn conclusion(exploration: &Exploration) -> Conclusion {
    if exploration.packs.iter().any(|pack| !pack.findings.is_empty()) {
        Conclusion::Failed
    } else if exploration.packs.iter().all(Explored::is_clear) {
        Conclusion::Passed
    } else {
        Conclusion::Unfinished
    }
}

/// Each suite with the options that load it again. A Python agent is imported in the sandbox, unless it `is_real`.
pub fn load_for_search(
    found: &[Found],
    options: &LoadOptions,
    is_real: bool,
    threads: usize,
    explainer: &mut Explainer,
) -> Result<Vec<(Loaded, LoadOptions)>, Refusal> {
    let options: Vec<_> = found.iter().map(|place| place.searching(options, is_real)).collect();
    let load =
        |(place, options): (&Found, _)| (place.folder(), place.load_from(&Disk::new(&place.root, threads), options));
    let mut attempts: Vec<_> = found.iter().zip(&options).map(load).collect();
    runthrough_engine::service::refuse_namesakes(&mut attempts);
    Ok(all_loaded(attempts, explainer).map_err(Refusal::Diagnostics)?.into_iter().zip(options).collect())
}

fn explore_one(
    args: &ExploreArgs,
    options: Options,
    (loaded, load_options): (&Loaded, &LoadOptions),
    explainer: &Explainer,
    terminal: &Terminal,
) -> Result<Explored, Refusal> {
    let (started, name) = (Instant::now(), &loaded.suite.name);
    let folder = explainer.folder(name);
    loaded.suite.warnings.iter().for_each(|warning| terminal.complain(&explainer.diagnostic(folder, warning)));
    if args.deny_warnings {
        deny_warnings(loaded.suite.warnings.len())?;
    }
    let machine = Machine { offline: !args.real && !has_python_agent(&loaded.suite), ..Machine::default() };
    let progress = |steps| terminal.status((!args.ci).then(|| format!("{}: {steps} calls tried", indented(name))));
    let explored = Explorer::new(&machine, args.suites.threads(), &progress, options).explore(loaded, load_options);
    terminal.status(None);
    let explored = explored.map_err(|errors| Refusal::of_load(&errors, folder, explainer))?;

    print_findings(&explored, explainer, terminal);
    explored.value_lines().iter().for_each(|line| terminal.line(&format!("tried {}", indented(&clip(line)))));
    if args.write {
        save(&explored, loaded, folder, terminal)?;
    }
    print_outcome(&explored, started, terminal);
    Ok(explored)
}

pub fn print_findings(explored: &Explored, explainer: &Explainer, terminal: &Terminal) {
    let name = &explored.pack;
    explored.findings.iter().for_each(|finding| terminal.line(&report::finding_text(name, finding, explainer)));
    explored.questions.iter().for_each(|question| terminal.line(&report::question_text(name, question, explainer)));
}

/// What it does not show, and the headline.
pub fn print_outcome(explored: &Explored, started: Instant, terminal: &Terminal) {
    explored.notes().iter().for_each(|note| terminal.note(note));
    let style = match (explored.is_clear(), explored.complete) {
        (false, _) => Style::Bad,
        (true, false) => Style::Doubtful,
        (true, true) => Style::Good,
    };
    terminal.line(&format!(
        "{} in {:.2} s\n",
        terminal.paint(style, &indented(&explored.headline())),
        started.elapsed().as_secs_f64()
    ));
}

pub fn save(explored: &Explored, loaded: &Loaded, folder: &str, terminal: &Terminal) -> Result<(), String> {
    // Its first two lines are a comment and its name.
    let content = |text: &str| text.lines().skip(2).collect::<String>();
    for finding in &explored.findings {
        let Some((path, text)) = &finding.scenario else {
            terminal.note(&format!("no scenario could be made that is red on `{}`", finding.name));
            continue;
        };
        let mut saved = loaded.suite.scenarios.iter().filter(|scenario| scenario.is_adversarial);
        match saved.find(|scenario| content(&scenario.span.file.text) == content(text)) {
            Some(same) => terminal.note(&format!("{} already holds this finding", same.span.file.path)),
            None => super::generate::write_all(&loaded.root, folder, &[(path.clone(), text.clone())], terminal)?,
        }
    }
    Ok(())
}

fn witnesses(exploration: &Exploration, suites: &[Loaded]) -> Results {
    let packs: Vec<_> = suites.iter().map(|loaded| loaded.suite.describe()).collect();
    let runs = exploration.packs.iter().flat_map(|pack| &pack.findings).filter_map(|finding| finding.run.clone());
    assemble(&packs, runs.collect(), Vec::new(), Default::default())
}
