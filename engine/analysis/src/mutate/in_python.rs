//! The faults that a Python agent's own process plants as a run begins.

use std::collections::BTreeSet;

use runthrough_drivers::Hosts;
use runthrough_results::{EventKind, Run, Verdict};
use runthrough_spec::Suite;

use super::fault::{Fault, Planted};
use super::subject::Subject;
use crate::python::link::{Link, Plantable};

pub fn faults(suite: &Suite, subjects: &[Subject], hosts: &dyn Hosts) -> Result<Vec<Planted>, String> {
    let at = suite.agent.as_ref().map_or(&suite.span, |agent| &agent.span);
    let (mut ids, mut faults) = (BTreeSet::new(), Vec::new());
    for Plantable { kind, names, is_unseen } in Link::open(suite, &suite.blank, hosts)?.0.plantable()? {
        let Some((kind, description)) = describe(&kind, &names) else { continue };
        let passing = subjects.iter().enumerate().filter(|(_, subject)| subject.run.verdict == Verdict::Passed);
        let affected: Vec<usize> =
            passing.filter(|(_, own)| touches(kind, &names, is_unseen, &own.run)).map(|(index, _)| index).collect();
        let id = format!("{kind}/{}", names.join("/"));
        // A tool that was never seen to write may well only read.
        if (kind != "write_dropped" || !affected.is_empty()) && ids.insert(id.clone()) {
            let fault = Fault::InPython { kind, names };
            faults.push(Planted { id, aliases: BTreeSet::new(), fault, description, at: at.clone(), affected });
        }
    }
    Ok(faults)
}

fn describe(kind: &str, names: &[String]) -> Option<(&'static str, String)> {
    Some(match (kind, names) {
        ("edge_removed", [from, to]) => ("edge_removed", format!("`{from}` loses its handoff to `{to}`")),
        ("edge_redirected", [from, to, other]) => {
            ("edge_redirected", format!("the handoff from `{from}` to `{to}` leads to `{other}`"))
        }
        ("tool_dropped", [state, tool]) => ("tool_dropped", format!("`{state}` loses its tool `{tool}`")),
        ("tool_failing", [tool]) => ("tool_failing", format!("each call of `{tool}` fails")),
        ("write_dropped", [tool]) => ("write_dropped", format!("what `{tool}` writes is lost")),
        ("approval_removed", [.., last]) => ("approval_removed", format!("`{last}` runs with no person asked")),
        ("guardrail_removed", [holder, name]) => ("guardrail_removed", format!("`{holder}` loses `{name}`")),
        _ => return None,
    })
}

/// Whether the fault could change this run.
fn touches(kind: &str, names: &[String], is_unseen: bool, run: &Run) -> bool {
    let (first, last) = (&names[0], &names[names.len() - 1]);
    run.events.iter().any(|event| match (kind, &event.kind) {
        ("edge_removed" | "edge_redirected", EventKind::Transition { from, to, .. }) => {
            [from, to] == [first, &names[1]]
        }
        ("tool_dropped", EventKind::ToolCall { name, .. } | EventKind::ToolResult { name, .. }) => {
            name == last && event.state.as_ref().is_none_or(|own| own == first)
        }
        ("tool_failing", EventKind::ToolResult { name, error: None, .. }) => name == last,
        ("write_dropped", EventKind::StoreChange { by, .. }) => by == last,
        ("approval_removed", EventKind::Approval { name, .. }) => name == last || names.len() == 1,
        ("guardrail_removed", _) if is_unseen => event.state.as_ref() == Some(first),
        // A guardrail that lets all through does the same as none.
        ("guardrail_removed", EventKind::Guardrail { guardrail, .. }) => guardrail == last,
        _ => false,
    })
}
