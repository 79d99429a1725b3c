//! A Python agent as a world: its tools are called directly, and its process puts the data back.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;
use std::sync::Arc;

use fastrand::Rng;
use runthrough_results::{Change, ToolCall};
use runthrough_search::{Advance, Lately, Made, Move, Offer, Reached, Standing, Start, Workers, World};
use runthrough_session::{Functions, Session, Setting};
use runthrough_spec::Suite;
use runthrough_spec::python::SourcePlace;
use xxhash_rust::xxh3::Xxh3Default;

use super::choosing::Chooser;
use super::link::{Begun, Link, Offered};

/// A walk draws a call for this many of the tools, and picks one of those.
const TOOLS_IN_A_DRAW: usize = 3;

pub struct AgentWorld<'a> {
    pub suite: &'a Suite,
    pub advances: Vec<Advance>,
    starts: Vec<Position<'a>>,
    pub(super) inner: RefCell<Inner<'a>>,
}

/// What changes as the search goes. Only the order of its draws depends on that.
pub(super) struct Inner<'a> {
    /// One for each start.
    pub links: Vec<Link<'a>>,
    pub chooser: Chooser<'a>,
    rng: Rng,
    /// The chooser's keys of the tools that are offered, by start, snapshot and state.
    offers: BTreeMap<(usize, u32, String), Arc<[String]>>,
    pub notes: Notes,
}

/// What the search met on its way.
#[derive(Default)]
pub struct Notes {
    /// Each tool with what it reached for.
    pub blocked: BTreeMap<String, String>,
    pub asks_model: BTreeSet<String>,
    pub hanging: BTreeSet<String>,
    /// The hash of each call that has ended.
    pub ended: BTreeSet<u64>,
    /// Why the process can answer no more.
    pub lost: Option<String>,
    /// A hash of each sort of thing that a call has done.
    pub sorts_of_outcome: BTreeSet<u64>,
}

#[derive(Clone)]
pub struct Position<'a> {
    pub(super) start: usize,
    /// The process's snapshot.
    pub(super) at: u32,
    /// It holds the store, the state, the clock and the standing with each invariant.
    pub(super) session: Session<'a>,
    pub(super) lately: Arc<Lately>,
    /// A hash of each call that wrote to data which the store does not show.
    pub(super) unseen_writes: BTreeSet<u64>,
    /// A hash of the tools that wrote, with where they did.
    pub(super) sort: u64,
    /// The latest call that wrote, if it worked.
    pub(super) last_write: Option<Arc<ToolCall>>,
    /// No call on the way was odd or at fault.
    pub(super) is_ordinary: bool,
    advances: Vec<usize>,
    pub latest: Option<Arc<Latest>>,
}

/// The latest call.
pub struct Latest {
    pub tool: Arc<Offered>,
    pub changes: Vec<Change>,
    /// Where it threw, and what.
    pub thrown: Option<(Option<SourcePlace>, String)>,
    pub follows_ids: bool,
}

