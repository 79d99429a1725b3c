//! Writes and reads `results.json` one run at a time.

use std::io::{self, Read, Write};

use serde::de::{DeserializeSeed, Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use crate::{FORMAT, Results};

/// Writes the runs as they come, and then all the rest.
pub struct ResultsWriter<W> {
    out: W,
    has_runs: bool,
}

fn opening() -> String {
    format!(r#"{{"format":{FORMAT},"runs":["#)
}

impl<W: Write> ResultsWriter<W> {
    pub fn new(mut out: W) -> io::Result<Self> {
        out.write_all(opening().as_bytes())?;
        Ok(Self { out, has_runs: false })
    }

    /// Takes what [`crate::Run::to_json`] gives, in the order of the runs' keys.
    pub fn add(&mut self, run: &[u8]) -> io::Result<()> {
        if std::mem::replace(&mut self.has_runs, true) {
            self.out.write_all(b",")?;
        }
        self.out.write_all(run)
    }

    /// The runs of `rest` are not written.
    pub fn finish(mut self, rest: &Results) -> io::Result<W> {
        let text = serde_json::to_string(&rest.without_runs())?;
        self.out.write_all(text.strip_prefix(&opening()).expect("the runs follow the format").as_bytes())?;
        self.out.write_all(b"\n")?;
        Ok(self.out)
    }
}

/// Hands the text of each run to `take_run`, and returns all the rest. The error is a message for the user.
pub fn read_results(text: impl Read, take_run: &mut dyn FnMut(&str) -> Result<(), String>) -> Result<Results, String> {
    let mut deserializer = serde_json::Deserializer::from_reader(text);
    let mut format = None;
    let read = deserializer.deserialize_map(Fields { format: &mut format, take_run });
    match format.filter(|format| *format != FORMAT) {
        Some(other) => Err(format!("this results file has format {other}, and this Runthrough reads format {FORMAT}")),
        None => read.and_then(|results| deserializer.end().map(|()| results)).map_err(unreadable),
    }
}

pub(crate) fn unreadable(error: serde_json::Error) -> String {
    format!("not a Runthrough results file: {error}")
}

struct Fields<'a> {
    format: &'a mut Option<u32>,
    take_run: &'a mut dyn FnMut(&str) -> Result<(), String>,
}

impl<'de> Visitor<'de> for Fields<'_> {
    type Value = Results;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object with `format` and `runs`")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Results, A::Error> {
        let mut rest = serde_json::Map::new();
        while let Some(name) = fields.next_key::<String>()? {
            let value = match name.as_str() {
                "runs" => fields.next_value_seed(Runs(&mut *self.take_run)).map(|()| serde_json::json!([]))?,
                "format" => (*self.format.insert(fields.next_value()?)).into(),
                _ => fields.next_value()?,
            };
            rest.insert(name, value);
        }
        Results::deserialize(serde_json::Value::Object(rest)).map_err(A::Error::custom)
    }
}

struct Runs<'a>(&'a mut dyn FnMut(&str) -> Result<(), String>);

impl<'de> DeserializeSeed<'de> for Runs<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

impl<'de> Visitor<'de> for Runs<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a list of runs")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut runs: A) -> Result<(), A::Error> {
        while let Some(run) = runs.next_element::<Box<RawValue>>()? {
            (self.0)(run.get()).map_err(A::Error::custom)?;
        }
        Ok(())
    }
}
