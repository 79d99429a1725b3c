//! Environment variables and `.env` files, and keeping the secrets among them out of all output.
#![cfg_attr(not(feature = "network"), expect(dead_code, reason = "only requests use most of this"))]

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Mutex, OnceLock};

use runthrough_engine::drivers::Secrets;
use runthrough_engine::spec::{Endpoint, Key};

/// A shorter value is a placeholder such as `ollama`, and blanking it would mangle ordinary words.
const SHORTEST_SECRET: usize = 7;
/// Before an escaped character of a secret, in JSON that is nested in JSON.
const MOST_SLASHES: usize = 16;

/// An endpoint's settings, filled in from the environment.
pub struct Credentials {
    pub key: Option<String>,
    pub base_url: String,
    pub headers: Vec<(String, String)>,
}

#[derive(Default)]
struct EnvFiles {
    variables: BTreeMap<String, String>,
    /// The first thing in them that could not be read.
    problem: Option<String>,
}

pub struct Environment {
    /// The suite's.
    pub folder: std::path::PathBuf,
    from_files: OnceLock<EnvFiles>,
    secrets: Mutex<Vec<String>>,
}

impl Environment {
    /// The process's variables outrank the `.env` in `folder`, which outranks the one in the current folder.
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), from_files: OnceLock::new(), secrets: Mutex::default() }
    }

    /// A blank value counts as not set. The error says why there is no value.
    pub fn get(&self, name: &str) -> Result<String, String> {
        let is_set = |value: &String| !value.trim().is_empty();
        if let Some(value) = std::env::var(name).ok().filter(is_set) {
            return Ok(value.trim().to_owned());
        }
        let EnvFiles { variables, problem } = self.files();
        let not_set = || {
            format!(
                "{name} is not set{}",
                problem.as_ref().map(|problem| format!(", and {problem}")).unwrap_or_default()
            )
        };
        variables.get(name).filter(|value| is_set(value)).map(|value| value.trim().to_owned()).ok_or_else(not_set)
    }

    fn files(&self) -> &EnvFiles {
        self.from_files.get_or_init(|| read_files(&self.folder))
    }

    /// Fills each `${NAME}`, from `own` or else the environment, whose values are secrets if `is_secret`.
    pub fn expand(&self, text: &str, own: &[(&str, &str)], is_secret: bool) -> Result<String, String> {
        let (mut expanded, mut rest) = (String::new(), text);
        while let Some((before, (name, after))) =
            rest.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
        {
            expanded += before;
            match own.iter().find(|(known, _)| *known == name) {
                Some((_, value)) => expanded += *value,
                None => {
                    let value = self.get(name)?;
                    if is_secret || sounds_secret(name) {
                        self.keep_secret(&value);
                    }
                    expanded += value.as_str();
                }
            }
            rest = after;
        }
        Ok(expanded + rest)
    }

    pub fn credentials(&self, endpoint: &Endpoint) -> Result<Credentials, String> {
        let key = match &endpoint.key {
            Key::None => None,
            Key::Written(key) => Some(key.clone()),
            Key::Env(names) => {
                let values = names.iter().map(|name| self.get(name));
                values.reduce(|first, later| first.or_else(|reason| later.map_err(|_| reason))).transpose()?
            }
        };
        key.iter().for_each(|key| self.keep_secret(key));
        Ok(Credentials {
            key,
            base_url: self.expand(&endpoint.base_url, &[], false)?,
            headers: self.headers(&endpoint.headers)?,
        })
    }

    pub fn headers(&self, headers: &[(String, String)]) -> Result<Vec<(String, String)>, String> {
        let header = |(name, value): &(String, String)| {
            let value = self.expand(value, &[], true)?;
            if sounds_secret(name) {
                self.keep_secret(value.rsplit(' ').next().unwrap_or_default());
            }
            Ok((name.clone(), value))
        };
        headers.iter().map(header).collect()
    }

    pub fn keep_secret(&self, value: &str) {
        let mut secrets = self.secrets.lock().expect("nothing panics while it is held");
        if value.len() >= SHORTEST_SECRET && !secrets.iter().any(|known| known == value) {
            secrets.push(value.to_owned());
            // One secret may be a part of another.
            secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        }
    }

    /// A process that served another run still knows the secrets with which it was started.
    pub fn keep_secrets_of(&self, other: &Self) {
        let secrets = other.secrets.lock().expect("nothing panics while it is held").clone();
        secrets.iter().for_each(|secret| self.keep_secret(secret));
    }

    /// The most bytes that one secret can take up in a text, however it is escaped.
    pub fn longest_secret_in_text(&self) -> usize {
        let secrets = self.secrets.lock().expect("nothing panics while it is held");
        secrets.first().map_or(0, |longest| longest.len() * (MOST_SLASHES + "u002f".len()))
    }

    /// As [`Self::scrub`], for an agent's log, which may show any variable. No check reads it, so more is blanked.
    pub fn scrub_log(&self, log: &str) -> String {
        self.keep_all_secrets();
        self.scrub(log)
    }

    /// Each variable whose name sounds like that of a secret.
    pub fn keep_all_secrets(&self) {
        for (_, value) in self.all().filter(|(name, _)| sounds_secret(name)) {
            self.keep_secret(value.trim());
        }
    }

    /// Those of the `.env` files, and then those of the process.
    pub fn all(&self) -> impl Iterator<Item = (String, String)> {
        let inherited =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        self.files().variables.clone().into_iter().chain(inherited)
    }

    /// Text from outside, with every secret used so far blanked out, also where JSON or a URL has escaped it.
    pub fn scrub(&self, text: &str) -> String {
        let secrets = self.secrets.lock().expect("nothing panics while it is held");
        secrets.iter().fold(text.to_owned(), |text, secret| blank(&text, secret))
    }
}

