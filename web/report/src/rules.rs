//! Each invariant, and each assertion on logs or never put to the test, with how often it was broken;
//! and the lints that were allowed.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use leptos::prelude::*;
use runthrough_results::{Outline, Results, RuleCount, Verdict};

use crate::Scene;
use crate::detail::{finding, position};
use crate::place::{rule_filter, rule_name, run_anchor};
use crate::widgets::{bar, chip, code, count, fold, link, list, note, section, verdict_badge};

/// More rules that nothing broke than this are folded.
const UNFOLDED: usize = 3;

pub(crate) fn listed(results: &Results) -> impl Iterator<Item = &RuleCount> {
    results.rules.iter().filter(|rule| rule.is_invariant || rule.logs > 1 || rule.is_idle())
}

pub(crate) fn name_of(rule: &RuleCount) -> String {
    rule_name(&rule.name, rule.is_invariant, rule.at.as_ref())
}

/// How often a rule was broken in all, and the run and event of the first time.
struct Breaches<'a> {
    number: usize,
    first: (&'a Outline, usize),
}

/// By the pack and [`name_of`].
fn breaches(scene: &Scene) -> BTreeMap<(&str, String), Breaches<'_>> {
    let mut all = BTreeMap::new();
    for run in &scene.summary.runs {
        for fault in run.faults.iter().filter(|fault| fault.verdict == Verdict::Failed) {
            let Some(check) = &fault.check else { continue };
            let first = (run, fault.breaches.first().copied().unwrap_or(fault.event));
            // A fault does not say which sort of rule it broke, and no rule is listed under the other name.
            for name in std::collections::BTreeSet::from(
                [true, false].map(|sort| rule_name(check, sort, fault.detail.at.as_ref())),
            ) {
                let breaches = all.entry((run.key.pack.as_str(), name)).or_insert(Breaches { number: 0, first });
                breaches.number += fault.breaches.len().max(1);
                // As the list has it, `log:9` comes before `log:10`.
                if run.key.scenario.len() < breaches.first.0.key.scenario.len() {
                    breaches.first = first;
                }
            }
        }
    }
    all
}

pub fn rules(scene: &Scene) -> AnyView {
    let mut all: Vec<_> = listed(&scene.results).collect();
    if all.is_empty() {
        return ().into_any();
    }
    all.sort_by_key(|rule| Reverse((rule.broken_by.len(), rule.errors)));
    let breaches = breaches(scene);
    let lines = |rules: &[&RuleCount]| {
        list(
            "cards rules",
            rules.iter().map(|rule| line(scene, rule, breaches.get(&(rule.pack.as_str(), name_of(rule))))),
        )
    };
    let (red, others) = all.split_at(all.partition_point(|rule| verdict(rule).is_red()));
    if others.len() <= UNFOLDED {
        return section("Rules", vec![lines(&all)]);
    }
    let untested = others.iter().filter(|rule| verdict(rule) == Verdict::Skipped).count();
    let untested = if untested > 0 { format!("; {untested} of them never tested") } else { String::new() };
    let title = format!("{} that nothing broke{untested}", count(others.len(), "rule"));
    section(
        "Rules",
        (!red.is_empty()).then(|| lines(red)).into_iter().chain([fold(title, false, lines(others))]).collect(),
    )
}

fn verdict(rule: &RuleCount) -> Verdict {
    match rule {
        _ if !rule.broken_by.is_empty() => Verdict::Failed,
        _ if rule.errors > 0 => Verdict::Error,
        _ if rule.untested + rule.skipped == rule.runs => Verdict::Skipped,
        _ => Verdict::Passed,
    }
}

fn line(scene: &Scene, rule: &RuleCount, breaches: Option<&Breaches<'_>>) -> AnyView {
    let pack = scene.has_several_packs().then_some(rule.pack.as_str());
    let filter = rule_filter(&name_of(rule), pack);
    let links = breaches.filter(|_| !rule.broken_by.is_empty()).map(|Breaches { number, first: (run, event) }| {
        let all = if *number == 1 { "1 breach".to_owned() } else { format!("{number} breaches") };
        let first = format!("#{}?event={}&{filter}", run_anchor(&run.key.id()), event + 1);
        (link(format!("#?{filter}"), all), link(first, "Open one"))
    });
    view! {
        <div class=format!("rule {}", verdict(rule).as_str())>
            <span class="heading">{verdict_badge(verdict(rule))}<strong>{rule.name.as_str()}</strong>{pack.map(chip)}</span>
            {bar(rule.broken_by.len() as f64 * 100.0 / f64::from(rule.runs.max(1)))}
            {note(rule.describe())}
            <span class="heading">{links}{rule.at.as_ref().map(position)}</span>
        </div>
    }
    .into_any()
}

pub fn allowed(scene: &Scene) -> AnyView {
    let all = scene.results.packs.iter().flat_map(|pack| pack.allowed.iter().map(move |allowance| (pack, allowance)));
    let cards = all.map(|(pack, allowance)| {
        let mut heading = vec![code(allowance.code.as_str()), note(&allowance.reason)];
        heading.extend(scene.has_several_packs().then(|| chip(&pack.name)));
        finding(heading, allowance.at.as_ref(), ().into_any())
    });
    let cards: Vec<_> = cards.collect();
    let about = || note("These lints would have failed the suite. Its author gave a reason for each.");
    (!cards.is_empty()).then(|| section("Allowed", vec![about(), list("cards allowed", cards)])).into_any()
}
