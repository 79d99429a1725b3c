//! A file's text, and places in it.

use std::sync::{Arc, LazyLock, OnceLock};

use memchr::memmem::Finder;
use runthrough_results::{Code, Diagnostic, Location, Severity};

use crate::limits;
use crate::text::prefix;

const EXCERPT_CHARS: usize = 240;

#[derive(Debug)]
pub struct SourceFile {
    pub path: Arc<str>,
    /// With no byte-order mark, and `\n` for line ends.
    pub text: String,
    /// Where each line ends.
    line_ends: OnceLock<Box<[u32]>>,
}

impl SourceFile {
    pub fn new(path: &str, mut text: String) -> Arc<Self> {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        if text.contains('\r') {
            text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        Arc::new(Self { path: path.into(), text, line_ends: OnceLock::new() })
    }

    pub fn decode(path: &str, bytes: Vec<u8>) -> Result<Arc<Self>, Box<Diagnostic>> {
        let refuse = |code: Code, line: usize, message: String| {
            let at = Location { file: path.into(), line: line as u32, column: 1, length: 0, excerpt: String::new() };
            Box::new(Diagnostic::new(Severity::Error, code, Some(at), message))
        };
        if bytes.len() > limits::FILE_BYTES {
            return Err(refuse(
                Code::OverLimit,
                1,
                format!("the file is over the limit of {} MiB", limits::FILE_BYTES >> 20),
            ));
        }
        String::from_utf8(bytes).map(|text| Self::new(path, text)).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = valid.split(|byte| *byte == b'\n').count();
            refuse(Code::UnreadableFile, line, "the file is not UTF-8 text; save it with the UTF-8 encoding".to_owned())
        })
    }

    /// The text of a line, counted from 1.
    pub fn line(&self, number: u32) -> &str {
        let (ends, index) = (self.line_ends(), (number as usize).saturating_sub(1));
        let start = index.checked_sub(1).map_or(Some(0), |before| Some(*ends.get(before)? as usize + 1));
        start.zip(ends.get(index)).map_or("", |(start, end)| &self.text[start..*end as usize])
    }

    /// The offset of each line's `\n`, and for the last line the text's length.
    pub(crate) fn line_ends(&self) -> &[u32] {
        let ends = || memchr::memchr_iter(b'\n', self.text.as_bytes()).chain([self.text.len()]);
        self.line_ends.get_or_init(|| ends().map(|at| at as u32).collect())
    }
}

/// A line and column, counted in characters from 1. A length of 0 reaches to the end of the line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub line: u32,
    pub column: u32,
    pub length: u32,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1, length: 0 };
}

#[derive(Clone)]
pub struct Span {
    pub file: Arc<SourceFile>,
    pub position: Position,
}

impl Span {
    pub fn new(file: &Arc<SourceFile>, position: Position) -> Self {
        Self { file: file.clone(), position }
    }

    pub fn location(&self) -> Location {
        let Position { line, column, length } = self.position;
        // The start of a very long line would show another place than the one that is meant.
        let shown_chars = if column as usize <= EXCERPT_CHARS { EXCERPT_CHARS } else { 0 };
        let text = prefix(self.file.line(line), shown_chars).trim_end();
        let excerpt = without_key(text);
        let length = if length > 0 { length } else { (excerpt.chars().count() as u32 + 1).saturating_sub(column) };
        Location { file: self.file.path.clone(), line, column, length, excerpt }
    }

    pub fn diagnostic(&self, severity: Severity, code: Code, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(severity, code, Some(self.location()), message)
    }

    pub fn error(&self, code: Code, message: impl Into<String>) -> Diagnostic {
        self.diagnostic(Severity::Error, code, message)
    }

    pub fn warning(&self, code: Code, message: impl Into<String>) -> Diagnostic {
        self.diagnostic(Severity::Warning, code, message)
    }
}

impl std::fmt::Display for Span {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}", self.file.path, self.position.line)
    }
}

impl std::fmt::Debug for Span {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

/// A provider's key may be written in a file, and excerpts travel into reports, so a line ends where one begins.
fn without_key(line: &str) -> String {
    let is_in_key = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let is_key = |at: &usize| {
        !line[..*at].ends_with(is_in_key) && line[*at..].chars().take_while(|c| is_in_key(*c)).count() >= 24
    };
    static SHAPE: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("sk-"));
    static NAME: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new("api_key"));
    let by_shape = SHAPE.find_iter(line.as_bytes()).find(is_key);
    let by_name = NAME.find(line.as_bytes()).map(|at| at + NAME.needle().len());
    by_shape.into_iter().chain(by_name).min().map_or_else(|| line.to_owned(), |at| format!("{}…", &line[..at]))
}
