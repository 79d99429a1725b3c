//! A workflow as Mermaid or DOT text. Nodes are numbered, so a state's name is only ever a label.

use runthrough_results::{Coverage, Covered, EdgeKind, Graph};

use super::coverage::edge_label;
use super::printable;

const MISSED_COLOUR: &str = "#cf222e";

fn node(graph: &Graph, name: &str) -> String {
    format!("s{}", graph.states.iter().position(|state| state.name == name).unwrap_or(graph.states.len()))
}

fn is_missed(tally: Option<&Covered>, index: usize) -> bool {
    tally.is_some_and(|tally| tally.missed.contains(&(index as u32)))
}

/// A flowchart. With `coverage`, what was missed is red.
pub fn mermaid(graph: &Graph, coverage: Option<&Coverage>) -> String {
    let mut lines = vec!["flowchart TD".to_owned(), "start(( ))".to_owned()];
    for (index, state) in graph.states.iter().enumerate() {
        let (open, close) = match (state.terminal, state.logic) {
            (true, _) => ("([", "])"),
            (_, true) => ("{{", "}}"),
            _ => ("[", "]"),
        };
        lines.push(format!("s{index}{open}{}{close}", mermaid_text(&state.name)));
    }
    for edge in &graph.edges {
        let line = if matches!(edge.kind, EdgeKind::Outcome | EdgeKind::Redirect) { "-.->" } else { "-->" };
        let label = edge_label(edge).map(|label| format!("|{}|", mermaid_text(label))).unwrap_or_default();
        lines.push(format!("{} {line}{label} {}", node(graph, &edge.from), node(graph, &edge.to)));
    }
    // Last, so that each edge of the workflow keeps its own number for `linkStyle`.
    lines.push(format!("start --> {}", node(graph, &graph.entry)));
    if let Some(coverage) = coverage {
        let red = format!("stroke:{MISSED_COLOUR},stroke-width:2px");
        lines.extend(coverage.states.missed.iter().map(|index| format!("style s{index} {red}")));
        lines.extend(coverage.transitions.missed.iter().map(|index| format!("linkStyle {index} {red}")));
    }
    lines.join("\n    ") + "\n"
}

/// Mermaid reads Markdown and HTML even inside quotes, so all punctuation but the plainest is an entity.
fn mermaid_text(text: &str) -> String {
    let text: Vec<char> = printable(text).chars().collect();
    let is_word = |index: Option<usize>| index.and_then(|index| text.get(index)).is_some_and(|c| c.is_alphanumeric());
    let escape = |(index, c): (usize, &char)| match c {
        '_' if is_word(index.checked_sub(1)) && is_word(Some(index + 1)) => c.to_string(),
        _ if c.is_alphanumeric() || " -".contains(*c) || !c.is_ascii() && !c.is_whitespace() => c.to_string(),
        _ => format!("#{};", u32::from(*c)),
    };
    format!("\"{}\"", text.iter().enumerate().map(escape).collect::<String>())
}

/// A Graphviz digraph. With `coverage`, what was missed is red.
pub fn dot(graph: &Graph, coverage: Option<&Coverage>) -> String {
    let red = |missed: bool| missed.then(|| format!("color=\"{MISSED_COLOUR}\", fontcolor=\"{MISSED_COLOUR}\""));
    let list = |attributes: [Option<String>; 4]| attributes.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let label = |text: &str| format!("label={}", dot_text(text));
    let mut lines = ["digraph workflow {", "node [shape=box];", "start [shape=point];"].map(str::to_owned).to_vec();
    for (index, state) in graph.states.iter().enumerate() {
        let attributes = list([
            Some(label(&state.name)),
            state.logic.then(|| "shape=hexagon".to_owned()),
            state.terminal.then(|| "peripheries=2".to_owned()),
            red(is_missed(coverage.map(|coverage| &coverage.states), index)),
        ]);
        lines.push(format!("s{index} [{attributes}];"));
    }
    lines.push(format!("start -> {};", node(graph, &graph.entry)));
    for (index, edge) in graph.edges.iter().enumerate() {
        let attributes = list([
            edge_label(edge).map(label),
            (edge.kind == EdgeKind::Outcome).then(|| "style=dashed".to_owned()),
            (edge.kind == EdgeKind::Redirect).then(|| "style=dotted".to_owned()),
            red(is_missed(coverage.map(|coverage| &coverage.transitions), index)),
        ]);
        lines.push(format!("{} -> {} [{attributes}];", node(graph, &edge.from), node(graph, &edge.to)));
    }
    lines.join("\n    ") + "\n}\n"
}

fn dot_text(text: &str) -> String {
    let escaped = printable(text).replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n").replace('&', "&amp;");
    format!("\"{escaped}\"")
}
