//! Self-play: the roles that can speak for the user, and their personas.

use std::collections::BTreeMap;

use runthrough_lang::template::Template;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::Severity;
use runthrough_spec::Persona;

use super::providers::{
    Pending, {self},
};
use super::{Resource, each_resource};
use crate::folder::Folder;
use crate::workflow::known_name;

const KEYS: &[&str] = &[
    "id",
    "description",
    "system_template",
    "system_prompt",
    "required_vars",
    "optional_vars",
    "goals",
    "constraints",
    "style",
    "voice",
    "defaults",
];

#[derive(Default)]
pub struct Cast {
    /// Each role's provider.
    pub roles: BTreeMap<String, String>,
    pub personas: BTreeMap<String, Persona>,
}

pub fn read(folder: Folder<'_>, arena: Fields<'_>, providers: &[Pending]) -> Cast {
    let Some(fields) = arena.fields("self_play", &["enabled", "personas", "persona_specs", "roles"]) else {
        return Cast::default();
    };
    let ids = providers::ids(providers);
    let listed = if fields.flag("enabled") == Some(false) { Vec::new() } else { fields.items("roles").collect() };
    let roles = listed.into_iter().filter_map(|role| {
        let role = role.fields(&["id", "provider"])?;
        Some((role.require("id")?.string()?, known_name(role.require("provider")?, "provider", &ids)?))
    });
    let personas =
        each_resource(folder, fields, ("personas", "persona_specs", "Persona"), |resource, _| persona(resource));
    Cast {
        roles: roles.collect(),
        personas: personas.into_iter().map(|persona| (persona.id.clone(), persona)).collect(),
    }
}

fn persona(resource: Resource<'_>) -> Option<Persona> {
    let fields = resource.spec.fields_or(Severity::Warning, KEYS)?;
    let (id, at) = resource.id("id")?;
    let mut values: BTreeMap<String, String> = fields.pairs("optional_vars").into_iter().collect();
    for (name, _, value) in fields.entries("style").filter(|(_, _, value)| !value.tree.is_null()) {
        values.insert(name.to_owned(), value.strings().join(", "));
    }
    let bullets = |key| fields.strings(key).iter().map(|line| format!("- {line}\n")).collect::<String>();
    let (goals, constraints) = (bullets("goals"), bullets("constraints"));
    let written = fields.get("system_template").or(fields.get("system_prompt"));
    let text = written.and_then(Node::string).unwrap_or_else(|| {
        format!(
            "{}\nYour goals:\n{goals}Your constraints:\n{constraints}",
            fields.text("description").unwrap_or_default()
        )
    });
    values.extend([("persona_goals".to_owned(), goals), ("persona_constraints".to_owned(), constraints)]);
    let temperature = fields.get("defaults").and_then(|defaults| defaults.peek("temperature")?.number());
    let prompt = Template::placeholders(&text, written.unwrap_or(at).span(), values);
    Some(Persona { id, prompt, provider: None, min_turns: 1, max_turns: 1, temperature })
}
