//! Where a pack's workflow and tools are not those of its Python agent. That belongs to no run, so it is told as checks.

use runthrough_results::{Check, Code, Detail, Verdict};
use runthrough_spec::Suite;
use runthrough_spec::python::Drift;

pub(super) fn checks(suite: &Suite) -> impl Iterator<Item = Check> {
    let found = suite.agent.iter().filter_map(|agent| agent.python()).flat_map(|python| &python.drift);
    found.map(|Drift { subject, summary, in_pack, in_agent, span }| Check {
        allowed: Vec::new(),
        pack: suite.name.clone(),
        name: subject.clone(),
        verdict: Verdict::Failed,
        call: String::new(),
        detail: Detail {
            code: Code::Drift,
            message: Some(summary.clone()),
            expected: Some(in_pack.clone()),
            actual: Some(in_agent.clone()),
            hint: Some("the pack is the specification, so change the agent or the pack".to_owned()),
            at: Some(span.location()),
            ..Detail::default()
        },
        result: Default::default(),
        absent_keys: Vec::new(),
    })
}
