//! Imports a dropped log: into the open pack if it plays there, and else as a pack of its own.

use std::sync::Arc;

use runthrough_engine::analysis::import::{Destination, Imported, Privacy, import};
use runthrough_engine::drivers::Offline;
use runthrough_engine::lang::files::{Files, MemoryFiles, stem};
use runthrough_engine::spec::Dialect;
use runthrough_engine::wire::log;
use runthrough_engine::{Sources, first_error};
use runthrough_messages::ImportedLog;

pub fn import_log(sources: &Sources, name: &str, text: &str) -> Result<ImportedLog, String> {
    // Without the pack, what it redacts is not known.
    let unloaded = |errors| format!("nothing was imported, as the open pack does not load: {}", first_error(errors));
    let suite = (!sources.list("").is_empty()).then(|| sources.load()).transpose().map_err(unloaded)?;
    let patterns = suite.as_ref().map(|suite| suite.masks.redact.clone()).unwrap_or_default();
    let privacy = || Privacy { patterns: patterns.clone(), without_secrets: &|text| text.to_owned() };
    let logs = log::find(name, Arc::new(text.as_bytes().to_vec()), None)
        .map_err(|error| first_error(vec![*privacy().hide_in_error(error)]))?;

    let import_into = |files: &dyn Files, destination| {
        let is_new_pack = matches!(destination, Destination::NewPack(_));
        let (mut all, mut known) = (ImportedLog { files: Vec::new(), is_new_pack, notes: Vec::new() }, 0);
        let mut keep = |some: Imported| {
            all.files.extend(some.files);
            all.notes
                .extend(some.unread.into_iter().map(|error| format!("One was left out: {}", first_error(vec![error]))));
            all.notes.extend(some.left_out.into_iter().map(|(name, why)| format!("{name} was left out, as {why}")));
            all.notes.extend(some.notes);
            known += some.known;
            true
        };
        import(files, destination, &logs, privacy(), &Offline, &mut keep).map_err(first_error)?;
        all.notes.extend((known > 0).then(|| format!("The pack has {known} already")));
        Ok::<_, String>((all, known))
    };
    if let Some((entry, suite)) =
        sources.entry().ok().zip(suite.as_ref().filter(|suite| suite.dialect == Dialect::Native))
    {
        let (imported, known) = import_into(sources, Destination::Pack(entry, suite))?;
        if known > 0 || !imported.files.is_empty() {
            return Ok(imported);
        }
    }
    let (imported, _) = import_into(&MemoryFiles::default(), Destination::NewPack(stem(name)))?;
    if imported.files.is_empty() { Err(imported.notes.join(". ")) } else { Ok(imported) }
}
