//! The values that are lying about in stores, data and results, and how well each fits an argument.

use std::collections::BTreeSet;

use runthrough_results::Json;
use serde_json::Value;

/// Of one name, so that a large table costs no more than a small one.
const MOST_OF_A_NAME: usize = 24;
const MOST_KEYS: usize = 256;
pub const LONGEST_TEXT: usize = 80;

/// Scalars in the order in which they were met.
#[derive(Clone, Debug, Default)]
pub struct Pool {
    items: Vec<Item>,
    counts: std::collections::BTreeMap<String, usize>,
    /// Each value as JSON, with its name.
    seen: BTreeSet<(String, String)>,
}

#[derive(Clone, Debug, Hash)]
pub struct Item {
    /// The words of its key, after those of the list or map that it is in, as in `line id`.
    pub name: String,
    pub value: Value,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Kind {
    Value,
    TableKey,
    FieldName,
}

/// What the known values of an argument tell of others.
pub struct Likeness {
    argument: String,
    shapes: BTreeSet<String>,
    /// Those under which the pools hold a known value.
    names: BTreeSet<String>,
}

impl Likeness {
    pub fn new(argument: &str, known: &[&Value], pools: &[&Pool]) -> Self {
        let alike = pools
            .iter()
            .flat_map(|pool| &pool.items)
            .filter(|item| item.value.is_string() && known.contains(&&item.value));
        Self {
            argument: words(argument),
            shapes: known.iter().filter_map(|value| shape(value.as_str()?)).collect(),
            names: alike.map(|item| item.name.clone()).collect(),
        }
    }
}

/// From the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Name,
    Shape,
    /// It has one of the name's words.
    Word,
    Type,
    FieldName,
}

/// In lower case and the singular, with a space between words.
pub fn words(name: &str) -> String {
    let mut spaced = String::new();
    for character in name.chars() {
        if character.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(if character.is_alphanumeric() { character } else { ' ' });
    }
    let lower = spaced.to_lowercase();
    lower.split_whitespace().map(|word| word.strip_suffix('s').unwrap_or(word)).collect::<Vec<_>>().join(" ")
}

pub fn is_named_as_prose(name: &str) -> bool {
    const OF_PROSE: [&str; 8] = ["description", "note", "comment", "message", "summary", "reason", "text", "context"];
    words(name).rsplit(' ').next().is_some_and(|word| OF_PROSE.contains(&word))
}

/// `FH-20731` and `FH-9` are both `FH-0`. Only what has a digit or an `@` is taken for an id.
pub fn shape(text: &str) -> Option<String> {
    if text.contains('@') {
        return Some("@".to_owned());
    }
    let mut shape: Vec<char> = text.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
    shape.dedup();
    (shape.contains(&'0') && !shape.contains(&' ')).then(|| String::from_iter(shape))
}

impl Pool {
    /// `key` is the one under which the value stands, and `outer` the one above that.
    pub fn add(&mut self, outer: &str, key: &str, value: &Json) {
        match value {
            Json::List(list) => list.iter().take(MOST_OF_A_NAME).for_each(|item| self.add(outer, key, item)),
            Json::Map(map) => {
                // A table's keys are ids or names of things, where a record's are the names of its fields.
                let first = map.iter().next().map(|(_, inner)| std::mem::discriminant(inner));
                let is_even =
                    map.iter().take(MOST_OF_A_NAME).all(|(_, inner)| Some(std::mem::discriminant(inner)) == first);
                for (inner_key, inner) in map.iter().take(MOST_KEYS) {
                    let is_id = shape(inner_key).is_some();
                    if !key.is_empty() {
                        let is_of_table = is_id || is_even && !matches!(inner, Json::Text(_));
                        let kind = if is_of_table { Kind::TableKey } else { Kind::FieldName };
                        self.push(words(key), inner_key.into(), kind);
                    }
                    match !key.is_empty() && (is_id || is_even && inner.as_map().is_some()) {
                        true => self.add(outer, key, inner),
                        false => self.add(key, inner_key, inner),
                    }
                }
            }
            Json::Number(_) => self.push(words(&format!("{outer} {key}")), value.to_value(), Kind::Value),
            Json::Text(text) if text.len() <= LONGEST_TEXT => {
                self.push(words(&format!("{outer} {key}")), value.to_value(), Kind::Value)
            }
            _ => {}
        }
    }

    fn push(&mut self, name: String, value: Value, kind: Kind) {
        let count = self.counts.entry(name.clone()).or_default();
        if *count < MOST_OF_A_NAME && self.seen.insert((value.to_string(), name.clone())) {
            *count += 1;
            self.items.push(Item { name, value, kind });
        }
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Item) -> bool) {
        self.items.retain(is_kept);
    }

    /// Whether it was ever added.
    pub fn has(&self, value: &Value) -> bool {
        let least = (value.to_string(), String::new());
        self.seen.range(&least..).next().is_some_and(|(known, _)| *known == least.0)
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }
}

impl Item {
    pub fn fit(&self, Likeness { argument, shapes, names }: &Likeness) -> Fit {
        const OF_ANY_THING: [&str; 5] = ["id", "code", "number", "name", "key"];
        let ends_with =
            |whole: &str, end: &str| whole.strip_suffix(end).is_some_and(|rest| rest.is_empty() || rest.ends_with(' '));
        let thing = argument.rsplit_once(' ').filter(|(_, last)| OF_ANY_THING.contains(last)).map(|(thing, _)| thing);
        let own_shape = self.value.as_str().and_then(shape);
        let is_its_id = thing.is_some_and(|thing| ends_with(&self.name, thing))
            && (self.kind == Kind::TableKey || own_shape.is_some());
        if self.kind == Kind::FieldName && !names.contains(&self.name) {
            Fit::FieldName
        } else if ends_with(&self.name, argument) || is_its_id {
            Fit::Name
        } else if names.contains(&self.name) || own_shape.as_ref().is_some_and(|shape| shapes.contains(shape)) {
            Fit::Shape
        } else if argument.split(' ').any(|word| self.name.split(' ').any(|own| own == word)) {
            Fit::Word
        } else {
            Fit::Type
        }
    }
}
