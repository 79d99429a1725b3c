//! A stretch of a file, parsed: one JSON or YAML value, or several JSON values.

use std::cell::LazyCell;

use runthrough_lang::files::has_extension;
use runthrough_lang::query::Query;
use runthrough_lang::source::SourceFile;
use runthrough_lang::yaml::{self, Document, Sink};
use runthrough_results::{Code, Diagnostic};
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};

use super::stretch::{Read, Stretch, Window};
use super::{Misread, json, shape};
use crate::parts::items;

type DamagedLine = (u32, Box<Diagnostic>);

pub struct Records<'a> {
    stretch: &'a Stretch,
    /// Of a single value.
    text: String,
    /// If there are several records, it is the list of them.
    pub value: Value,
    /// The lines before each of several records.
    lines_in: Vec<usize>,
}

impl<'a> Records<'a> {
    pub fn parse(stretch: &'a Stretch, text: String) -> Read<Self> {
        if text.trim().is_empty() {
            return Err(stretch.error(Code::Missing, 0, "the file is empty".to_owned()));
        }
        if stretch.is_yaml() {
            let value = yaml::parse(&SourceFile::new(&stretch.path, text.clone()))?.root.to_json();
            return Ok(Self { stretch, text, value, lines_in: Vec::new() });
        }
        match json::read(&text) {
            Ok(value) => Ok(Self { stretch, text, value, lines_in: Vec::new() }),
            Err(_) => Self::one_after_another(stretch, &json::without_nan(&text).unwrap_or(text)),
        }
    }

    fn one_after_another(stretch: &'a Stretch, text: &str) -> Read<Self> {
        let (mut values, mut lines_in, mut rest, mut lines) = (Vec::new(), Vec::new(), text, 0);
        while !rest.trim_start().is_empty() {
            let refuse = |error: serde_json::Error| {
                let cause = error.to_string();
                let cause = cause.split(" at line ").next().unwrap_or_default();
                let line = if error.is_eof() { rest.trim_end().lines().count() } else { error.line() };
                stretch.error(Code::Syntax, lines + line.saturating_sub(1), format!("this is not valid JSON: {cause}"))
            };
            let mut stream = Deserializer::from_str(rest).into_iter::<IgnoredAny>();
            stream.next().transpose().map_err(refuse)?;
            let (record, after) = rest.split_at(stream.byte_offset());
            values.push(json::read(record).map_err(refuse)?);
            lines += record.matches('\n').count();
            lines_in.push(lines - record.trim_start().matches('\n').count());
            rest = after;
        }
        Ok(Self { stretch, value: values.into(), lines_in, text: String::new() })
    }

    /// Also gives the lines that cannot be parsed, each with its number.
    pub fn of_lines(whole: &'a Stretch, lines: &[Stretch], window: &mut Window<'_>) -> Read<(Self, Vec<DamagedLine>)> {
        whole.expect_within_limit()?;
        let (mut values, mut lines_in, mut damaged) = (Vec::new(), Vec::new(), Vec::new());
        for line in lines {
            match window.text(line).and_then(|text| Records::parse(line, text)) {
                Ok(record) => {
                    values.push(record.value);
                    lines_in.push(line.first_line as usize - 1);
                }
                Err(error) => damaged.push((line.first_line, error)),
            }
        }
        Ok((Self { stretch: whole, text: String::new(), value: values.into(), lines_in }, damaged))
    }

    pub fn search(&self, query: &Query, value: &Value) -> Read<Value> {
        let refuse = |reason| self.stretch.error(Code::WrongValue, 0, format!("`select`: {reason}"));
        query.search_keeping_gaps(value).map_err(refuse)
    }

    /// For JSON Lines, the query may be meant for the list of lines or for each line.
    pub fn select(&self, query: &Query) -> Read<Value> {
        let mut selected = self.search(query, &self.value)?;
        if is_hollow(&selected) && !self.lines_in.is_empty() {
            selected = items(&self.value).map(|line| self.search(query, line).map(only_item)).collect::<Read<_>>()?;
        } else if is_hollow(&selected) && has_extension(&self.stretch.path, &["jsonl", "ndjson"]) {
            selected = self.search(query, &Value::Array(vec![self.value.clone()]))?;
        }
        if is_hollow(&selected) {
            let message = format!("`select: {query}` finds no conversation in this file");
            return Err(self.stretch.error(Code::WrongValue, 0, message));
        }
        Ok(selected)
    }

    /// Finding a line costs a second, slower reading, so that is done only for an error. What was selected has no place
    /// in the file.
    pub fn locator(&self, was_selected: bool) -> impl Fn(Misread) -> Box<Diagnostic> {
        let document = LazyCell::new(|| yaml::parse(&SourceFile::new(&self.stretch.path, self.text.clone())).ok());
        move |misread| {
            let place = if was_selected { &[] } else { &misread.place[..] };
            let record = place.last().and_then(|index| self.lines_in.get(index.parse::<usize>().ok()?));
            let in_one = || Some(line_of(document.as_ref()?, place).saturating_sub(1));
            let lines_in = record.copied().or_else(in_one).unwrap_or(0);
            Box::new(self.stretch.error(misread.code, lines_in, misread.message).with_hint(misread.hint))
        }
    }
}

/// Whether it holds nothing but nulls.
pub fn is_hollow(value: &Value) -> bool {
    value.as_array().map_or(value.is_null(), |items| items.iter().all(is_hollow))
}

/// A query for one line may give that line's conversation, or a list of it.
pub fn only_item(mut selected: Value) -> Value {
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
