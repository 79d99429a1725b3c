//! The views as files: `report.html`, and a graph on its own.

use std::collections::BTreeSet;
use std::io::{self, Write};

use leptos::prelude::*;
use runthrough_results::{
    Coverage, Diff, Exploration, Explored, Graph, InMemory, Mutants, Results, SiteEntry, StoredRuns, json,
};

use crate::assets::{GRAPH_STYLE, THEME, report_script};
use crate::document::{Assets, data, document, render};
use crate::graph::{Layout, Marks, TOO_LARGE, drawing};
use crate::packing::Packer;
use crate::scene::worst_first;
use crate::trace::shared_text;
use crate::widgets::{count, fold, link, section};
use crate::{Scene, allowed, checks, coverage, diagnostics, rules, run_anchor, site, summary, trace, trials};

/// What a report may show beside the results.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras<'a> {
    pub mutants: Option<&'a Mutants>,
    pub diff: Option<&'a Diff>,
    /// The runs are then the witnesses of its findings.
    pub exploration: Option<&'a Exploration>,
    /// The page is that of this entry of a site, and shares the site's assets.
    pub entry: Option<&'a SiteEntry>,
}

/// The text of `report.html`: one file that makes no request.
pub fn report_html(results: &Results, extras: Extras<'_>) -> String {
    let mut page = Vec::new();
    write_report(&mut page, &InMemory::new(results), extras).expect("it all is in memory");
    String::from_utf8(page).expect("the page is UTF-8")
}

/// Writes `report.html`, holding one run at a time.
pub fn write_report(out: &mut dyn Write, stored: &dyn StoredRuns, extras: Extras<'_>) -> io::Result<()> {
    let scene = Scene::of_summary(stored.summary());
    let assets = extras.entry.map_or_else(|| Assets::Own(report_script()), site::entry_assets);
    let (before, after) = document(&title(&scene, extras), assets);
    writeln!(out, "{before}{}", render(overview(&scene, extras)))?;

    let outlines = &scene.summary.runs;
    let mut order: Vec<usize> = (0..outlines.len()).collect();
    order.sort_by_key(|index| worst_first(outlines[*index].verdict));
    let (mut packer, mut rows) = (Packer::new(out), Vec::new());
    for index in order {
        let run = stored.run(index).map_err(io::Error::other)?;
        packer.add(run_anchor(&run.id()), &render(trace(&scene, &run)))?;
        rows.push(crate::row::row(&run).into());
    }
    packer.finish()?;
    write!(out, "{}{after}", data("listing", &scene.listing_of(&rows, &BTreeSet::new())))
}

pub(crate) fn subject(results: &Results) -> String {
    let names: Vec<_> = results.packs.iter().map(|pack| pack.name.as_str()).collect();
    if (1..=4).contains(&names.len()) { names.join(", ") } else { format!("{} packs", names.len()) }
}

fn title(scene: &Scene, extras: Extras<'_>) -> String {
    let outcome = match extras.exploration {
        Some(Exploration { packs, .. }) => match packs.iter().map(|pack| pack.findings.len()).sum() {
            0 if packs.iter().all(Explored::is_clear) => "Exploration: nothing found".to_owned(),
            0 => "Exploration: nothing shown".to_owned(),
            findings => format!("Exploration: {}", count(findings, "finding")),
        },
        None => scene.summary.tally().to_string(),
    };
    let label = extras.entry.map(|entry| format!("{}: ", entry.label)).unwrap_or_default();
    format!("{label}{outcome} · {} · Runthrough", subject(&scene.results))
}

fn overview(scene: &Scene, extras: Extras<'_>) -> AnyView {
    let results = &scene.results;
    let warnings = results.pack_diagnostics();
    let warnings = (!warnings.is_empty()).then(|| section("Warnings", vec![diagnostics(&warnings)]));
    let runs = |title| section(title, vec![view! { <run-list></run-list> }.into_any()]);
    let (brand, parts) = match extras.exploration {
        Some(exploration) => {
            let witnesses = (!scene.summary.runs.is_empty()).then(|| runs("Witnesses"));
            ("Runthrough exploration", exploration.packs.iter().map(search).chain(witnesses).chain(warnings).collect())
        }
        None => {
            let mut parts = vec![summary(&scene.summary)];
            // An error of the suite is why the report is red, so it does not wait below the runs.
            let (errors, warnings) =
                if results.pack_errors().next().is_some() { (warnings, None) } else { (None, warnings) };
            parts.extend(errors);
            parts.extend(extras.diff.map(|diff| crate::diff(scene, diff)));
            parts.extend(extras.mutants.map(|mutants| crate::mutants(mutants, |_| ().into_any())));
            parts.extend([rules(scene), checks(scene), runs("Runs"), trials(scene), coverage(scene), allowed(scene)]);
            parts.extend(warnings);
            ("Runthrough report", parts)
        }
    };
    let files = results.store_files.iter().map(|(id, content)| shared_text(id, &json::compact(&content.to_value())));
    view! {
        <main>
            <div class="report page overview">
                <header><h1>{subject(results)}</h1><p class="brand">{brand}</p>{extras.entry.map(site::entry_links)}</header>
                {parts}
                {prompts(results)}
                <div hidden=true>{files.collect_view()}</div>
            </div>
            <div class="report screen" hidden=true><run-pager></run-pager><div class="stage"></div></div>
        </main>
    }
    .into_any()
}

fn search(explored: &Explored) -> AnyView {
    crate::explored(explored, |index| {
        let run = explored.findings[index].run.as_ref();
        run.map(|run| link(format!("#{}", run_anchor(&run.id())), "Open the witness")).into_any()
    })
}

fn prompts(results: &Results) -> Option<AnyView> {
    let texts = results.texts.iter().map(|(id, text)| {
        let opening: String = text.trim().lines().next().unwrap_or_default().chars().take(100).collect();
        fold(format!("{id}: {opening}"), false, shared_text(id, text))
    });
    let title = count(results.texts.len(), "distinct prompt");
    (!results.texts.is_empty()).then(|| section("Prompts", vec![fold(title, false, texts.collect_view().into_any())]))
}

/// A standalone SVG file of a workflow, with what `coverage` missed dashed. The error is a message for the user.
pub fn graph_svg(graph: &Graph, coverage: Option<&Coverage>) -> Result<String, String> {
    let marks = coverage.map_or_else(|| Marks::plain(graph), |coverage| Marks::of_coverage(graph, coverage));
    let svg = render(drawing(&Layout::new(graph), &marks, "Workflow".into()).ok_or(TOO_LARGE)?);
    let content = svg.strip_suffix("</svg>").unwrap_or(&svg);
    Ok(format!("{content}<style>{THEME}{GRAPH_STYLE}svg{{background:var(--surface)}}</style></svg>\n"))
}
