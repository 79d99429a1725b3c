//! Brings a recording that has no `revision` up to date as it is read. Nothing after this knows of older recordings.

use serde_json::{Value, json};

use super::{Channel, Exchange};
use crate::gemini::content::response_text;
use crate::parts::{items, parse_result};

pub const REVISION: u32 = 1;

/// Such a recording of an outside agent may lack these.
const OF_AN_AGENT: [&str; 4] = ["/api", "/signed_blocks", "/other_parts", "/speakers"];
/// On Chat Completions it may also lack the agent's `max_completion_tokens`, if the provider spoke another API.
const ON_CHAT_COMPLETIONS: [&str; 4] = ["/signed_blocks", "/other_parts", "/speakers", "/parameters/max_tokens"];
/// Its judges and personas may have a temperature that the suite did not set.
const OF_A_HELPER: [&str; 1] = ["/parameters/temperature"];
const NO_TEXT: &str = "(no text; see the tool calls in the last turn)";

pub fn from_no_revision(exchanges: &mut Vec<Exchange>) {
    let called = called_tools(exchanges);
    for exchange in exchanges.iter_mut() {
        if exchange.channel == Channel::Mcp {
            keep_as_lines(&mut exchange.reply);
        }
        if exchange.request["api"] == "gemini" {
            unwrap_results(&mut exchange.request, &called);
        }
        let lacks_a_limit =
            exchange.request["api"] == "openai" && exchange.request["parameters"]["max_tokens"].is_null();
        exchange.optional = match exchange.channel {
            Channel::Agent if lacks_a_limit => &ON_CHAT_COMPLETIONS,
            Channel::Agent => &OF_AN_AGENT,
            Channel::Judge | Channel::Persona => &OF_A_HELPER,
            Channel::Http | Channel::Embeddings | Channel::Mcp => &[],
        };
    }
    // A judge's exchanges stand alone and need not all be asked for, so one can be there in both forms.
    let of_judges = exchanges.iter().filter(|exchange| exchange.channel == Channel::Judge);
    let narrowed: Vec<_> = of_judges.filter_map(about_the_last_turn).collect();
    exchanges.extend(narrowed);
}

/// Each call's id, with its tool.
fn called_tools(exchanges: &[Exchange]) -> Vec<(Value, Value)> {
    let messages = exchanges.iter().flat_map(|exchange| items(&exchange.request["messages"]).chain([&exchange.reply]));
    messages
        .flat_map(|message| items(&message["calls"]))
        .map(|call| (call["id"].clone(), call["name"].clone()))
        .collect()
}

/// A result was kept as the Vercel AI SDK wraps it for Gemini.
fn unwrap_results(request: &mut Value, called: &[(Value, Value)]) {
    for message in request.get_mut("messages").and_then(Value::as_array_mut).into_iter().flatten() {
        let response = parse_result(message["text"].as_str().unwrap_or_default());
        if message["role"] == "tool" && called.contains(&(message["call_id"].clone(), response["name"].clone())) {
            message["text"] = response_text(&json!({"name": response["name"], "response": response})).into();
        }
    }
}

/// A result of several texts was told to the model as their lines, and not as a list.
fn keep_as_lines(result: &mut Value) {
    if let Some(fields) = result.as_object_mut().filter(|fields| !fields.contains_key("structuredContent"))
        && fields.get("content").is_some_and(|parts| parts.get(1).is_some())
    {
        fields.insert(crate::mcp::IS_NO_LIST.to_owned(), true.into());
    }
}

/// A check on the answer to a question may have shown its judge the replies of all turns. It now shows the last
/// question, and the replies to that.
fn about_the_last_turn(exchange: &Exchange) -> Option<Exchange> {
    let material = exchange.request["messages"][0]["text"].as_str()?;
    let (before, judged) = material.rsplit_once("\n# to_judge\n")?;
    let judged: String = serde_json::from_str(judged).ok()?;
    let lines: Vec<_> = before.split_once("\n# store\n")?.0.lines().collect();
    let mut asked = lines.iter().enumerate().filter_map(|(index, line)| Some((index, line.strip_prefix("user: ")?)));
    let ((last_turn, question), _) = (asked.next_back()?, asked.next_back()?);

    let said = lines[last_turn..].iter().filter_map(|line| serde_json::from_str(line.strip_prefix("agent: ")?).ok());
    let said: Vec<String> = said.collect();
    // The check may have looked at the last reply alone.
    let answer = (0..said.len()).map(|first| said[first..].join("\n\n")).find(|answer| judged.ends_with(answer));
    let question =
        if before.contains("\n# question\n") { String::new() } else { format!("\n# question\n{question}\n") };
    let answer = Value::from(answer.as_deref().unwrap_or(NO_TEXT));

    let mut narrowed = exchange.clone();
    narrowed.request["messages"][0]["text"] = format!("{before}{question}\n# to_judge\n{answer}\n").into();
    (narrowed != *exchange).then_some(narrowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn migrated(with: &str, request: Value, reply: Value) -> Exchange {
        let mut exchanges =
            vec![serde_json::from_value(json!({"with": with, "request": request, "reply": reply})).unwrap()];
        from_no_revision(&mut exchanges);
        exchanges.remove(0)
    }

    #[test]
    fn several_texts_of_an_mcp_result_stay_the_lines_that_the_model_was_told() {
        let result = json!({"content": [{"type": "text", "text": "1"}, {"type": "text", "text": "2"}]});
        assert_eq!(crate::mcp::read_result(&result), Ok(json!([1, 2])));
        assert_eq!(crate::mcp::read_result(&migrated("mcp", json!({}), result).reply), Ok(json!("1\n2")));
    }

    #[test]
    fn a_wrapped_result_is_as_a_request_is_read_now() {
        let result = |name: &str| json!({"role": "tool", "call_id": "c", "text": json!({"name": name, "content": "ok"}).to_string()});
        let messages =
            json!([{"role": "assistant", "calls": [{"id": "c", "name": "find"}]}, result("find"), result("Ada")]);
        let request = migrated("model", json!({"api": "gemini", "messages": messages}), json!({})).request;
        assert_eq!((&request["messages"][1]["text"], &request["messages"][2]), (&json!("ok"), &result("Ada")));
    }

    #[test]
    fn a_token_limit_is_optional_only_where_it_may_have_been_dropped() {
        let is_optional = |request| migrated("model", request, json!({})).optional.contains(&"/parameters/max_tokens");
        assert!(is_optional(json!({"api": "openai"})));
        assert!(!is_optional(json!({"api": "openai", "parameters": {"max_tokens": 5}})) && !is_optional(json!({})));
    }
}
