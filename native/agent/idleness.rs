//! Tells from a process's pipes whether it has read all its input, and whether we have read all its output.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::process::ChildStdout;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};

pub struct Idleness {
    /// The process's own end. Nothing is read from it here.
    input: PipeReader,
    output: PipeReader,
    progress: Arc<Progress>,
}

#[derive(Default)]
struct Progress {
    written: AtomicU64,
    /// The reader has dealt with all that it has read.
    awaits_output: AtomicBool,
}

pub struct Input(PipeWriter, Arc<Progress>);

pub struct Output(PipeReader, Arc<Progress>);

impl Idleness {
    /// The pipes must be used through the ends that this returns.
    pub fn watch(theirs: PipeReader, ours: PipeWriter, output: ChildStdout) -> io::Result<(Self, Input, Output)> {
        let (output, progress) = (PipeReader::from(system::Owned::from(output)), Arc::<Progress>::default());
        let ends = (Input(ours, progress.clone()), Output(output.try_clone()?, progress.clone()));
        Ok((Self { input: theirs, output, progress }, ends.0, ends.1))
    }

    /// `sent` counts the bytes that were handed to the writer. The order follows a byte's way, so that none is missed.
    pub fn has_caught_up(&self, sent: u64) -> bool {
        self.progress.written.load(SeqCst) == sent
            && system::is_empty(&self.input)
            && system::is_empty(&self.output)
            && self.progress.awaits_output.load(SeqCst)
    }
}

impl Write for Input {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.0.write(bytes)?;
        self.1.written.fetch_add(length as u64, SeqCst);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Output {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.1.awaits_output.store(true, SeqCst);
        system::wait_for_bytes(&self.0, || self.1.awaits_output.store(false, SeqCst))?;
        self.0.read(bytes)
    }
}

#[cfg(unix)]
mod system {
    use std::io::{self, PipeReader};
    pub use std::os::fd::OwnedFd as Owned;

    use rustix::event::{PollFd, PollFlags, poll};

    pub fn is_empty(pipe: &PipeReader) -> bool {
        rustix::io::ioctl_fionread(pipe) == Ok(0)
    }

    pub fn wait_for_bytes(pipe: &PipeReader, then: impl FnOnce()) -> io::Result<()> {
        poll(&mut [PollFd::new(pipe, PollFlags::IN)], None)?;
        then();
        Ok(())
    }
}

/// A pipe cannot be looked into here, so an answer too many shows only when the process is dismissed.
#[cfg(windows)]
mod system {
    use std::io::{self, PipeReader};
    pub use std::os::windows::io::OwnedHandle as Owned;

    pub fn is_empty(_: &PipeReader) -> bool {
        true
    }

    pub fn wait_for_bytes(_: &PipeReader, _: impl FnOnce()) -> io::Result<()> {
        Ok(())
    }
}
