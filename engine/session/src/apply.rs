//! Appends settled facts to the trace, and holds them to the workflow and the limits as the engine's own are.

use runthrough_lang::source::Span;
use runthrough_lang::text::{is_slip_for, names, show, suggest};
use runthrough_results::{Approval, Code, EdgeKind, EventKind, Known, Status};
use runthrough_spec::trace::Request;
use runthrough_spec::{Builtin, State};
use runthrough_wire::observation::Aspect;
use serde_json::Value;

use crate::conversation::Stamp;
use crate::reconcile::{CallRole, Fact, Settled, What};
use crate::{Conversation, Flow, Moment, Setting, Stop, limits, transitions};

/// Every fact has happened, so all go into the trace. The error is the first thing that went wrong. `source` is where
/// the pack names the agent or the log.
pub fn apply(setting: Setting<'_>, conversation: &mut Conversation, settled: &Settled, source: &Span) -> Flow {
    let (status, has_own_status) = (conversation.saved().status, conversation.shows(Aspect::Status));
    conversation.begin_settling(settled);
    let mut first = Ok(());
    for fact in &settled.facts {
        first = first.and(append(setting, conversation, fact, source));
    }
    if has_own_status && !settled.shown.has(Aspect::Status) {
        conversation.set_status(status);
    }
    if let Some(conflict) = &settled.conflict {
        return Err(Stop::broken(conflict.code, &conflict.message, source).hint(conflict.hint.map(str::to_owned)));
    }
    let now = setting.at(conversation);
    first?;
    limits::check_calls(now)?;
    limits::check_spending(now)?;
    expect_calls_in_place(now, settled, source)?;
    expect_calls_approved(now)
}

fn append(setting: Setting<'_>, conversation: &mut Conversation, fact: &Fact, source: &Span) -> Flow {
    let stamp = Stamp { known: fact.known, state: fact.state.clone() };
    let name = |number: &u32| conversation.trace().call(*number).name.clone();
    let kind = match fact.what.clone() {
        What::User { text, persona } => {
            let now = setting.at(conversation);
            let label = now.turn().and_then(|turn| turn.label.clone());
            let clock = conversation.saved().now.clone().filter(|_| fact.known == Known::Observed);
            conversation.turn_mut().user_text.clone_from(&text);
            EventKind::User { text, label, now: clock, persona }
        }
        What::Request(request) => {
            let (is_side, usage) = (request.asked.is_side, request.usage);
            if let Some(whole) = request.whole.clone() {
                conversation.keep_request(Request { whole, state: fact.state.clone(), is_side });
            }
            conversation.turn_mut().model_calls += u32::from(!is_side);
            conversation.spend(&usage);
            // The agent may use a model's text to route or to extract, so only its own answer counts as a reply.
            let (prompt, request) = (Some(request.prompt_id.clone()), Some(Box::new(request.asked.clone())));
            EventKind::Assistant { text: String::new(), prompt, by: None, usage, request }
        }
        What::Said { text, usage, .. } => EventKind::Assistant { text, prompt: None, by: None, usage, request: None },
        What::Guardrail { name, direction, blocked } => EventKind::Guardrail { guardrail: name, direction, blocked },
        What::Call { number, name, arguments, .. } => EventKind::ToolCall { call: number, name, arguments },
        What::Approval { number, status, arguments } => {
            EventKind::Approval { call: number, name: name(&number), status, arguments }
        }
        What::Ran { number, arguments } => EventKind::ToolRan { call: number, name: name(&number), arguments },
        What::Ended { number, result, error, arguments } => {
            EventKind::ToolResult { call: number, name: name(&number), result, error, arguments }
        }
        What::Wrote { by, store } => {
            conversation.write_store(store, &by, stamp);
            return Ok(());
        }
        What::Completed(is_over) => {
            conversation.set_status(if is_over { Status::Completed } else { Status::Running });
            return Ok(());
        }
        What::Moved { to } => return transitions::follow(setting, conversation, &to, fact.known, source),
        What::Fired { event } => return fire(setting, conversation, &event, fact.known),
        What::StrayHandoff { tool, arguments, agent } => {
            return Err(stray_handoff(setting.at(conversation), &tool, &arguments, agent.as_deref(), source));
        }
        What::Unfinished(flaw) => {
            let message = format!("the transcript has a reply that {flaw}");
            return Err(Stop::broken(Code::ModelFailed, message, setting.at(conversation).here()));
        }
    };
    conversation.append(kind, stamp);
    Ok(())
}

fn fire(setting: Setting<'_>, conversation: &mut Conversation, event: &str, known: Known) -> Flow {
    match transitions::propose(setting.at(conversation), EdgeKind::Event, event, None)? {
        Ok(pending) => pending.known(known).commit(conversation),
        Err(reason) => {
            conversation.refuse_transition(event, &reason);
            let message = format!("the agent makes a move that the workflow does not allow: {reason}");
            return Err(Stop::failed(Code::TransitionRefused, message, setting.at(conversation).here()));
        }
    }
    Ok(())
}

