//! Every key of the native format. The loader refuses all others, and the JSON Schemas are made from these tables.

use runthrough_lang::source::Position;
use runthrough_lang::yaml::{Fields, Node, Shape, Tree};

/// A map's keys, each as name, shape and meaning. A name that ends in `*` is required.
///
/// A shape is `text`, `flag`, `count`, `number`, `map`, `null`, `any`, `=a,b` (one of these), a table's name, `[shape]` for a
/// list, `{shape}` for a map with free keys, or several of these with `|` between.
pub struct Table(pub &'static str, pub &'static [(&'static str, &'static str, &'static str)]);

impl Table {
    pub fn read<'a>(&self, node: Node<'a>) -> Option<Fields<'a>> {
        node.fields(&self.1.iter().map(|(name, ..)| name.trim_end_matches('*')).collect::<Vec<_>>())
    }

    /// As [`Self::read`], but nothing at all stands for an empty map.
    pub fn read_or_empty<'a>(&self, node: Node<'a>) -> Option<Fields<'a>> {
        static EMPTY: Tree = Tree { position: Position::START, inserted: false, shape: Shape::Map(Vec::new()) };
        self.read(if node.tree.is_null() { Node { tree: &EMPTY, ..node } } else { node })
    }

    pub fn under<'a>(&self, fields: Fields<'a>, key: &str) -> Option<Fields<'a>> {
        self.read(fields.get(key)?)
    }
}

pub const ALL: &[&Table] = &[
    &PACK,
    &WORKFLOW,
    &ENGINE,
    &BUDGET,
    &STATE,
    &FILE,
    &TOOL,
    &STAND_IN,
    &HTTP,
    &PROVIDER,
    &PRICES,
    &LIMITS,
    &RECORDINGS,
    &SCENARIO,
    &TURN,
    &PERSONA,
    &STEP,
    &SIDE_REQUEST,
    &MODEL_ERROR,
    &CHECK,
    &AGENT,
    &AGENT_HTTP,
    &AGENT_FETCH,
    &MCP_SERVER,
    &INVARIANT,
    &TRANSCRIPT,
    &ANSWER,
    &EXPLORE,
];

const SCHEMA: (&str, &str, &str) = ("$schema", "text", "For editors.");

const ALLOW: (&str, &str, &str) = ("allow", "{text}", "Lints to let pass here: each code, with the reason.");

pub const PACK: Table = Table(
    "pack",
    &[
        ("format*", "count", "The version of this format: 1."),
        ("name*", "text", "The pack's name, which is part of each run's id."),
        ("description", "text", "For readers."),
        ("clock", "text", "What `now` is, such as 2027-07-15T00:00:00Z."),
        ("store", "map", "The business data with which each session starts."),
        (
            "store_files",
            "{text}",
            "More keys of the store, each with the path of the JSON or YAML file that it starts as.",
        ),
        ("data", "map", "Read-only data by name: the path of a JSON or YAML file, or the value itself."),
        ("variables", "map", "More names for templates."),
        ("workflow", "workflow", "The states and the edges between them."),
        ("agent", "agent", "An outside agent to test; the workflow is then what it must obey."),
        ("tools", "{tool|null}|[text]", "The tools, by name. For an outside agent, their names are enough."),
        ("mcp", "{mcp_server}", "MCP servers, by name, whose tools the states may list."),
        ("providers", "{provider}", "Live models, by name."),
        ("judge", "text", "The provider that answers judge checks."),
        ("always", "[assertion]", "Assertions for every turn of every scenario."),
        ("invariants", "[invariant]", "Rules for every step of every run."),
        ("side_requests", "[side_request]", "Answers to an outside agent's requests beside the conversation."),
        ("guardrails", "[assertion]", "Checks that replace a reply which fails them, in every state."),
        (
            "skills",
            "[map]",
            "Skills: `{path}` of a folder with SKILL.md files, or `{name, description, instructions}`.",
        ),
        ("limits", "limits", "Bounds on each conversation."),
        ("explore", "explore", "What `runthrough explore` tries."),
        ("recordings", "recordings", "What to mask in recordings."),
        (
            "tool_error_pattern",
            "text|{text}",
            "A regular expression that marks a result from outside the pack as failed; or one for each tool, with `*` for the rest.",
        ),
        (
            "waived_mutants",
            "{text}",
            "Mutants that `mutate` does not count: each id, with the reason why it is no fault.",
        ),
        ALLOW,
        SCHEMA,
    ],
);

