//! A Python agent's processes. One imports the agent as its suite loads, and each run is a fork of it or a new one.

#[cfg(target_os = "linux")]
mod fork;
mod launch;
#[cfg_attr(not(target_os = "linux"), path = "no_sandbox.rs")]
mod sandbox;
#[cfg(feature = "cli")]
mod searched;
mod server;
mod warm;
#[cfg(target_os = "linux")]
mod warm_up;

use std::path::PathBuf;
use std::sync::Arc;

#[cfg(target_os = "linux")]
pub use fork::Fork;
use runthrough_engine::spec::python::{Import, Imported, Importer, Problem};
pub use sandbox::Sandbox;
#[cfg(feature = "cli")]
pub use searched::Searched;
pub use warm::{Started, Warm};

/// For the suite in this folder.
#[derive(Debug)]
pub struct Python(pub PathBuf);

impl Importer for Python {
    fn import(&self, import: &Import) -> Result<Arc<dyn Imported>, Problem> {
        Ok(Arc::new(Warm::start(import, &self.0, None)?))
    }
}
