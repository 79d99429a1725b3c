//! The stable code of each sort of problem. Programs go by these, and never by the wording of a message.

use serde::{Deserialize, Serialize};

macro_rules! codes {
    (
        $($variant:ident $name:literal $meaning:literal,)*
        @lints
        $($lint:ident $lint_name:literal $lint_meaning:literal,)*
    ) => {
        /// A code is part of the stored results, so none may be renamed.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Code {
            $(#[doc = $meaning] #[serde(rename = $name)] $variant,)*
            $(#[doc = $lint_meaning] #[serde(rename = $lint_name)] $lint,)*
            /// From a release that had no codes, or that has more.
            #[default]
            #[serde(other, rename = "other")]
            Other,
        }

        impl Code {
            /// Each that is no lint, with its meaning.
            pub const PROBLEMS: &[(Self, &str)] = &[$((Self::$variant, $meaning),)*];
            /// Each lint, with its meaning.
            pub const LINTS: &[(Self, &str)] = &[$((Self::$lint, $lint_meaning),)*];

            pub fn as_str(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    $(Self::$lint => $lint_name,)*
                    Self::Other => "other",
                }
            }

            /// Whether a suite can be wrongly green with it. Then it is an error, unless it is allowed.
            pub fn is_lint(self) -> bool {
                matches!(self, $(Self::$lint)|*)
            }
        }
    };
}

impl Code {
    pub fn lint_named(name: &str) -> Option<Self> {
        Self::LINTS.iter().map(|(code, _)| *code).find(|code| code.as_str() == name)
    }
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
    NoEffect "no-effect" "A setting that nothing reads, and on which no check rests",
    CannotFail "cannot-fail" "A check or a scenario that would pass whatever happens",
    LikelySlip "likely-slip" "Valid input that was probably meant otherwise, and that would show by a failure",
    NeverRuns "never-runs" "A scenario or an assertion that would never run",
    Unsupported "unsupported" "A feature that Runthrough lacks",
    Template "template" "A template does not compile or cannot be filled in",
    Script "script" "A script or a registered function does not compile, or fails",
    UnusedMock "unused-mock" "Mock entries that no run uses",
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
    UnreadPart "unread-part" "A reply, an answer or a log holds text or calls that no check would see",
    UnusedAllow "unused-allow" "An `allow` that silences nothing",
    @lints
    KeyNeverPresent "key-never-present" "A check rests on a key that no run had, and that nothing declares",
    UndefinedName "undefined-name" "A check or a step names a tool, state or other thing that the suite lacks",
    MisnamedTool "misnamed-tool" "A check is about a tool that is never called, while one of nearly that name is",
    NoSuchEdge "no-such-edge" "A negated move is no edge of the workflow",
    SchemaConflict "schema-conflict" "A forbidden value is one that the tool's schema rules out",
    EmptyRange "empty-range" "No value is within the forbidden bounds",
    AlwaysTrue "always-true" "A check holds whatever happens",
    SelfComparison "self-comparison" "A value is compared with itself",
    NegatedList "negated-list" "`not` over several things fails only if all of them hold together",
    NegatedWhole "negated-whole" "A negation fails only on one whole list, prompt or set of changes",
    NearMiss "near-miss" "What a check forbids happened, and only its layout or spelling hid it",
    RegexAsText "regex-as-text" "A regular expression stands where plain text is searched for",
    ListAsText "list-as-text" "What looks like a list is one text",
    SplitAmount "split-amount" "YAML splits an amount at its comma",
    StrayCharacter "stray-character" "A forbidden text has a character that was not meant as a part of it",
    CutByComment "cut-by-comment" "YAML takes the end of a text for a comment",
    SlashedPattern "slashed-pattern" "A regular expression has slashes around it",
    DoubledBackslash "doubled-backslash" "A regular expression has a backslash too many",
    BracketedWords "bracketed-words" "A regular expression has words in brackets, which match any one letter",
    AsciiBoundary "ascii-boundary" "`\\b` stands beside a letter that it does not know",
    UnmatchablePattern "unmatchable-pattern" "A regular expression, or one of its alternatives, can match no text",
    IdleKeyword "idle-keyword" "A keyword of a JSON Schema checks nothing",
    UnfilledTemplate "unfilled-template" "A template stands where none is filled in",
    IgnoredParam "ignored-param" "A param of a PromptArena assertion is not read",
    BlindScript "blind-script" "A script check passes without reading the conversation",
    DroppedReason "dropped-reason" "A script works out a reason for failing, and does not return it",
    NeverEqual "never-equal" "A script or a branch compares two things that are never equal",
    NoEvidence "no-evidence" "Nothing in a scenario was put to the test",
    UnmetWhen "unmet-when" "Each check of a scripted scenario is skipped by its `when`",
    UncheckedRule "unchecked-rule" "A scenario's own rule cannot be checked in it",
    UnmeasuredBudget "unmeasured-budget" "A budget of time, tokens or cost meets no run that measures them",
    PlaceholderReply "placeholder-reply" "A check reads the placeholder that stands for an adversary's words",
    UnusedStandIn "unused-stand-in" "A stand-in, or one of its results, is never used",
    UnusedInput "unused-input" "A scenario's store, data, variable or move of the clock is never read",
    UnusedLimit "unused-limit" "A limit is on something that its run does not count",
    UnusedGuardrail "unused-guardrail" "A guardrail is never applied",
    UnusedModel "unused-model" "An outside agent never asks the provider or the steps that it is given",
    UnusedTools "unused-tools" "An outside agent never connects to the tools that the pack serves",
    RefusedRequest "refused-request" "An agent sent its model a request that the vendor would refuse",
    IgnoredFile "ignored-file" "A file that looks like a part of the suite is not loaded",
    UnusedRecording "unused-recording" "A recording is never replayed",
    CommaInTag "comma-in-tag" "A tag holds a comma, so `--tag` never selects it",
}
