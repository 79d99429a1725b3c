//! `explore.json`: what a search over a model's moves found, and how far it got.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Detail, Edge, Run};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exploration {
    pub format: u32,
    pub packs: Vec<Explored>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Explored {
    pub pack: String,
    /// Every position that the listed values reach was visited, and no value or combination was left out.
    pub complete: bool,
    pub positions: u64,
    /// The calls tried.
    pub steps: u64,
    /// The shortest first.
    pub findings: Vec<Finding>,
    /// What may be a fault, and fails nothing.
    pub questions: Vec<Finding>,
    /// The tools that reached outside the sandbox.
    pub blocked: Vec<String>,
    /// Why finding nothing shows nothing: no call was made, or no rule was tested.
    pub unproven: Option<String>,
    /// Why it is not complete.
    pub gaps: Vec<String>,
    /// For each tool and argument: the values tried at the start, as JSON.
    pub values: BTreeMap<String, BTreeMap<String, Vec<String>>>,
    /// Those that have more fitting values, or more combinations of them, than were tried.
    pub sampled_tools: Vec<String>,
    pub edges_never_taken: Vec<Edge>,
    pub tools_that_never_worked: Vec<String>,
    pub invariants_never_tested: Vec<String>,
    /// Those on the user's words, which a search does not choose.
    pub invariants_not_testable: Vec<String>,
    /// Each tool whose writes were kept while its transition was refused.
    pub torn_calls: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FindingKind {
    Invariant,
    ScriptFault,
    DeadEnd,
    Endless,
    Crash,
    RefusedRequest,
    FailedCallWrote,
    LookupWrote,
    RepeatedWrite,
    MissingArgument,
}

impl FindingKind {
    pub fn is_a_question(self) -> bool {
        matches!(self, Self::RepeatedWrite | Self::MissingArgument)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: FindingKind,
    /// The invariant, the line of the script, or the state.
    pub name: String,
    /// The one at fault.
    #[serde(default)]
    pub tool: Option<String>,
    /// The model's calls in the witness, transitions included.
    pub calls: u32,
    /// A line for its start, and one for each step.
    pub witness: Vec<String>,
    pub detail: Detail,
    /// The path and text of a scenario that is red on it. `None` if none could be made.
    pub scenario: Option<(String, String)>,
    pub run: Option<Run>,
    /// For a question: the invariant that would make it a finding, as YAML.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
}

impl Finding {
    pub fn headline(&self) -> String {
        let (name, plural) = (&self.name, if self.calls == 1 { "" } else { "s" });
        let tool = self.tool.as_ref().map_or("the agent".to_owned(), |tool| format!("`{tool}`"));
        let what = match self.kind {
            FindingKind::Crash => format!("{tool} crashes"),
            FindingKind::RefusedRequest => "the agent sends a request that its model's vendor would refuse".to_owned(),
            FindingKind::FailedCallWrote => format!("{tool} fails, and still changes the data"),
            FindingKind::LookupWrote => format!("{tool} should only read, and overwrites a value"),
            FindingKind::RepeatedWrite => format!("{tool} writes again when the same call is made again"),
            FindingKind::MissingArgument => {
                format!("the agent crashes if its model calls {tool} with an argument left out")
            }
            FindingKind::Invariant => format!("the invariant `{name}` is broken"),
            FindingKind::ScriptFault => {
                self.detail.message.clone().unwrap_or_else(|| format!("a script fails at {name}"))
            }
            FindingKind::DeadEnd => format!("`{name}` can be a dead end, from which no terminal state can be reached"),
            FindingKind::Endless => format!("the logic states {name} go round without end"),
        };
        format!("in {} call{plural}, {what}", self.calls)
    }
}

impl Explored {
    pub fn headline(&self) -> String {
        let counted = |number: u64, noun: &str| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
        let mut found = match (self.findings.len(), &self.unproven) {
            (0, None) => "nothing found".to_owned(),
            (0, Some(reason)) => format!("nothing shown, as {reason}"),
            (number, _) => counted(number as u64, "finding"),
        };
        if !self.questions.is_empty() {
            found += &format!(", {}", counted(self.questions.len() as u64, "question"));
        }
        let values = self.values.values().flat_map(BTreeMap::values).map(Vec::len).sum::<usize>() as u64;
        let extent = match (self.complete, values) {
            (false, _) => "not complete".to_owned(),
            (true, 0) => "complete over every order of calls".to_owned(),
            (true, _) => format!("complete over the {} listed", counted(values, "value")),
        };
        format!("{}: {found}; the search is {extent} ({} calls, {} positions)", self.pack, self.steps, self.positions)
    }

    /// Whether it found nothing, where it could have.
    pub fn is_clear(&self) -> bool {
        self.findings.is_empty() && self.unproven.is_none()
    }

    /// All that limits what it proves, a sentence each.
    pub fn notes(&self) -> Vec<String> {
        let edge =
            |edge: &Edge| format!("{} -[{}]-> {}", edge.from, edge.event.as_deref().unwrap_or_default(), edge.to);
        let lists = [
            ("no move took these edges", &self.edges_never_taken.iter().map(edge).collect()),
            ("these tools have more values or combinations than were tried", &self.sampled_tools),
            ("the sandbox stopped these tools, for which a scenario can give stand-ins", &self.blocked),
            ("no call of these tools succeeded", &self.tools_that_never_worked),
            ("these invariants were never put to the test", &self.invariants_never_tested),
            ("these invariants are on the user's words, which a search cannot test", &self.invariants_not_testable),
            ("a call of these kept its writes while its transition was refused", &self.torn_calls),
        ];
        let filled = lists.into_iter().filter(|(_, items): &(_, &Vec<String>)| !items.is_empty());
        self.gaps.iter().cloned().chain(filled.map(|(what, items)| format!("{what}: {}", items.join(", ")))).collect()
    }

    /// A line for each argument.
    pub fn value_lines(&self) -> Vec<String> {
        let arguments =
            self.values.iter().flat_map(|(tool, arguments)| arguments.iter().map(move |argument| (tool, argument)));
        arguments.map(|(tool, (name, values))| format!("{tool}.{name}: {}", values.join(", "))).collect()
    }
}
