//! The process of an agent or of an MCP server.

mod idle;
mod living;
mod log;

use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

pub use idle::Idle;
#[cfg(target_os = "linux")]
pub use living::Group;
pub use living::Scratch;
#[cfg(feature = "cli")]
pub use living::kill_all;
pub use log::Log;

use crate::environment::{Environment, sounds_secret};

/// How long a process gets to end by itself once its input or output has closed.
pub const GRACE: Duration = Duration::from_millis(500);

/// `own` are Runthrough's variables, which the pack's may use and replace.
pub fn command(
    words: &[String],
    variables: &[(String, String)],
    own: &[(&str, String)],
    environment: &Environment,
) -> Result<Command, String> {
    environment.keep_all_secrets();
    let own: Vec<(&str, &str)> = own.iter().map(|(name, value)| (*name, value.as_str())).collect();
    let words = words.iter().map(|word| environment.expand(word, &own, false)).collect::<Result<Vec<_>, _>>()?;
    let (program, arguments) = words.split_first().ok_or("its command is empty")?;
    let folder = std::path::absolute(&environment.folder).map_err(|error| error.to_string())?;
    let mut command = Command::new(if program.contains(['/', '\\']) { folder.join(program) } else { on_path(program) });
    let direct =
        [std::env::var("NO_PROXY").or_else(|_| std::env::var("no_proxy")).unwrap_or_default().as_str(), "127.0.0.1"]
            .join(",");
    command.args(arguments).current_dir(folder).envs(own.iter().copied());
    // A Python agent that forgets to flush would look hung, and on Windows its pipes are not UTF-8. A proxy would swallow
    // calls to the endpoint.
    command
        .envs([("PYTHONUNBUFFERED", "1"), ("PYTHONIOENCODING", "utf-8")])
        .envs(["NO_PROXY", "no_proxy"].map(|name| (name, direct.trim_start_matches(','))));
    for (name, value) in variables {
        let value = environment.expand(value, &own, sounds_secret(name))?;
        environment.keep_variable(name, &value);
        command.env(name, value);
    }
    Ok(command)
}

/// Windows itself looks only for an `.exe`, and `npx` is `npx.cmd`.
fn on_path(program: &str) -> std::path::PathBuf {
    #[cfg(windows)]
    if let Ok(found) = which::which(program) {
        return found;
    }
    program.into()
}

pub struct Process {
    child: Child,
    log: Log,
}

impl Process {
    /// Returns its input and output too. A thread keeps its standard error.
    pub fn start(command: Command) -> Result<(Self, ChildStdin, ChildStdout), String> {
        let (mut process, output) = Self::start_reading(command, Stdio::piped())?;
        let input = process.child.stdin.take().ok_or("it has no pipes")?;
        Ok((process, input, output))
    }

    pub fn start_reading(mut command: Command, input: Stdio) -> Result<(Self, ChildStdout), String> {
        command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = living::spawn(&mut command)
            .map_err(|error| format!("cannot run `{}`: {error}", command.get_program().display()))?;
        let (output, errors) = child.stdout.take().zip(child.stderr.take()).ok_or("it has no pipes")?;
        Ok((Self { child, log: Log::keep(errors) }, output))
    }

    fn wait(&mut self, most: Duration) -> Option<ExitStatus> {
        let deadline = Instant::now() + most;
        loop {
            match self.child.try_wait() {
                Ok(None) if Instant::now() < deadline => std::thread::sleep(Duration::from_millis(2)),
                status => return status.ok().flatten(),
            }
        }
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// What one session logged must not be shown for another.
    pub fn forget_log(&self) {
        self.log.forget();
    }

    /// For one whose input is closed. It is ended if it does not end by itself.
    pub fn finish(&mut self) -> Option<ExitStatus> {
        let status = self.wait(GRACE);
        living::end(&mut self.child);
        status
    }

    pub fn describe_end(&mut self) -> String {
        describe_end(self.wait(GRACE))
    }

    /// The error is the last line that it logged.
    pub fn succeeds_within(mut self, most: Duration, environment: &Environment) -> Result<(), String> {
        match self.wait(most) {
            Some(status) if status.success() => Ok(()),
            Some(status) => Err(self
                .stop_and_read_log(environment)
                .lines()
                .last()
                .map_or_else(|| format!("its `requires` command failed ({status})"), str::to_owned)),
            None => Err("its `requires` command did not end".to_owned()),
        }
    }

    /// Without the environment's secrets.
    pub fn stop_and_read_log(&mut self, environment: &Environment) -> String {
        living::end(&mut self.child);
        self.log.read_to_end(environment)
    }
}

/// For a process whose output closed too soon.
pub fn describe_end(status: Option<ExitStatus>) -> String {
    status.map_or_else(
        || "closed its output before it answered".to_owned(),
        |status| format!("ended before it answered ({status})"),
    )
}

impl Drop for Process {
    fn drop(&mut self) {
        self.finish();
    }
}
