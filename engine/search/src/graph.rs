//! The little that is kept of each position once it has been visited.

use crate::{Move, Witness};

pub type Id = u32;

#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    edges: Vec<(Id, Id)>,
}

struct Node {
    origin: Origin,
    /// The index of its state; `None` in the middle of a step.
    state: Option<u32>,
    /// It is terminal, or not all that follows it is known.
    may_end: bool,
}

pub enum Origin {
    Start(usize),
    After(Id, Move),
}

impl Graph {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn add(&mut self, origin: Origin, state: Option<usize>, is_terminal: bool) -> Id {
        self.nodes.push(Node { origin, state: state.map(|index| index as u32), may_end: is_terminal });
        self.nodes.len() as Id - 1
    }

    pub fn connect(&mut self, from: Id, to: impl IntoIterator<Item = Id>) {
        self.edges.extend(to.into_iter().filter(|to| *to != from).map(|to| (from, to)));
    }

    pub fn leave_open(&mut self, id: Id) {
        self.nodes[id as usize].may_end = true;
    }

    pub fn way_to(&self, mut id: Id) -> Witness {
        let mut moves = Vec::new();
        loop {
            match &self.nodes[id as usize].origin {
                Origin::After(parent, step) => {
                    moves.push(step.clone());
                    id = *parent;
                }
                Origin::Start(start) => {
                    moves.reverse();
                    return Witness { start: *start, moves };
                }
            }
        }
    }

    /// Each position at which the last way to an end is lost, with its state's index. The nearest come first.
    pub fn dead_ends(&mut self) -> impl Iterator<Item = (Id, usize)> {
        self.edges.sort_unstable_by_key(|(_, to)| *to);
        let mut may_end: Vec<bool> = self.nodes.iter().map(|node| node.may_end).collect();
        let mut waiting: Vec<Id> = (0..).zip(&may_end).filter(|(_, may_end)| **may_end).map(|(id, _)| id).collect();
        while let Some(id) = waiting.pop() {
            let arriving =
                self.edges[self.edges.partition_point(|(_, to)| *to < id)..].iter().take_while(|(_, to)| *to == id);
            waiting.extend(
                arriving.map(|(from, _)| *from).filter(|from| !std::mem::replace(&mut may_end[*from as usize], true)),
            );
        }
        let nodes = &self.nodes;
        let parent =
            move |id: &Id| if let Origin::After(parent, _) = nodes[*id as usize].origin { Some(parent) } else { None };
        (0..).zip(nodes).filter_map(move |(id, node)| {
            let state = node.state.filter(|_| !may_end[id as usize])?;
            let mut earlier =
                std::iter::successors(parent(&id), parent).filter(|id| nodes[*id as usize].state.is_some());
            earlier.next().is_none_or(|earlier| may_end[earlier as usize]).then_some((id, state as usize))
        })
    }
}
