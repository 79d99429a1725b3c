//! JUnit XML. A false assertion is a failure, and a run that could not finish is an error.

use std::collections::BTreeMap;

use runthrough_results::{Outline, Summary, Tally, Verdict};

use super::{Explainer, printable};

struct Case {
    name: String,
    verdict: Verdict,
    message: String,
    text: String,
    seconds: f64,
}

/// `seconds` holds the wall-clock time of each run, if they were timed.
pub fn junit(summary: &Summary, explainer: &Explainer, seconds: &[f64]) -> String {
    let mut suites: BTreeMap<&str, Vec<Case>> = BTreeMap::new();
    for check in &summary.results.checks {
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
    for (index, run) in summary.runs.iter().enumerate() {
        suites.entry(&run.key.pack).or_default().push(Case {
            name: run.key.title(),
            verdict: if summary.tolerates(run) { Verdict::Passed } else { run.verdict },
            message: run.skip_reason.clone().or_else(|| Some(run.faults.first()?.headline.clone())).unwrap_or_default(),
            text: explainer.run(run) + skipped_checks(run).as_str(),
            seconds: seconds.get(index).copied().unwrap_or(0.0),
        });
    }
    for (pack, error) in summary.results.pack_errors() {
        suites.entry(pack).or_default().push(Case {
            name: format!("{}: {}", error.code.as_str(), error.message),
            verdict: Verdict::Error,
            message: error.message.clone(),
            text: explainer.pack_error(pack, error),
            seconds: 0.0,
        });
    }
    if let Some(gate) = &summary.results.missed_gate {
        let (message, text) = (gate.clone(), gate.clone());
        suites.entry("runthrough").or_default().push(Case {
            name: "gates".to_owned(),
            verdict: Verdict::Failed,
            message,
            text,
            seconds: 0.0,
        });
    }
    let mut xml = format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"runthrough\" {}>\n",
        totals(suites.values().flatten(), false)
    );
    for (pack, cases) in &suites {
        let rules = summary.results.rules.iter().filter(|rule| rule.pack == *pack);
        let rules: String = rules.map(|rule| crate::describe_rule(rule, explainer) + "\n").collect();
        let pack = attribute(pack);
        xml += &format!("  <testsuite name=\"{pack}\" {}>\n", totals(cases.iter(), true));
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
        xml.extend((!rules.is_empty()).then(|| format!("    <system-out>{}</system-out>\n", escape(&rules))));
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn skipped_checks(run: &Outline) -> String {
    run.skipped_checks.iter().map(|check| format!("skipped {}: {}\n", check.name, check.reason)).collect()
}

/// The schemas allow `skipped` on a `testsuite`, and not on `testsuites`.
fn totals<'a>(cases: impl Iterator<Item = &'a Case> + Clone, with_skipped: bool) -> String {
    let tally: Tally = cases.clone().map(|case| case.verdict).collect();
    let seconds = cases.fold(0.0, |sum, case| sum + case.seconds);
    let skipped = if with_skipped { format!(" skipped=\"{}\"", tally.skipped) } else { String::new() };
    format!(
        "tests=\"{}\" failures=\"{}\" errors=\"{}\"{skipped} time=\"{seconds:.3}\"",
        tally.total(),
        tally.failed,
        tally.errors
    )
}

fn escape(text: &str) -> String {
    printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn attribute(text: &str) -> String {
    escape(text).replace('"', "&quot;").replace('\n', "&#10;").replace('\t', "&#9;")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_users_text_can_end_no_attribute_and_begin_no_element() {
        assert_eq!(attribute("a\"><b>&\n\u{1b}"), r"a&quot;&gt;&lt;b&gt;&amp;&#10;\u{1b}");
    }

    #[test]
    fn a_missed_gate_is_a_failed_case_although_no_run_failed() {
        let mut summary = Summary::default();
        summary.results.missed_gate = Some("1 skip, and --deny-skips is set".to_owned());
        let xml = junit(&summary, &Explainer::default(), &[]);
        assert!(xml.contains(r#"<testsuites name="runthrough" tests="1" failures="1" errors="0""#), "{xml}");
        assert!(xml.contains(r#"<failure message="1 skip, and --deny-skips is set">"#), "{xml}");
    }
}
