//! The keywords of JSON Schema. A validator passes over any other, so a misspelt rule would check nothing.

use runthrough_results::Code;

use crate::text::{closest, is_slip_for, names};
use crate::yaml::Node;

/// Each holds a schema, or a list of them.
pub const OF_SCHEMAS: &str = "allOf anyOf oneOf not if then else items prefixItems additionalItems contains \
    additionalProperties propertyNames unevaluatedItems unevaluatedProperties contentSchema";
/// Each holds a map of schemas.
pub const OF_NAMED_SCHEMAS: &str = "properties patternProperties dependentSchemas dependencies definitions $defs";
const OF_VALUES: &str = "type enum const required dependentRequired minProperties maxProperties minItems maxItems \
    uniqueItems minContains maxContains pattern format minLength maxLength contentEncoding contentMediaType minimum \
    maximum exclusiveMinimum exclusiveMaximum multipleOf title description default examples deprecated readOnly writeOnly \
    id $id $schema $ref $anchor $comment $vocabulary $dynamicRef $dynamicAnchor $recursiveRef $recursiveAnchor";
/// OpenAPI's, and those that model vendors and editors add.
const OF_OTHERS: &str =
    "nullable discriminator example externalDocs xml propertyOrdering strict markdownDescription enumNames";
const FORMATS: &str = "date-time date time email idn-email hostname idn-hostname ipv4 ipv6 uri uri-reference iri \
    iri-reference uri-template json-pointer relative-json-pointer regex duration uuid uuid1 uuid3 uuid4 uuid5 url guid";

/// The keywords that apply to values of one type alone, and that a value of any other type passes.
const OF_ONE_TYPE: [(&str, &str); 4] = [
    ("number", "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf"),
    ("string", "minLength maxLength pattern"),
    ("array", "items prefixItems contains minItems maxItems uniqueItems"),
    ("object", "properties patternProperties required minProperties maxProperties"),
];

pub fn is_among(keywords: &str, name: &str) -> bool {
    keywords.split(' ').any(|keyword| keyword == name)
}

pub fn warn_of_idle_keywords(schema: Node<'_>) {
    if !schema.is_map() {
        return;
    }
    for (name, key, value) in schema.entries() {
        warn_if_of_another_type(schema, name, key);
        if is_among(OF_SCHEMAS, name) {
            value.each().for_each(warn_of_idle_keywords);
        } else if is_among(OF_NAMED_SCHEMAS, name) && value.is_map() {
            value.entries().for_each(|(.., inner)| warn_of_idle_keywords(inner));
        } else if name == "format" {
            warn_of_misspelt_format(value);
        } else if !name.starts_with("x-") && !known().any(|known| known == name) {
            let hint = match closest(name, known()) {
                _ if value.peek("type").is_some() => "a field goes under `properties`".to_owned(),
                Some(meant) => format!("did you mean `{meant}`?"),
                None => "the name of a note of your own starts with `x-`".to_owned(),
            };
            key.warn_with_hint(
                Code::IdleKeyword,
                format!("JSON Schema has no keyword `{name}`, so this checks nothing"),
                hint,
            );
        }
    }
}

fn warn_if_of_another_type(schema: Node<'_>, keyword: &str, key: Node<'_>) {
    let Some((needed, _)) = OF_ONE_TYPE.iter().find(|(_, keywords)| is_among(keywords, keyword)) else { return };
    let declared: Vec<&str> =
        schema.peek("type").into_iter().flat_map(Node::each).filter_map(|name| name.tree.text()).collect();
    let applies = |name: &&str| name == needed || (*name == "integer" && *needed == "number");
    // A type that does not exist is an error of its own.
    let exists = |name: &&str| is_among("array boolean integer null number object string", name);
    if !declared.is_empty() && declared.iter().all(exists) && !declared.iter().any(applies) {
        let message = format!("`{keyword}` is for the type `{needed}`, so on {} it checks nothing", names(&declared));
        key.warn(Code::IdleKeyword, message);
    }
}

fn known() -> impl Iterator<Item = &'static str> {
    [OF_SCHEMAS, OF_NAMED_SCHEMAS, OF_VALUES, OF_OTHERS].into_iter().flat_map(|keywords| keywords.split(' '))
}

fn warn_of_misspelt_format(format: Node<'_>) {
    let name = format.tree.text().unwrap_or_default();
    if !is_among(FORMATS, name)
        && let Some(meant) = FORMATS.split(' ').find(|known| is_slip_for(name, known))
    {
        let message = format!("JSON Schema has no format `{name}`, so this checks nothing");
        format.warn_with_hint(Code::IdleKeyword, message, format!("did you mean `{meant}`?"));
    }
}
