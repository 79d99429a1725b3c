//! Checks on the path through the workflow.

use runthrough_lang::text::names;
use runthrough_results::EventKind;

use super::order::in_order;
use super::prelude::*;
use crate::Edge;
use crate::assert::Param;
use crate::trace::Move;

const STATE: Param = required(&["state"], Kind::State);

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["state_is"],
        doc: "It is the current state.",
        params: &[STATE],
        example: "closed",
        needs: Needs::Path,
        build: |params| {
            let state = params.text("state")?;
            if params.is_negated() {
                params.asks_for(entering(&state));
            }
            test(move |view| state_is(view, &state))
        },
    },
    AssertionType {
        names: &["path_is"],
        doc: "The path is exactly these states.",
        params: &[required(&["path", "states", "sequence"], Kind::States)],
        example: "[intake, closed]",
        needs: Needs::Path,
        build: path_is,
    },
    AssertionType {
        names: &["transitioned_to"],
        doc: "Some transition ended in the state. Starting there does not count.",
        params: &[STATE],
        example: "closed",
        needs: Needs::Path,
        build: |params| {
            let state = params.text("state")?;
            let is_negated = params.is_negated();
            params.asks_for(entering(&state));
            test(move |view| {
                let entered = view.moves().iter().rev().any(|step| step.to == state);
                Finding::new(entered, format!("a transition to {state}"), view.show_path())
                    .flagged(
                        Code::NoSuchEdge,
                        if is_negated { missing_edge(view, None, None, Some(&state)) } else { None },
                    )
                    .hint(|| way_to(view, &state))
            })
        },
    },
    AssertionType {
        names: &["never_entered"],
        doc: "No transition ended in any of the states, and the conversation did not start in one.",
        params: &[required(&["states", "state"], Kind::States)],
        example: "[adjudicate]",
        needs: Needs::Path,
        build: |params| {
            let states = params.texts("states");
            params.forbids(entering(states.first()?));
            let forbidden: Arc<str> = format!("move to {}", names(&states)).into();
            test(move |view| {
                let holds = !entered(view).any(|state| states.iter().any(|banned| banned == state));
                Finding::new(holds, format!("never in {}", states.join(" or ")), view.show_path())
                    .forbidding(&forbidden)
            })
        },
    },
    AssertionType {
        names: &["visits"],
        doc: "The number of times that the state is on the path is within the bounds.",
        params: &[STATE, optional(&["min"], Kind::Count), optional(&["max"], Kind::Count)],
        example: "{state: intake, max: 2}",
        needs: Needs::Path,
        build: |params| {
            let (state, range) = (params.text("state")?, params.range("min", "max")?);
            test(move |view| {
                let visits = view.path().filter(|visited| *visited == state).count();
                Finding::new(range.holds(visits), format!("{} to {state}", range.of("visit")), count(visits, "visit"))
            })
        },
    },
    AssertionType {
        names: &["transition"],
        doc: "Some transition has all of the parts given. `to` is its real destination.",
        params: &[optional(&["event"], Kind::Event), optional(&["from"], Kind::State), optional(&["to"], Kind::State)],
        example: "{from: intake, event: Resolve, to: closed}",
        needs: Needs::Path,
        build: transition,
    },
    AssertionType {
        names: &["transition_refused"],
        doc: "The workflow refused a transition, with the parts given. This is how a scenario expects a scripted \
              transition to be refused.",
        params: &[
            optional(&["event"], Kind::Event),
            optional(&["from"], Kind::State),
            optional(&["reason"], Kind::Text),
        ],
        example: "Paid",
        needs: Needs::Engine,
        build: refused,
    },
    AssertionType {
        names: &["workflow_transition_order"],
        doc: "These states were entered in this order; others may come between. Scores the share reached.",
        params: &[required(&["sequence"], Kind::States)],
        example: "[adjudicate, closed]",
        needs: Needs::Path,
        build: |params| {
            let (sequence, is_negated) = (params.texts("sequence"), params.is_negated());
            test(move |view| {
                let finding = in_order(&sequence, view.moves().iter().map(|step| step.to.as_str()), view.show_path());
                let holds_with_start = || in_order(&sequence, view.path(), String::new()).score == 1.0;
                let hidden = (is_negated && finding.score < 1.0 && holds_with_start())
                    .then(|| "the run went this way, but the state in which it began does not count".to_owned());
                finding.flagged(Code::NearMiss, hidden)
            })
        },
    },
    AssertionType {
        names: &["workflow_complete"],
        doc: "As `completed: true`.",
        params: &[],
        example: "true",
        needs: Needs::Status,
        build: |_| test(|view| super::business::completed(view, true)),
    },
    AssertionType {
        names: &["spoke_in_state"],
        doc: "The agent said something while in the state.",
        params: &[STATE],
        example: "closed",
        needs: Needs::Path,
        build: |params| {
            let state = params.text("state")?;
            test(move |view| {
                let spoken = view.replies().iter().filter(|reply| !reply.text.trim().is_empty());
                let mut states: Vec<&str> = spoken.filter_map(|reply| reply.state.as_deref()).collect();
                states.dedup();
                let actual = format!("replies in {}", recent(&states, ", ", "no state", |state| (*state).to_owned()));
                Finding::new(states.contains(&state.as_str()), format!("a reply in {state}"), actual)
            })
        },
    },
    AssertionType {
        names: &["workflow_tool_access"],
        doc: "Each call is among the `allowed` tools of the rule for the `state` in which it was made. States with no \
              rule, and the workflow's own tools, are free.",
        params: &[required(&["rules"], Kind::Maps)],
        example: "[{state: intake, allowed: [lookup_order]}, {state: closed, allowed: []}]",
        needs: Needs::PathAndCalls,
        build: tool_access,
    },
    AssertionType {
        names: &["artifact"],
        doc: "The artifact is set, and its text matches `value` if that is given.",
        params: &[required(&["name"], Kind::Artifact), optional(&["value"], Kind::Matcher)],
        example: "{name: notes, value: {$contains: refund}}",
        needs: Needs::Engine,
        build: |params| {
            let (name, matcher) = (params.text("name")?, params.node("value").and_then(|node| params.matcher(node)));
            test(move |view| match (view.session.artifacts.get(&name), &matcher) {
                (Some(text), Some(matcher)) => super::business::matches(matcher, &name, &text.as_str().into()),
                (Some(text), None) => Finding::new(true, format!("`{name}` is set"), quote(text)),
                (None, _) => Finding::new(false, format!("`{name}` is set"), "it never was"),
            })
        },
    },
];

