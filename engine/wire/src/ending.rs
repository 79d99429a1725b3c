//! Why a model stopped. A reply that it did not finish would pass any negative check, so any ending but a known normal
//! one is an error.

use serde_json::Value;

const AT_THE_END: &str = "stop stopped end_turn stop_sequence eos eos_token end complete completed finished";
const FOR_A_CALL: &str = "tool_calls tool_call tool_use function_call requires_action";
const CUT_OFF: &str = "length max_tokens max_output_tokens model_length model_context_window_exceeded token_limit";
const FILTERED: &str = "content_filter content_filtered safety image_safety recitation blocklist prohibited_content spii \
    guardrail_intervened sensitive";
const UNFINISHED_STATUSES: &str = "error abort aborted cancelled timeout incomplete failed in_progress queued";

pub const REFUSED: &str = "is a refusal by the model";

/// `reason` is an API's `finish_reason` or `stop_reason`. The error follows the words "its answer".
pub fn expect_finished(reason: &Value, is_empty: bool) -> Result<(), String> {
    let written = reason
        .as_str()
        .map_or_else(|| if reason.is_null() { String::new() } else { reason.to_string() }, str::to_owned);
    Err(match written.as_str() {
        "" if is_empty => "is empty, and does not say why".to_owned(),
        "" => return Ok(()),
        _ if is_among(AT_THE_END, &written) => return Ok(()),
        _ if is_among(FOR_A_CALL, &written) && is_empty => format!("is empty, though it ended with `{written}`"),
        _ if is_among(FOR_A_CALL, &written) => return Ok(()),
        _ if is_among(CUT_OFF, &written) => {
            "was cut off, as the model ran out of tokens; raise `max_tokens`".to_owned()
        }
        _ if is_among(FILTERED, &written) => format!("was stopped by the provider's filter (`{written}`)"),
        _ if is_among("refusal", &written) => REFUSED.to_owned(),
        _ => format!("was not finished (`{written}`)"),
    })
}

/// Whether a logged message's `status` is an ending. It may as well be the application's own, such as `sent`.
pub fn is_ending(status: &Value) -> bool {
    let lists = [AT_THE_END, CUT_OFF, FILTERED, UNFINISHED_STATUSES];
    status.as_str().is_some_and(|status| lists.iter().any(|list| is_among(list, status)))
}

/// Python prints an enum as `FinishReason.STOP`, and LangChain joins a stream's chunks into `stopstop`.
fn is_among(reasons: &str, written: &str) -> bool {
    let word = written.rsplit('.').next().unwrap_or(written).replace('-', "_").to_ascii_lowercase();
    !word.is_empty() && reasons.split(' ').any(|known| word.split(known).all(str::is_empty))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_a_known_normal_ending_is_finished() {
        for normal in [json!("STOP"), json!("tool-calls"), json!("FinishReason.STOP"), json!("stopstop"), json!(null)] {
            assert_eq!(expect_finished(&normal, false), Ok(()), "{normal}");
        }
        for other in [json!("CONTINUATION"), json!("server_timeout"), json!("queued"), json!("stop_now"), json!(2)] {
            assert!(expect_finished(&other, false).unwrap_err().starts_with("was not finished"), "{other}");
        }
    }
}
