//! Environment variables and `.env` files, and keeping the secrets among them out of all output.
#![cfg_attr(not(feature = "network"), expect(dead_code, reason = "only requests use most of this"))]

mod dotenv;
mod secrets;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Once, OnceLock};

use runthrough_engine::drivers::Secrets;
use runthrough_engine::spec::{Endpoint, Key};
pub use secrets::sounds_secret;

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
    pub folder: PathBuf,
    from_files: OnceLock<EnvFiles>,
    secrets: secrets::Known,
    all_are_kept: Once,
}

impl Environment {
    /// The process's variables outrank the `.env` in `folder`, which outranks the one in the current folder.
    pub fn new(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            from_files: OnceLock::new(),
            secrets: Default::default(),
            all_are_kept: Once::new(),
        }
    }

    /// A blank value counts as not set. The error says why there is no value.
    pub fn get(&self, name: &str) -> Result<String, String> {
        let is_set = |value: &String| !value.trim().is_empty();
        let value = match std::env::var(name).ok().filter(is_set) {
            Some(value) => Some(value),
            None if let Some(problem) = self.problem() => return Err(problem.to_owned()),
            None => self.files().variables.get(name).cloned().filter(is_set),
        };
        value.map(|value| value.trim().to_owned()).ok_or_else(|| format!("{name} is not set"))
    }

    /// The first thing in the `.env` files that cannot be read.
    pub fn problem(&self) -> Option<&str> {
        self.files().problem.as_deref()
    }

    fn files(&self) -> &EnvFiles {
        self.from_files.get_or_init(|| {
            let mut files = EnvFiles::default();
            for path in [Path::new(".env"), &self.folder.join(".env")] {
                let (variables, problem) = read_file(path);
                files.variables.extend(variables);
                files.problem = files.problem.or(problem);
            }
            files
        })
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
                    self.secrets.add_variable(name, &value);
                    if is_secret {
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
        self.secrets.add(value);
    }

    /// Keeps what is a secret in it.
    pub fn keep_variable(&self, name: &str, value: &str) {
        self.secrets.add_variable(name, value);
    }

    /// A process that served another run still knows the secrets with which it was started.
    pub fn keep_secrets_of(&self, other: &Self) {
        self.secrets.add_all_of(&other.secrets);
    }

    /// The most bytes that one secret can take up in a text, however it is escaped.
    pub fn longest_secret_in_text(&self) -> usize {
        self.secrets.longest_in_text()
    }

    /// All that another program can come by: the process's variables, and those of each file that it may load itself.
    /// Its reader looks in the folders above too.
    pub fn keep_all_secrets(&self) {
        self.all_are_kept.call_once(|| {
            let folder = self.folder.join(".").canonicalize().unwrap_or_default();
            let folders = folder.ancestors().chain([Path::new(".")]);
            let files = folders.flat_map(|folder| [".env", ".env.local"].map(|name| folder.join(name)));
            for (name, value) in files.flat_map(|path| read_file(&path).0).chain(inherited()) {
                self.secrets.add_variable(&name, &value);
            }
        });
    }

    /// Those of the `.env` files, and then those of the process.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "it is for the sandbox"))]
    pub fn all(&self) -> impl Iterator<Item = (String, String)> {
        self.files().variables.clone().into_iter().chain(inherited())
    }

    /// The one way in which secrets leave a text, also where JSON or a URL has escaped them or a message has cut them.
    pub fn scrub(&self, text: &str) -> String {
        self.secrets.blank(text)
    }
}

impl Secrets for Environment {
    fn any(&self) -> bool {
        self.secrets.any()
    }

    fn mask(&self, text: &str) -> String {
        self.scrub(text)
    }
}

fn inherited() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
}

/// Its variables, and what is wrong with it. That quotes no line, as one may hold a key.
fn read_file(path: &Path) -> (Vec<(String, String)>, Option<String>) {
    let shown = path.strip_prefix(".").unwrap_or(path).display();
    match path.is_file().then(|| std::fs::read_to_string(path)) {
        None => (Vec::new(), None),
        Some(Err(error)) => (Vec::new(), Some(format!("{shown} cannot be read: {error}"))),
        Some(Ok(text)) => {
            let file = dotenv::parse(&text, |name| std::env::var(name).ok());
            (file.variables, file.bad_line.map(|line| format!("{shown}:{line} is not NAME=value")))
        }
    }
}
