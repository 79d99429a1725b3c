//! `.env` files, read as `python-dotenv` reads them, since the agent may read the same file. `NAME: value` and
//! backticks, which only Node's `dotenv` knows, are read as it does.
//!
//! `dotenvy` follows the shell, and the ports of Node's reader skip a bad line in silence and fill in no `${NAME}`.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// No system takes a longer one, and values that repeat each other would double with each line.
const LONGEST_VALUE: usize = 1 << 20;

#[derive(Default)]
pub struct EnvFile {
    pub variables: Vec<(String, String)>,
    /// The number of the first line that is no `NAME=value`.
    pub bad_line: Option<usize>,
}

/// `outer` gives the variables that outrank the file's own in a `${NAME}`.
pub fn parse(text: &str, outer: impl Fn(&str) -> Option<String>) -> EnvFile {
    static ENTRY: LazyLock<Regex> = LazyLock::new(|| {
        let name = r"(?:export[ \t]+)?(?:'(?<quoted>[^'\n]+)'|(?<name>[^=#\s]+?))";
        let quoted = r#"'(?<single>(?:\\.|[^'\\])*)'|"(?<double>(?:\\.|[^"\\])*)"|`(?<ticked>[^`]*)`"#;
        let value = format!(r#"[ \t]+(?:#[^\n]*)?|[ \t]*(?:{quoted}|(?<bare>[^'"\s][^\n]*))"#);
        let entry = format!(r"{name}(?:[ \t]*(?<set>=|:[ \t])(?:{value})?)?");
        Regex::new(&format!(r"(?s)\A[^\S\n]*(?:{entry})?[^\S\n]*(?:#[^\n]*)?(?:\n|\z)")).expect("a valid regex")
    });
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let (mut file, mut rest, mut next_line) = (EnvFile::default(), text.as_str(), 1);
    while !rest.is_empty() {
        let line = next_line;
        let Some(entry) = ENTRY.captures(rest) else {
            file.bad_line.get_or_insert(line);
            rest = rest.split_once('\n').map_or("", |(_, later)| later);
            continue;
        };
        (rest, next_line) = (&rest[entry[0].len()..], line + entry[0].matches('\n').count());
        if let Some(name) = entry.name("name").or(entry.name("quoted")).filter(|_| entry.name("set").is_some()) {
            let earlier =
                |name: &str| file.variables.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.clone());
            let value = filled_in(&value_of(&entry), |name| outer(name).or_else(|| earlier(name)));
            match value.len() > LONGEST_VALUE {
                true => _ = file.bad_line.get_or_insert(line),
                false => file.variables.push((name.as_str().to_owned(), value)),
            }
        }
    }
    file
}

fn value_of(entry: &Captures<'_>) -> String {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\s#.*").expect("a valid regex"));
    let part = |name: &str| entry.name(name).map(|part| part.as_str());
    if let Some(single) = part("single") {
        unescaped(single, r"\'", r"\'")
    } else if let Some(double) = part("double") {
        unescaped(double, "\\'\"abfnrtv", "\\'\"\x07\x08\x0c\n\r\t\x0b")
    } else {
        let bare = || COMMENT.replace(part("bare").unwrap_or_default(), "").trim_end().to_owned();
        part("ticked").map_or_else(bare, str::to_owned)
    }
}

/// A backslash before one of `letters` stands for the character at its place in `meanings`. Any other stays.
fn unescaped(text: &str, letters: &str, meanings: &str) -> String {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\\(.)").expect("a valid regex"));
    let meaning =
        |escape: &Captures<'_>| letters.find(&escape[1]).map_or(&escape[0], |at| &meanings[at..=at]).to_owned();
    ESCAPE.replace_all(text, meaning).into_owned()
}

fn filled_in(value: &str, known: impl Fn(&str) -> Option<String>) -> String {
    static VARIABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$\{([^}:]*)(?::-([^}]*))?\}").expect("a valid regex"));
    let fill = |variable: &Captures<'_>| {
        known(&variable[1]).or_else(|| Some(variable.get(2)?.as_str().to_owned())).unwrap_or_default()
    };
    VARIABLE.replace_all(value, fill).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> EnvFile {
        parse(text, |name| (name == "HOST").then(|| "outer".to_owned()))
    }

    #[test]
    fn a_value_is_what_the_agents_own_reader_gets() {
        let cases = [
            (r#"A={"a": [1, "b"]}"#, r#"{"a": [1, "b"]}"#),
            (r"A=C:\new\tools", r"C:\new\tools"),
            ("A=My Shop  # its name", "My Shop"),
            ("export A = it's pa$word#1", "it's pa$word#1"),
            ("B=1\rA=2\rC=3", "2"),
            ("\u{feff}A=\"one\r\ntwo\\n\\q\\\"\" # both", "one\ntwo\n\\q\""),
            (r"A='C:\new \'x\''", r"C:\new 'x'"),
            ("A= # none", ""),
            ("A=#1", "#1"),
            ("A=b=c: d", "b=c: d"),
            ("HOST=own\nB=b\nA=${HOST}/${B}/${C:-c}/${D}/$B", "outer/b/c//$B"),
            ("ALONE\n\n  # A=1\nA: `it's \"x\"`", "it's \"x\""),
        ];
        for (text, value) in cases {
            let file = read(text);
            let found = file.variables.iter().find(|(name, _)| name == "A").map(|(_, value)| value.as_str());
            assert_eq!((found, file.bad_line), (Some(value), None), "{text}");
        }
    }

    #[test]
    fn a_line_that_cannot_be_read_is_named() {
        for bad in ["A b", "A=\"open", "A='x' y", "=1"] {
            assert_eq!(read(&format!("B='1\n2'\n{bad}\nC=3")).bad_line, Some(3), "{bad}");
        }
    }
}
