//! A way that a search found, as the parts of a scenario.

use runthrough_formats::write::{DecisionDraft, StepDraft, TurnDraft};
use runthrough_lang::yaml::{self, Sink};
use runthrough_search::{Move, Space, Start, Witness, World};
use runthrough_session::Functions;
use runthrough_spec::{ScriptedStep, TRANSITION};
use serde_json::{Value, json};

/// The keys with which a scenario of these turns begins as the start does.
pub fn settings(start: &Start, turns: &[TurnDraft]) -> Vec<(String, Value)> {
    let Some(document) = start.source.as_ref().and_then(|source| yaml::parse(&source.span.file).ok()) else {
        return Vec::new();
    };
    let sink = Sink::default();
    let written = |key: &str| Some((key.to_owned(), document.root(&sink).peek(key)?.json()));
    let keys =
        ["start", "session", "clock", "store", "store_files", "data", "variables", "invariants", "side_requests"];
    let mut settings: Vec<_> = keys.into_iter().filter_map(written).collect();
    if let Some((key, Value::Object(mut tools))) = written("tools").filter(|_| !start.scenario.tools.is_empty()) {
        tools.retain(|name, _| start.scenario.tools.contains_key(name));
        for (name, index) in &start.answers {
            let calls = |step: &StepDraft| match step {
                StepDraft::Several { calls, .. } => calls.iter().filter(|(tool, _)| tool == name).count(),
                _ => 0,
            };
            let most_calls = turns.iter().flat_map(|turn| &turn.steps).map(calls).sum::<usize>();
            if most_calls == 0 {
                tools.remove(name);
            } else if let Some(stand_in) = tools.get_mut(name) {
                *stand_in = json!({"results": vec![&stand_in["results"][index]; most_calls]});
            }
        }
        settings.push((key, tools.into()));
    }
    settings
}

pub fn turns(witness: &Witness, space: &Space<'_>, functions: &dyn Functions) -> Vec<TurnDraft> {
    let (mut position, mut turns, mut is_sound) = (space.start(witness.start), Vec::<TurnDraft>::new(), true);
    let first = Move::Speak { message: 0, advance: None };
    for step in witness.moves.iter().chain(witness.moves.is_empty().then_some(&first)) {
        let joins_step = position.is_in_a_step();
        let waiting: Vec<String> = position.session.conversation().waiting().map(|call| call.name.clone()).collect();
        is_sound = !space.make(&mut position, step, functions).stops;
        match (step, turns.last_mut().map(|turn| &mut turn.steps)) {
            (Move::Speak { message, advance }, _) => turns.push(TurnDraft {
                user: space.messages[*message].clone(),
                advance: advance.map(|index| space.advances[index].0.clone()),
                ..TurnDraft::default()
            }),
            (Move::Decide { approves }, _) => {
                let decisions = waiting.first().map(|tool| DecisionDraft::of_the_first(tool, *approves, &waiting));
                turns.push(TurnDraft { decisions: Vec::from_iter(decisions), ..TurnDraft::default() });
            }
            (Move::Call(call), Some(steps)) => {
                let own = (call.name.clone(), Value::clone(&call.arguments));
                match steps.last_mut() {
                    Some(StepDraft::Several { calls, .. }) if joins_step => calls.push(own),
                    _ => steps.push(StepDraft::Several { say: String::new(), calls: vec![own] }),
                }
            }
            (Move::EndTurn, Some(steps)) => steps.push(StepDraft::Say(ScriptedStep::PLACEHOLDER.to_owned())),
            _ => {}
        }
    }
    if let Some(last) = turns.last_mut().filter(|_| is_sound && !position.is_between_turns()) {
        last.steps.push(StepDraft::Say(ScriptedStep::PLACEHOLDER.to_owned()));
    }
    turns.iter_mut().flat_map(|turn| &mut turn.steps).for_each(shorten_transition);
    turns
}

fn shorten_transition(step: &mut StepDraft) {
    if let StepDraft::Several { calls, .. } = step
        && let [(tool, arguments)] = &calls[..]
        && let Some(event) = arguments["event"].as_str().filter(|_| tool == TRANSITION)
    {
        *step = StepDraft::Transition(event.to_owned());
    }
}
