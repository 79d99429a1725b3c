//! Gathers a bundle from a folder, a zip or JSON, file by file and within the limits.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Bundle, limits, path};

/// Leaving out a file of these kinds could drop a test unnoticed.
const SUITE_EXTENSIONS: [&str; 6] = ["yaml", "yml", "json", "jsonl", "ndjson", "rhai"];

#[derive(Debug, Default)]
pub struct Import {
    /// The folder that holds all the files, with its `/`; or nothing.
    top: String,
    files: BTreeMap<String, String>,
    /// Each symbolic link with what it points at.
    links: Vec<(String, String)>,
    left_out: BTreeSet<String>,
    bytes: usize,
}

#[derive(Debug)]
pub struct Imported {
    pub bundle: Bundle,
    /// Each file or folder, with the reason where its name does not show that.
    pub left_out: Vec<String>,
}

impl Imported {
    /// The same files as a folder of them would give.
    pub fn of_bundle(mut bundle: Bundle) -> Self {
        let left_out: BTreeSet<_> =
            bundle.files.keys().filter_map(|file| path::left_out_part(file)).map(str::to_owned).collect();
        bundle.files.retain(|file, _| path::is_wanted(file));
        Self { bundle, left_out: Vec::from_iter(left_out) }
    }
}

impl Import {
    /// So much of a file tells whether it is text.
    pub const SAMPLE_BYTES: usize = 4096;

    /// A folder that holds all these paths is taken off them, and names the bundle.
    pub fn new<'a>(paths: impl IntoIterator<Item = &'a str>) -> Self {
        let paths = paths.into_iter().filter(|path| path.contains('/') || path::is_wanted(path));
        let tops = paths.map(|path| path.find('/').map_or("", |end| &path[..=end])).filter(|top| *top != "__MACOSX/");
        let tops: BTreeSet<&str> = tops.collect();
        Self { top: if tops.len() == 1 { tops.into_iter().collect() } else { String::new() }, ..Self::default() }
    }

    fn inside<'a>(&self, file: &'a str) -> &'a str {
        file.strip_prefix(&self.top).unwrap_or(file)
    }

    /// Whether the file should be read and added. If not, it is noted as left out.
    pub fn wants(&mut self, file: &str) -> bool {
        let part = path::left_out_part(self.inside(file));
        self.left_out.extend(part.map(str::to_owned));
        part.is_none()
    }

    /// As [`Self::wants`], by the file's size and its first bytes. A test is never left out, whatever it holds.
    pub fn wants_content(&mut self, file: &str, bytes: u64, sample: &[u8]) -> bool {
        let file = self.inside(file);
        let is_a_test = file.split('/').any(|part| matches!(part, "scenarios" | "checks"))
            || path::file_name(file).starts_with("pack.");
        let is_text =
            !sample.contains(&0) && str::from_utf8(sample).map_or_else(|it| it.error_len().is_none(), |_| true);
        let reason = match is_of_a_suite(file) {
            true if is_a_test => return true,
            false if !is_text => "not text",
            _ if bytes > limits::PACK_BYTES as u64 => "too large",
            _ => return true,
        };
        self.left_out.insert(format!("{file} ({reason})"));
        false
    }

    /// How many more bytes may be added.
    pub fn room(&self) -> usize {
        limits::PACK_BYTES.saturating_sub(self.bytes)
    }

    pub fn add(&mut self, file: &str, bytes: Vec<u8>) -> Result<(), String> {
        self.add_inside(self.inside(file), bytes)
    }

    fn add_inside(&mut self, file: &str, bytes: Vec<u8>) -> Result<(), String> {
        path::check(file)?;
        self.bytes += bytes.len();
        limits::check_size("the unpacked content", self.bytes, limits::PACK_BYTES)?;
        limits::check_file_count(self.files.len() + 1)?;
        let text = match String::from_utf8(bytes) {
            Ok(text) => text,
            Err(error) if is_of_a_suite(file) => {
                self.left_out.insert(format!("the encoding of {file} (it is not UTF-8, and was read as Latin-1)"));
                error.into_bytes().into_iter().map(char::from).collect()
            }
            Err(_) => {
                self.left_out.insert(format!("{file} (not text)"));
                return Ok(());
            }
        };
        self.files.insert(file.to_owned(), text).map_or(Ok(()), |_| Err(format!("it holds {file} twice")))
    }

    pub fn add_link(&mut self, file: &str, target: &str) {
        self.links.push((self.inside(file).to_owned(), target.to_owned()));
    }

    /// `name` is for a bundle whose files are in no one folder.
    pub fn finish(mut self, name: &str) -> Result<Imported, String> {
        for (link, target) in std::mem::take(&mut self.links) {
            self.follow(&link, &target)?;
        }
        if self.files.is_empty() {
            return Err("it holds no text files".to_owned());
        }
        let name = self.top.strip_suffix('/').unwrap_or(name).to_owned();
        Ok(Imported {
            bundle: Bundle { name, files: self.files, suite: None },
            left_out: Vec::from_iter(self.left_out),
        })
    }

    /// Copies the file or folder that the link points at, as the command line would read that.
    fn follow(&mut self, link: &str, target: &str) -> Result<(), String> {
        let target = target.trim_start_matches("./").trim_end_matches('/');
        let stays_inside = target.matches("../").count() <= link.matches('/').count();
        let original = path::beside(link, target);
        let copy = |(file, text): (&String, &String)| {
            let below = file
                .strip_prefix(&original)
                .filter(|rest| stays_inside && (rest.is_empty() || rest.starts_with('/')))?;
            Some((format!("{link}{below}"), text.clone()))
        };
        let copies: Vec<_> = self.files.iter().filter_map(copy).collect();
        if copies.is_empty() {
            self.left_out.insert(format!("{link} (a link to {target}, which is not among the files)"));
        }
        copies.into_iter().try_for_each(|(file, text)| self.add_inside(&file, text.into_bytes()))
    }
}

fn is_of_a_suite(file: &str) -> bool {
    SUITE_EXTENSIONS.contains(&file.rsplit('.').next().unwrap_or_default().to_ascii_lowercase().as_str())
}
