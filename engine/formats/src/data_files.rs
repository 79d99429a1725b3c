//! The files of `data` and `store_files`. Each is read once, however many scenarios name it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};

use runthrough_lang::files::{has_extension, join};
use runthrough_lang::text::digest;
use runthrough_lang::yaml::Node;
use runthrough_results::{Code, Diagnostic, StoreFile};

use crate::folder::Folder;

type Slot = Arc<OnceLock<Result<StoreFile, Vec<Diagnostic>>>>;

#[derive(Default)]
pub struct DataFiles(Mutex<BTreeMap<String, Slot>>);

/// The file that a scalar names, relative to the suite's folder.
pub fn read(folder: Folder<'_>, named: Node<'_>) -> Option<StoreFile> {
    let written = named.name()?;
    if !has_extension(written, &["json", "yaml", "yml"]) {
        return named.refuse(Code::WrongValue, format!("`{written}` is not the path of a .json or .yaml file"));
    }
    let path = join("", written);
    let slot =
        folder.data_files.0.lock().expect("nothing panics while it is held").entry(path.clone()).or_default().clone();
    let read = slot.get_or_init(|| {
        let sink = Default::default();
        let file = folder.source(&path, None, &sink).ok_or_else(|| sink.take())?;
        let content = runthrough_lang::data::read(&file).map_err(|error| vec![*error])?;
        Ok(StoreFile::new(digest(&file.text), content))
    });
    // A file that is not there has no line of its own, so each place that names it is marked.
    let placed =
        |error: &Diagnostic| Diagnostic { at: error.at.clone().or(Some(named.span().location())), ..error.clone() };
    read.as_ref().map_err(|errors| named.sink.extend(errors.iter().map(placed))).ok().cloned()
}