pub fn state_is(view: &View<'_>, wanted: &str) -> Finding {
    let state = view.session.state.as_deref();
    Finding::new(state == Some(wanted), wanted, state.unwrap_or("no state")).hint(|| way_to(view, wanted))
}

fn entering(state: &str) -> impl Fn(&View<'_>) -> Option<Breach> + use<> {
    let state = state.to_owned();
    move |_| Some(Breach::Enter(state.clone()))
}

/// The states that transitions entered, and the first state if the scope reaches back to the start.
fn entered<'a>(view: &View<'a>) -> impl Iterator<Item = &'a str> {
    view.path().skip(usize::from(view.from.events > 0 && view.from.state.is_some()))
}

/// Says where the run could have gone to `wanted`, and what it did there.
fn way_to(view: &View<'_>, wanted: &str) -> Option<String> {
    let way_from = |state: &str| {
        let edge = view.workflow?.state(state)?.exits().find(|edge| edge.to == wanted)?;
        let on = edge.event.as_ref().map(|event| format!(" on `{event}`")).unwrap_or_default();
        Some(format!("`{state}` reaches `{wanted}`{on}"))
    };
    let sent = |step: &Move| {
        let by = step.cause.as_ref().map_or("the agent".to_owned(), Clone::clone);
        step.event.as_ref().map_or(format!("{by} went to `{}`", step.to), |event| format!("{by} sent `{event}`"))
    };
    let last = view.moves().last();
    if let Some(step) = last.filter(|step| step.redirected_from.as_deref() == Some(wanted)) {
        return Some(format!("`{wanted}` had had its `max_visits`, so the run went to `{}`", step.to));
    }
    if let Some(step) = last.filter(|step| step.from == wanted) {
        return Some(format!("the run left `{wanted}` when {}", sent(step)));
    }
    if let Some(way) = way_from(view.session.state.as_deref()?)
        && last.is_none_or(|step| way_from(&step.from).is_none())
    {
        return Some(format!("{way}, but no such transition was committed"));
    }
    let missed =
        view.moves().iter().rev().find_map(|step| Some(format!("{}, but {}", way_from(&step.from)?, sent(step))));
    missed.or_else(|| {
        let step = last?;
        let edge = view.workflow?.state(&step.from)?.exits().find(|edge| edge.event == step.event)?;
        let event = edge.event.as_ref()?;
        Some(format!("`{}` has no edge to `{wanted}`; at {}, `{event}` leads to `{}`", step.from, edge.span, edge.to))
    })
}

