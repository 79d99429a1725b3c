//! Authoring by playing: writes a turn into its scenario, plays it, and says what can come next.

mod ids;
mod offer;
mod suggest;

use offer::Offering;
use runthrough_engine::Sources;
use runthrough_engine::drivers::{Job, Offline, Texts, model_for, play_with};
use runthrough_engine::formats::write::{CheckDraft, DecisionDraft, StepDraft, TurnDraft, turn_lines, with_turn};
use runthrough_engine::lang::source::SourceFile;
use runthrough_engine::lang::yaml;
use runthrough_engine::spec::{Dialect, Suite, Target};
use runthrough_messages::{Addition, AuthoredStep, NewTurn, Offer, TurnPreview};
use runthrough_results::{Code, Detail, Event, EventKind, Run, Verdict};
use serde_json::Value;

/// A scenario needs an assertion to load. Its verdict is ignored.
const PLACEHOLDER: &str = "store_unchanged: true";

/// The scenario's file with the turn at its end.
pub fn append(sources: &Sources, turn: &NewTurn) -> Result<Addition, String> {
    let as_typed = play(&mut sources.clone(), turn)?;
    let first_event = as_typed.run.events.iter().position(|event| event.turn == Some(as_typed.turn_number));
    let store = as_typed.run.store_after(first_event.unwrap_or_default()).to_value();
    let ids = ids::Generated::in_run(&as_typed.run);
    let steps = turn.steps.iter().map(|step| match step {
        AuthoredStep::Call { tool, arguments } => {
            AuthoredStep::Call { tool: tool.clone(), arguments: ids.read_from(&store, arguments) }
        }
        _ => step.clone(),
    });
    let Played { text, run, .. } = play(&mut sources.clone(), &NewTurn { steps: steps.collect(), ..turn.clone() })?;
    Ok(Addition {
        file: turn.file.clone(),
        text,
        faults: run.faults().into_iter().map(|fault| fault.headline).collect(),
    })
}

pub fn preview(sources: &Sources, turn: &NewTurn) -> Result<TurnPreview, String> {
    let unchecked = NewTurn { expect: vec![PLACEHOLDER.to_owned()], ..turn.clone() };
    let played = play(&mut sources.clone(), &unchecked)?;
    let mut trace = Vec::new();
    for event in played.events() {
        match &event.kind {
            EventKind::Problem { detail, .. } if detail.code == Code::MissingStep => break,
            EventKind::Problem { detail, .. } => return Err(reason_of(detail)),
            EventKind::Assertion(result) => {
                let is_in_file = result.detail.at.as_ref().is_some_and(|at| *at.file == turn.file);
                if result.verdict.is_red() && !is_in_file {
                    trace.push(event.clone());
                }
            }
            _ => trace.push(event.clone()),
        }
    }
    if played.offer.is_some() {
        return Ok(TurnPreview { trace, offer: played.offer, suggestions: Vec::new() });
    }

    // Only what the engine confirms is suggested.
    let expect = suggest::assertions(&trace, &played.run);
    let checked = play(&mut sources.clone(), &NewTurn { expect: expect.clone(), ..turn.clone() })?;
    let verdicts = checked.events().filter_map(|event| match &event.kind {
        EventKind::Assertion(result) => Some(result.verdict),
        _ => None,
    });
    let held = expect.into_iter().zip(verdicts).filter(|(_, verdict)| *verdict == Verdict::Passed);
    Ok(TurnPreview { trace, offer: None, suggestions: held.map(|(line, _)| line).collect() })
}

/// The hint of invalid arguments is about a scenario's checks, which the turn does not have yet.
fn reason_of(detail: &Detail) -> String {
    let hint = detail.hint.as_ref().filter(|_| detail.code != Code::InvalidArguments);
    let parts = [detail.message.as_ref(), detail.actual.as_ref(), hint];
    Vec::from_iter(parts.into_iter().flatten().map(|part| part.trim_end_matches('.'))).join(". ")
}

/// A scenario that was run with the new turn.
struct Played {
    text: String,
    run: Run,
    turn_number: u32,
    /// What the model was asked when the turn's steps ran out.
    offer: Option<Offer>,
}

impl Played {
    fn events(&self) -> impl Iterator<Item = &Event> {
        self.run.events.iter().filter(|event| event.turn == Some(self.turn_number))
    }
}

fn play(sources: &mut Sources, turn: &NewTurn) -> Result<Played, String> {
    let find = |suite: &Suite| suite.scenarios.iter().find(|scenario| *scenario.span.file.path == turn.file).cloned();
    let before = sources.load_or_say()?;
    if before.dialect != Dialect::Native {
        return Err("a PromptArena suite keeps its replies in a mock file, so turns cannot be played into it".into());
    }
    let earlier_turns = find(&before).map_or(0, |scenario| scenario.turns.len());
    let text = with_turn(&turn.file, sources.text(&turn.file), &turn_lines(&draft(turn)?))?;
    sources.write(&turn.file, text.clone());

    let suite = sources.load_or_say()?;
    let scenario = find(&suite).filter(|scenario| scenario.turns.len() == earlier_turns + 1);
    let job = Job::new(&scenario.ok_or_else(|| format!("a turn cannot be added to {}", turn.file))?, Target::Steps);
    let mut model = Offering { script: model_for(&job), unanswered: None };
    let run = play_with(&suite, &job, &Texts::default(), &mut Offline, &mut model).run;
    let played = Played { text, run, turn_number: earlier_turns as u32 + 1, offer: model.unanswered };
    if played.events().next().is_none() {
        return Err(format!("the earlier turns of {} must pass with their own `model:` steps first", turn.file));
    }
    Ok(played)
}

fn draft(turn: &NewTurn) -> Result<TurnDraft, String> {
    let step = |step: &AuthoredStep| match step {
        AuthoredStep::Transition(event) => Ok(StepDraft::Transition(event.clone())),
        AuthoredStep::Say(text) => Ok(StepDraft::Say(text.clone())),
        AuthoredStep::Call { tool, arguments } => {
            let parsed = yaml::parse(&SourceFile::new("arguments.yaml", arguments.clone()));
            match parsed.map(|document| document.root.to_json()) {
                Ok(arguments @ Value::Object(_)) => Ok(StepDraft::Call { tool: tool.clone(), arguments }),
                _ => Err(format!("the arguments of `{tool}` must be a map, such as {{id: A1}}")),
            }
        }
    };
    Ok(TurnDraft {
        user: turn.user.clone(),
        decisions: Vec::from_iter(turn.decision.clone().map(|(tool, approves)| DecisionDraft {
            tool,
            approves,
            edits: None,
        })),
        steps: turn.steps.iter().map(step).collect::<Result<_, _>>()?,
        expect: turn.expect.iter().cloned().map(CheckDraft::Written).collect(),
        ..TurnDraft::default()
    })
}
