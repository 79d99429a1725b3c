//! Where each state, line and label goes. Only this file knows the layout library.

use std::collections::BTreeMap;
use std::sync::Arc;

use dagre::graph::GraphOptions;
use dagre::layout::types::LabelPos;
use dagre::{Align, EdgeLabel, LayoutOptions, NodeLabel};
use runthrough_results::{Graph, GraphState};

use super::route::{LOOP_REACH, Point, Route, spread_ends};
use super::{drawn_name, edge_label, text_width};

pub(super) const STATE_HEIGHT: f64 = 38.0;
pub(super) const STATE_FONT: f64 = 13.0;
pub(super) const LABEL_FONT: f64 = 11.5;
pub(super) const LABEL_HEIGHT: f64 = 19.0;
/// Room beside a label for its step numbers.
pub(super) const BADGE_ROOM: f64 = 22.0;
const MARGIN: f64 = 22.0;
/// Up to this many states and edges together, several layouts are tried.
const FEW_PARTS: usize = 60;
/// Past this many states and edges together, a layout takes too long and says too little.
const MOST_PARTS: usize = 600;

/// A workflow and its geometry, which is `None` when the workflow is too large to draw.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    graph: Graph,
    pub(super) geometry: Option<Arc<Geometry>>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Geometry {
    /// The top left and bottom right corners.
    pub bounds: (Point, Point),
    /// In the order of [`Graph::states`].
    pub boxes: Vec<StateBox>,
    pub routes: Vec<Route>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct StateBox {
    pub centre: Point,
    pub width: f64,
}

impl Geometry {
    pub fn width(&self) -> f64 {
        self.bounds.1.x - self.bounds.0.x
    }
}

impl Layout {
    pub fn new(graph: &Graph) -> Self {
        let drawable = !graph.states.is_empty() && graph.states.len() + graph.edges.len() <= MOST_PARTS;
        Self { graph: graph.clone(), geometry: drawable.then(|| Arc::new(place(graph))) }
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// This geometry under `graph`, if the two would be laid out alike.
    pub(crate) fn reused_for(&self, graph: &Graph) -> Option<Self> {
        fn shape(graph: &Graph) -> impl PartialEq {
            let states: Vec<_> = graph.states.iter().map(|state| (&state.name, caption(state))).collect();
            let edges: Vec<_> = graph.edges.iter().map(|edge| (&edge.from, &edge.to, edge_label(edge))).collect();
            (&graph.entry, states, edges)
        }
        (shape(&self.graph) == shape(graph)).then(|| Self { graph: graph.clone(), geometry: self.geometry.clone() })
    }
}

/// The small line under a state's name.
pub(super) fn caption(state: &GraphState) -> String {
    let parts = [
        state.logic.then(|| "script".to_owned()),
        state.terminal.then(|| "terminal".to_owned()),
        state.max_visits.map(|visits| format!("max {visits}")),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// One route for each pair of states, with all the edges between them.
fn bundle(graph: &Graph) -> Vec<Route> {
    let indexes: BTreeMap<_, _> = graph.states.iter().enumerate().map(|(index, state)| (&state.name, index)).collect();
    let mut routes: Vec<Route> = Vec::new();
    for (index, edge) in graph.edges.iter().enumerate() {
        let (Some(&from), Some(&to)) = (indexes.get(&edge.from), indexes.get(&edge.to)) else { continue };
        let position = routes.iter().position(|route| (route.from, route.to) == (from, to)).unwrap_or_else(|| {
            routes.push(Route { from, to, ..Route::default() });
            routes.len() - 1
        });
        let route = &mut routes[position];
        route.edges.push(index);
        route.label_width = route.label_width.max(text_width(&drawn_name(edge_label(edge)), LABEL_FONT));
    }
    routes
}

fn state_width(state: &GraphState) -> f64 {
    (text_width(&drawn_name(&state.name), STATE_FONT).max(text_width(&caption(state), 10.0)) + 28.0).max(76.0).round()
}

/// The best of a few layouts: a page has little width to spare, and long sideways lines are hard to follow.
fn place(graph: &Graph) -> Geometry {
    let is_small = graph.states.len() + graph.edges.len() <= FEW_PARTS;
    let variants = [(None, false), (None, true), (Some(Align::UL), true), (Some(Align::DR), true)];
    let layouts =
        variants.into_iter().take(if is_small { variants.len() } else { 1 }).map(|(align, tie_keep_first)| {
            let spacing = LayoutOptions { nodesep: 20.0, edgesep: 6.0, ranksep: 56.0, ..LayoutOptions::default() };
            place_with(graph, LayoutOptions { align, tie_keep_first, ..spacing })
        });
    let cost = |geometry: &Geometry| {
        let steps = geometry.routes.iter().flat_map(|route| route.points.windows(2));
        let sideways: f64 = steps.map(|pair| (pair[0].x - pair[1].x).abs()).sum();
        (sideways + 3.0 * geometry.width()) as u64
    };
    layouts.min_by_key(cost).expect("there is a variant")
}

fn place_with(graph: &Graph, options: LayoutOptions) -> Geometry {
    let mut routes = bundle(graph);
    let mut placed =
        dagre::graph::Graph::with_options(GraphOptions { directed: true, multigraph: true, compound: true });
    // The entry goes in first: cycles are broken from there, which puts it on top.
    let mut order: Vec<_> = (0..graph.states.len()).collect();
    order.sort_by_key(|index| graph.states[*index].name != graph.entry);
    for index in order {
        // A self-loop is drawn beside its state, in room that is kept on both sides so that the state stays centred.
        let own_loop = routes.iter().find(|route| route.is_loop() && route.from == index);
        let room = own_loop.map_or(0.0, |route| LOOP_REACH + BADGE_ROOM + route.label_width);
        let height = own_loop.map_or(0.0, Route::label_height).max(STATE_HEIGHT);
        let width = state_width(&graph.states[index]) + 2.0 * room;
        placed.set_node(node_id(index), Some(NodeLabel { width, height, ..NodeLabel::default() }));
    }
    for route in routes.iter().filter(|route| !route.is_loop()) {
        let (width, height) = (route.label_width + BADGE_ROOM, route.label_height());
        let label = EdgeLabel { width, height, labelpos: LabelPos::Center, ..EdgeLabel::default() };
        placed.set_edge(node_id(route.from), node_id(route.to), Some(label), None);
    }
    dagre::layout(&mut placed, Some(options));

    let point = |x: Option<f64>, y: Option<f64>| Point { x: x.unwrap_or(0.0).round(), y: y.unwrap_or(0.0).round() };
    let boxes = graph.states.iter().enumerate().map(|(index, state)| {
        let centre = placed.node(&node_id(index)).map(|node| point(node.x, node.y)).unwrap_or_default();
        StateBox { centre, width: state_width(state) }
    });
    let boxes: Vec<_> = boxes.collect();
    for route in &mut routes {
        if route.is_loop() {
            route.loop_around(boxes[route.from]);
        } else if let Some(edge) = placed.edge(&node_id(route.from), &node_id(route.to), None) {
            route.label = point(edge.x, edge.y);
            let bends = edge.points.iter().skip(1).take(edge.points.len().saturating_sub(2));
            route.pass_through(&boxes, bends.map(|bend| point(Some(bend.x), Some(bend.y))));
        }
    }
    spread_ends(&mut routes, &boxes);
    Geometry { bounds: bounds(&boxes, &routes), boxes, routes }
}

fn node_id(index: usize) -> String {
    format!("s{index:03}")
}

fn bounds(boxes: &[StateBox], routes: &[Route]) -> (Point, Point) {
    let states = boxes.iter().map(|state| (state.centre, state.width, STATE_HEIGHT));
    let labels = routes.iter().map(|route| (route.label, route.label_width + BADGE_ROOM, route.label_height()));
    let bends = routes.iter().flat_map(|route| &route.points).map(|point| (*point, 0.0, 0.0));
    let (mut low, mut high) = (Point { x: f64::MAX, y: f64::MAX }, Point { x: f64::MIN, y: f64::MIN });
    for (centre, width, height) in states.chain(labels).chain(bends) {
        let (across, down) = ((width / 2.0 + MARGIN).round(), (height / 2.0 + MARGIN).round());
        low = Point { x: low.x.min(centre.x - across), y: low.y.min(centre.y - down) };
        high = Point { x: high.x.max(centre.x + across), y: high.y.max(centre.y + down) };
    }
    (low, high)
}

#[cfg(test)]
mod tests {
    use runthrough_results::{Edge, EdgeKind, Location};

    use super::*;

    /// A chain with self-loops, parallel edges, back edges and shortcuts.
    fn tangle(states: usize) -> Graph {
        let at = Location { file: "pack.yaml".into(), line: 1, column: 1, length: 1, excerpt: String::new() };
        let name = |index: usize| format!("state_{index}");
        let state = |index| GraphState {
            name: name(index),
            terminal: false,
            logic: false,
            max_visits: None,
            tools: Vec::new(),
            at: at.clone(),
        };
        let moves = (0..states).flat_map(|from| {
            [
                (1, from + 1, "Next"),
                (2, from + 1, "Skip"),
                (3, from, "TryOnceMore"),
                (4, from / 2, "Back"),
                (5, from + 4, "Jump"),
            ]
            .into_iter()
            .filter(move |(every, to, _)| from % every == 0 && *to < states)
            .map(move |(_, to, event)| (from, to, event))
        });
        let edge = |(from, to, event): (usize, usize, &str)| Edge {
            from: name(from),
            to: name(to),
            event: Some(event.into()),
            kind: EdgeKind::Event,
            at: at.clone(),
        };
        Graph { entry: name(0), states: (0..states).map(state).collect(), edges: moves.map(edge).collect() }
    }

    #[test]
    fn no_label_or_state_covers_another_at_30_states() {
        let graph = tangle(30);
        let geometry = place(&graph);
        assert_eq!(geometry.routes.iter().map(|route| route.edges.len()).sum::<usize>(), graph.edges.len());
        let states = geometry.boxes.iter().map(|state| (state.centre, state.width, STATE_HEIGHT));
        let labels = geometry.routes.iter().map(|route| (route.label, route.label_width, route.label_height()));
        let parts: Vec<_> = states.chain(labels).collect();
        for (index, a) in parts.iter().enumerate() {
            for b in &parts[..index] {
                let apart = (a.0.x - b.0.x).abs() >= (a.1 + b.1) / 2.0 || (a.0.y - b.0.y).abs() >= (a.2 + b.2) / 2.0;
                assert!(apart, "{a:?} covers {b:?}");
            }
        }
    }

    #[test]
    fn the_same_graph_is_laid_out_the_same() {
        assert_eq!(place(&tangle(30)), place(&tangle(30)));
    }

    #[test]
    fn a_huge_graph_is_not_laid_out() {
        assert_eq!(Layout::new(&tangle(1000)).geometry, None);
    }
}