fn path_is(params: &Params<'_>) -> Option<Test> {
    let (wanted, is_negated) = (params.texts("path"), params.is_negated());
    test(move |view| {
        let is_path = |skipped: usize| view.path().skip(skipped).eq(wanted.iter().map(String::as_str));
        let hidden = (is_negated && is_path(1))
            .then(|| "the run went this way, but a path starts with the state in which its scope began".to_owned());
        let mut moves = wanted.windows(2).filter(|_| is_negated);
        let no_edge = moves.find_map(|pair| missing_edge(view, Some(&pair[0]), None, Some(&pair[1])));
        let finding = Finding::new(is_path(0), wanted.join(" -> "), view.show_path());
        finding.flagged(Code::NearMiss, hidden).flagged(Code::NoSuchEdge, no_edge).hint(|| {
            let index = view.path().zip(&wanted).take_while(|(taken, wanted)| taken == wanted).count();
            let position = index + 1;
            Some(match (wanted.get(index), view.path().nth(index)) {
                (Some(_), Some(taken)) if index == 0 => {
                    format!("a path starts with the state in which its scope began, `{taken}`")
                }
                (Some(wanted), Some(taken)) => format!("position {position} is `{taken}`, not `{wanted}`"),
                (Some(wanted), None) => format!("the path ends before position {position}, `{wanted}`"),
                (None, taken) => format!("the path goes on at position {position}, to `{}`", taken?),
            })
        })
    })
}

fn arrow(from: Option<&str>, event: Option<&str>, to: Option<&str>) -> String {
    let (from, to) = (from.unwrap_or("(any)"), to.unwrap_or("(any)"));
    event.map_or(format!("{from} -> {to}"), |event| format!("{from} -[{event}]-> {to}"))
}

fn fits(wanted: &Option<String>, found: Option<&str>) -> bool {
    wanted.is_none() || wanted.as_deref() == found
}

fn transition(params: &Params<'_>) -> Option<Test> {
    let (from, event, to) = (params.text("from"), params.text("event"), params.text("to"));
    if from.is_none() && event.is_none() && to.is_none() {
        return params.nothing_to_check("`from`, `event` or `to`");
    }
    let is_negated = params.is_negated();
    test(move |view| {
        let is_wanted = |step: &Arc<Move>| {
            fits(&from, Some(&step.from)) && fits(&event, step.event.as_deref()) && fits(&to, Some(&step.to))
        };
        let actual = recent(view.moves(), ", ", "no transition", |step| {
            arrow(Some(&step.from), step.event.as_deref(), Some(&step.to))
        });
        let holds = view.moves().iter().any(is_wanted);
        // An outside agent names no event, so one is known only where the workflow has a single way.
        let may_be_wanted = |step: &Arc<Move>| {
            step.event.is_none()
                && fits(&from, Some(&step.from))
                && fits(&to, Some(&step.to))
                && has_event(view, step, event.as_deref())
        };
        let doubt = (!holds && view.moves().iter().any(may_be_wanted)).then_some(Doubt::Incomparable);
        Finding { doubt, ..Finding::new(holds, arrow(from.as_deref(), event.as_deref(), to.as_deref()), actual) }
            .flagged(
                Code::NoSuchEdge,
                is_negated.then(|| missing_edge(view, from.as_deref(), event.as_deref(), to.as_deref())).flatten(),
            )
            .hint(|| way_to(view, to.as_deref()?))
    })
}

