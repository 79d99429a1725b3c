//! Mutation testing: plants one small fault at a time, and finds out whether the suite notices.
//!
//! [`Campaign::new`] plays the suite as it is and lists the faults. [`Campaign::run`] tries one of them, on any thread
//! and in any order, and [`tally`] scores the outcomes.

mod alter;
mod fault;
mod faulty_model;
mod forbidden;
mod in_python;
mod list;
mod subject;
mod suggest;
mod trial;
mod writes;

use fault::Planted;
use runthrough_drivers::Hosts;
use runthrough_lang::text::closest;
use runthrough_results::{Code, Diagnostic, Mutant, MutantStatus, Mutants, Results};
use runthrough_spec::Suite;
use subject::Subject;
use trial::Trial;

use crate::summary;
use crate::summary::Conclusion;

/// The version of `mutants.json` that this release writes.
const FORMAT: u32 = 1;

/// A green suite, and the faults to plant in it.
pub struct Campaign {
    /// Without its scenarios, so that a faulty copy is cheap.
    suite: Suite,
    subjects: Vec<Subject>,
    faults: Vec<Planted>,
    baseline: Results,
    left_out: Vec<String>,
}

/// Why a suite cannot be mutated.
#[derive(Debug)]
pub enum Refused {
    /// It is red with no fault planted, so every fault would seem to be caught.
    Red(Box<Results>),
    /// It has no scripted or replayed run. This says what was left out, and why.
    NothingToRun(Vec<String>),
    /// An error for each waiver that names no mutant.
    StaleWaivers(Vec<Diagnostic>),
}

impl std::fmt::Display for Refused {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Red(results) => {
                write!(f, "the suite is already red ({}), so a failure would prove nothing", results.tally())
            }
            Self::NothingToRun(left_out) => {
                f.write_str("the suite has no scripted or replayed run in which to plant a fault")?;
                left_out.iter().try_for_each(|reason| write!(f, "\n  {reason}"))
            }
            Self::StaleWaivers(errors) => {
                f.write_str(&errors.iter().map(|error| error.message.as_str()).collect::<Vec<_>>().join("\n"))
            }
        }
    }
}

impl Campaign {
    pub fn new(suite: &Suite, hosts: &dyn Hosts) -> Result<Self, Refused> {
        let subject::Baseline { subjects, results: baseline, left_out } = subject::play_baseline(suite, hosts);
        if matches!(summary::conclude(&baseline.summary()), Conclusion::Failed | Conclusion::Unfinished) {
            return Err(Refused::Red(Box::new(baseline)));
        }
        if subjects.is_empty() {
            return Err(Refused::NothingToRun(left_out));
        }
        let faults = match crate::python::has_python_agent(suite) {
            true => in_python::faults(suite, &subjects, hosts).map_err(|why| Refused::NothingToRun(vec![why]))?,
            false => list::faults(suite, &subjects),
        };
        let ids = || faults.iter().map(|planted| planted.id.as_str());
        let stale =
            suite.waivers.iter().filter(|waiver| !faults.iter().any(|planted| planted.is_named(&waiver.id))).map(
                |waiver| {
                    let hint = closest(&waiver.id, ids()).map(|id| format!("did you mean `{id}`?"));
                    waiver
                        .span
                        .error(Code::StaleWaiver, format!("the waiver `{}` matches no mutant", waiver.id))
                        .with_hint(hint)
                },
            );
        match stale.collect::<Vec<_>>() {
            stale if !stale.is_empty() => Err(Refused::StaleWaivers(stale)),
            _ => Ok(Self {
                suite: Suite { scenarios: Vec::new(), ..suite.clone() },
                subjects,
                faults,
                baseline,
                left_out,
            }),
        }
    }

    /// How many faults there are to try.
    pub fn len(&self) -> usize {
        self.faults.len()
    }

    pub fn is_empty(&self) -> bool {
        self.faults.is_empty()
    }

    /// The runs with no fault planted.
    pub fn baseline(&self) -> &Results {
        &self.baseline
    }

    /// A line for each sort of run that takes no part.
    pub fn left_out(&self) -> &[String] {
        &self.left_out
    }

    /// Tries the fault with this index, which is below [`Self::len`].
    pub fn run(&self, index: usize, hosts: &dyn Hosts) -> Mutant {
        let planted = &self.faults[index];
        let mut mutant = Trial::new(&self.suite, &self.subjects, planted, hosts).conclude();
        match self.suite.waivers.iter().find(|waiver| planted.is_named(&waiver.id)) {
            Some(_) if mutant.status == MutantStatus::Caught => {
                mutant.note = Some("the suite catches it, so its waiver can go".to_owned());
            }
            Some(waiver) => {
                (mutant.status, mutant.note) = (MutantStatus::Waived, Some(waiver.reason.clone()));
                (mutant.scenario, mutant.suggestion, mutant.suggestion_turn) = (None, None, None);
            }
            None => {}
        }
        mutant
    }
}

/// Counts and scores the mutants of one suite or of several.
pub fn tally(mutants: Vec<Mutant>) -> Mutants {
    use MutantStatus::{Caught, Inconclusive, Missed, NotReached, Waived};
    let count = |status| mutants.iter().filter(|mutant| mutant.status == status).count() as u32;
    let [caught, missed, not_reached, inconclusive, waived] =
        [Caught, Missed, NotReached, Inconclusive, Waived].map(count);
    let judged = caught + missed + not_reached;
    let score = (judged > 0).then(|| f64::from(caught) * 100.0 / f64::from(judged));
    Mutants { format: FORMAT, caught, missed, not_reached, inconclusive, waived, score, mutants }
}
