//! Addresses within a report: `#run-ID?event=3&rule=NAME`. `assets/js/place.js` reads them.

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use runthrough_results::Location;

const RUN_PREFIX: &str = "run-";

/// A name for the run that is safe in a URL and as an element's id.
pub fn run_anchor(run_id: &str) -> String {
    let mut anchor = RUN_PREFIX.to_owned();
    for byte in run_id.bytes() {
        match byte {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'-' | b'_' | b'/' => anchor.push(char::from(byte)),
            _ => anchor += &format!(".{byte:02x}"),
        }
    }
    anchor
}

/// Undoes [`run_anchor`].
pub fn anchored_run(anchor: &str) -> Option<String> {
    let escaped = anchor.strip_prefix(RUN_PREFIX)?.replace('.', "%");
    Some(percent_decode_str(&escaped).decode_utf8().ok()?.into_owned())
}

/// What the filter calls a rule. Assertions have no names, so their lines tell them apart.
pub(crate) fn rule_name(check: &str, is_invariant: bool, at: Option<&Location>) -> String {
    match at {
        Some(at) if !is_invariant => format!("{check} at {}:{}", at.file, at.line),
        _ => check.to_owned(),
    }
}

/// The part of an address that keeps to the runs which broke a rule.
pub(crate) fn rule_filter(rule: &str, pack: Option<&str>) -> String {
    let pack = pack.map(|pack| format!("&pack={}", utf8_percent_encode(pack, NON_ALPHANUMERIC)));
    format!("rule={}{}", utf8_percent_encode(rule, NON_ALPHANUMERIC), pack.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_look_alike_get_different_anchors_that_lead_back_to_them() {
        assert_eq!([run_anchor("a b"), run_anchor("a.20b")], ["run-a.20b", "run-a.2e20b"]);
        assert_eq!(anchored_run(&run_anchor("p/50% é.?#/1")).as_deref(), Some("p/50% é.?#/1"));
    }
}
