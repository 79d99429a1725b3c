//! Each invariant, and each assertion on logs or never put to the test, with the conversations that broke it;
//! and the lints that were allowed.

use leptos::prelude::*;
use runthrough_results::{RuleCount, Verdict};

use crate::detail::finding;
use crate::widgets::{chip, code, count, fold, list, note, section, verdict_badge};
use crate::{Scene, run_anchor};

pub fn rules(scene: &Scene) -> AnyView {
    let mut all: Vec<_> =
        scene.results.rules.iter().filter(|rule| rule.is_invariant || rule.logs > 1 || rule.is_idle()).collect();
    all.sort_by_key(|rule| std::cmp::Reverse((rule.broken_by.len(), rule.errors)));
    let rules = (!all.is_empty())
        .then(|| section("Rules", vec![list("cards rules", all.into_iter().map(|rule| card(scene, rule)))]));
    (rules, allowed(scene)).into_any()
}

fn allowed(scene: &Scene) -> Option<AnyView> {
    let all = scene.results.packs.iter().flat_map(|pack| pack.allowed.iter().map(move |allowance| (pack, allowance)));
    let cards = all.map(|(pack, allowance)| {
        let mut heading = vec![code(allowance.code.as_str())];
        heading.extend(scene.has_several_packs().then(|| chip(&pack.name)));
        finding(heading, allowance.at.as_ref(), note(&allowance.reason))
    });
    let cards: Vec<_> = cards.collect();
    (!cards.is_empty()).then(|| section("Allowed", vec![list("cards allowed", cards.into_iter())]))
}

fn card(scene: &Scene, rule: &RuleCount) -> AnyView {
    let verdict = match rule {
        _ if !rule.broken_by.is_empty() => Verdict::Failed,
        _ if rule.errors > 0 => Verdict::Error,
        _ if rule.untested + rule.skipped == rule.runs => Verdict::Skipped,
        _ => Verdict::Passed,
    };
    let mut heading = vec![verdict_badge(verdict), view! { <strong>{rule.name.as_str()}</strong> }.into_any()];
    heading.extend(scene.has_several_packs().then(|| chip(&rule.pack)));
    let link = |id: &String| match cfg!(feature = "ssr") {
        true => view! { <a href=format!("#{}", run_anchor(id))>{id.as_str()}</a> }.into_any(),
        false => note(id),
    };
    let broken = (!rule.broken_by.is_empty()).then(|| {
        fold(
            format!("Broken by {}", count(rule.broken_by.len(), "run")),
            false,
            list("", rule.broken_by.iter().map(link)),
        )
    });
    finding(heading, rule.at.as_ref(), view! { {note(rule.describe())}{broken} }.into_any())
}