pub const WORKFLOW: Table = Table(
    "workflow",
    &[
        ("entry*", "text", "The first state."),
        ("states*", "{state|null}", "The states, by name."),
        ("ignore_states", "[text]", "States of an outside agent to leave out of its path."),
        ("budget", "budget", "Bounds on the whole conversation."),
        ("engine", "engine", "PromptArena's place for `budget`."),
    ],
);

pub const ENGINE: Table = Table("engine", &[("budget", "budget", "Bounds on the whole conversation.")]);

pub const BUDGET: Table = Table(
    "budget",
    &[
        ("max_total_visits", "count", "States entered, the first included."),
        ("max_tool_calls", "count", "Tool calls, transitions included."),
        ("max_wall_time_sec", "count", "Seconds spent in the agent's model calls."),
    ],
);

pub const STATE: Table = Table(
    "state",
    &[
        ("prompt", "text|file", "The system prompt, a template."),
        ("description", "text", "For readers."),
        ("tools", "[text]", "The tools that the model is offered here."),
        ("on_event", "{text}", "Events that the model fires, each with its target state."),
        ("on_outcome", "{text}", "Events that only a script fires, each with its target state."),
        ("next", "text|[text]", "The states to which an outside agent may move, with no event."),
        (
            "entered_by",
            "text|map|[any]",
            "The tool by which an outside agent hands over to this state, or `{TOOL: MATCHER}`; or a list.",
        ),
        ("run", "text", "FILE.FUNCTION: makes this a logic state, with no model call."),
        ("before_turn", "text", "FILE.FUNCTION to run when a turn begins in this state."),
        ("terminal", "flag", "Entering it completes the session."),
        ("max_visits", "count", "How often it may be entered."),
        ("on_max_visits", "text", "The state to enter in its place after that."),
        ("artifacts", "map", "Notes that the model may set, by name: `{mode: replace}` or `{mode: append}`."),
        ("provider", "text", "The provider for this state, on live and replayed runs."),
        ("guardrails", "[assertion]", "Checks that replace a reply which fails them."),
        ("skills", "text", "`none`, or a glob over the folders of the skills that may be activated here."),
    ],
);

pub const FILE: Table = Table("file", &[("file*", "text", "A path, relative to the pack.")]);

const RESULT: (&str, &str, &str) = ("result", "any", "A fixed result; its texts are templates that also see `args`.");
const RUN: (&str, &str, &str) = ("run", "text", "FILE.FUNCTION that implements it.");
const HTTP_KEY: (&str, &str, &str) = ("http", "http", "An endpoint that implements it.");
const ERROR: (&str, &str, &str) = ("error", "text", "It always fails, with this message.");

pub const TOOL: Table = Table(
    "tool",
    &[
        ("description", "text", "What the model is told about it."),
        ("parameters", "map", "The JSON Schema of its arguments."),
        ("returns", "map", "The JSON Schema of its result."),
        ("needs_approval", "flag", "Each call waits until a turn approves or denies it."),
        RESULT,
        RUN,
        HTTP_KEY,
        ERROR,
        RAISES,
        TIMES_OUT,
    ],
);

const RAISES: (&str, &str, &str) =
    ("raises", "text", "A Python agent's tool raises this class: a built-in one, or `MODULE:CLASS`.");
const TIMES_OUT: (&str, &str, &str) = ("timeout", "flag", "A Python agent's tool times out.");

pub const STAND_IN: Table = Table(
    "stand_in",
    &[RESULT, ("results", "[answer]", "One for each call, in order."), RUN, HTTP_KEY, ERROR, RAISES, TIMES_OUT],
);

pub const ANSWER: Table = Table(
    "answer",
    &[
        ("result", "any", "The call's result, which is no template."),
        ("error", "text", "The call fails, with this message."),
        RAISES,
        TIMES_OUT,
    ],
);

