//! Finds the conversations of a file. Where each record is one, they are read one at a time, when they are needed.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;
use runthrough_lang::files::{Excerpts, has_extension};
use runthrough_lang::query::Query;
use runthrough_results::Code;
use serde_json::Value;

use super::records::{Records, is_hollow, only_item};
use super::stretch::{Layout, Read, SAMPLE, Stretch, Window};
use super::{Log, first_of, json, label, message, shape};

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
    /// The records of one session, each with the conversation's place among those that `select` finds in it.
    Stored(Vec<(Stretch, usize)>, Select),
}

/// What to take of each record.
#[derive(Clone, Debug)]
enum Select {
    All,
    /// The query is written for the list of records.
    FromList(Query),
    FromLine(Query),
}

impl Select {
    fn take(&self, record: &mut Records<'_>) -> Read<Vec<Value>> {
        let value = record.value.take();
        Ok(match self {
            Self::All => vec![value],
            Self::FromLine(query) => vec![only_item(record.search(query, &value)?)],
            Self::FromList(query) => match record.search(query, &Value::Array(vec![value]))? {
                Value::Array(selected) => selected,
                _ => Vec::new(),
            },
        })
    }

    fn read(&self, record: &Stretch, window: &mut Window<'_>) -> Read<Vec<Value>> {
        self.take(&mut Records::parse(record, window.text(record)?)?)
    }

    /// A record that cannot be read counts as one, whose run then says why.
    fn count(&self, record: &Stretch, window: &mut Window<'_>) -> usize {
        let Self::FromList(query) = self else { return 1 };
        if !query.filters() && window.bytes(record).is_ok_and(|bytes| bytes.starts_with(b"{")) {
            return 1;
        }
        self.read(record, window).map_or(1, |selected| selected.len())
    }

    /// Whether the first records are conversations, and not the messages or the spans of one.
    fn finds_conversations(&self, records: &[Stretch], window: &mut Window<'_>) -> bool {
        let mut first = records.iter().flat_map(|record| self.read(record, window).unwrap_or_default()).take(SAMPLE);
        let telling = first.find(|value| shape::is_conversation(value) || message::is_message(value));
        telling.is_some_and(|value| shape::is_conversation(&value))
    }
}

impl Found {
    pub fn open(&self) -> Read<Log> {
        let (records, select) = match &self.content {
            Content::Held(log) => return log.as_deref().cloned().map_err(Clone::clone),
            Content::Stored(records, select) => (records, select),
        };
        let mut session = Log::default();
        for (stretch, place) in records {
            let mut record = Records::parse(stretch, stretch.text()?)?;
            let selected = select.take(&mut record)?;
            let log = shape::conversation(selected.get(*place).unwrap_or(&Value::Null));
            session.go_on_with(log.map_err(record.locator(!matches!(select, Select::All)))?);
        }
        Ok(session)
    }
}

/// The error is for a file of which nothing can be read. One bad conversation among others fails only when it is opened.
pub fn find(path: &str, file: Arc<dyn Excerpts>, select: Option<&Query>) -> Read<Vec<Found>> {
    let whole = Stretch::whole(path, file);
    let mut window = Window::new(&whole);
    expect_known_sort(&whole, window.piece(0)?)?;
    let layout = window.layout()?;
    let mut all = match one_at_a_time(&layout, select, &mut window) {
        Some(all) => all,
        None if select.is_none() && has_messages(&whole, &mut window)? => return Ok(vec![stored(&whole)]),
        None => all_at_once(&whole, &layout, select, &mut window)?,
    };
    if let Err(first) = all[0].open()
        && all.iter().all(|found| found.open().is_err())
    {
        return Err(first);
    }
    if let [only] = &mut all[..] {
        only.name = path.to_owned();
    }
    Ok(all)
}

fn stored(whole: &Stretch) -> Found {
    Found { name: whole.path.to_string(), content: Content::Stored(vec![(whole.clone(), 0)], Select::All) }
}

/// The commonest file is known by its keys, which saves reading it twice.
fn has_messages(whole: &Stretch, window: &mut Window<'_>) -> Read<bool> {
    let outline = json::outline(window.bytes(whole)?).unwrap_or_default();
    Ok(outline.get("messages").is_some_and(|messages| messages.get().starts_with('[')))
}

