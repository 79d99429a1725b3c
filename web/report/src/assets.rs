//! The style sheets and scripts that a saved page carries.

pub const THEME: &str = include_str!("../assets/theme.css");
pub const GRAPH_STYLE: &str = include_str!("../assets/graph.css");

pub fn style() -> String {
    let sheets = [
        THEME,
        include_str!("../assets/report.css"),
        include_str!("../assets/list.css"),
        include_str!("../assets/trace.css"),
        GRAPH_STYLE,
        include_str!("../assets/site.css"),
    ];
    sheets.concat()
}

/// Each after those that it imports.
const SHARED_MODULES: [&str; 5] = [
    include_str!("../assets/js/dom.js"),
    include_str!("../assets/js/align.js"),
    include_str!("../assets/js/long-list.js"),
    include_str!("../assets/js/place.js"),
    include_str!("../assets/js/side-by-side.js"),
];

pub fn report_script() -> String {
    join(&[
        include_str!("../assets/js/exact-json.js"),
        include_str!("../assets/js/json-tree.js"),
        include_str!("../assets/js/store.js"),
        include_str!("../assets/js/graph.js"),
        include_str!("../assets/js/detail.js"),
        include_str!("../assets/js/trace.js"),
        include_str!("../assets/js/selection.js"),
        include_str!("../assets/js/filters.js"),
        include_str!("../assets/js/list.js"),
        include_str!("../assets/js/pager.js"),
        include_str!("../assets/js/report.js"),
    ])
}

pub fn site_script() -> String {
    join(&[include_str!("../assets/js/site-history.js"), include_str!("../assets/js/site-compare.js")])
}

/// One plain script, as a page on disk may load no module, and building the crate must need no bundler.
/// So each import stands on one line, and no two modules have a top-level name in common.
fn join(modules: &[&str]) -> String {
    let lines = SHARED_MODULES
        .iter()
        .chain(modules)
        .flat_map(|module| module.lines())
        .filter(|line| !line.starts_with("import "));
    let lines: Vec<_> = lines.map(|line| line.strip_prefix("export ").unwrap_or(line).trim_start()).collect();
    format!("\"use strict\";{{\n{}\n}}", lines.join("\n"))
}
