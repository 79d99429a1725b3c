//! The flags that say what to run, and how.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, value_parser};
use runthrough_engine::drivers::Options;
use runthrough_engine::formats::LoadOptions;
use runthrough_engine::lang::{clock, limits};
use runthrough_engine::report::Explainer;
use runthrough_results::Gates;

use super::Refusal;
use super::output::OutputArgs;
use crate::discover::{
    Found, Loaded, {self},
};
use crate::host::Machine;
use crate::net::Network;

/// Which suites to load, and how.
#[derive(Args)]
pub struct SuiteArgs {
    /// A pack, an Arena config, a scenario file, or a folder to search [default: .]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// PromptArena's spelling of PATH
    #[arg(short, long, value_name = "PATH", help_heading = "PromptArena")]
    config: Vec<PathBuf>,
    /// Replace the tested providers with mocks
    #[arg(long, help_heading = "PromptArena")]
    mock_provider: bool,
    /// The replies of those mocks
    #[arg(long, value_name = "FILE", requires = "mock_provider", help_heading = "PromptArena")]
    mock_config: Option<PathBuf>,
    /// Lints to let pass; a native pack says `allow` in its files
    #[arg(long, value_name = "CODES", env = "RUNTHROUGH_ALLOW", help_heading = "PromptArena")]
    pub allow: Vec<String>,
    /// What `now` is, in place of any pack's or scenario's clock
    #[arg(long, value_name = "TIME", env = "RUNTHROUGH_CLOCK")]
    pub clock: Option<String>,
    /// How many runs at once [default: the cores, or 8 if any run waits on a network]
    #[arg(short, long, alias = "concurrency", value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
}

impl SuiteArgs {
    pub fn find(&self) -> Result<Vec<Found>, String> {
        let paths = [&self.paths[..], &self.config].concat();
        discover::find(if paths.is_empty() { vec![PathBuf::from(".")] } else { paths }.as_slice())
    }

    pub fn threads(&self) -> usize {
        self.jobs.map_or_else(crate::pool::cores, usize::from)
    }

    pub fn load(&self, explainer: &mut Explainer) -> Result<Vec<Loaded>, Refusal> {
        let found = self.find()?;
        self.load_found(&found, &self.load_options(&found)?, explainer)
    }

    pub fn load_found(
        &self,
        found: &[Found],
        options: &LoadOptions,
        explainer: &mut Explainer,
    ) -> Result<Vec<Loaded>, Refusal> {
        discover::all_loaded(discover::load_each(found, options, self.threads()), explainer)
            .map_err(Refusal::Diagnostics)
    }

    pub fn load_options(&self, found: &[Found]) -> Result<LoadOptions, String> {
        let clock = self.clock.as_deref().filter(|time| !time.is_empty()).map(clock::parse_time).transpose();
        Ok(LoadOptions {
            clock: clock.map_err(|problem| format!("--clock or RUNTHROUGH_CLOCK: {problem}"))?,
            allow: LoadOptions::lints_named(&self.allow.join(","))?,
            mock_provider: self.mock_provider,
            current_folder: Some(discover::path_within(found, ".".as_ref())),
            mock_config: self.mock_config.as_deref().map(|path| discover::path_within(found, path)),
            ..LoadOptions::default()
        })
    }
}

#[derive(Args)]
#[command(next_help_heading = "Selection")]
pub struct FilterArgs {
    /// Only these scenarios
    #[arg(long, alias = "eval", value_name = "IDS", value_delimiter = ',')]
    scenario: Vec<String>,
    /// Only these providers; that of scripted runs is `scripted`
    #[arg(long, value_name = "IDS", value_delimiter = ',')]
    provider: Vec<String>,
    /// Only scenarios with one of these tags
    #[arg(long, value_name = "TAGS", value_delimiter = ',')]
    tag: Vec<String>,
}

