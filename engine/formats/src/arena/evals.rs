//! `kind: Eval`: assertions over a recording, with no model call.

use runthrough_lang::files::parent;
use runthrough_lang::yaml::Fields;
use runthrough_results::Code;
use runthrough_spec::{Scenario, Target};

use super::scenario::Context;
use super::{Resource, each_resource, read_spec};
use crate::folder::Folder;
use crate::logs;

/// As upstream, a suite that has scenarios runs an eval only when it is named.
pub fn read(folder: Folder<'_>, arena: Fields<'_>, context: &Context<'_>, has_scenarios: bool) -> Vec<Scenario> {
    let evals =
        each_resource(folder, arena, ("evals", "eval_specs", "Eval"), |resource, _| eval(folder, resource, context));
    if has_scenarios
        && !evals.is_empty()
        && let Some(key) = arena.key("evals").or(arena.key("eval_specs"))
    {
        key.warn(Code::NeverRuns, "beside scenarios, an eval runs only when --eval names it");
    }
    evals.into_iter().flatten().map(|eval| Scenario { on_request: has_scenarios, ..eval }).collect()
}

fn eval(folder: Folder<'_>, resource: Resource<'_>, context: &Context<'_>) -> Option<Vec<Scenario>> {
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
    let found = logs::find(folder, &logs::paths_below(folder, parent(&path.file.path), path)?, None, path)?;
    if scenario.obstacle.is_none() && scenario.assertions().next().is_none() && at.sink.errors() == 0 {
        at.error(Code::CannotFail, "this eval has no assertion, so it could not fail");
    }
    logs::scenarios(scenario, found).map_err(|error| path.sink.push(*error)).ok()
}
