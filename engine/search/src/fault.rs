//! What tells one fault from another.

use std::collections::BTreeSet;

use runthrough_results::{Code, Detail, EventKind, FindingKind, Verdict};
use runthrough_session::{Session, Stop};

/// Two faults with the same cause are reported once.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause {
    pub kind: FindingKind,
    /// The invariant, the line of the script, or the state.
    pub name: String,
}

impl Cause {
    /// Each invariant that the session's trace shows broken, or else `stop`.
    pub fn all_of(session: &Session<'_>, stop: Option<&Stop>) -> Vec<Self> {
        let trace = session.conversation().trace();
        let broken: Vec<Self> = trace.events().iter().filter_map(|event| Self::of_an_invariant(&event.kind)).collect();
        match stop.filter(|_| broken.is_empty()) {
            Some(stop) if stop.detail.code == Code::EndlessChain => {
                // The later half of the chain is all cycle, wherever that was entered.
                let cycle: BTreeSet<&str> =
                    trace.moves()[trace.moves().len() / 2..].iter().map(|step| step.to.as_str()).collect();
                vec![Self { kind: FindingKind::Endless, name: Vec::from_iter(cycle).join(", ") }]
            }
            Some(stop) => vec![Self::of_a_script(&stop.detail)],
            None => broken,
        }
    }

    /// If the event says that one is broken, or cannot be worked out.
    pub fn of_an_invariant(event: &EventKind) -> Option<Self> {
        let EventKind::Assertion(result) = event else { return None };
        let kind = match result.verdict {
            Verdict::Failed => FindingKind::Invariant,
            Verdict::Error => FindingKind::ScriptFault,
            _ => return None,
        };
        Some(Self { kind, name: result.invariant.clone()? })
    }

    pub fn of_a_script(detail: &Detail) -> Self {
        let place = detail.at.as_ref().map(|at| format!("{}:{}", at.file, at.line));
        Self { kind: FindingKind::ScriptFault, name: place.unwrap_or_default() }
    }
}
