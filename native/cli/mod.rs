//! The command line. Its flags and exit codes are public; these modules are not.

mod annotations;
mod archive;
mod arena_flags;
mod arena_index;
mod args;
mod basis;
mod command_reports;
mod commands;
mod coverage;
mod diff;
mod explore;
mod generate;
mod graph;
mod import;
mod init;
mod mcp;
mod mutate;
mod output;
mod record;
mod report;
mod run;
mod scan;
mod shards;
mod site;
mod summary;
mod terminal;
mod test_server;
mod ui;
mod validate;
mod watch;

use runthrough_engine::lang::text::count;
use runthrough_engine::report::Explainer;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use commands::{Cli, Command};
use runthrough_engine::analysis::summary::Conclusion;
use runthrough_engine::formats::json_schema;
use runthrough_results::json;
use terminal::Terminal;

/// Why a command could not do its work. Either way it exits 2.
enum Refusal {
    Message(String),
    /// Diagnostics that are already rendered.
    Diagnostics(String),
}

impl Refusal {
    fn of_load(errors: &[runthrough_results::Diagnostic], folder: &str, explainer: &Explainer) -> Self {
        Self::Diagnostics(errors.iter().map(|error| explainer.diagnostic(folder, error)).collect())
    }
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self::Message(message)
    }
}

type CommandResult = Result<Conclusion, Refusal>;

/// What `--deny-warnings` does to a command that makes no runs.
fn deny_warnings(warnings: usize) -> Result<(), Refusal> {
    match warnings {
        0 => Ok(()),
        _ => Err(format!("{}, and --deny-warnings is set", count(warnings, "warning")).into()),
    }
}

pub fn main() -> ExitCode {
    let terminal = Terminal::new();
    let command = match Cli::try_parse_from(arena_flags::with_plain_switches(std::env::args_os().collect())) {
        Ok(cli) => cli.command,
        Err(error) if error.use_stderr() => error.exit(),
        // clap itself would pass over a failed write of its help.
        Err(help) => {
            terminal.line(help.render().to_string().trim_end());
            return ExitCode::from(terminal.settle(Ok(Conclusion::Passed)) as u8);
        }
    };
    let outcome = match command {
        Command::Run(args) if args.watch => watch::watch(&args, &terminal),
        Command::Run(args) => run::run(&args, &terminal),
        Command::Validate(args) => validate::validate(&args, &terminal),
        Command::Init(args) => init::init(&args, &terminal),
        Command::Record(args) => record::record(&args, &terminal),
        Command::Mutate(args) => mutate::mutate(&args, &terminal),
        Command::Generate(args) => generate::generate(&args, &terminal),
        Command::Import(args) => import::import(&args, &terminal),
        Command::Explore(args) => explore::explore(&args, &terminal),
        Command::Scan(args) => scan::scan(&args, &terminal),
        Command::Graph(args) => graph::graph(&args, &terminal),
        Command::Diff(args) => diff::diff(&args, &terminal),
        Command::Merge(args) => shards::merge(&args, &terminal),
        Command::Report(args) => report::report(&args, &terminal),
        Command::Site(args) => site::site(&args, &terminal),
        Command::Ui(args) => ui::ui(&args, &terminal),
        Command::TestServer(args) => test_server::serve(&args, &terminal),
        Command::Mcp(args) => mcp::mcp(&args, &terminal),
        Command::Schema(args) => {
            terminal.line(&json::pretty(&json_schema(args.file.into())));
            Ok(Conclusion::Passed)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "runthrough", &mut script);
            terminal.line(&String::from_utf8_lossy(&script));
            Ok(Conclusion::Passed)
        }
    };
    ExitCode::from(terminal.settle(outcome) as u8)
}
