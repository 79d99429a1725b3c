//! When to try a request again. The rules are those of the vendors' own clients.

use std::time::{Duration, SystemTime};

use runthrough_engine::wire::{is_transient, retry_delay};
use serde_json::Value;

use super::client::Response;

const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// Half a second, doubling up to eight, less up to a quarter, so that parallel runs do not all come back at once.
pub fn backoff(earlier_attempts: u32) -> Duration {
    Duration::from_millis(500 << earlier_attempts.min(4)).mul_f64(1.0 - fastrand::f64() / 4.0)
}

/// How long to wait, or else what to add to the error.
pub fn after_response(response: &Response, answer: &Value, earlier_attempts: u32) -> Result<Duration, String> {
    let is_worth_it = match response.header("x-should-retry") {
        Some("true") => true,
        Some("false") => false,
        _ => is_transient(response.status),
    };
    match asked_wait(response).or_else(|| retry_delay(answer)).filter(|wait| !wait.is_zero()) {
        _ if !is_worth_it => Err(String::new()),
        Some(wait) if wait > LONGEST_WAIT => {
            Err(format!(" (it asks for a wait of {} s, which is too long)", wait.as_secs()))
        }
        asked => Ok(asked.unwrap_or_else(|| backoff(earlier_attempts))),
    }
}

fn asked_wait(response: &Response) -> Option<Duration> {
    let number =
        |name, unit: f64| Duration::try_from_secs_f64(response.header(name)?.trim().parse::<f64>().ok()? * unit).ok();
    number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(|| {
        let time = httpdate::parse_http_date(response.header("retry-after")?).ok()?;
        Some(time.duration_since(SystemTime::now()).unwrap_or_default())
    })
}
