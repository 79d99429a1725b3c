//! Authoring by playing: writes a turn into its scenario, plays it, and says what can come next.

mod suggest;
mod write;

use runthrough_engine::Suite;
use runthrough_engine::model::{Format, Scenario, Target};
use runthrough_engine::run::{Job, Texts, play_offline};
use runthrough_messages::{NewTurn, Offer, TurnPreview};
use runthrough_results::{Detail, EdgeKind, Event, EventKind, Run, Verdict};
use serde_json::Value;

use crate::project::Sources;

/// Put after the turn's own steps. If the model is asked again, this breaks the run; if not, it is left over.
const PROBE: &str = "error: probe";
/// A scenario needs an assertion to load. Its verdict is ignored.
const PLACEHOLDER: &str = "store_unchanged: true";

/// The scenario's file with the turn at its end.
pub fn append(mut sources: Sources, turn: &NewTurn) -> Result<String, String> {
    play(&mut sources, turn, &[]).map(|played| played.text)
}

pub fn preview(sources: &Sources, turn: &NewTurn) -> Result<TurnPreview, String> {
    let unchecked = NewTurn { expect: vec![PLACEHOLDER.to_owned()], ..turn.clone() };
    let played = play(&mut sources.clone(), &unchecked, &[PROBE])?;
    let mut is_asked_again = false;
    let mut trace = Vec::new();
    for event in played.events() {
        match &event.kind {
            EventKind::Problem { verdict, detail } if played.is_at_probe(detail) => {
                is_asked_again = *verdict == Verdict::Error;
            }
            EventKind::Problem { detail, .. } => return Err(detail.message.clone().unwrap_or_default()),
            EventKind::Assertion(result) if !result.verdict.is_red() || played.is_in_file(&result.detail) => {}
            _ => trace.push(event.clone()),
        }
    }
    if is_asked_again {
        return Ok(TurnPreview { trace, offer: Some(played.offer()), suggestions: Vec::new() });
    }
    // Only what the engine confirms is suggested.
    let expect = suggest::assertions(&trace, &played.run);
    let checked = play(&mut sources.clone(), &NewTurn { expect: expect.clone(), ..turn.clone() }, &[])?;
    let verdicts = checked.events().filter_map(|event| match &event.kind {
        EventKind::Assertion(result) => Some(result.verdict),
        _ => None,
    });
    let held = expect.into_iter().zip(verdicts).filter(|(_, verdict)| *verdict == Verdict::Passed);
    Ok(TurnPreview { trace, offer: None, suggestions: held.map(|(line, _)| line).collect() })
}

/// A scenario that was run with the new turn.
struct Played {
    text: String,
    suite: Suite,
    scenario: std::sync::Arc<Scenario>,
    run: Run,
    turn_number: u32,
}

fn play(sources: &mut Sources, turn: &NewTurn, more_steps: &[&str]) -> Result<Played, String> {
    let find = |suite: &Suite| suite.scenarios.iter().find(|scenario| *scenario.span.file.path == turn.file).cloned();
    let before = sources.load_or_say()?;
    if before.format != Format::Native {
        return Err("a PromptArena suite keeps its replies in a mock file, so turns cannot be played into it".into());
    }
    let earlier_turns = find(&before).map_or(0, |scenario| scenario.turns.len());
    let text = write::with_turn(&turn.file, sources.text(&turn.file), &write::turn_lines(turn, more_steps)?)?;
    sources.write(&turn.file, text.clone());
    let suite = sources.load_or_say()?;
    let scenario = find(&suite).filter(|scenario| scenario.turns.len() == earlier_turns + 1);
    let scenario = scenario.ok_or_else(|| format!("a turn cannot be added to {}", turn.file))?;
    let run = play_offline(&suite, &Job::new(&scenario, Target::Steps), &Texts::default()).run;
    let played = Played { text, suite, scenario, run, turn_number: earlier_turns as u32 + 1 };
    if played.events().next().is_none() {
        return Err(format!("the earlier turns of {} must pass with their own `model:` steps first", turn.file));
    }
    Ok(played)
}

impl Played {
    fn events(&self) -> impl Iterator<Item = &Event> {
        self.run.events.iter().filter(|event| event.turn == Some(self.turn_number))
    }

    fn is_in_file(&self, detail: &Detail) -> bool {
        detail.at.as_ref().is_some_and(|at| at.file == self.scenario.span.file.path)
    }

    fn is_at_probe(&self, detail: &Detail) -> bool {
        let probe = self.scenario.turns.last().and_then(|turn| turn.steps.last());
        detail.at == probe.map(|step| step.span.location())
    }

    fn offer(&self) -> Offer {
        let name = self.events().last().and_then(|event| event.state.clone());
        let state = self.suite.workflow.as_ref().zip(name.as_ref()).and_then(|(workflow, name)| workflow.state(name));
        let exits = state.iter().flat_map(|state| state.exits()).filter(|edge| edge.kind == EdgeKind::Event);
        let prompt = state.map_or(&self.scenario.prompt, |state| &state.prompt);
        let tools = self.suite.tools.values();
        let tools =
            tools.filter(|tool| tool.everywhere || prompt.iter().any(|prompt| prompt.tools.contains(&tool.name)));
        let tools = tools.map(|tool| {
            let schema = tool.parameters.as_ref().map_or(&Value::Null, |schema| &schema.json);
            (tool.name.clone(), suggest::arguments(schema))
        });
        let events = exits.filter_map(|edge| Some((edge.event.clone()?, edge.to.clone()))).collect();
        Offer { state: name, events, tools: tools.collect() }
    }
}
