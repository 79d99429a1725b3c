//! What stands against a check, a scenario or a pack, and what its author has allowed.

use runthrough_lang::source::Span;
use runthrough_lang::text::suggest;
use runthrough_lang::unread::Section;
use runthrough_lang::yaml::{Node, Sink};
use runthrough_results::{Allowance, Code, Diagnostic, Severity};

#[derive(Clone, Debug, Default)]
pub struct Lints {
    /// Those that loading found, allowed or not.
    pub found: Vec<Diagnostic>,
    pub allowed: Vec<Allowance>,
    /// The names on whose absence it rests, as paths of [`runthrough_results::Sought`].
    pub sought: Vec<(Vec<String>, Span)>,
}

impl Lints {
    /// Takes the lints out of what was reported since the sink held `earlier`.
    pub fn claim(&mut self, sink: &Sink, earlier: usize) {
        let reported = sink.take_after(earlier);
        // What does not load has no runs to report them.
        let loads = reported.iter().all(|found| found.severity != Severity::Error);
        for found in reported {
            match loads && found.code.is_lint() {
                true => self.found.push(found),
                false => sink.push(found),
            }
        }
    }

    /// Reads the `allow` of a map, if it has one.
    pub fn read_allow(&mut self, holder: Node<'_>) {
        for (name, key, reason) in holder.peek("allow").into_iter().flat_map(Node::entries) {
            let Some(code) = Code::lint_named(name) else {
                let hint = suggest(name, Code::LINTS.iter().map(|(code, _)| code.as_str()));
                key.report(Severity::Error, Code::UnknownName, format!("there is no lint `{name}` to allow"), hint);
                continue;
            };
            match reason.unless_null().and_then(|reason| reason.tree.text()).map(str::trim) {
                None | Some("" | "REASON" | "true" | "false") => {
                    key.error(Code::Missing, "this needs a reason: say why the suite is right as it is");
                }
                Some(reason) => {
                    self.allowed.push(Allowance { at: Some(key.span().location()), code, reason: reason.to_owned() });
                }
            }
        }
    }

    /// The last step of each name that is sought, but for tools.
    pub fn absent_keys(&self) -> Vec<String> {
        let keys = self.sought.iter().filter(|(path, _)| path[0] != runthrough_results::Sought::TOOL);
        keys.filter_map(|(path, _)| path.last().cloned()).collect()
    }

    /// The first allowance of the code, in these from the innermost on.
    pub fn allowance<'a>(scopes: &[&'a Self], code: Code) -> Option<&'a Allowance> {
        scopes.iter().flat_map(|scope| &scope.allowed).find(|allowance| allowance.code == code)
    }
}

/// A key of the store, the data or the variables that a scenario or a service check sets for itself.
#[derive(Clone, Debug)]
pub struct Input {
    pub section: Section,
    pub key: String,
    pub span: Span,
    /// It replaces nothing in the pack.
    pub is_new: bool,
    /// The pack's key of nearly that name.
    pub meant: Option<String>,
}
