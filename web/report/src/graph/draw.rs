//! A laid-out graph as SVG.

use std::collections::BTreeMap;

use leptos::prelude::*;
use runthrough_results::{Graph, GraphState};

use super::layout::{LABEL_FONT, LABEL_HEIGHT, Layout, STATE_HEIGHT, StateBox, caption};
use super::marks::{Marks, Tone};
use super::route::Route;
use super::{drawn_name, edge_label, text_width};
use crate::widgets::note;

pub(crate) const TOO_LARGE: &str = "This workflow has too many states and transitions to draw.";
/// A drawing shrinks this far to fit, and then scrolls.
const SMALLEST_SCALE: f64 = 0.68;
/// A wider drawing gets a row of its own.
const WIDE: f64 = 480.0;

/// The drawing in a frame that scrolls. `label` describes it to a screen reader.
pub fn figure(layout: &Layout, marks: &Marks, label: String) -> AnyView {
    let Some((geometry, drawing)) = layout.geometry.as_ref().zip(drawing(layout, marks, label)) else {
        return note(TOO_LARGE);
    };
    let class = if geometry.width() > WIDE { "figure wide" } else { "figure" };
    let narrowest = format!("--narrowest:{:.0}px", geometry.width() * SMALLEST_SCALE);
    view! { <div class=class tabindex="0" style=narrowest>{drawing}</div> }.into_any()
}

pub(crate) fn drawing(layout: &Layout, marks: &Marks, label: String) -> Option<AnyView> {
    let (graph, geometry) = (layout.graph(), layout.geometry.as_ref()?);
    let (low, high) = geometry.bounds;
    let (width, height) = (high.x - low.x, high.y - low.y);
    let mut parts = lines(&geometry.routes, marks);
    parts.push(backdrops(&geometry.routes));
    for (index, ((state, place), tone)) in graph.states.iter().zip(&geometry.boxes).zip(&marks.states).enumerate() {
        let drawn = state_box(state, *place, *tone);
        let is_here = (marks.here == Some(index)).then_some("here");
        parts.push(if *tone == Tone::Taken {
            view! { <g class=is_here data-state=index.to_string()>{drawn}</g> }.into_any()
        } else {
            drawn
        });
        parts.extend((state.name == graph.entry).then(|| entry_arrow(*place)));
    }
    parts.extend(geometry.routes.iter().flat_map(|route| labels(graph, route, marks)));
    let svg = view! {
        <svg
            xmlns="http://www.w3.org/2000/svg"
            class="graph"
            role="img"
            aria-label=label
            width=width.to_string()
            height=height.to_string()
            viewBox=format!("{} {} {width} {height}", low.x, low.y)
        >
            {parts}
        </svg>
    };
    Some(svg.into_any())
}

fn path(class: String, data: String) -> AnyView {
    view! { <path class=class d=data /> }.into_any()
}

fn rectangle(class: String, [x, y, width, height, radius]: [f64; 5]) -> AnyView {
    let [x, y, width, height, radius] = [x, y, width, height, radius].map(|number| format!("{number:.0}"));
    view! { <rect class=class x=x y=y width=width height=height rx=radius /> }.into_any()
}

fn text(class: String, x: f64, y: f64, content: String) -> AnyView {
    view! { <text class=class x=format!("{x:.0}") y=format!("{y:.0}")>{content}</text> }.into_any()
}

/// What the script picks out when a move along one of these edges is chosen.
fn of_edges(edges: &[usize], parts: Vec<AnyView>) -> AnyView {
    let edges: Vec<_> = edges.iter().map(usize::to_string).collect();
    view! { <g data-edges=edges.join(" ")>{parts}</g> }.into_any()
}

