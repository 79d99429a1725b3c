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
    /// Of the first thing that went wrong in the session's trace, or else of `stop`.
    pub fn of(session: &Session<'_>, stop: Option<&Stop>) -> Option<Self> {
        let trace = session.conversation().trace();
        let broken = trace.events().iter().find_map(|event| match &event.kind {
            EventKind::Assertion(result) if result.verdict.is_red() => {
                Some((result.invariant.clone()?, result.verdict))
            }
            _ => None,
        });
        Some(match (broken, stop) {
            (Some((name, Verdict::Failed)), _) => Self { kind: FindingKind::Invariant, name },
            (Some((name, _)), _) => Self { kind: FindingKind::ScriptFault, name },
            (None, Some(stop)) if stop.detail.code == Code::EndlessChain => {
                // The later half of the chain is all cycle, wherever that was entered.
                let cycle: BTreeSet<&str> =
                    trace.moves()[trace.moves().len() / 2..].iter().map(|step| step.to.as_str()).collect();
                Self { kind: FindingKind::Endless, name: Vec::from_iter(cycle).join(", ") }
            }
            (None, stop) => Self::of_a_script(&stop?.detail),
        })
    }

    pub fn of_a_script(detail: &Detail) -> Self {
        let place = detail.at.as_ref().map(|at| format!("{}:{}", at.file, at.line));
        Self { kind: FindingKind::ScriptFault, name: place.unwrap_or_default() }
    }
}
