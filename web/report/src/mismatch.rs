//! A failed check's expected and actual values as one diff, where both have a structure.

use runthrough_results::json::compact;
use serde_json::Value;

const PATH_ARROW: &str = " -> ";

/// Lines that start with `-` for what was expected, `+` for what there is instead, or a space.
pub(crate) fn diff(expected: &str, actual: &str) -> Option<String> {
    let ((name, expected), (_, actual)) = (structure(expected)?, structure(actual)?);
    let mut lines = Lines::default();
    let is_comparable = expected.is_array() == actual.is_array() && !is_operator(&expected);
    is_comparable.then(|| lines.compare(name, &expected, &actual))?;
    lines.has_difference.then_some(lines.text)
}

/// The list or map in a text such as `store.refunds = [] (length 0)` or `a -> b`, and what it is called.
fn structure(text: &str) -> Option<(&str, Value)> {
    let Some(start) = text.find(['{', '[']).map(|first| text.find(" = ").map_or(first, |equals| equals + " = ".len()))
    else {
        let is_path = text.contains(PATH_ARROW) && text.split(PATH_ARROW).all(|state| !state.contains(' '));
        return is_path.then(|| ("", text.split(PATH_ARROW).collect()));
    };
    let value: Value = serde_json::Deserializer::from_str(&text[start..]).into_iter().next()?.ok()?;
    let name = if text[..start].ends_with(" = ") { &text[..start] } else { "" };
    (value.is_array() || value.is_object()).then_some((name, value))
}

/// Such as `{"$gt": 5}`. Only the engine can say whether it holds.
fn is_operator(expected: &Value) -> bool {
    expected.as_object().is_some_and(|map| map.keys().any(|key| key.starts_with('$')))
}

/// As a matcher has it, a map may have more keys than are expected.
fn fits(expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        _ if is_operator(expected) => true,
        (Value::Object(expected), Value::Object(actual)) => {
            expected.iter().all(|(key, value)| actual.get(key).map_or(is_operator(value), |other| fits(value, other)))
        }
        (Value::Array(expected), Value::Array(actual)) => {
            expected.len() == actual.len() && expected.iter().zip(actual).all(|(value, other)| fits(value, other))
        }
        (Value::Number(expected), Value::Number(actual)) if expected.is_f64() || actual.is_f64() => {
            expected.as_f64() == actual.as_f64()
        }
        _ => expected == actual,
    }
}

#[derive(Default)]
struct Lines {
    text: String,
    depth: usize,
    has_difference: bool,
}

impl Lines {
    fn add(&mut self, sign: char, name: &str, text: &str) {
        self.has_difference |= sign != ' ';
        self.text += &format!("{sign} {}{name}{text}\n", "  ".repeat(self.depth));
    }

    fn nest(&mut self, name: &str, [open, close]: [&str; 2], fill: impl FnOnce(&mut Self)) {
        self.add(' ', name, open);
        self.depth += 1;
        fill(self);
        self.depth -= 1;
        self.add(' ', "", close);
    }

    fn compare(&mut self, name: &str, expected: &Value, actual: &Value) {
        match (expected, actual) {
            _ if fits(expected, actual) => self.add(' ', name, &compact(actual)),
            (Value::Object(expected), Value::Object(actual)) => self.nest(name, ["{", "}"], |lines| {
                for key in expected.keys().chain(actual.keys()).collect::<std::collections::BTreeSet<_>>() {
                    let name = format!("{key}: ");
                    match (expected.get(key), actual.get(key)) {
                        (Some(expected), Some(actual)) => lines.compare(&name, expected, actual),
                        (Some(expected), None) => lines.add('-', &name, &compact(expected)),
                        (None, actual) => lines.add(' ', &name, &actual.map(compact).unwrap_or_default()),
                    }
                }
            }),
            (Value::Array(expected), Value::Array(actual)) => {
                self.nest(name, ["[", "]"], |lines| lines.items(expected, actual))
            }
            _ => {
                self.add('-', name, &compact(expected));
                self.add('+', name, &compact(actual));
            }
        }
    }

    /// An item is missing or extra if its counterpart comes later, and otherwise stands in the other's place.
    fn items(&mut self, mut expected: &[Value], mut actual: &[Value]) {
        while let ([wanted, more_wanted @ ..], [found, more_found @ ..]) = (expected, actual) {
            if !fits(wanted, found) && more_found.iter().any(|later| fits(wanted, later)) {
                self.add('+', "", &compact(found));
                actual = more_found;
            } else if !fits(wanted, found) && more_wanted.iter().any(|later| fits(later, found)) {
                self.add('-', "", &compact(wanted));
                expected = more_wanted;
            } else {
                self.compare("", wanted, found);
                (expected, actual) = (more_wanted, more_found);
            }
        }
        expected.iter().for_each(|missing| self.add('-', "", &compact(missing)));
        actual.iter().for_each(|extra| self.add('+', "", &compact(extra)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_matcher_would_refuse_is_marked() {
        let lines = diff(
            r#"store.paid = [{"id":"A","sum":5},{"id":"B"}]"#,
            r#"store.paid = [{"id":"A","sum":6,"at":1}] (length 1)"#,
        );
        let expected = [
            "  store.paid = [",
            "    {",
            "      at: 1",
            "      id: \"A\"",
            "-     sum: 5",
            "+     sum: 6",
            "    }",
            "-   {\"id\":\"B\"}",
            "  ]",
        ];
        assert_eq!(Vec::from_iter(lines.unwrap().lines()), expected);
    }

    #[test]
    fn a_path_is_a_list_of_states() {
        assert_eq!(diff("a -> c", "a -> b -> c").unwrap(), "  [\n    \"a\"\n+   \"b\"\n    \"c\"\n  ]\n");
    }

    #[test]
    fn operators_and_plain_words_have_no_diff() {
        assert_eq!(
            [diff(r#"x = {"$len":2}"#, "x = [1]"), diff("review", "closed"), diff("x[0] = 1", "x[0] = 2")],
            [None, None, None]
        );
    }
}
