//! Warns of tests that stand where the pack does not look for them.

use runthrough_lang::files::{has_extension, parent};
use runthrough_lang::source::SourceFile;
use runthrough_lang::yaml::{self, Node, Sink};
use runthrough_results::Code;

use super::invariants::FORMS;
use crate::folder::Folder;

pub fn warn(folder: Folder<'_>, root: Node<'_>) {
    let mut known = vec!["scenarios/".to_owned(), "checks/".to_owned(), "recordings/".to_owned()];
    for (right, singular, capital) in [("scenarios", "scenario", "Scenarios"), ("checks", "check", "Checks")] {
        // Where file names ignore case, both spellings list the same files.
        let is_apart = |slip: &&str| match folder.files.list(slip).first() {
            Some(path) => *slip == singular || folder.files.read(&path.replacen(slip, right, 1)).is_err(),
            None => false,
        };
        for slip in [singular, capital].into_iter().filter(is_apart) {
            root.warn(Code::IgnoredFile, format!("the folder {slip}/ is ignored; did you mean {right}/?"));
        }
        let files = ["yaml", "yml"].map(|ending| format!("{right}.{ending}"));
        for slip in files.iter().filter(|path| folder.files.read(path).is_ok()) {
            root.warn(Code::IgnoredFile, format!("{slip} is ignored; did you mean {right}/?"));
        }
        known.extend(files.into_iter().chain([format!("{singular}/"), format!("{capital}/")]));
    }
    let is_wanted = |path: &str| {
        has_extension(path, &["yaml", "yml", "json"]) && !known.iter().any(|start| path.starts_with(start))
    };
    let files = folder.files.browse(&is_wanted);
    let is_entry = |path: &&String| path.rsplit_once('/').is_some_and(|(_, name)| crate::is_entry(name));
    let other_suites: Vec<String> =
        files.iter().map(|(path, _)| path).filter(is_entry).map(|path| format!("{}/", parent(path))).collect();
    for (path, bytes) in files.iter().filter(|(path, _)| !other_suites.iter().any(|suite| path.starts_with(suite))) {
        if let Some((noun, home)) = sort_of_test(path, bytes) {
            root.warn(Code::IgnoredFile, format!("{path} looks like {noun}, but only {home} are run"));
        }
    }
}

/// What it looks like, and those of its sort that count.
pub fn sort_of_test(path: &str, bytes: &[u8]) -> Option<(&'static str, &'static str)> {
    let file = SourceFile::decode(path, bytes.to_vec()).ok()?;
    // Most files are data, and need not be parsed.
    if !["expect", "returns"].iter().chain(&FORMS).any(|word| file.text.contains(word)) {
        return None;
    }
    let (document, sink) = (yaml::parse(&file).ok()?, Sink::default());
    let root = document.root(&sink);
    let has_one_of = |node: Node<'_>, keys: &[&str]| keys.iter().any(|key| node.peek(key).is_some());
    let is_invariant = |node: Node<'_>| has_one_of(node, &["name"]) && has_one_of(node, &FORMS);
    if root.peek("invariants").unwrap_or(root).each().next().is_some_and(is_invariant) && root.peek("format").is_none()
    {
        return Some(("invariants", "those in pack.yaml and in scenarios"));
    }
    if root.is_list() {
        let first = root.items().next()?;
        return (has_one_of(first, &["returns"]) && has_one_of(first, &["call", "eval"]))
            .then_some(("service checks", "the files in checks/"));
    }
    let turns = || root.peek("turns").into_iter().flat_map(Node::each);
    let has_talk =
        has_one_of(root, &["transcript"]) || turns().any(|turn| has_one_of(turn, &["user", "persona", "input"]));
    let has_checks =
        has_one_of(root, &["expect"]) || turns().any(|turn| has_one_of(turn, &["expect", "expectedResponse"]));
    (has_talk && has_checks).then_some(("a scenario", "the files in scenarios/"))
}
