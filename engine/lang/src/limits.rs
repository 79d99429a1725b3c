//! Limits on input and work, each far above real use. `docs/limits.md` lists them for users.

const MIB: usize = 1 << 20;

/// Bytes in one file of a suite.
pub const FILE_BYTES: usize = 32 * MIB;
/// Bytes in a log that is read as a whole.
pub const LOG_BYTES: u64 = 256 * MIB as u64;
/// Levels of maps and lists in a file or a script's value.
pub const NESTING: usize = 64;
/// The characters `, : - [ {` in one file. They bound its number of values before the parser, which may hold a whole
/// JSON file's tokens at once, has started.
pub const FILE_SEPARATORS: usize = 1_500_000;
/// Bytes that a file's YAML aliases may add, counting each value's own overhead.
pub const ALIAS_BYTES: usize = 64 * MIB;
/// Instructions in one rendering of a template.
pub const TEMPLATE_STEPS: u64 = 500_000;
/// Characters in one tag of a template; its compiler recurses.
pub const TAG_CHARS: usize = 2_000;
/// Bytes in the texts of one script value.
pub const SCRIPT_TEXT_BYTES: usize = 4 * MIB;
/// Bytes in one value that a script holds or returns, large lists and maps of the store included.
pub const SCRIPT_VALUE_BYTES: u64 = 128 * MIB as u64;

/// Bytes by which scripts may make a session's store larger than it began.
pub const STORE_GROWTH_BYTES: u64 = 16 * MIB as u64;

/// Bytes in a rendered template.
pub const TEXT_BYTES: usize = 16 * MIB;
/// Characters in a JMESPath expression; its parser recurses.
pub const EXPRESSION_CHARS: usize = 1_000;
/// Bytes that a JMESPath expression could build, as worked out from its form and the size of its input.
pub const QUERY_BYTES: usize = 256 * MIB;
/// Levels of maps and lists in a value from outside, and in what a JMESPath expression finds.
pub const OUTSIDE_NESTING: usize = 128;
/// Times that a part of a JSON Schema with references is applied, in one check.
pub const SCHEMA_STEPS: u64 = 1_000_000;
/// Operations in one script call.
pub const SCRIPT_OPERATIONS: u64 = 1_000_000;
/// Milliseconds of processor time in one script call, for the few operations that are slow on large values.
pub const SCRIPT_MILLISECONDS: u64 = 750;
/// Nested function calls in a script.
pub const SCRIPT_CALL_DEPTH: usize = 32;
/// Variables in scope in one function of a script.
pub const SCRIPT_VARIABLES: usize = 100;
/// List items, or map entries, in one script value.
pub const SCRIPT_ITEMS: usize = 500_000;
/// Bytes in one answer of a provider, an HTTP tool or an outside agent.
pub const ANSWER_BYTES: usize = 16 * MIB;
/// Bytes of a tool's result that the model is shown.
pub const TOOL_RESULT_BYTES: usize = MIB;
/// Runs of one scenario on one provider, perturbations included.
pub const TRIALS: u32 = 10_000;
/// The most that a suite may allow for model calls or logic hops in a turn, or for a persona's turns.
pub const REPEATS: u32 = 10_000;
