//! Gathers the lints of a suite once all of it is read, and works out what is left for its runs to settle.

use std::collections::BTreeSet;
use std::sync::Arc;

use runthrough_results::{Allowance, Diagnostic, Sought};
use runthrough_spec::{Lints, Pending, Scenario, Suite, Workflow};

use crate::declared::Declared;

/// `suite.warnings` must hold no lint yet.
pub fn gather(suite: &mut Suite) {
    let mut gathered =
        Gathered { declared: Declared::new(suite), suite, flagged: BTreeSet::new(), pending: Pending::default() };
    gathered.add(&[&suite.lints], None, true);
    let states = suite.workflow.iter().flat_map(Workflow::states).filter_map(|state| state.prompt.as_ref());
    let mut prompts: Vec<_> =
        states.chain(suite.scenarios.iter().filter_map(|scenario| scenario.prompt.as_ref())).collect();
    prompts.sort_by_key(|prompt| Arc::as_ptr(prompt));
    prompts.dedup_by_key(|prompt| Arc::as_ptr(prompt));
    for guardrail in prompts.into_iter().flat_map(|prompt| &prompt.guardrails) {
        gathered.add(&[&guardrail.assertion.lints, &suite.lints], None, true);
    }
    suite.checks.iter().for_each(|check| gathered.add(&[&check.lints, &suite.lints], None, false));

    let has_logs = suite.scenarios.iter().any(|scenario| is_log(scenario));
    gathered.add_shared(&suite.blank, has_logs);
    for same in suite.scenarios.chunk_by(|a, b| a.written_id() == b.written_id()) {
        gathered.add_scenario(&same[0]);
    }

    let Gathered { flagged, mut pending, .. } = gathered;
    for list in [&mut pending.allowed, &mut pending.idle_allowances] {
        list.sort();
        list.dedup();
    }
    pending.idle_allowances.retain(|allowance| pending.allowed.binary_search(allowance).is_err());
    pending.errors.sort();
    pending.errors.dedup();
    pending.sought.sort();
    pending.sought.dedup();
    suite.warnings.extend(flagged);
    suite.warnings.sort();
    suite.pending = Arc::new(pending);
}

fn is_log(scenario: &Scenario) -> bool {
    scenario.targets.iter().any(|target| target.is_transcript())
}

struct Gathered<'a> {
    suite: &'a Suite,
    declared: Declared<'a>,
    /// The lints that nothing allows.
    flagged: BTreeSet<Diagnostic>,
    pending: Pending,
}

impl<'a> Gathered<'a> {
    fn add_scenario(&mut self, scenario: &'a Scenario) {
        let (own, of_pack) = (&scenario.lints, &self.suite.lints);
        self.add(&[own, of_pack], None, false);
        let assertions = scenario.turns.iter().flat_map(|turn| &turn.expect).chain(&scenario.closing);
        let invariants = scenario.invariants.iter().filter(|invariant| scenario.owns(&invariant.span));
        for lints in assertions.map(|assertion| &assertion.lints).chain(invariants.map(|invariant| &invariant.lints)) {
            self.add(&[lints, own, of_pack], Some((scenario, is_log(scenario))), false);
        }
    }

    fn add_shared(&mut self, blank: &'a Scenario, has_logs: bool) {
        let always = blank.always.iter().map(|assertion| &assertion.lints);
        for lints in always.chain(blank.invariants.iter().map(|invariant| &invariant.lints)) {
            self.add(&[lints, &self.suite.lints], Some((blank, has_logs)), false);
        }
    }

    /// Adds the first of `scopes`; the others are around it. `checked` is the scenario that it checks, and whether that
    /// may be a log. With `is_of_no_run`, no run will report what was found in it.
    fn add(&mut self, scopes: &[&Lints], checked: Option<(&Scenario, bool)>, is_of_no_run: bool) {
        let allowance = |code| -> Option<Allowance> { Lints::allowance(scopes, code).cloned() };
        self.pending.idle_allowances.extend(scopes[0].allowed.iter().cloned());
        for lint in &scopes[0].found {
            match allowance(lint.code) {
                Some(allowance) => self.pending.allowed.push(allowance),
                None => {
                    let error = is_of_no_run.then(|| lint.clone().denied(self.suite.allows_by_flag()));
                    self.pending.errors.extend(error);
                    self.flagged.insert(lint.clone());
                }
            }
        }
        let (scenario, is_log) = checked.unwrap_or((&self.suite.blank, false));
        for (path, at) in scopes[0].sought.iter().filter(|(path, _)| !self.declared.has(path, scenario, is_log)) {
            let name = Sought::new(path.clone(), at.location());
            let (is_in_a_script, allowed_by) = (self.declared.is_in_a_script(&name), allowance(name.code()));
            self.pending.sought.push(Sought { is_in_a_script, allowed_by, ..name });
        }
    }
}
