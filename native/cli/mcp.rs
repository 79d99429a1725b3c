//! `runthrough mcp`.

use std::path::Path;
use std::sync::{Arc, Mutex, mpsc};

use clap::Args;
use runthrough_engine::analysis::summary::Conclusion;
use runthrough_engine::drivers::{AgentEvent, AgentReply, Job, Services, Texts, served_tools};
use runthrough_engine::lang::source::{Position, SourceFile, Span};
use runthrough_engine::session::Session;
use runthrough_engine::spec::{McpServer, McpTransport, Target};
use runthrough_engine::wire::mcp::read_result;

use super::CommandResult;
use super::args::SuiteArgs;
use super::terminal::Terminal;
use crate::agent::variables::inherited_mcp_url;
use crate::environment::Environment;
use crate::host::Machine;
use crate::mcp::client::Connection;
use crate::mcp::server::over_stdio;

const TIMEOUT_MS: u64 = 600_000;

#[derive(Args)]
#[command(after_help = "\
Example:
  runthrough mcp packs/support

Started by an agent under test, it serves that run's tools, and their calls join its trace.
Anywhere else it serves the pack's tools, with a store that lasts until it ends.")]
pub struct McpArgs {
    #[command(flatten)]
    suites: SuiteArgs,
}

pub fn mcp(args: &McpArgs, terminal: &Terminal) -> CommandResult {
    match inherited_mcp_url() {
        Some(url) => relay_to(url)?,
        None => serve_alone(args, terminal)?,
    }
    Ok(Conclusion::Passed)
}

fn relay_to(url: String) -> Result<(), String> {
    let span = Span::new(&SourceFile::new("", String::new()), Position::START);
    let server = McpServer {
        name: String::new(),
        span,
        transport: McpTransport::Http { url, headers: Vec::new() },
        store: None,
        namespace: None,
        reuse: false,
        timeout_ms: TIMEOUT_MS,
    };
    let environment = Environment::new(Path::new("."));
    let connection = Connection::open(&server, &Default::default(), &environment)
        .map_err(|reason| format!("the run's MCP server {reason}"))?;
    let connection = Arc::new(Mutex::new(connection));
    // The last owner closes the connection, which cannot be done from the server's own threads.
    let shared = connection.clone();
    over_stdio(Arc::new(move |event| {
        let mut connection = shared.lock().ok()?;
        Some(match event {
            AgentEvent::CallTool { name, arguments } => {
                AgentReply::Result(read_result(&connection.call(&name, &arguments, "", &environment).ok()?))
            }
            _ => AgentReply::Tools(connection.tools.clone()),
        })
    }))
}

fn serve_alone(args: &McpArgs, terminal: &Terminal) -> Result<(), super::Refusal> {
    let suites = args.suites.load(&mut terminal.explainer())?;
    let [loaded] = &suites[..] else {
        return Err("`mcp` serves one pack, and there are several; give the folder of one".to_owned().into());
    };
    let (machine, texts, job) = (Machine::default(), Texts::default(), Job::new(&loaded.suite.blank, Target::OwnModel));
    let mut host = machine.host_in(&loaded.root);
    let mut services = Services::new(&loaded.suite, &job, &texts, &mut host);
    let mut session = Session::new(job.setting(&loaded.suite), "session".to_owned());

    let (sender, events) = mpsc::channel();
    let ending = sender.clone();
    let server = std::thread::spawn(move || {
        let served = over_stdio(Arc::new(move |event| {
            let (reply_to, reply) = mpsc::channel();
            sender.send(Some((event, reply_to))).ok()?;
            reply.recv().ok()
        }));
        let _ = ending.send(None);
        served
    });
    while let Ok(Some((event, reply_to))) = events.recv() {
        let reply = match event {
            AgentEvent::CallTool { name, arguments } => {
                served_tools::call(&mut session, &mut services, &name, arguments).map(|(reply, _)| reply)
            }
            _ => Ok(served_tools::list(session.now().setting)),
        };
        let _ = reply_to
            .send(reply.unwrap_or_else(|stop| AgentReply::Result(Err(stop.detail.message.unwrap_or_default()))));
    }
    Ok(server.join().map_err(|_| "the MCP server stopped".to_owned())??)
}
