//! Builds the tree from parser events. No other module knows the parser.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, LazyLock};

use runthrough_results::{Code, Diagnostic};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Tag};

use super::{Document, Shape, Tree};
use crate::files::has_extension;
use crate::limits;
use crate::source::{Position, SourceFile};

pub(super) struct Failure {
    pub position: Position,
    pub code: Code,
    pub message: String,
    /// The parser may have noticed it only some lines after the slip.
    pub is_parsers: bool,
}

fn failure(position: Position, code: Code, message: impl Into<String>) -> Failure {
    Failure { position, code, message: message.into(), is_parsers: false }
}

fn parsers_failure(position: Position, message: impl Into<String>) -> Failure {
    Failure { is_parsers: true, ..failure(position, Code::Syntax, message) }
}

/// A bracket at the start of a text might begin a key, and the parser holds every token until it knows: sixty times the
/// size of a JSON file. After this mark it cannot.
const OPENING: &str = "--- ";
const LARGE_BYTES: usize = 64 << 10;

pub fn parse(file: &Arc<SourceFile>) -> Result<Document, Box<Diagnostic>> {
    let is_json = has_extension(&file.path, &["json"]);
    let text = if is_json { json_as_yaml(&file.text) } else { Cow::Borrowed(&*file.text) };
    let root = match text.len() > LARGE_BYTES && text.starts_with(['{', '[']) {
        true => Builder { is_json, columns_before: OPENING.len() as u32, ..Builder::default() }
            .build(&[OPENING, &text].concat()),
        false => Builder { is_json, ..Builder::default() }.build(&text),
    };
    root.map(|root| Document { file: file.clone(), root })
        .map_err(|failure| Box::new(super::causes::explain(file, failure)))
}

/// The line on which a text fails to parse, if it does.
pub(super) fn fails_on(text: &str) -> Option<u32> {
    Builder::default().build(text).err().map(|failure| failure.position.line)
}

/// For a part of a file, whose lines are `lines_before` further down there. `None` if it has an error, or an anchor,
/// which another part may use.
pub(super) fn parse_alone(text: &str, lines_before: u32) -> Option<Tree> {
    let mut builder = Builder { lines_before, ..Builder::default() };
    builder.build(text).ok().filter(|_| builder.anchors.is_empty())
}

pub(super) fn has_too_many_values(text: &str) -> bool {
    text.len() > limits::FILE_SEPARATORS
        && text.bytes().filter(|byte| matches!(byte, b',' | b':' | b'-' | b'[' | b'{')).count()
            > limits::FILE_SEPARATORS
}

/// JSON is YAML, but for its surrogate pairs (`\ud83d\ude00`) and the tabs that it allows anywhere.
fn json_as_yaml(text: &str) -> Cow<'_, str> {
    static DIFFERENCE: LazyLock<regex::Regex> = LazyLock::new(|| {
        regex::Regex::new(r"\\\\|\t|\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}")
            .expect("a valid regex")
    });
    if !text.contains('\t') && !text.contains("\\u") {
        return Cow::Borrowed(text);
    }
    let text = crate::outside_json::without_half_pairs(text);
    let replaced = DIFFERENCE.replace_all(&text, |found: &regex::Captures<'_>| match &found[0] {
        "\t" => " ".to_owned(),
        r"\\" => r"\\".to_owned(),
        pair => serde_json::from_str(&format!("\"{pair}\"")).unwrap_or_default(),
    });
    Cow::Owned(replaced.into_owned())
}

struct Open {
    position: Position,
    anchor: usize,
    is_map: bool,
    /// Where its children start in [`Builder::children`].
    first_child: usize,
}

#[derive(Default)]
struct Builder {
    open: Vec<Open>,
    /// The children of all open collections; one stack lets each collection be allocated once, at its size.
    children: Vec<Tree>,
    anchors: BTreeMap<usize, Tree>,
    copied_bytes: usize,
    is_json: bool,
    lines_before: u32,
    /// On the first line, which are not in the file.
    columns_before: u32,
}

