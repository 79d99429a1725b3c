//! Reaching a provider from a company's network: its own certificates, and a SOCKS proxy.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

use super::*;

fn run_order_at(desk: &Desk, url: &str, variable: (&str, &str)) -> Finished {
    desk.project.run_with("run --scenario order", &[("FAKE_URL", url), ("FAKE_KEY", KEY), variable])
}

#[test]
fn a_certificate_is_trusted_only_once_ssl_cert_file_has_it() {
    let own = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivateKeyDer::Pkcs8(own.signing_key.serialize_der().into());
    #[allow(deprecated, reason = "the product uses ring too")]
    let builder = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = builder.with_single_cert(vec![own.cert.der().clone()], key);
    let config = Arc::new(config.unwrap());
    let with_tls = move |stream| Some(StreamOwned::new(ServerConnection::new(config.clone()).ok()?, stream));
    let desk = Desk { server: FakeProvider::behind(with_tls, clerk), ..Desk::new(clerk) };
    desk.configure("retries: 0");
    desk.project.write("company.pem", own.cert.pem());
    let url = desk.server.url.replace("http:", "https:");

    run_order_at(&desk, &url, ("SSL_CERT_FILE", "")).exits(3).says("certificate");
    run_order_at(&desk, &url, ("SSL_CERT_FILE", "missing.pem")).exits(3).says("cannot read SSL_CERT_FILE, missing.pem");
    assert_eq!(desk.asked(), 0);
    run_order_at(&desk, &url, ("SSL_CERT_FILE", "company.pem")).exits(0);
    assert_eq!(desk.asked(), 2);
}

/// Accepts a SOCKS 5 request for a host name, and gives that name.
fn accept_socks(stream: &mut TcpStream) -> std::io::Result<String> {
    fn take(stream: &mut TcpStream, count: u8) -> std::io::Result<Vec<u8>> {
        let mut bytes = vec![0; count.into()];
        stream.read_exact(&mut bytes).map(|()| bytes)
    }
    let methods = take(stream, 2)?[1];
    take(stream, methods)?;
    stream.write_all(&[5, 0])?;
    let name_length = take(stream, 5)?[4];
    let name = take(stream, name_length)?;
    let _port = take(stream, 2)?;
    stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])?;
    Ok(String::from_utf8_lossy(&name).into_owned())
}

#[test]
fn all_proxy_may_name_a_socks_proxy() {
    let hosts = Arc::new(Mutex::new(Vec::new()));
    let seen = hosts.clone();
    let as_proxy = move |mut stream| {
        let host = accept_socks(&mut stream).ok()?;
        seen.lock().unwrap().push(host);
        Some(stream)
    };
    let desk = Desk { server: FakeProvider::behind(as_proxy, clerk), ..Desk::new(clerk) };
    let proxy = desk.server.url.replace("http:", "socks5h:");

    // Names below `localhost` are loopback too, so nothing leaves the machine if the proxy is passed over.
    run_order_at(&desk, "http://models.localhost:9", ("ALL_PROXY", &proxy)).exits(0);
    assert_eq!(*hosts.lock().unwrap(), ["models.localhost"; 2]);
}
