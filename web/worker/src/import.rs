//! Imports a dropped log: into the open pack if it plays there, and else as a pack of its own.

use runthrough_engine::{Sources, first_error};
use std::sync::Arc;

use runthrough_engine::analysis::import::{Destination, Imported, import};
use runthrough_engine::drivers::Offline;
use runthrough_engine::lang::files::{MemoryFiles, stem};
use runthrough_engine::wire::log;
use runthrough_messages::ImportedLog;
use runthrough_results::Diagnostic;

pub fn import_log(sources: &Sources, name: &str, text: &str) -> Result<ImportedLog, String> {
    let explain = |error: Box<Diagnostic>| first_error(vec![*error]);
    let (mut logs, mut notes) = (Vec::new(), Vec::new());
    for found in log::find(name, Arc::new(text.as_bytes().to_vec()), None).map_err(explain)? {
        match found.open() {
            Ok(log) => logs.push((found.name, log)),
            Err(error) => notes.push(format!("{} was left out: {}", found.name, explain(error))),
        }
    }
    let into_open =
        sources.entry().and_then(|entry| import(sources, Destination::Pack(entry), logs.clone(), &[], &Offline));
    let into_open = into_open.ok().filter(|imported| !imported.files.is_empty());
    let is_new_pack = into_open.is_none();
    let Imported { files, left_out, notes: remarks } = match into_open {
        Some(imported) => imported,
        None => {
            let redact = sources.load().map(|suite| suite.masks.redact).unwrap_or_default();
            import(&MemoryFiles::default(), Destination::NewPack(stem(name)), logs, &redact, &Offline)
                .map_err(first_error)?
        }
    };
    notes.extend(left_out.into_iter().map(|(name, reason)| format!("{name} was left out, as {reason}")).chain(remarks));
    Ok(ImportedLog { files, is_new_pack, notes })
}