impl<'a> AgentWorld<'a> {
    /// Each start's scenario has the store with which its process began.
    pub fn new(
        suite: &'a Suite,
        starts: &'a [Start],
        links: Vec<(Link<'a>, Begun)>,
        advances: Vec<Advance>,
        seed: u64,
    ) -> Self {
        let position = |(start, (own, (_, begun))): (usize, (&'a Start, &(Link<'a>, Begun)))| {
            let mut session = Session::new(Setting::bare(suite, &own.scenario), String::new());
            session.take_move(&begun.state);
            session.forget_history();
            let (at, lately, unseen_writes, sort, last_write, advances, latest) = Default::default();
            Position {
                start,
                at,
                session,
                lately,
                unseen_writes,
                sort,
                last_write,
                is_ordinary: true,
                advances,
                latest,
            }
        };
        let positions = starts.iter().zip(&links).enumerate().map(position).collect();
        let frozen = |begun: &Begun| jiff::Timestamp::from_second(begun.now as i64).unwrap_or_default();
        let clock =
            |(own, (_, begun)): (&Start, &(Link<'a>, Begun))| own.scenario.world.clock.unwrap_or_else(|| frozen(begun));
        let clocks = starts.iter().zip(&links).take(1).map(clock).map(|time| time.to_string()).collect();
        let inner = Inner {
            links: links.into_iter().map(|(link, _)| link).collect(),
            chooser: Chooser::new(suite, starts.iter().map(|start| &start.scenario.world.store), clocks),
            rng: Rng::with_seed(seed),
            offers: BTreeMap::new(),
            notes: Notes::default(),
        };
        Self { suite, advances, starts: positions, inner: inner.into() }
    }

    pub(super) fn offered_keys(&self, position: &Position<'a>) -> Arc<[String]> {
        let (Inner { links, chooser, offers, notes, .. }, saved) =
            (&mut *self.inner.borrow_mut(), position.session.conversation().saved());
        let place = (position.start, position.at, saved.state.clone().unwrap_or_default());
        if notes.lost.is_some() {
            return Arc::default();
        }
        let ask = |(start, at, state): &(usize, u32, String)| {
            let offered = links[*start].offered(*at, state, saved.now.as_deref()).map_err(|why| notes.lost = Some(why));
            offered.unwrap_or_default().into_iter().map(|tool| chooser.meet(tool)).collect()
        };
        offers.entry(place).or_insert_with_key(ask).clone()
    }

    /// To the snapshot that a call has led to.
    pub(super) fn carry_offer_over(&self, position: &Position<'a>, at: u32) {
        let (keys, state) = (self.offered_keys(position), position.session.conversation().saved().state.clone());
        self.inner.borrow_mut().offers.insert((position.start, at, state.unwrap_or_default()), keys);
    }

    /// The chooser's key of the tool, if it is offered there.
    pub(super) fn key_of(&self, position: &Position<'a>, tool: &str) -> Option<String> {
        let keys = self.offered_keys(position);
        keys.iter().find(|key| key.rsplit_once(' ').is_some_and(|(name, _)| name == tool)).cloned()
    }
}

impl<'a> World for AgentWorld<'a> {
    type Position = Position<'a>;
    const WITNESSES: usize = 4;
    const BATCH_STEPS: u64 = 128;

    fn starts(&self) -> usize {
        self.starts.len()
    }

    fn start(&self, index: usize) -> Position<'a> {
        self.starts[index].clone()
    }

    fn standing(&self, position: &Position<'a>) -> Standing {
        let mut hasher = Xxh3Default::new();
        (position.start, position.sort, &position.advances, &position.session.conversation().saved().state)
            .hash(&mut hasher);
        let has_free_moves = !self.free_moves(position).is_empty();
        Standing { has_free_moves, may_call: true, sort: Some(hasher.digest()), ..Standing::default() }
    }

    fn fingerprint(&self, position: &Position<'a>) -> u128 {
        let (conversation, mut hasher) = (position.session.conversation(), Xxh3Default::new());
        (position.start, &conversation.saved().state, &position.advances, &position.unseen_writes).hash(&mut hasher);
        let counted = conversation.watches().iter().enumerate().filter(|(_, watch)| !watch.successes.is_empty());
        counted.for_each(|(index, watch)| (index, &watch.successes).hash(&mut hasher));
        for change in Change::between(conversation.first_store(), &conversation.saved().store) {
            (change.path, change.after).hash(&mut hasher);
        }
        hasher.digest128()
    }

    fn free_moves(&self, position: &Position<'a>) -> Vec<Move> {
        let has_clock = position.session.conversation().saved().now.is_some();
        let left = (0..self.advances.len()).filter(|index| has_clock && !position.advances.contains(index));
        left.map(|index| Move::Speak { message: 0, advance: Some(index) }).collect()
    }

    fn calls(&self, position: &Position<'a>, draw: Option<u64>) -> Offer {
        let mut keys = self.offered_keys(position).to_vec();
        let Inner { chooser, rng, notes, .. } = &mut *self.inner.borrow_mut();
        // Each call of these takes the whole of the process's patience.
        keys.retain(|key| !notes.hanging.contains(&chooser.tools[key].offered.name));
        if draw.is_some() {
            rng.shuffle(&mut keys);
            // What only reads leads nowhere new, so it mostly comes last.
            keys.sort_by_cached_key(|key| chooser.tools[key].seems_to_read() && rng.u8(..4) > 0);
            keys.truncate(TOOLS_IN_A_DRAW);
        }
        let mut offer = Offer { is_drawn: true, ..Offer::default() };
        for key in &keys {
            let (calls, name) =
                (chooser.calls(key, &position.lately, draw.is_some(), rng), &chooser.tools[key].offered.name);
            let again = position.last_write.clone().filter(|last| last.name == *name && !calls.contains(last));
            offer.calls.extend(again.filter(|_| draw.is_none()).into_iter().chain(calls));
        }
        offer
    }

    fn fits(&self, position: &Position<'a>, step: &Move) -> bool {
        let Move::Call(call) = step else { return true };
        let key = self.key_of(position, &call.name);
        key.is_some_and(|key| self.inner.borrow().chooser.tools[&key].takes(&call.arguments))
    }

    fn make(&self, position: &mut Position<'a>, step: &Move, functions: &dyn Functions) -> Made {
        position.session.forget_history();
        match step {
            Move::Call(call) => self.try_call(position, call, functions),
            Move::Speak { advance: Some(index), .. } => {
                position.advances.push(*index);
                position.advances.sort_unstable();
                Made {
                    stops: position.session.begin_free_turn(Some(self.advances[*index].1)).is_err(),
                    faults: Vec::new(),
                }
            }
            _ => Made::default(),
        }
    }

    /// Only an ordinary way counts for a tool or a handoff, as `generate` makes a scenario of it.
    fn reached(&self, known: &Reached, position: &Position<'a>) -> Option<Reached> {
        let reached = Reached::beyond(known, &position.session)?;
        let of_rules = Reached { tested_invariants: reached.tested_invariants.clone(), ..Reached::default() };
        Some(if position.is_ordinary { reached } else { of_rules }).filter(|new| *new != Reached::default())
    }

    fn put_by(&self, position: &mut Position<'a>) {
        position.session.forget_history();
    }

    /// A process makes one call at a time.
    fn each<T: Send, R: Send>(
        &self,
        _: &dyn Workers,
        items: Vec<T>,
        job: impl Fn(&Self, T, &dyn Functions) -> R + Sync,
    ) -> Vec<R> {
        items.into_iter().map(|item| job(self, item, &runthrough_drivers::Offline)).collect()
    }
}
