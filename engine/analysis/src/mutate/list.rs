//! Lists the faults to plant, from the workflow and from what the real runs did.

use std::collections::{BTreeMap, BTreeSet};

use runthrough_lang::source::Span;
use runthrough_results::{EdgeKind, EventKind, ToolErrorKind, Verdict};
use runthrough_spec::{Behavior, Edge, State, Suite, Workflow};

use super::fault::{CallFault, CallSite, Fault, Planted, StoreFault, WorkflowFault};
use super::subject::Subject;
use super::{alter, writes};

/// Which subjects did each thing.
type Index<K> = BTreeMap<K, BTreeSet<usize>>;

pub fn faults(suite: &Suite, subjects: &[Subject]) -> Vec<Planted> {
    let mut list = List { suite, subjects, faults: Vec::new() };
    let touched = Touched::by(&list);
    if let Some(workflow) = &suite.workflow {
        workflow
            .states()
            .iter()
            .enumerate()
            .for_each(|(index, state)| list.add_state(workflow, index, state, &touched));
    }
    list.add_calls(&touched);
    list.add_idle_agents();
    list.add_writes();
    list.faults.extend(super::forbidden::faults(subjects));
    list.faults
}

/// What the real runs did to the workflow.
#[derive(Default)]
struct Touched<'a> {
    states: Index<&'a str>,
    /// By state and event. A state's redirect has no event.
    edges: Index<(&'a str, Option<&'a str>)>,
    refused: Index<(&'a str, Option<&'a str>)>,
}

impl<'a> Touched<'a> {
    fn by(list: &List<'a>) -> Self {
        let mut touched = Self::default();
        for (number, subject) in list.passing() {
            for state in subject.run.path() {
                touched.states.entry(state).or_default().insert(number);
            }
            for event in &subject.run.events {
                match &event.kind {
                    EventKind::Transition { from, event, redirected_from, .. } => {
                        let redirect = redirected_from.as_deref().map(|full| (full, None));
                        for key in redirect.into_iter().chain([(from.as_str(), event.as_deref())]) {
                            touched.edges.entry(key).or_default().insert(number);
                        }
                    }
                    EventKind::TransitionRefused { from, event, .. } => {
                        touched.refused.entry((from, event.as_deref())).or_default().insert(number);
                    }
                    _ => {}
                }
            }
        }
        touched
    }

    /// The runs that took the edge, or tried to.
    fn using(&self, state: &'a State, edge: &'a Edge) -> BTreeSet<usize> {
        let key = (state.name.as_str(), edge.event.as_deref());
        [&self.edges, &self.refused].into_iter().filter_map(|index| index.get(&key)).flatten().copied().collect()
    }

    /// The runs that the state's `max_visits` redirected or refused.
    fn stopped_by(&self, workflow: &Workflow, full: &'a State) -> BTreeSet<usize> {
        let leads_there = |(from, event): &(&str, Option<&str>)| {
            workflow
                .state(from)
                .is_some_and(|from| from.exits().any(|edge| edge.event.as_deref() == *event && edge.to == full.name))
        };
        let refused = self.refused.iter().filter(|(key, _)| leads_there(key)).map(|(_, runs)| runs);
        refused.chain(self.edges.get(&(full.name.as_str(), None))).flatten().copied().collect()
    }
}

struct List<'a> {
    suite: &'a Suite,
    subjects: &'a [Subject],
    faults: Vec<Planted>,
}

