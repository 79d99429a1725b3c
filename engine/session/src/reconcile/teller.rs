//! Goes through the timeline, and tells the facts.

use std::sync::Arc;

use runthrough_lang::matcher::equal;
use runthrough_results::{Approval, Change, Json, Known, ToolErrorKind};
use runthrough_wire::observation::{Aspect, Observation, Seen, Vantage};
use runthrough_wire::parse_result;
use serde_json::Value;

use super::life::{self, End, Life};
use super::path::Path;
use super::threads::Thread;
use super::timeline::Item;
use super::{CallRole, Fact, OpenCall, Settled, Turn, What};
use crate::Shown;

/// How the names start of the tools through which Pydantic AI, ADK and others take a structured answer.
const ANSWER_TOOLS: [&str; 3] = ["final_result", "final_answer", "set_model_response"];
/// Of the calls that were left open with no person to wait for. A log with no results must not cost its length squared.
const MOST_LEFT_OPEN: usize = 64;
const OWN_REPORTS: [Vantage; 2] = [Vantage::Hooks, Vantage::Answer];
/// Who wrote to the store, where no call is seen to.
const AGENT: &str = "agent";

struct Call<'t> {
    thread: &'t Thread<'t>,
    name: &'t str,
    number: u32,
    life: Life,
    role: CallRole,
    was_dropped: bool,
}

struct Teller<'t> {
    turn: &'t Turn<'t>,
    calls: Vec<Call<'t>>,
    path: Path<'t>,
    facts: Vec<Fact>,
    /// The indexes of the facts whose state follows only from their place.
    placed: Vec<usize>,
    speaker: Option<String>,
    /// They stand just before the reply on which they fired.
    guardrails: Vec<(Known, What)>,
    store: Json,
    /// The place of the latest write. A store from before that is out of date.
    last_write: u32,
}

pub fn tell<'t>(turn: &'t Turn<'t>, threads: &'t [Thread<'t>], items: Vec<Item<'t>>) -> Settled {
    // What was seen outranks what was sent.
    let store_before = turn.observations.iter().rev().find_map(|told| match &told.seen {
        Seen::StoreBefore(store) => Some(store.clone()),
        _ => None,
    });
    let path = Path::new(turn);
    let mut teller = Teller {
        turn,
        calls: settle_calls(turn, threads, &items, &path),
        path,
        facts: Vec::new(),
        placed: Vec::new(),
        speaker: None,
        guardrails: Vec::new(),
        last_write: 0,
        store: store_before.clone().unwrap_or_else(|| turn.earlier.store.clone()),
    };
    for group in items.chunk_by(|a, b| matches!((a, b), (Item::End(_), Item::End(_)))) {
        match group[0] {
            Item::Seen(observation) => teller.tell_seen(observation),
            Item::Start(index) => teller.tell_start(index),
            Item::End(_) => teller.tell_ends(
                group.iter().filter_map(|item| if let Item::End(index) = item { Some(*index) } else { None }).collect(),
            ),
        }
    }
    teller.tell_guardrails();
    teller.finish(store_before)
}

