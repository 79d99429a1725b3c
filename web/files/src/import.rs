//! Gathers a bundle from a folder or a zip, file by file and within the limits.

use std::collections::BTreeMap;

use crate::{Bundle, limits, path};

/// Leaving out a file of these kinds could drop a test unnoticed.
const SUITE_EXTENSIONS: [&str; 4] = ["yaml", "yml", "json", "rhai"];

#[derive(Debug, Default)]
pub struct Import {
    files: BTreeMap<String, String>,
    not_text: Vec<String>,
    bytes: usize,
}

#[derive(Debug)]
pub struct Imported {
    pub bundle: Bundle,
    /// The files that were left out because they are not text.
    pub not_text: Vec<String>,
}

impl Import {
    /// How many more bytes may be added.
    pub fn room(&self) -> usize {
        limits::PACK_BYTES.saturating_sub(self.bytes)
    }

    pub fn add(&mut self, file: &str, bytes: Vec<u8>) -> Result<(), String> {
        path::check(file)?;
        self.bytes += bytes.len();
        limits::check_size("the unpacked content", self.bytes, limits::PACK_BYTES)?;
        limits::check_file_count(self.files.len() + self.not_text.len() + 1)?;
        let extension = file.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        match String::from_utf8(bytes) {
            Ok(_) if self.files.contains_key(file) => return Err(format!("it holds {file} twice")),
            Ok(text) => drop(self.files.insert(file.to_owned(), text)),
            Err(_) if SUITE_EXTENSIONS.contains(&extension.as_str()) => {
                return Err(format!("{file} is not UTF-8 text; save it with the UTF-8 encoding"));
            }
            Err(_) => self.not_text.push(file.to_owned()),
        }
        Ok(())
    }

    /// A folder that holds all the files is taken off their paths, and names the bundle in place of `name`.
    pub fn finish(self, name: &str) -> Result<Imported, String> {
        let first = self.files.keys().next().ok_or("it holds no text files")?;
        let top = first.split_once('/').map(|(top, _)| format!("{top}/"));
        let bundle = match top.filter(|top| self.files.keys().all(|file| file.starts_with(top))) {
            Some(top) => Bundle {
                name: top.trim_end_matches('/').to_owned(),
                files: self.files.into_iter().map(|(file, text)| (file[top.len()..].to_owned(), text)).collect(),
            },
            None => Bundle { name: name.to_owned(), files: self.files },
        };
        Ok(Imported { bundle, not_text: self.not_text })
    }
}
