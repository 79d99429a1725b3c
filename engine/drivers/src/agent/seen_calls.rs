//! The calls that an agent's model asks for, and what the agent's later requests show of them.

use runthrough_lang::matcher::equal;
use runthrough_lang::schema::Schema;
use runthrough_lang::source::Span;
use runthrough_lang::text::names;
use runthrough_results::{Code, Message, Role, ToolCall};
use runthrough_session::{Flow, Observer, Stop};
use runthrough_wire::{ModelReply, ServedRequest, parse_result};
use serde_json::Value;

/// How the names start of the tools through which Pydantic AI, ADK and others take a structured answer.
const ANSWER_TOOLS: [&str; 3] = ["final_result", "final_answer", "set_model_response"];

#[derive(Default)]
pub struct SeenCalls<'a> {
    /// Those with no result yet.
    open: Vec<Open<'a>>,
}

struct Open<'a> {
    number: u32,
    call: ToolCall,
    /// The step that scripted it, if its arguments do not fit the schema that the agent gave.
    misfit: Option<&'a Span>,
    /// The request left the model no choice but this tool.
    was_forced: bool,
}

impl<'a> SeenCalls<'a> {
    /// `step` is the line that scripted the reply.
    pub fn add(
        &mut self,
        observer: &mut Observer<'_, '_>,
        request: &ServedRequest,
        reply: &ModelReply,
        step: Option<&'a Span>,
    ) -> Flow {
        for call in &reply.server_calls {
            let number = observer.call(call);
            observer.result(number, Value::Null, None);
        }
        for call in &reply.calls {
            let number = observer.call(call);
            observer.check_call_limits()?;
            let offered = request.tools.iter().find(|tool| tool.name == call.name);
            if let (Some(step), None) = (step, offered) {
                observer.flag_call(number, not_offered(&call.name, request, step));
            }
            let schema = || Schema::new(offered?.parameters.clone().into_owned()).ok();
            let misfit = step.filter(|_| schema().is_some_and(|schema| schema.check(&call.arguments).is_err()));
            let was_forced = request
                .tool_choice
                .as_deref()
                .is_some_and(|choice| choice == call.name || choice == "required" && request.tools.len() == 1);
            self.open.push(Open { number, call: call.clone(), misfit, was_forced });
        }
        Ok(())
    }

    /// The results that the agent shows its model are those of the calls that we gave it.
    pub fn take_results(&mut self, observer: &mut Observer<'_, '_>, request: &ServedRequest) {
        let latest_reply = request.messages.iter().rposition(|message| message.role == Role::Assistant).unwrap_or(0);
        let mut answered = Vec::new();
        // From the end, since an older call in the history may have had the same id.
        for (index, message) in
            request.messages.iter().enumerate().rev().filter(|(_, message)| message.role == Role::Tool)
        {
            let is_latest = index > latest_reply;
            if let Some(position) = self.position(message, is_latest.then(|| &*request.messages[latest_reply])) {
                answered.push((self.open.remove(position), message));
            }
        }
        for (Open { number, call, misfit, .. }, message) in answered.into_iter().rev() {
            let traced =
                |observer: &Observer<'_, '_>| observer.now().conversation.trace().calls()[number as usize - 1].clone();
            // The pack's own tool has answered it already.
            if traced(observer).is_confirmed && traced(observer).result.is_some() {
                continue;
            }
            let has_flag = message.call_id.as_ref().is_some_and(|id| request.flagged_results.contains(id));
            observer.answered(number, parse_result(&message.text), has_flag.then_some(message.is_error));
            // Frameworks mend many such arguments, so only a call that then failed is a fault of the script.
            if let Some(step) = misfit
                && traced(observer).got_error()
            {
                observer.flag_call(number, Stop::invalid_arguments(&call.name, &message.text, step));
            }
        }
    }

    /// Some clients drop a call's id or make their own. A result of the `latest` reply then goes by its call's content.
    fn position(&self, result: &Message, latest: Option<&Message>) -> Option<usize> {
        let has_its_id = |call: &ToolCall| Some(&call.id) == result.call_id.as_ref();
        self.open.iter().rposition(|open| has_its_id(&open.call)).or_else(|| {
            let call = latest?.calls.iter().find(|call| has_its_id(call))?;
            self.open
                .iter()
                .rposition(|open| open.call.name == call.name && equal(&open.call.arguments, &call.arguments))
        })
    }

    /// A call that carries a structured answer gets no result, and is no tool that failed to run.
    pub fn take_answers(&mut self, observer: &mut Observer<'_, '_>, reply: &str) {
        let said = parse_result(reply);
        let is_answer = |open: &mut Open<'_>| {
            let is_pending = observer.now().conversation.trace().calls()[open.number as usize - 1].result.is_none();
            let is_a_tool = observer.now().setting.suite.tools.contains_key(&open.call.name);
            let is_named = ANSWER_TOOLS.iter().any(|start| open.call.name.starts_with(start));
            is_pending && (is_named || !is_a_tool && (open.was_forced || equal(&said, &open.call.arguments)))
        };
        for Open { number, call, .. } in self.open.extract_if(.., is_answer).collect::<Vec<_>>() {
            observer.result(number, Value::clone(&call.arguments), None);
            observer.reported().answer_calls.push(number);
        }
    }
}

fn not_offered(tool: &str, request: &ServedRequest, step: &Span) -> Stop {
    let offers = if request.tools.is_empty() {
        "no tool".to_owned()
    } else {
        names(request.tools.iter().map(|tool| &tool.name))
    };
    let message = format!("`{tool}` was called, but the agent did not offer it to its model");
    Stop::failed(Code::NotOffered, message, step).hint(format!("it offered {offers}"))
}
