//! Keeps an agent's process from the vendors while its model is served, even if its client ignores the address that it
//! was given. Node gets a script to load first. All else gets a proxy for HTTPS, which lets other hosts through.

use std::process::Command;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use regex::Regex;
use reqwest::Url;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use super::{Signal, variables};
use crate::child::Scratch;
use crate::runtime::runtime;

const LONGEST_HEAD: u64 = 16 << 10;

pub struct Fence {
    proxy: JoinHandle<()>,
    _script: Scratch,
}

struct Proxy {
    vendors: Regex,
    /// The address of the proxy that the agent would have used.
    earlier: Option<String>,
    signals: SyncSender<Signal>,
}

impl Fence {
    pub fn around(command: &mut Command, model_url: &str, signals: SyncSender<Signal>) -> Result<Self, String> {
        let vendors = Regex::new(&format!("(?i)^(?:{})$", variable(command, variables::VENDORS).unwrap_or_default()))
            .map_err(|_| format!("{} is no regular expression", variables::VENDORS))?;
        let cannot = |error: std::io::Error| format!("cannot keep it from the vendors: {error}");

        let folder = Scratch::new()?;
        let script = folder.path().join("fence.cjs");
        std::fs::write(&script, include_str!("fence.cjs")).map_err(cannot)?;
        let (path, options) = (script.to_string_lossy().replace('\\', "/"), variable(command, "NODE_OPTIONS"));
        command.env("NODE_OPTIONS", format!("--require \"{path}\" {}", options.unwrap_or_default()));
        command.env("RUNTHROUGH_MODEL_URL", model_url);

        let listener = runtime().block_on(TcpListener::bind("127.0.0.1:0")).map_err(cannot)?;
        let written =
            ["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"].iter().find_map(|name| variable(command, name));
        let earlier = written.as_deref().and_then(|url| Url::parse(url).ok()).filter(|url| url.scheme() == "http");
        // One that speaks SOCKS or TLS cannot be gone through, and is left as it is.
        if written.is_none() || earlier.is_some() {
            // The client sends the earlier proxy's password as it did before.
            let login =
                earlier.as_ref().and_then(|url| url.authority().rsplit_once('@')).map(|(login, _)| format!("{login}@"));
            let own = format!("http://{}{}", login.unwrap_or_default(), listener.local_addr().map_err(cannot)?);
            command.envs(["HTTPS_PROXY", "https_proxy", "RUNTHROUGH_PROXY"].map(|name| (name, &own)));
            command.env("RUNTHROUGH_EARLIER_PROXY", written.unwrap_or_default());
        }
        let earlier = earlier.and_then(|url| Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?)));
        let proxy = Arc::new(Proxy { vendors, earlier, signals });
        let proxy = runtime().spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(proxy.clone().serve(client));
            }
        });
        Ok(Self { proxy, _script: folder })
    }
}

impl Drop for Fence {
    fn drop(&mut self) {
        self.proxy.abort();
    }
}

/// As the process will find it.
fn variable(command: &Command, name: &str) -> Option<String> {
    let given = command.get_envs().find(|(own, _)| *own == name).and_then(|(_, value)| value);
    given.map(Into::into).or_else(|| std::env::var_os(name))?.into_string().ok().filter(|value| !value.is_empty())
}

impl Proxy {
    async fn serve(self: Arc<Self>, client: TcpStream) -> std::io::Result<()> {
        let (mut client, mut head) = (BufReader::new(client), String::new());
        let mut start = (&mut client).take(LONGEST_HEAD);
        while start.read_line(&mut head).await? > "\r\n".len() {}
        let Some((target, _)) = head.strip_prefix("CONNECT ").and_then(|rest| rest.split_once(' ')) else {
            return client.write_all(b"HTTP/1.1 501 Not Implemented\r\n\r\n").await;
        };
        let host = target.rsplit_once(':').map_or(target, |(host, _)| host);
        if self.vendors.is_match(host) {
            let fault = format!(
                "tried to reach {host}, though its model is served; give its client the address in `RUNTHROUGH_MODEL_URL`"
            );
            let _ = tokio::task::spawn_blocking(move || self.signals.send(Signal::Fault(fault)).is_ok()).await;
            return client.write_all(b"HTTP/1.1 403 Forbidden\r\n\r\n").await;
        }
        let Ok(mut server) = TcpStream::connect(self.earlier.as_deref().unwrap_or(target)).await else {
            return client.write_all(b"HTTP/1.1 502 Bad Gateway\r\n\r\n").await;
        };
        match self.earlier {
            Some(_) => server.write_all(head.as_bytes()).await?,
            None => client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?,
        }
        tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
    }
}
