//! The faults that a suite missed, for a terminal and as Markdown.

use runthrough_results::{Mutant, MutantStatus, Mutants};

use super::explain::labelled;
use super::markdown::{code_block, escape, section};
use super::{Explainer, Style, percentage};

/// `mutation score 75%: 3 caught, 1 missed, 0 not reached, 0 inconclusive`.
pub fn mutants_line(mutants: &Mutants) -> String {
    let Mutants { caught, missed, not_reached, inconclusive, waived, .. } = mutants;
    let score =
        mutants.score.map_or("no mutation score".to_owned(), |score| format!("mutation score {}", percentage(score)));
    let waived = if *waived > 0 { format!(", {waived} waived") } else { String::new() };
    format!("{score}: {caught} caught, {missed} missed, {not_reached} not reached, {inconclusive} inconclusive{waived}")
}

fn with_status(mutants: &Mutants, status: MutantStatus) -> impl Iterator<Item = &Mutant> {
    mutants.mutants.iter().filter(move |mutant| mutant.status == status)
}

fn block(mutant: &Mutant, word: &str, style: Style, explainer: &Explainer) -> String {
    let mut text = format!("{} {}\n", (explainer.paint)(style, word), crate::indented(&mutant.description));
    text.extend(mutant.at.iter().map(|at| explainer.snippet(explainer.folder(&mutant.pack), at, style)));
    let place = mutant.scenario.as_ref().map(|scenario| match (&mutant.suggestion, mutant.suggestion_turn) {
        (None, _) => scenario.clone(),
        (_, Some(turn)) => format!("{scenario}, turn {turn}"),
        (_, None) => format!("{scenario}, among the closing assertions"),
    });
    let item = mutant.suggestion.as_ref().map(|assertion| format!("- {assertion}"));
    let lines = [("add", item), ("in", place), ("note", mutant.note.clone()), ("id", Some(mutant.id.clone()))];
    text.extend(lines.into_iter().filter_map(|(label, value)| Some(labelled(label, &value?))));
    text
}

/// A block for each fault that was missed or not reached and, if `with_inconclusive`, for those too.
pub fn mutants_text(mutants: &Mutants, with_inconclusive: bool, explainer: &Explainer) -> String {
    let kinds = [
        (MutantStatus::Inconclusive, "INCONCLUSIVE", Style::Frame),
        (MutantStatus::NotReached, "NOT REACHED", Style::Doubtful),
        (MutantStatus::Missed, "MISSED", Style::Bad),
    ];
    let blocks = kinds.into_iter().skip(usize::from(!with_inconclusive)).flat_map(|(status, word, style)| {
        with_status(mutants, status).map(move |mutant| block(mutant, word, style, explainer) + "\n")
    });
    blocks.collect()
}

pub fn mutants_markdown(mutants: &Mutants, explainer: &Explainer) -> String {
    let mut text = format!("# Runthrough mutants\n\n**{}**\n", mutants_line(mutants));
    for (status, title) in [(MutantStatus::Missed, "Missed"), (MutantStatus::NotReached, "Not reached")] {
        let show = |mutant| code_block(&block(mutant, &title.to_uppercase(), Style::Bad, explainer)) + "\n";
        section(&mut text, title, "", with_status(mutants, status).map(show));
    }
    for (status, title) in [(MutantStatus::Inconclusive, "Inconclusive"), (MutantStatus::Waived, "Waived")] {
        let row = |mutant: &Mutant| {
            let cells = [&mutant.pack, &mutant.description, mutant.note.as_deref().unwrap_or_default()];
            format!("| {} |\n", cells.map(escape).join(" | "))
        };
        section(&mut text, title, "| Pack | Fault | Why |\n|---|---|---|\n", with_status(mutants, status).map(row));
    }
    text
}
