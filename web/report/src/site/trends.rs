//! Verdicts, coverage and each rule's breach rate, as a column for each entry.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use leptos::prelude::*;
use runthrough_results::{RuleRate, SiteEntry, Verdict};

use super::address;
use crate::place::rule_filter;
use crate::widgets::{chip, link, list, note, percent, section, verdict_badge};

/// The charts show this many of the latest entries.
const COLUMNS: usize = 60;

fn latest(entries: &[SiteEntry]) -> &[SiteEntry] {
    &entries[entries.len().saturating_sub(COLUMNS)..]
}

/// `parts` are tones with their percentages of the chart's height, from the bottom up.
fn column(address: String, label: String, parts: &[(&'static str, f64)]) -> AnyView {
    let parts = parts.iter().filter(|(_, height)| *height > 0.0);
    let parts: Vec<_> =
        parts.map(|(tone, height)| view! { <span class=*tone style=format!("height:{height:.1}%")></span> }).collect();
    let title = label.clone();
    view! { <a href=address aria-label=label title=title>{parts}</a> }.into_any()
}

fn chart(columns: impl Iterator<Item = AnyView>) -> AnyView {
    view! { <div class="chart">{columns.collect_view()}</div> }.into_any()
}

fn figure(title: &'static str, now: String, entries: &[SiteEntry], chart: AnyView) -> AnyView {
    let ends = [entries.first(), entries.last().filter(|_| entries.len() > 1)]
        .map(|entry| entry.map(|entry| note(&entry.label)));
    view! { <div class="trend"><div class="heading"><h3>{title}</h3>{note(now)}</div>{chart}<div class="axis">{ends}</div></div> }.into_any()
}

pub(super) fn trends(entries: &[SiteEntry]) -> AnyView {
    let entries = latest(entries);
    let total = |entry: &SiteEntry| entry.passed + entry.failed + entry.errors + entry.skipped;
    let most = entries.iter().map(total).max().unwrap_or(0).max(1);
    let verdicts = entries.iter().map(|entry| {
        let parts =
            [("failed", entry.failed), ("error", entry.errors), ("passed", entry.passed), ("skipped", entry.skipped)];
        let parts = parts.map(|(tone, number)| (tone, number as f64 * 100.0 / most as f64));
        column(address(entry), format!("{}: {}", entry.label, entry.headline), &parts)
    });
    let verdicts =
        figure("Verdicts", format!("of up to {most} tests; failures at the bottom"), entries, chart(verdicts));
    let coverage = entries.iter().rev().find_map(|entry| entry.coverage).map(|now| {
        let columns = entries.iter().map(|entry| {
            let label = format!("{}: {}", entry.label, entry.coverage.map_or("not measured".to_owned(), percent));
            column(address(entry), label, &[("covered", entry.coverage.unwrap_or(0.0))])
        });
        figure("Coverage", format!("{} of the transitions and branches", percent(now)), entries, chart(columns))
    });
    view! { <div class="trends">{verdicts}{coverage}</div> }.into_any()
}

fn share(rate: &RuleRate) -> f64 {
    rate.broken as f64 * 100.0 / rate.checked.max(1) as f64
}

pub(super) fn rule_rates(entries: &[SiteEntry]) -> Option<AnyView> {
    let mut rules = BTreeMap::<_, Vec<Option<&RuleRate>>>::new();
    for (index, entry) in entries.iter().enumerate() {
        for rate in &entry.rules {
            rules.entry((&rate.pack, &rate.name)).or_insert_with(|| vec![None; entries.len()])[index] = Some(rate);
        }
    }
    let names_packs = rules.keys().map(|(pack, _)| pack).collect::<BTreeSet<_>>().len() > 1;
    let mut rules = Vec::from_iter(rules);
    rules.sort_by_key(|(_, rates)| Reverse(rates[entries.len() - 1].map(|rate| rate.broken)));
    let lines: Vec<_> = rules
        .iter()
        .map(|((pack, name), rates)| rule_line(entries, names_packs.then_some(pack.as_str()), name, rates))
        .collect();
    (!lines.is_empty()).then(|| section("Rules", vec![list("cards rules", lines)]))
}

/// `rates` has one for each entry that has the rule.
fn rule_line(entries: &[SiteEntry], pack: Option<&str>, name: &str, rates: &[Option<&RuleRate>]) -> AnyView {
    let all: Vec<_> = entries.iter().zip(rates.iter().copied()).collect();
    let breaches = |entry, rate: &RuleRate| format!("{}#?{}", address(entry), rule_filter(&rate.filter, pack));
    let words = |rate: &RuleRate| format!("broken in {} of {} ({})", rate.broken, rate.checked, percent(share(rate)));
    let highest = rates.iter().flatten().map(|rate| share(rate)).fold(f64::MIN_POSITIVE, f64::max);
    let columns = all[all.len() - latest(entries).len()..].iter().map(|(entry, rate)| match rate {
        Some(rate) => column(
            breaches(entry, rate),
            format!("{}: {}", entry.label, words(rate)),
            &[("failed", share(rate) * 100.0 / highest)],
        ),
        None => view! { <span></span> }.into_any(),
    });
    let is_broken = |(_, rate): &&(_, Option<&RuleRate>)| rate.is_some_and(|rate| rate.broken > 0);
    let since = all.iter().rev().take_while(is_broken).last().map(|(entry, _)| ("since", entry));
    let when = since.or_else(|| all.iter().rfind(is_broken).map(|(entry, _)| ("last broken in", entry)));
    let when =
        when.map(|(word, entry)| view! { <span class="note">{word}" "{link(address(entry), &entry.label)}</span> });
    let (verdict, now) = match all[all.len() - 1] {
        (entry, Some(rate)) if rate.broken > 0 => (Verdict::Failed, link(breaches(entry, rate), words(rate))),
        (_, Some(rate)) if rate.checked > 0 => (Verdict::Passed, note(words(rate))),
        _ => (Verdict::Skipped, note("not checked in the latest entry")),
    };
    view! {
        <div class="rule">
            <span class="heading">{verdict_badge(verdict)}<strong>{name}</strong>{pack.map(chip)}</span>
            {chart(columns)}
            <div>{now}</div>
            <div>{when}</div>
        </div>
    }
    .into_any()
}