/// Numbers the calls, and settles what follows from a call's place in the turn.
fn settle_calls<'t>(turn: &Turn<'t>, threads: &'t [Thread<'t>], items: &[Item<'t>], path: &Path<'_>) -> Vec<Call<'t>> {
    let are_all_listed = turn.is_shown_by(&OWN_REPORTS, Aspect::Calls);
    let tells_who_waits = turn.is_shown_by(&OWN_REPORTS, Aspect::Approvals);
    let call = |thread: &'t Thread<'t>| {
        let name = thread.name().unwrap_or_default();
        let life = life::settle(thread, name, turn.rules.failures, are_all_listed);
        let is_handoff = path.is_handoff(name, life.arguments.as_deref().unwrap_or(&Value::Null));
        let (number, was_dropped) = thread.earlier.map_or((0, false), |earlier| (earlier.number, earlier.was_dropped));
        let was_dropped = was_dropped && life.approvals.is_empty();
        Call {
            thread,
            name,
            number,
            life,
            role: if is_handoff { CallRole::Handoff } else { CallRole::Tool },
            was_dropped,
        }
    };
    let mut calls: Vec<_> = threads.iter().map(call).collect();

    let is_a_reply = |item: &Item<'_>| match item {
        Item::Seen(Observation { seen: Seen::Request(request), .. }) => !request.asked.is_side,
        Item::Seen(Observation { seen: Seen::Said { .. }, vantage, .. }) => *vantage == Vantage::Log,
        _ => false,
    };
    let last_reply = items.iter().rposition(is_a_reply);
    let is_over = items.iter().any(|item| item.seen() == Some(&Seen::End));
    let said = items.iter().rev().find_map(|item| match item {
        Item::Seen(Observation { seen: Seen::Said { text, .. }, vantage: Vantage::Answer, .. }) => {
            Some(parse_result(text))
        }
        _ => None,
    });
    let (mut number, mut has_handed_over) = (turn.earlier.calls, false);
    for (position, item) in items.iter().enumerate() {
        let call = match *item {
            Item::Start(index) => {
                number += 1;
                calls[index].number = number;
                &mut calls[index]
            }
            Item::End(index) if threads[index].earlier.is_some() => &mut calls[index],
            _ => {
                has_handed_over &= !is_a_reply(item);
                continue;
            }
        };
        let (life, earlier) = (&call.life, call.thread.earlier);
        let has_gone_on = last_reply > Some(position);
        // As in the frameworks, only the first handoff of a reply is taken.
        let may_hand_over = call.role == CallRole::Handoff && !std::mem::replace(&mut has_handed_over, true);
        if life.end.is_some()
            || life.waits
            || life.approval == Some(Approval::Denied)
            || call.was_dropped && life.ran.is_none()
        {
            continue;
        }
        let has_run = life.ran.is_some() || earlier.is_some_and(|earlier| earlier.has_run);
        let is_unapproved = life.approval == Some(Approval::Awaiting) && !has_run;
        let is_due = !has_run && (earlier.is_none() || !life.approvals.is_empty());
        let ended = |result: Value, error| Some(End { result: result.into(), error, known: Known::Inferred });
        let dropped = |why: &str| ended(why.into(), Some(ToolErrorKind::NotRun));
        call.life.end = if is_unapproved {
            dropped("the agent no longer waits for a decision on this call").filter(|_| tells_who_waits)
        } else if may_hand_over && (has_gone_on || has_run) {
            // Some frameworks never show a handoff's result.
            ended(Value::Null, None)
        } else if let Some(answer) = structured_answer(turn, call, said.as_ref()).filter(|_| is_due) {
            call.role = CallRole::Answer;
            ended(answer, None)
        } else if is_due && are_all_listed {
            dropped("the model asked for this call, but the agent did not report running it")
        } else {
            dropped("the log ends before this call has a result")
                .filter(|_| is_over && is_due && !has_gone_on && earlier.is_none())
        };
    }
    calls
}

/// A call that carries the model's answer gets no result, and is no tool that failed to run.
fn structured_answer(turn: &Turn<'_>, call: &Call<'_>, said: Option<&Value>) -> Option<Value> {
    let arguments = call.life.arguments.as_deref()?;
    let is_named = ANSWER_TOOLS.iter().any(|start| call.name.starts_with(start));
    if call.thread.of(Vantage::Log).next().is_some() {
        return is_named.then(|| arguments.clone());
    }
    let (proposal, said) = (call.thread.of(Vantage::Endpoint).next()?, said?);
    let is_a_tool = turn.rules.tools.contains_key(call.name);
    (is_named || !is_a_tool && (proposal.call.was_forced || equal(said, arguments))).then(|| arguments.clone())
}

