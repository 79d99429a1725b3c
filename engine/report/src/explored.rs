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

/// It ends with the rule to paste, if one would make it a finding.
pub fn question_text(pack: &str, question: &Finding, explainer: &Explainer) -> String {
    let at = question.detail.at.as_ref().map(|at| format!("{}:{}", at.file, at.line));
    let folder = explainer.folder(pack);
    let parts = [
        ("tool", at.map(|at| runthrough_lang::files::join(folder, &at))),
        ("error", question.detail.message.clone()),
        ("change", question.detail.actual.clone()),
        ("witness", Some(question.witness.join("\n"))),
        ("if wrong", question.rule.as_ref().map(|rule| format!("add this to the pack's `invariants`:\n{rule}"))),
    ];
    let lines = parts.into_iter().filter_map(|(label, text)| Some(labelled(label, &text?)));
    format!("ASK  {}: {}\n{}", crate::indented(pack), crate::indented(&question.headline()), String::from_iter(lines))
}

pub fn exploration_markdown(exploration: &Exploration, explainer: &Explainer) -> String {
    let mut text = "# Runthrough exploration\n".to_owned();
    let item = |line: String| format!("- {}\n", escape(&line));
    for explored in &exploration.packs {
        text += &format!("\n**{}**\n", escape(&explored.headline()));
        let block = |finding| code_block(&finding_text(&explored.pack, finding, explainer)) + "\n";
        section(&mut text, "Findings", "", explored.findings.iter().map(block));
        let block = |question| code_block(&question_text(&explored.pack, question, explainer)) + "\n";
        section(&mut text, "Questions", "", explored.questions.iter().map(block));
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
        let verdict = if explored.is_clear() { Verdict::Passed } else { Verdict::Error };
        let detail = Detail { message: explored.unproven.clone(), ..Detail::default() };
        let clear = explored.findings.is_empty().then(|| case(explored, "explore".to_owned(), verdict, detail));
        summary.results.checks.extend(clear);
    }
    crate::junit(&summary, explainer, &[])
}
