//! The bounds that a suite sets on a conversation, and what was going round when one is exceeded.

use std::sync::Arc;

use runthrough_lang::source::Span;
use runthrough_lang::text::{arrow, count, recent};
use runthrough_results::Code;
use runthrough_spec::trace::Move;
use runthrough_spec::{Limit, Policy, TRANSITION};

use crate::{Flow, Moment, Stop};

pub fn allow_model_call(now: Moment<'_, '_>) -> Flow {
    let (made, limit) = (now.conversation.turn().model_calls, &now.setting.scenario.policy.max_rounds);
    if now.setting.scenario.is_adversarial {
        return allow_another(now, made, None, runthrough_lang::limits::REPEATS, "max_rounds", "model call");
    }
    allow_another(now, made, limit.as_ref(), Policy::DEFAULT_MAX_ROUNDS, "max_rounds", "model call")
}

pub fn allow_logic_state(now: Moment<'_, '_>) -> Flow {
    let (passed, limit) = (now.conversation.turn().logic_states, &now.setting.scenario.policy.max_hops);
    let allowed = match now.setting.scenario.is_adversarial {
        true if passed < Policy::ENDLESS_HOPS => Ok(()),
        true => {
            let at = now.state().map_or(now.here(), |state| &state.span);
            Err(exceeded(now, format!("the turn had no reply after {passed} logic states"), at))
        }
        false => allow_another(now, passed, limit.as_ref(), Policy::DEFAULT_MAX_HOPS, "max_hops", "logic state"),
    };
    allowed.map_err(|mut stop| {
        stop.detail.code = Code::EndlessChain;
        stop
    })
}

fn allow_another(now: Moment<'_, '_>, used: u32, limit: Option<&Limit>, default: u32, key: &str, noun: &str) -> Flow {
    let (most, at) = limit.map_or((default, now.here()), |limit| (limit.most, &limit.span));
    if used < most {
        return Ok(());
    }
    Err(exceeded(now, format!("the turn had no reply after {}, its `{key}` limit", count(most as usize, noun)), at))
}

/// A transition needs budget left.
pub fn allow_transition(now: Moment<'_, '_>) -> Flow {
    if now.setting.scenario.is_adversarial {
        return Ok(());
    }
    let saved = now.conversation.saved();
    let visits = saved.visits.values().copied().map(u64::from).sum();
    match now.setting.suite.workflow.as_ref().and_then(|workflow| workflow.spent_budget(visits, saved.calls.into())) {
        Some((key, limit)) => Err(budget_ran_out(now, key, limit)),
        None => Ok(()),
    }
}

pub fn check_calls(now: Moment<'_, '_>) -> Flow {
    if now.setting.scenario.is_adversarial {
        return Ok(());
    }
    let (policy, all) = (&now.setting.scenario.policy, now.conversation.saved().calls as usize);
    let in_turn = now.conversation.trace().calls().len() - now.conversation.turn().from.calls;
    let is_over = |limit: &Limit, used| used > limit.most as usize;
    if let Some(limit) =
        now.setting.suite.workflow.as_ref().and_then(|workflow| workflow.budget.max_tool_calls.as_ref())
        && is_over(limit, all)
    {
        return Err(budget_ran_out(now, "max_tool_calls", limit));
    }
    let uses = [
        ("max_total_tool_calls", &policy.max_total_tool_calls, all),
        ("max_tool_calls_per_turn", &policy.max_tool_calls_per_turn, in_turn),
    ];
    for (key, limit, used) in uses {
        if let Some(limit) = limit
            && is_over(limit, used)
        {
            return Err(exceeded(now, format!("too many tool calls: `{key}` is {}", limit.most), &limit.span));
        }
    }
    Ok(())
}

pub fn check_spending(now: Moment<'_, '_>) -> Flow {
    let usage = now.conversation.saved().usage;
    if let Some((cost, cap)) = usage.cost_usd.zip(now.setting.scenario.policy.max_cost_usd)
        && cost > cap
    {
        let message = format!("the conversation cost ${cost:.4}, over its `max_cost_usd` of {cap}");
        return Err(exceeded(now, message, now.here()));
    }
    match now.setting.suite.workflow.as_ref().and_then(|workflow| workflow.budget.max_wall_time_sec.as_ref()) {
        Some(limit) if usage.latency_ms > u64::from(limit.most) * 1000 => {
            Err(budget_ran_out(now, "max_wall_time_sec", limit))
        }
        _ => Ok(()),
    }
}

fn budget_ran_out(now: Moment<'_, '_>, key: &str, limit: &Limit) -> Stop {
    exceeded(now, format!("the workflow's budget ran out: `{key}` is {}", limit.most), &limit.span)
}

/// A failure for an exceeded limit, showing what was going round.
pub fn exceeded(now: Moment<'_, '_>, message: String, at: &Span) -> Stop {
    let (trace, from) = (now.conversation.trace(), &now.conversation.turn().from);
    let called: Vec<&str> = trace.calls()[from.calls..].iter().map(|call| call.name.as_str()).collect();
    let is_moving = trace.moves().len() > from.moves || called.iter().all(|name| *name == TRANSITION);
    let hint = if is_moving && let Some(cycle) = last_cycle(trace.moves()) {
        Some(format!("the run was going round the cycle {cycle}"))
    } else if let Some(tools) = repeating_tail(&called) {
        Some(format!("the run was going round the cycle of calls {}", tools.join(" -> ")))
    } else if called.is_empty() {
        None
    } else {
        Some(format!("the turn's calls were {}", recent(&called, ", ", "", |name| (*name).to_owned())))
    };
    Stop::failed(Code::LimitExceeded, message, at).hint(hint)
}

/// The latest stretch of the path that came back to where it began.
fn last_cycle(moves: &[Arc<Move>]) -> Option<String> {
    let cycle = (0..moves.len()).rev().find_map(|end| {
        let start = moves[..=end].iter().rposition(|step| step.from == moves[end].to)?;
        Some(&moves[start..=end])
    })?;
    let arrows = cycle.iter().map(|step| arrow(step.event.as_deref(), &step.to));
    Some(cycle[0].from.clone() + arrows.collect::<String>().as_str())
}

/// The shortest run of names that the list ends with twice.
fn repeating_tail<'a>(names: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let tails = (1..=names.len() / 2).map(|length| names.split_at(names.len() - length));
    tails.into_iter().find(|(before, tail)| before.ends_with(tail)).map(|(_, tail)| tail)
}
