//! Takes what must not be stored out of logs, before anything is made from them.

use runthrough_lang::pattern::Pattern;
use runthrough_results::{Role, json};
use runthrough_wire::log::{Entry, Log};
use runthrough_wire::parse_result;
use runthrough_wire::recording::{Masks, Redactions};
use serde_json::{Value, json};

pub fn hide(logs: &mut [(String, Log)], patterns: Vec<Pattern>) {
    if patterns.is_empty() {
        return;
    }
    let masks = Masks { redact: patterns, volatile: Vec::new() };
    for (name, log) in logs {
        // One value has one number throughout a conversation.
        let mut redactions = Redactions::default();
        let mut hidden = |value: Value| {
            let mut data = json!({"body": value});
            redactions.hide(&mut data, &masks);
            data["body"].take()
        };
        let as_text = |value: Value| value.as_str().map_or_else(|| json::compact(&value), str::to_owned);
        for Entry { message, arguments, .. } in &mut log.entries {
            *arguments = arguments.take().map(|told| hidden(Value::clone(&told)).into());
            let said =
                if message.role == Role::Tool { parse_result(&message.text) } else { message.text.as_str().into() };
            message.text = as_text(hidden(said));
            for call in &mut message.calls {
                call.arguments = hidden(Value::clone(&call.arguments)).into();
            }
        }
        log.tools.iter_mut().for_each(|tool| tool.parameters = hidden(tool.parameters.take()));
        let descriptions = log.tools.iter_mut().flat_map(|tool| &mut tool.description);
        for text in descriptions.chain(&mut log.system).chain([name]) {
            *text = as_text(hidden(text.as_str().into()));
        }
    }
}
