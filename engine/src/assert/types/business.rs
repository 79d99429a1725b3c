//! Checks on the saved session and its store.

use runthrough_results::{Change, EventKind, Status};
use serde_json::{Value, json};

use super::prelude::*;
use crate::matcher::Matcher;

const SESSION_KEYS: [&str; 7] = ["id", "status", "state", "store", "now", "visits", "artifacts"];

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["store"],
        doc: "The store matches.",
        params: &[required(&["matcher"], Kind::WholeMatcher)],
        example: r"{refunds: [{amount: 136, rma: {$matches: '^RMA-\d{6}$'}}]}",
        needs: Needs::Store,
        build: |params| {
            let matcher = params.matcher(params.node("matcher")?)?;
            test(move |view| matches(&matcher, "store", &view.session.store).hint(|| Some(writers(view))))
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
        names: &["session"],
        doc: "The session matches. It has `id`, `status` (`running` or `completed`), `state`, `store`, `now`, `visits` \
              and `artifacts`.",
        params: &[required(&["matcher"], Kind::WholeMatcher)],
        example: "{status: completed, state: closed}",
        needs: Needs::Replies,
        build: |params| {
            let node = params.node("matcher")?;
            for (name, key, value) in node.entries().filter(|(name, ..)| !name.starts_with('$')) {
                params.known(key, "session key", &SESSION_KEYS.map(str::to_owned));
                match name {
                    "state" | "visits" => params.also_needs(Needs::Path),
                    "status" => params.also_needs(Needs::Status),
                    "store" => params.also_needs(Needs::Store),
                    "artifacts" => params.also_needs(Needs::Engine),
                    _ => {}
                }
                match name {
                    "state" => params.known(value, "state", &params.vocabulary.states),
                    "status" => params.known(value, "status", &["running", "completed"].map(str::to_owned)),
                    _ => {}
                }
            }
            let matcher = params.matcher(node)?;
            params.supplies_keys(&SESSION_KEYS);
            test(move |view| {
                let runthrough_results::Session { id, status, state, store, now, visits, artifacts, .. } = view.session;
                let saved = json!({
                    "id": id, "status": status, "state": state, "store": store, "now": now, "visits": visits, "artifacts": artifacts,
                });
                matches(&matcher, "session", &saved)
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
];

pub fn completed(view: &View<'_>, wanted: bool) -> Finding {
    let word = |completed: bool| if completed { "completed" } else { "running" };
    let found = view.session.status == Status::Completed;
    let place = view.session.state.as_ref().map(|state| format!(", in {state}")).unwrap_or_default();
    Finding::new(found == wanted, word(wanted), format!("{}{place}", word(found)))
}

pub fn matches(matcher: &Matcher, root: &str, value: &Value) -> Finding {
    match matcher.check(value) {
        Ok(()) => Finding::new(true, matcher.to_string(), "it matches"),
        Err(mismatch) => {
            let (expected, actual) = mismatch.describe(root);
            Finding::new(false, expected, actual)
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
    let keys = params.texts("keys");
    test(move |view| {
        let (before, after) = (&*view.from.store, &view.session.store);
        let ever_there = |key: &str| before.get(key).or(after.get(key)).is_some();
        if let Some(key) = keys.iter().find(|key| !ever_there(key)) {
            return Outcome::Broken(format!(
                "the store has no key `{key}`; to require that, write `store: {{{key}: {{$absent: true}}}}`"
            ));
        }
        let changed_key = keys.iter().find(|key| before.get(key) != after.get(key));
        let changes = match changed_key {
            Some(key) => Change::between(&json!({key: before.get(key)}), &json!({key: after.get(key)})),
            None if keys.is_empty() => Change::between(before, after),
            None => Vec::new(),
        };
        let value = |value: &Option<Value>| value.as_ref().map_or("(absent)".to_owned(), show);
        let actual = recent(&changes, "; ", "no change", |c| {
            format!("{} went from {} to {}", c.path, value(&c.before), value(&c.after))
        });
        Finding::new(changes.is_empty() && changed_key.is_none(), "no change", actual)
            .hint(|| Some(writers(view)))
            .into()
    })
}
