//! The log files that a suite names.

use runthrough_lang::files::{join, map_each};
use runthrough_lang::query::Query;
use runthrough_lang::text::glob;
use runthrough_lang::yaml::Node;
use runthrough_results::{Code, Diagnostic};
use runthrough_spec::Scenario;
use runthrough_wire::log::{self, Found};

use crate::folder::Folder;

/// The paths that a scalar names. It may be a glob.
pub fn paths(folder: Folder<'_>, named: Node<'_>) -> Option<Vec<String>> {
    paths_below(folder, "", named)
}

/// As [`paths`], for a scalar that is relative to the folder `base`.
pub fn paths_below(folder: Folder<'_>, base: &str, named: Node<'_>) -> Option<Vec<String>> {
    let pattern = join(base, named.name()?);
    let Some(first_wildcard) = pattern.find(['*', '?']) else { return Some(vec![pattern]) };
    let start = runthrough_lang::files::parent(&pattern[..first_wildcard]);
    let mut paths = folder.list(start);
    // Many programs keep their logs in such a folder.
    if pattern.contains("**") {
        paths.extend(folder.files.hidden_folders(start).iter().flat_map(|hidden| folder.list(hidden)));
    }
    let matches = glob(&pattern);
    paths.retain(|path| matches(path));
    if paths.is_empty() {
        named.refuse(Code::UnreadableFile, format!("no file matches {pattern}"))
    } else {
        Some(paths)
    }
}

/// The conversations of all the files. `None` if there is one of which nothing can be read.
pub fn find(folder: Folder<'_>, paths: &[String], select: Option<&Query>, named: Node<'_>) -> Option<Vec<Found>> {
    const MOST_SHOWN: usize = 5;
    let (span, mut all, mut errors) = (named.span(), Vec::new(), Vec::new());
    let read = |path: &String| match folder.files.open(path) {
        Ok(file) => log::find(path, file, select),
        Err(reason) => Err(Box::new(span.error(Code::UnreadableFile, format!("cannot read {path}: {reason}")))),
    };
    for found in map_each(folder.files, paths, read) {
        match found {
            Ok(found) => all.extend(found),
            Err(error) => errors.push(*error),
        }
    }
    if errors.len() > MOST_SHOWN {
        named.error(
            Code::UnreadableFile,
            format!("{} of these files cannot be read; the first few are shown", errors.len()),
        );
    }
    let is_whole = errors.is_empty();
    named.sink.extend(errors.into_iter().take(MOST_SHOWN));
    is_whole.then_some(all)
}

/// The scenario, once for each conversation.
pub fn scenarios(scenario: Scenario, mut logs: Vec<Found>) -> Result<Vec<Scenario>, Box<Diagnostic>> {
    if logs.len() == 1 {
        return Ok(vec![scenario.with_log_opened(&logs.remove(0))?]);
    }
    let of_log = |log: Found| Scenario {
        id: format!("{}/{}", scenario.id, log.name),
        family: Some(scenario.id.clone()),
        log: Some(Box::new(log)),
        ..scenario.clone()
    };
    Ok(logs.into_iter().map(of_log).collect())
}
