//! Report files.

use clap::{Args, ValueEnum};
use std::io::Write;
use std::path::{Path, PathBuf};

use runthrough_engine::report::{
    Explainer, {self},
};
use runthrough_results::{Diff, Summary};
use runthrough_views::{Extras, write_report};

use super::archive::Archive;
use super::terminal::Terminal;
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Json,
    Junit,
    #[value(alias = "md")]
    Markdown,
    Html,
    // Annotations on standard output, and no file.
    Github,
}

#[derive(Args)]
#[command(next_help_heading = "Reports")]
pub struct OutputArgs {
    /// The reports to write [default: json]
    #[arg(long, visible_alias = "format", value_name = "FORMATS", value_delimiter = ',')]
    pub formats: Vec<Format>,
    /// Their folder
    #[arg(short, long, value_name = "DIR", default_value = "out")]
    pub out: PathBuf,
    /// Write the JUnit report here
    #[arg(long, value_name = "FILE", help_heading = "PromptArena")]
    pub junit_file: Option<PathBuf>,
    /// Write the Markdown report here
    #[arg(long, value_name = "FILE", help_heading = "PromptArena")]
    pub markdown_file: Option<PathBuf>,
    /// Write the HTML report here
    #[arg(long, value_name = "FILE", help_heading = "PromptArena")]
    pub html_file: Option<PathBuf>,
    /// Also write the HTML report
    #[arg(long, help_heading = "PromptArena")]
    pub html: bool,
}

pub use crate::disk::replace;
use crate::disk::replace_with;

/// Each report to write, with its path.
pub struct Reports(Vec<(Format, PathBuf)>);

impl Reports {
    /// `defaults` are the formats that the suites' own files ask for.
    pub fn new(args: &OutputArgs, defaults: &[String]) -> Self {
        let mut formats = args.formats.clone();
        if formats.is_empty() {
            formats.extend(defaults.iter().filter_map(|name| Format::from_str(name, true).ok()));
        }
        if formats.is_empty() {
            formats.push(Format::Json);
        }
        formats.extend(args.html.then_some(Format::Html));
        let mut reports = Self::in_folder(&args.out, &formats);
        for (format, path) in [
            (Format::Junit, &args.junit_file),
            (Format::Markdown, &args.markdown_file),
            (Format::Html, &args.html_file),
        ] {
            if let Some(path) = path {
                reports.0.retain(|(other, _)| *other != format);
                reports.0.push((format, path.clone()));
            }
        }
        reports
    }

    pub fn in_folder(folder: &Path, formats: &[Format]) -> Self {
        let all = [
            (Format::Json, "results.json"),
            (Format::Junit, "junit.xml"),
            (Format::Markdown, "results.md"),
            (Format::Html, "report.html"),
        ];
        Self(
            all.into_iter()
                .filter(|(format, _)| formats.contains(format))
                .map(|(format, name)| (format, folder.join(name)))
                .collect(),
        )
    }

    /// Where PromptArena's summary goes, if JSON is asked for.
    pub fn index_path(&self) -> Option<PathBuf> {
        self.0.iter().find(|(format, _)| *format == Format::Json).map(|(_, path)| path.with_file_name("index.json"))
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.0.iter().map(|(_, path)| path)
    }

    /// The baseline may be one of them, and is kept until there are new results to take its place.
    pub fn remove(&self, baseline: Option<&Path>) {
        let index = self.index_path().filter(|path| is_arena_index(path));
        self.paths()
            .chain(&index)
            .filter(|path| path.is_file() && !baseline.is_some_and(|baseline| is_same_file(baseline, path)))
            .for_each(|path| drop(std::fs::remove_file(path)));
    }

    /// `seconds` holds the time of each run, if they were timed.
    pub fn write(
        &self,
        archive: &Archive,
        diff: Option<&Diff>,
        explainer: &Explainer,
        seconds: &[f64],
    ) -> Result<(), String> {
        let (summary, plain) =
            (&archive.summary, Explainer { folders: explainer.folders.clone(), ..Explainer::default() });
        let write = |(format, path): &(Format, PathBuf)| {
            replace_with(path, |out| match format {
                Format::Json => archive.write_json(out),
                Format::Junit => out.write_all(report::junit(summary, &plain, seconds).as_bytes()),
                Format::Markdown => {
                    let compared = diff.map(|diff| report::diff_markdown(diff) + "\n").unwrap_or_default();
                    write!(out, "{compared}{}", report::markdown(summary, &plain))
                }
                Format::Html => write_report(out, archive, Extras { diff, ..Extras::default() }),
                Format::Github => Ok(()),
            })
        };
        crate::pool::map(&self.0, crate::pool::cores(), write, |_| {}).into_iter().collect()
    }

    pub fn listing(&self) -> String {
        if self.0.is_empty() {
            return "wrote no file".to_owned();
        }
        format!("wrote {}", self.paths().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", "))
    }
}

/// Does nothing unless the formats ask for it.
pub fn annotate(formats: &[Format], summary: &Summary, explainer: &Explainer, terminal: &Terminal) {
    if formats.contains(&Format::Github) {
        super::annotations::print(explainer, terminal, |annotator| annotator.of_summary(summary));
    }
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// `index.json` is a common name, so another file of that name is left alone.
fn is_arena_index(path: &Path) -> bool {
    path.is_file() && std::fs::read_to_string(path).is_ok_and(|text| text.contains("\"run_ids\""))
}
