//! A part of a file, and how a file falls into records. Nothing here holds more than a piece of it.

use std::ops::Range;
use std::sync::Arc;

use runthrough_lang::files::{Excerpts, has_extension};
use runthrough_lang::limits;
use runthrough_results::{Code, Diagnostic, Location, Severity};

use super::json;

const PIECE_BYTES: u64 = 4 << 20;
const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// How many records tell what a file is.
pub const SAMPLE: usize = 8;

pub type Read<T> = Result<T, Box<Diagnostic>>;

#[derive(Clone, Debug)]
pub struct Stretch {
    file: Arc<dyn Excerpts>,
    pub path: Arc<str>,
    bytes: Range<u64>,
    pub first_line: u32,
}

pub enum Layout {
    /// JSON Lines, without the blank ones.
    Lines(Vec<Stretch>),
    /// The items of one JSON list.
    List(Vec<Stretch>),
    Other,
}

impl Stretch {
    pub fn whole(path: &str, file: Arc<dyn Excerpts>) -> Self {
        Self { bytes: 0..file.size(), file, path: path.into(), first_line: 1 }
    }

    pub fn error(&self, code: Code, lines_in: usize, message: String) -> Box<Diagnostic> {
        let line = self.first_line + lines_in as u32;
        let at = Location { file: self.path.clone(), line, column: 1, length: 0, excerpt: String::new() };
        Box::new(Diagnostic::new(Severity::Error, code, Some(at), message))
    }

    pub fn is_yaml(&self) -> bool {
        has_extension(&self.path, &["yaml", "yml"])
    }

    fn read(&self, bytes: Range<u64>) -> Read<Vec<u8>> {
        self.file.read(bytes).map_err(|reason| self.error(Code::UnreadableFile, 0, format!("cannot read it: {reason}")))
    }

    pub fn expect_within_limit(&self) -> Read<()> {
        if self.bytes.end - self.bytes.start <= limits::LOG_BYTES {
            return Ok(());
        }
        let message = format!(
            "this is over the limit of {} MiB; only JSON Lines or a JSON list of conversations can be larger",
            limits::LOG_BYTES >> 20
        );
        Err(self.error(Code::OverLimit, 0, message))
    }

    pub fn text(&self) -> Read<String> {
        self.expect_within_limit()?;
        self.decode(self.read(self.bytes.clone())?)
    }

    fn decode(&self, mut bytes: Vec<u8>) -> Read<String> {
        if bytes.starts_with(BYTE_ORDER_MARK) {
            bytes.drain(..BYTE_ORDER_MARK.len());
        }
        String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let lines_in = valid.iter().filter(|byte| **byte == b'\n').count();
            let message = "the file is not UTF-8 text; save it with the UTF-8 encoding";
            self.error(Code::UnreadableFile, lines_in, message.to_owned())
        })
    }
}

/// Reads a file from front to back, a piece at a time.
pub struct Window<'a> {
    whole: &'a Stretch,
    start: u64,
    held: Vec<u8>,
}

impl<'a> Window<'a> {
    pub fn new(whole: &'a Stretch) -> Self {
        Self { whole, start: 0, held: Vec::new() }
    }

    fn range(&mut self, bytes: Range<u64>) -> Read<&[u8]> {
        if bytes.start < self.start || bytes.end > self.start + self.held.len() as u64 {
            let end = (bytes.start + PIECE_BYTES).min(self.whole.bytes.end).max(bytes.end);
            (self.held, self.start) = (self.whole.read(bytes.start..end)?, bytes.start);
        }
        Ok(&self.held[(bytes.start - self.start) as usize..(bytes.end - self.start) as usize])
    }

    /// The piece that begins here.
    pub fn piece(&mut self, from: u64) -> Read<&[u8]> {
        self.range(from..self.whole.bytes.end.min(from + PIECE_BYTES))
    }

    pub fn bytes(&mut self, part: &Stretch) -> Read<&[u8]> {
        part.expect_within_limit()?;
        self.range(part.bytes.clone()).map(|bytes| bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes))
    }

    pub fn text(&mut self, part: &Stretch) -> Read<String> {
        part.decode(self.bytes(part)?.to_vec())
    }

    fn part(&self, bytes: Range<u64>, first_line: u32) -> Stretch {
        Stretch { bytes, first_line, ..self.whole.clone() }
    }

    pub fn layout(&mut self) -> Read<Layout> {
        if self.whole.is_yaml() {
            return Ok(Layout::Other);
        }
        if let Some(items) = self.items()? {
            return Ok(Layout::List(items));
        }
        let lines = self.lines()?;
        // Any one line may be damaged, the first too.
        let is_whole = |line: &&Stretch| {
            self.text(line).is_ok_and(|text| text.starts_with(['{', '[']) && json::read(&text).is_ok())
        };
        let are_records =
            lines.len() > 1 && 2 * lines.iter().take(SAMPLE).filter(is_whole).count() >= lines.len().min(SAMPLE);
        Ok(if are_records { Layout::Lines(lines) } else { Layout::Other })
    }

    fn lines(&mut self) -> Read<Vec<Stretch>> {
        let (whole, mut lines, mut start, mut number, mut is_blank) = (self.whole, Vec::new(), 0, 1, true);
        for from in whole.bytes.clone().step_by(PIECE_BYTES as usize) {
            let mut end = from;
            for part in self.piece(from)?.split_inclusive(|byte| *byte == b'\n') {
                end += part.len() as u64;
                is_blank &= part.trim_ascii().is_empty();
                if part.ends_with(b"\n") || end == whole.bytes.end {
                    lines.extend((!is_blank).then_some((start..end, number)));
                    (start, number, is_blank) = (end, number + 1, true);
                }
            }
        }
        Ok(lines.into_iter().map(|(bytes, number)| self.part(bytes, number)).collect())
    }

    /// `None` unless the file is one list, whose brackets match.
    fn items(&mut self) -> Read<Option<Vec<Stretch>>> {
        let (mut items, mut item) = (Vec::new(), None);
        let (mut depth, mut line, mut is_text, mut is_escaped, mut is_closed) = (0usize, 1, false, false, false);
        for from in self.whole.bytes.clone().step_by(PIECE_BYTES as usize) {
            let piece = self.piece(from)?;
            let skipped = if from == 0 && piece.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
            for (byte, at) in piece[skipped..].iter().zip(from + skipped as u64..) {
                match byte {
                    b'\n' => line += 1,
                    _ if is_escaped => is_escaped = false,
                    _ if is_text => (is_text, is_escaped) = (*byte != b'"', *byte == b'\\'),
                    b' ' | b'\t' | b'\r' => {}
                    b'[' if depth == 0 && !is_closed => depth = 1,
                    _ if depth == 0 => return Ok(None),
                    b',' | b']' if depth == 1 => {
                        let Some((start, line)) = item.take() else { return Ok(None) };
                        items.push((start..at, line));
                        is_closed = *byte == b']';
                        depth = usize::from(!is_closed);
                    }
                    _ => {
                        item.get_or_insert((at, line));
                        is_text = *byte == b'"';
                        depth =
                            depth + usize::from(matches!(byte, b'[' | b'{')) - usize::from(matches!(byte, b']' | b'}'));
                    }
                }
            }
        }
        Ok(is_closed.then(|| items.into_iter().map(|(bytes, line)| self.part(bytes, line)).collect()))
    }
}
