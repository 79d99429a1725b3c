//! Report files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use runthrough_engine::report::{self, Explainer};
use runthrough_report::Extras;
use runthrough_results::{Diff, Results};

use super::args::{Format, OutputArgs};
pub use crate::disk::replace;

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
        let mut reports = Self::in_folder(&args.out, &formats);
        for (format, path) in [(Format::Junit, &args.junit_file), (Format::Markdown, &args.markdown_file)] {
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

    pub fn write(
        &self,
        results: &Results,
        diff: Option<&Diff>,
        explainer: &Explainer,
        seconds: &BTreeMap<String, f64>,
    ) -> Result<(), String> {
        let plain = Explainer { folders: explainer.folders.clone(), ..Explainer::default() };
        let write = |(format, path): &(Format, PathBuf)| {
            let text = match format {
                Format::Json => return crate::disk::replace_with(path, |out| results.write_json(out)),
                Format::Junit => report::junit(results, &plain, seconds),
                Format::Markdown => {
                    diff.map(|diff| report::diff_markdown(diff) + "\n").unwrap_or_default()
                        + report::markdown(results, &plain).as_str()
                }
                Format::Html => runthrough_report::report_html(results, Extras { diff, mutants: None }),
            };
            replace(path, text.as_bytes())
        };
        crate::pool::map(&self.0, crate::pool::cores(), write, |_| {}).into_iter().collect()
    }

    pub fn listing(&self) -> String {
        format!("wrote {}", self.paths().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", "))
    }
}

pub fn is_same_file(a: &Path, b: &Path) -> bool {
    a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

/// `index.json` is a common name, so another file of that name is left alone.
fn is_arena_index(path: &Path) -> bool {
    path.is_file() && std::fs::read_to_string(path).is_ok_and(|text| text.contains("\"run_ids\""))
}

/// Reads a `results.json` of any size.
pub fn read_results(path: &Path) -> Result<Results, String> {
    let text = std::fs::read_to_string(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Results::from_json(&text).map_err(|problem| format!("{}: {problem}", path.display()))
}