impl Builder {
    fn build(&mut self, text: &str) -> Result<Tree, Failure> {
        if has_too_many_values(text) {
            return Err(failure(
                Position::START,
                Code::OverLimit,
                format!("the file is over the limit of {} values", limits::FILE_SEPARATORS),
            ));
        }
        if let Some(at) = memchr::memchr(0, text.as_bytes()) {
            let line = text[..at].split('\n').count() as u32;
            return Err(failure(
                Position { line, ..Position::START },
                Code::UnreadableFile,
                "the file holds a NUL byte; save it as UTF-8",
            ));
        }
        // The parser gives a block scalar a line break that the file's last line lacks. Other YAML readers do not.
        let last_line = text.rsplit('\n').next().filter(|line| !line.trim().is_empty());
        let open_end = last_line.map(|line| (text.split('\n').count(), line.chars().count()));
        for event in Parser::new_from_str(text) {
            let (mut event, span) = event.map_err(|error| {
                let at = error.marker();
                let position = self.position(at, 1);
                match error.info() {
                    "recursion limit exceeded" => too_deep(position),
                    cause => parsers_failure(
                        position,
                        format!("this is not valid {}: {cause}", if self.is_json { "JSON" } else { "YAML" }),
                    ),
                }
            })?;
            let (start, end) = (span.start, span.end);
            if let Event::Scalar(value, ScalarStyle::Literal | ScalarStyle::Folded, ..) = &mut event
                && open_end.is_some_and(|last| (end.line(), end.col()) >= last)
                && value.ends_with('\n')
            {
                value.to_mut().pop();
            }
            let length = if start.line() == end.line() { end.col().saturating_sub(start.col()) as u32 } else { 0 };
            self.handle(event, self.position(&start, length))?;
        }
        let mut documents = self.children.drain(..).filter(|document| !document.is_null());
        let first = documents.next().ok_or_else(|| failure(Position::START, Code::Missing, "the file is empty"))?;
        match documents.next() {
            Some(second) => Err(failure(
                second.position,
                Code::Syntax,
                "a second YAML document starts here; give each its own file",
            )),
            None => Ok(first),
        }
    }

    fn position(&self, at: &Marker, length: u32) -> Position {
        let column = (at.col() as u32).saturating_sub(if at.line() == 1 { self.columns_before } else { 0 }) + 1;
        Position { line: at.line() as u32 + self.lines_before, column, length }
    }

    fn handle(&mut self, event: Event<'_>, position: Position) -> Result<(), Failure> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let shape = match (known_tag(tag.as_deref(), position)?, style) {
                    (Some("str"), _) => Shape::Quoted(text.into_owned()),
                    (Some(_), _) | (None, ScalarStyle::Plain) => Shape::Plain(text.into_owned()),
                    (None, _) => Shape::Quoted(text.into_owned()),
                };
                let tree = Tree::new(position, shape);
                if let Shape::Plain(text) = &tree.shape {
                    if !text.is_ascii() && super::causes::has_false_space(text) {
                        return Err(failure(position, Code::Syntax, super::causes::FALSE_SPACE));
                    }
                    if self.is_json
                        && tree.to_json().is_string()
                        && !text.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit())
                    {
                        return Err(parsers_failure(
                            position,
                            format!("this is not valid JSON: `{}` needs quotes", crate::text::clip(text)),
                        ));
                    }
                }
                self.add(tree, anchor)
            }
            Event::SequenceStart(anchor, tag) => self.start(position, anchor, tag.as_deref(), false),
            Event::MappingStart(anchor, tag) => self.start(position, anchor, tag.as_deref(), true),
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(open) = self.open.pop() else { return Ok(()) };
                let children = self.children.drain(open.first_child..);
                let shape = if open.is_map { Shape::Map(entries(children)?) } else { Shape::List(children.collect()) };
                self.add(Tree::new(open.position, shape), open.anchor)
            }
            Event::Alias(anchor) => {
                let original = self
                    .anchors
                    .get(&anchor)
                    .ok_or_else(|| failure(position, Code::Syntax, "an alias cannot hold itself"))?;
                let copy = copy(original, self.open.len(), &mut self.copied_bytes, position)?;
                self.add(copy, 0)
            }
            _ => Ok(()),
        }
    }

    fn start(&mut self, position: Position, anchor: usize, tag: Option<&Tag>, is_map: bool) -> Result<(), Failure> {
        known_tag(tag, position)?;
        if self.open.len() >= limits::NESTING {
            return Err(too_deep(position));
        }
        let position = Position { length: 0, ..position };
        self.open.push(Open { position, anchor, is_map, first_child: self.children.len() });
        Ok(())
    }

    fn add(&mut self, tree: Tree, anchor: usize) -> Result<(), Failure> {
        if anchor != 0 {
            self.anchors.insert(anchor, copy(&tree, 0, &mut self.copied_bytes, tree.position)?);
        }
        self.children.push(tree);
        Ok(())
    }
}

