//! What the endpoint saw in a turn, as observations. Their order does not depend on how requests raced.

use std::collections::BTreeSet;
use std::sync::Arc;

use runthrough_lang::text::{digest, stable_hash};
use runthrough_results::{Asked, AskedMessage, Json, Message, Role, ToolCall};
use runthrough_wire::asking::Asking;
use runthrough_wire::observation::{Aspect, Observation, Progress, Seen, SeenCall, SeenRequest, Vantage};
use runthrough_wire::{ModelReply, ServedRequest, parse_result};
use serde_json::Value;

/// What decides a request's place in its turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// First, by the entry that matches it and a hash of what it asks.
    Side(usize, u64),
    /// Where it arrived, as the order of calls is a fact. It has the index of its step, if a step answered it.
    AsItCame(Option<usize>),
    /// Its step makes calls after a delay, so it stands where their results came back.
    Delayed(usize),
    /// Its step has a `for` and makes no call, so it stands where the script has that step.
    Scripted(usize),
}

impl Rank {
    fn step(self) -> Option<usize> {
        match self {
            Self::Side(..) => None,
            Self::AsItCame(step) => step,
            Self::Delayed(step) | Self::Scripted(step) => Some(step),
        }
    }
}

struct Exchange {
    rank: Rank,
    request: SeenRequest,
    messages: Vec<Arc<AskedMessage>>,
    /// Those that the request shows its model.
    results: Vec<SeenCall>,
    /// Those of the reply.
    calls: Vec<SeenCall>,
}

impl Exchange {
    fn shows_a_result_of(&self, other: &Self) -> bool {
        self.results.iter().any(|result| result.id.is_some() && other.calls.iter().any(|call| call.id == result.id))
    }
}

#[derive(Default)]
pub struct Exchanges {
    /// In the order in which they arrived.
    of_turn: Vec<Exchange>,
    /// Those of the last request of the turn before.
    earlier_messages: Vec<Arc<AskedMessage>>,
    issued_ids: BTreeSet<String>,
    /// Hashes of the results that were shown, each with its call's id.
    known_results: BTreeSet<u64>,
}

impl Exchanges {
    pub fn side_requests(&self) -> usize {
        self.of_turn.iter().filter(|exchange| matches!(exchange.rank, Rank::Side(..))).count()
    }

    /// `keeps_whole` says that some check reads requests.
    pub fn add(
        &mut self,
        rank: Rank,
        request: &ServedRequest,
        reply: &ModelReply,
        state: Option<String>,
        keeps_whole: bool,
    ) {
        let (asking, is_side) = (Asking::of(request), matches!(rank, Rank::Side(..)));
        let mut messages: Vec<_> = asking.messages_from(0).into_iter().map(Arc::new).collect();
        // Each request repeats the one before, which is kept once.
        let before = self.of_turn.last().map_or(&self.earlier_messages, |last| &last.messages);
        let shared = shared(before, &messages);
        messages[..shared].clone_from_slice(&before[..shared]);

        let (results, calls) =
            if is_side { Default::default() } else { (self.results(request), calls(request, reply)) };
        // A request that is not placed by its arrival must not take a result from one that is.
        if matches!(rank, Rank::AsItCame(_) | Rank::Delayed(_)) {
            self.known_results.extend(
                request.messages.iter().filter(|message| message.role == Role::Tool).map(|message| result_key(message)),
            );
        }
        self.issued_ids.extend(calls.iter().filter_map(|call| call.id.clone()));
        let request = SeenRequest {
            prompt_id: digest(&request.system),
            whole: keeps_whole.then(|| Json::from(&asking.to_json())),
            asked: Asked { is_side, ..asking.into_stored() },
            usage: reply.usage,
            state,
            is_adrift: is_side || matches!(rank, Rank::Scripted(_)) && results.is_empty(),
        };
        self.of_turn.push(Exchange { rank, request, messages, results, calls });
    }

