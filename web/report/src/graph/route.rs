//! The line from one state to another.

use std::collections::BTreeMap;

use super::layout::{BADGE_ROOM, LABEL_HEIGHT, STATE_HEIGHT, StateBox};

/// How far a self-loop stands out from its state.
pub(super) const LOOP_REACH: f64 = 30.0;
const ARROW_LENGTH: f64 = 7.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
}

/// All the edges from one state to another share a line, with their labels stacked.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Route {
    pub from: usize,
    pub to: usize,
    /// Indexes into the graph's edges.
    pub edges: Vec<usize>,
    /// From the tail to the base of the arrowhead.
    pub points: Vec<Point>,
    /// The centre of the stack of labels.
    pub label: Point,
    pub label_width: f64,
    /// 1 when the line runs down the page, -1 when up.
    pub direction: f64,
}

impl Route {
    pub fn is_loop(&self) -> bool {
        self.from == self.to
    }

    pub fn label_height(&self) -> f64 {
        self.edges.len() as f64 * LABEL_HEIGHT
    }

    pub fn loop_around(&mut self, state: StateBox) {
        let (side, y) = ((state.centre.x + state.width / 2.0).round(), state.centre.y);
        self.points = vec![Point { x: side, y: y - 9.0 }, Point { x: side + ARROW_LENGTH, y: y + 9.0 }];
        self.label = Point { x: (side + LOOP_REACH + (BADGE_ROOM + self.label_width) / 2.0).round(), y };
    }

    /// `bends` alternate between a row of labels and a row of states. The line crosses each row upright, so that
    /// it never cuts a neighbour's corner.
    pub fn pass_through(&mut self, boxes: &[StateBox], bends: impl Iterator<Item = Point>) {
        let (from, to) = (boxes[self.from].centre, boxes[self.to].centre);
        self.direction = (to.y - from.y).signum();
        self.points = vec![Point { x: from.x, y: from.y + self.direction * STATE_HEIGHT / 2.0 }];
        for (index, bend) in bends.enumerate() {
            let reach = self.direction * if index % 2 == 0 { 4.0 } else { STATE_HEIGHT / 2.0 };
            self.points.extend([Point { y: bend.y - reach, ..bend }, Point { y: bend.y + reach, ..bend }]);
        }
        self.points.push(Point { x: to.x, y: to.y - self.direction * (STATE_HEIGHT / 2.0 + ARROW_LENGTH) });
    }

    /// SVG path data for the line.
    pub fn line(&self) -> String {
        let Some(start) = self.points.first() else { return String::new() };
        let mut data = format!("M{} {}", start.x, start.y);
        for pair in self.points.windows(2) {
            let (a, b) = (pair[0], pair[1]);
            data += &if self.is_loop() {
                let far = a.x + LOOP_REACH + 4.0;
                format!("C{far} {} {far} {} {} {}", a.y - 10.0, b.y + 4.0, b.x, b.y)
            } else if a.x == b.x {
                format!("V{}", b.y)
            } else {
                let middle = ((a.y + b.y) / 2.0).round();
                format!("C{} {middle} {} {middle} {} {}", a.x, b.x, b.x, b.y)
            };
        }
        data
    }

    /// SVG path data for the arrowhead. An SVG marker would need an id that is unique in the page.
    pub fn arrowhead(&self) -> String {
        match self.points.last() {
            Some(base) if self.is_loop() => format!("M{} {}v8l-{ARROW_LENGTH} -4z", base.x, base.y - 4.0),
            Some(base) => format!("M{} {}h8l-4 {}z", base.x - 4.0, base.y, self.direction * ARROW_LENGTH),
            None => String::new(),
        }
    }
}

/// Spaces the lines that meet one side of a state, in the order in which they arrive, so that they do not cross.
pub(super) fn spread_ends(routes: &mut [Route], boxes: &[StateBox]) {
    let mut sides: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, route) in routes.iter().enumerate().filter(|(_, route)| !route.is_loop() && route.points.len() > 1) {
        let (last, down) = (route.points.len() - 1, route.direction > 0.0);
        sides.entry((route.from, down)).or_default().push((route.points[1].x, index, 0));
        sides.entry((route.to, !down)).or_default().push((route.points[last - 1].x, index, last));
    }
    for ((state, _), mut ends) in sides {
        ends.sort_by(|a, b| a.0.total_cmp(&b.0));
        let StateBox { centre, width } = boxes[state];
        let gaps = (ends.len() - 1) as f64;
        let gap = ((width - 24.0) / gaps.max(1.0)).min(26.0);
        for (place, (_, route, point)) in ends.into_iter().enumerate() {
            routes[route].points[point].x = (centre.x + (place as f64 - gaps / 2.0) * gap).round();
        }
    }
}