/// A message, if no move that the workflow allows has all the parts given.
fn missing_edge(view: &View<'_>, from: Option<&str>, event: Option<&str>, to: Option<&str>) -> Option<String> {
    let workflow = view.workflow?;
    let states = workflow.states().iter().filter(|state| from.is_none_or(|from| from == state.name));
    let leads_there = |edge: &Edge| {
        let instead = workflow.state(&edge.to).and_then(|full| full.redirect());
        to.is_none_or(|to| to == edge.to || instead.is_some_and(|instead| to == instead.to))
    };
    let mut edges = states.flat_map(|state| state.exits());
    let is_there =
        edges.any(|edge| event.is_none_or(|event| edge.event.as_deref() == Some(event)) && leads_there(edge));
    (!is_there).then(|| format!("the workflow has no edge {}", arrow(from, event, to)))
}

/// Whether the workflow has this event among the ways that the move could have taken.
fn has_event(view: &View<'_>, step: &Move, event: Option<&str>) -> bool {
    let mut exits =
        view.workflow.and_then(|workflow| workflow.state(&step.from)).into_iter().flat_map(|state| state.exits());
    exits.any(|edge| edge.to == step.to && edge.event.as_deref() == event)
}

fn refused(params: &Params<'_>) -> Option<Test> {
    let (wanted_from, wanted_event, wanted_reason) = (params.text("from"), params.text("event"), params.text("reason"));
    test(move |view| {
        let (mut seen, mut evidence, mut call) = (Vec::new(), Vec::new(), view.from.calls as u32);
        for entry in view.events() {
            match &entry.kind {
                EventKind::ToolCall { call: number, .. } | EventKind::Approval { call: number, .. } => call = *number,
                EventKind::TransitionRefused { from, event, reason } => {
                    let has_reason = wanted_reason.as_ref().is_none_or(|part| reason.contains(part));
                    if fits(&wanted_from, Some(from)) && fits(&wanted_event, event.as_deref()) && has_reason {
                        evidence.push(call);
                    }
                    seen.push(reason);
                }
                _ => {}
            }
        }
        let event = wanted_event.as_ref().map_or("a transition".to_owned(), |event| format!("`{event}`"));
        let from = wanted_from.as_ref().map(|from| format!(" in {from}")).unwrap_or_default();
        let actual = recent(&seen, "; ", "none was refused", |reason| format!("refused: {reason}"));
        Finding::new(!evidence.is_empty(), format!("{event} is refused{from}"), actual).about(evidence)
    })
}

fn tool_access(params: &Params<'_>) -> Option<Test> {
    let read = |node| {
        let fields = params.fields(node, &["state", "allowed"])?;
        let (state, allowed) = (fields.require("state")?, fields.require("allowed")?);
        params.known(state, "state", &params.vocabulary.states);
        allowed.each().for_each(|tool| params.known_tool(tool));
        Some((state.string()?, allowed.strings()))
    };
    let rules: Vec<_> = params.each("rules").into_iter().filter_map(read).collect();
    test(move |view| {
        let breach = view.calls().iter().filter(|call| !Builtin::is_of_workflow(&call.name)).find_map(|call| {
            let applies = |(state, _): &&(String, Vec<String>)| call.state.as_ref() == Some(state);
            rules.iter().filter(applies).find(|(_, allowed)| !allowed.contains(&call.name)).map(|rule| (call, rule))
        });
        match breach {
            Some((call, (state, allowed))) => {
                let allowed =
                    if allowed.is_empty() { "no tool".to_owned() } else { format!("only {}", names(allowed)) };
                Finding::new(false, format!("{allowed} in {state}"), format!("`{}` was called in {state}", call.name))
            }
            None => Finding::new(true, "each call is allowed in its state", view.show_calls()),
        }
    })
}
