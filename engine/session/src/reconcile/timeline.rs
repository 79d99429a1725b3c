//! Puts what the vantages saw into one order. It follows the model's replies, so it is the same however the calls of
//! one reply raced.

use std::collections::BTreeMap;

use runthrough_wire::observation::{Observation, Progress, Seen, Vantage};

use super::threads::Thread;

#[derive(Clone, Copy)]
pub enum Item<'o> {
    /// Anything but a call.
    Seen(&'o Observation),
    // These hold the index of a thread. Each call has one end, which may be that nothing is known.
    Start(usize),
    End(usize),
}

impl<'o> Item<'o> {
    pub fn seen(self) -> Option<&'o Seen> {
        if let Self::Seen(observation) = self { Some(&observation.seen) } else { None }
    }

    fn is_end(self) -> bool {
        matches!(self, Self::End(_))
    }
}

/// A sighting's thread, and whether it is its vantage's first and last of that.
type Places = BTreeMap<(Vantage, u32), (usize, bool, bool)>;

pub fn order<'o>(observations: &[&'o Observation], threads: &[Thread<'o>]) -> Vec<Item<'o>> {
    let mut places = Places::new();
    for (index, thread) in threads.iter().enumerate() {
        for own in thread.sightings.chunk_by(|a, b| a.vantage == b.vantage) {
            let place = |(at, sighting): (usize, &super::threads::Sighting<'_>)| {
                ((sighting.vantage, sighting.place), (index, at == 0, at + 1 == own.len()))
            };
            places.extend(own.iter().enumerate().map(place));
        }
    }
    let told = observations.iter().copied().filter(|told| !matches!(told.seen, Seen::Shows(_) | Seen::StoreBefore(_)));
    // Only one vantage lays out the model's replies, so that no call starts twice.
    let has_endpoint = observations.iter().any(|told| told.vantage == Vantage::Endpoint);
    let model = if has_endpoint { Vantage::Endpoint } else { Vantage::Log };
    let (of_the_model, others): (Vec<_>, Vec<_>) = told.partition(|told| told.vantage <= model);
    let mut timeline = Timeline::of_the_model(&of_the_model, threads, &places);
    for of_vantage in others.chunk_by(|a, b| a.vantage == b.vantage) {
        timeline.weave_in(of_vantage, &places);
    }
    let Timeline { mut items, is_placed, opening, .. } = timeline;
    let unseen = (0..threads.len()).filter(|index| !is_placed[*index]).map(Item::End);
    items.splice(opening..opening, unseen);
    items
}

struct Timeline<'o, 't> {
    threads: &'t [Thread<'o>],
    items: Vec<Item<'o>>,
    is_placed: Vec<bool>,
    /// How many items come before all that the agent did.
    opening: usize,
}

impl<'o, 't> Timeline<'o, 't> {
    /// What the run sent, and then what the endpoint or the log saw.
    fn of_the_model(observations: &[&'o Observation], threads: &'t [Thread<'o>], places: &Places) -> Self {
        let (mut items, mut is_placed) = (Vec::new(), vec![false; threads.len()]);
        // The ends that nothing shows, which follow those of their reply's other calls.
        let mut unshown = Vec::new();
        for observation in observations {
            let Seen::Call(call) = &observation.seen else {
                items.append(&mut unshown);
                items.push(Item::Seen(observation));
                continue;
            };
            let Some(&(index, is_first, is_last)) = places
                .get(&(observation.vantage, observation.place))
                .filter(|_| observation.vantage != Vantage::Scenario)
            else {
                continue;
            };
            is_placed[index] = true;
            if is_first && threads[index].earlier.is_none() {
                items.push(Item::Start(index));
            }
            if is_last {
                if call.progress == Progress::Proposed { &mut unshown } else { &mut items }.push(Item::End(index));
            }
        }
        items.append(&mut unshown);
        let opening = items.iter().take_while(|item| matches!(item.seen(), Some(Seen::User { .. }))).count();
        Self { threads, items, is_placed, opening }
    }

    /// What only this vantage saw goes before the next call that is in the timeline already.
    fn weave_in(&mut self, observations: &[&'o Observation], places: &Places) {
        let (mut pending, mut passed) = (Vec::new(), None);
        // The vantage's own order holds, so that no call ends before it starts.
        let mut earliest = 0;
        let was_placed = self.is_placed.clone();
        for observation in observations {
            match places.get(&(observation.vantage, observation.place)) {
                None if matches!(observation.seen, Seen::Call(_)) => {}
                None => pending.push(Item::Seen(observation)),
                Some(&(index, is_first, is_last)) if !was_placed[index] => {
                    self.is_placed[index] = true;
                    pending.extend((is_first && self.threads[index].earlier.is_none()).then_some(Item::Start(index)));
                    pending.extend(is_last.then_some(Item::End(index)));
                }
                Some(&(index, is_first, is_last)) => {
                    if !pending.is_empty() {
                        let next = if is_first { self.start_of_reply(index) } else { self.end_of(index) };
                        let at = next.max(self.after(passed)).max(earliest);
                        earliest = at + pending.len();
                        self.items.splice(at..at, pending.drain(..));
                    }
                    passed = if is_last { Some(index) } else { passed };
                }
            }
        }
        // Hooks see things as they happen. Other vantages tell them afterwards.
        let is_live = observations[0].vantage == Vantage::Hooks;
        let at = if is_live { self.after(passed).max(earliest) } else { self.items.len() };
        self.items.splice(at..at, pending);
    }

    fn end_of(&self, thread: usize) -> usize {
        self.items.iter().rposition(|item| matches!(item, Item::End(index) if *index == thread)).unwrap_or(self.opening)
    }

    /// Where the request stands whose reply made the call.
    fn start_of_reply(&self, thread: usize) -> usize {
        let is_it = |item: &Item<'_>| matches!(item, Item::Start(index) if *index == thread);
        let Some(start) = self.items.iter().rposition(is_it) else { return self.end_of(thread) };
        let before = self.items[..start].iter().rposition(|item| !matches!(item, Item::Start(_)));
        before.filter(|before| matches!(self.items[*before].seen(), Some(Seen::Request(_)))).unwrap_or(start)
    }

    /// Past the end of a call, and of those that ended with it.
    fn after(&self, thread: Option<usize>) -> usize {
        let Some(end) = thread.map(|thread| self.end_of(thread)) else { return self.opening };
        end + self.items[end..].iter().take_while(|item| item.is_end()).count()
    }
}
