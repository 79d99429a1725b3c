//! A scenario file.

use runthrough_lang::yaml::{Fields, Node, Sink};
use runthrough_lang::{files, limits};
use runthrough_results::{Code, Source};
use runthrough_spec::assert::Scope;
use runthrough_spec::{Lints, Scenario, Speaker, Target};
use runthrough_wire::log::Found;

use super::{Pack, keys, picoflow, tools, transcript, turn, world};
use crate::workflow::known_name;

const FOUND_FOLDER: &str = "scenarios/found/";

pub fn read(pack: &Pack<'_>, path: &str, sink: &Sink) -> Option<Vec<Scenario>> {
    let document = pack.folder.document(path, None, sink)?;
    let (root, earlier) = (document.root(sink), sink.count());
    let stem = files::stem(path);
    let mut scenario = pack.blank_scenario(stem.strip_suffix(".scenario").unwrap_or(stem).to_owned(), root.span());
    let mut logs = None;
    let sources = match picoflow::is_picoflow(root) {
        true => picoflow::read(pack, root, &mut scenario).map(|()| None)?,
        false => read_fields(pack, keys::SCENARIO.read(root)?, &mut scenario, &mut logs)?,
    };
    if scenario.targets.is_empty() {
        scenario.targets = targets(pack, &scenario, sources);
    }
    scenario.snapshot = pack.snapshots.of(&scenario, sink);
    scenario.may_replay =
        sources.is_none() || scenario.targets.iter().any(|target| matches!(target, Target::Replay(..)));
    if sink.errors() == 0 {
        if scenario.turns.is_empty() && logs.is_none() {
            root.error(Code::Missing, "this scenario has no `turns`");
        } else if scenario.assertions().next().is_none() && scenario.invariants.is_empty() && !scenario.is_adversarial {
            root.error(
                Code::CannotFail,
                "this scenario has no assertion, so it could not fail; add an `expect` to it or to a turn",
            );
        }
    }
    scenario.lints.claim(sink, earlier);
    // This one matters just when the scenario is not selected, so it stands against the pack.
    if Lints::allowance(&[&scenario.lints], Code::CommaInTag).is_none() {
        sink.extend(scenario.lints.found.extract_if(.., |lint| lint.code == Code::CommaInTag));
    }
    if scenario.is_adversarial {
        scenario.excuse_placeholders();
    }
    match logs {
        Some(logs) => crate::logs::scenarios(scenario, logs).map_err(|error| sink.push(*error)).ok(),
        None => Some(vec![scenario]),
    }
}

/// Returns the `sources`, if they are listed.
fn read_fields<'a>(
    pack: &Pack<'_>,
    fields: Fields<'a>,
    scenario: &mut Scenario,
    logs: &mut Option<Vec<Found>>,
) -> Option<Option<Node<'a>>> {
    let vocabulary = &pack.vocabulary;
    if let Some(name) = fields.get("name") {
        (scenario.id, scenario.span) = (name.name()?.to_owned(), name.span());
    }
    scenario.description = fields.string("description");
    scenario.tags = fields.strings("tags");
    for tag in fields
        .get("tags")
        .into_iter()
        .flat_map(Node::each)
        .filter(|tag| tag.tree.text().is_some_and(|tag| tag.contains(',')))
    {
        tag.warn_with_hint(
            Code::CommaInTag,
            "this is one tag with a comma in it, which --tag can never select",
            "write a list, as in `[smoke, refunds]`",
        );
    }
    scenario.lints.read_allow(fields.node);
    scenario.inputs = world::own_inputs(pack, fields);
    scenario.start = fields.get("start").and_then(|state| known_name(state, "state", &vocabulary.states));
    scenario.world = world::read(pack.folder, fields, &pack.world);
    scenario.variables = world::variables(fields, &pack.variables);
    scenario.policy = world::policy(fields, &pack.policy);
    scenario.resume =
        fields.get("session").and_then(|node| super::saved_session::read(pack, node, fields, &scenario.world));
    for (_, name, node) in fields.entries("tools") {
        let behavior = keys::STAND_IN.read(node).and_then(|stand_in| tools::behavior(pack, name, stand_in));
        scenario.tools.extend(pack.tool_name(name).zip(behavior));
        scenario.stand_ins.extend(name.string().map(|tool| (tool, name.span())));
    }
    scenario.trials = fields.get("trials").and_then(|node| node.count_in(1, limits::TRIALS)).unwrap_or(1);
    scenario.min_pass_rate = fields.get("min_pass_rate").and_then(|node| match node.fraction()? {
        0.0 => node.refuse(Code::CannotFail, "with a pass rate of 0 the scenario could not fail"),
        share => Some(share),
    });
    scenario.trial_of = fields.get("trial_of").and_then(Node::name).map(str::to_owned);
    scenario.invariants = super::invariants::read(pack, fields);
    scenario.is_adversarial = fields.flag("adversarial") == Some(true);
    scenario.cost_limit = fields.get("limits").and_then(|limits| limits.peek("max_cost_usd")).map(Node::span);
    scenario.side_requests = turn::side_requests(pack, fields);
    if let Some(key) = fields.key("side_requests").filter(|_| !pack.has_agent && fields.get("transcript").is_none()) {
        key.error(Code::NoEffect, "only an outside agent or a log has side requests");
    }
    let has_clock = scenario.resume.as_ref().map_or(scenario.world.clock.is_some(), |session| session.now.is_some());
    match fields.get("transcript") {
        Some(source) => *logs = Some(transcript::read(pack, source, fields, scenario)?),
        None => {
            let read = |(index, node)| {
                turn::read(
                    pack,
                    node,
                    turn::Context { is_first: index == 0, has_clock, is_adversarial: scenario.is_adversarial },
                )
            };
            scenario.turns = fields.items("turns").enumerate().filter_map(read).collect();
        }
    }
    if pack.has_agent
        && let Some(key) = fields.key("session")
    {
        key.error(Code::NoEffect, "an outside agent has its own sessions, so this would do nothing");
    }
    scenario.closing = pack.assertions(fields, "expect", Scope::Conversation);
    if let Some(names) = fields.get("providers") {
        scenario.live_providers = names.each().filter_map(|name| pack.provider(name)).collect();
    } else {
        leave_out_personas(scenario);
    }
    Some(fields.get("sources"))
}

