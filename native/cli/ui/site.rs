//! The playground's own files.

use std::path::{Path, PathBuf};

const BUILT_IN: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/site.rs"));
const PAGE: &str = "index.html";

pub enum Site {
    BuiltIn,
    Folder(PathBuf),
}

impl Site {
    pub fn find(folder: Option<&Path>) -> Result<Self, String> {
        let site = folder.map_or(Self::BuiltIn, |folder| Self::Folder(folder.to_owned()));
        match (site.read(PAGE), folder) {
            (Some(_), _) => Ok(site),
            (None, Some(folder)) => Err(format!("there is no {PAGE} in {}", folder.display())),
            (None, None) => Err("this binary was built without the playground. A release's wheel, npm package and archive have \
                 it, and `scripts/package` in a checkout builds those. Or build the site with `scripts/web build`, and pass `--site dist`"
                .to_owned()),
        }
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        runthrough_files::path::check(path).ok()?;
        match self {
            Self::BuiltIn => BUILT_IN.iter().find(|(name, _)| *name == path).map(|(_, bytes)| bytes.to_vec()),
            Self::Folder(_) if !runthrough_files::path::is_wanted(path) => None,
            Self::Folder(folder) => std::fs::read(folder.join(path)).ok(),
        }
    }

    /// A file with its media type.
    pub fn get(&self, path: &str) -> Option<(&'static str, Vec<u8>)> {
        if path.is_empty() || path == PAGE {
            let page = String::from_utf8(self.read(PAGE)?).ok()?;
            return Some((media_type(PAGE), page.replacen("<head>", r#"<head><meta name="runthrough-ui">"#, 1).into()));
        }
        Some((media_type(path), self.read(path)?))
    }
}

fn media_type(path: &str) -> &'static str {
    match path.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript",
        Some("css") => "text/css",
        Some("json") => "application/json",
        Some("wasm") => "application/wasm",
        Some("svg") => "image/svg+xml",
        Some("png") => "image/png",
        _ => "application/octet-stream",
    }
}
