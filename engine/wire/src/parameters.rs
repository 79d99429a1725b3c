//! The fields of a request beside its conversation, and how a provider's are laid over an agent's.

use serde_json::{Map, Value};

/// A null at the top stays, to mark a field that is left out. Further in, it takes the field away.
pub fn overlay(parameters: &mut Map<String, Value>, over: impl IntoIterator<Item = (String, Value)>) {
    for (name, value) in over {
        match (parameters.get_mut(&name), value) {
            (Some(Value::Object(inner)), Value::Object(over)) if may_merge(&name, inner, &over) => {
                let (left_out, set): (Vec<_>, Vec<_>) = over.into_iter().partition(|(_, value)| value.is_null());
                inner.retain(|name, _| left_out.iter().all(|(other, _)| other != name));
                overlay(inner, set);
            }
            (_, value) => _ = parameters.insert(name, value),
        }
    }
}

/// Two schemas, or two variants such as `thinking` that is `enabled` and `disabled`, do not mix.
fn may_merge(name: &str, under: &Map<String, Value>, over: &Map<String, Value>) -> bool {
    let is_other_variant = under.get("type").zip(over.get("type")).is_some_and(|(under, over)| under != over);
    !is_other_variant && !name.to_ascii_lowercase().ends_with("schema")
}

/// For Google's APIs, which keep the usual settings in one map. `names` are ours, each with theirs.
pub(crate) fn add_nested(
    body: &mut Map<String, Value>,
    mut parameters: Map<String, Value>,
    holder: &str,
    names: [(&str, &str); 3],
) {
    let usual: Map<_, _> =
        names.iter().filter_map(|(ours, theirs)| Some(((*theirs).to_owned(), parameters.remove(*ours)?))).collect();
    body.extend(parameters);
    overlay(body, (!usual.is_empty()).then(|| (holder.to_owned(), usual.into())));
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn maps_merge_but_for_schemas_and_variants() {
        let map = |value: Value| value.as_object().unwrap().clone();
        let mut agents = map(json!({
            "output_config": {"format": {"schema": {"const": null}}, "effort": "low", "budget": 1},
            "thinking": {"type": "enabled", "budget_tokens": 9},
            "responseSchema": {"required": ["a"]},
        }));
        let providers = json!({
            "output_config": {"effort": "high", "budget": null}, "thinking": {"type": "disabled"},
            "responseSchema": {"title": "b"}, "seed": null,
        });
        overlay(&mut agents, map(providers));
        let merged = json!({
            "output_config": {"format": {"schema": {"const": null}}, "effort": "high"}, "thinking": {"type": "disabled"},
            "responseSchema": {"title": "b"}, "seed": null,
        });
        assert_eq!(agents, map(merged));
    }
}