/// Lines that were not taken share an element for each tone, as a report may hold a thousand drawings.
fn lines(routes: &[Route], marks: &Marks) -> Vec<AnyView> {
    let (mut by_tone, mut taken) = (BTreeMap::<Tone, (String, String)>::new(), Vec::new());
    for route in routes {
        let tone = route.edges.iter().map(|edge| marks.edges[*edge].0).max().unwrap_or(Tone::Plain);
        if tone == Tone::Taken {
            taken.push(of_edges(
                &route.edges,
                vec![path("line taken".into(), route.line()), path("head taken".into(), route.arrowhead())],
            ));
            continue;
        }
        let (lines, heads) = by_tone.entry(tone).or_default();
        *lines += &route.line();
        *heads += &route.arrowhead();
    }
    let elements = by_tone.into_iter().flat_map(|(tone, (lines, heads))| {
        [path(format!("line {}", tone.class()), lines), path(format!("head {}", tone.class()), heads)]
    });
    elements.chain(taken).collect()
}

/// Breaks each line where its labels stand on it.
fn backdrops(routes: &[Route]) -> AnyView {
    let labelled = routes.iter().filter(|route| route.label_width > 0.0 && !route.is_loop());
    let data = labelled.map(|route| {
        let (width, height) = (route.label_width.round(), route.label_height() - 3.0);
        format!("M{:.0} {:.0}h{width}v{height}h-{width}z", route.label.x - width / 2.0, route.label.y - height / 2.0)
    });
    path("backdrop".into(), data.collect())
}

fn state_box(state: &GraphState, StateBox { centre, width }: StateBox, tone: Tone) -> AnyView {
    let caption = caption(state);
    let radius = match state {
        GraphState { terminal: true, .. } => STATE_HEIGHT / 2.0,
        GraphState { logic: true, .. } => 1.0,
        _ => 8.0,
    };
    let corner = (centre.x - width / 2.0, centre.y - STATE_HEIGHT / 2.0);
    let name_y = centre.y + if caption.is_empty() { 4.0 } else { -1.0 };
    let mut parts = vec![
        rectangle(format!("state {}", tone.class()), [corner.0, corner.1, width, STATE_HEIGHT, radius]),
        text(format!("name {}", tone.class()), centre.x, name_y, drawn_name(&state.name)),
    ];
    if !caption.is_empty() {
        parts.push(text(format!("caption {}", tone.class()), centre.x, centre.y + 12.0, caption));
    }
    parts.into_any()
}

/// Points at the entry from its left, where no line ends.
fn entry_arrow(StateBox { centre, width }: StateBox) -> AnyView {
    let data = format!("M{:.0} {}l-9 -5v4h-10v2h10v4z", centre.x - width / 2.0 - 2.0, centre.y);
    path("head plain".into(), data)
}

/// Each edge's badge and name, centred together.
fn labels(graph: &Graph, route: &Route, marks: &Marks) -> Vec<AnyView> {
    let mut parts = Vec::new();
    for (row, edge) in route.edges.iter().enumerate() {
        let (tone, badge) = &marks.edges[*edge];
        let name = drawn_name(edge_label(&graph.edges[*edge]));
        let y = route.label.y - route.label_height() / 2.0 + (row as f64 + 0.5) * LABEL_HEIGHT;
        let badge_width = if badge.is_empty() { 0.0 } else { (text_width(badge, 10.5) + 9.0).max(17.0) };
        let name_width = if name.is_empty() { 0.0 } else { text_width(&name, LABEL_FONT) + 6.0 };
        let left = route.label.x - (badge_width + name_width) / 2.0;
        if !name.is_empty() {
            parts.push(text(format!("edge {}", tone.class()), left + badge_width + name_width / 2.0, y + 4.0, name));
        }
        if !badge.is_empty() {
            let pill = rectangle(format!("pill {}", tone.class()), [left, y - 8.0, badge_width, 17.0, 8.0]);
            parts.push(of_edges(
                &[*edge],
                vec![pill, text("steps".into(), left + badge_width / 2.0, y + 4.0, badge.clone())],
            ));
        }
    }
    parts
}
