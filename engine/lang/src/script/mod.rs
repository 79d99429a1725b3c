//! Rhai scripts: business logic that a pack carries with it.

mod convert;
mod frame;
mod large;
mod library;
mod literals;
mod memo;
mod outline;
mod sandbox;
mod slips;
mod sorting;
mod strict;
mod syntax;
mod written;

use runthrough_results::Json;
use std::collections::BTreeMap;
use std::sync::Arc;

pub use frame::{Effects, Inputs};
pub use literals::Literals;
pub use memo::Memo;
pub use outline::{Outline, Read};
use rhai::{AST, CallFnOptions, Dynamic, Engine, EvalAltResult, Module};
use runthrough_results::{Code, Severity};
pub use sandbox::set_stopwatch;
use serde_json::Value;
pub use written::WrittenKeys;

use self::memo::Question;
use crate::limits;
use crate::source::{Position, SourceFile, Span};
use crate::text::suggest;
use crate::yaml::{Node, Sink};

type Fallible<T> = Result<T, Box<EvalAltResult>>;

/// A pack's scripts, compiled. Each file is a module named by its stem.
pub struct Scripts {
    engine: Engine,
    files: BTreeMap<String, Arc<SourceFile>>,
    /// The parameter counts of each `file.function`; Rhai overloads by count.
    functions: BTreeMap<String, Vec<usize>>,
    /// The functions of each file.
    syntax: BTreeMap<String, BTreeMap<syntax::Signature, syntax::Function>>,
}

/// A compiled call of one function, or an expression.
#[derive(Clone, Debug)]
pub struct ScriptCall {
    pub name: String,
    pub span: Span,
    pub parameters: usize,
    wrapper: Arc<AST>,
    syntax: Arc<syntax::Function>,
}

impl ScriptCall {
    /// For an expression: the keys that it takes from a parameter, if it does nothing else with that.
    pub fn keys_taken_from(&self, parameter: &str) -> Option<Vec<String>> {
        let mut keys = Vec::new();
        self.syntax.body.visit(&mut |part| {
            if let Some((variable, path)) = part.as_path()
                && let [Some(key)] = path[..]
                && variable == parameter
            {
                keys.push(key.to_owned());
            }
        });
        (keys.len() == crate::text::words(&self.name).filter(|word| *word == parameter).count()).then_some(keys)
    }
}

#[derive(Debug)]
pub struct ScriptError {
    pub message: String,
    pub at: Span,
}

impl std::fmt::Debug for Scripts {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.files.keys()).finish()
    }
}

impl Scripts {
    pub fn compile(sources: &[Arc<SourceFile>], sink: &Sink) -> Self {
        let (files, functions, syntax) = Default::default();
        let mut scripts = Self { engine: sandbox::engine(), files, functions, syntax };
        for file in sources {
            if let Err(error) = scripts.add(file) {
                sink.push(error.at.diagnostic(Severity::Error, Code::Script, error.message));
            }
        }
        scripts
    }

    /// Whether some script has this word in it.
    pub fn mentions(&self, word: &str) -> bool {
        self.files.values().any(|file| crate::text::words(&file.text).any(|own| own == word))
    }

    fn add(&mut self, file: &Arc<SourceFile>) -> Result<(), ScriptError> {
        let name = crate::files::stem(&file.path);
        let whole_file = Span::new(file, Position::START);
        if let Some(other) = self.files.insert(name.to_owned(), file.clone()) {
            return Err(ScriptError { message: format!("{} has the same name", other.path), at: whole_file });
        }
        let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !is_word || self.engine.compile(format!("{name}::f()")).is_err() {
            let message = "other scripts call this one by name, so a script's file name must start with a letter, hold \
                only letters, digits and `_`, and be none of Rhai's keywords";
            return Err(ScriptError { message: message.to_owned(), at: whole_file });
        }
        let mut ast = self.engine.compile(&file.text).map_err(|error| slips::of_syntax(file, &error))?;
        ast.set_source(name);
        let module = sandbox::timed(|| Module::eval_ast_as_new(rhai::Scope::new(), &ast, &self.engine))
            .map_err(|error| self.explain(*error, Some(file), &whole_file))
            .map_err(|error| ScriptError { message: format!("the script {}", error.message), ..error })?;
        let functions = syntax::functions(&self.engine, &ast, &file.text);
        for (function, parameters) in functions.keys() {
            self.functions.entry(format!("{name}.{function}")).or_default().push(*parameters);
        }
        self.syntax.insert(name.to_owned(), functions);
        self.engine.register_static_module(name, module.into());
        Ok(())
    }

