//! Failures and diagnostics, each with the user's own line.

use std::borrow::Cow;
use std::collections::BTreeMap;

use runthrough_results::{Check, Detail, Diagnostic, Event, EventKind, Location, Run, Severity, Verdict};
use unicode_width::UnicodeWidthStr;

use super::{RECORD_COMMAND, arrow};
use crate::files::join;
use crate::text::recent;

const LABEL_WIDTH: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Bad,
    Doubtful,
    Good,
    Frame,
}

#[derive(Clone)]
pub struct Explainer {
    /// Each pack's folder as the user would type it, by the pack's name. Results hold paths relative to those.
    pub folders: BTreeMap<String, String>,
    pub paint: fn(Style, &str) -> String,
}

impl Default for Explainer {
    fn default() -> Self {
        Self { folders: BTreeMap::new(), paint: |_, text| text.to_owned() }
    }
}

/// Text with its control characters and false spaces spelt out, so that it can neither steer a terminal nor break
/// XML, and two texts that differ look different.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_hidden = |c: char| {
        c.is_control() && c != '\n' && c != '\t'
            || matches!(c, '\u{a0}' | '\u{200b}' | '\u{202f}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if is_hidden(c) { c.escape_unicode().to_string() } else { c.to_string() }).collect()
}

/// What went wrong in an event, in one line.
fn headline(event: &Event) -> Option<(Verdict, String, &Detail)> {
    let message = |detail: &Detail| detail.message.as_ref().map(|message| format!(": {message}")).unwrap_or_default();
    Some(match &event.kind {
        EventKind::Assertion(result) if result.verdict.is_red() => {
            let when = event.turn.map_or("at the end".to_owned(), |turn| format!("after turn {turn}"));
            let what = if result.verdict == Verdict::Failed { "did not hold" } else { "could not be checked" };
            let name = if result.name == "not" { "`not`" } else { &result.name };
            (result.verdict, format!("{name} {what} {when}{}", message(&result.detail)), &result.detail)
        }
        EventKind::Problem { verdict, detail } => {
            let when = event.turn.map(|turn| format!("in turn {turn}, ")).unwrap_or_default();
            (*verdict, when + detail.message.as_deref().unwrap_or_default(), &**detail)
        }
        _ => return None,
    })
}

impl Explainer {
    /// The first thing that went wrong in a run, in one line.
    pub fn summary(run: &Run) -> Option<String> {
        run.events.iter().find_map(headline).map(|(_, line, _)| line)
    }

    /// A block for each thing that went wrong in a run.
    pub fn run(&self, run: &Run) -> String {
        let (mut blocks, mut steps) = (Vec::new(), Vec::new());
        for event in run.events.iter().filter(|_| run.verdict.is_red()) {
            if let EventKind::Transition { to, event, .. } = &event.kind {
                steps.push(arrow(event.as_deref(), to).trim_start().to_owned());
            }
            if let Some((verdict, line, detail)) = headline(event) {
                let path =
                    run.start.as_ref().map(|start| format!("{start} {}", recent(&steps, " ", "", String::clone)));
                let variant = run.variant.as_ref().map(|variant| format!(" ({variant})")).unwrap_or_default();
                blocks.push(self.block(verdict, &format!("{}{variant}: {line}", run.title()), &run.pack, detail, path));
            }
        }
        blocks.join("\n")
    }

    pub fn check(&self, check: &Check) -> String {
        let cause = check
            .detail
            .message
            .clone()
            .unwrap_or_else(|| format!("`{}` returned something else", crate::text::clip(&check.call)));
        self.block(check.verdict, &format!("{}: {cause}", check.name), &check.pack, &check.detail, None)
    }

    pub fn diagnostic(&self, folder: &str, diagnostic: &Diagnostic) -> String {
        let style = if diagnostic.severity == Severity::Error { Style::Bad } else { Style::Doubtful };
        let mut text =
            format!("{}: {}\n", (self.paint)(style, diagnostic.severity.as_str()), printable(&diagnostic.message));
        text.extend(diagnostic.at.iter().map(|at| self.snippet(folder, at, style)));
        text.extend(diagnostic.hint.iter().map(|hint| labelled("hint", hint)));
        text
    }

    pub fn folder(&self, pack: &str) -> &str {
        self.folders.get(pack).map_or("", String::as_str)
    }

    fn block(&self, verdict: Verdict, title: &str, pack: &str, detail: &Detail, path: Option<String>) -> String {
        let folder = self.folder(pack);
        let word = if verdict == Verdict::Failed { "FAIL" } else { "ERROR" };
        let mut text = format!("{} {}\n", (self.paint)(Style::Bad, word), printable(title));
        text.extend(detail.at.iter().map(|at| self.snippet(folder, at, Style::Bad)));
        let hint = detail.hint.as_ref().map(|hint| match folder {
            "" => hint.clone(),
            _ => hint.replacen(RECORD_COMMAND, &format!("{RECORD_COMMAND} {}", crate::text::shell_word(folder)), 1),
        });
        let lines = [
            ("expected", &detail.expected),
            ("actual", &detail.actual),
            ("diff", &detail.diff),
            ("path", &path),
            ("hint", &hint),
        ];
        text.extend(lines.into_iter().filter_map(|(label, value)| Some(labelled(label, value.as_ref()?))));
        text
    }

    /// `file:line`, as the user would type it.
    pub fn place(&self, pack: &str, at: &Location) -> String {
        format!("{}:{}", join(self.folder(pack), &at.file), at.line)
    }

    pub(super) fn snippet(&self, folder: &str, at: &Location, style: Style) -> String {
        let margin = " ".repeat(at.line.to_string().len());
        let frame = |text: &str| (self.paint)(Style::Frame, text);
        let place =
            format!("{margin}{} {}:{}:{}\n", frame("-->"), printable(&join(folder, &at.file)), at.line, at.column);
        if at.excerpt.is_empty() {
            return place;
        }
        let shown = |skip: u32, take: u32| {
            printable(&at.excerpt.chars().skip(skip as usize).take(take as usize).collect::<String>())
                .replace('\t', "    ")
        };
        let start = at.column.saturating_sub(1);
        let marks = (self.paint)(style, &"^".repeat(shown(start, at.length).width().max(1)));
        let (bar, number, indent) = (frame("|"), frame(&at.line.to_string()), " ".repeat(shown(0, start).width()));
        format!("{place}{margin} {bar}\n{number} {bar} {}\n{margin} {bar} {indent}{marks}\n", shown(0, u32::MAX))
    }
}

pub(super) fn labelled(label: &str, value: &str) -> String {
    let continued = format!("\n{}", " ".repeat(LABEL_WIDTH + 2));
    format!("{label:>LABEL_WIDTH$}: {}\n", printable(value).trim_end().replace('\n', &continued))
}
