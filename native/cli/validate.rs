//! `runthrough validate`.

use runthrough_engine::load::check_graph;
use runthrough_engine::outcome::Conclusion;
use runthrough_engine::report::printable;
use runthrough_engine::text::count;

use super::Outcome;
use super::args::ValidateArgs;
use super::terminal::Terminal;

pub fn validate(args: &ValidateArgs, terminal: &Terminal) -> Outcome {
    let mut explainer = terminal.explainer();
    let mut total = 0;
    for loaded in args.suites.load(&mut explainer)? {
        let suite = &loaded.suite;
        let mut warnings = suite.warnings.clone();
        warnings.extend(suite.workflow.iter().flat_map(check_graph));
        let obstacles = suite.scenarios.iter().filter_map(|scenario| scenario.obstacle.as_ref());
        warnings.extend(obstacles.map(|(reason, at)| at.diagnostic(runthrough_results::Severity::Warning, reason)));
        warnings.sort();
        warnings.dedup();
        for warning in &warnings {
            terminal.complain(&explainer.diagnostic(explainer.folder(&suite.name), warning));
        }
        let states = suite.workflow.as_ref().map_or(0, |workflow| workflow.states.len());
        let counts = [
            (states, "state"),
            (suite.scenarios.len(), "scenario"),
            (suite.checks.len(), "service check"),
            (warnings.len(), "warning"),
        ];
        terminal.line(&format!(
            "{} loads: {}",
            printable(&suite.name),
            counts.map(|(number, noun)| count(number, noun)).join(", ")
        ));
        total += warnings.len();
    }
    if args.deny_warnings && total > 0 {
        return Err(format!("{}, and --deny-warnings is set", count(total, "warning")).into());
    }
    Ok(Conclusion::Passed)
}
