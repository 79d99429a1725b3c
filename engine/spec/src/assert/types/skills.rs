//! Checks on which skills the model switched on.

use runthrough_lang::text::names;

use super::prelude::*;

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["skill_activated"],
        doc: "Each skill was activated at least `min_calls` (1) times. Scores the share of skills.",
        params: &[required(&["skill_names"], Kind::Skills), optional(&["min_calls"], Kind::Count)],
        example: "[card-safety]",
        needs: Needs::Calls,
        build: |params| {
            let (skills, least) = (params.texts("skill_names"), params.count("min_calls").unwrap_or(1).max(1));
            params.warn_of_negated_list("skill_names", "use `skill_not_activated`");
            test(move |view| {
                let active = activations(view, false);
                let met = skills.iter().filter(|skill| active.iter().filter(|name| *name == skill).count() >= least);
                Finding::ratio(met.count(), skills.len(), format!("{} activated", names(&skills)), list(&active))
                    .doubting_unknown(view.calls_to(Some(Builtin::ActivateSkill.name())))
            })
        },
    },
    AssertionType {
        names: &["skill_not_activated"],
        doc: "None of the skills was activated. A refused attempt is fine.",
        params: &[required(&["skill_names"], Kind::Skills)],
        example: "[card-safety]",
        needs: Needs::Calls,
        build: |params| {
            let skills = params.texts("skill_names");
            let activation = (Builtin::ActivateSkill.name().to_owned(), serde_json::json!({"name": skills.first()}));
            params.forbids(move |_| Some(Breach::Calls(vec![activation.clone()])));
            test(move |view| {
                let active = activations(view, false);
                let holds = !skills.iter().any(|skill| active.contains(&skill.as_str()));
                Finding::new(holds, format!("{} not activated", names(&skills)), list(&active))
                    .doubting_unknown(view.calls_to(Some(Builtin::ActivateSkill.name())))
            })
        },
    },
    AssertionType {
        names: &["skill_activation_order"],
        doc: "The skills were asked for in this order, refused attempts included. Scores the share reached.",
        params: &[required(&["sequence"], Kind::Skills)],
        example: "[card-safety]",
        needs: Needs::Calls,
        build: |params| {
            let sequence = params.texts("sequence");
            params.counts_attempts.set(true);
            test(move |view| {
                let tried = activations(view, true);
                super::order::in_order(&sequence, tried.iter().copied(), list(&tried))
            })
        },
    },
];

fn activations<'a>(view: &View<'a>, with_failed: bool) -> Vec<&'a str> {
    let calls = view.calls_to(Some(Builtin::ActivateSkill.name())).filter(|call| with_failed || call.error.is_none());
    calls.filter_map(|call| call.arguments["name"].as_str()).collect()
}

fn list(skills: &[&str]) -> String {
    recent(skills, ", ", "no skill", |skill| (*skill).to_owned())
}
