//! `runthrough validate`.

use clap::Args;
use runthrough_engine::analysis::summary::Conclusion;
use runthrough_engine::analysis::validate::check_graph;
use runthrough_engine::formats::LoadOptions;
use runthrough_engine::lang::text::count;
use runthrough_engine::report::printable;
use runthrough_engine::spec::Suite;
use runthrough_results::{Code, Diagnostic, Severity, json};
use serde_json::json;

use super::arena_flags::warn_of_idle;
use super::args::SuiteArgs;
use super::terminal::Terminal;
use super::{CommandResult, deny_warnings};
use crate::discover::Found;

#[derive(Args)]
pub struct ValidateArgs {
    #[command(flatten)]
    suites: SuiteArgs,
    /// Make warnings errors
    #[arg(long)]
    deny_warnings: bool,
    /// Also list the files that were read
    #[arg(short, long)]
    verbose: bool,
    /// Check only syntax, keys and the forms of values
    #[arg(long, help_heading = "PromptArena")]
    schema_only: bool,
    /// Print the errors and warnings as JSON
    #[arg(long, help_heading = "PromptArena")]
    json: bool,
    #[arg(long = "type", hide = true)]
    kind: Option<String>,
}

pub fn validate(args: &ValidateArgs, terminal: &Terminal) -> CommandResult {
    warn_of_idle(args.kind.as_ref().map(|_| "--type").as_slice(), args.deny_warnings, terminal)?;
    let found = args.suites.find()?;
    let options = args.suites.load_options(&found)?;
    // A prompt or a provider is checked as a part of its suite.
    let found: Vec<Found> = found.into_iter().map(|found| found.widened(&options)).collect();
    if args.verbose {
        let files: std::collections::BTreeSet<_> = found.iter().flat_map(|found| found.files(&options)).collect();
        files
            .iter()
            .filter(|path| path.is_file())
            .for_each(|path| terminal.complain(&printable(&format!("read {}", path.display()))));
    }
    let warnings = if args.schema_only || args.json {
        check_each(args, &found, &options, terminal)?
    } else {
        load_all(args, &found, &options, terminal)?
    };
    if args.deny_warnings {
        deny_warnings(warnings)?;
    }
    Ok(Conclusion::Passed)
}

/// Returns the number of warnings.
fn load_all(
    args: &ValidateArgs,
    found: &[Found],
    options: &LoadOptions,
    terminal: &Terminal,
) -> Result<usize, super::Refusal> {
    let (mut explainer, mut total) = (terminal.explainer(), 0);
    for loaded in args.suites.load_found(found, options, &mut explainer)? {
        let (suite, warnings) = (&loaded.suite, warnings_of(&loaded.suite));
        for warning in &warnings {
            terminal.complain(&explainer.diagnostic(explainer.folder(&suite.name), warning));
        }
        let states = suite.workflow.as_ref().map_or(0, |workflow| workflow.states().len());
        let counts = [
            (states, "state"),
            (suite.scenarios.len(), "scenario"),
            (suite.checks.len(), "service check"),
            (warnings.len(), "warning"),
        ];
        let counts = counts.map(|(number, noun)| count(number, noun)).join(", ");
        terminal.line(&format!("{} loads: {counts}", printable(&suite.name)));
        total += warnings.len();
    }
    Ok(total)
}

/// As [`load_all`], for a part of the diagnostics or for another form of them.
fn check_each(
    args: &ValidateArgs,
    found: &[Found],
    options: &LoadOptions,
    terminal: &Terminal,
) -> Result<usize, String> {
    let mut all = Vec::new();
    for place in found {
        let diagnostics = place
            .load(options, args.suites.threads())
            .map_or_else(|unloaded| unloaded.diagnostics, |loaded| warnings_of(&loaded.suite));
        all.extend(
            diagnostics.into_iter().filter(|one| !args.schema_only || is_of_form(one)).map(|one| (place.folder(), one)),
        );
    }
    let errors = all.iter().filter(|(_, diagnostic)| diagnostic.severity == Severity::Error).count();
    if args.json {
        let listed: Vec<_> =
            all.iter().map(|(folder, diagnostic)| json!({"folder": folder, "diagnostic": diagnostic})).collect();
        terminal.line(&json::pretty(&json!({"valid": errors == 0, "problems": listed})));
    } else {
        all.iter()
            .for_each(|(folder, diagnostic)| terminal.complain(&terminal.explainer().diagnostic(folder, diagnostic)));
        if errors == 0 {
            terminal.line("The form is right. Names, missing files and workflows were not checked.");
        }
    }
    if errors > 0 { Err(count(errors, "error")) } else { Ok(all.len()) }
}

fn is_of_form(diagnostic: &Diagnostic) -> bool {
    let is_about_the_named_file = diagnostic.at.is_none();
    is_about_the_named_file
        || matches!(diagnostic.code, Code::Syntax | Code::UnknownKey | Code::WrongValue | Code::Missing)
}

fn warnings_of(suite: &Suite) -> Vec<Diagnostic> {
    let mut warnings = suite.warnings.clone();
    let python = suite.agent.as_ref().and_then(|agent| agent.python());
    let written = suite.workflow.iter().filter(|_| python.is_none_or(|python| python.is_specified));
    warnings.extend(written.flat_map(check_graph));
    let drift = python.into_iter().flat_map(|python| &python.drift);
    warnings
        .extend(drift.map(|drift| drift.span.warning(Code::Drift, format!("{}: {}", drift.subject, drift.summary))));
    let obstacles = suite.scenarios.iter().filter_map(|scenario| scenario.obstacle.as_ref());
    warnings.extend(obstacles.map(|(reason, at)| at.warning(Code::Unsupported, reason)));
    warnings.sort();
    warnings.dedup();
    warnings
}