    /// Binds the `FILE.FUNCTION` that `node` names, taking one of `counts` parameters; the earlier is preferred.
    pub fn function(&self, node: Node<'_>, counts: &[usize]) -> Option<ScriptCall> {
        let name = node.name()?;
        let (file, function) = name.split_once('.').unwrap_or((name, ""));
        let Some(known) = self.functions.get(name) else {
            let prefix = format!("{file}.");
            let is_broken =
                self.files.contains_key(file) && !self.functions.keys().any(|name| name.starts_with(&prefix));
            if !(is_broken && node.sink.errors() > 0) {
                let form = || "write FILE.FUNCTION for `fn FUNCTION` in scripts/FILE.rhai".to_owned();
                let hint = suggest(name, self.functions.keys()).unwrap_or_else(form);
                node.report(Severity::Error, Code::Script, format!("unknown script function `{name}`"), Some(hint));
            }
            return None;
        };
        let Some(&parameters) = counts.iter().find(|count| known.contains(count)) else {
            let taken = crate::text::count(*known.iter().min()?, "parameter");
            return node.refuse(Code::Script, format!("`{name}` takes {taken}, and is given {} here", counts.first()?));
        };
        let list = (0..parameters).map(|index| format!("a{index}")).collect::<Vec<_>>().join(", ");
        self.wrap(node, parameters, &format!("fn main({list}) {{ {file}::{function}({list}) }}"))
    }

    pub fn expression(&self, node: Node<'_>) -> Option<ScriptCall> {
        self.wrap(node, 0, &format!("fn main() {{ {}\n}}", node.name()?))
    }

    /// An expression that also sees these names, whose values it is given in this order.
    pub fn expression_over(&self, node: Node<'_>, names: &[&str]) -> Option<ScriptCall> {
        self.wrap(node, names.len(), &format!("fn main({}) {{ {}\n}}", names.join(", "), node.name()?))
    }

    fn wrap(&self, node: Node<'_>, parameters: usize, source: &str) -> Option<ScriptCall> {
        let compiled =
            self.engine.compile(source).map_err(|error| format!("this does not compile: {}", error.err_type()));
        let wrapper = Arc::new(node.accept(compiled)?);
        let main = syntax::functions(&self.engine, &wrapper, source).remove(&("main".to_owned(), parameters))?;
        Some(ScriptCall { name: node.string()?, span: node.span(), parameters, wrapper, syntax: Arc::new(main) })
    }

    /// Runs a call on its own copy of the store, so that one that throws changes nothing.
    pub fn run(&self, call: &ScriptCall, arguments: &[Value], inputs: Inputs<'_>) -> Result<Effects, ScriptError> {
        self.run_shared(call, &arguments.iter().take(call.parameters).map(Json::from).collect::<Vec<_>>(), inputs)
    }

    /// As [`Self::run`], with one argument for each parameter.
    pub fn run_shared(
        &self,
        call: &ScriptCall,
        arguments: &[Json],
        inputs: Inputs<'_>,
    ) -> Result<Effects, ScriptError> {
        let Some((memo, question)) = inputs.memo.and_then(|memo| Some((memo, Question::new(call, arguments)?))) else {
            return self.run_in(&frame::Frame::new(inputs), call, arguments);
        };
        if let Some(effects) = memo.recall(question, &inputs) {
            return Ok(effects);
        }
        let frame = frame::Frame::new(inputs);
        let effects = self.run_in(&frame, call, arguments)?;
        if let Some(touched) = frame.take_touched() {
            memo.keep(question, touched, &inputs, &effects);
        }
        Ok(effects)
    }

    fn run_in(&self, frame: &frame::Frame, call: &ScriptCall, arguments: &[Json]) -> Result<Effects, ScriptError> {
        let at_call = |message| ScriptError { message: format!("`{}`: {message}", call.name), at: call.span.clone() };
        let arguments: Result<Vec<Dynamic>, _> = arguments.iter().map(convert::to_script).collect();
        let arguments = arguments.map_err(at_call)?;
        let options = CallFnOptions::new().eval_ast(false).with_tag(frame.clone());
        let outcome = sandbox::timed(|| {
            self.engine.call_fn_with_options::<Dynamic>(
                options,
                &mut rhai::Scope::new(),
                &call.wrapper,
                "main",
                arguments,
            )
        });
        match (frame.close(), outcome) {
            (None, _) if frame.is_refused() => Ok(frame.finish(Value::Null)),
            (None, Ok(value)) => {
                convert::from_script(&value, 0).map(|result| frame.finish(result.to_value())).map_err(at_call)
            }
            (Some(error), _) | (_, Err(error)) => {
                Err(self.explain(*error, None, &call.span).or_in_function(self, call))
            }
        }
    }

