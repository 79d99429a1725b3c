//! Checks on the saved session and its store.

use runthrough_lang::matcher::Matcher;
use runthrough_lang::text::show_shared;
use runthrough_lang::unread::Section;
use runthrough_lang::yaml::Node;
use runthrough_results::{Change, EventKind, Json, SavedSession, Status, pointer_step, pointer_steps};
use serde_json::{Value, json};

use super::prelude::*;
use crate::assert::Part;
use crate::script_lints::{self, CONVERSATION};

const SESSION_KEYS: [&str; 7] = ["id", "status", "state", "store", "now", "visits", "artifacts"];

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["store"],
        doc: "The store matches.",
        params: &[required(&["matcher"], Kind::WholeMatcher)],
        example: r"{refunds: [{amount: 136, rma: {$matches: '^RMA-\d{6}$'}}]}",
        needs: Needs::Store,
        build: |params| {
            let node = params.node("matcher")?;
            let matcher = params.matcher(node)?;
            matcher.absent_keys(params.is_negated()).iter().for_each(|keys| params.seek(node, &[Sought::STORE], keys));
            reads_store(params, matcher.own_keys());
            let forbidding = matcher.clone();
            if params.is_negated() {
                params.asks_for(move |view| forbidding.make_hold(Some(&view.session.store)).map(Breach::Store));
            } else if matcher.forbids_something() {
                params.forbids(move |view| forbidding.add_forbidden(&view.session.store).map(Breach::Store));
            }
            test(move |view| matches_shared(&matcher, "store", &view.session.store).hint(|| Some(writers(view))))
        },
    },
    AssertionType {
        names: &["store_unchanged"],
        doc: "The store, or each of these top-level keys, is as it was when the scope began.",
        params: &[optional(&["keys"], Kind::Texts)],
        example: "[refunds]",
        needs: Needs::Store,
        build: unchanged,
    },
    AssertionType {
        names: &["store_changes"],
        doc: "Since the scope began, the store changed at or below each of these JSON Pointers, and nowhere else. A `*` \
              stands for any one key or index.",
        params: &[required(&["paths"], Kind::Texts)],
        example: "[/refunds/*]",
        needs: Needs::Store,
        build: changes_only_at,
    },
    AssertionType {
        names: &["session"],
        doc: "The session matches. It has `id`, `status` (`running` or `completed`), `state`, `store`, `now`, `visits` \
              and `artifacts`.",
        params: &[required(&["matcher"], Kind::WholeMatcher)],
        example: "{status: completed, state: closed}",
        needs: Needs::Replies,
        build: |params| {
            let node = params.node("matcher")?;
            check_session_names(params, node);
            let matcher = params.matcher(node)?;
            for name in matcher.own_keys() {
                match name.as_str() {
                    "state" | "visits" => params.also_needs(Needs::Path),
                    "status" => params.also_needs(Needs::Status),
                    "store" => {
                        params.also_needs(Needs::Store);
                        reads_store(params, matcher.keys());
                    }
                    "now" => params.reads_input(Section::Clock, None),
                    "artifacts" => params.also_needs(Needs::Engine),
                    _ => {}
                }
            }
            for keys in matcher.absent_keys(params.is_negated()) {
                match &keys[..] {
                    [store, keys @ ..] if store == "store" && !keys.is_empty() => {
                        params.seek(node, &[Sought::STORE], keys)
                    }
                    _ => {}
                }
            }
            test(move |view| {
                let SavedSession { id, status, state, store, now, visits, artifacts, .. } = view.session;
                let mut saved = Json::from(
                    &json!({"id": id, "status": status, "state": state, "now": now, "visits": visits, "artifacts": artifacts}),
                );
                saved.set("/store", Some(store.clone()));
                matches_shared(&matcher, "session", &saved)
            })
        },
    },
    AssertionType {
        names: &["completed"],
        doc: "Whether the session has entered a terminal state equals `value` (true).",
        params: &[optional(&["value"], Kind::Flag)],
        example: "false",
        needs: Needs::Status,
        build: |params| {
            let wanted = params.flag("value").unwrap_or(true);
            test(move |view| completed(view, wanted))
        },
    },
    AssertionType {
        names: &["can_complete"],
        doc: "A model could still reach a terminal state from here, by the moves that [`explore`](rules.md#exploring) tries.",
        params: &[],
        example: "true",
        needs: Needs::Engine,
        build: |params| {
            [Section::Store, Section::Data, Section::Clock]
                .into_iter()
                .for_each(|section| params.reads_input(section, None));
            test(|_| Tested::SearchForAnEnd)
        },
    },
    AssertionType {
        names: &["script"],
        doc: "The script function returns `true`. It is given [the conversation](rules.md#checks-in-a-script), and may \
              return the reason for a failure as text.",
        params: &[required(&["function"], Kind::Text)],
        example: "refunds.is_paid",
        needs: Needs::Replies,
        build: script,
    },
];

