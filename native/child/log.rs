//! What a process writes to its standard error.

use std::collections::VecDeque;
use std::io::Read;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, MutexGuard};

use super::GRACE;
use crate::environment::Environment;

/// Of a longer log the end is kept, as a traceback is there.
const KEPT_BYTES: usize = 256 << 10;

pub struct Log {
    kept: Arc<Mutex<Kept>>,
    closed: Receiver<()>,
}

#[derive(Default)]
struct Kept {
    bytes: VecDeque<u8>,
    is_cut: bool,
}

fn lock(kept: &Mutex<Kept>) -> MutexGuard<'_, Kept> {
    kept.lock().expect("nothing panics while it is held")
}

impl Log {
    pub fn keep(mut errors: impl Read + Send + 'static) -> Self {
        let (kept, (closing, closed)) = (Arc::<Mutex<Kept>>::default(), mpsc::channel());
        let filled = kept.clone();
        std::thread::spawn(move || {
            let mut chunk = [0; 8192];
            while let Ok(length @ 1..) = errors.read(&mut chunk) {
                let mut kept = lock(&filled);
                kept.bytes.extend(&chunk[..length]);
                let excess = kept.bytes.len().saturating_sub(KEPT_BYTES);
                kept.bytes.drain(..excess);
                kept.is_cut |= excess > 0;
            }
            closing.send(())
        });
        Self { kept, closed }
    }

    pub fn forget(&self) {
        *lock(&self.kept) = Kept::default();
    }

    /// For a process that has ended.
    pub fn read_to_end(&self, environment: &Environment) -> String {
        let _ = self.closed.recv_timeout(GRACE);
        let mut kept = lock(&self.kept);
        let text = environment.scrub(&String::from_utf8_lossy(kept.bytes.make_contiguous()));
        if !kept.is_cut {
            return text.trim_end().to_owned();
        }
        // The cut may have gone through a secret, whose second half no mask knows.
        let safe_from = text.ceil_char_boundary(environment.longest_secret_in_text().min(text.len()));
        format!(
            "(the start is left out, as the log is over {} KiB)\n…{}",
            KEPT_BYTES >> 10,
            text[safe_from..].trim_end()
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECRET: &str = "QXZJ-0123456789-WVKY";

    fn read(written: String) -> String {
        let environment = Environment::new("no-such-folder".as_ref());
        environment.keep_secret(SECRET);
        Log::keep(std::io::Cursor::new(written)).read_to_end(&environment)
    }

    #[test]
    fn a_long_traceback_is_kept_whole_and_masked() {
        let frames = "  File \"agent.py\", line 7, in answer\n".repeat(2_000);
        assert_eq!(
            read(format!("Traceback\n{frames}KeyError: {SECRET}\n")),
            format!("Traceback\n{frames}KeyError: [secret]")
        );
    }

    #[test]
    fn a_cut_through_a_secret_leaves_no_part_of_it() {
        for left in 1..SECRET.len() {
            let log = read(format!("{SECRET}{}end", ".".repeat(KEPT_BYTES - left - "end".len())));
            assert!(log.starts_with("(the start is left out") && log.ends_with("...end"));
            assert!(!log.contains('Y'), "{left} bytes of it were left");
        }
    }
}