impl Teller<'_> {
    fn tell(&mut self, known: Known, what: What) {
        self.facts.push(self.path.fact(known, what));
    }

    /// In the state that a source gives, or else in that of its place.
    fn tell_in(&mut self, stated: Option<&String>, known: Known, what: What) {
        let stated = stated.filter(|state| !self.path.is_ignored(state)).cloned();
        if stated.is_none() {
            self.placed.push(self.facts.len());
        }
        self.facts.push(Fact { known, state: stated.or_else(|| self.path.state()), what });
    }

    fn tell_of(&mut self, index: usize, known: Known, what: What) {
        let thread = self.calls[index].thread;
        self.tell_in(thread.sightings.iter().find_map(|sighting| sighting.call.state.as_ref()), known, what);
    }

    fn tell_seen(&mut self, Observation { vantage, seen, .. }: &Observation) {
        let known = vantage.known();
        match seen.clone() {
            Seen::User { text, persona } => self.tell(known, What::User { text, persona }),
            Seen::Request(request) => self.tell_in(request.state.as_ref(), known, What::Request(request.clone())),
            Seen::Entered(_) if *vantage == Vantage::Answer => self.facts.extend(self.path.enter_listed()),
            Seen::Entered(state) => self.facts.extend(self.path.enter(&state, known)),
            Seen::Speaker(agent) => self.facts.extend(self.path.hear(self.speaker.insert(agent))),
            Seen::Guardrail { name, direction, blocked } => {
                self.guardrails.push((known, What::Guardrail { name, direction, blocked }));
            }
            Seen::Said { text, usage } => {
                self.tell_guardrails();
                let agent = self.speaker.take();
                self.tell(known, What::Said { text, usage, agent });
            }
            Seen::Unfinished(flaw) => self.tell(known, What::Unfinished(flaw)),
            Seen::Store(store) => {
                self.store = store.clone();
                self.tell(known, What::Wrote { by: AGENT.to_owned(), store });
            }
            Seen::Completed(is_over) => self.tell(known, What::Completed(is_over)),
            Seen::Shows(_) | Seen::StoreBefore(_) | Seen::Call(_) | Seen::End => {}
        }
    }

    fn tell_guardrails(&mut self) {
        std::mem::take(&mut self.guardrails).into_iter().for_each(|(known, what)| self.tell(known, what));
    }

    fn tell_start(&mut self, index: usize) {
        let Call { thread, name, number, life, role, .. } = &self.calls[index];
        let (id, arguments) = (thread.ids().next().cloned(), life.arguments.clone().unwrap_or_default());
        let known = thread.sightings.iter().map(|sighting| sighting.vantage.known()).max().unwrap_or(Known::Reported);
        self.tell_of(
            index,
            known,
            What::Call { number: *number, id, name: (*name).to_owned(), arguments, role: *role },
        );
    }

    /// Of calls that ended with nothing else between them. Their handoffs follow them all.
    fn tell_ends(&mut self, mut group: Vec<usize>) {
        group.sort_by_key(|index| self.calls[*index].number);
        if !self.replay_writes(&group) {
            group.sort_by_key(|index| self.calls[*index].life.write.as_ref().map(|(place, _)| *place));
        }
        group.iter().for_each(|index| self.tell_end(*index));
        for index in group {
            let Call { name, life, .. } = &self.calls[index];
            if let Some(End { error: None, known, .. }) = life.end {
                self.facts.extend(self.path.follow(name, &life.arguments.clone().unwrap_or_default(), known));
            }
        }
    }

    /// Makes the calls' writes again in this order, if they do not touch one another. Returns whether it did.
    fn replay_writes(&mut self, order: &[usize]) -> bool {
        let write_of =
            |index: &usize| self.calls[*index].life.write.clone().map(|(place, store)| (place, *index, store));
        let mut writes: Vec<_> = order.iter().filter_map(write_of).collect();
        if writes.is_sorted_by_key(|(place, ..)| *place) {
            return true;
        }
        writes.sort_by_key(|(place, ..)| *place);
        let befores = std::iter::once(&self.store).chain(writes.iter().map(|(.., store)| store));
        let mut made: Vec<_> = writes
            .iter()
            .zip(befores)
            .map(|((_, index, after), before)| (*index, Change::between(before, after)))
            .collect();
        made.sort_by_key(|(index, _)| self.calls[*index].number);
        let (mut store, mut stores) = (self.store.clone(), Vec::new());
        for (index, changes) in made {
            let before = store.clone();
            changes.iter().for_each(|change| change.apply(&mut store));
            if Change::between(&before, &store) != changes {
                return false;
            }
            stores.push((index, store.clone()));
        }
        let last = writes.last().map_or(0, |(place, ..)| *place);
        for (index, store) in stores {
            self.calls[index].life.write = Some((last, store));
        }
        true
    }

    fn tell_end(&mut self, index: usize) {
        let Call { thread, name, number, life, .. } = &self.calls[index];
        let (number, mut told) = (*number, Vec::new());
        // What the trace holds of its arguments so far.
        let mut traced = thread.earlier.map_or(&life.arguments, |earlier| &earlier.arguments).clone();
        let mut if_other = |new: &Option<Arc<Value>>| {
            let is_same = new.as_ref().zip(traced.as_ref()).map_or(*new == traced, |(new, old)| equal(new, old));
            (!is_same).then(|| {
                traced.clone_from(new);
                new.clone().unwrap_or_default()
            })
        };
        for (status, known, edits) in &life.approvals {
            let arguments = if edits.is_some() { if_other(edits) } else { None };
            told.push((*known, What::Approval { number, status: *status, arguments }));
        }
        if let Some((place, store)) = life.write.as_ref().filter(|(place, _)| *place >= self.last_write) {
            (self.last_write, self.store) = (*place, store.clone());
            told.push((Known::Observed, What::Wrote { by: (*name).to_owned(), store: store.clone() }));
        }
        if let Some(End { result, error, known }) = &life.end {
            let arguments = if_other(&life.arguments);
            told.push((*known, What::Ended { number, result: result.clone(), error: *error, arguments }));
        } else if let Some(known) = life.ran {
            told.push((known, What::Ran { number, arguments: if_other(&life.arguments) }));
        }
        told.into_iter().for_each(|(known, what)| self.tell_of(index, known, what));
    }

    fn finish(self, store_before: Option<Json>) -> Settled {
        let Self { turn, calls, path, mut facts, placed, .. } = self;
        let mut shown = Shown::default();
        for told in &turn.observations {
            match told.seen {
                Seen::Shows(aspect) => shown = shown.and(aspect),
                Seen::Store(_) => shown = shown.and(Aspect::Store),
                Seen::Completed(_) => shown = shown.and(Aspect::Status),
                _ => {}
            }
        }
        let names_handoffs = turn.rules.workflow.is_some_and(|workflow| workflow.has_handoffs());
        if path.has_moved_by_call || names_handoffs && turn.earlier.shown.and(shown).has(Aspect::Calls) {
            shown = shown.and(Aspect::Path);
        }
        let has_path = turn.earlier.shown.and(shown).has(Aspect::Path);
        let has_moved = facts.iter().any(|fact| matches!(fact.what, What::Moved { .. } | What::Fired { .. }));
        let is_hooked = turn.is_shown_by(&[Vantage::Hooks], Aspect::Path);
        for (index, fact) in facts.iter_mut().enumerate() {
            let is_placed = placed.binary_search(&index).is_ok();
            let is_lost = match &fact.what {
                What::Request(_)
                | What::Call { .. }
                | What::Approval { .. }
                | What::Ran { .. }
                | What::Ended { .. }
                    if !is_placed =>
                {
                    false
                }
                _ if !has_path => true,
                What::Request(request) => has_moved && (path.has_unplaced_move || request.is_adrift || is_hooked),
                _ => is_placed && path.has_unplaced_move,
            };
            fact.state.take_if(|_| is_lost);
        }
        let conflict = calls.iter().find_map(|call| call.life.conflict.clone());
        let sees_each_write = turn.is_shown_by(&[Vantage::Served, Vantage::Hooks], Aspect::Store);
        Settled { facts, shown, store_before, sees_each_write, open: still_open(calls), conflict }
    }
}

