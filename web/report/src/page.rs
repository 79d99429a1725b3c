//! The views as files: `report.html`, and a graph on its own.

use runthrough_results::Exploration;
use std::io::{self, Write};

use leptos::prelude::*;
use runthrough_results::{Coverage, Diff, Graph, InMemory, Mutants, Results, Run, StoredRuns};

use crate::graph::{Layout, Marks, TOO_LARGE, drawing};
use crate::run::{run_columns, run_lead, store_file_anchor};
use crate::scene::worst_first;
use crate::timeline::prompt_anchor;
use crate::widgets::{fold, preformatted, section};
use crate::{Scene, checks, coverage, diagnostics, filter_bar, run_anchor, run_heading, summary, trials};

const THEME: &str = include_str!("../assets/theme.css");
const GRAPH_STYLE: &str = include_str!("../assets/graph.css");
const REPORT_STYLE: &str = include_str!("../assets/report.css");
const RUN_STYLE: &str = include_str!("../assets/run.css");
const SCRIPT: &str = include_str!("../assets/page.ts");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";
/// The runs go after this tag. In users' text `<` is escaped, so it stands nowhere else.
const RUN_LIST: &str = r#"<div class="run-list">"#;

/// This many red runs start open, so that a report of many failures is still a list.
const OPEN_RUNS: usize = 5;
/// With more runs than this, parsing every graph and timeline would slow the opening of the page.
const EAGER_RUNS: usize = 100;

/// What a report may show beside the results.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras<'a> {
    pub mutants: Option<&'a Mutants>,
    pub diff: Option<&'a Diff>,
    /// The runs are then the witnesses of its findings.
    pub exploration: Option<&'a Exploration>,
}

/// The text of `report.html`: one file that makes no request and reads without scripts.
pub fn report_html(results: &Results, extras: Extras<'_>) -> String {
    let mut page = Vec::new();
    write_report(&mut page, &InMemory::new(results), extras).expect("it all is in memory");
    String::from_utf8(page).expect("the page is UTF-8")
}

/// Writes `report.html`, holding one run at a time.
pub fn write_report(out: &mut dyn Write, stored: &dyn StoredRuns, extras: Extras<'_>) -> io::Result<()> {
    let scene = Scene::of_summary(stored.summary());
    let page = page_without_runs(&scene, extras);
    let (before, after) = page.split_once(RUN_LIST).expect("the page has a list of runs");
    write!(out, "{before}{RUN_LIST}")?;
    let outlines = &scene.summary.runs;
    let mut order: Vec<usize> = (0..outlines.len()).collect();
    order.sort_by_key(|index| worst_first(outlines[*index].verdict));
    for (position, index) in order.into_iter().enumerate() {
        let run = stored.run(index).map_err(io::Error::other)?;
        let open = outlines.len() == 1 || run.verdict.is_red() && position < OPEN_RUNS;
        out.write_all(render(card(&scene, &run, open)).as_bytes())?;
    }
    out.write_all(after.as_bytes())
}

fn page_without_runs(scene: &Scene, extras: Extras<'_>) -> String {
    let results = &scene.results;
    let names: Vec<_> = results.packs.iter().map(|pack| pack.name.as_str()).collect();
    let name = if (1..=4).contains(&names.len()) { names.join(", ") } else { format!("{} packs", names.len()) };
    let title = render(format!("{} · {name} · Runthrough", scene.summary.tally()).into_any());
    let warnings: Vec<_> =
        results.packs.iter().flat_map(|pack| pack.errors.iter().chain(&pack.warnings).cloned()).collect();
    let searches = extras.exploration.into_iter().flat_map(|exploration| &exploration.packs);
    let body = view! {
        <main class="report page">
            <header><p class="brand">"Runthrough report"</p><h1>{name}</h1></header>
            {extras.exploration.is_none().then(|| summary(&scene.summary))}
            {searches.map(|pack| crate::explored(pack, |_| ().into_any())).collect_view()}
            {extras.diff.map(|diff| crate::diff(scene, diff))}
            {extras.mutants.map(|mutants| crate::mutants(mutants, |_| ().into_any()))}
            {crate::rules(scene)}
            {checks(scene)}
            {runs(scene)}
            {trials(scene)}
            {extras.exploration.is_none().then(|| coverage(scene))}
            {(!warnings.is_empty()).then(|| section("Warnings", vec![diagnostics(&warnings)]))}
            {prompts(results)}
            {store_files(results)}
        </main>
    };
    let body = render(body.into_any());
    format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
         <link rel=\"icon\" href=\"data:,\"><title>{title}</title>\
         <style>{THEME}{REPORT_STYLE}{RUN_STYLE}{GRAPH_STYLE}</style>\
         <noscript><style>input[type=search]{{display:none}}</style></noscript></head>\n\
         <body>{body}\n<script type=\"module\">{SCRIPT}</script></body></html>\n"
    )
}

