//! JUnit XML. A false assertion is a failure, and a run that could not finish is an error.

use std::collections::BTreeMap;

use runthrough_results::{EventKind, Results, Run, Tally, Verdict};

use super::{Explainer, printable};

struct Case {
    name: String,
    verdict: Verdict,
    message: String,
    text: String,
    seconds: f64,
}

/// `seconds` holds wall-clock times by run id.
pub fn junit(results: &Results, explainer: &Explainer, seconds: &BTreeMap<String, f64>) -> String {
    let mut suites: BTreeMap<&str, Vec<Case>> = BTreeMap::new();
    for check in &results.checks {
        let text = if check.verdict.is_red() { explainer.check(check) } else { String::new() };
        let message = text.lines().next().unwrap_or_default().to_owned();
        suites.entry(&check.pack).or_default().push(Case {
            name: format!("check: {}", check.name),
            verdict: check.verdict,
            message,
            text,
            seconds: 0.0,
        });
    }
    for run in &results.runs {
        suites.entry(&run.pack).or_default().push(Case {
            name: run.title(),
            verdict: if results.tolerates(run) { Verdict::Passed } else { run.verdict },
            message: run.skip_reason.clone().or_else(|| Explainer::summary(run)).unwrap_or_default(),
            text: explainer.run(run) + skipped_checks(run).as_str(),
            seconds: seconds.get(&run.id()).copied().unwrap_or(0.0),
        });
    }
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"runthrough\" {}>\n",
        totals(suites.values().flatten())
    );
    for (pack, cases) in &suites {
        let pack = attribute(pack);
        xml += &format!("  <testsuite name=\"{pack}\" {}>\n", totals(cases.iter()));
        for Case { name, verdict, message, text, seconds } in cases {
            let (message, text) = (attribute(message), escape(text));
            let body = match verdict {
                Verdict::Failed => format!("<failure message=\"{message}\">{text}</failure>"),
                Verdict::Error => format!("<error message=\"{message}\">{text}</error>"),
                Verdict::Skipped => format!("<skipped message=\"{message}\"/>"),
                Verdict::Passed if text.is_empty() => String::new(),
                Verdict::Passed => format!("<system-out>{text}</system-out>"),
            };
            xml += &format!(
                "    <testcase name=\"{}\" classname=\"{pack}\" time=\"{seconds:.3}\">{body}</testcase>\n",
                attribute(name)
            );
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn skipped_checks(run: &Run) -> String {
    let line = |event: &runthrough_results::Event| match &event.kind {
        EventKind::Assertion(result) if result.verdict == Verdict::Skipped => {
            Some(format!("skipped {}: {}\n", result.name, result.detail.message.as_deref().unwrap_or_default()))
        }
        _ => None,
    };
    run.events.iter().filter_map(line).collect()
}

fn totals<'a>(cases: impl Iterator<Item = &'a Case> + Clone) -> String {
    let tally: Tally = cases.clone().map(|case| case.verdict).collect();
    let seconds = cases.fold(0.0, |sum, case| sum + case.seconds);
    format!(
        "tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\" time=\"{seconds:.3}\"",
        tally.total(),
        tally.failed,
        tally.errors,
        tally.skipped
    )
}

fn escape(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn attribute(text: &str) -> String {
    escape(text).replace('"', "&quot;").replace('\n', "&#10;").replace('\t', "&#9;")
}
