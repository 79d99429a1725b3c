//! The views as files: `report.html`, and a graph on its own.

use leptos::prelude::*;
use runthrough_results::{Coverage, Diff, Graph, Mutants, Results};

use crate::graph::{Layout, Marks, TOO_LARGE, drawing};
use crate::run::{run_columns, run_lead};
use crate::timeline::prompt_anchor;
use crate::widgets::{preformatted, section};
use crate::{Scene, checks, coverage, diagnostics, filter_bar, run_anchor, run_heading, summary, trials};

const THEME: &str = include_str!("../assets/theme.css");
const GRAPH_STYLE: &str = include_str!("../assets/graph.css");
const REPORT_STYLE: &str = include_str!("../assets/report.css");
const RUN_STYLE: &str = include_str!("../assets/run.css");
const SCRIPT: &str = include_str!("../assets/page.ts");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";
/// This many red runs start open, so that a report of many failures is still a list.
const OPEN_RUNS: usize = 5;
/// With more runs than this, parsing every graph and timeline would slow the opening of the page.
const EAGER_RUNS: usize = 100;

/// What a report may show beside the results.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras<'a> {
    pub mutants: Option<&'a Mutants>,
    pub diff: Option<&'a Diff>,
}

/// The text of `report.html`: one file that makes no request and reads without scripts.
pub fn report_html(results: &Results, extras: Extras<'_>) -> String {
    let scene = Scene::new(results.clone(), None);
    let names: Vec<_> = results.packs.iter().map(|pack| pack.name.as_str()).collect();
    let name = if (1..=4).contains(&names.len()) { names.join(", ") } else { format!("{} packs", names.len()) };
    let title = render(format!("{} · {name} · Runthrough", results.tally()).into_any());
    let warnings: Vec<_> = results.packs.iter().flat_map(|pack| pack.warnings.iter().cloned()).collect();
    let body = view! {
        <main class="report page">
            <header><p class="brand">"Runthrough report"</p><h1>{name}</h1></header>
            {summary(results)}
            {extras.diff.map(|diff| crate::diff(&scene, diff))}
            {extras.mutants.map(crate::mutants)}
            {checks(&scene)}
            {runs(&scene)}
            {trials(&scene)}
            {coverage(&scene)}
            {(!warnings.is_empty()).then(|| section("Warnings", vec![diagnostics(&warnings)]))}
            {prompts(results)}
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
    let only_one = scene.results.runs.len() == 1;
    let cards = scene.runs_worst_first().into_iter().enumerate().map(|(index, run)| {
        let anchor = run_anchor(&run.id());
        let link = format!("#{anchor}");
        let open = only_one || (run.verdict.is_red() && index < OPEN_RUNS);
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
    });
    let list = view! {
        <div class="runs">
            {filter_bar(&scene.results)}
            <div class="run-list">{cards.collect_view()}</div>
            <p class="note no-runs">"No run matches."</p>
        </div>
    };
    section("Runs", vec![list.into_any()])
}

/// With scripts on, a browser passes over a `<noscript>` as plain text, and the script unpacks it when its run opens.
fn deferred(scene: &Scene, view: AnyView) -> AnyView {
    if scene.results.runs.len() <= EAGER_RUNS {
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
    (!texts.is_empty()).then(|| section("Prompts", vec![crate::widgets::fold(title, false, texts.into_any())]))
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
