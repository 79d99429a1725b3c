//! Finds the input that had no effect on its run, which therefore tested something else than was written.

use runthrough_lang::source::Span;
use runthrough_lang::text::count;
use runthrough_lang::unread::{Section, Unread};
use runthrough_results::{Code, Diagnostic};
use runthrough_spec::{Behavior, Input, Invariant, Rule, Transport};
use runthrough_wire::observation::Aspect;

use crate::Moment;

pub fn find(now: Moment<'_, '_>) -> Vec<Diagnostic> {
    let (scenario, unread) = (now.setting.scenario, &now.conversation.ledger().unread);
    match now.setting.suite.agent.as_ref().map(|agent| &agent.transport) {
        Some(Transport::Http { turn, fetch }) => {
            let names = std::iter::once(turn).chain(fetch).flat_map(|request| request.url.split(['{', '}']));
            names.for_each(|name| unread.read(Section::Variables, name));
        }
        // A process is sent the whole store, and the time.
        Some(_) => [Section::Store, Section::Clock].into_iter().for_each(|section| unread.read_all(section)),
        None => {}
    }
    let advances =
        scenario.turns.iter().enumerate().filter(|(index, _)| unread.has(Section::Clock, &index.to_string()));
    let advances = advances
        .map(|(_, turn)| turn.span.warning(Code::UnusedInput, "nothing read `now` after this turn's `advance`"));
    stand_ins(now).chain(inputs(&scenario.inputs, unread)).chain(advances).chain(limits(now)).collect()
}

/// A key that replaces one of the pack's may be a part of a larger setting, so it is enough that some of that was read.
pub fn inputs(inputs: &[Input], unread: &Unread) -> Vec<Diagnostic> {
    let is_unread = |input: &Input| unread.has(input.section, &input.key);
    let is_idle = |input: &&Input| {
        is_unread(input)
            && (input.is_new || inputs.iter().filter(|other| other.section == input.section).all(is_unread))
    };
    let flag = |input: &Input| {
        let message = match input.is_new {
            true => format!("`{}` replaces nothing in the pack, and nothing read it", input.key),
            false => format!("no script, template or check read `{}`", input.key),
        };
        input
            .span
            .warning(Code::UnusedInput, message)
            .with_hint(input.meant.as_ref().map(|meant| format!("did you mean `{meant}`?")))
    };
    inputs.iter().filter(is_idle).map(flag).collect()
}

fn stand_ins(now: Moment<'_, '_>) -> impl Iterator<Item = Diagnostic> {
    let (scenario, conversation) = (now.setting.scenario, now.conversation);
    let is_python = now.setting.suite.agent.as_ref().is_some_and(|agent| agent.python().is_some());
    let is_served = !conversation.is_observed() || is_python || conversation.ledger().serves_tools;
    scenario.stand_ins.iter().filter_map(move |(tool, at)| {
        let calls = conversation.trace().calls().iter();
        let made = calls.filter(|call| is_served && call.name == *tool && !call.has_not_run()).count();
        let is_excused = conversation.ledger().excused_stand_ins.contains(tool)
            || scenario.invariants.iter().any(|invariant| forbids(invariant, tool, made));
        let message = match scenario.tools.get(tool)? {
            _ if is_excused => return None,
            _ if !is_served => {
                format!("the agent never connects to RUNTHROUGH_MCP_URL, so it never meets this `{tool}`")
            }
            _ if made == 0 => format!("this stand-in was never used, as `{tool}` never ran"),
            Behavior::Sequence(results) if made < results.len() => {
                format!(
                    "not all of the {} of this stand-in were used, as `{tool}` had {}",
                    count(results.len(), "result"),
                    count(made, "call")
                )
            }
            _ => return None,
        };
        let hint = (made == 0).then(|| format!("if it is there to catch a call, add `tools_not_called: {tool}`"));
        Some(at.warning(Code::UnusedStandIn, message).with_hint(hint))
    })
}

/// Whether it would not let the tool be called once more.
fn forbids(invariant: &Invariant, tool: &String, made: usize) -> bool {
    match &invariant.rule {
        Rule::AtMost { most, .. } => *most as usize <= made && invariant.tools.contains(tool),
        Rule::Holds(condition) => {
            invariant.only_forbids() && condition.only_for_tools.iter().any(|tools| tools.contains(tool))
        }
        _ => false,
    }
}

fn limits(now: Moment<'_, '_>) -> Vec<Diagnostic> {
    let (suite, scenario, conversation) = (now.setting.suite, now.setting.scenario, now.conversation);
    let policy = &scenario.policy;
    let has_logic = !conversation.is_observed()
        && suite.workflow.iter().flat_map(|workflow| workflow.states()).any(|state| state.run.is_some());
    let (sees_calls, sees_rounds) = (conversation.shows(Aspect::Calls), conversation.shows(Aspect::Requests));
    let limits = [
        (&policy.max_rounds, sees_rounds, "no request to a model was seen"),
        (&policy.max_tool_calls_per_turn, sees_calls, "the agent reports no `tool_calls`"),
        (&policy.max_total_tool_calls, sees_calls, "the agent reports no `tool_calls`"),
        (&policy.max_hops, has_logic, "the run has no logic state"),
    ];
    let limits =
        limits.into_iter().map(|(limit, is_counted, why)| (limit.as_ref().map(|limit| &limit.span), is_counted, why));
    let has_cost = now.setting.provider.is_some() || !scenario.live_providers.is_empty();
    let of_cost = (scenario.cost_limit.as_ref(), has_cost, "the run has no provider, and so no cost");
    let flag = |(at, is_counted, why): (Option<&Span>, bool, &str)| {
        Some(at.filter(|_| !is_counted)?.warning(Code::UnusedLimit, format!("nothing is held to this limit, as {why}")))
    };
    limits.chain([of_cost]).filter_map(flag).collect()
}