fn still_open(mut calls: Vec<Call<'_>>) -> Vec<OpenCall> {
    calls.sort_by_key(|call| call.number);
    let open = calls.into_iter().filter_map(|Call { thread, name, number, life, was_dropped, .. }| {
        let is_dropped = life.end.as_ref().is_some_and(|end| end.error == Some(ToolErrorKind::NotRun));
        if life.end.is_some() && !is_dropped || life.approval == Some(Approval::Denied) {
            return None;
        }
        let mut ids: Vec<String> = thread.ids().cloned().collect();
        ids.dedup();
        let is_edited = life.approvals.iter().any(|(.., edits)| edits.is_some());
        let unedited =
            thread.earlier.and_then(|earlier| if is_edited { &earlier.arguments } else { &earlier.unedited }.clone());
        Some(OpenCall {
            number,
            ids,
            name: name.to_owned(),
            arguments: life.arguments,
            unedited,
            approval: life.approval,
            has_run: life.ran.is_some() || thread.earlier.is_some_and(|earlier| earlier.has_run),
            was_dropped: (was_dropped || is_dropped) && life.ran.is_none(),
        })
    });
    let mut open: Vec<_> = open.collect();
    let mut too_many = open.iter().filter(|call| call.approval.is_none()).count().saturating_sub(MOST_LEFT_OPEN);
    open.retain(|call| {
        let is_forgotten = call.approval.is_none() && too_many > 0;
        too_many -= usize::from(is_forgotten);
        !is_forgotten
    });
    open
}