impl<'a> List<'a> {
    /// A trial that fails within its pass rate can catch nothing.
    fn passing(&self) -> impl Iterator<Item = (usize, &'a Subject)> + use<'a> {
        self.subjects.iter().enumerate().filter(|(_, subject)| subject.run.verdict == Verdict::Passed)
    }

    fn add(&mut self, fault: Fault, names: &[&str], description: String, at: &Span, affected: &BTreeSet<usize>) {
        let id = [&[fault.kind()], names].concat().join("/");
        self.faults.push(Planted {
            id,
            aliases: BTreeSet::new(),
            fault,
            description,
            at: at.clone(),
            affected: affected.iter().copied().collect(),
        });
    }

    fn add_state(&mut self, workflow: &'a Workflow, index: usize, state: &'a State, touched: &Touched<'a>) {
        let (name, fault) = (state.name.as_str(), |fault| Fault::Workflow(index, fault));
        // Only an outside agent takes a `next` edge, and nothing takes one out of a terminal state.
        let is_live = |edge: &Edge| edge.kind == EdgeKind::Redirect || edge.kind != EdgeKind::Next && !state.terminal;
        for (number, edge) in state.edges.iter().enumerate().filter(|(_, edge)| is_live(edge)) {
            let (label, affected) = (edge.event.as_deref().unwrap_or("on_max_visits"), touched.using(state, edge));
            if let Some(other) = look_alike(workflow, state, edge) {
                let description = format!("`{label}` in `{name}` leads to `{other}`, not `{}`", edge.to);
                let redirected = fault(WorkflowFault::Redirected(number, other.to_owned()));
                self.add(redirected, &[name, label], description, &edge.span, &affected);
            }
            let description = format!("`{name}` loses `{label}`, its edge to `{}`", edge.to);
            self.add(fault(WorkflowFault::Removed(number)), &[name, label], description, &edge.span, &affected);
        }
        let is_terminal_anyway =
            self.suite.dialect.dead_ends_are_terminal() && state.events(EdgeKind::Event).next().is_none();
        if state.terminal && !is_terminal_anyway {
            let (description, affected) = (format!("`{name}` is no longer terminal"), touched.states.get(name));
            let affected = affected.cloned().unwrap_or_default();
            self.add(fault(WorkflowFault::TerminalDropped), &[name], description, &state.span, &affected);
        }
        if let Some(limit) = &state.max_visits {
            let description = format!("`{name}` loses its `max_visits` of {}", limit.most);
            let affected = touched.stopped_by(workflow, state);
            self.add(fault(WorkflowFault::LimitDropped), &[name], description, &limit.span, &affected);
        }
    }

    fn add_calls(&mut self, touched: &Touched<'_>) {
        // Each site with its first line, the runs that call there, and those in which each argument can be changed.
        let mut sites: BTreeMap<CallSite, (&Span, BTreeSet<usize>, Index<&str>)> = BTreeMap::new();
        for (number, subject) in self.passing() {
            // A call that its state does not offer tests a guard. It never runs, so a fault in it changes nothing.
            let unoffered: BTreeSet<_> = subject
                .run
                .events
                .iter()
                .filter_map(|event| match &event.kind {
                    EventKind::ToolResult { name, error: Some(ToolErrorKind::NotOffered), .. } => {
                        Some((event.turn, &event.state, name))
                    }
                    _ => None,
                })
                .collect();
            for (heard, call) in
                subject.heard.iter().flat_map(|heard| heard.reply.calls.iter().map(move |call| (heard, call)))
            {
                if unoffered.contains(&(Some(heard.turn), &heard.state, &call.name)) {
                    continue;
                }
                let turn = subject.job.scenario.turns.get(heard.turn as usize - 1).map(|turn| &turn.span);
                let at = heard.origin.as_ref().or(turn).unwrap_or(&subject.job.scenario.span);
                let site = sites.entry(CallSite::of(heard.state.as_deref(), call));
                let (_, runs, arguments) = site.or_insert((at, BTreeSet::new(), Index::new()));
                runs.insert(number);
                let keys = call.arguments.as_object().into_iter().flat_map(|map| map.keys());
                for key in keys.filter(|key| alter::argument(&call.arguments, key, None).is_some()) {
                    arguments.entry(key).or_default().insert(number);
                }
            }
        }
        for (site, (at, runs, arguments)) in &sites {
            match &site.event {
                Some(event) => self.add_transition(site, event, at, runs, touched),
                None => self.add_tool_call(site, at, runs, arguments),
            }
        }
        let suite = self.suite;
        for tool in suite.tools.values().filter(|tool| sites.keys().all(|site| site.tool != tool.name)) {
            let site = CallSite { state: None, tool: tool.name.clone(), event: None };
            let description = format!("the agent never calls `{}`", tool.name);
            self.add(Fault::Call(site, CallFault::Skipped), &[&tool.name], description, &tool.span, &BTreeSet::new());
        }
    }

    fn add_tool_call(&mut self, site: &CallSite, at: &Span, runs: &BTreeSet<usize>, arguments: &Index<&str>) {
        let (tool, fault) = (site.tool.as_str(), |fault| Fault::Call(site.clone(), fault));
        let names: Vec<&str> = site.state.as_deref().into_iter().chain([tool]).collect();
        let place = site.state.as_ref().map(|state| format!(" in `{state}`")).unwrap_or_default();
        self.add(fault(CallFault::Skipped), &names, format!("the agent skips `{tool}`{place}"), at, runs);
        self.add(fault(CallFault::Repeated), &names, format!("the agent calls `{tool}` twice{place}"), at, runs);
        for (key, runs) in arguments {
            let description = format!("the agent calls `{tool}`{place} with another `{key}`");
            self.add(
                fault(CallFault::ArgumentChanged((*key).to_owned())),
                &[&names[..], &[key]].concat(),
                description,
                at,
                runs,
            );
        }
    }

    /// A transition that the workflow would only refuse is no fault to plant: it changes nothing.
    fn add_transition(
        &mut self,
        site: &CallSite,
        event: &str,
        at: &Span,
        runs: &BTreeSet<usize>,
        touched: &Touched<'_>,
    ) {
        let Some((workflow, name)) = self.suite.workflow.as_ref().zip(site.state.as_deref()) else { return };
        let Some(state) = workflow.state(name) else { return };
        if !touched.edges.contains_key(&(name, Some(event))) {
            return;
        }
        let edges: Vec<&Edge> = state.edges_of(EdgeKind::Event).collect();
        let Some(index) = edges.iter().position(|edge| edge.event.as_deref() == Some(event)) else { return };
        let (names, fault) = ([name, event], |fault| Fault::Call(site.clone(), fault));
        self.add(fault(CallFault::Skipped), &names, format!("the agent does not send `{event}` in `{name}`"), at, runs);
        let accepts_it =
            |next: &State| !next.terminal && !next.ends_turn && next.events(EdgeKind::Event).any(|own| own == event);
        if workflow.state(&edges[index].to).is_some_and(accepts_it) {
            self.add(
                fault(CallFault::Repeated),
                &names,
                format!("the agent sends `{event}` twice from `{name}`"),
                at,
                runs,
            );
        }
        if let Some(other) = edges[(index + 1) % edges.len()].event.as_deref().filter(|other| *other != event) {
            let description = format!("the agent sends `{other}` in `{name}`, not `{event}`");
            self.add(fault(CallFault::OtherEvent(other.to_owned())), &names, description, at, runs);
        }
    }

    /// One for each scenario, as each must be able to fail by itself.
    fn add_idle_agents(&mut self) {
        let mut scenarios: BTreeMap<&str, (&Span, BTreeSet<usize>)> = BTreeMap::new();
        for (number, subject) in self.passing().filter(|(_, subject)| !subject.heard.is_empty()) {
            let scenario = &subject.job.scenario;
            scenarios.entry(&scenario.id).or_insert((&scenario.span, BTreeSet::new())).1.insert(number);
        }
        for (id, (at, runs)) in scenarios {
            self.add(Fault::Idle, &[id], format!("the agent does nothing in `{id}`"), at, &runs);
        }
    }

    fn add_writes(&mut self) {
        /// The runs that a fault can touch, and its paths with their record ids.
        type Reach = (BTreeSet<usize>, BTreeSet<String>);
        let mut found: BTreeMap<(&str, String, StoreFault), Reach> = BTreeMap::new();
        for (number, subject) in self.passing() {
            for event in &subject.run.events {
                let EventKind::StoreChange { by, changes } = &event.kind else { continue };
                let dropped = changes.iter().map(|change| (change.path.clone(), StoreFault::WriteDropped));
                let numbers = changes.iter().flat_map(writes::numbers).map(|path| (path, StoreFault::NumberChanged));
                for (path, fault) in dropped.chain(numbers) {
                    let (runs, paths) = found.entry((by, subject.record_ids.shape(&path), fault)).or_default();
                    runs.insert(number);
                    paths.insert(writes::shape_with_ids(&path));
                }
            }
        }
        for ((by, path, fault), (runs, paths)) in found {
            let description = match fault {
                StoreFault::WriteDropped => format!("`{by}` does not save {path}"),
                StoreFault::NumberChanged => format!("`{by}` saves a number that is off by one at {path}"),
            };
            let names = [by, path.strip_prefix('/').unwrap_or(&path)];
            let at = writer(self.suite, by);
            self.add(Fault::Store { by: by.to_owned(), path: path.clone(), fault }, &names, description, at, &runs);
            if let Some(planted) = self.faults.last_mut() {
                planted.aliases = paths.iter().map(|path| format!("{}/{by}{path}", planted.fault.kind())).collect();
            }
        }
    }
}

/// Where the pack names the function of the tool or state `by`.
fn writer<'a>(suite: &'a Suite, by: &str) -> &'a Span {
    let of_tool = suite.tools.get(by).map(|tool| match &tool.behavior {
        Behavior::Call(function) => function.span(),
        _ => &tool.span,
    });
    let state = suite.workflow.as_ref().and_then(|workflow| workflow.state(by));
    let of_state = state.and_then(|state| state.run.as_ref().or(state.before_turn.as_ref()));
    of_state.map(|function| function.span()).or(of_tool).unwrap_or(&suite.span)
}

/// The wrong target that is hardest to notice: the state that is most like the right one.
fn look_alike<'a>(workflow: &'a Workflow, from: &State, edge: &Edge) -> Option<&'a str> {
    let right = workflow.state(&edge.to)?;
    let tools = |state: &'a State| state.prompt.iter().flat_map(|prompt| &prompt.tools);
    let likeness = |other: &&'a State| {
        let events =
            right.events(EdgeKind::Event).filter(|event| other.events(EdgeKind::Event).any(|own| own == *event));
        let shared = events.count() + tools(right).filter(|tool| tools(other).any(|own| own == *tool)).count();
        (other.run.is_some() == right.run.is_some(), other.terminal == right.terminal, shared, other.name != from.name)
    };
    let others = workflow.states().iter().rev().filter(|other| other.name != right.name);
    others.max_by_key(likeness).map(|state| state.name.as_str())
}
