//! Cuts one long map of a file into pieces that parse apart, so that threads can share the work and no tree holds it all.
//!
//! The cuts go by indentation alone. One that falls inside a value leaves a piece that does not parse, and the caller
//! then parses the file whole. So a piece gives what the whole would, or nothing.

use std::ops::Range;
use std::sync::Arc;

use super::parse::{has_too_many_values, parse_alone};
use super::{Document, Shape};
use crate::source::SourceFile;

pub struct Section {
    /// The file with no value under the key.
    pub rest: Document,
    pub pieces: Vec<Piece>,
}

/// Some entries of the map.
pub struct Piece {
    file: Arc<SourceFile>,
    /// The line with the map's own key.
    heading: Range<usize>,
    bytes: Range<usize>,
    first_line: u32,
}

impl Section {
    /// The block map under a key of the top level, in pieces of about `piece_bytes`. `None` unless there are several.
    pub fn of(file: &Arc<SourceFile>, key: &str, piece_bytes: usize) -> Option<Self> {
        let text = &*file.text;
        if text.len() <= piece_bytes || has_too_many_values(text) {
            return None;
        }
        let next_line = |at: &mut usize, end: &u32| {
            let start = std::mem::replace(at, text.len().min(*end as usize + 1));
            Some((start, &text[start..*at]))
        };
        let mut lines = file.line_ends().iter().scan(0, next_line).zip(1..);
        let ((at, line), heading_line) =
            lines.find(|((_, line), _)| line.trim_end_matches([' ', '\n']).strip_prefix(key) == Some(":"))?;
        let heading = at..at + line.len();

        let (mut starts, mut end, mut entry_indent) = (vec![(heading.end, heading_line + 1)], text.len(), None);
        for ((at, line), number) in lines {
            let (indent, content) = line.split_at(line.bytes().take_while(|byte| *byte == b' ').count());
            let indent = indent.len();
            if content.is_empty() || content.starts_with(['\n', '\t', '#']) {
                continue;
            }
            if indent == 0 {
                end = at;
                break;
            }
            // These go on with the entry before.
            let is_entry = *entry_indent.get_or_insert(indent) == indent && !content.starts_with(['-', ':']);
            if is_entry && at >= starts[starts.len() - 1].0 + piece_bytes {
                starts.push((at, number));
            }
        }
        if starts.len() < 2 {
            return None;
        }

        let blank_lines = "\n".repeat(memchr::memchr_iter(b'\n', &text.as_bytes()[heading.end..end]).count());
        let root = parse_alone(&[&text[..heading.end], &blank_lines, &text[end..]].concat(), 0)?;
        let Shape::Map(entries) = &root.shape else { return None };
        entries.iter().find(|(name, value)| name.position.line == heading_line && value.is_null())?;
        let ends = starts.iter().skip(1).map(|(at, _)| *at).chain([end]);
        let piece = |(&(start, first_line), end)| Piece {
            file: file.clone(),
            heading: heading.clone(),
            bytes: start..end,
            first_line,
        };
        Some(Self { pieces: starts.iter().zip(ends).map(piece).collect(), rest: Document { file: file.clone(), root } })
    }
}

impl Piece {
    /// A map of its entries, at their places in the file. The caller must see that no key is in two pieces.
    pub fn parse(&self) -> Option<Document> {
        let text = [&self.file.text[self.heading.clone()], &self.file.text[self.bytes.clone()]].concat();
        let Shape::Map(mut entries) = parse_alone(&text, self.first_line - 2)?.shape else { return None };
        let (_, root) = entries.pop().filter(|(_, map)| entries.is_empty() && matches!(map.shape, Shape::Map(_)))?;
        Some(Document { file: self.file.clone(), root })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::{Tree, parse};

    fn entries(tree: &Tree) -> Vec<String> {
        let Shape::Map(entries) = &tree.shape else { return Vec::new() };
        entries.iter().map(|entry| format!("{entry:?}")).collect()
    }

    /// Whether the text could be read in pieces. If so, they are the whole file's entries, at the same places.
    fn is_read_in_pieces(text: &str) -> bool {
        let file = SourceFile::new("mocks.yaml", text.to_owned());
        let Some(section) = Section::of(&file, "all", 1) else { return false };
        let Some(pieces) = section.pieces.iter().map(Piece::parse).collect::<Option<Vec<_>>>() else { return false };
        let Shape::Map(whole) = parse(&file).unwrap_or_else(|error| panic!("{text}: {error:?}")).root.shape else {
            panic!()
        };
        let (_, all) = whole.iter().find(|(key, _)| key.text() == Some("all")).unwrap();
        assert_eq!(pieces.iter().flat_map(|piece| entries(&piece.root)).collect::<Vec<_>>(), entries(all), "{text}");
        let others = whole.iter().filter(|(key, _)| key.text() != Some("all"));
        assert!(
            others.map(|entry| format!("{entry:?}")).all(|entry| entries(&section.rest.root).contains(&entry)),
            "{text}"
        );
        true
    }

    #[test]
    fn pieces_give_what_the_whole_file_gives_or_nothing() {
        let entries = [
            "  KEY: 1\n",
            "  KEY:\n    deep: {é: [1, 2]}\n\n# a note\n",
            "  KEY: |+\n    text\n\n",
            "  KEY: plain\n    goes on\n",
            "  KEY:\n  - one\n  - two\n",
            "  ? KEY\n  : value\n",
            "  KEY: \"quoted\n  goes: on\"\n",
            "  KEY: [one,\n  two: 2]\n",
            "  KEY: &name 2\n",
            "  KEY: *name\n",
            " KEY: less\n",
            "\tKEY: tab\n",
            "  KEY: >\n    no end",
        ];
        let mut read = 0;
        for (before, after) in
            [("", ""), ("first: &name 1\n", "\nlast: *name\n"), ("first: 1\n", "\nlast: [1]\n"), ("a: \"\n", "\n\"\n")]
        {
            for first in entries {
                for second in entries {
                    let map = [first.replace("KEY", "a"), second.replace("KEY", "b")].concat();
                    read += usize::from(is_read_in_pieces(&format!("{before}all:\n{map}{after}")));
                }
            }
        }
        assert!(read >= 2 * 6 * 7, "{read}");
    }
}
