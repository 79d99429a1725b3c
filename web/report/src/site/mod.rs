//! A site over many results: its way in, and what its pages share. The command keeps the files.

mod scenarios;
mod trends;

use leptos::prelude::*;
use runthrough_results::{Covered, RuleCount, RuleRate, SiteEntry, Summary};

pub use self::scenarios::{Standing, Standings, standing};
use crate::document::{Assets, data, document, render};
use crate::summary::{banner, verdict_of};
use crate::widgets::{code, count, link, list, note, section, verdict_badge};
use crate::{assets, rules};

pub const ASSETS: &str = "assets";
pub const ENTRIES: &str = "entries";
pub const PAGE: &str = "index.html";
/// In an entry's folder: a script that hands its runs to the comparison, as a page on disk can fetch nothing else.
pub const RUNS: &str = "runs.js";
const SHORT_COMMIT: usize = 10;

/// The name of their folder, which changes when they do, and each one's name and text.
pub fn shared_files() -> (String, [(&'static str, String); 3]) {
    let files =
        [("style.css", assets::style()), ("report.js", assets::report_script()), ("site.js", assets::site_script())];
    let all: String = files.iter().map(|(_, text)| text.as_str()).collect();
    (format!("{:016x}", xxhash_rust::xxh3::xxh3_64(all.as_bytes())), files)
}

/// What stands before and after the JSON of an entry's runs, each followed by a comma, in [`RUNS`].
pub const AROUND_RUNS: [&str; 2] =
    ["document.currentScript.dispatchEvent(new CustomEvent(\"runs\",{detail:[\n", "]}));\n"];

/// Its label is its number, and it has no commit and no link.
pub fn entry_of(summary: &Summary, number: u64) -> SiteEntry {
    let (tally, (verdict, headline), results) = (summary.tally(), verdict_of(summary), &summary.results);
    let measured = results.packs.iter().filter_map(|pack| pack.coverage.as_ref());
    let ways = measured.flat_map(|coverage| [&coverage.transitions, &coverage.branches]);
    let (covered, total) = ways.fold((0, 0), |(covered, total), part| (covered + part.covered, total + part.total));
    SiteEntry {
        label: format!("#{number}"),
        passed: tally.passed,
        failed: tally.failed,
        errors: tally.errors,
        skipped: tally.skipped,
        number,
        verdict,
        headline,
        subject: crate::page::subject(results),
        commit: None,
        link: None,
        coverage: Covered { covered, total, missed: Vec::new() }.percent(),
        rules: rules::listed(results).map(rate).collect(),
        assets: shared_files().0,
    }
}

fn rate(rule: &RuleCount) -> RuleRate {
    let written = rule
        .at
        .as_ref()
        .filter(|_| !rule.is_invariant)
        .map(|at| format!("{} ({})", at.excerpt.trim().trim_start_matches("- "), at.file));
    RuleRate {
        pack: rule.pack.clone(),
        name: written.unwrap_or_else(|| rule.name.clone()),
        filter: rules::name_of(rule),
        broken: rule.broken_by.len(),
        checked: rule.runs.saturating_sub(rule.errors + rule.skipped) as usize,
    }
}

fn shared(root: &str, folder: &str, script: &str) -> Assets {
    Assets::Shared {
        style: format!("{root}{ASSETS}/{folder}/style.css"),
        script: format!("{root}{ASSETS}/{folder}/{script}"),
    }
}

pub(crate) fn entry_assets(entry: &SiteEntry) -> Assets {
    shared("../../", &entry.assets, "report.js")
}

/// For the head of the entry's own page.
pub(crate) fn entry_links(entry: &SiteEntry) -> AnyView {
    let links = [link("results.json".to_owned(), "results.json"), link(format!("../../{PAGE}"), "History")];
    view! { <nav class="heading" aria-label="Site"><strong>{entry.label.as_str()}</strong>{origin(entry)}{links}</nav> }
        .into_any()
}

/// Whether a link is safe to follow.
pub fn is_web_address(address: &str) -> bool {
    address.starts_with("https://") || address.starts_with("http://")
}

fn origin(entry: &SiteEntry) -> AnyView {
    let commit = entry.commit.as_ref().map(|commit| code(commit.chars().take(SHORT_COMMIT).collect::<String>()));
    (commit, entry.link.clone().filter(|address| is_web_address(address)).map(|address| link(address, "CI run")))
        .into_any()
}

fn address(entry: &SiteEntry) -> String {
    format!("{ENTRIES}/{}/{PAGE}", entry.number)
}

/// The text of the site's `index.html`. `standings` has those of each entry. There is at least one.
pub fn index_html(entries: &[SiteEntry], standings: &[Standings]) -> String {
    let latest = entries.last().expect("a site has an entry");
    let kept = if entries.len() == 1 {
        "the only entry".to_owned()
    } else {
        format!("the latest of {} entries", entries.len())
    };
    let body = view! {
        <main class="report page">
            <header>
                <h1>{latest.subject.as_str()}</h1><p class="brand">"Runthrough history"</p>
                <nav class="heading" aria-label="Site">{origin(latest)}{link(address(latest), "Open the latest report")}</nav>
            </header>
            {banner(latest.verdict, latest.headline.clone(), format!("{}, {kept}", latest.label))}
            {trends::trends(entries)}
            {trends::rule_rates(entries)}
            {section("Scenarios", vec![view! { <scenario-history></scenario-history> }.into_any()])}
            {(entries.len() > 1).then(|| section("Compare", vec![view! { <entry-comparison></entry-comparison> }.into_any()]))}
            {section("Entries", vec![list("cards entries", (0..entries.len()).rev().map(|index| entry_line(entries, index)))])}
        </main>
    };
    let title = format!("History: {} · {} · Runthrough", latest.headline, latest.subject);
    let (before, after) = document(&title, shared("", &latest.assets, "site.js"));
    format!("{before}{}\n{}{after}", render(body.into_any()), data("history", &scenarios::history(entries, standings)))
}

fn entry_line(entries: &[SiteEntry], index: usize) -> AnyView {
    let entry = &entries[index];
    let changes = entries[..index]
        .last()
        .map(|before| link(format!("#?old={}&new={}", before.number, entry.number), "What changed"));
    let size = count(entry.passed + entry.failed + entry.errors + entry.skipped, "test");
    view! {
        <div class="heading">
            {verdict_badge(entry.verdict)}
            <strong>{link(address(entry), &entry.label)}</strong>
            {note(format!("{size}: {}", entry.headline))}
            <span class="heading aside-links">{origin(entry)}{changes}</span>
        </div>
    }
    .into_any()
}