impl Secrets for Environment {
    fn any(&self) -> bool {
        !self.secrets.lock().expect("nothing panics while it is held").is_empty()
    }

    fn mask(&self, text: &str) -> String {
        self.scrub(text)
    }
}

pub fn sounds_secret(name: &str) -> bool {
    const ENDINGS: [&str; 5] = ["KEY", "TOKEN", "SECRET", "PASSWORD", "AUTHORIZATION"];
    let is_secret = |word: &str| ENDINGS.iter().any(|end| word.trim_end_matches('S').ends_with(end));
    name.to_uppercase().split(|c: char| !c.is_ascii_alphabetic()).any(is_secret)
}

fn blank(text: &str, secret: &str) -> String {
    let (mut blanked, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(next) = rest.chars().next() {
        rest = match after_secret(rest, secret) {
            Some(after) => {
                blanked += "[secret]";
                after
            }
            None => {
                blanked.push(next);
                &rest[next.len_utf8()..]
            }
        };
    }
    blanked
}

/// What follows a secret at the start of `text`. A message may have cut the text short in the middle of one.
fn after_secret<'a>(mut text: &'a str, secret: &str) -> Option<&'a str> {
    for (index, wanted) in secret.chars().enumerate() {
        match after_char(text, wanted) {
            Some(rest) => text = rest,
            None => return (index >= SHORTEST_SECRET && text.starts_with('…')).then_some(text),
        }
    }
    Some(text)
}

/// What follows `wanted` at the start of `text`. Besides `/`, that may be `%2F`, `\/` or `\u002f`, with more
/// backslashes where JSON is nested in JSON.
fn after_char(text: &str, wanted: char) -> Option<&str> {
    let after_code = |text, digits| {
        let (code, rest) = str::split_at_checked(text, digits)?;
        (u32::from_str_radix(code, 16) == Ok(wanted.into())).then_some(rest)
    };
    text.strip_prefix(wanted).or_else(|| after_code(text.strip_prefix('%')?, 2)).or_else(|| {
        let slashes = text.bytes().take(MOST_SLASHES).take_while(|byte| *byte == b'\\').count();
        if slashes == 0 {
            return None;
        }
        let escaped = &text[slashes..];
        let as_itself = if wanted.is_alphanumeric() { None } else { escaped.strip_prefix(wanted) };
        as_itself.or_else(|| after_code(escaped.strip_prefix('u')?, 4))
    })
}

fn read_files(folder: &Path) -> EnvFiles {
    let mut files = EnvFiles::default();
    for path in [Path::new(".env"), &folder.join(".env")].into_iter().filter(|path| path.is_file()) {
        let Ok(text) = std::fs::read_to_string(path) else {
            files.problem.get_or_insert(format!("{} cannot be read as UTF-8 text", path.display()));
            continue;
        };
        let text: String = text.trim_start_matches('\u{feff}').split_inclusive('\n').map(with_literal_value).collect();
        for entry in dotenvy::from_read_iter(text.as_bytes()) {
            match entry {
                Ok((name, value)) => drop(files.variables.insert(name, value)),
                // The parser's own message would quote the line, which may hold a key.
                Err(error) => {
                    let at =
                        if let dotenvy::Error::LineParse(part, _) = &error { text.find(part.trim_end()) } else { None };
                    let line = at.map(|at| format!(":{}", text[..at].split('\n').count())).unwrap_or_default();
                    files.problem.get_or_insert(format!(
                        "{}{line} is not NAME=value; quote a value that has spaces",
                        path.display()
                    ));
                }
            }
        }
    }
    files
}

/// `dotenvy` reads a value as a shell would, so `pa$word` would lose its end and `it's` the lines after it. Python's and
/// Node's readers take both as they are, and expand only `${NAME}`.
fn with_literal_value(line: &str) -> String {
    let Some((name, value)) = line.split_once('=').filter(|(_, value)| !value.trim_start().starts_with('\'')) else {
        return line.to_owned();
    };
    let is_quoted = value.trim_start().starts_with('"');
    let mut escaped = format!("{name}=");
    for (at, c) in value.char_indices() {
        let is_special = c == '$' && !value[at..].starts_with("${") || c == '\'' && !is_quoted;
        if is_special && !value[..at].ends_with('\\') {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}