/// With no keys, all of it.
fn reads_store(params: &Params<'_>, keys: Vec<String>) {
    if keys.is_empty() {
        params.reads_input(Section::Store, None);
    }
    keys.iter().for_each(|key| params.reads_input(Section::Store, Some(key)));
}

fn script(params: &Params<'_>) -> Option<Test> {
    let named = params.node("function")?;
    let Some(scripts) = &params.vocabulary.scripts else {
        return named.refuse(Code::Script, "this suite has no scripts; write the function in scripts/FILE.rhai");
    };
    let function = scripts.function(named, &[1])?;
    let outline = scripts.outline(&function, &[CONVERSATION]);
    params.seek_all(script_lints::lint(named, &outline, params.vocabulary));
    let (mut parts, mut answered_tools) = (Vec::new(), Vec::new());
    for read in &outline.reads {
        match &read.path.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [CONVERSATION, "store", key] if *key != Sought::ANY => params.reads_input(Section::Store, Some(key)),
            [CONVERSATION, "store"] => {
                params.reads_input(Section::Store, None);
                parts.push(Part::Store);
            }
            ["store"] => parts.push(Part::Store),
            [CONVERSATION, "messages"] => parts.push(Part::Replies),
            [CONVERSATION, "calls"] => parts.push(Part::Calls),
            [CONVERSATION, "path"] => parts.push(Part::Path),
            [CONVERSATION, "calls", _, "outcome" | "result"] => answered_tools.push(read.tools.clone()),
            _ => {}
        }
    }
    // One that names that outcome has decided what to make of it.
    let minds_unknown = outline.reads.iter().any(|read| read.compared_with.iter().any(|value| value == "unknown"));
    test(move |view| {
        parts.iter().for_each(|part| view.reads.note(*part));
        let is_read =
            |name: &String| answered_tools.iter().any(|tools| tools.as_ref().is_none_or(|tools| tools.contains(name)));
        let read = view.calls.iter().filter(|call| !minds_unknown && is_read(&call.name));
        let finding = Finding::new(false, "", "").doubting_unknown(read.map(Arc::as_ref));
        if finding.doubt.is_some() { finding.into() } else { Tested::RunScript(function.clone()) }
    })
}

fn check_session_names(params: &Params<'_>, node: Node<'_>) {
    for (name, key, value) in node.entries() {
        match name {
            "$not" | "$exact" if value.is_map() => check_session_names(params, value),
            _ if name.starts_with('$') => {}
            "state" => params.known_even_negated(value, "state", &params.vocabulary.states),
            "status" => params.known_even_negated(value, "status", &Names::from_iter(["running", "completed"])),
            "visits" | "artifacts" if value.is_map() => {
                let (noun, known) = match name {
                    "visits" => ("state", &params.vocabulary.states),
                    _ => ("artifact", &params.vocabulary.artifacts),
                };
                let named = value.entries().filter(|(name, ..)| !name.starts_with('$') && !known.has(name));
                named.for_each(|(_, key, _)| key.undefined(noun, known.iter()));
            }
            _ => params.known(key, "session key", &Names::from_iter(SESSION_KEYS)),
        }
    }
}

pub fn completed(view: &View<'_>, wanted: bool) -> Finding {
    let word = |completed: bool| if completed { "completed" } else { "running" };
    let found = view.session.status == Status::Completed;
    let place = view.session.state.as_ref().map(|state| format!(", in {state}")).unwrap_or_default();
    Finding::new(found == wanted, word(wanted), format!("{}{place}", word(found)))
}

pub fn matches(matcher: &Matcher, root: &str, value: &Value) -> Finding {
    matches_shared(matcher, root, &value.into())
}

fn matches_shared(matcher: &Matcher, root: &str, value: &Json) -> Finding {
    match matcher.check_shared(value) {
        Ok(()) => Finding {
            doubt: (matcher.forbids_something() && !matcher.holds_in_any_case(value)).then_some(Doubt::OtherCase),
            ..Finding::new(true, matcher.to_string(), "it matches")
        },
        Err(mismatch) => {
            Finding { has_listed_item: matcher.finds_a_listed_item(value), ..Difference::of(&mismatch, root).into() }
        }
    }
}

fn writers(view: &View<'_>) -> String {
    let writes = view.events().iter().filter_map(|event| match &event.kind {
        EventKind::StoreChange { by, changes } => Some((by, changes)),
        _ => None,
    });
    recent(&writes.collect::<Vec<_>>(), "; ", "nothing wrote to the store here", |(by, changes)| {
        format!("`{by}` wrote {}", recent(changes, ", ", "", |change| change.path.clone()))
    })
}