fn stray_handoff(now: Moment<'_, '_>, tool: &str, arguments: &Value, agent: Option<&str>, source: &Span) -> Stop {
    let states = || now.setting.suite.workflow.iter().flat_map(|workflow| workflow.states());
    let ways = || states().flat_map(|state| state.entered_by.iter().map(move |way| (state, &way.tool)));
    let has_arguments = arguments.as_object().is_some_and(|arguments| !arguments.is_empty());
    let call = if has_arguments { format!("`{tool}` {}", show(arguments)) } else { format!("`{tool}`") };

    let by_agent = || now.setting.suite.workflow.as_ref()?.state_of_agent(agent?);
    let meant = by_agent().or_else(|| {
        Some(
            ways()
                .find(|(_, named)| tool.starts_with(*named) || named.starts_with(tool) || is_slip_for(named, tool))?
                .0,
        )
    });
    let advice = match meant {
        Some(state) => format!("if it leads to `{}`, name it in that state's `entered_by`", state.name),
        None => "name it in the `entered_by` of the state that it leads to".to_owned(),
    };
    let or_else =
        agent.map(|agent| format!("; if it is no move, list `{agent}` in `ignore_states`")).unwrap_or_default();
    let message = format!("the agent handed over with {call}, which fits no state of the workflow");
    Stop::failed(Code::TransitionRefused, message, meant.map_or(source, |state| &state.span))
        .hint(format!("{advice}{or_else}"))
}

/// A call's state must be on the turn's path. If every state in which it may have been made lists its tools, it must
/// be to one of them.
fn expect_calls_in_place(now: Moment<'_, '_>, settled: &Settled, source: &Span) -> Flow {
    let Some(workflow) = &now.setting.suite.workflow else { return Ok(()) };
    let (conversation, has_path) = (now.conversation, now.conversation.shows(Aspect::Path));
    let from = &conversation.turn().from;
    let entered = conversation.trace().moves()[from.moves..].iter().map(|step| step.to.as_str());
    let possible: Vec<&str> = match has_path {
        true => from.state.as_deref().into_iter().chain(entered).collect(),
        false => workflow.states().iter().map(|state| state.name.as_str()).collect(),
    };
    for fact in &settled.facts {
        let What::Call { name, role, .. } = &fact.what else { continue };
        if let Some(state) = fact.state.as_deref().filter(|state| !possible.contains(state)) {
            let place = if has_path { "on its path in this turn" } else { "in the workflow" };
            let message = format!("the agent says that it called `{name}` in `{state}`, which is not {place}");
            return Err(Stop::failed(Code::TransitionRefused, message, source)
                .hint(transitions::or_plumbing(suggest(state, &possible))));
        }
        let candidates = fact.state.as_deref().map_or_else(|| possible.clone(), |state| vec![state]);
        let states: Vec<_> = candidates.iter().filter_map(|name| workflow.state(name)).collect();
        let forbids = |state: &&State| {
            state.lists_tools
                && state.prompt.as_ref().is_some_and(|prompt| !prompt.tools.contains(name))
                && !state.unlisted.calls.contains(name)
        };
        if let Some(first) = states.first()
            && has_path
            && *role == CallRole::Tool
            && !Builtin::is_reserved(name)
            && states.iter().all(forbids)
        {
            let message =
                format!("the agent called `{name}`, which is not among the `tools` of {}", names(&candidates));
            return Err(Stop::failed(Code::NotOffered, message, &first.span));
        }
    }
    Ok(())
}

fn expect_calls_approved(now: Moment<'_, '_>) -> Flow {
    let conversation = now.conversation;
    for call in conversation.trace().calls()[conversation.turn().from.calls..].iter().filter(|call| call.has_run()) {
        let gated = now
            .setting
            .suite
            .tools
            .get(&call.name)
            .filter(|tool| tool.needs_approval && conversation.shows(Aspect::Approvals));
        let (why, at) = match (call.approval, gated, call.unkept_approval()) {
            (Some(Approval::Denied), ..) => ("although it was denied".to_owned(), now.here()),
            (None | Some(Approval::Awaiting), Some(tool), _) => {
                ("without the approval that it needs".to_owned(), &tool.span)
            }
            (_, _, Some(approved)) if call.was_edited || gated.is_some() => {
                (format!("although {} was approved", show(approved)), now.here())
            }
            _ => continue,
        };
        return Err(Stop::failed(
            Code::NotApproved,
            format!("`{}` {} ran {why}", call.name, show(&call.arguments)),
            at,
        ));
    }
    Ok(())
}
