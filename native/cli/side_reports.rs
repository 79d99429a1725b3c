//! The report files of `mutate` and `diff`. Each command's have its own name, so they can stand beside a run's.

use std::path::PathBuf;

use clap::ValueEnum;

use super::output::replace;
use super::terminal::Terminal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum SideFormat {
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
}

pub struct SideReports(Vec<(SideFormat, PathBuf)>);

impl SideReports {
    pub fn new(folder: &std::path::Path, stem: &str, formats: &[SideFormat]) -> Self {
        let all = [(SideFormat::Json, "json"), (SideFormat::Markdown, "md"), (SideFormat::Html, "html")];
        let wanted = all.into_iter().filter(|(format, _)| formats.contains(format));
        Self(wanted.map(|(format, extension)| (format, folder.join(format!("{stem}.{extension}")))).collect())
    }

    /// An earlier report must not outlive a command that was refused.
    pub fn remove(&self, inputs: &[&PathBuf]) {
        let paths = self.0.iter().map(|(_, path)| path);
        paths
            .filter(|path| !inputs.iter().any(|input| super::output::is_same_file(input, path)))
            .for_each(|path| drop(std::fs::remove_file(path)));
    }

    pub fn write(&self, render: impl Fn(SideFormat) -> String, terminal: &Terminal) -> Result<(), String> {
        self.0.iter().try_for_each(|(format, path)| replace(path, render(*format).as_bytes()))?;
        if !self.0.is_empty() {
            let paths: Vec<_> = self.0.iter().map(|(_, path)| path.display().to_string()).collect();
            terminal.line(&format!("wrote {}", paths.join(", ")));
        }
        Ok(())
    }
}