fn unchanged(params: &Params<'_>) -> Option<Test> {
    params.also_needs(Needs::EarlierStore);
    let keys = params.texts("keys");
    reads_store(params, keys.clone());
    let written = pointer_step(keys.first().map_or("planted", String::as_str));
    params.forbids(move |view| {
        let mut store = view.session.store.clone();
        store.set(&written, Some("something else".into()));
        Some(Breach::Store(store))
    });
    test(move |view| {
        let (before, after) = (&view.from.store, &view.session.store);
        let ever_there = |key: &str| before.get(key).or(after.get(key)).is_some();
        if let Some(key) = keys.iter().find(|key| !ever_there(key)) {
            let advice = match key.strip_prefix('/') {
                Some(_) => "this takes top-level keys, with no `/`".to_owned(),
                None => format!("to require that, write `store: {{{key}: {{$absent: true}}}}`"),
            };
            return Tested::Broken(format!("the store has no key `{key}`; {advice}"));
        }
        let changed_key = keys.iter().find(|key| before.get(key) != after.get(key));
        let changes = match changed_key {
            Some(key) => Change::at(&pointer_step(key), before.get(key), after.get(key)),
            None if keys.is_empty() => Change::between(before, after),
            None => Vec::new(),
        };
        let actual = recent(&changes, "; ", "no change", describe_change);
        Finding::new(changes.is_empty() && changed_key.is_none(), "no change", actual)
            .hint(|| Some(writers(view)))
            .into()
    })
}

pub fn describe_change(change: &Change) -> String {
    let value = |value: &Option<Json>| value.as_ref().map_or("(absent)".to_owned(), show_shared);
    format!("{} went from {} to {}", change.path, value(&change.before), value(&change.after))
}

fn changes_only_at(params: &Params<'_>) -> Option<Test> {
    params.also_needs(Needs::EarlierStore);
    let mut pointers = Vec::new();
    for node in params.each("paths") {
        match node.name()? {
            pointer if pointer.starts_with('/') && !pointer.ends_with('/') => pointers.push(pointer.to_owned()),
            _ => node.error(Code::WrongValue, "write a JSON Pointer, such as /orders/W1/status"),
        }
    }
    if params.is_negated() {
        params.node("paths")?.warn_with_hint(
            Code::NegatedWhole,
            "under `not`, this passes when these paths change, as long as anything else changes too",
            "to forbid a change, use `store_unchanged`",
        );
    }
    let patterns: Vec<Vec<String>> = pointers.iter().map(|pointer| pointer_steps(pointer).collect()).collect();
    reads_store(params, Vec::new());
    let expected = format!("changes at {}, and nowhere else", pointers.join(", "));
    test(move |view| {
        let mut changes = Vec::new();
        for change in Change::between(&view.from.store, &view.session.store) {
            split_toward(&patterns, change, &mut changes);
        }
        let steps: Vec<Vec<String>> = changes.iter().map(|change| pointer_steps(&change.path).collect()).collect();
        let covers = |pattern: &[String], steps: &[String]| pattern.len() <= steps.len() && agree(pattern, steps);
        let others =
            changes.iter().zip(&steps).filter(|(_, steps)| !patterns.iter().any(|pattern| covers(pattern, steps)));
        let others: Vec<String> = others.map(|(change, _)| describe_change(change)).collect();
        let unchanged =
            pointers.iter().zip(&patterns).filter(|(_, pattern)| !steps.iter().any(|steps| covers(pattern, steps)));
        let faults: Vec<String> =
            unchanged.map(|(pointer, _)| format!("{pointer} did not change")).chain(others).collect();
        let actual = recent(&faults, "; ", "those alone changed", String::clone);
        Finding::new(faults.is_empty(), &expected, actual).hint(|| Some(writers(view)))
    })
}

/// Whether the steps fit the pattern as far as both go.
fn agree(pattern: &[String], steps: &[String]) -> bool {
    pattern.iter().zip(steps).all(|(wanted, step)| wanted == "*" || wanted == step)
}

/// A list or map that was added or removed as a whole is told item by item, if a pattern names a place inside it.
fn split_toward(patterns: &[Vec<String>], change: Change, changes: &mut Vec<Change>) {
    let steps: Vec<String> = pointer_steps(&change.path).collect();
    let is_named_inside = patterns.iter().any(|pattern| pattern.len() > steps.len() && agree(pattern, &steps));
    let as_empty = |value: &Json| match value {
        Json::List(_) => Some(Json::List(Default::default())),
        Json::Map(_) => Some(Json::Map(Default::default())),
        _ => None,
    };
    let [before, after] = [&change.before, &change.after].map(|side| side.as_ref().filter(|value| !value.is_null()));
    let parts = match (before, after) {
        (None, Some(added)) if is_named_inside => {
            as_empty(added).map(|empty| Change::at(&change.path, Some(&empty), after))
        }
        (Some(removed), None) if is_named_inside => {
            as_empty(removed).map(|empty| Change::at(&change.path, before, Some(&empty)))
        }
        _ => None,
    };
    match parts.filter(|parts| !parts.is_empty()) {
        Some(parts) => parts.into_iter().for_each(|part| split_toward(patterns, part, changes)),
        None => changes.push(change),
    }
}
