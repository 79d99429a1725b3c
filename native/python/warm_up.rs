//! The model of the turn that is played before any fork, by an agent of the Python side's own.

use runthrough_engine::wire::served::{HttpAnswer, HttpCall, Route, route};
use runthrough_engine::wire::{Memory, ModelReply};
use runthrough_results::{Role, ToolCall};
use serde_json::{Value, json};

use super::server::{Server, describe};
use crate::agent::serve_model_during;

pub fn play(server: &Server, sandbox: Option<&super::Sandbox>) -> Result<(), String> {
    serve_model_during(answer, sandbox, |url| {
        server.ask::<Value>(&json!({"warm_up": url})).map(drop).map_err(describe)
    })?
}

/// It calls the tool that it is offered, and then speaks.
fn answer(call: &HttpCall) -> HttpAnswer {
    let Ok(Route::Model(request)) = route(call, &Memory::default()) else {
        return HttpAnswer::json(404, "{}".to_owned());
    };
    let mut reply = ModelReply::default();
    match request.tools.first().filter(|_| request.messages.iter().all(|message| message.role != Role::Tool)) {
        Some(tool) => reply.calls.push(ToolCall {
            id: "call_1".to_owned(),
            name: tool.name.to_string(),
            arguments: json!({"key": "a"}).into(),
            ..ToolCall::default()
        }),
        None => reply.text = "Done.".to_owned(),
    }
    HttpAnswer::reply(call, &request, &request.api.codec().write_answer(&request, &reply, "1"), &reply.key_order)
}