fn known_tag(tag: Option<&Tag>, position: Position) -> Result<Option<&str>, Failure> {
    const KNOWN: [&str; 9] = ["str", "int", "float", "bool", "null", "map", "seq", "merge", "timestamp"];
    match tag {
        None => Ok(None),
        Some(tag) if tag.is_yaml_core_schema() && KNOWN.contains(&tag.suffix.as_str()) => Ok(Some(&tag.suffix)),
        Some(tag) => Err(failure(
            position,
            Code::Unsupported,
            format!("the YAML tag `!{}` is not supported; quote text that starts with `!`", tag.suffix),
        )),
    }
}

fn too_deep(position: Position) -> Failure {
    failure(position, Code::OverLimit, format!("the nesting is over the limit of {} levels", limits::NESTING))
}

fn copy(tree: &Tree, depth: usize, copied_bytes: &mut usize, position: Position) -> Result<Tree, Failure> {
    let (bytes, height) = measure(tree);
    *copied_bytes += bytes;
    if *copied_bytes > limits::ALIAS_BYTES {
        return Err(failure(
            position,
            Code::OverLimit,
            format!("the aliases expand past the limit of {} MiB", limits::ALIAS_BYTES >> 20),
        ));
    }
    if depth + height > limits::NESTING { Err(too_deep(position)) } else { Ok(tree.clone()) }
}

/// Bytes and height, counted alike on every platform.
fn measure(tree: &Tree) -> (usize, usize) {
    const OVERHEAD: usize = 64;
    let add = |(bytes, height): (usize, usize), child: (usize, usize)| (bytes + child.0, height.max(child.1 + 1));
    match &tree.shape {
        Shape::Plain(text) | Shape::Quoted(text) => (OVERHEAD + text.len(), 0),
        Shape::List(items) => items.iter().map(measure).fold((OVERHEAD, 1), add),
        Shape::Map(entries) => {
            entries.iter().flat_map(|(key, value)| [key, value]).map(measure).fold((OVERHEAD, 1), add)
        }
    }
}

/// Pairs keys with values, refuses a repeated key, and applies `<<` merges.
fn entries(mut children: impl ExactSizeIterator<Item = Tree>) -> Result<Vec<(Tree, Tree)>, Failure> {
    let mut entries = Vec::with_capacity(children.len() / 2);
    let mut merged = Vec::new();
    while let (Some(key), Some(mut value)) = (children.next(), children.next()) {
        if value.is_null() && value.position.length == 0 {
            value.position = key.position;
        }
        match &key.shape {
            Shape::List(_) | Shape::Map(_) => return Err(parsers_failure(key.position, "a key must be text")),
            Shape::Plain(text) if text == "<<" => match value.shape {
                Shape::List(maps) => merged.extend(maps),
                _ => merged.push(value),
            },
            _ => entries.push((key, value)),
        }
    }
    refuse_repeats(&entries)?;
    if !merged.is_empty() {
        let mut taken: BTreeSet<_> = entries.iter().map(|(key, _)| key.text().map(str::to_owned)).collect();
        for map in merged {
            let Shape::Map(inherited) = map.shape else {
                return Err(failure(map.position, Code::Syntax, "`<<` merges maps only"));
            };
            entries.extend(inherited.into_iter().filter(|(key, _)| taken.insert(key.text().map(str::to_owned))));
        }
    }
    Ok(entries)
}

fn refuse_repeats(entries: &[(Tree, Tree)]) -> Result<(), Failure> {
    let keys = || entries.iter().map(|(key, _)| key);
    let repeat = if entries.len() <= 8 {
        keys().enumerate().find(|(index, key)| keys().take(*index).any(|k| k.text() == key.text())).map(|(_, key)| key)
    } else {
        let mut seen = BTreeSet::new();
        keys().find(|key| !seen.insert(key.text()))
    };
    let Some(key) = repeat else { return Ok(()) };
    let first = keys().find(|other| other.text() == key.text()).unwrap_or(key).position.line;
    Err(failure(
        key.position,
        Code::Duplicate,
        format!("duplicate key `{}`; it is also on line {first}", key.text().unwrap_or_default()),
    ))
}