fn runs(scene: &Scene) -> AnyView {
    let list = view! {
        <div class="runs">
            {filter_bar(&scene.summary)}
            <div class="run-list"></div>
            <p class="note no-runs">"No run matches."</p>
        </div>
    };
    section("Runs", vec![list.into_any()])
}

fn card(scene: &Scene, run: &Run, open: bool) -> AnyView {
    let anchor = run_anchor(&run.id());
    let link = format!("#{anchor}");
    // The id is inside the `<details>`, so that browsers open it when a link is followed.
    view! {
        <details class=format!("run {}", run.verdict.as_str()) open=open>
            <summary>{run_heading(scene, run)}</summary>
            <div class="run-body" id=anchor>
                <a class="run-action" href=link>"Link to this run"</a>
                {run_lead(run)}
                {deferred(scene, run_columns(scene, run))}
            </div>
        </details>
    }
    .into_any()
}

fn store_files(results: &Results) -> Option<AnyView> {
    let files = results.store_files.iter().map(|(id, content)| {
        let text = serde_json::to_string_pretty(content).expect("JSON has string keys only");
        let title = format!("{id}, {}", crate::count(text.lines().count(), "line"));
        fold(title, false, view! { <div id=store_file_anchor(id)>{preformatted(&text)}</div> }.into_any())
    });
    (!results.store_files.is_empty()).then(|| section("Store files, as the runs began", files.collect()))
}

/// With scripts on, a browser passes over a `<noscript>` as plain text, and the script unpacks it when its run opens.
fn deferred(scene: &Scene, view: AnyView) -> AnyView {
    if scene.summary.runs.len() <= EAGER_RUNS {
        return view;
    }
    view! { <div inner_html=format!("<noscript>{}</noscript>", render(view)) /> }.into_any()
}

fn prompts(results: &Results) -> Option<AnyView> {
    let texts = results.texts.iter().filter_map(|(id, text)| {
        let opening: String = text.trim().lines().next()?.chars().take(100).collect();
        let view = view! {
            <details class="fold">
                <summary>{opening}</summary>
                <div id=prompt_anchor(id)>{preformatted(text)}</div>
            </details>
        };
        Some(view.into_any())
    });
    let texts: Vec<_> = texts.collect();
    let title = crate::count(texts.len(), "distinct prompt");
    (!texts.is_empty()).then(|| section("Prompts", vec![fold(title, false, texts.into_any())]))
}

/// A standalone SVG file of a workflow, with what `coverage` missed dashed. The error is a message for the user.
pub fn graph_svg(graph: &Graph, coverage: Option<&Coverage>) -> Result<String, String> {
    let marks = coverage.map_or_else(|| Marks::plain(graph), |coverage| Marks::of_coverage(graph, coverage));
    let svg = render(drawing(&Layout::new(graph), &marks, "Workflow".into()).ok_or(TOO_LARGE)?);
    let content = svg.strip_suffix("</svg>").unwrap_or(&svg);
    Ok(format!("{content}<style>{THEME}{GRAPH_STYLE}svg{{background:var(--surface)}}</style></svg>\n"))
}

/// Drops Leptos's `<!>` hydration markers, which are not XML. In users' text `<` is escaped, so that is untouched.
fn render(view: AnyView) -> String {
    view.to_html().replace("<!>", "")
}
