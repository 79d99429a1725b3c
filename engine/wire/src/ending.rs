//! Why a model stopped. A reply that it did not finish would pass any negative check, so it is an error.

use serde_json::Value;

const NORMAL: &str =
    "stop end_turn stop_sequence tool_calls tool_use function_call eos eos_token end complete completed";
const CUT_OFF: &str = "length max_tokens max_output_tokens model_length model_context_window_exceeded token_limit";
const FILTERED: &str = "content_filter content_filtered safety image_safety recitation blocklist prohibited_content spii \
    guardrail_intervened sensitive";
const BROKEN: &str = "error abort aborted cancelled timeout incomplete pause_turn network_error insufficient_system_resource \
    malformed_function_call unexpected_tool_call malformed_tool_use schema_enforcement_failed failed missing_thought_signature too_many_tool_calls";

pub const REFUSED: &str = "is a refusal by the model";

/// `reason` is an API's `finish_reason` or `stop_reason`. The error follows the words "its answer".
pub fn expect_finished(reason: &Value, is_empty: bool) -> Result<(), String> {
    let written = reason.as_str().unwrap_or_default();
    let is_among =
        |reasons: &str| reasons.split(' ').any(|known| known.eq_ignore_ascii_case(&written.replace('-', "_")));
    Err(match written {
        _ if is_among(CUT_OFF) => "was cut off, as the model ran out of tokens; raise `max_tokens`".to_owned(),
        _ if is_among(FILTERED) => format!("was stopped by the provider's filter (`{written}`)"),
        _ if is_among("refusal") => REFUSED.to_owned(),
        _ if is_among(BROKEN) => format!("was not finished (`{written}`)"),
        _ if is_empty && is_among("tool_calls tool_use function_call") => {
            format!("is empty, though it ended with `{written}`")
        }
        _ if !is_empty || is_among(NORMAL) => return Ok(()),
        "" => "is empty, and does not say why".to_owned(),
        _ => format!("is empty, and ended with `{written}`"),
    })
}