pub const INVARIANT: Table = Table(
    "invariant",
    &[
        ("name*", "text", "For reports."),
        ("holds", "text", "A script expression that is true after every call, transition and logic state."),
        ("python", "text", "`MODULE:FUNCTION`, which a Python agent's process runs after every call."),
        ("tool", "text|[text]", "The tools whose calls the other forms are about."),
        ("only_after", "text|[text]", "Each call comes after a successful call of one of these."),
        ("user_said", "text", "A regular expression that the user's latest message before each call matches."),
        ("at_most", "count", "The tools succeed at most so often, together."),
        ("per", "text", "With `at_most`: an argument, for each of whose values the calls are counted."),
        ("attempts", "flag", "With `at_most`: calls that failed count too."),
        ("approved", "flag", "A person approved each call that ran."),
        ("never", "text", "A fault that no call is: `crash`, `failed_call_wrote` or `lookup_wrote`."),
        ALLOW,
    ],
);

pub const EXPLORE: Table = Table(
    "explore",
    &[
        ("calls_per_step", "count", "The calls that a model may make at once; 2 by default."),
        ("advance", "[text]", "Moves of the clock to try between turns, each at most twice on a path."),
        ("values", "{[any]}", "More values for the arguments of each name."),
    ],
);

pub const TRANSCRIPT: Table = Table(
    "transcript",
    &[
        ("files*", "text|[text]", "Paths, in which `*` and `**` are wildcards."),
        ("select", "text", "A JMESPath expression that gives the list of each file's conversations."),
    ],
);

pub const HTTP: Table = Table(
    "http",
    &[
        ("url*", "text", "`{name}` takes that argument, percent-encoded, and `${VAR}` an environment variable."),
        (
            "method",
            "=GET,POST,PUT,PATCH,DELETE",
            "POST by default. The other arguments are the JSON body, or the query of GET and DELETE.",
        ),
        ("headers", "{text}", "`${VAR}` takes an environment variable."),
        ("body", "text", "A JMESPath expression that makes the body from the arguments."),
        ("result", "text", "A JMESPath expression that makes the result from the answer."),
        ("timeout", "text", "30s by default."),
    ],
);

pub const PROVIDER: Table = Table(
    "provider",
    &[
        (
            "api*",
            "=openai,openai-responses,anthropic,gemini,gemini-interactions",
            "Chat Completions, Responses, Messages, or Gemini's generateContent or Interactions.",
        ),
        ("model*", "text", "The model's name."),
        ("base_url", "text", "The vendor's own by default. It may end in a query, such as Azure's, and hold `${VAR}`."),
        (
            "key_env",
            "text",
            "The variable that holds the key. At the vendor's own address, `OPENAI_API_KEY`, `ANTHROPIC_API_KEY` or `GEMINI_API_KEY` by default.",
        ),
        (
            "headers",
            "{text}",
            "More headers, or other values for the usual ones, such as `anthropic-version: 2023-06-01`. They may hold `${VAR}`.",
        ),
        ("temperature", "number", "Sent with each request."),
        ("max_tokens", "count", "Sent under the name that the API and model take; 16,384 by default on Messages."),
        (
            "parameters",
            "map",
            "More fields for each request's body. Maps are merged with an agent's, and `null` leaves a field out.",
        ),
        ("prices", "prices", "For limits on cost."),
        ("timeout", "text", "For one request; 10m by default."),
        ("retries", "count", "After a rate limit or an outage: up to 10, and 3 by default."),
        ("concurrency", "count", "Requests under way at once to this address; 4 by default."),
    ],
);

pub const PRICES: Table = Table(
    "prices",
    &[
        ("input*", "number", "US dollars for a million input tokens."),
        ("output*", "number", "US dollars for a million output tokens."),
    ],
);

pub const LIMITS: Table = Table(
    "limits",
    &[
        ("max_rounds", "count", "Model calls in a turn; 50 by default."),
        ("max_hops", "count", "Logic states in a turn; 32 by default."),
        ("max_tool_calls_per_turn", "count", "Tool calls in a turn."),
        ("max_total_tool_calls", "count", "Tool calls in a conversation."),
        ("max_cost_usd", "number", "The cost of the agent's model calls in a conversation."),
    ],
);

pub const RECORDINGS: Table = Table(
    "recordings",
    &[
        ("volatile", "[text]", "Regular expressions for text that differs from run to run."),
        ("redact", "[text]", "Regular expressions for text that must not be stored."),
    ],
);

