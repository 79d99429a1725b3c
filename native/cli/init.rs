//! `runthrough init`.

use runthrough_engine::load::{SchemaKind, json_schema};
use runthrough_engine::outcome::Conclusion;
use runthrough_engine::text::shell_word;
use runthrough_engine::yaml;
use runthrough_results::json;

use super::Outcome;
use super::args::InitArgs;
use super::output::replace;
use super::terminal::Terminal;

pub fn init(args: &InitArgs, terminal: &Terminal) -> Outcome {
    let whole_path = args.folder.canonicalize().unwrap_or_else(|_| args.folder.clone());
    let name = whole_path.file_name().map_or("my-pack".into(), |name| name.to_string_lossy());
    let schema = |kind| json::compact(&json_schema(kind)) + "\n";
    let files = [
        ("pack.yaml", include_str!("starter/pack.template.yaml").replace("NAME", &yaml::flow(&name.into()))),
        ("scenarios/order-status.yaml", include_str!("starter/scenario.template.yaml").to_owned()),
        ("schemas/pack.json", schema(SchemaKind::Pack)),
        ("schemas/scenario.json", schema(SchemaKind::Scenario)),
    ]
    .map(|(path, text)| (args.folder.join(path), text));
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
    Ok(Conclusion::Passed)
}
