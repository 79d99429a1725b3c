//! A file of logs: JSON, JSON Lines, JSON values one after another, or YAML.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::Arc;

use runthrough_lang::files::{Excerpts, has_extension};
use runthrough_lang::query::Query;
use runthrough_lang::source::SourceFile;
use runthrough_lang::yaml::{self, Document, Sink};
use runthrough_lang::{limits, outside_json};
use runthrough_results::{Code, Diagnostic, Location, Severity};
use serde_json::Value;

use super::{Log, Misread, shape};

/// A large file is searched for its lines in pieces of this size.
const PIECE_BYTES: u64 = 4 << 20;

type Read<T> = Result<T, Box<Diagnostic>>;

/// One conversation of a file.
#[derive(Clone, Debug)]
pub struct Found {
    /// The file's path, and what tells it from the file's other conversations.
    pub name: String,
    content: Content,
}

#[derive(Clone, Debug)]
enum Content {
    Held(Read<Arc<Log>>),
    /// It is read again when it is needed, so that memory does not grow with the number of logs.
    Stored(Stretch),
}

#[derive(Clone, Debug)]
struct Stretch {
    file: Arc<dyn Excerpts>,
    path: Arc<str>,
    bytes: Range<u64>,
    first_line: u32,
}

impl Found {
    pub fn open(&self) -> Read<Log> {
        match &self.content {
            Content::Held(log) => log.as_deref().cloned().map_err(Clone::clone),
            Content::Stored(stretch) => {
                let records = stretch.records()?;
                shape::conversation(&records.value).map_err(|misread| records.locator()(misread))
            }
        }
    }
}

/// The error is for a file of which nothing can be read. One bad conversation among others fails only when it is opened.
pub fn find(path: &str, file: Arc<dyn Excerpts>, select: Option<&Query>) -> Read<Vec<Found>> {
    let whole = Stretch { bytes: 0..file.size(), file, path: path.into(), first_line: 1 };
    if select.is_none()
        && let Some(lines) = whole.conversation_lines()?
    {
        let found =
            |line: Stretch| Found { name: format!("{path}:{}", line.first_line), content: Content::Stored(line) };
        return Ok(lines.into_iter().map(found).collect());
    }
    let records = whole.records()?;
    let selected = select.map(|query| records.select(query)).transpose()?;
    let locate = records.locator();
    // What was selected has no place in the file.
    let locate =
        |misread: Misread| locate(if select.is_some() { Misread { place: Vec::new(), ..misread } } else { misread });
    let mut logs = shape::conversations(selected.as_ref().unwrap_or(&records.value)).map_err(locate)?;
    if logs.iter().all(Result::is_err) {
        return Err(locate(logs.swap_remove(0).expect_err("none was read")));
    }
    if select.is_none() && logs.len() == 1 && shape::is_conversation(&records.value) {
        return Ok(vec![Found { name: path.to_owned(), content: Content::Stored(whole.clone()) }]);
    }
    let is_alone = logs.len() == 1;
    let found = logs.into_iter().zip(1..).map(|(log, number): (_, u32)| {
        let id = log.as_ref().ok().and_then(|log| log.id.clone()).unwrap_or_else(|| number.to_string());
        let name = if is_alone { path.to_owned() } else { format!("{path}:{id}") };
        Found { name, content: Content::Held(log.map(Arc::new).map_err(locate)) }
    });
    Ok(found.collect())
}

impl Stretch {
    fn error(&self, code: Code, lines_in: usize, message: String) -> Box<Diagnostic> {
        let line = self.first_line + lines_in as u32;
        let at = Location { file: self.path.clone(), line, column: 1, length: 0, excerpt: String::new() };
        Box::new(Diagnostic::new(Severity::Error, code, Some(at), message))
    }

    fn read(&self, bytes: Range<u64>) -> Read<Vec<u8>> {
        self.file.read(bytes).map_err(|reason| self.error(Code::UnreadableFile, 0, format!("cannot read it: {reason}")))
    }

    /// The lines that are not blank, if there are several and the first is a whole conversation.
    fn conversation_lines(&self) -> Read<Option<Vec<Self>>> {
        let (mut lines, mut start, mut number, mut is_blank) = (Vec::new(), 0, 1, true);
        for from in self.bytes.clone().step_by(PIECE_BYTES as usize) {
            let (piece, mut end) = (self.read(from..self.bytes.end.min(from + PIECE_BYTES))?, from);
            for part in piece.split_inclusive(|byte| *byte == b'\n') {
                end += part.len() as u64;
                is_blank &= part.trim_ascii().is_empty();
                if part.ends_with(b"\n") || end == self.bytes.end {
                    lines.extend((!is_blank).then(|| Self { bytes: start..end, first_line: number, ..self.clone() }));
                    if lines.len() == 2 && !is_blank && !lines[0].is_a_conversation() {
                        return Ok(None);
                    }
                    (start, number, is_blank) = (end, number + 1, true);
                }
            }
        }
        Ok((lines.len() > 1).then_some(lines))
    }