pub const SCENARIO: Table = Table(
    "scenario",
    &[
        ("name", "text", "The scenario's id; the file's stem by default."),
        ("description", "text", "For readers."),
        ("tags", "[text]", "For --tag."),
        ("start", "text", "The first state, if not the entry."),
        (
            "session",
            "text|map",
            "A saved session to go on from: a run's `session` in results.json, or a file that holds one.",
        ),
        ("clock", "text", "Replaces the pack's clock."),
        (
            "repeatable_ids",
            "flag",
            "A Python agent's own code gets the same ids from `uuid4` and `secrets` in each run.",
        ),
        ("store", "map", "Replaces these top-level keys of the pack's store."),
        ("store_files", "{text}", "As `store`, with the path of a file for each key."),
        ("data", "map", "Replaces these items of the pack's data."),
        ("variables", "map", "Replaces these variables of the pack."),
        ("tools", "{stand_in}", "Replaces how these tools answer."),
        ("limits", "limits", "Replaces these limits of the pack."),
        ("sources", "[=scripted,replayed,live]", "Where the model's replies come from; one run of each."),
        ("providers", "[text]", "The providers of its live and replayed runs."),
        ("trials", "count", "How often to run it, replays aside."),
        ("min_pass_rate", "number", "The share of trials that must pass, from 0 to 1; all by default."),
        ("trial_of", "text", "A task: the runs of all scenarios that name it count as its trials."),
        ("transcript", "text|transcript", "Logs to check, in place of playing turns. Each conversation is a run."),
        ("adversarial", "flag", "Refusals, steps missing or left over, budgets and limits are no failures."),
        ("invariants", "[invariant]", "More rules, beside the pack's."),
        ("side_requests", "[side_request]", "More of them, which come before the pack's."),
        ("turns", "[turn|null]", "The conversation. With a transcript, only each turn's `label` and `expect`."),
        ("expect", "[assertion]", "Assertions on the whole conversation."),
        ALLOW,
        SCHEMA,
    ],
);

pub const TURN: Table = Table(
    "turn",
    &[
        ("user", "text", "The user's message, a template. With none, the agent speaks unasked."),
        ("persona", "persona", "A model writes the user's messages, for several turns."),
        (
            "approve",
            "text|map|[any]",
            "In place of `user`: a tool whose waiting call may run, `{TOOL: EDITED ARGUMENTS}`, or a list.",
        ),
        ("deny", "text|map|[any]", "In place of `user`: the tools whose waiting calls may not run."),
        ("label", "text", "For reports."),
        ("advance", "text", "Moves the clock first, such as 11m or 3d."),
        ("model", "[step]", "What a scripted model does in this turn."),
        ("expect", "[assertion]", "Assertions on this turn."),
    ],
);

pub const PERSONA: Table = Table(
    "persona",
    &[
        ("goal*", "text", "What the user wants, and what they know."),
        ("description", "text", "Who the user is, and how they write."),
        ("max_turns*", "count", "It stops here if it has not met its goal."),
        ("provider", "text", "The run's own by default."),
    ],
);

pub const STEP: Table = Table(
    "step",
    &[
        ("say", "text", "The model's text, a template. With no call beside it, it ends the turn."),
        ("call", "text|map|[any]", "`{TOOL: ARGUMENTS}`, or a list of them made in parallel."),
        ("transition", "text|map", "The event to fire, or `{event, context}`."),
        ("error", "text|model_error", "The model call fails, with this message."),
        ("for", "map", "A matcher: the step answers the first request that matches, whenever it comes."),
        ("optional", "flag", "It may be left over."),
        DELAY,
    ],
);

const DELAY: (&str, &str, &str) = ("delay", "text", "How long an outside agent waits for the answer, such as 200ms.");

pub const SIDE_REQUEST: Table = Table(
    "side_request",
    &[
        ("for*", "map", "A matcher: the entry answers every request that matches."),
        ("say", "text", "The model's text, a template. With no answer here, the run's provider gives one."),
        ("call", "text|map|[any]", "`{TOOL: ARGUMENTS}`, for an answer that comes as a call."),
        ("error", "text|model_error", "The model call fails, with this message."),
        DELAY,
    ],
);

pub const MODEL_ERROR: Table = Table(
    "model_error",
    &[
        ("status*", "count", "The HTTP status. If a client tries again, the next step answers."),
        ("message", "text", "What the error says."),
        ("retry_after", "text", "The wait that it asks for, such as 0s."),
    ],
);

