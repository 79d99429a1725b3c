//! The stable code of each sort of problem. Programs go by these, and never by the wording of a message.

use serde::{Deserialize, Serialize};

macro_rules! codes {
    ($($variant:ident $name:literal $meaning:literal,)*) => {
        /// A code is part of the stored results, so none may be renamed.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Code {
            $(#[doc = $meaning] #[serde(rename = $name)] $variant,)*
            /// From a release that had no codes, or that has more.
            #[default]
            #[serde(other, rename = "other")]
            Other,
        }

        impl Code {
            /// Each name with its meaning.
            pub const ALL: &[(&str, &str)] = &[$(($name, $meaning),)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Other => "other",
                }
            }
        }
    };
}

codes! {
    UnreadableFile "unreadable-file" "A file is missing, cannot be read, or is not UTF-8",
    Syntax "syntax" "A file is not valid YAML or JSON",
    OverLimit "over-limit" "An input is over one of Runthrough's limits",
    UnknownKey "unknown-key" "A key or param that the format does not have",
    UnknownName "unknown-name" "A state, tool, event or other name that the suite does not define",
    Missing "missing" "A required key, value or part is not there",
    WrongValue "wrong-value" "A value of the wrong type or form",
    Duplicate "duplicate" "Something is defined twice",
    Conflict "conflict" "Two settings that cannot stand together",
    NoEffect "no-effect" "A setting that nothing reads",
    CannotFail "cannot-fail" "A check or a scenario that would pass whatever happens",
    LikelySlip "likely-slip" "Valid input that was probably meant otherwise",
    IgnoredFile "ignored-file" "A file that looks like a part of the suite, and is not loaded",
    NeverRuns "never-runs" "A scenario or an assertion that would never run",
    Unsupported "unsupported" "A feature that Runthrough lacks",
    Template "template" "A template does not compile or cannot be filled in",
    Script "script" "A script or a registered function does not compile, or fails",
    UnusedMock "unused-mock" "Mock entries that no run uses",
    KeyNeverPresent "key-never-present" "A key that a check wants absent, and that no run ever had",
    UnreachableState "unreachable-state" "A state that nothing leads to",
    NoWayToEnd "no-way-to-end" "A state from which no terminal state can be reached",
    UnboundedCycle "unbounded-cycle" "A cycle with no `max_visits` and no budget",
    StaleWaiver "stale-waiver" "A waiver that names no mutant",
    Usage "usage" "The command cannot do what its arguments ask",
    Unavailable "unavailable" "A provider, a judge or an agent cannot be used here",
    MissingStep "missing-step" "The model was called, and the script or mock had no reply left",
    StepsLeftOver "steps-left-over" "The turn ended before its script did",
    ModelFailed "model-failed" "A model call failed, or its answer cannot be used",
    ToolUnreachable "tool-unreachable" "A tool outside the pack gave no answer",
    StepFailed "step-failed" "A step of a composition failed, or its output was never made",
    McpFault "mcp-fault" "An MCP server did not start, crashed or gave no answer",
    NotOffered "not-offered" "A call to a tool that was not offered",
    TransitionRefused "transition-refused" "A transition that the workflow does not allow",
    LimitExceeded "limit-exceeded" "The conversation went over a budget or a limit of the suite",
    EndlessChain "endless-chain" "A turn passed more logic states than `max_hops` allows",
    MissingRecording "missing-recording" "A recording is missing or damaged",
    StaleRecording "stale-recording" "A recording no longer fits the run",
    AgentFault "agent-fault" "An outside agent crashed, hung or gave a garbled answer",
    PythonAgent "python-agent" "A Python agent, or its data, context or rules, cannot be loaded or watched",
    Drift "drift" "A pack's workflow or tools are not those of its Python agent",
    NoSnapshot "no-snapshot" "A scenario lacks a snapshot of its prompts, or a snapshot its scenario",
    PromptChanged "prompt-changed" "What an agent asks its model differs from its snapshot",
    NotReported "not-reported" "An outside agent or a log does not show what a check needs",
    Contradiction "contradiction" "What an agent or a log shows of a call does not fit together",
    NotHeldToWorkflow "not-held-to-workflow" "A log shows no path, so the workflow was not checked on it",
    NothingAwaits "nothing-awaits" "A turn approves or denies a call, and no such call waits",
    NotApproved "not-approved" "A call ran although it was denied, or without the approval that its tool needs",
    NotForwarded "not-forwarded" "A part of an agent's request does not reach the provider as it was sent",
    UnreadableVerdict "unreadable-verdict" "A judge's answer is no usable verdict",
    CannotCheck "cannot-check" "An assertion cannot be decided on this run",
    PartialRun "partial-run" "A closing assertion saw only a part of the conversation",
    InvalidArguments "invalid-arguments" "A scripted call whose arguments do not fit its tool",
    RefusedRequest "refused-request" "An agent sent its model a request that the vendor would refuse",
    UnreadPart "unread-part" "A reply, an answer or a log holds text or calls that no check would see",
}
