//! `kind: Eval`: assertions over a recording, with no model call.

use super::scenario::Context;
use super::{Resource, each_resource, lacking, read_spec};
use crate::files::{join, parent};
use crate::load::folder::Folder;
use crate::model::{Scenario, Target, Turn};
use crate::yaml::Fields;

/// As upstream, a suite that has scenarios runs an eval only when it is named.
pub fn read(folder: Folder<'_>, arena: Fields<'_>, context: &Context<'_>, has_scenarios: bool) -> Vec<Scenario> {
    let evals =
        each_resource(folder, arena, ("evals", "eval_specs", "Eval"), |resource, _| eval(folder, resource, context));
    if let Some(key) = arena.key("evals").or(arena.key("eval_specs")).filter(|_| has_scenarios && !evals.is_empty()) {
        key.warn("beside scenarios, an eval runs only when --eval names it");
    }
    evals.into_iter().map(|eval| Scenario { on_request: has_scenarios, ..eval }).collect()
}

fn eval(folder: Folder<'_>, resource: Resource<'_>, context: &Context<'_>) -> Option<Scenario> {
    let fields = read_spec(
        resource.spec,
        &["id", "description", "recording", "turns", "conversation_assertions", "tags"],
        &["mode", "speed"],
    )?;
    let (id, at) = resource.id("id")?;
    let mut scenario = Scenario::new(id, at.span());
    scenario.description = fields.string("description");
    scenario.tags = fields.strings("tags");
    scenario.targets = vec![Target::Transcript("eval")];
    scenario.may_replay = false;
    let each_turn =
        fields.items("turns").filter_map(|turn| turn.fields(&["all_turns"])?.fields("all_turns", &["assertions"]));
    let always: Vec<_> =
        each_turn.flat_map(|all| context.assertions(all, "assertions", &mut scenario.obstacle)).collect();
    scenario.always = always.into();
    let own = context.assertions(fields, "conversation_assertions", &mut scenario.obstacle);
    scenario.closing = context.globals.iter().cloned().chain(own).collect();
    let recording = fields.require("recording")?.fields(&["path", "type"])?;
    let path = recording.require("path")?;
    if recording.text("type").map_or(path.text()?.ends_with(".recording.json"), |kind| kind == "session") {
        scenario.obstacle = Some(lacking("a reader for session recordings", path));
        return Some(scenario);
    }
    let document = folder.document(&join(parent(&path.file.path), path.name()?), Some(&path.span()), path.sink)?;
    scenario.turns = Turn::of_transcript(crate::transcript::read(document.root(path.sink))?, &path.span());
    if scenario.obstacle.is_none() && scenario.assertions().next().is_none() && at.sink.errors() == 0 {
        at.error("this eval has no assertion, so it could not fail");
    }
    Some(scenario)
}
