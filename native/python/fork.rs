//! One run's fork of the process that has imported the agent. It is that one's child, so that one tells how it ended.

use std::fs::File;
use std::io::Write;
use std::net::TcpListener;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixListener;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::{Arc, MutexGuard};
use std::time::Duration;

use serde_json::{Value, json};

use super::Sandbox;
use super::launch::text;
use super::server::{Server, describe, lock};
use crate::child::{Group, Log, Scratch};
use crate::environment::Environment;

/// A fork is sent a line only when it waits for one, so this is for one that has frozen.
const LONGEST_WRITE: Option<Duration> = Some(Duration::from_secs(10));

pub struct Fork {
    server: Arc<Server>,
    input: File,
    log: Log,
    /// `None` once it has been ended.
    group: Option<Group>,
    status: Option<ExitStatus>,
}

/// Where a fork connects.
enum Door<'a> {
    File { listener: UnixListener, _folder: Scratch },
    Port(MutexGuard<'a, TcpListener>),
}

impl Door<'_> {
    fn accept(&self) -> std::io::Result<OwnedFd> {
        match self {
            Self::File { listener, .. } => {
                let (stream, _) = listener.accept()?;
                stream.set_write_timeout(LONGEST_WRITE).map(|()| stream.into())
            }
            Self::Port(listener) => {
                let (stream, _) = listener.accept()?;
                stream.set_write_timeout(LONGEST_WRITE)?;
                stream.set_nodelay(true).map(|()| stream.into())
            }
        }
    }
}

impl Fork {
    /// Returns the stream of its answers too.
    pub fn start(server: Arc<Server>, mut place: Value, sandbox: Option<&Sandbox>) -> Result<(Self, File), String> {
        let cannot_listen = |error| format!("cannot listen for its fork: {error}");
        let door = match sandbox {
            // It is held until both streams are accepted, so that they are this fork's.
            Some(sandbox) => {
                place["socket"] = json!(["127.0.0.1", sandbox.port]);
                Door::Port(lock(&sandbox.door))
            }
            None => {
                let folder = Scratch::new()?;
                let path = folder.path().join("fork");
                place["socket"] = text(&path).into();
                Door::File { listener: UnixListener::bind(&path).map_err(cannot_listen)?, _folder: folder }
            }
        };
        let answer: Value = server.ask(&json!({"fork": place})).map_err(describe)?;
        let id = answer["fork"].as_u64().and_then(|id| u32::try_from(id).ok()).ok_or("its fork has no id")?;
        let group = Some(Group::adopt(id));
        // Both were connected before the answer was sent.
        let accept = || door.accept().map(File::from).map_err(cannot_listen);
        let (answers, log) = (accept()?, Log::keep(accept()?));
        let input = answers.try_clone().map_err(cannot_listen)?;
        Ok((Self { server, input, log, group, status: None }, answers))
    }

    pub fn send(&mut self, line: &Value) {
        // If the fork is gone, its closed output says so.
        let _ = self.input.write_all(format!("{line}\n").as_bytes());
    }

    /// Ends it and all that it started. A second call only repeats the status.
    pub fn end(&mut self) -> Option<ExitStatus> {
        if let Some(group) = self.group.take() {
            // Its id stays taken until it is reaped, so the kill can reach no other process.
            let answer = self.server.ask::<Value>(&json!({"reap": group.kill()})).unwrap_or_default();
            self.status = answer["status"].as_i64().map(|raw| ExitStatus::from_raw(raw as i32));
        }
        self.status
    }

    pub fn stop_and_read_log(&mut self, environment: &Environment) -> String {
        self.end();
        self.log.read_to_end(environment)
    }
}

impl Drop for Fork {
    fn drop(&mut self) {
        self.end();
    }
}
