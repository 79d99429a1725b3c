//! A pack as a zip.

use std::io::{Cursor, Read, Write};

use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::{Bundle, Import, Imported, limits, path};

pub fn is_zip(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK")
}

/// The sizes that a zip declares are not trusted: unpacking stops at the limit.
pub fn from_zip(name: &str, bytes: &[u8]) -> Result<Imported, String> {
    limits::check_size("the zip", bytes.len(), limits::PACK_BYTES)?;
    let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(|error| format!("the zip is damaged ({error})"))?;
    let names: Vec<_> = (0..archive.len()).map(|index| (index, name_of(&mut archive, index))).collect();
    let files: Vec<_> = names.into_iter().filter(|(_, file)| !file.is_empty() && !file.ends_with('/')).collect();
    let mut import = Import::new(files.iter().map(|(_, file)| file.as_str()));
    for (index, file) in &files {
        path::check(file)?;
        if !import.wants(file) {
            continue;
        }
        let damaged = |error: &dyn std::error::Error| format!("{file} cannot be unpacked ({error})");
        let mut entry = archive.by_index(*index).map_err(|error| damaged(&error))?;
        let (is_link, mut content) = (entry.is_symlink(), Vec::new());
        entry.by_ref().take(Import::SAMPLE_BYTES as u64).read_to_end(&mut content).map_err(|error| damaged(&error))?;
        if !import.wants_content(file, entry.size(), &content) {
            continue;
        }
        entry.take(import.room() as u64 + 1).read_to_end(&mut content).map_err(|error| damaged(&error))?;
        if is_link {
            limits::check_size("a link", content.len(), 1 << 20)?;
            import.add_link(file, &String::from_utf8_lossy(&content));
        } else {
            import.add(file, content)?;
        }
    }
    import.finish(name)
}

/// Many programs write a name in UTF-8 without the flag that says so.
fn name_of(archive: &mut ZipArchive<Cursor<&[u8]>>, index: usize) -> String {
    let as_utf8 = archive.by_index_raw(index).ok().and_then(|entry| String::from_utf8(entry.name_raw().to_vec()).ok());
    let name = as_utf8.unwrap_or_else(|| archive.name_for_index(index).unwrap_or_default().to_owned());
    name.replace('\\', "/").trim_start_matches("./").to_owned()
}

/// The files go in `folder`, which must be one harmless path segment.
pub fn to_zip(bundle: &Bundle, folder: &str) -> Result<Vec<u8>, String> {
    let write = || -> zip::result::ZipResult<_> {
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (file, text) in &bundle.files {
            zip.start_file(format!("{folder}/{file}"), SimpleFileOptions::default())?;
            zip.write_all(text.as_bytes())?;
        }
        zip.finish()
    };
    write().map(Cursor::into_inner).map_err(|error| format!("the zip cannot be written ({error})"))
}
