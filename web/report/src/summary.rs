//! The top of a report: the counts and the service checks.

use leptos::prelude::*;
use runthrough_results::{Source, Summary, Tally, Verdict};

use crate::detail::{explanation, finding};
use crate::scene::{Scene, worst_first};
use crate::widgets::{chip, code, count, fold, list, section, verdict_badge, verdict_symbol};

/// The verdict of the whole, the counts, and where the passes came from.
pub fn summary(summary: &Summary) -> AnyView {
    let tally = summary.tally();
    let tolerated = summary.runs.iter().filter(|run| summary.tolerates(run)).count();
    let (verdict, headline) = headline(summary, tally, tolerated);
    let mut facts = vec![count(summary.runs.len(), "run")];
    if !summary.results.checks.is_empty() {
        facts.push(count(summary.results.checks.len(), "service check"));
    }
    facts.extend(passes_by_source(summary));
    if tolerated > 0 {
        facts.push(format!("{} within the pass rate", count(tolerated, "failed trial")));
    }
    facts.extend(summary.results.shard.as_ref().map(|shard| format!("shard {} of {}", shard.index, shard.count)));
    banner(verdict, headline, facts.join(" · "))
}

pub(crate) fn banner(verdict: Verdict, headline: String, facts: String) -> AnyView {
    view! {
        <div class=format!("summary {}", verdict.as_str())>
            <span class="summary-symbol" aria-hidden="true">{verdict_symbol(verdict)}</span>
            <div>
                <p class="summary-headline">{headline}</p>
                <p class="note">{facts}</p>
            </div>
        </div>
    }
    .into_any()
}

/// The verdict of the whole, and its words.
#[cfg(feature = "ssr")]
pub(crate) fn verdict_of(summary: &Summary) -> (Verdict, String) {
    headline(summary, summary.tally(), summary.runs.iter().filter(|run| summary.tolerates(run)).count())
}

fn headline(summary: &Summary, tally: Tally, tolerated: usize) -> (Verdict, String) {
    if tally.failed > tolerated {
        (Verdict::Failed, tally.to_string())
    } else if let Some(gate) = &summary.results.missed_gate {
        (Verdict::Failed, format!("{tally}; but {gate}"))
    } else if tally.errors + tally.pack_errors > 0 {
        (Verdict::Error, tally.to_string())
    } else if summary.results.trials.iter().any(|trials| !trials.met && trials.passed > 0) {
        (Verdict::Failed, format!("{tally}; a pass rate was missed"))
    } else if tally.passed == 0 {
        (Verdict::Error, format!("Nothing ran: {tally}"))
    } else {
        (Verdict::Passed, tally.to_string())
    }
}

fn passes_by_source(summary: &Summary) -> Option<String> {
    let counts = [Source::Scripted, Source::Replayed, Source::Live].into_iter().filter_map(|source| {
        let passes =
            summary.runs.iter().filter(|run| run.key.source == source && run.verdict == Verdict::Passed).count();
        (passes > 0).then(|| format!("{passes} {}", source.as_str()))
    });
    let counts: Vec<_> = counts.collect();
    (!counts.is_empty()).then(|| format!("passes: {}", counts.join(", ")))
}

/// The service checks: those that did not pass in full, the rest folded.
pub fn checks(scene: &Scene) -> AnyView {
    let mut checks: Vec<_> = scene.results.checks.iter().collect();
    if checks.is_empty() {
        return ().into_any();
    }
    checks.sort_by_key(|check| worst_first(check.verdict));
    let (others, passed) = checks.split_at(checks.partition_point(|check| check.verdict != Verdict::Passed));
    let cards = |checks: &[&runthrough_results::Check]| {
        let cards = checks.iter().map(|check| {
            let name = view! { <strong>{check.name.as_str()}</strong> }.into_any();
            let mut heading = vec![verdict_badge(check.verdict), name, code(&check.call)];
            heading.extend(scene.has_several_packs().then(|| chip(&check.pack)));
            finding(heading, check.detail.at.as_ref(), explanation(&check.detail))
        });
        list("cards checks", cards)
    };
    let others = (!others.is_empty()).then(|| cards(others));
    let passed =
        (!passed.is_empty()).then(|| fold(format!("✓ {} passed", count(passed.len(), "check")), false, cards(passed)));
    section("Service checks", others.into_iter().chain(passed).collect())
}
