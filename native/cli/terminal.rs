//! Standard output and error. No other module knows whether they are a terminal.

use std::io::{BufWriter, IsTerminal, Stdout, Write};
use std::sync::{Mutex, OnceLock};

use runthrough_engine::analysis::summary::Conclusion;
use runthrough_engine::report::{Explainer, Style, indented, printable};
use runthrough_engine::service::Event;
use runthrough_results::{Tally, Verdict};

use super::{CommandResult, Refusal};

const CLEAR_LINE: &str = "\r\x1b[K";

/// A failed write is no reason to stop a run or to lose its reports, so it is told at the end.
pub struct Terminal {
    out: Mutex<BufWriter<Stdout>>,
    write_error: OnceLock<std::io::Error>,
    is_interactive: bool,
    paint: fn(Style, &str) -> String,
}

fn coloured(style: Style, text: &str) -> String {
    let code = match style {
        Style::Bad => "1;31",
        Style::Good => "1;32",
        Style::Doubtful => "1;33",
        Style::Frame => "1;34",
    };
    format!("\x1b[{code}m{text}\x1b[0m")
}

impl Terminal {
    pub fn new() -> Self {
        let (out, error) = (std::io::stdout(), std::io::stderr());
        let choices = [anstream::AutoStream::choice(&out), anstream::AutoStream::choice(&error)];
        let paint = if choices.contains(&anstream::ColorChoice::Never) { Explainer::default().paint } else { coloured };
        let is_interactive = out.is_terminal() && std::env::var("TERM").map_or(true, |term| term != "dumb");
        Self { is_interactive, write_error: OnceLock::new(), out: Mutex::new(BufWriter::new(out)), paint }
    }

    pub fn explainer(&self) -> Explainer {
        Explainer { paint: self.paint, ..Explainer::default() }
    }

    pub fn paint(&self, style: Style, text: &str) -> String {
        (self.paint)(style, text)
    }

    fn write(&self, text: &str, flush: bool) {
        let mut out = self.out.lock().expect("nothing panics while it is held");
        let written = out.write_all(text.as_bytes()).and_then(|()| if flush { out.flush() } else { Ok(()) });
        // A reader such as `head` closes the pipe once it has what it wants.
        if let Err(error) = written
            && error.kind() != std::io::ErrorKind::BrokenPipe
        {
            self.write_error.get_or_init(|| error);
        }
    }

    pub fn line(&self, text: &str) {
        self.write(&format!("{text}\n"), true);
    }

    pub fn note(&self, text: &str) {
        self.line(&format!("{} {}", self.paint(Style::Doubtful, "note:"), indented(text)));
    }

    /// To standard error.
    pub fn complain(&self, text: &str) {
        self.write("", true);
        let _ = writeln!(std::io::stderr(), "{text}");
    }

    pub fn error(&self, message: &str) {
        self.complain(format!("{}: {}", self.paint(Style::Bad, "error"), printable(message)).trim_end());
    }

    pub fn warn(&self, message: &str) {
        self.complain(&format!("{}: {}", self.paint(Style::Doubtful, "warning"), printable(message)));
    }

    /// Reports a command that was refused.
    pub fn settle(&self, outcome: CommandResult) -> Conclusion {
        self.write("", true);
        match outcome {
            Ok(conclusion) => match self.write_error.get() {
                Some(error) => self.error(&format!("cannot write to standard output: {error}")),
                None => return conclusion,
            },
            Err(Refusal::Message(message)) => self.error(&message),
            Err(Refusal::Diagnostics(text)) => self.complain(text.trim_end()),
        }
        Conclusion::NothingRan
    }

    /// On a terminal, a line that the next one replaces; `None` clears it.
    pub fn status(&self, text: Option<String>) {
        if self.is_interactive {
            self.write(&format!("{CLEAR_LINE}{}", text.unwrap_or_default()), true);
        }
    }

    pub fn clear_screen(&self) {
        self.write(if self.is_interactive { "\x1b[2J\x1b[H" } else { "\n" }, true);
    }

    /// `is_slow` says that runs may wait on something, so each line is shown at once.
    pub fn progress(&self, total: usize, plain: bool, is_slow: bool) -> Progress<'_> {
        Progress { terminal: self, total, live: self.is_interactive && !plain, is_slow, tally: Tally::default() }
    }
}

/// A line for each finished run and, on a terminal, a counter below them.
pub struct Progress<'a> {
    terminal: &'a Terminal,
    total: usize,
    live: bool,
    is_slow: bool,
    tally: Tally,
}

impl Progress<'_> {
    /// Above this, a terminal shows only what did not pass.
    const LISTED: usize = 100;

    pub fn show<T>(&mut self, event: &Event<'_, T>) {
        match event {
            Event::Checked(check) => self.finished(check.verdict, &check.pack, &format!("check: {}", check.name), None),
            Event::Played(take, _) => {
                self.finished(take.run.verdict, &take.run.pack, &take.run.title(), take.run.skip_reason.as_deref());
            }
        }
    }

    fn finished(&mut self, verdict: Verdict, pack: &str, title: &str, note: Option<&str>) {
        let (counter, style, word) = match verdict {
            Verdict::Passed => (&mut self.tally.passed, Style::Good, " pass"),
            Verdict::Failed => (&mut self.tally.failed, Style::Bad, " fail"),
            Verdict::Error => (&mut self.tally.errors, Style::Bad, "error"),
            Verdict::Skipped => (&mut self.tally.skipped, Style::Doubtful, " skip"),
        };
        *counter += 1;
        let mut text = if self.live { CLEAR_LINE.to_owned() } else { String::new() };
        if !self.live || self.total <= Self::LISTED || verdict != Verdict::Passed {
            let line = format!("{pack}  {title}{}", note.map(|note| format!(": {note}")).unwrap_or_default());
            text += &format!("{}  {}\n", self.terminal.paint(style, word), printable(&line).replace('\n', " "));
        }
        if self.live && self.tally.total() < self.total {
            text += &format!("[{}/{}] {}", self.tally.total(), self.total, self.tally);
        }
        self.terminal.write(&text, self.live || self.is_slow);
    }
}
