//! What a model was asked, and what changed since it was last asked.

use leptos::prelude::*;
use runthrough_results::{Asked, Change, Event, EventKind, Json};

use crate::event::{changes_text, row};
use crate::widgets::{code, count, diff_lines, facts, fold, note, payload, preformatted};

#[derive(Clone, Copy)]
pub struct Request<'a> {
    prompt: Option<&'a str>,
    asked: Option<&'a Asked>,
}

impl<'a> Request<'a> {
    pub fn of(event: &'a Event) -> Option<Self> {
        let EventKind::Assistant { prompt, request, .. } = &event.kind else { return None };
        (prompt.is_some() || request.is_some()).then_some(Self { prompt: prompt.as_deref(), asked: request.as_deref() })
    }

    pub fn is_side(self) -> bool {
        self.asked.is_some_and(|asked| asked.is_side)
    }

    pub fn prompt(self) -> Option<&'a str> {
        self.prompt
    }

    pub fn view(self, last: Option<Self>) -> AnyView {
        let old_prompt = last.and_then(|last| last.prompt).filter(|old| Some(*old) != self.prompt);
        // The script fills it in, as many requests share one prompt.
        let prompt = self.prompt.map(|id| {
            let is_same = last.is_some_and(|last| last.prompt == self.prompt);
            let text =
                view! { <div class="prompt" data-prompt=id data-before=old_prompt>{format!("The prompt {id}")}</div> };
            if is_same {
                fold("The same as in the last request".to_owned(), false, text.into_any())
            } else {
                text.into_any()
            }
        });
        let (asked, before) = (self.asked, last.and_then(|last| last.asked));
        let told = facts([
            ("changed", asked.zip(before).and_then(|(asked, before)| changes(before, asked))),
            ("prompt", prompt),
            ("tools", asked.filter(|asked| !asked.tools.is_empty()).map(|asked| code(asked.tools.join(", ")))),
            ("messages", asked.map(|asked| messages(before, asked))),
            ("parameters", asked.filter(|asked| !asked.parameters.is_null()).map(|asked| payload(&asked.parameters))),
        ]);
        row(
            "request",
            if self.is_side() { "Side request" } else { "Request" },
            asked.map(size).into_iter().chain(told).collect(),
        )
    }
}

fn messages_in(asked: &Asked) -> usize {
    asked.session_messages + asked.earlier_messages + asked.messages.len()
}

fn size(asked: &Asked) -> AnyView {
    let sizes = [count(messages_in(asked), "message"), count(asked.tools.len(), "tool")];
    note([&asked.api, &asked.model].into_iter().flatten().cloned().chain(sizes).collect::<Vec<_>>().join(", "))
}

fn messages(before: Option<&Asked>, asked: &Asked) -> AnyView {
    if asked.session_messages > 0 {
        let added = before.and_then(|before| asked.session_messages.checked_sub(before.session_messages));
        return note(format!(
            "the conversation so far{}",
            added.map(|added| format!(", {added} more than last time")).unwrap_or_default()
        ));
    }
    let earlier = (asked.earlier_messages > 0)
        .then(|| format!("({} of the last request)\n", count(asked.earlier_messages, "message")));
    let said = asked.messages.iter().map(|message| format!("{:?}: {}\n", message.role, message.text));
    preformatted(&earlier.into_iter().chain(said).collect::<String>())
}

/// Of the model, the tools and the parameters.
fn changes(before: &Asked, asked: &Asked) -> Option<AnyView> {
    let mut text = String::new();
    for (sign, own, other) in [('-', before, asked), ('+', asked, before)] {
        text.extend(
            own.model.iter().filter(|_| own.model != other.model).map(|model| format!("{sign} model {model}\n")),
        );
        text.extend(
            own.tools.iter().filter(|tool| !other.tools.contains(tool)).map(|tool| format!("{sign} tool {tool}\n")),
        );
    }
    let [old, new] = [before, asked].map(|asked| Json::from(&asked.parameters));
    text += &changes_text(&Change::at("parameters", Some(&old), Some(&new)));
    (!text.is_empty()).then(|| diff_lines(&text))
}
