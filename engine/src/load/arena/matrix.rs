//! Which providers a scenario runs on.

use runthrough_results::Severity;

use super::providers::Entry;
use super::scenario::Draft;
use crate::load::folder::Recordings;
use crate::model::{Scenario, Speaker, Target};
use crate::text::suggest;
use crate::yaml::Sink;

pub fn place(draft: Draft, providers: &[Entry], recordings: &Recordings<'_>, sink: &Sink) -> Scenario {
    let Draft { mut scenario, listed, group, capabilities, persona_providers } = draft;
    let named = |id: &str| providers.iter().find(|entry| entry.own.id == id);
    for (id, span) in listed.iter().filter(|(id, _)| named(id).is_none()) {
        let mut diagnostic = span.diagnostic(Severity::Error, format!("unknown provider `{id}`"));
        diagnostic.hint(suggest(id, providers.iter().map(|entry| &entry.own.id)));
        sink.push(diagnostic);
    }
    let group_is_empty = providers.iter().all(|entry| entry.group != group);
    let chosen = providers.iter().filter(|entry| match listed.is_empty() {
        true => {
            (group_is_empty || entry.group == group)
                && capabilities.iter().all(|needed| entry.capabilities.contains(needed))
        }
        false => listed.iter().any(|(id, _)| *id == entry.own.id),
    });
    for provider in chosen.map(|entry| &entry.tested) {
        let is_live = provider.endpoint().is_some();
        scenario.live_providers.extend(is_live.then(|| provider.clone()));
        scenario.targets.push(match is_live && recordings.has(&scenario.id, provider) {
            true => recordings.target(&scenario.id, provider),
            false => Target::Provider(provider.clone()),
        });
    }
    if scenario.targets.is_empty() && sink.errors() == 0 {
        sink.push(
            scenario
                .span
                .diagnostic(Severity::Error, format!("no provider fits `{}`, so it would never run", scenario.id)),
        );
    }
    for (index, id) in persona_providers {
        if let Speaker::Persona(persona) = &mut scenario.turns[index].speaker {
            persona.provider = named(&id).map(|entry| entry.own.clone());
        }
    }
    scenario
}