/// A provider that plays the user is not also tested, unless it is the only one.
fn leave_out_personas(scenario: &mut Scenario) {
    let plays_user = |id: &str| {
        scenario.turns.iter().any(|turn| matches!(&turn.speaker, Speaker::Persona(persona) if persona.provider.as_ref().is_some_and(|p| p.id == id)))
    };
    let others: Vec<_> = scenario.live_providers.iter().filter(|provider| !plays_user(&provider.id)).cloned().collect();
    if !others.is_empty() {
        scenario.live_providers = others;
    }
}

fn targets(pack: &Pack<'_>, scenario: &Scenario, listed: Option<Node<'_>>) -> Vec<Target> {
    let providers = &scenario.live_providers;
    // A provider that is only there to judge is no reason to take over an outside agent's model.
    let has_own_model = pack.has_agent && providers.iter().all(|provider| Some(&provider.id) == pack.judge.as_ref());
    let live = || -> Vec<Target> {
        if has_own_model { vec![Target::OwnModel] } else { providers.iter().cloned().map(Target::Provider).collect() }
    };
    let has_persona = scenario.turns.iter().any(|turn| matches!(turn.speaker, Speaker::Persona(_)));
    let Some(listed) = listed else {
        // With no provider there is no live run to make; a workflow of logic states needs no steps either.
        // A guardrail that trips may leave the model nothing to say.
        let has_own_side_requests = scenario.side_requests.len() > pack.side_requests.len() && has_own_model;
        let has_steps = has_own_side_requests || scenario.turns.iter().any(|turn| !turn.steps.is_empty());
        // What a search finds may need no step, where logic states give every reply.
        let is_found = scenario.is_adversarial && scenario.span.file.path.starts_with(FOUND_FOLDER);
        let is_scripted = is_found || providers.is_empty() && !pack.has_agent || !has_persona && has_steps;
        let recorded = providers.iter().filter(|provider| pack.recordings.has(&scenario.id, provider));
        let replays = recorded.map(|provider| pack.recordings.target(&scenario.id, provider));
        let targets: Vec<_> = is_scripted.then_some(Target::Steps).into_iter().chain(replays).collect();
        return if targets.is_empty() { live() } else { targets };
    };
    let (mut targets, mut seen) = (Vec::new(), Vec::new());
    for node in listed.each() {
        let options = [Source::Scripted, Source::Replayed, Source::Live].map(|source| (source.as_str(), source));
        let Some(source) = node.choice("source", &options) else { continue };
        match source {
            _ if seen.contains(&source) => node.error(Code::Duplicate, "this source is listed twice"),
            Source::Scripted if has_persona => {
                node.error(Code::Conflict, "a scenario with a persona cannot be scripted")
            }
            Source::Scripted => targets.push(Target::Steps),
            Source::Live if has_own_model => targets.extend(live()),
            _ if pack.vocabulary.judges.is_empty() => {
                node.error(Code::Missing, "this source needs a provider; add `providers` to the pack")
            }
            Source::Replayed => {
                targets.extend(providers.iter().map(|provider| pack.recordings.target(&scenario.id, provider)))
            }
            Source::Live => targets.extend(live()),
        }
        seen.push(source);
    }
    if targets.is_empty() && listed.sink.errors() == 0 {
        listed.error(Code::NeverRuns, "with no source or no provider, this scenario would never run");
    }
    targets
}
