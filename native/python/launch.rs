//! The command that starts Runthrough's Python side, and the first line that it is sent.

use std::path::{Path, PathBuf};
use std::process::Command;

use runthrough_engine::spec::python::{Import, PythonStore};
use serde_json::{Value, json};

use super::Sandbox;
use crate::agent::variables;
use crate::child::{self, Scratch};
use crate::environment::Environment;

/// Each file of `runthrough_agent/`, by its path in that folder.
const SOURCE: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/python.rs"));
/// The folder comes after `-c`, and takes the place of the current one on the path.
const START: &str = "import sys
if sys.version_info < (3, 10): sys.exit('Runthrough needs Python 3.10 or later, and this is ' + sys.version.split()[0])
sys.path[:] = [folder for folder in sys.path if folder] + sys.argv[1:]
from runthrough_agent.main import main
main()";
/// What clients find in the environment. One process serves many runs, so it sends each request on to its run's port.
const MODEL_URL: &str = "http://model.runthrough.invalid";
/// The first two make a run repeat, and the third keeps a rule's `assert`.
const SETTINGS: [(&str, &str); 4] =
    [("PYTHONHASHSEED", "0"), ("TZ", "UTC"), ("PYTHONOPTIMIZE", ""), ("PYDANTIC_AI_NO_BANNER", "1")];
/// Those of other vendors, whose clients need one to start.
const KEYS: [&str; 9] = [
    "CEREBRAS_API_KEY",
    "CO_API_KEY",
    "DEEPSEEK_API_KEY",
    "FIREWORKS_API_KEY",
    "GROQ_API_KEY",
    "MISTRAL_API_KEY",
    "OPENROUTER_API_KEY",
    "TOGETHER_API_KEY",
    "XAI_API_KEY",
];

#[derive(Debug)]
pub struct Launcher {
    pub import: Import,
    /// The suite's.
    folder: PathBuf,
    source: Scratch,
    pub sandbox: Option<Sandbox>,
}

impl Launcher {
    pub fn new(import: &Import, folder: &Path, sandbox: Option<Sandbox>) -> Result<Self, String> {
        let source = Scratch::new()?;
        for (path, content) in SOURCE {
            let file = source.path().join("runthrough_agent").join(path);
            let written = std::fs::create_dir_all(file.parent().unwrap_or(&file));
            written
                .and_then(|()| std::fs::write(&file, content))
                .map_err(|error| format!("cannot write {}: {error}", file.display()))?;
        }
        let folder = std::path::absolute(folder).map_err(|error| error.to_string())?;
        Ok(Self { import: import.clone(), folder, source, sandbox })
    }

    pub fn command(&self, scratch: &Path, serves_model: bool, environment: &Environment) -> Result<Command, String> {
        let mut own = variables::own(scratch, serves_model.then_some(MODEL_URL), None);
        own.extend(SETTINGS.map(|(name, value)| (name, value.to_owned())));
        own.extend(KEYS.iter().filter(|_| serves_model).map(|name| (*name, variables::PLACEHOLDER_KEY.to_owned())));
        let interpreter = std::slice::from_ref(&self.import.interpreter);
        let mut command = child::command(interpreter, &self.import.variables, &own, environment)?;
        command.args(["-c", START]).arg(self.source.path()).current_dir(self.folder.join(&self.import.working_folder));
        self.sandbox.iter().try_for_each(|sandbox| sandbox.confine(&mut command, environment))?;
        Ok(command)
    }

    pub fn setup(&self, scratch: &Path, serves_model: bool) -> Value {
        let Import { object, path, context, store, .. } = &self.import;
        let (store, database) = match store {
            Some(PythonStore::Object(object)) => (Some(object), None),
            Some(PythonStore::Sqlite(file)) => (None, Some(text(&self.folder.join(file)))),
            None => (None, None),
        };
        let folders = std::iter::once(self.folder.clone()).chain(path.iter().map(|folder| self.folder.join(folder)));
        json!({
            "python": object, "path": folders.map(|folder| text(&folder)).collect::<Vec<_>>(), "context": context,
            "store": store, "database": database, "scratch": text(scratch), "serves_model": serves_model,
        })
    }
}

pub fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
