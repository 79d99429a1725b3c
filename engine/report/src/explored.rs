//! What a search found, for a terminal, as Markdown and as JUnit.

use runthrough_results::{Check, Detail, Exploration, Explored, Finding, Summary, Verdict};

use crate::Explainer;
use crate::explain::{labelled, path_text};
use crate::markdown::{code_block, escape, section};

/// It is told as a failing run is.
pub fn finding_text(pack: &str, finding: &Finding, explainer: &Explainer) -> String {
    let path = finding.run.as_ref().and_then(|run| path_text(run.faults().first()?));
    let told =
        explainer.block(Verdict::Failed, &format!("{pack}: {}", finding.headline()), pack, &finding.detail, path);
    told + labelled("witness", &finding.witness.join("\n")).as_str()
}

pub fn exploration_markdown(exploration: &Exploration, explainer: &Explainer) -> String {
    let mut text = "# Runthrough exploration\n".to_owned();
    let item = |line: String| format!("- {}\n", escape(&line));
    for explored in &exploration.packs {
        text += &format!("\n**{}**\n", escape(&explored.headline()));
        let block = |finding| code_block(&finding_text(&explored.pack, finding, explainer)) + "\n";
        section(&mut text, "Findings", "", explored.findings.iter().map(block));
        section(&mut text, "What it does not show", "", explored.notes().into_iter().map(item));
        section(&mut text, "Values tried", "", explored.value_lines().into_iter().map(item));
    }
    text
}

/// A failing case for each finding, or one that passes for a pack with none.
pub fn exploration_junit(exploration: &Exploration, missed_gate: Option<String>, explainer: &Explainer) -> String {
    let case = |explored: &Explored, name: String, verdict, detail| Check {
        pack: explored.pack.clone(),
        name,
        verdict,
        call: String::new(),
        detail,
        result: Default::default(),
        absent_keys: Vec::new(),
        allowed: Vec::new(),
    };
    let mut summary = Summary::default();
    summary.results.missed_gate = missed_gate;
    for explored in &exploration.packs {
        for finding in &explored.findings {
            let detail = Detail {
                message: Some(finding.headline()),
                hint: Some(finding.witness.join("\n")),
                ..finding.detail.clone()
            };
            summary.results.checks.push(case(explored, format!("explore {}", finding.name), Verdict::Failed, detail));
        }
        let clear = explored
            .findings
            .is_empty()
            .then(|| case(explored, "explore".to_owned(), Verdict::Passed, Detail::default()));
        summary.results.checks.extend(clear);
    }
    crate::junit(&summary, explainer, &[])
}
