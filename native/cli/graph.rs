//! `runthrough graph`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use runthrough_engine::analysis::summary::Conclusion;
use runthrough_engine::lang::text::names;
use runthrough_engine::report;
use runthrough_results::{Coverage, Graph};

use super::CommandResult;
use super::archive::Archive;
use super::args::SuiteArgs;
use super::output::replace;
use super::terminal::Terminal;

#[derive(Args)]
#[command(after_help = "\
Examples:
  runthrough graph packs/support
  runthrough graph packs/support --format dot | dot -Tpng > workflow.png
  runthrough graph packs/support --coverage out/results.json --out workflow.svg")]
pub struct GraphArgs {
    #[command(flatten)]
    suites: SuiteArgs,
    /// What to write [default: by the extension of --out, or else mermaid]
    #[arg(long, alias = "formats")]
    format: Option<GraphFormat>,
    /// Mark what the runs in this results.json missed
    #[arg(long, value_name = "FILE")]
    coverage: Option<PathBuf>,
    /// Write to this file, not to standard output
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum GraphFormat {
    #[value(alias = "mmd")]
    Mermaid,
    #[value(alias = "gv")]
    Dot,
    Svg,
}

pub fn graph(args: &GraphArgs, terminal: &Terminal) -> CommandResult {
    let suites = args.suites.load(&mut terminal.explainer())?;
    let workflows: Vec<_> =
        suites.iter().filter_map(|loaded| Some((&loaded.suite.name, loaded.suite.workflow.as_ref()?))).collect();
    let (name, graph) = match workflows[..] {
        [(name, workflow)] => (name, workflow.graph()),
        [] => return Err("there is no workflow to draw".to_owned().into()),
        _ => {
            let found = names(workflows.iter().map(|(name, _)| name));
            return Err(
                format!("a graph shows one workflow, and there are several: {found}; give the folder of one").into()
            );
        }
    };
    let coverage = args.coverage.as_deref().map(|path| coverage_in(path, name, &graph)).transpose()?;
    let by_extension = || GraphFormat::from_str(args.out.as_ref()?.extension()?.to_str()?, true).ok();
    let text = match args.format.or_else(by_extension).unwrap_or(GraphFormat::Mermaid) {
        GraphFormat::Mermaid => report::mermaid(&graph, coverage.as_ref()),
        GraphFormat::Dot => report::dot(&graph, coverage.as_ref()),
        GraphFormat::Svg => runthrough_views::graph_svg(&graph, coverage.as_ref())?,
    };
    match &args.out {
        Some(path) => replace(path, text.as_bytes()).map(|()| terminal.line(&format!("wrote {}", path.display())))?,
        None => terminal.line(text.trim_end()),
    }
    Ok(Conclusion::Passed)
}

/// Coverage goes by position in the graph, so that of an edited workflow would mark the wrong things.
fn coverage_in(path: &Path, name: &str, graph: &Graph) -> Result<Coverage, String> {
    let shape = |graph: &Graph| {
        let states = graph.states.iter().map(|state| state.name.clone());
        states.chain(graph.edges.iter().map(report::describe_edge)).collect::<Vec<_>>()
    };
    let results = Archive::read(path)?.summary.results;
    if results.shard.is_some() {
        return Err(format!(
            "{} is one shard, which has no coverage; `runthrough merge` the shards first",
            path.display()
        ));
    }
    let pack = results.pack(name).ok_or_else(|| format!("{} has no results of `{name}`", path.display()))?;
    let is_same_workflow = pack.workflow.as_ref().map(shape) == Some(shape(graph));
    let coverage = if is_same_workflow { pack.coverage.clone() } else { None };
    coverage.ok_or_else(|| format!("the workflow has changed since {} was written; run it again", path.display()))
}
