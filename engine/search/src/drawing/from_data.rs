//! Takes an argument's value from the data, near the values that the call already has.

use fastrand::Rng;
use runthrough_results::Json;
use serde_json::Value;

use super::{Lately, pick};
use crate::atlas::{Atlas, Name};

const NEAR_TRIES: usize = 32;
const OF_ANY_THING: [&str; 5] = ["id", "code", "number", "name", "key"];

/// From the best.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    Name,
    /// It has one of the name's words.
    Word,
    /// It is an id of something, and so is the argument.
    Key,
    None,
}

/// One call in the making.
pub struct Draw<'d> {
    pub atlas: &'d Atlas,
    pub lately: &'d Lately,
    pub rng: &'d mut Rng,
    /// The places of the values that were chosen so far.
    pub anchors: Vec<usize>,
    /// Those of the items of the latest list, which the next list may follow item by item.
    pub items: Vec<Option<usize>>,
    /// The items with which the next list begins.
    pub begun: Option<Vec<Value>>,
    /// What the argument was in the call from which this one starts.
    pub former: Option<Json>,
    /// Those of the items so far, in a list that follows none.
    pub listed: Vec<usize>,
    /// The place that the next value should be near.
    pub focus: Option<usize>,
}

pub fn fit(argument: &str, name: &str, is_key: bool) -> Fit {
    let own: Vec<&str> = argument.split(' ').collect();
    let theirs: Vec<&str> = name.split(' ').collect();
    let is_an_id = own.last().is_some_and(|last| OF_ANY_THING.contains(last));
    let thing = &own[..own.len() - usize::from(is_an_id)];
    // `new item id` takes an `item id`, and `order id` a key of `orders`.
    let ends_alike = |own: &[&str]| {
        let shortest = if own.last().is_some_and(|last| OF_ANY_THING.contains(last)) { 2.min(own.len()) } else { 1 };
        (shortest..=own.len()).any(|length| theirs.ends_with(&own[own.len() - length..]))
    };
    if ends_alike(&own) || is_key && !thing.is_empty() && ends_alike(thing) {
        Fit::Name
    } else if thing.iter().any(|word| theirs.contains(word)) {
        Fit::Word
    } else if is_an_id && (is_key || theirs.last() == own.last()) {
        Fit::Key
    } else {
        Fit::None
    }
}

impl Draw<'_> {
    pub fn anchor_at(&mut self, value: &Value) {
        match value {
            Value::String(text) => {
                let place = self.place_of(text);
                self.anchors.extend(place);
            }
            Value::Array(items) => self.items = self.places_of(items),
            _ => {}
        }
    }

    pub fn places_of(&mut self, items: &[Value]) -> Vec<Option<usize>> {
        items.iter().map(|item| self.place_of(item.as_str()?)).collect()
    }

    /// In the record of the call's first value, if it stands there.
    fn place_of(&mut self, text: &str) -> Option<usize> {
        let mut record = self.anchors.first().map_or(0..0, |first| self.atlas.around(*first, 0));
        let within = record.find(|place| self.atlas.values[*place].value.as_str() == Some(text));
        within.or_else(|| self.atlas.place_of(text, self.rng))
    }

    fn take(&mut self, place: usize) -> Value {
        self.anchors.push(place);
        self.atlas.values[place].value.to_value()
    }

    /// One that the way here has dealt with, as faults come from doing two things to one record.
    pub fn recent(&mut self, argument: &str, usable: &dyn Fn(&Json) -> bool) -> Option<Value> {
        let is_first = self.anchors.is_empty();
        if self.lately.is_empty() || self.rng.u8(..10) >= if is_first { 7 } else { 2 } {
            return None;
        }
        let fitting = self.lately.iter().filter(|(name, value)| {
            (name.is_empty() || fit(argument, name, false) == Fit::Name) && usable(&value.into())
        });
        let value = pick(self.rng, &Vec::from_iter(fitting)).map(|(_, value)| value.clone());
        match &value {
            Some(value) => self.anchor_at(value),
            // It may still be in the same record as one of them.
            None => self.anchor_at(&self.lately[0].1),
        }
        value
    }

    /// A list's next item: one that stands beside its first, as another item of the same order does.
    pub fn alongside(&mut self) -> Option<Value> {
        let (atlas, first) = (self.atlas, *self.listed.first()?);
        let is_new =
            |place: &usize| self.listed.iter().all(|own| atlas.values[*own].value != atlas.values[*place].value);
        let alike = atlas.around(first, 1).filter(|place| atlas.values[*place].name == atlas.values[first].name);
        let others = Vec::from_iter(alike.filter(is_new));
        let place = *pick(self.rng, &others)?;
        (self.rng.u8(..5) > 0).then(|| self.take(place))
    }

    /// One from the record of a value that is chosen, or from a record to which that links.
    pub fn near(&mut self, fits: &[Fit], worst: Fit, usable: &dyn Fn(&Json) -> bool) -> Option<Value> {
        let atlas = self.atlas;
        for _ in 0..NEAR_TRIES {
            let anchor = self.focus.or_else(|| pick(self.rng, &self.anchors).copied())?;
            let mut among = atlas.around(anchor, usize::from(self.rng.u8(..4) == 0));
            for _ in 0..*pick(self.rng, &[0, 0, 0, 1, 1, 2])? {
                let Some(link) = pick(self.rng, &atlas.links(among.clone())).copied() else { break };
                among = atlas.around(link, usize::from(self.rng.u8(..4) == 0));
            }
            // A key counts too, as the ids of `variants` may be what `new_item_id` takes.
            let is_wanted = |place: &usize| {
                let (own, chosen) = (&atlas.values[*place], &atlas.values[anchor].value);
                let is_alike = fits[own.name] == Fit::Key
                    && atlas.values[among.clone()].iter().any(|other| other.value == *chosen);
                let is_sibling = is_alike && fits[atlas.values[anchor].name] == Fit::Name;
                let is_new = own.value != *chosen && Some(&own.value) != self.former.as_ref();
                (fits[own.name] <= worst || is_sibling) && is_new && usable(&own.value)
            };
            if let Some(place) = pick(self.rng, &Vec::from_iter(among.clone().filter(is_wanted))).copied() {
                return (self.rng.u8(..12) > 0).then(|| self.take(place));
            }
        }
        None
    }

    pub fn anywhere(&mut self, fits: &[Fit], usable: &dyn Fn(&Json) -> bool) -> Option<Value> {
        let atlas = self.atlas;
        let is_of_its_type = |name: &Name| name.values.iter().take(4).any(|place| usable(&atlas.values[*place].value));
        let names: Vec<_> = atlas.names.iter().zip(fits).filter(|(name, _)| is_of_its_type(name)).collect();
        let best = names.iter().map(|(_, fit)| **fit).min()?;
        let worst = if self.rng.u8(..8) < if best == Fit::Name { 1 } else { 3 } { Fit::None } else { best };
        let (name, _) = *pick(self.rng, &Vec::from_iter(names.into_iter().filter(|(_, fit)| **fit <= worst)))?;
        let value = &atlas.values[*pick(self.rng, &name.values)?].value;
        let place = value.as_str().and_then(|text| atlas.place_of(text, self.rng));
        self.anchors.extend(place);
        usable(value).then(|| value.to_value())
    }
}
