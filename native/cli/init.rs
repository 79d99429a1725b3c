//! `runthrough init`.

use clap::{Args, ValueEnum};
use runthrough_engine::analysis::summary::Conclusion;
use runthrough_engine::formats::{SchemaKind, json_schema};
use runthrough_engine::lang::files::join;
use runthrough_engine::lang::text::shell_word;
use runthrough_engine::lang::yaml;
use runthrough_results::json;
use std::path::{Path, PathBuf};

use super::CommandResult;
use super::output::replace;
use super::terminal::Terminal;
use crate::disk::slashed;

#[derive(Args)]
pub struct InitArgs {
    /// The pack's folder
    #[arg(default_value = ".")]
    pub folder: PathBuf,
    /// Start a pack for an agent that you already have, with an adapter in this language
    #[arg(long, value_name = "LANGUAGE")]
    agent: Option<Language>,
    /// Start a pack for this agent of a Python framework, which needs no adapter; it is imported from the current folder
    #[arg(long, value_name = "MODULE:OBJECT", conflicts_with = "agent")]
    python: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Language {
    Python,
    Node,
}

/// Each path with its text.
fn starter(agent: Option<Language>) -> Vec<(&'static str, String)> {
    let Some(language) = agent else {
        return vec![
            ("pack.yaml", include_str!("starter/pack.template.yaml").to_owned()),
            ("scenarios/order-status.yaml", include_str!("starter/scenario.template.yaml").to_owned()),
        ];
    };
    let (program, adapter, text) = match language {
        Language::Python => {
            (if cfg!(windows) { "python" } else { "python3" }, "adapter.py", include_str!("starter/adapter.py"))
        }
        Language::Node => ("node", "adapter.mjs", include_str!("starter/adapter.mjs")),
    };
    vec![
        (
            "pack.yaml",
            include_str!("starter/agent-pack.template.yaml").replace("COMMAND", &format!("{program}, {adapter}")),
        ),
        (adapter, text.to_owned()),
        ("scenarios/opening-hours.yaml", include_str!("starter/agent-scenario.template.yaml").to_owned()),
    ]
}

/// The lines under `agent`, for a pack in `folder` whose agent is imported from the current one.
pub fn python_agent(object: &str, folder: &Path) -> Result<String, String> {
    let here = std::env::current_dir().map_err(|error| format!("cannot find the current folder: {error}"))?;
    let pack = join(&slashed(&here), &slashed(folder));
    let way_back = match Path::new(&pack).strip_prefix(&here) {
        Ok(below) if below.as_os_str().is_empty() => ".".to_owned(),
        Ok(below) => vec![".."; below.components().count()].join("/"),
        Err(_) => slashed(&here),
    };
    let (object, way_back) = (yaml::flow(&object.into()), yaml::flow(&way_back.into()));
    Ok(format!("  python: {object}\n  # Where its module is imported from.\n  path: [{way_back}]\n"))
}

fn python_starter(object: &str, folder: &Path) -> Result<Vec<(&'static str, String)>, String> {
    let agent = python_agent(object, folder)?;
    Ok(vec![
        ("pack.yaml", include_str!("starter/python-pack.template.yaml").to_owned() + agent.as_str()),
        ("scenarios/greeting.yaml", include_str!("starter/python-scenario.template.yaml").to_owned()),
    ])
}

pub fn init(args: &InitArgs, terminal: &Terminal) -> CommandResult {
    let whole_path = args.folder.canonicalize().unwrap_or_else(|_| args.folder.clone());
    let name = whole_path.file_name().map_or("my-pack".into(), |name| name.to_string_lossy());
    let schema = |kind| json::compact(&json_schema(kind)) + "\n";
    let mut files = match &args.python {
        Some(object) => python_starter(object, &args.folder)?,
        None => starter(args.agent),
    };
    files[0].1 = files[0].1.replacen("NAME", &yaml::flow(&name.into()), 1);
    files.extend([
        ("schemas/pack.json", schema(SchemaKind::Pack)),
        ("schemas/scenario.json", schema(SchemaKind::Scenario)),
    ]);
    let files: Vec<_> = files.into_iter().map(|(path, text)| (args.folder.join(path), text)).collect();
    if let Some((taken, _)) = files.iter().find(|(path, _)| path.symlink_metadata().is_ok()) {
        return Err(format!("{} already exists, so nothing was written", taken.display()).into());
    }
    if let Some(entry) = crate::discover::entries_in(&args.folder).first() {
        return Err(format!("this folder already holds the suite {entry}; give `init` a new folder").into());
    }
    for (path, text) in &files {
        replace(path, text.as_bytes())?;
        terminal.line(&format!("wrote {}", path.display()));
    }
    terminal.line(&format!("\nRun it with: runthrough run {}", shell_word(&args.folder.to_string_lossy())));
    if args.agent.is_some() {
        terminal.line("The adapter needs the `runthrough` package. Once it passes, make it call your agent.");
    }
    Ok(Conclusion::Passed)
}
