//! The report files of `mutate` and `diff`. Each command's have its own name, so they can stand beside a run's.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::ValueEnum;

use super::terminal::Terminal;
use crate::disk::replace_with;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum CommandFormat {
    Json,
    #[value(alias = "md")]
    Markdown,
    Html,
}

pub struct CommandReports(Vec<(CommandFormat, PathBuf)>);

impl CommandReports {
    pub fn new(folder: &std::path::Path, stem: &str, formats: &[CommandFormat]) -> Self {
        let all = [(CommandFormat::Json, "json"), (CommandFormat::Markdown, "md"), (CommandFormat::Html, "html")];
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

    pub fn write(
        &self,
        render: impl Fn(CommandFormat, &mut dyn Write) -> io::Result<()>,
        terminal: &Terminal,
    ) -> Result<(), String> {
        self.0.iter().try_for_each(|(format, path)| replace_with(path, |out| render(*format, out)))?;
        if !self.0.is_empty() {
            let paths: Vec<_> = self.0.iter().map(|(_, path)| path.display().to_string()).collect();
            terminal.line(&format!("wrote {}", paths.join(", ")));
        }
        Ok(())
    }
}
