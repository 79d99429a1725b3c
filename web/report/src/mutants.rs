//! The faults that were planted, those that the suite missed first.

use leptos::prelude::*;
use runthrough_results::{Mutant, MutantStatus, Mutants};

use crate::coverage::meter;
use crate::detail::{excerpt, finding, prose};
use crate::widgets::{badge, chip, code, count, facts, fold, list, note, preformatted, section};

/// Each status with its colour, symbol and name, in the order shown.
const STATUSES: [(MutantStatus, &str, &str, &str); 5] = [
    (MutantStatus::Missed, "failed", "✕", "missed"),
    (MutantStatus::NotReached, "error", "!", "not reached"),
    (MutantStatus::Inconclusive, "skipped", "?", "inconclusive"),
    (MutantStatus::Waived, "skipped", "–", "waived"),
    (MutantStatus::Caught, "passed", "✓", "caught"),
];

/// The mutation score, and each mutant with the assertion that would catch it. `more` adds to a mutant's card.
pub fn mutants(mutants: &Mutants, more: impl Fn(&Mutant) -> AnyView) -> AnyView {
    let tally = format!("{} caught, {} missed, {} not reached", mutants.caught, mutants.missed, mutants.not_reached);
    let score = mutants.score.map_or_else(
        || note("No fault could be judged, so there is no score."),
        |score| view! { <div class="meters">{meter("Mutation score", score, tally)}</div> }.into_any(),
    );
    let several_packs = mutants.mutants.windows(2).any(|pair| pair[0].pack != pair[1].pack);
    let groups = STATUSES.into_iter().filter_map(|(status, tone, symbol, name)| {
        let cards: Vec<_> = (mutants.mutants.iter().filter(|mutant| mutant.status == status))
            .map(|mutant| card(mutant, badge(tone, format!("{symbol} {name}")), several_packs, more(mutant)))
            .collect();
        let open = matches!(status, MutantStatus::Missed | MutantStatus::NotReached);
        let title = format!("{} {name}", count(cards.len(), "fault"));
        (!cards.is_empty()).then(|| fold(title, open, list("cards mutants", cards)))
    });
    section("Mutants", [score].into_iter().chain(groups).collect())
}

fn card(mutant: &Mutant, status: AnyView, name_pack: bool, more: AnyView) -> AnyView {
    let mut heading = vec![status, prose(&mutant.description)];
    heading.extend(name_pack.then(|| chip(&mutant.pack)));
    let caught = mutant.status == MutantStatus::Caught;
    let place = mutant.scenario.as_ref().map(|scenario| match mutant.suggestion_turn {
        _ if mutant.suggestion.is_none() => note(scenario),
        Some(turn) => note(format!("{scenario}, turn {turn}")),
        None => note(format!("{scenario}, among the closing assertions")),
    });
    let advice = facts([
        ("add", mutant.suggestion.as_deref().map(preformatted)),
        (if caught { "caught by" } else { "in" }, place),
        ("note", mutant.note.as_deref().map(prose)),
        ("id", (!caught).then(|| code(&mutant.id))),
    ]);
    let source = if caught { None } else { mutant.at.as_ref().map(excerpt) };
    finding(heading, mutant.at.as_ref(), view! { {source}{advice}{more} }.into_any())
}
