//! What the runs came to for each rule, and for all tasks together.

use serde::{Deserialize, Serialize};

use crate::{Location, Results, Trials, is_default};

/// One step that broke an invariant. The invariant's verdict is among the events, once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breach {
    /// The index among the run's events of the call, the move or the write.
    pub event: usize,
    pub rule: String,
    pub actual: String,
}

/// How the conversations fared against one invariant, one assertion on logs, or one whose `when` no run met.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RuleCount {
    pub pack: String,
    /// The invariant's name, or the assertion's type.
    pub name: String,
    pub is_invariant: bool,
    pub at: Option<Location>,
    /// The runs that have it, and how many of those are logs.
    pub runs: u32,
    pub logs: u32,
    /// The ids of the runs that broke it.
    pub broken_by: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub errors: u32,
    #[serde(skip_serializing_if = "is_default")]
    pub skipped: u32,
    /// The runs in which no step applied to it.
    #[serde(skip_serializing_if = "is_default")]
    pub untested: u32,
}

impl RuleCount {
    pub fn describe(&self) -> String {
        let plural = if self.runs == 1 { "" } else { "s" };
        let mut text = format!("broken in {} of {} conversation{plural}", self.broken_by.len(), self.runs);
        for (number, what) in [(self.errors, "could not be checked in"), (self.skipped, "not checked in")] {
            text.extend((number > 0).then(|| format!("; {what} {number}")));
        }
        text + if self.is_idle() { "; never put to the test" } else { "" }
    }

    pub fn is_idle(&self) -> bool {
        self.untested > 0 && self.untested + self.skipped == self.runs
    }
}

impl Results {
    /// For each pack, provider and source that has trials of several tasks: a line with their mean pass^k.
    pub fn mean_pass_rates(&self) -> Vec<String> {
        let mut all: Vec<&Trials> = self.trials.iter().collect();
        let group = |trials: &Trials| (trials.pack.clone(), trials.provider.clone(), trials.source);
        all.sort_by_key(|trials| group(trials));
        let line = |tasks: &[&Trials]| {
            let fewest = tasks.iter().map(|task| task.pass_hat_k.len()).min().unwrap_or(0);
            let mean = |k: usize| tasks.iter().map(|task| task.pass_hat_k[k - 1]).sum::<f64>() / tasks.len() as f64;
            let means: Vec<_> = (1..=fewest.min(10)).map(|k| format!("pass^{k} {:.2}", mean(k))).collect();
            let (pack, provider, source) = group(tasks[0]);
            format!("{pack} [{provider}, {}]: mean of {} tasks: {}", source.as_str(), tasks.len(), means.join(", "))
        };
        all.chunk_by(|a, b| group(a) == group(b)).filter(|tasks| tasks.len() > 1).map(line).collect()
    }
}
