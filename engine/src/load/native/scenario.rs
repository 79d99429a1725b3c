//! A scenario file.

use runthrough_results::{Session, Source};

use super::{Pack, keys, picoflow, tools, transcript, turn, world};
use crate::assert::Scope;
use crate::load::workflow::known_name;
use crate::model::{Scenario, Speaker, Target};
use crate::yaml::{Fields, Node, Sink};
use crate::{clock, files, limits};

pub fn read(pack: &Pack<'_>, path: &str, sink: &Sink) -> Option<Scenario> {
    let document = pack.folder.document(path, None, sink)?;
    let root = document.root(sink);
    let stem = files::stem(path);
    let mut scenario = Scenario {
        world: pack.world.clone(),
        variables: pack.variables.clone(),
        policy: pack.policy.clone(),
        always: pack.always.clone(),
        live_providers: pack.tested_providers.clone(),
        ..Scenario::new(stem.strip_suffix(".scenario").unwrap_or(stem).to_owned(), root.span())
    };
    let sources = match picoflow::is_picoflow(root) {
        true => picoflow::read(pack, root, &mut scenario).map(|()| None)?,
        false => read_fields(pack, keys::SCENARIO.read(root)?, &mut scenario)?,
    };
    if scenario.targets.is_empty() {
        scenario.targets = targets(pack, &scenario, sources);
    }
    scenario.may_replay =
        sources.is_none() || scenario.targets.iter().any(|target| matches!(target, Target::Replay(..)));
    if sink.errors() == 0 {
        if scenario.turns.is_empty() {
            root.error("this scenario has no `turns`");
        } else if scenario.assertions().next().is_none() {
            root.error("this scenario has no assertion, so it could not fail; add an `expect` to it or to a turn");
        }
    }
    Some(scenario)
}

/// Returns the `sources`, if they are listed.
fn read_fields<'a>(pack: &Pack<'_>, fields: Fields<'a>, scenario: &mut Scenario) -> Option<Option<Node<'a>>> {
    let vocabulary = &pack.vocabulary;
    if let Some(name) = fields.get("name") {
        (scenario.id, scenario.span) = (name.name()?.to_owned(), name.span());
    }
    scenario.description = fields.string("description");
    scenario.tags = fields.strings("tags");
    scenario.start = fields.get("start").and_then(|state| known_name(state, "state", &vocabulary.states));
    scenario.world = world::read(pack.folder, fields, &pack.world);
    scenario.variables = world::variables(fields, &pack.variables);
    scenario.policy = world::policy(fields, &pack.policy);
    scenario.resume = fields.get("session").and_then(|node| saved_session(pack, node, fields, scenario));
    for (_, name, node) in fields.entries("tools") {
        let behavior = keys::STAND_IN.read(node).and_then(|stand_in| tools::behavior(pack, name, stand_in));
        scenario.tools.extend(known_name(name, "tool", &vocabulary.tools).zip(behavior));
    }
    scenario.trials = fields.get("trials").and_then(|node| node.count_in(1, limits::TRIALS)).unwrap_or(1);
    scenario.min_pass_rate = fields.get("min_pass_rate").and_then(|node| match node.fraction()? {
        0.0 => node.refuse("with a pass rate of 0 the scenario could not fail"),
        share => Some(share),
    });
    let has_clock = scenario.resume.as_ref().map_or(scenario.world.clock.is_some(), |session| session.now.is_some());
    match fields.get("transcript") {
        Some(path) => transcript::read(pack, path, fields, scenario)?,
        None => scenario.turns = fields.items("turns").filter_map(|node| turn::read(pack, node, has_clock)).collect(),
    }
    for key in ["tools", "session"].into_iter().filter_map(|key| fields.key(key)).filter(|_| pack.has_agent) {
        key.error("an outside agent has its own tools and sessions, so this would do nothing");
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

fn saved_session(pack: &Pack<'_>, node: Node<'_>, fields: Fields<'_>, scenario: &Scenario) -> Option<Session> {
    for key in ["start", "store"].into_iter().filter_map(|key| fields.key(key)) {
        key.error("the saved `session` already sets this");
    }
    const KEYS: [&str; 11] =
        ["id", "status", "state", "store", "now", "visits", "artifacts", "context", "ids", "skills", "messages"];
    let written = world::data(pack.folder, node)?;
    if let Some(key) = written.as_object().and_then(|map| map.keys().find(|key| !KEYS.contains(&key.as_str()))) {
        node.report(
            runthrough_results::Severity::Error,
            format!("a saved session has no `{key}`"),
            crate::text::suggest(key, KEYS),
        );
    }
    let saved = serde_json::from_value::<Session>(written);
    let mut session = node.accept(saved.map_err(|error| format!("this is not a saved session: {error}")))?;
    if !session.state.as_ref().is_some_and(|state| pack.vocabulary.states.contains(state)) || !session.store.is_object()
    {
        return node.refuse("a saved session needs a `store`, and a `state` of this pack");
    }
    if fields.get("clock").is_some() || pack.folder.options.clock.is_some() || session.now.is_none() {
        session.now = scenario.world.clock.map(|time| time.to_string());
    }
    node.accept(session.now.as_deref().map(clock::parse_time).transpose())?;
    Some(session)
}

fn targets(pack: &Pack<'_>, scenario: &Scenario, listed: Option<Node<'_>>) -> Vec<Target> {
    let providers = &scenario.live_providers;
    // A provider that is only there to judge is no reason to take over an outside agent's model.
    let has_own_model = pack.has_agent && providers.iter().all(|provider| Some(&provider.id) == pack.judge.as_ref());
    let live = || {
        providers
            .iter()
            .filter(|_| !has_own_model)
            .cloned()
            .map(Target::Provider)
            .chain(has_own_model.then_some(Target::OwnModel))
    };
    let has_persona = scenario.turns.iter().any(|turn| matches!(turn.speaker, Speaker::Persona(_)));
    let Some(listed) = listed else {
        // With no provider there is no live run to make; a workflow of logic states needs no steps either.
        let has_steps = scenario.turns.iter().any(|turn| !turn.steps.is_empty());
        let is_scripted = providers.is_empty() && !pack.has_agent || !has_persona && has_steps;
        let recorded = providers.iter().filter(|provider| pack.recordings.has(&scenario.id, provider));
        let replays = recorded.map(|provider| pack.recordings.target(&scenario.id, provider));
        let targets: Vec<_> = is_scripted.then_some(Target::Steps).into_iter().chain(replays).collect();
        return if targets.is_empty() { live().collect() } else { targets };
    };
    let (mut targets, mut seen) = (Vec::new(), Vec::new());
    for node in listed.each() {
        let options = [Source::Scripted, Source::Replayed, Source::Live].map(|source| (source.as_str(), source));
        let Some(source) = node.choice("source", &options) else { continue };
        match source {
            _ if seen.contains(&source) => node.error("this source is listed twice"),
            Source::Scripted if has_persona => node.error("a scenario with a persona cannot be scripted"),
            Source::Scripted => targets.push(Target::Steps),
            Source::Live if has_own_model => targets.extend(live()),
            _ if pack.vocabulary.judges.is_empty() => {
                node.error("this source needs a provider; add `providers` to the pack")
            }
            Source::Replayed => {
                targets.extend(providers.iter().map(|provider| pack.recordings.target(&scenario.id, provider)))
            }
            Source::Live => targets.extend(live()),
        }
        seen.push(source);
    }
    if targets.is_empty() && listed.sink.errors() == 0 {
        listed.error("with no source or no provider, this scenario would never run");
    }
    targets
}
