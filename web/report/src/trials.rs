//! How repeated runs of a scenario went together.

use leptos::prelude::*;
use runthrough_results::{Trials, Verdict};

use crate::detail::finding;
use crate::scene::Scene;
use crate::widgets::{chip, facts, list, path_text, percent, preformatted, section, verdict_badge};

/// pass^k is shown up to this k.
const LARGEST_K: usize = 10;

/// The pass rate, pass^k and distinct paths of each scenario that ran more than once.
pub fn trials(scene: &Scene) -> AnyView {
    let mut all: Vec<_> = scene.results.trials.iter().collect();
    if all.is_empty() {
        return ().into_any();
    }
    all.sort_by_key(|trials| trials.met);
    let means = scene.results.mean_pass_rates().into_iter().map(crate::widgets::note);
    section("Trials", means.chain([list("cards", all.into_iter().map(|trials| card(scene, trials)))]).collect())
}

fn card(scene: &Scene, trials: &Trials) -> AnyView {
    let name = view! { <strong>{trials.scenario.as_str()}</strong> }.into_any();
    let mut heading = vec![verdict_badge(if trials.met { Verdict::Passed } else { Verdict::Failed }), name];
    heading.extend(scene.has_several_packs().then(|| chip(&trials.pack)));
    heading.extend([chip(&trials.provider), chip(trials.source.as_str())]);
    let rate = format!("{} of {}; {} needed", trials.passed, trials.trials, percent(trials.threshold * 100.0));
    let chances = (1..=LARGEST_K).zip(&trials.pass_hat_k).map(|(k, chance)| format!("k={k}: {chance:.2}"));
    let paths: Vec<_> = trials.paths.iter().map(|path| format!("{}× {}", path.count, path_text(&path.path))).collect();
    let body = facts([
        ("passed", Some(preformatted(&rate))),
        ("pass^k", Some(preformatted(&chances.collect::<Vec<_>>().join("   ")))),
        ("paths", trials.paths.iter().any(|path| !path.path.is_empty()).then(|| preformatted(&paths.join("\n")))),
    ]);
    finding(heading, None, body.into_any())
}