    /// Those that answer the model's latest reply, and any older one that is new to us.
    fn results(&self, request: &ServedRequest) -> Vec<SeenCall> {
        let messages = &request.messages;
        let latest_reply = messages.iter().rposition(|message| message.role == Role::Assistant).unwrap_or(0);
        let is_answered_since = messages.last().is_some_and(|last| last.role == Role::User);
        let mut results = Vec::new();
        for (index, message) in messages.iter().enumerate().filter(|(_, message)| message.role == Role::Tool) {
            let is_new = !self.known_results.contains(&result_key(message));
            let is_latest = index > latest_reply;
            // Some clients drop a call's id or make their own. A result of the latest reply then goes by its call.
            let id = message.call_id.clone().filter(|id| self.issued_ids.contains(id));
            if (is_new || is_latest && !is_answered_since) && (id.is_some() || is_latest) {
                let call = call_of(message, &messages[..index]);
                results.push(SeenCall {
                    id,
                    name: call.map(|call| call.name.clone()),
                    arguments: call.map(|call| call.arguments.clone()).filter(|arguments| arguments.is_object()),
                    progress: Progress::ended(parse_result(&message.text), message.is_error),
                    ..SeenCall::default()
                });
            }
        }
        results
    }

    fn in_order(&self) -> Vec<&Exchange> {
        let mut by_rank: Vec<_> = self
            .of_turn
            .iter()
            .filter(|exchange| matches!(exchange.rank, Rank::Side(..) | Rank::Scripted(_)))
            .collect();
        by_rank.sort_by_key(|exchange| exchange.rank);
        let (mut order, scripted): (Vec<_>, Vec<_>) =
            by_rank.into_iter().partition(|exchange| exchange.request.asked.is_side);
        let after_side = order.len();
        order.extend(
            self.of_turn.iter().filter(|exchange| matches!(exchange.rank, Rank::AsItCame(_) | Rank::Delayed(_))),
        );
        for index in (0..order.len()).rev() {
            let delayed = order[index];
            if matches!(delayed.rank, Rank::Delayed(_)) {
                let shown_by = self.of_turn.iter().find(|later| later.shows_a_result_of(delayed));
                let before = shown_by.map_or(index + 1, |later| {
                    order.iter().position(|own| std::ptr::eq(*own, later)).unwrap_or(order.len())
                });
                order[index..before.max(index + 1)].rotate_left(1);
            }
        }
        for exchange in scripted {
            let precedes = |other: &&Exchange| {
                other.rank.step().is_some_and(|step| Some(step) < exchange.rank.step())
                    || exchange.shows_a_result_of(other)
            };
            order.insert(order.iter().rposition(precedes).map_or(after_side, |last| last + 1), exchange);
        }
        order
    }

    /// Whether a side request had arrived when a turn broke off is chance, so they are left out of such a turn.
    pub fn seen(&self, is_whole: bool) -> Vec<Seen> {
        let (mut seen, mut before) = (Vec::new(), &self.earlier_messages[..]);
        for exchange in self.in_order().into_iter().filter(|exchange| is_whole || !exchange.request.asked.is_side) {
            let mut request = exchange.request.clone();
            let earlier = shared(std::mem::replace(&mut before, &exchange.messages), &exchange.messages);
            request.asked.earlier_messages = earlier;
            request.asked.messages =
                exchange.messages[earlier..].iter().map(|message| AskedMessage::clone(message)).collect();
            seen.extend(exchange.results.iter().cloned().map(Seen::Call));
            seen.push(Seen::Request(request.into()));
            seen.extend(exchange.calls.iter().cloned().map(Seen::Call));
        }
        if seen.iter().any(|seen| matches!(seen, Seen::Request(_))) {
            seen.extend([Aspect::Tokens, Aspect::Time, Aspect::Requests].map(Seen::Shows));
        }
        // A guardrail's request says nothing of what the agent's own model calls.
        seen.extend((self.side_requests() < self.of_turn.len()).then_some(Seen::Shows(Aspect::Calls)));
        seen
    }

    /// As far as the turn has got when this request comes.
    pub fn seen_with_results_of(&self, request: &ServedRequest) -> impl Iterator<Item = Observation> + use<> {
        Vantage::Endpoint.saw(self.seen(true).into_iter().chain(self.results(request).into_iter().map(Seen::Call)))
    }

    pub fn end_turn(&mut self) {
        if let Some(messages) = self.in_order().last().map(|last| last.messages.clone()) {
            self.earlier_messages = messages;
        }
        self.of_turn.clear();
    }
}

