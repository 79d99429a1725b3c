//! The list of commands.

use clap::{Args, Parser, Subcommand, ValueEnum};
use runthrough_engine::formats::SchemaKind;

use super::args::{RecordArgs, RunArgs};
use super::init::InitArgs;
use super::report::ReportArgs;
use super::validate::ValidateArgs;

/// Regression tests for LLM agents that follow a workflow.
#[derive(Parser)]
#[command(
    name = "runthrough",
    args_override_self = true,
    version,
    after_help = "\
Examples:
  runthrough init my-pack && runthrough run my-pack
  runthrough run --ci --formats json,junit,html

Exit codes:
  0  something ran, and all that ran passed
  1  a run failed, or a gate was missed
  2  bad usage, a suite that does not load, or nothing ran
  3  nothing failed, but a run could not finish"
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Play the scenarios and service checks of packs and PromptArena suites
    #[command(after_help = "\
Examples:
  runthrough run                                  every suite below this folder
  runthrough run packs/support --watch            again on every save
  runthrough run --scenario refund --formats html
  runthrough run --baseline main/results.json --min-coverage 100
  runthrough run --live --trials 5 --min-pass-rate 80 --token-cap 200000")]
    Run(Box<RunArgs>),
    /// Load suites and check their workflows, without running them
    #[command(after_help = "Example:\n  runthrough validate packs --deny-warnings")]
    Validate(ValidateArgs),
    /// Write a small pack that passes at once
    #[command(after_help = "Examples:\n  runthrough init my-pack\n  runthrough init agent-tests --agent python")]
    Init(InitArgs),
    /// Open the playground on the files on disk, with real agents, tools and models
    Ui(super::ui::UiArgs),
    #[command(hide = true)]
    TestServer(super::test_server::TestServerArgs),
    /// Run scenarios live, and save what the models said for replay
    #[command(
        after_help = "Examples:\n  runthrough record packs/support --scenario refund\n  runthrough record --stale"
    )]
    Record(RecordArgs),
    /// Plant small faults one at a time, and list those that the suite misses
    Mutate(super::mutate::MutateArgs),
    /// Write scenarios for the transitions that no passing run takes
    Generate(super::generate::GenerateArgs),
    /// Draw a workflow as Mermaid, DOT or SVG
    Graph(super::graph::GraphArgs),
    /// Compare two results.json files
    Diff(super::diff::DiffArgs),
    /// Join the results of all shards into those of one run, and apply the gates
    Merge(super::shards::MergeArgs),
    /// Turn a results.json into other reports
    #[command(after_help = "Example:\n  runthrough report out/results.json")]
    Report(ReportArgs),
    /// Add a results.json to a static site with the history of many CI runs
    Site(super::site::SiteArgs),
    /// Serve a pack's tools to an MCP client, on standard input and output
    Mcp(super::mcp::McpArgs),
    /// Turn logged conversations into scripted scenarios
    Import(super::import::ImportArgs),
    /// Find the bugs of a Python agent, with no key and no test written
    Scan(super::scan::ScanArgs),
    /// Try everything that a model could do, and show the shortest way to each fault
    Explore(super::explore::ExploreArgs),
    /// Print the JSON Schema of a native file, for editors
    #[command(after_help = "Example:\n  runthrough schema scenario > schemas/scenario.json")]
    Schema(SchemaArgs),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  runthrough completions bash > ~/.local/share/bash-completion/completions/runthrough"
    )]
    #[command(alias = "completion")]
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
pub struct SchemaArgs {
    /// The sort of file
    #[arg(default_value = "pack")]
    pub file: SchemaFile,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum SchemaFile {
    Pack,
    Scenario,
    Checks,
}

impl From<SchemaFile> for SchemaKind {
    fn from(file: SchemaFile) -> Self {
        match file {
            SchemaFile::Pack => Self::Pack,
            SchemaFile::Scenario => Self::Scenario,
            SchemaFile::Checks => Self::Checks,
        }
    }
}
