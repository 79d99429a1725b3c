//! The earlier calls from which a draw may start. A tool tests its arguments one after another, so a call that got a
//! rare complaint has passed the commoner tests, and needs only the argument that is complained of drawn anew.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use serde_json::{Map, Value};

use super::pick;
use crate::values::words;
use crate::walk::index_below;

const MOST_WORKING: usize = 64;
const LONGEST_LIST: usize = 3;
const MOST_COMPLAINTS: usize = 32;
const CALLS_OF_A_COMPLAINT: usize = 8;
/// Of a complaint, only the start is read.
const LONGEST_COMPLAINT: usize = 160;

/// For one tool.
pub struct Earlier {
    /// The name of its first argument. One call is kept for each value of that, or all would soon be about one record.
    subject: String,
    /// Those that a scenario makes, or that wrote.
    working: Vec<Call>,
    /// By the complaint's words, without the values that it quotes.
    turned_down: BTreeMap<String, TurnedDown>,
}

struct Call {
    arguments: Value,
    /// The argument that its complaint speaks of.
    blamed: Option<String>,
}

#[derive(Default)]
struct TurnedDown {
    times: u32,
    calls: Vec<Call>,
}

/// A call, and how it is to change.
pub struct Base {
    arguments: Map<String, Value>,
    /// The indexes of the arguments that change.
    changing: Range<usize>,
    change: Change,
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Anew,
    /// These two leave what is no list as it is.
    OneMoreItem,
    AnotherLastItem,
}

