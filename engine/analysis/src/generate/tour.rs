//! A walk through the workflow as the draft of a scenario.

use runthrough_formats::write::slug;
use std::collections::BTreeSet;

use runthrough_formats::write::{CheckDraft, ScenarioDraft, StepDraft, TurnDraft};
use runthrough_lang::text::recent;
use runthrough_results::Graph;
use runthrough_spec::{Builtin, Dialect, Workflow};
use serde_json::json;

use super::search::Move;

const USER_TEXT: &str = "Please go on.";
const REPLY_TEXT: &str = "Understood.";
pub const COMMENT: &str = "Generated. The words are placeholders: write what a user and the agent would really say.";

/// What only playing a tour shows.
#[derive(Clone, Copy, Default)]
pub struct Guess {
    /// Its prompts need the artifacts to be set.
    pub sets_artifacts: bool,
    /// The script of the logic state in which it ends gives the reply itself.
    pub script_replies: bool,
}

/// In each turn the model makes one transition.
pub struct Tour<'a> {
    pub workflow: &'a Workflow,
    pub graph: &'a Graph,
    pub format: Dialect,
    pub moves: &'a [Move],
}

impl Tour<'_> {
    /// Those worth trying, the likeliest first.
    pub fn guesses(&self) -> Vec<Guess> {
        let may_need_artifacts = self.format == Dialect::Native && !self.workflow.artifacts().is_empty();
        let ends_in_logic = self.moves.last().is_some_and(|last| self.graph.states[last.to].logic);
        let all = [(false, false), (false, true), (true, false), (true, true)];
        let possible =
            all.into_iter().filter(|(sets, replies)| (!sets || may_need_artifacts) && (!replies || ends_in_logic));
        possible.map(|(sets_artifacts, script_replies)| Guess { sets_artifacts, script_replies }).collect()
    }

    /// After its last transition.
    pub fn name(&self) -> String {
        let last = self.moves.last().map(|last| &self.graph.edges[last.edge]);
        let words = last.map(|edge| format!("cover {} {}", edge.from, edge.event.as_deref().unwrap_or_default()));
        slug(&words.unwrap_or_default())
    }

    pub fn draft(&self, id: &str, guess: Guess) -> ScenarioDraft {
        let states =
            self.moves.first().map(|first| first.from).into_iter().chain(self.moves.iter().map(|step| step.to));
        let path: Vec<&str> = states.map(|state| self.graph.states[state].name.as_str()).collect();
        let mut turns: Vec<_> = self.moves.iter().map(|step| self.turn(step, guess)).collect();
        if guess.sets_artifacts {
            let names: BTreeSet<_> = self.workflow.artifacts().iter().map(|artifact| &artifact.name).collect();
            let set = |name| StepDraft::Call {
                tool: Builtin::SetArtifact.name().to_owned(),
                arguments: json!({"name": name, "value": "placeholder"}),
            };
            turns[0].steps.splice(..0, names.into_iter().map(set));
        }
        let mut closing = Vec::new();
        if self.format == Dialect::PromptArena {
            closing.push(CheckDraft::Typed("workflow_transition_order", json!({"sequence": path[1..]})));
            if self.moves.last().is_some_and(|last| self.graph.states[last.to].terminal) {
                closing.push(CheckDraft::Typed("completed", json!({"value": true})));
            }
        }
        ScenarioDraft {
            id: id.to_owned(),
            comment: COMMENT.to_owned(),
            description: format!("Generated to cover {}.", recent(&path, " -> ", "", |state| (*state).to_owned())),
            tags: vec!["generated".to_owned()],
            turns,
            closing,
            settings: Vec::new(),
        }
    }

    fn turn(&self, step: &Move, guess: Guess) -> TurnDraft {
        let (edge, to) = (&self.graph.edges[step.edge], &self.workflow.states()[step.to]);
        let (event, enters_logic) = (edge.event.clone().unwrap_or_default(), to.run.is_some());
        let mut turn = TurnDraft { user: USER_TEXT.to_owned(), ..TurnDraft::default() };
        turn.steps.push(StepDraft::Transition(event.clone()));
        if !(to.ends_turn || enters_logic && guess.script_replies) {
            turn.steps.push(StepDraft::Say(REPLY_TEXT.to_owned()));
        }
        if self.format == Dialect::PromptArena {
            turn.expect.push(CheckDraft::Typed("state_is", json!({"state": to.name})));
            return turn;
        }
        turn.expect.push(CheckDraft::Typed("transition", json!({"from": edge.from, "event": event, "to": to.name})));
        if enters_logic {
            turn.comment = Some("A script runs next. Assert here what it should decide and store.".to_owned());
        } else {
            turn.expect.push(CheckDraft::Typed("path_is", json!({"path": [edge.from, to.name]})));
            turn.expect.push(CheckDraft::Typed("completed", json!({"value": to.terminal})));
        }
        turn
    }
}