/// `None` unless each record stands for itself. The list is never empty.
fn one_at_a_time(layout: &Layout, query: Option<&Query>, window: &mut Window<'_>) -> Option<Vec<Found>> {
    let (Layout::Lines(records) | Layout::List(records)) = layout else { return None };
    let are_lines = matches!(layout, Layout::Lines(_));
    let select = match query {
        None => Select::All,
        Some(query) if query.is_for_each_item() => Select::FromList(query.clone()),
        Some(query) if are_lines && !finds_in_list(query, records, window) => Select::FromLine(query.clone()),
        Some(_) => return None,
    };
    if !select.finds_conversations(records, window) {
        return None;
    }
    let (mut all, mut sessions) = (Vec::<(String, Vec<(Stretch, usize)>)>::new(), BTreeMap::new());
    for record in records {
        let count = select.count(record, window);
        let session = window.bytes(record).ok().and_then(session_of).filter(|_| count == 1);
        for place in 0..count {
            let index = session.clone().map_or(all.len(), |id| *sessions.entry(id).or_insert(all.len()));
            if index == all.len() {
                let number = if are_lines && query.is_none() { record.first_line as usize } else { index + 1 };
                all.push((format!("{}:{number}", record.path), Vec::new()));
            }
            all[index].1.push((record.clone(), place));
        }
    }
    let found = |(name, records)| Found { name, content: Content::Stored(records, select.clone()) };
    Some(all.into_iter().map(found).collect())
}

fn finds_in_list(query: &Query, lines: &[Stretch], window: &mut Window<'_>) -> bool {
    let first = lines.iter().take(SAMPLE).flat_map(|line| Select::All.read(line, window).unwrap_or_default());
    query.search_keeping_gaps(&first.collect()).is_ok_and(|selected| !is_hollow(&selected))
}

fn session_of(record: &[u8]) -> Option<String> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| Regex::new(&shape::SESSION_KEYS.join("|")).expect("a valid regex"));
    let text = std::str::from_utf8(record).ok().filter(|_| KEY.is_match(record))?;
    let value = json::read(text).ok()?;
    [&value, &value["metadata"]].into_iter().find_map(|holder| label(first_of(holder, &shape::SESSION_KEYS)))
}

/// The list is never empty.
fn all_at_once(whole: &Stretch, layout: &Layout, query: Option<&Query>, window: &mut Window<'_>) -> Read<Vec<Found>> {
    let (records, damaged) = match layout {
        Layout::Lines(lines) => Records::of_lines(whole, lines, window)?,
        _ => (Records::parse(whole, window.text(whole)?)?, Vec::new()),
    };
    let selected = query.map(|query| records.select(query)).transpose()?;
    let locate = records.locator(query.is_some());
    let mut logs = shape::conversations(selected.as_ref().unwrap_or(&records.value)).map_err(&locate)?;
    if logs.iter().all(Result::is_err) {
        return Err(locate(logs.swap_remove(0).expect_err("none was read")));
    }
    if query.is_none()
        && logs.len() == 1
        && !matches!(layout, Layout::Lines(_))
        && shape::is_conversation(&records.value)
    {
        return Ok(vec![stored(whole)]);
    }
    let read = logs.into_iter().zip(1..).map(|(log, number): (_, u32)| {
        let id = log.as_ref().ok().and_then(|log| log.id.clone()).unwrap_or_else(|| number.to_string());
        (id, log.map(Arc::new).map_err(&locate))
    });
    let damaged = damaged.into_iter().map(|(line, error)| (format!("line-{line}"), Err(error)));
    let found = |(id, log)| Found { name: format!("{}:{id}", whole.path), content: Content::Held(log) };
    Ok(read.chain(damaged).map(found).collect())
}

fn expect_known_sort(whole: &Stretch, start: &[u8]) -> Read<()> {
    let is_named = |endings| has_extension(&whole.path, endings);
    let (what, hint) = match start {
        _ if is_named(&["csv", "tsv"]) => (
            "a table in CSV",
            "export it as JSON or JSON Lines; for a data frame, use `to_json(path, orient=\"records\", lines=True)`",
        ),
        [b'P', b'K', 3, 4, ..] if is_named(&["eval"]) => {
            ("a log of Inspect, which is a zip archive", "convert it with `inspect log convert --to json`")
        }
        [b'P', b'K', 3, 4, ..] | [0x1f, 0x8b, ..] => ("a compressed file", "unpack it first"),
        [b'P', b'A', b'R', b'1', ..] => (
            "a table in Parquet",
            "export it as JSON Lines; for a data frame, use `to_json(path, orient=\"records\", lines=True)`",
        ),
        _ => return Ok(()),
    };
    let error = whole.error(Code::UnreadableFile, 0, format!("this is {what}, and a log is JSON, JSON Lines or YAML"));
    Err(Box::new(error.with_hint(Some(hint.to_owned()))))
}
