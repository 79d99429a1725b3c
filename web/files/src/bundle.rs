//! A named set of text files, and its JSON: the stored form in share links, saved work and bundled examples.

use std::collections::BTreeMap;
use std::ops::Bound;

use serde::{Deserialize, Serialize};

use crate::{limits, path};

const FORMAT: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bundle {
    pub name: String,
    /// Text by path.
    pub files: BTreeMap<String, String>,
    /// The main file of the suite that was chosen, if the files hold several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    #[serde(flatten)]
    content: T,
}

impl Bundle {
    pub fn to_json(&self) -> String {
        serde_json::to_string(&Versioned { format: FORMAT, content: self }).expect("texts serialize")
    }

    pub fn from_json(json: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        limits::check_size("the pack", json.len(), limits::PACK_BYTES)?;
        let unreadable = |error| format!("it is not a Runthrough pack ({error})");
        let Header { format } = serde_json::from_slice(json).map_err(unreadable)?;
        if format != FORMAT {
            return Err(format!("it has format {format}, and this playground reads format {FORMAT}"));
        }
        let bundle: Self = serde_json::from_slice(json).map_err(unreadable)?;
        limits::check_file_count(bundle.files.len())?;
        bundle.files.keys().try_for_each(|file| path::check(file))?;
        Ok(bundle)
    }

    /// Refuses a path at which no file can be added.
    pub fn check_free(&self, new: &str) -> Result<(), String> {
        path::check(new)?;
        if !path::is_wanted(new) {
            return Err(format!("{new} would be left out of the pack, like all hidden files and output folders"));
        }
        let as_folder = format!("{new}/");
        let next = self.files.range::<str, _>((Bound::Included(as_folder.as_str()), Bound::Unbounded)).next();
        let inside = next.map(|(file, _)| file.as_str()).filter(|file| file.starts_with(&as_folder));
        let mut above = new.match_indices('/').map(|(end, _)| &new[..end]).chain([new]);
        match above.find(|file| self.files.contains_key(*file)).or(inside) {
            Some(taken) => Err(format!("{taken} already exists")),
            None => Ok(()),
        }
    }
}
