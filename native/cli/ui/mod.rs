//! `runthrough ui`. `web/app/js/disk.ts` is the other end.

mod guard;
mod project;
mod running;
mod searching;
mod server;
mod site;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Mutex;

use clap::Args;
use runthrough_engine::analysis::summary::Conclusion;

use self::guard::Guard;
use self::project::Project;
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
    /// The port on 127.0.0.1 [default: a free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Only print the address
    #[arg(long)]
    no_open: bool,
    /// Serve the site in this folder, not the one in the binary
    #[arg(long, value_name = "DIR")]
    site: Option<PathBuf>,
    #[command(flatten)]
    caps: CapArgs,
}

pub fn ui(args: &UiArgs, terminal: &Terminal) -> CommandResult {
    let (site, project) = (Site::find(args.site.as_deref())?, Project::open(&args.path)?);
    let cannot_listen = |error| format!("cannot listen on 127.0.0.1: {error}");
    let listener = runtime()
        .block_on(tokio::net::TcpListener::bind(("127.0.0.1", args.port.unwrap_or(0))))
        .map_err(cannot_listen)?;
    let guard = Guard::new(listener.local_addr().map_err(cannot_listen)?.port())?;
    terminal.line(&format!(
        "Open {}\nWhoever has this address can edit the suite and run programs as you. Ctrl-C stops.",
        guard.address()
    ));
    if !args.no_open && std::io::stdout().is_terminal() {
        // With no browser, the printed address serves.
        let _ = open::that_detached(guard.address());
    }
    let server =
        Server { guard, site, project: Mutex::new(project), network: args.caps.network(), latest: Mutex::default() };
    runtime().block_on(server.listen(listener)).map_err(cannot_listen)?;
    Ok(Conclusion::Passed)
}