impl FilterArgs {
    pub fn options(&self) -> Options {
        Options {
            scenarios: self.scenario.clone(),
            providers: self.provider.clone(),
            tags: self.tag.clone(),
            ..Options::default()
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Live runs")]
pub struct CapArgs {
    /// Start no request to a model once this many tokens are used
    #[arg(long, value_name = "N")]
    token_cap: Option<u64>,
    /// Start no request to a model once this many US dollars are spent
    #[arg(long, value_name = "USD", value_parser = dollars)]
    cost_cap: Option<f64>,
}

impl CapArgs {
    pub fn network(&self) -> Arc<Network> {
        let mut network = Network::default();
        (network.spending.token_cap, network.spending.cost_cap) = (self.token_cap, self.cost_cap);
        network.into()
    }

    pub fn machine(&self, offline: bool, suites: &SuiteArgs) -> Machine {
        let mut machine = Machine { offline, threads: suites.jobs.map(usize::from), ..Machine::default() };
        machine.shared.network = self.network();
        machine
    }
}

#[derive(Args)]
#[command(next_help_heading = "Gates")]
pub struct GateArgs {
    /// Make warnings errors
    #[arg(long, env = "RUNTHROUGH_DENY_WARNINGS", value_parser = clap::builder::FalseyValueParser::new())]
    pub deny_warnings: bool,
    /// Fail if a run or a judge check is skipped
    #[arg(long, env = "RUNTHROUGH_DENY_SKIPS", value_parser = clap::builder::FalseyValueParser::new())]
    pub deny_skips: bool,
    /// Fail if the passing runs of any suite take less of its transitions
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    min_coverage: Option<f64>,
    /// Exit 0 if runs fail; a run that could not finish, and a missed gate, still count
    #[arg(long)]
    pub exit_zero_on_failure: bool,
}

impl GateArgs {
    pub fn gates(&self) -> Gates {
        Gates { deny_warnings: self.deny_warnings, deny_skips: self.deny_skips, min_coverage: self.min_coverage }
    }
}

#[derive(Args)]
pub struct RunArgs {
    #[command(flatten)]
    pub suites: SuiteArgs,
    /// Print a plain line for each run, not live progress
    #[arg(long, alias = "simple")]
    pub ci: bool,
    /// Print each conversation
    #[arg(short, long)]
    pub verbose: bool,
    /// Run again whenever a suite's files change
    #[arg(long)]
    pub watch: bool,
    /// Keep what an outside agent asks its model in snapshots/, to which later scripted runs are held
    #[arg(long, conflicts_with = "watch")]
    pub update_snapshots: bool,
    /// Show what changed since this results.json
    #[arg(long, value_name = "FILE")]
    pub baseline: Option<PathBuf>,
    /// Run only part I of N; `runthrough merge` joins the parts and applies the gates
    #[arg(long, value_name = "I/N", value_parser = super::shards::parse, help_heading = "Selection")]
    pub shard: Option<(u32, u32)>,
    #[command(flatten)]
    pub filter: FilterArgs,
    #[command(flatten)]
    pub output: OutputArgs,
    #[command(flatten)]
    pub gates: GateArgs,
    #[command(flatten)]
    pub caps: CapArgs,
    /// Forbid the network; live runs are skipped
    #[arg(long, env = "RUNTHROUGH_OFFLINE", value_parser = clap::builder::FalseyValueParser::new())]
    pub offline: bool,
    /// Also send scripted and recorded scenarios to the provider; a missing key is an error
    #[arg(long, env = "RUNTHROUGH_LIVE", value_parser = clap::builder::FalseyValueParser::new())]
    pub live: bool,
    /// Run each scenario this many times, replays aside
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=i64::from(limits::TRIALS)))]
    pub trials: Option<u32>,
    /// The share of a scenario's trials that must pass [default: 100]
    #[arg(long, value_name = "PERCENT", value_parser = pass_rate)]
    pub min_pass_rate: Option<f64>,
    #[command(flatten)]
    pub arena: super::arena_flags::ArenaRunArgs,
}

#[derive(Args)]
pub struct RecordArgs {
    #[command(flatten)]
    pub suites: SuiteArgs,
    /// Only replayed scenarios whose recording is missing or out of date
    #[arg(long)]
    pub stale: bool,
    /// Only read so that the variable forbids the network here too
    #[arg(long, hide = true, env = "RUNTHROUGH_OFFLINE", value_parser = clap::builder::FalseyValueParser::new())]
    pub offline: bool,
    /// Print a plain line for each run, not live progress
    #[arg(long)]
    pub ci: bool,
    #[command(flatten)]
    pub filter: FilterArgs,
    #[command(flatten)]
    pub caps: CapArgs,
}

pub fn percent(text: &str) -> Result<f64, String> {
    let number = text.trim_end_matches('%').parse().ok().filter(|number| (0.0..=100.0).contains(number));
    let number: f64 = number.ok_or("a percentage is a number from 0 to 100")?;
    // Whoever writes 0.8 or 1.0 means 80 or 100, and would get a gate that is never missed.
    if number > 0.0 && number <= 1.0 && text != "1" && !text.ends_with('%') {
        return Err(format!("this is a percentage, from 0 to 100; did you mean {}?", (number * 1000.0).round() / 10.0));
    }
    Ok(number)
}

/// As a share. `0.8` is refused, since whoever writes it means 80.
fn pass_rate(text: &str) -> Result<f64, String> {
    Some(percent(text)?)
        .filter(|number| *number > 1.0)
        .map(|number| number / 100.0)
        .ok_or_else(|| "write a percentage above 1, such as 80".to_owned())
}

fn dollars(text: &str) -> Result<f64, String> {
    text.trim_start_matches('$')
        .parse()
        .ok()
        .filter(|number: &f64| *number >= 0.0)
        .ok_or_else(|| "write an amount such as 2.50".to_owned())
}
