//! The invariants that say what a tool never does: `never`.

use runthrough_lang::text::{recent, show};
use runthrough_results::{Change, FindingKind, ToolErrorKind};
use runthrough_spec::Invariant;
use runthrough_spec::assert::{Needs, describe_change};
use runthrough_spec::trace::Call;

use super::condition::Stores;
use super::{broken, describe};
use crate::{Flow, Moment, Stop};

/// Whether a call that ended with this error, and made these changes, is a fault of this kind.
pub fn misconduct(kind: FindingKind, error: Option<ToolErrorKind>, changes: &[Change]) -> bool {
    match kind {
        FindingKind::Crash => error == Some(ToolErrorKind::Crashed),
        FindingKind::FailedCallWrote => {
            matches!(error, Some(ToolErrorKind::Failed | ToolErrorKind::Crashed)) && !changes.is_empty()
        }
        FindingKind::LookupWrote => changes.iter().any(replaces),
        _ => false,
    }
}

fn replaces(change: &Change) -> bool {
    change.before.as_ref().is_some_and(|before| !before.is_null() && before.as_str() != Some(""))
}

pub fn check(now: Moment<'_, '_>, invariant: &Invariant, kind: FindingKind, call: &Call, stores: Stores<'_>) -> Flow {
    let conversation = now.conversation;
    let cannot_tell = |what: &str| Err(Stop::broken(runthrough_results::Code::NotReported, what, &invariant.span));
    if kind == FindingKind::Crash {
        let is_seen = !conversation.is_observed()
            || now.setting.suite.agent.as_ref().is_some_and(|agent| agent.python().is_some())
                && conversation.witness() != crate::Witness::Log;
        if !is_seen {
            return cannot_tell("only a `python` agent shows whether a tool crashed");
        }
    } else {
        crate::shown::expect_for_rule(now, Needs::EarlierStore, &invariant.span)?;
        if conversation.is_observed() && !conversation.turn().sees_each_write {
            return cannot_tell("it needs the store after each call, which is not reported");
        }
    }
    let mut changes = Change::between(stores.before, stores.after);
    if !misconduct(kind, call.error, &changes) {
        return Ok(());
    }
    changes.retain(|change| kind != FindingKind::LookupWrote || replaces(change));
    let (name, result, changes) =
        (&call.name, call.result.as_deref().map(show).unwrap_or_default(), recent(&changes, "; ", "", describe_change));
    let (expected, actual) = match kind {
        FindingKind::Crash => (format!("`{name}` lets out no exception by accident"), format!("threw {result}")),
        FindingKind::FailedCallWrote => {
            (format!("a call of `{name}` that fails changes nothing"), format!("failed with {result}, and {changes}"))
        }
        _ => (format!("`{name}` replaces no value"), format!("wrote: {changes}")),
    };
    Err(broken(expected, format!("{}, {actual}", describe(call))))
}
