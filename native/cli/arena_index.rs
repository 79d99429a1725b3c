//! PromptArena's `index.json`, for scripts that already read it.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use runthrough_results::{Outline, Summary, Usage, Verdict, json};
use serde_json::json;

use crate::discover::Loaded;

pub fn render(arenas: &[&Loaded], summary: &Summary, regions: &[String], took: Duration) -> String {
    let runs: Vec<&Outline> =
        summary.runs.iter().filter(|run| arenas.iter().any(|loaded| loaded.suite.name == run.key.pack)).collect();
    let mut usage = Usage::default();
    runs.iter().for_each(|run| usage.add(&run.usage));
    let cost = usage.cost_usd.unwrap_or(0.0);
    let distinct = |of: fn(&Outline) -> &str| runs.iter().map(|run| of(run)).collect::<BTreeSet<_>>();
    let now = jiff::Timestamp::try_from(SystemTime::now()).unwrap_or_default();
    let index = json!({
        "total_runs": runs.len(),
        "successful": runs.iter().filter(|run| run.verdict == Verdict::Passed).count(),
        "errors": runs.iter().filter(|run| run.verdict.is_red()).count(),
        "skipped": runs.iter().filter(|run| run.verdict == Verdict::Skipped).count(),
        "timestamp": format!("{now:.0}"),
        "config_file": arenas.first().map(|loaded| runthrough_engine::lang::files::join(&crate::disk::slashed(&loaded.root), &loaded.suite.span.file.path)),
        "run_ids": runs.iter().map(|run| run.key.id()).collect::<Vec<_>>(),
        "total_cost": cost,
        "average_cost": cost / runs.len().max(1) as f64,
        "total_tokens": usage.tokens(),
        "total_duration": format!("{:.3}s", took.as_secs_f64()),
        "scenarios": distinct(|run| &run.key.scenario),
        "providers": distinct(|run| &run.key.provider),
        "regions": if regions.is_empty() { json!(["default"]) } else { json!(regions) },
        "prompt_packs": distinct(|run| &run.key.pack),
    });
    json::pretty(&index) + "\n"
}
