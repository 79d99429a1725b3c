//! Finds and loads a suite among files held in memory.

use runthrough_formats::{LoadOptions, is_arena, is_entry, load};
use runthrough_lang::files::{Files, MemoryFiles, has_extension, join, parent};
use runthrough_results::{Code, Diagnostic, Severity};
use runthrough_spec::Suite;

/// The files, as seen from the folder of the chosen suite.
#[derive(Clone)]
pub struct Sources {
    files: MemoryFiles,
    /// The main file of each suite, those nearest the top first.
    pub suites: Vec<String>,
    /// The chosen suite's, or why there is none.
    pub main: Result<String, String>,
}

impl Sources {
    pub fn new(texts: impl IntoIterator<Item = (String, String)>, suite: Option<&str>) -> Self {
        Self::choosing(texts.into_iter().map(|(path, text)| (plain(&path), text)).collect(), suite)
    }

    /// With each of these files written, or removed if it has no text.
    pub fn changed(mut self, changes: Vec<(String, Option<String>)>, suite: Option<&str>) -> Self {
        for (path, text) in changes {
            match text {
                Some(text) => self.files.0.insert(plain(&path), text.into()),
                None => self.files.0.remove(&plain(&path)),
            };
        }
        Self::choosing(self.files, suite)
    }

    fn choosing(files: MemoryFiles, suite: Option<&str>) -> Self {
        let holds_arena = |path: &String| str::from_utf8(&files.0[path]).is_ok_and(is_arena);
        let is_suite =
            |path: &String| is_entry(file_name(path)) || has_extension(path, &["yaml", "yml"]) && holds_arena(path);
        let mut suites: Vec<_> = files.list("").into_iter().filter(is_suite).collect();
        suites.sort_by_key(|path| (!is_entry(file_name(path)), path.matches('/').count()));
        let main = match suite.map(plain) {
            Some(path) if files.0.contains_key(&path) => Ok(path),
            Some(path) => Err(format!("the suite {path} is not among the files")),
            None => {
                suites.first().cloned().ok_or_else(|| "there is no pack.yaml or *.arena.yaml among the files".into())
            }
        };
        Self { files, suites, main }
    }

    /// The name of the suite's main file in its folder.
    pub fn entry(&self) -> Result<&str, Vec<Diagnostic>> {
        self.main
            .as_deref()
            .map(file_name)
            .map_err(|reason| vec![Diagnostic::new(Severity::Error, Code::Usage, None, reason)])
    }

    pub fn load(&self) -> Result<Suite, Vec<Diagnostic>> {
        load(self, self.entry()?, &LoadOptions::default())
    }

    /// As [`Self::load`], with the first error as a message.
    pub fn load_or_say(&self) -> Result<Suite, String> {
        self.load().map_err(first_error)
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        str::from_utf8(self.files.0.get(&self.resolve(path))?).ok()
    }

    pub fn write(&mut self, path: &str, text: String) {
        self.files.0.insert(self.resolve(path), text.into());
    }

    /// The path among all the files of one that the suite names.
    pub fn resolve(&self, path: &str) -> String {
        join(self.main.as_deref().map_or("", parent), path)
    }
}

impl Files for Sources {
    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        self.files.read(&self.resolve(path))
    }

    fn list(&self, folder: &str) -> Vec<String> {
        let resolved = self.resolve(folder);
        let below = |path: &String| join(folder, path[resolved.len()..].trim_start_matches('/'));
        self.files.list(&resolved).iter().map(below).collect()
    }
}

pub(crate) fn plain(path: &str) -> String {
    join("", path.trim_start_matches('/'))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

pub fn first_error(diagnostics: Vec<Diagnostic>) -> String {
    let Some(first) = diagnostics.into_iter().min() else { return "the suite does not load".to_owned() };
    first.hint.map_or_else(|| first.message.clone(), |hint| format!("{}; {hint}", first.message))
}
