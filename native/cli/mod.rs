//! The command line. Its flags and exit codes are public; these modules are not.

mod arena_index;
mod args;
mod coverage;
mod diff;
mod generate;
mod graph;
mod init;
mod mutate;
mod output;
mod record;
mod report;
mod run;
mod shards;
mod side_reports;
mod summary;
mod terminal;
mod validate;
mod watch;

use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use runthrough_engine::load::json_schema;
use runthrough_engine::outcome::Conclusion;
use runthrough_results::json;

use args::{Cli, Command};
use terminal::Terminal;

/// Why a command could not do its work. Either way it exits 2.
enum Refusal {
    Message(String),
    /// Diagnostics that are already rendered.
    Diagnostics(String),
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self::Message(message)
    }
}

type Outcome = Result<Conclusion, Refusal>;

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let terminal = Terminal::new();
    let outcome = match command {
        Command::Run(args) if args.watch => watch::watch(&args, &terminal),
        Command::Run(args) => run::run(&args, &terminal),
        Command::Validate(args) => validate::validate(&args, &terminal),
        Command::Init(args) => init::init(&args, &terminal),
        Command::Record(args) => record::record(&args, &terminal),
        Command::Mutate(args) => mutate::mutate(&args, &terminal),
        Command::Generate(args) => generate::generate(&args, &terminal),
        Command::Graph(args) => graph::graph(&args, &terminal),
        Command::Diff(args) => diff::diff(&args, &terminal),
        Command::Merge(args) => shards::merge(&args, &terminal),
        Command::Report(args) => report::report(&args, &terminal),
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
