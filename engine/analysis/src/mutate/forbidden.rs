//! One fault for each negative check: the very thing that it forbids. Only that check can catch it.

use std::collections::BTreeMap;

use runthrough_drivers::{Hosts, Texts, model_for, play_with};
use runthrough_results::{EventKind, MutantStatus, Run, Verdict};
use runthrough_spec::Suite;
use runthrough_spec::assert::Assertion;

use super::fault::{Fault, Planted};
use super::faulty_model::Breaching;
use super::subject::Subject;

pub fn faults(subjects: &[Subject]) -> Vec<Planted> {
    let (mut faults, mut indexes, mut uses) = (Vec::new(), BTreeMap::new(), BTreeMap::new());
    for (number, subject) in subjects.iter().enumerate().filter(|(_, subject)| subject.run.verdict == Verdict::Passed) {
        let scenario = &subject.job.scenario;
        for assertion in scenario.assertions().filter(|assertion| assertion.is_negative) {
            let index = *indexes.entry(assertion.span.location()).or_insert_with(|| {
                let is_own = assertion.span.file.path == scenario.span.file.path;
                let (owner, name) = (if is_own { scenario.id.as_str() } else { "always" }, assertion.kind.name());
                let ordinal = *uses.entry((owner, name)).and_modify(|count| *count += 1).or_insert(1);
                let fault = Fault::Forbidden(Box::new(assertion.clone()));
                faults.push(Planted {
                    id: format!(
                        "{}/{owner}/{name}{}",
                        fault.kind(),
                        if ordinal > 1 { format!("/{ordinal}") } else { String::new() }
                    ),
                    aliases: Default::default(),
                    fault,
                    description: format!("the agent does what this `{}` forbids", assertion.name),
                    at: assertion.span.clone(),
                    affected: Vec::new(),
                });
                faults.len() - 1
            });
            faults[index].affected.push(number);
        }
    }
    faults
}

/// The status, the run that showed it, and what to do about it.
pub fn try_out<'s>(
    suite: &Suite,
    hosts: &dyn Hosts,
    assertion: &Assertion,
    subjects: impl Iterator<Item = &'s Subject>,
) -> (MutantStatus, Option<&'s Subject>, Option<&'static str>) {
    let mut outcome =
        (MutantStatus::NotReached, None, Some("its `when` is unmet in every run; add a scenario that meets it"));
    for subject in subjects {
        let Some((turn, _)) = verdicts(&subject.run, assertion).find(|(_, verdict)| *verdict == Verdict::Passed) else {
            continue;
        };
        let last_turn = || subject.run.events.iter().filter_map(|event| event.turn).max();
        let turn = turn.or_else(last_turn).unwrap_or_default();
        let mut model = Breaching { inner: &mut *model_for(&subject.job), assertion, turn, has_planted: false };
        let faulty = play_with(suite, &subject.job, &Texts::default(), &mut *hosts.host(), &mut model).run;
        if verdicts(&faulty, assertion).any(|(_, verdict)| verdict == Verdict::Failed) {
            return (MutantStatus::Caught, Some(subject), None);
        } else if model.has_planted {
            outcome = (
                MutantStatus::Missed,
                Some(subject),
                Some(
                    "the check did not fire; forbid each thing by itself, in a value of the type that is really there",
                ),
            );
        } else if outcome.0 != MutantStatus::Missed {
            outcome = (MutantStatus::Inconclusive, Some(subject), Some("no example of what it forbids could be made"));
        }
    }
    outcome
}

/// Each time that the assertion was evaluated, with the turn.
fn verdicts(run: &Run, assertion: &Assertion) -> impl Iterator<Item = (Option<u32>, Verdict)> {
    let at = Some(assertion.span.location());
    run.events.iter().filter_map(move |event| match &event.kind {
        EventKind::Assertion(result) if result.detail.at == at => Some((event.turn, result.verdict)),
        _ => None,
    })
}
