//! What PromptArena's users have in their scripts.

use std::ffi::OsString;

use clap::{ArgAction, Args, CommandFactory, value_parser};
use runthrough_engine::formats::LoadOptions;

use super::commands::Cli;
use super::terminal::Terminal;

#[derive(Args)]
#[command(next_help_heading = "PromptArena")]
pub struct ArenaRunArgs {
    /// Give the provider FROM all settings of the provider TO
    #[arg(long, value_name = "FROM=TO", value_parser = pair)]
    override_provider: Vec<(String, String)>,
    /// Run each scenario once for each, with it as {{region}}
    #[arg(long, value_name = "REGIONS", value_delimiter = ',')]
    region: Vec<String>,
    /// The most tokens in a live model's reply
    #[arg(long, value_name = "N", value_parser = value_parser!(u32))]
    max_tokens: Option<u32>,
    #[arg(long, hide = true)]
    temperature: Option<String>,
    #[arg(short, long, hide = true)]
    seed: Option<String>,
    #[arg(long, hide = true)]
    selfplay: bool,
    #[arg(long, hide = true)]
    roles: Option<String>,
    #[arg(long, hide = true)]
    skip_pack_evals: bool,
    #[arg(long, hide = true)]
    eval_types: Option<String>,
    #[arg(long, hide = true, num_args = 0..=1, default_missing_value = "on")]
    audio_monitor: Option<String>,
    #[arg(long, hide = true)]
    audio_rate: Option<String>,
}

fn pair(text: &str) -> Result<(String, String), String> {
    let (from, to) = text.split_once('=').ok_or("write FROM=TO, with the ids of two providers")?;
    Ok((from.trim().to_owned(), to.trim().to_owned()))
}

impl ArenaRunArgs {
    pub fn regions(&self) -> Vec<String> {
        let named = self.region.iter().filter(|region| !region.is_empty());
        named.cloned().collect::<std::collections::BTreeSet<_>>().into_iter().collect()
    }

    pub fn applied_to(&self, options: LoadOptions) -> LoadOptions {
        let (provider_overrides, max_tokens) =
            (self.override_provider.clone(), self.max_tokens.filter(|most| *most > 0));
        LoadOptions { provider_overrides, regions: self.regions(), max_tokens, ..options }
    }

    /// All that changes a run, for shards to agree on.
    pub fn settings(&self) -> serde_json::Value {
        serde_json::json!([self.override_provider, self.regions(), self.max_tokens])
    }

    /// Those that were given and have no effect.
    pub fn idle(&self, has_an_arena: bool) -> Vec<&'static str> {
        let given = [
            ("--override-provider", !has_an_arena && !self.override_provider.is_empty()),
            ("--region", !has_an_arena && !self.region.is_empty()),
            ("--max-tokens", !has_an_arena && self.max_tokens.is_some()),
            ("--temperature", self.temperature.is_some()),
            ("--seed", self.seed.is_some()),
            ("--selfplay", self.selfplay),
            ("--roles", self.roles.is_some()),
            ("--skip-pack-evals", self.skip_pack_evals),
            ("--eval-types", self.eval_types.is_some()),
            ("--audio-monitor", self.audio_monitor.is_some()),
            ("--audio-rate", self.audio_rate.is_some()),
        ];
        given.into_iter().filter_map(|(flag, is_idle)| is_idle.then_some(flag)).collect()
    }
}

pub fn warn_of_idle(flags: &[&str], deny_warnings: bool, terminal: &Terminal) -> Result<(), String> {
    flags.iter().for_each(|flag| terminal.warn(&format!("{flag} has no effect here")));
    match flags.first() {
        Some(flag) if deny_warnings => Err(format!("{flag} has no effect, and --deny-warnings is set")),
        _ => Ok(()),
    }
}

/// The command line with `--switch=true` as `--switch`. `--switch=false` takes back those before it.
pub fn with_plain_switches(words: Vec<OsString>) -> Vec<OsString> {
    let cli = Cli::command();
    let Some(command) = words.get(1).and_then(|name| cli.find_subcommand(name)) else { return words };
    let switches = || command.get_arguments().filter(|argument| matches!(argument.get_action(), ArgAction::SetTrue));
    let is_switch = |name: &str| {
        switches().any(|switch| {
            switch.get_long() == Some(name) || switch.get_all_aliases().is_some_and(|all| all.contains(&name))
        })
    };
    let mut plain: Vec<OsString> = Vec::new();
    for word in words {
        let set = word.to_str().and_then(|word| word.split_once('='));
        match set.filter(|(flag, _)| flag.strip_prefix("--").is_some_and(is_switch)) {
            Some((flag, "true" | "True" | "TRUE" | "t" | "T" | "1")) => plain.push(flag.into()),
            Some((flag, "false" | "False" | "FALSE" | "f" | "F" | "0")) => plain.retain(|earlier| earlier != flag),
            _ => plain.push(word),
        }
    }
    plain
}
