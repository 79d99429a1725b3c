//! Failures and diagnostics, each with the user's own line.

use std::borrow::Cow;
use std::collections::BTreeMap;

use runthrough_lang::files::join;
use runthrough_lang::text::{arrow, recent, shell_word};
use runthrough_results::{
    Check, Code, Detail, Diagnostic, Fault, Location, Outline, PathStep, Severity, Summary, Verdict, how_to_record,
};
use unicode_width::UnicodeWidthStr;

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
    /// What records again, if that is not `runthrough record`.
    pub record_command: Option<&'static str>,
}

impl Default for Explainer {
    fn default() -> Self {
        Self { folders: BTreeMap::new(), paint: |_, text| text.to_owned(), record_command: None }
    }
}

/// Text with its control characters and false spaces spelt out, so that it can neither steer a terminal nor break
/// XML, and two texts that differ look different.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_hidden = |c: char| {
        c.is_control() && c != '\n' && c != '\t'
            || matches!(c, '\u{a0}' | '\u{200b}' | '\u{202f}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
// These end a line, or turn the text after them round.
|| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    text.chars().map(|c| if is_hidden(c) { c.escape_unicode().to_string() } else { c.to_string() }).collect()
}

/// As [`printable`], for a log, where a line that began at the margin could pass for ours or for a CI command. A CI
/// runner may trim a line before it reads it, so spaces would not do.
pub fn indented(text: &str) -> String {
    printable(text).replace('\n', "\n  | ")
}

impl Explainer {
    /// The text of each service check and run that is red, and of each error of a pack.
    pub fn failures(&self, summary: &Summary) -> impl Iterator<Item = String> {
        let checks =
            summary.results.checks.iter().filter(|check| check.verdict.is_red()).map(|check| self.check(check));
        let runs = summary.runs.iter().filter(|run| run.verdict.is_red()).map(|run| self.run(run));
        checks.chain(runs).chain(summary.results.pack_errors().map(|(pack, error)| self.pack_error(pack, error)))
    }

    pub fn pack_error(&self, pack: &str, error: &Diagnostic) -> String {
        self.block(Verdict::Error, &format!("{pack}: {}", error.message), pack, &error.clone().into(), None)
    }

    /// A block for each thing that went wrong in a run.
    pub fn run(&self, run: &Outline) -> String {
        let variant = run.variant.as_ref().map(|variant| format!(" ({variant})")).unwrap_or_default();
        let block = |fault: &Fault| {
            let path = path_text(fault);
            let title = format!("{}{variant}: {}", run.key.title(), fault.headline);
            self.block(fault.verdict, &title, &run.key.pack, &fault.detail, path)
        };
        run.faults.iter().map(block).collect::<Vec<_>>().join("\n")
    }

    pub fn check(&self, check: &Check) -> String {
        let cause = check
            .detail
            .message
            .clone()
            .unwrap_or_else(|| format!("`{}` returned something else", runthrough_lang::text::clip(&check.call)));
        self.block(check.verdict, &format!("{}: {cause}", check.name), &check.pack, &check.detail, None)
    }

    pub fn diagnostic(&self, folder: &str, diagnostic: &Diagnostic) -> String {
        let style = if diagnostic.severity == Severity::Error { Style::Bad } else { Style::Doubtful };
        let mut text =
            format!("{}: {}\n", (self.paint)(style, diagnostic.severity.as_str()), indented(&diagnostic.message));
        text.extend(diagnostic.at.iter().map(|at| self.snippet(folder, at, style)));
        text.extend(diagnostic.hint.iter().map(|hint| labelled("hint", hint)));
        if diagnostic.code != Code::Other {
            text += &labelled("code", diagnostic.code.as_str());
        }
        text
    }

    pub fn folder(&self, pack: &str) -> &str {
        self.folders.get(pack).map_or("", String::as_str)
    }

    pub(super) fn block(
        &self,
        verdict: Verdict,
        title: &str,
        pack: &str,
        detail: &Detail,
        path: Option<String>,
    ) -> String {
        let folder = self.folder(pack);
        let word = if verdict == Verdict::Failed { "FAIL" } else { "ERROR" };
        let mut text = format!("{} {}\n", (self.paint)(Style::Bad, word), indented(title));
        text.extend(detail.at.iter().map(|at| self.snippet(folder, at, Style::Bad)));
        let hint = match (&detail.record_flags, self.record_command) {
            (Some(_), Some(command)) => Some(how_to_record(command)),
            (Some(flags), None) if !folder.is_empty() => {
                Some(how_to_record(&format!("runthrough record {} {flags}", shell_word(folder))))
            }
            _ => detail.hint.clone(),
        };
        let lines = [
            ("expected", &detail.expected),
            ("actual", &detail.actual),
            ("diff", &detail.diff),
            ("path", &path),
            ("hint", &hint),
        ];
        text.extend(lines.into_iter().filter_map(|(label, value)| Some(labelled(label, value.as_ref()?))));
        if detail.code.is_lint() || detail.code == Code::UnusedAllow {
            text += &labelled("code", detail.code.as_str());
        }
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

/// The states that the run had been through.
pub(super) fn path_text(fault: &Fault) -> Option<String> {
    let step = |(event, to): &PathStep| arrow(event.as_deref(), to).trim_start().to_owned();
    fault.path.as_ref().map(|(start, steps)| format!("{start} {}", recent(steps, " ", "", step)))
}

pub(super) fn labelled(label: &str, value: &str) -> String {
    let continued = format!("\n{}", " ".repeat(LABEL_WIDTH + 2));
    let lines = printable(value).trim_end().split('\n').map(defused).collect::<Vec<_>>();
    format!("{label:>LABEL_WIDTH$}: {}\n", lines.join(&continued))
}

/// GitHub's runner takes a line for a command if it starts with `::`, after any spaces.
fn defused(line: &str) -> String {
    if line.trim_start().starts_with("::") { format!("| {line}") } else { line.to_owned() }
}
