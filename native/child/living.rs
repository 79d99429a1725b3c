//! What must not outlive this process, however it ends: agents and servers with all that they started, and scratch folders.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

struct Living {
    groups: BTreeSet<u32>,
    folders: BTreeSet<PathBuf>,
    /// The input of the process that ends the groups if this one is killed outright.
    watchdog: Option<ChildStdin>,
}

static LIVING: Mutex<Living> = Mutex::new(Living { groups: BTreeSet::new(), folders: BTreeSet::new(), watchdog: None });

fn living() -> MutexGuard<'static, Living> {
    static HANDLER: Once = Once::new();
    const INTERRUPTED: i32 = 130;
    HANDLER.call_once(|| {
        // This fails only if a user's test binary has its own handler, which then decides how the process ends.
        let _ = ctrlc::try_set_handler(|| {
            // The lock is held to the end, so that no run starts another agent meanwhile.
            let living = living();
            living.groups.iter().copied().for_each(kill_group);
            living.folders.iter().for_each(|folder| drop(std::fs::remove_dir_all(folder)));
            std::process::exit(INTERRUPTED);
        });
    });
    LIVING.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Living {
    /// Its input closes however this process ends, and it then kills the groups of the last line that it read.
    fn tell_watchdog(&mut self) {
        const SCRIPT: &str =
            r#"while read -r line; do last=$line; done; for group in $last; do kill -s KILL -- "-$group"; done"#;
        if cfg!(unix) && self.watchdog.is_none() {
            let mut command = Command::new("/bin/sh");
            command
                .args(["-c", SCRIPT])
                .current_dir("/")
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            self.watchdog = in_own_group(&mut command).spawn().ok().and_then(|mut child| child.stdin.take());
        }
        let line: String = self.groups.iter().map(|group| format!("{group} ")).chain(["\n".to_owned()]).collect();
        // With no watchdog, a group is still ended in every other way.
        self.watchdog.iter_mut().for_each(|input| drop(input.write_all(line.as_bytes())));
    }
}

fn in_own_group(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command
}

/// Starts a process as the head of a group of its own.
pub fn spawn(command: &mut Command) -> std::io::Result<Child> {
    in_own_group(command);
    let mut living = living();
    let child = command.spawn()?;
    #[cfg(windows)]
    let child = in_own_job(child)?;
    living.groups.insert(child.id());
    living.tell_watchdog();
    Ok(child)
}

/// The group of a process that another one started.
#[cfg(target_os = "linux")]
pub struct Group(u32);

#[cfg(target_os = "linux")]
impl Group {
    pub fn adopt(head: u32) -> Self {
        let mut living = living();
        living.groups.insert(head);
        living.tell_watchdog();
        Self(head)
    }

    /// Returns the id of its head.
    pub fn kill(self) -> u32 {
        let mut living = living();
        living.groups.remove(&self.0);
        kill_group(self.0);
        living.tell_watchdog();
        self.0
    }
}

/// Each one's owner finds it ended, as after a crash.
#[cfg(feature = "cli")]
pub fn kill_all() {
    living().groups.iter().copied().for_each(kill_group);
}

/// Ends a process and all that it started. A second call does nothing.
pub fn end(child: &mut Child) {
    let mut living = living();
    if living.groups.remove(&child.id()) {
        kill_group(child.id());
        living.tell_watchdog();
        let _ = child.kill().and_then(|()| child.wait());
    }
}

#[cfg(unix)]
fn kill_group(head: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    // It fails if the group is already gone.
    let _ = Pid::from_raw(head as i32).map(|group| kill_process_group(group, Signal::KILL));
}

/// Windows ends all processes of a job when its handle closes, which it does however this process ends.
#[cfg(windows)]
static JOBS: Mutex<std::collections::BTreeMap<u32, win32job::Job>> = Mutex::new(std::collections::BTreeMap::new());

#[cfg(windows)]
fn in_own_job(mut child: Child) -> std::io::Result<Child> {
    let job = win32job::Job::create_with_limit_info(win32job::ExtendedLimitInfo::new().limit_kill_on_job_close());
    let handle = std::os::windows::io::AsRawHandle::as_raw_handle(&child) as isize;
    match job.and_then(|job| job.assign_process(handle).map(|()| job)) {
        Ok(job) => _ = JOBS.lock().unwrap_or_else(PoisonError::into_inner).insert(child.id(), job),
        // One that has ended already cannot join a job.
        Err(_) if child.try_wait()?.is_some() => {}
        Err(error) => return child.kill().and(Err(error.into())),
    }
    Ok(child)
}

#[cfg(windows)]
fn kill_group(head: u32) {
    JOBS.lock().unwrap_or_else(PoisonError::into_inner).remove(&head);
}

/// A folder of one run's own, with a name that is never the same twice.
#[derive(Debug)]
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Result<Self, String> {
        Self::within(None)
    }

    /// `None` is the system's folder for temporary files.
    pub fn within(parent: Option<&Path>) -> Result<Self, String> {
        let mut living = living();
        let folder = tempfile::Builder::new()
            .prefix("runthrough-")
            .rand_bytes(16)
            .tempdir_in(parent.map_or_else(std::env::temp_dir, Path::to_owned));
        let folder = folder.map_err(|error| format!("cannot make a scratch folder: {error}"))?;
        living.folders.insert(folder.path().to_owned());
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn is_empty(&self) -> bool {
        self.path().read_dir().is_ok_and(|mut entries| entries.next().is_none())
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        living().folders.remove(self.path());
    }
}