    fn is_a_conversation(&self) -> bool {
        let value = self.text().ok().and_then(|text| outside_json::read(&text).ok());
        value.is_some_and(|value| shape::conversation(&value).is_ok())
    }

    fn text(&self) -> Read<String> {
        if self.bytes.end - self.bytes.start > limits::LOG_BYTES {
            let message = format!(
                "this is over the limit of {} MiB; only JSON Lines with a conversation on each line can be larger",
                limits::LOG_BYTES >> 20
            );
            return Err(self.error(Code::OverLimit, 0, message));
        }
        let mut text = String::from_utf8(self.read(self.bytes.clone())?).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let lines_in = valid.iter().filter(|byte| **byte == b'\n').count();
            self.error(
                Code::UnreadableFile,
                lines_in,
                "the file is not UTF-8 text; save it with the UTF-8 encoding".into(),
            )
        })?;
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Ok(text)
    }

    fn records(&self) -> Read<Records<'_>> {
        let text = self.text()?;
        if text.trim().is_empty() {
            return Err(self.error(Code::Missing, 0, "the file is empty".to_owned()));
        }
        if has_extension(&self.path, &["yaml", "yml"]) {
            let value = yaml::parse(&SourceFile::new(&self.path, text.clone()))?.root.to_json();
            return Ok(Records { stretch: self, text, value, lines_in: Vec::new() });
        }
        if let Ok(value) = outside_json::read(&text) {
            return Ok(Records { stretch: self, text, value, lines_in: Vec::new() });
        }
        let (mut values, mut lines_in, mut rest, mut lines) = (Vec::new(), Vec::new(), text.as_str(), 0);
        while !rest.trim_start().is_empty() {
            let (value, bytes_after) = outside_json::read_first(rest).map_err(|error| {
                let cause = error.to_string();
                let cause = cause.split(" at line ").next().unwrap_or_default();
                let line = if error.is_eof() { rest.trim_end().lines().count() } else { error.line() };
                self.error(Code::Syntax, lines + line.saturating_sub(1), format!("this is not valid JSON: {cause}"))
            })?;
            let (record, after) = rest.split_at(rest.len() - bytes_after);
            lines += record.matches('\n').count();
            lines_in.push(lines - record.trim_start().matches('\n').count());
            values.push(value);
            rest = after;
        }
        Ok(Records { stretch: self, value: values.into(), lines_in, text })
    }
}

struct Records<'a> {
    stretch: &'a Stretch,
    text: String,
    /// If there are several records, it is the list of them.
    value: Value,
    /// The lines before each of several records.
    lines_in: Vec<usize>,
}

impl Records<'_> {
    /// For JSON Lines, the query may be meant for the list of lines or for each line.
    fn select(&self, query: &Query) -> Read<Value> {
        let refuse = |message| self.stretch.error(Code::WrongValue, 0, message);
        let search =
            |value: &Value| query.search_keeping_gaps(value).map_err(|reason| refuse(format!("`select`: {reason}")));
        let mut selected = search(&self.value)?;
        if is_hollow(&selected) && !self.lines_in.is_empty() {
            selected = crate::parts::items(&self.value)
                .map(search)
                .map(|of_line| of_line.map(only_item))
                .collect::<Read<_>>()?;
        } else if is_hollow(&selected) && has_extension(&self.stretch.path, &["jsonl", "ndjson"]) {
            selected = search(&Value::Array(vec![self.value.clone()]))?;
        }
        match is_hollow(&selected) {
            true => Err(refuse(format!("`select: {query}` finds no conversation in this file"))),
            false => Ok(selected),
        }
    }

    /// Finding a line costs a second, slower reading, so that is done only for an error.
    fn locator(&self) -> impl Fn(Misread) -> Box<Diagnostic> {
        let document = LazyCell::new(|| yaml::parse(&SourceFile::new(&self.stretch.path, self.text.clone())).ok());
        move |misread| {
            let record = misread.place.last().and_then(|index| self.lines_in.get(index.parse::<usize>().ok()?));
            let lines_in = record.copied().or_else(|| Some(line_of(document.as_ref()?, &misread.place) - 1));
            Box::new(self.stretch.error(misread.code, lines_in.unwrap_or(0), misread.message).with_hint(misread.hint))
        }
    }
}

/// Whether it holds nothing but nulls.
fn is_hollow(value: &Value) -> bool {
    value.as_array().map_or(value.is_null(), |items| items.iter().all(is_hollow))
}

/// A query for one line may give that line's conversation, or a list of it.
fn only_item(mut selected: Value) -> Value {
    let is_listed = selected.as_array().is_some_and(|items| items.len() == 1) && shape::is_conversation(&selected[0]);
    if is_listed { selected[0].take() } else { selected }
}

fn line_of(document: &Document, place: &[String]) -> usize {
    let sink = Sink::default();
    let node = place.iter().rev().fold(document.root(&sink), |node, step| {
        node.peek(step).or_else(|| node.each().nth(step.parse().ok()?)).unwrap_or(node)
    });
    node.tree.position.line as usize
}
