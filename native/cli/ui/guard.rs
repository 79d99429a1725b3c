//! Lets in only the page that was opened at the printed address. Any site in the same browser can send a request to
//! loopback, and so can any user of the machine.

use axum::http::header::{HOST, HeaderValue, ORIGIN};
use axum::http::request::Parts;
use subtle::ConstantTimeEq;

pub struct Guard {
    port: u16,
    secret: String,
}

impl Guard {
    pub fn new(port: u16) -> Result<Self, String> {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).map_err(|error| format!("cannot make a secret: {error}"))?;
        Ok(Self { port, secret: format!("{:032x}", u128::from_le_bytes(bytes)) })
    }

    /// The secret is in the path, as a cookie would also go to every other port of this host.
    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.secret)
    }

    /// The path after the secret, or why the request is refused.
    pub fn admit<'r>(&self, request: &'r Parts) -> Result<&'r str, &'static str> {
        let hosts = ["127.0.0.1", "localhost"].map(|name| format!("{name}:{}", self.port));
        let host = hosts.iter().find(|host| request.headers.get(HOST).is_some_and(|given| given == *host));
        let origin = format!("http://{}", host.ok_or("this request is for another host")?);
        if request.headers.get_all(ORIGIN).iter().any(|given: &HeaderValue| *given != origin) {
            return Err("this request comes from another site");
        }
        match request.uri.path().trim_start_matches('/').split_once('/') {
            Some((secret, path)) if secret.as_bytes().ct_eq(self.secret.as_bytes()).into() => Ok(path),
            _ => Err("open the whole address that `runthrough ui` printed"),
        }
    }
}
