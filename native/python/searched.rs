//! Imports an agent for a search, which loads its pack many times and calls its code with made-up arguments.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use runthrough_engine::spec::python::{Import, Imported, Importer, Problem};

use super::server::lock;
use super::{Sandbox, Warm};

#[derive(Debug)]
pub struct Searched {
    folder: PathBuf,
    is_sandboxed: bool,
    latest: Mutex<Option<(Import, Arc<Warm>)>>,
}

impl Searched {
    /// With `is_real`, the agent runs in no sandbox.
    pub fn new(folder: &Path, is_real: bool) -> Self {
        Self { folder: folder.to_owned(), is_sandboxed: !is_real, latest: Mutex::default() }
    }
}

impl Importer for Searched {
    fn import(&self, import: &Import) -> Result<Arc<dyn Imported>, Problem> {
        let mut latest = lock(&self.latest);
        if let Some((_, warm)) = latest.as_ref().filter(|(known, _)| known == import) {
            return Ok(warm.clone());
        }
        let sandbox = self.is_sandboxed.then(Sandbox::new).transpose().map_err(|why| Problem {
            detail: Some(
                "pass --real to search it without one; its tools then act for real, so give it test data".to_owned(),
            ),
            ..Problem::new(
                "python",
                format!("a search calls this agent's code in a sandbox, and none can be had: {why}"),
            )
        })?;
        let warm = Warm::start(import, &self.folder, sandbox).map_err(|mut problem| {
            let note =
                "it was imported in the sandbox, with no network, new program or secret; --real imports it as it is";
            let hint = problem.detail.take().into_iter().chain(self.is_sandboxed.then(|| note.to_owned()));
            Problem { detail: hint.reduce(|first, second| format!("{first}\n{second}")), ..problem }
        })?;
        Ok(latest.insert((import.clone(), Arc::new(warm))).1.clone())
    }
}