pub enum Part<'b> {
    Kept(Option<&'b Value>),
    /// A list that goes on from these items.
    Begun(&'b [Value]),
    /// With the value that it had, which is not to come again.
    Anew(Option<&'b Value>),
}

impl Base {
    pub fn part(&self, index: usize, name: &str) -> Part<'_> {
        let value = self.arguments.get(name);
        match (self.change, value.and_then(Value::as_array)) {
            _ if !self.changing.contains(&index) => Part::Kept(value),
            (Change::Anew, _) => Part::Anew(value.filter(|_| index == self.changing.start)),
            (_, None) => Part::Kept(value),
            (Change::OneMoreItem, Some(items)) => Part::Begun(items),
            (Change::AnotherLastItem, Some(items)) => Part::Begun(&items[..items.len().saturating_sub(1)]),
        }
    }
}

impl Earlier {
    pub fn new(subject: &str) -> Self {
        Self { subject: subject.to_owned(), working: Vec::new(), turned_down: BTreeMap::new() }
    }

    pub fn add_working(&mut self, arguments: &Value) {
        keep(&mut self.working, Call { arguments: arguments.clone(), blamed: None }, &self.subject, MOST_WORKING);
    }

    pub fn add_turned_down(&mut self, arguments: &Value, complaint: &str) {
        let (mut rest, mut quoted): (String, _) = (complaint.chars().take(LONGEST_COMPLAINT).collect(), None);
        for (name, value) in arguments.as_object().into_iter().flatten() {
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            for text in items.iter().filter_map(Value::as_str).filter(|text| text.len() > 2) {
                if rest.contains(text) {
                    (rest, quoted) = (rest.replace(text, ""), Some(name.clone()));
                }
            }
        }
        let sort = words(&rest.replace(|c: char| !c.is_alphabetic(), " "));
        if self.turned_down.len() < MOST_COMPLAINTS || self.turned_down.contains_key(&sort) {
            let blamed = quoted.or_else(|| named_in(&sort, arguments));
            let own = self.turned_down.entry(sort).or_default();
            own.times += 1;
            keep(&mut own.calls, Call { arguments: arguments.clone(), blamed }, &self.subject, CALLS_OF_A_COMPLAINT);
        }
    }

    /// `names` are the tool's arguments in the order in which they are drawn. `None` is a call from nothing.
    pub fn pick(&self, names: &[&str], rng: &mut Rng) -> Option<Base> {
        let source = rng.u8(..8);
        let has_worked = (2..5).contains(&source) && !self.working.is_empty();
        let Call { arguments, blamed } = match source {
            0..2 => return None,
            _ if has_worked => pick(rng, &self.working)?,
            _ => {
                let sorts = Vec::from_iter(self.turned_down.values());
                let rarer = [pick(rng, &sorts)?, pick(rng, &sorts)?].into_iter().min_by_key(|own| own.times)?;
                pick(rng, &rarer.calls)?
            }
        };
        let blamed = blamed.as_deref().filter(|_| rng.u8(..5) > 0);
        let first = names.iter().position(|name| Some(*name) == blamed);
        let first = first.unwrap_or_else(|| index_below(rng, names.len().max(1)));
        let arguments = arguments.as_object()?.clone();
        let length = |name: &&str| arguments.get(*name).and_then(Value::as_array).map_or(0, Vec::len);
        let (longest, own) = (names.iter().map(length).max()?, names.get(first).map_or(0, length));
        let (changing, change) = if has_worked && (1..LONGEST_LIST).contains(&longest) && rng.bool() {
            (0..names.len(), Change::OneMoreItem)
        } else if own > 1 && rng.u8(..4) > 0 {
            (first..names.len(), Change::AnotherLastItem)
        } else {
            // Later arguments tend to depend on earlier ones, and most of all on the first.
            let takes_the_rest = rng.u8(..4) < if first == 0 { 3 } else { 1 };
            (first..if takes_the_rest { names.len() } else { first + 1 }, Change::Anew)
        };
        Some(Base { arguments, changing, change })
    }
}

fn keep(calls: &mut Vec<Call>, call: Call, subject: &str, most: usize) {
    match calls.iter_mut().find(|known| known.arguments[subject] == call.arguments[subject]) {
        Some(known) => *known = call,
        None => calls.push(call),
    }
    calls.drain(..calls.len().saturating_sub(most));
}

/// The argument that has the most of these words in its name, and the fewest others.
fn named_in(complaint: &str, arguments: &Value) -> Option<String> {
    let score = |name: &String| {
        let name = words(name);
        let (found, others): (Vec<_>, Vec<_>) =
            name.split(' ').filter(|word| *word != "id").partition(|word| complaint.split(' ').any(|own| own == *word));
        (found.len(), std::cmp::Reverse(others.len()))
    };
    arguments.as_object()?.keys().filter(|name| score(name).0 > 0).max_by_key(|name| score(name)).cloned()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn drawn_anew_most(complaint: &str) -> &'static str {
        let (names, mut earlier, mut rng) =
            (["loan_id", "copies", "card_id"], Earlier::new("loan_id"), Rng::with_seed(1));
        earlier.add_turned_down(&json!({"loan_id": "L-17", "copies": ["B-204"], "card_id": "C-9"}), complaint);
        let mut times = [0; 3];
        (0..100).filter_map(|_| earlier.pick(&names, &mut rng)).for_each(|base| times[base.changing.start] += 1);
        names[(0..3).max_by_key(|index| times[*index]).unwrap()]
    }

    #[test]
    fn the_argument_that_a_complaint_quotes_or_names_is_drawn_anew() {
        assert_eq!(drawn_anew_most("B-204 is not part of this loan"), "copies");
        assert_eq!(drawn_anew_most("The card has expired."), "card_id");
        assert_eq!(drawn_anew_most("No such loan."), "loan_id");
    }

    #[test]
    fn complaints_that_differ_only_in_their_values_are_of_one_sort() {
        let mut earlier = Earlier::new("book");
        earlier.add_turned_down(&json!({"book": "Moby Dick"}), "Moby Dick is 3 days late");
        earlier.add_turned_down(&json!({"book": "Emma"}), "Emma is 12 days late");
        earlier.add_turned_down(&json!({"book": "Emma"}), "Emma is lost");
        assert_eq!(earlier.turned_down.len(), 2);
    }
}
