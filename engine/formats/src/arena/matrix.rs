//! Which regions and providers a scenario runs on.

use runthrough_lang::text::suggest;
use runthrough_lang::yaml::Sink;
use runthrough_results::{Code, Severity};
use runthrough_spec::{Scenario, Speaker, Target};

use super::providers::Entry;
use super::scenario::Draft;
use crate::folder::Recordings;

/// With several regions, each copy has its own after its id.
pub fn in_each_region(draft: Draft, regions: &[String]) -> Vec<Draft> {
    if regions.is_empty() {
        return vec![draft];
    }
    let in_region = |region: &String| {
        let mut copy = draft.clone();
        if !copy.has_own_region {
            copy.scenario.variables["region"] = region.as_str().into();
        }
        if regions.len() > 1 {
            copy.scenario.id = format!("{}/{region}", draft.scenario.id);
            copy.scenario.family = Some(draft.scenario.id.clone());
        }
        copy
    };
    regions.iter().map(in_region).collect()
}

pub fn place(draft: Draft, providers: &[Entry], recordings: &Recordings<'_>, sink: &Sink) -> Scenario {
    let Draft { mut scenario, listed, group, capabilities, persona_providers, .. } = draft;
    let named = |id: &str| providers.iter().find(|entry| entry.own.id == id);
    for (id, span) in listed.iter().filter(|(id, _)| named(id).is_none()) {
        let hint = suggest(id, providers.iter().map(|entry| &entry.own.id));
        sink.push(span.error(Code::UnknownName, format!("unknown provider `{id}`")).with_hint(hint));
    }
    let group_is_empty = providers.iter().all(|entry| entry.group != group);
    let is_candidate = |entry: &&Entry| match listed.is_empty() {
        true => group_is_empty || entry.group == group,
        false => listed.iter().any(|(id, _)| *id == entry.own.id),
    };
    let is_capable =
        |entry: &&Entry| !listed.is_empty() || capabilities.iter().all(|needed| entry.capabilities.contains(needed));
    let (chosen, lacking): (Vec<_>, Vec<_>) = providers.iter().filter(is_candidate).partition(is_capable);
    if !chosen.is_empty() && !lacking.is_empty() {
        let left_out = runthrough_lang::text::names(lacking.iter().map(|entry| &entry.own.id));
        let message = format!("`{}` does not run on {left_out}, for want of its `required_capabilities`", scenario.id);
        sink.push(scenario.span.warning(Code::NeverRuns, message));
    }
    for provider in chosen.iter().map(|entry| &entry.tested) {
        let is_live = provider.endpoint().is_some();
        scenario.live_providers.extend(is_live.then(|| provider.clone()));
        scenario.targets.push(match is_live && recordings.has(&scenario.id, provider) {
            true => recordings.target(&scenario.id, provider),
            false => Target::Provider(provider.clone()),
        });
    }
    if scenario.targets.is_empty() && sink.errors() == 0 {
        sink.push(scenario.span.diagnostic(
            Severity::Error,
            Code::NeverRuns,
            format!("no provider fits `{}`, so it would never run", scenario.id),
        ));
    }
    for (index, id) in persona_providers {
        if let Speaker::Persona(persona) = &mut scenario.turns[index].speaker {
            persona.provider = named(&id).map(|entry| entry.own.clone());
        }
    }
    scenario
}