fn result_key(result: &Message) -> u64 {
    stable_hash(format!("{:?} {}", result.call_id, result.text))
}

fn shared(before: &[Arc<AskedMessage>], after: &[Arc<AskedMessage>]) -> usize {
    std::iter::zip(before, after).take_while(|(a, b)| Arc::ptr_eq(a, b) || a == b).count()
}

/// As the history has it beside its result.
fn call_of<'m>(result: &Message, before: &'m [Arc<Message>]) -> Option<&'m ToolCall> {
    before.iter().rev().flat_map(|message| &message.calls).find(|call| Some(&call.id) == result.call_id.as_ref())
}

fn calls(request: &ServedRequest, reply: &ModelReply) -> Vec<SeenCall> {
    let proposed = |call: &ToolCall| SeenCall {
        id: Some(call.id.clone()).filter(|id| !id.is_empty()),
        name: Some(call.name.clone()),
        arguments: Some(call.arguments.clone()),
        was_forced: request
            .tool_choice
            .as_deref()
            .is_some_and(|choice| choice == call.name || choice == "required" && request.tools.len() == 1),
        ..SeenCall::default()
    };
    let run_by_vendor =
        |call| [proposed(call), SeenCall { progress: Progress::ended(Value::Null, false), ..proposed(call) }];
    reply.server_calls.iter().flat_map(run_by_vendor).chain(reply.calls.iter().map(proposed)).collect()
}

#[cfg(test)]
mod tests {
    use runthrough_wire::served::{HttpCall, Route, route};
    use serde_json::json;

    use super::*;

    /// A request with this prompt, which shows the result of `answered`, and whose reply makes `call`.
    fn add(exchanges: &mut Exchanges, rank: Rank, system: &str, answered: Option<&str>, call: Option<&str>) {
        let mut messages = vec![json!({"role": "system", "content": system})];
        messages.extend(answered.into_iter().flat_map(|id| {
            let call = json!({"id": id, "function": {"name": id, "arguments": "{}"}});
            [
                json!({"role": "assistant", "tool_calls": [call]}),
                json!({"role": "tool", "tool_call_id": id, "content": "ok"}),
            ]
        }));
        let (path, body) = ("/chat/completions".to_owned(), json!({"messages": messages}).to_string());
        let sent = HttpCall { method: "POST".to_owned(), path, query: String::new(), headers: Vec::new(), body };
        let Ok(Route::Model(request)) = route(&sent, &Default::default()) else {
            panic!("it is no request to a model")
        };
        let calls = call.map(|id| ToolCall { id: id.to_owned(), name: id.to_owned(), ..ToolCall::default() });
        exchanges.add(
            rank,
            &request,
            &ModelReply { calls: Vec::from_iter(calls), ..ModelReply::default() },
            None,
            false,
        );
    }

    #[test]
    fn a_delay_fixes_the_order_of_two_requests_that_both_make_calls() {
        let seen = |slow_comes_first: bool| {
            let mut exchanges = Exchanges::default();
            let mut racing = [(Rank::AsItCame(Some(0)), "quick"), (Rank::Delayed(2), "slow")];
            racing.rotate_left(usize::from(slow_comes_first));
            racing.into_iter().for_each(|(rank, name)| add(&mut exchanges, rank, name, None, Some(name)));
            add(&mut exchanges, Rank::Scripted(1), "quick", Some("quick"), None);
            add(&mut exchanges, Rank::Scripted(3), "slow", Some("slow"), None);
            exchanges.seen(true)
        };
        assert_eq!(seen(false), seen(true));
    }

    #[test]
    fn calls_keep_the_order_in_which_they_were_made_whatever_the_scripts() {
        let mut exchanges = Exchanges::default();
        add(&mut exchanges, Rank::AsItCame(Some(1)), "clerk", None, Some("refund"));
        add(&mut exchanges, Rank::AsItCame(Some(0)), "checker", None, Some("verify"));
        let calls = exchanges
            .seen(true)
            .into_iter()
            .filter_map(|seen| if let Seen::Call(call) = seen { call.name } else { None });
        assert_eq!(Vec::from_iter(calls), ["refund", "verify"]);
    }
}
