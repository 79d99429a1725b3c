//! The values that a script's own text tells apart, which a search should therefore try.

use std::collections::BTreeSet;

use serde_json::Value;

use super::syntax::Syntax;
use super::{ScriptCall, Scripts};

const ORDERINGS: [&str; 4] = ["<", "<=", ">", ">="];
const TESTS: [&str; 6] = ["==", "!=", "contains", "starts_with", "ends_with", "index_of"];

#[derive(Debug, Default)]
pub struct Literals {
    /// Every number, and each text that something is compared with.
    pub values: Vec<Value>,
    /// It measures a length of time in these units, of `m` and `d`.
    pub time_units: BTreeSet<char>,
    /// It asks whether `now` is before or after something.
    pub compares_now: bool,
}

impl Scripts {
    /// Those of the call, and of every function that it may reach.
    pub fn literals(&self, call: &ScriptCall) -> Literals {
        let (mut literals, mut reached, mut waiting) = (Literals::default(), BTreeSet::new(), vec![&call.syntax.body]);
        while let Some(body) = waiting.pop() {
            body.visit(&mut |part| {
                literals.add(part);
                let Syntax::Call { module, name, .. } = part else { return };
                let files = self.syntax.iter().filter(|(file, _)| module.as_ref().is_none_or(|own| own == *file));
                for (file, functions) in files {
                    let named = functions.iter().filter(|(signature, _)| signature.0 == *name);
                    let new = named.filter(|(signature, _)| reached.insert((file, *signature)));
                    waiting.extend(new.map(|(_, function)| &function.body));
                }
            });
        }
        literals
    }
}

impl Literals {
    fn add(&mut self, part: &Syntax) {
        match part {
            Syntax::Constant(number @ Value::Number(_), _) => self.values.push(number.clone()),
            Syntax::Let(_, value) => self.add_texts(value),
            Syntax::Call { name, arguments, .. } => {
                let is_ordering = ORDERINGS.contains(&name.as_str());
                if is_ordering || TESTS.contains(&name.as_str()) {
                    arguments.iter().for_each(|argument| self.add_texts(argument));
                }
                let is_now = |argument: &Syntax| matches!(argument, Syntax::Variable(name, _) if name == "now");
                self.compares_now |= is_ordering && arguments.iter().any(is_now);
                self.time_units.extend(match name.as_str() {
                    "minutes_between" => Some('m'),
                    "days_between" => Some('d'),
                    _ => None,
                });
            }
            _ => {}
        }
    }

    fn add_texts(&mut self, part: &Syntax) {
        match part {
            Syntax::Constant(text @ Value::String(_), _) => self.values.push(text.clone()),
            Syntax::List(items) => items.iter().for_each(|item| self.add_texts(item)),
            _ => {}
        }
    }
}
