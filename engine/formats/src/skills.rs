//! Skills: written inline, or as folders that hold a `SKILL.md`.

use std::collections::BTreeMap;

use runthrough_lang::files::{join, parent};
use runthrough_lang::source::{Position, SourceFile, Span};
use runthrough_lang::yaml::{
    Node, {self},
};
use runthrough_results::{Code, Severity};
use runthrough_spec::Skill;

use super::folder::Folder;

pub const KEYS: [&str; 6] = ["path", "dir", "preload", "name", "description", "instructions"];

pub fn read<'a>(folder: Folder<'_>, sources: impl Iterator<Item = Node<'a>>) -> Vec<Skill> {
    let mut skills: Vec<Skill> = Vec::new();
    for skill in sources.filter_map(|source| read_source(folder, source)).flatten() {
        match skills.iter_mut().find(|known| known.name == skill.name) {
            Some(known) => known.preload |= skill.preload,
            None => skills.push(skill),
        }
    }
    skills
}

fn read_source(folder: Folder<'_>, source: Node<'_>) -> Option<Vec<Skill>> {
    let fields = source.fields(&KEYS)?;
    let preload = fields.flag("preload") == Some(true);
    let Some(path) = fields.get("path").or(fields.get("dir")) else {
        return Some(vec![Skill {
            name: fields.require("name")?.string()?,
            description: fields.string("description").unwrap_or_default(),
            instructions: fields.require("instructions")?.string()?,
            folder: String::new(),
            tools: Vec::new(),
            preload,
            resources: BTreeMap::new(),
        }]);
    };
    let paths = folder.list(&join("", path.text()?));
    let found: Vec<_> = paths.iter().filter(|file| file.rsplit('/').next() == Some("SKILL.md")).collect();
    if found.is_empty() {
        return path.refuse(Code::Missing, "there is no SKILL.md in this folder");
    }
    Some(found.into_iter().filter_map(|file| read_file(folder, file, &paths, path, preload)).collect())
}

fn read_file(folder: Folder<'_>, path: &str, siblings: &[String], named_at: Node<'_>, preload: bool) -> Option<Skill> {
    let sink = named_at.sink;
    let file = folder.source(path, Some(&named_at.span()), sink)?;
    let Some((front, body)) = file.text.split_once("\n---").filter(|(front, _)| front.trim_start().starts_with("---"))
    else {
        sink.push(Span::new(&file, Position::START).diagnostic(
            Severity::Error,
            Code::WrongValue,
            "a skill starts with YAML between two `---` lines",
        ));
        return None;
    };
    let document =
        yaml::parse(&SourceFile::new(path, front.to_owned())).map_err(|diagnostic| sink.push(*diagnostic)).ok()?;
    let root = document.root(sink);
    let present = |key| root.peek(key).filter(|node| !node.tree.is_null());
    let tools = present("allowed-tools").map(Node::strings).unwrap_or_default();
    let own_folder = parent(path);
    let resources = siblings.iter().filter(|sibling| *sibling != path).filter_map(|sibling| {
        let name = sibling.strip_prefix(own_folder)?.strip_prefix('/')?;
        Some((name.to_owned(), SourceFile::decode(sibling, folder.files.read(sibling).ok()?).ok()?.text.clone()))
    });
    Some(Skill {
        name: present("name").or_else(|| root.refuse(Code::Missing, "the skill has no `name`"))?.string()?,
        description: present("description").and_then(Node::string).unwrap_or_default(),
        instructions: body.trim().to_owned(),
        folder: own_folder.to_owned(),
        tools: tools
            .iter()
            .flat_map(|names| names.split([' ', ',']))
            .filter(|name| !name.is_empty())
            .map(str::to_owned)
            .collect(),
        preload,
        resources: resources.collect(),
    })
}
