//! The recording file. It is a stored format: every later release must read what this one writes.

use std::collections::BTreeMap;
use std::sync::Arc;

use runthrough_lang::files::safe_name;
use runthrough_lang::source::{Position, SourceFile, Span};
use runthrough_results::{Code, Diagnostic, Severity};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::migrate;

const FORMAT: u32 = 1;
/// A damaged file must not take all memory.
const MOST_SUPPLIED: usize = 100_000;

/// The parts of a request that the file leaves out while they stay as in the channel's previous request.
const CARRIED: [&str; 4] = ["model", "parameters", "system", "tools"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Recording {
    format: u32,
    /// Which migrations it does not need.
    #[serde(default)]
    revision: u32,
    pub pack: String,
    pub scenario: String,
    pub provider: String,
    /// How many redacted values were numbered before the run began, as its own files hold them.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub supplied: usize,
    pub exchanges: Vec<Exchange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    #[serde(rename = "with")]
    pub channel: Channel,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<u32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
    #[serde(serialize_with = "runthrough_results::json::sorted")]
    pub request: Value,
    #[serde(serialize_with = "runthrough_results::json::sorted")]
    pub reply: Value,
    /// JSON Pointers to the parts of the request that are compared only if both sides have them.
    #[serde(skip)]
    pub optional: &'static [&'static str],
}

/// Who made a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    #[serde(rename = "model")]
    Agent,
    Judge,
    Persona,
    Http,
    Embeddings,
    Mcp,
}

impl Channel {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Judge => "judge",
            Self::Persona => "persona",
            Self::Http => "HTTP tool",
            Self::Embeddings => "embedder",
            Self::Mcp => "MCP tool",
        }
    }
}

impl Recording {
    pub fn new(pack: &str, scenario: &str, provider: &str, exchanges: Vec<Exchange>) -> Self {
        Self {
            format: FORMAT,
            revision: migrate::REVISION,
            pack: pack.to_owned(),
            scenario: scenario.to_owned(),
            provider: provider.to_owned(),
            supplied: 0,
            exchanges,
        }
    }

    /// Where a recording belongs, relative to the suite's folder.
    pub fn path(scenario: &str, provider: &str) -> String {
        format!("recordings/{}.{}.json", safe_name(scenario), safe_name(provider))
    }

    pub fn parse(file: &Arc<SourceFile>) -> Result<Self, Box<Diagnostic>> {
        #[derive(Deserialize)]
        struct Header {
            format: u32,
        }
        let refuse = |line: usize, message: String| {
            Box::new(Span::new(file, Position { line: line.max(1) as u32, ..Position::START }).diagnostic(
                Severity::Error,
                Code::MissingRecording,
                message,
            ))
        };
        let unreadable = |error: serde_json::Error| refuse(error.line(), format!("this is not a recording: {error}"));
        let format = serde_json::from_str::<Header>(&file.text).map_err(unreadable)?.format;
        if format != FORMAT {
            return Err(refuse(
                1,
                format!("this recording has format {format}, and this Runthrough reads format {FORMAT}"),
            ));
        }
        let mut recording: Self = runthrough_results::json::read_stored(&file.text).map_err(unreadable)?;

        recording.supplied = recording.supplied.min(MOST_SUPPLIED);
        recording.each_part(|part| each_long_text(part, join));
        recording.each_carried(|request, key, previous| {
            if let Some(previous) = previous {
                request.entry(key).or_insert_with(|| previous.clone());
            }
            request.get(key).cloned()
        });
        if recording.revision == 0 {
            migrate::from_no_revision(&mut recording.exchanges);
        }
        Ok(recording)
    }

    pub fn to_json(&self) -> String {
        let mut compact = self.clone();
        compact.each_carried(|request, key, previous| match request.get(key) == previous {
            true => request.remove(key),
            false => request.get(key).cloned(),
        });
        compact.each_part(split_lines);
        serde_json::to_string_pretty(&compact).expect("a recording has string keys only") + "\n"
    }

    /// As a later run will find it, once it is written to its file.
    pub fn reread(&self) -> Result<Self, String> {
        let file = SourceFile::decode(&Self::path(&self.scenario, &self.provider), self.to_json().into_bytes());
        file.and_then(|file| Self::parse(&file)).map_err(|diagnostic| diagnostic.message)
    }

    fn each_part(&mut self, visit: impl Fn(&mut Value)) {
        self.exchanges.iter_mut().flat_map(|exchange| [&mut exchange.request, &mut exchange.reply]).for_each(visit);
    }

    /// Visits each carried part with its value in the channel's previous request; `visit` returns its value now.
    fn each_carried(
        &mut self,
        visit: impl Fn(&mut serde_json::Map<String, Value>, &str, Option<&Value>) -> Option<Value>,
    ) {
        let mut previous = BTreeMap::new();
        for exchange in &mut self.exchanges {
            let Some(request) = exchange.request.as_object_mut() else { continue };
            for key in CARRIED {
                let slot: &mut Option<Value> = previous.entry((exchange.channel, key)).or_default();
                *slot = visit(request, key, slot.as_ref());
            }
        }
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// Turns the multi-line texts of a request or reply into lists of lines, which read and diff better.
pub(super) fn split_lines(part: &mut Value) {
    each_long_text(part, |value| {
        if let Some(text) = value.as_str().filter(|text| text.contains('\n')) {
            *value = text.split('\n').collect();
        }
    });
}

fn join(value: &mut Value) {
    let lines = value.as_array().and_then(|lines| lines.iter().map(Value::as_str).collect::<Option<Vec<_>>>());
    if let Some(lines) = lines {
        *value = lines.join("\n").into();
    }
}

fn each_long_text(part: &mut Value, visit: fn(&mut Value)) {
    for key in ["system", "text"] {
        part.get_mut(key).into_iter().for_each(visit);
    }
    let messages = part.get_mut("messages").and_then(Value::as_array_mut).into_iter().flatten();
    messages.filter_map(|message| message.get_mut("text")).for_each(visit);
}
