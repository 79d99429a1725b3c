//! `runthrough ui`. `web/app/js/disk.ts` is the other end.

mod guard;
mod project;
mod running;
mod saving;
mod searching;
mod server;
mod site;
mod updates;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use clap::Args;
use runthrough_engine::analysis::summary::Conclusion;
use runthrough_results::Gates;

use self::guard::Guard;
use self::project::Project;
use self::running::Runs;
use self::server::Server;
use self::site::Site;
use super::CommandResult;
use super::args::CapArgs;
use super::terminal::Terminal;
use crate::runtime::runtime;

#[derive(Args)]
#[command(after_help = "Example:\n  runthrough ui packs/support")]
pub struct UiArgs {
    /// A pack, an Arena config, or a folder to search
    #[arg(default_value = ".")]
    path: PathBuf,
    /// The port on 127.0.0.1 [default: the same each time for one folder, if it is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address
    #[arg(long)]
    no_open: bool,
    /// Serve the site in this folder, not the one in the binary
    #[arg(long, value_name = "DIR")]
    site: Option<PathBuf>,
    /// Make warnings errors
    #[arg(long, env = "RUNTHROUGH_DENY_WARNINGS", value_parser = clap::builder::FalseyValueParser::new())]
    deny_warnings: bool,
    /// Fail if a run or a judge check is skipped
    #[arg(long, env = "RUNTHROUGH_DENY_SKIPS", value_parser = clap::builder::FalseyValueParser::new())]
    deny_skips: bool,
    #[command(flatten)]
    caps: CapArgs,
}

pub fn ui(args: &UiArgs, terminal: &Terminal) -> CommandResult {
    let (site, project) = (Site::find(args.site.as_deref())?, Project::open(&args.path)?);
    let cannot_listen = |error| format!("cannot listen on 127.0.0.1: {error}");
    let bind = |port: u16| runtime().block_on(tokio::net::TcpListener::bind(("127.0.0.1", port)));
    let listener = args.port.map_or_else(|| bind(usual_port(&project)).or_else(|_| bind(0)), bind);
    let listener = listener.map_err(cannot_listen)?;
    let guard = Guard::new(listener.local_addr().map_err(cannot_listen)?.port())?;
    terminal.line(&format!(
        "Open {}\nWhoever has this address can edit the suite and run programs as you. Ctrl-C stops.",
        guard.address()
    ));
    if !args.no_open && std::io::stdout().is_terminal() {
        // With no browser, the printed address serves.
        let _ = open::that_detached(guard.address());
    }
    let gates = Gates { deny_warnings: args.deny_warnings, deny_skips: args.deny_skips, min_coverage: None };
    let server = Server { guard, site, project: Mutex::new(project), runs: Runs::new(gates, args.caps.network()) };
    runtime().block_on(server.listen(listener)).map_err(cannot_listen)?;
    Ok(Conclusion::Passed)
}

/// A browser keeps unsaved edits under the port, so a restart must come back to it. Systems lend only higher ones.
fn usual_port(project: &Project) -> u16 {
    20_000 + (project.id % 10_000) as u16
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