    /// Follows an error down its calls to the innermost line that is in a script file.
    fn explain(&self, mut error: EvalAltResult, file: Option<&Arc<SourceFile>>, outer: &Span) -> ScriptError {
        let (mut file, mut at) = (file, outer.clone());
        loop {
            if let Some(file) = file
                && !error.position().is_none()
            {
                at = span_at(file, error.position());
            }
            match error {
                EvalAltResult::ErrorInFunctionCall(function, source, inner, _) => {
                    file = self.files.get(source.as_str()).or(file);
                    // It stands if the error inside has no position.
                    at = file.and_then(|file| header_of(file, &function)).unwrap_or(at);
                    error = *inner;
                }
                cause => {
                    let message = slips::of_a_missing_key(&cause, &at).unwrap_or_else(|| describe(cause));
                    return ScriptError { message, at };
                }
            }
        }
    }
}

impl ScriptError {
    /// Whether the script's own `throw` ended it.
    pub fn was_thrown(&self) -> bool {
        let Position { line, column, .. } = self.at.position;
        String::from_iter(self.at.file.line(line).chars().skip(column.saturating_sub(1) as usize)).starts_with("throw")
    }

    /// Rhai drops the calls around an exceeded limit, so the line of the function that was called is the best known.
    fn or_in_function(mut self, scripts: &Scripts, call: &ScriptCall) -> Self {
        let named = call.name.split_once('.').and_then(|(file, function)| Some((scripts.files.get(file)?, function)));
        if let Some((file, function)) = named
            && Arc::ptr_eq(&self.at.file, &call.span.file)
        {
            self.at = header_of(file, function).unwrap_or(self.at);
        }
        self.message = format!("the script `{}` {}", crate::text::clip(&call.name), self.message);
        self
    }
}

fn header_of(file: &Arc<SourceFile>, function: &str) -> Option<Span> {
    let header = format!("fn {function}(");
    let index = file.text.lines().position(|line| line.contains(&header))?;
    Some(Span::new(file, Position { line: index as u32 + 1, ..Position::START }))
}

fn describe(mut error: EvalAltResult) -> String {
    match error {
        EvalAltResult::ErrorRuntime(value, _) => format!("threw: {}", crate::text::clip(&value.to_string())),
        // One message for both, so that results do not depend on the machine's speed.
        EvalAltResult::ErrorTooManyOperations(_) | EvalAltResult::ErrorTerminated(..) => format!(
            "went over the limit on its work ({} operations, or {} ms) and was stopped; look for an endless loop",
            limits::SCRIPT_OPERATIONS,
            limits::SCRIPT_MILLISECONDS
        ),
        EvalAltResult::ErrorTooManyVariables(_) => {
            format!("went over the limit of {} variables", limits::SCRIPT_VARIABLES)
        }
        EvalAltResult::ErrorStackOverflow(_) => {
            format!("went over the limit of {} nested calls", limits::SCRIPT_CALL_DEPTH)
        }
        EvalAltResult::ErrorDataTooLarge(what, _) => format!("went over the limit on a value's size ({what})"),
        EvalAltResult::ErrorDataRace(..) => "failed: a closure uses the variable whose method it was passed to; \
            give the closure a copy, as in `let all = items;`"
            .to_owned(),
        EvalAltResult::ErrorVariableNotFound(name, _) if !name.contains(|c: char| c.is_lowercase() || c == ':') => {
            format!("failed: there is no variable `{name}`; a function reads its file's constant as `global::{name}`")
        }
        EvalAltResult::ErrorFunctionNotFound(call, _) if means_to_refuse(&call) => {
            format!("failed: there is no function {call}; a tool turns a call down with `refuse(\"why\")`")
        }
        _ => format!("failed: {}", error.clear_position()),
    }
}

/// `call` is a function's name, and then the types of its arguments.
fn means_to_refuse(call: &str) -> bool {
    let name = call.split(' ').next().unwrap_or_default().to_lowercase();
    ["abort", "decline", "deny", "err", "error", "fail", "raise", "refuse", "reject"].contains(&name.as_str())
}

fn span_at(file: &Arc<SourceFile>, position: rhai::Position) -> Span {
    let (line, column) = (position.line().unwrap_or(1) as u32, position.position().unwrap_or(1) as u32);
    Span::new(file, Position { line, column, length: 0 })
}