pub const MCP_SERVER: Table = Table(
    "mcp_server",
    &[
        ("command", "[text]", "A program and its arguments, started with no shell in the pack's folder."),
        ("env", "{text}", "More variables for it. `${VAR}` takes one of the environment, or `RUNTHROUGH_SCRATCH`."),
        ("url", "text", "A streamable HTTP endpoint, in place of a command."),
        ("headers", "{text}", "For that endpoint. `${VAR}` takes an environment variable."),
        ("store", "text", "A tool of the server, hidden from the model, whose result is the store."),
        (
            "reuse",
            "flag",
            "One process serves many runs, which it tells apart by `runthrough/session` in each call's `_meta`.",
        ),
        ("timeout", "text", "For starting, and for each call; 60s by default."),
    ],
);

pub const CHECK: Table = Table(
    "check",
    &[
        ("name*", "text", "The check's name."),
        ("call", "text", "FILE.FUNCTION to call."),
        ("args", "any", "A list gives one value for each parameter; anything else is the only one."),
        ("eval", "text", "A script expression, in place of `call`."),
        ("returns*", "any", "A matcher for the result. A refusal is `{refused: FEEDBACK}`."),
        ("clock", "text", "Replaces the pack's clock."),
        ("store", "map", "Replaces these top-level keys of the pack's store."),
        ("store_files", "{text}", "As `store`, with the path of a file for each key."),
        ("data", "map", "Replaces these items of the pack's data."),
        ALLOW,
    ],
);

pub const AGENT: Table = Table(
    "agent",
    &[
        (
            "python",
            "text",
            "`MODULE:OBJECT`: an agent of the OpenAI Agents SDK, Pydantic AI or ADK, or a LangGraph graph.",
        ),
        ("path", "text|[text]", "With `python`: more folders to import from. The pack's own is always one."),
        ("context", "text", "With `python`: `MODULE:FUNCTION`, which makes each run's context, deps or first state."),
        ("store", "text", "With `python`: the business data, as `MODULE:OBJECT` or a SQLite file; found by default."),
        (
            "interpreter",
            "text",
            "With `python`: the Python, 3.10 or later, that has the agent's packages; `python3` by default.",
        ),
        ("working_folder", "text", "With `python`: the agent's current folder; the pack's by default."),
        ("fork", "flag", "With `python`: `false` gives each run a new process."),
        ("command", "[text]", "A program and its arguments, started with no shell in the pack's folder."),
        ("env", "{text}", "More variables for it. `${VAR}` takes one of the environment, or `RUNTHROUGH_SCRATCH`."),
        ("reuse", "flag", "One process serves many sessions, one at a time."),
        ("http", "agent_http", "An endpoint to call for each turn, in place of a command."),
        ("timeout", "text", "For each answer, not counting the model's time; 60s by default."),
        (
            "requires",
            "[text]",
            "A command that must succeed, or the runs are skipped with its last line as the reason.",
        ),
    ],
);

const AGENT_URL: (&str, &str, &str) =
    ("url*", "text", "`{session}` takes the session's id, and `${VAR}` an environment variable.");
const AGENT_HEADERS: (&str, &str, &str) =
    ("headers", "{text}", "A value is a template, or text in which `${VAR}` is filled in.");
const AGENT_BODY: (&str, &str, &str) =
    ("body", "any", "JSON whose texts are templates. A key whose template gives null is left out.");
const AGENT_MAP: (&str, &str, &str) = ("map*", "{text}", "A JMESPath expression for each field of the agent's answer.");

pub const AGENT_HTTP: Table = Table(
    "agent_http",
    &[
        AGENT_URL,
        ("method", "=GET,POST,PUT,PATCH,DELETE", "POST by default."),
        AGENT_HEADERS,
        AGENT_BODY,
        AGENT_MAP,
        ("fetch", "agent_fetch", "A second request after each turn, for the session as it was saved."),
    ],
);

pub const AGENT_FETCH: Table = Table(
    "agent_fetch",
    &[AGENT_URL, ("method", "=GET,POST,PUT,PATCH,DELETE", "GET by default."), AGENT_HEADERS, AGENT_BODY, AGENT_MAP],
);
