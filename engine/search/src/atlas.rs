//! The values in an agent's data, with the records that hold them and the ids that link those.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use fastrand::Rng;
use runthrough_results::Json;

use crate::values::{LONGEST_TEXT, shape, words};
use crate::walk::index_below;

/// More values than this make a table, in which one has nothing to do with the next.
const LARGEST_RECORD: usize = 600;
/// Of a value that many records share, such as a status, a few places are enough.
const MOST_PLACES: usize = 4;

#[derive(Default)]
pub struct Atlas {
    /// Each is the words of a key, after those of the list or map that it is in.
    pub(crate) names: Vec<Name>,
    by_name: BTreeMap<(String, String, bool), usize>,
    /// In the order of the data, so that those of one record stand together.
    pub(crate) values: Vec<Placed>,
    records: Vec<Record>,
    /// The indexes at which a text stands. One at which it is a table's key comes first.
    places: BTreeMap<Arc<str>, Vec<usize>>,
}

pub(crate) struct Name {
    pub words: String,
    /// Its values are the keys of a map.
    pub is_key: bool,
    pub values: Vec<usize>,
}

pub(crate) struct Placed {
    pub value: Json,
    pub name: usize,
    /// That which holds it, or for a table's key that which it names.
    record: usize,
}

struct Record {
    above: Option<usize>,
    values: Range<usize>,
}

impl Atlas {
    /// `key` is what the value is known as.
    pub fn add(&mut self, key: &str, value: &Json) {
        let record = self.open(None);
        self.add_below(record, "", key, value);
        self.close(record);
    }

    pub fn len(&self) -> usize {
        self.values.len()
    }

    pub fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    pub fn has(&self, text: &str) -> bool {
        self.places.contains_key(text)
    }

    fn open(&mut self, above: Option<usize>) -> usize {
        self.records.push(Record { above, values: self.values.len()..self.values.len() });
        self.records.len() - 1
    }

    fn close(&mut self, record: usize) {
        self.records[record].values.end = self.values.len();
    }

    fn add_below(&mut self, record: usize, outer: &str, key: &str, value: &Json) {
        match value {
            Json::List(list) => {
                for item in list.iter() {
                    let own = if item.as_map().is_some() { self.open(Some(record)) } else { record };
                    self.add_below(own, outer, key, item);
                    self.close(own);
                }
            }
            Json::Map(map) => {
                // A table's keys are ids or names of things, where a record's are the names of its fields.
                let holds_records = map.len() > 1 && map.iter().take(8).all(|(_, inner)| inner.as_map().is_some());
                let fields = |inner: &Json| inner.as_map().map(|map| map.len());
                let is_even =
                    holds_records && map.iter().take(2).map(|(_, inner)| fields(inner)).is_sorted_by(|a, b| a == b);
                for (inner_key, inner) in map.iter() {
                    if !key.is_empty() && (is_even || shape(inner_key).is_some()) {
                        let own = self.open(Some(record));
                        self.push(own, ("", key, true), inner_key.into());
                        self.add_below(own, outer, key, inner);
                        self.close(own);
                    } else {
                        // The keys of a table's row are its fields, and name no other row.
                        let is_a_row = self.records[record].above.is_some();
                        if !is_a_row && outer.is_empty() && !key.is_empty() && map.len() <= LARGEST_RECORD {
                            self.push(record, ("", key, true), inner_key.into());
                        }
                        self.add_below(record, key, inner_key, inner);
                    }
                }
            }
            Json::Number(_) => self.push(record, (outer, key, false), value.clone()),
            Json::Text(text) if text.starts_with(['{', '[']) => {
                let inside = runthrough_lang::outside_json::read(text).unwrap_or_default();
                self.add_below(record, outer, key, &(&inside).into());
            }
            Json::Text(text) if text.len() <= LONGEST_TEXT => self.push(record, (outer, key, false), value.clone()),
            _ => {}
        }
    }

    fn push(&mut self, record: usize, (outer, key, is_key): (&str, &str, bool), value: Json) {
        let (index, next) = (self.values.len(), self.names.len());
        let name = *self.by_name.entry((outer.to_owned(), key.to_owned(), is_key)).or_insert(next);
        if name == next {
            self.names.push(Name { words: words(&format!("{outer} {key}")), is_key, values: Vec::new() });
        }
        self.names[name].values.push(index);
        if let Json::Text(text) = &value {
            let places = self.places.entry(text.clone()).or_default();
            places.insert(if is_key { 0 } else { places.len() }, index);
            places.truncate(MOST_PLACES);
        }
        self.values.push(Placed { value, name, record });
    }

    /// Where the text stands, preferring the record that it names.
    pub(crate) fn place_of(&self, text: &str, rng: &mut Rng) -> Option<usize> {
        let places = self.places.get(text)?;
        Some(places[if rng.u8(..4) > 0 { 0 } else { index_below(rng, places.len()) }])
    }

    /// The values of the record that holds this one, or of one above that.
    pub(crate) fn around(&self, index: usize, levels: usize) -> Range<usize> {
        let above = |record: &usize| self.records[*record].above;
        let ranges = std::iter::successors(Some(self.values[index].record), above).map(|own| &self.records[own].values);
        let small = ranges.take(levels + 1).take_while(|values| values.len() <= LARGEST_RECORD);
        small.last().cloned().unwrap_or(index..index + 1)
    }

    /// The places to which the ids among these values lead.
    pub(crate) fn links(&self, among: Range<usize>) -> Vec<usize> {
        let ids = self.values[among.clone()].iter().filter(|own| !self.names[own.name].is_key);
        let places = ids.filter_map(|own| {
            let text = own.value.as_str()?;
            let place = *self.places.get(text)?.iter().find(|place| !among.contains(place))?;
            let is_an_id = self.names[self.values[place].name].is_key || self.names[own.name].words.ends_with("id");
            is_an_id.then_some(place)
        });
        places.collect()
    }
}
