//! Assertions. Each type is written once, in `types/`: its params, check, doc and example.

mod alike;
mod finding;
mod needle;
mod params;
mod read;
mod reads;
mod reference;
mod registry;
mod self_comparison;
mod types;
mod view;

use std::sync::Arc;

pub use alike::AlikeChecks;
pub use finding::{Breach, Doubt, Finding, Question, Tested};
pub use read::{BESIDE_TYPE, Place, WHEN_KEYS, WRAPPERS, read};
pub use reads::{Part, Reads};
pub use reference::assertion_reference;
pub use registry::{AssertionType, Family, Kind, Needs, Param, families, find, types};
use runthrough_lang::pattern::Pattern;
use runthrough_lang::source::Span;
use runthrough_lang::template::{RenderError, Scope as TemplateScope, TreeTemplate};
use runthrough_lang::unread::Section;
use runthrough_lang::yaml::{Node, Sink};
use runthrough_results::{Diagnostic, Severity};
pub use self_comparison::MESSAGE as COMPARED_WITH_ITSELF;
pub use types::{check_request_keys, describe_change};
pub use view::View;

use crate::trace::Call;
use crate::{Dialect, Lints, Names, Vocabulary};

#[derive(Clone, Debug)]
pub struct Assertion {
    /// As written in the file.
    pub name: String,
    pub span: Span,
    pub kind: &'static AssertionType,
    pub message: Option<String>,
    pub when: Option<Box<When>>,
    pub scope: Scope,
    pub dialect: Dialect,
    pub negated: bool,
    pub pass_threshold: Option<f64>,
    pub lints: Lints,
    /// It says that something must not happen, and can name that thing.
    pub is_negative: bool,
    /// It compares this tool's result with `last_result`.
    pub compares_with_last_result: Option<String>,
    /// A wrapper's bounds, which outrank those in the params.
    bounds: Option<Box<Bounds>>,
    body: Body,
}

/// How much of the conversation an assertion looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Turn,
    Conversation,
}

impl Dialect {
    /// Of doubtful input.
    fn severity(self) -> Severity {
        if self.is_lenient() { Severity::Warning } else { Severity::Error }
    }

    /// Reports a name that the suite lacks. A PromptArena suite that defines no tool at all may forbid any.
    fn unknown(self, name: Node<'_>, noun: &str, known: &Names) {
        match self.is_lenient() && (noun != "tool" || known.iter().next().is_some()) {
            true => name.undefined(noun, known.iter()),
            false => name.unknown(self.severity(), noun, known.iter()),
        }
    }
}

#[derive(Clone, Debug)]
enum Body {
    Ready(Arc<Check>),
    /// Its params hold templates, so it is built each time that it is evaluated.
    Templated {
        params: Box<TreeTemplate>,
        form: params::Form,
        vocabulary: Arc<Vocabulary>,
    },
}

#[derive(Clone, Copy, Debug, Default)]
struct Bounds {
    min: Option<f64>,
    max: Option<f64>,
}

/// An assertion's type applied to its params.
pub struct Check {
    test: Test,
    bounds: Bounds,
    /// Those that showed only once its templates were filled in.
    pub lints: Vec<Diagnostic>,
    pub needs: Vec<Needs>,
    /// The inputs that it reads: each a key of a section, or with none the whole section.
    pub inputs: Vec<(Section, Option<String>)>,
    /// As a guardrail it cuts the text to this length, where others replace it.
    pub cuts_at: Option<Cut>,
    /// It is about what the model tried, so a call that never ran counts too.
    pub counts_attempts: bool,
    breach: Option<Box<BreachMaker>>,
}

/// The longest that a text may be.
#[derive(Clone, Copy)]
pub struct Cut {
    pub characters: usize,
    pub bytes: usize,
}

type BreachMaker = dyn Fn(&View<'_>) -> Option<Breach> + Send + Sync;

type Test = Box<dyn Fn(&View<'_>) -> Tested + Send + Sync>;

impl std::fmt::Debug for Check {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Check")
    }
}

impl Check {
    pub fn test(&self, view: &View<'_>) -> Tested {
        (self.test)(view)
    }

    pub fn breach(&self, view: &View<'_>) -> Option<Breach> {
        self.breach.as_ref()?(view)
    }
}

const DEFAULT_JUDGE_THRESHOLD: f64 = 0.75;

impl Assertion {
    /// The check, with any templates in its params filled in.
    pub fn check(&self, scope: &TemplateScope<'_>) -> Result<Arc<Check>, RenderError> {
        let (params, form, vocabulary) = match &self.body {
            Body::Ready(check) => return Ok(check.clone()),
            Body::Templated { params, form, vocabulary } => (params, *form, vocabulary),
        };
        let (tree, sink) = (params.render_tree(scope)?, Sink::default());
        let node = Node { tree: &tree, file: &params.span().file, sink: &sink };
        let check = params::build(self.kind, Some(node), node, form, vocabulary);
        let Some((check, _)) = check else {
            let cause = sink.take().into_iter().min().map(|diagnostic| diagnostic.message).unwrap_or_default();
            let message = format!("once its templates were filled in: {cause}");
            return Err(RenderError { message, at: self.span.clone() });
        };
        let lints = sink.take().into_iter().filter(|found| found.code.is_lint()).collect();
        Ok(Arc::new(Check { lints, ..check }))
    }

    /// The least and the greatest score that hold.
    pub fn range(&self, check: &Check) -> (f64, f64) {
        let Bounds { min, max } = *self.bounds.as_deref().unwrap_or(&check.bounds);
        let is_graded = self.kind.needs == Needs::Judge && !self.dialect.judge_needs_full_score();
        let default_min = match max {
            Some(_) => 0.0,
            None if is_graded => DEFAULT_JUDGE_THRESHOLD,
            None => 1.0,
        };
        (min.unwrap_or(default_min), max.unwrap_or(1.0))
    }

    /// The score from which a judge's answer counts as a yes.
    pub fn pass_mark(&self, check: &Check) -> f64 {
        match self.range(check) {
            (0.0, _) => DEFAULT_JUDGE_THRESHOLD,
            (least, _) => least,
        }
    }

    pub fn holds(&self, check: &Check, score: f64) -> bool {
        let (min, max) = self.range(check);
        (min..=max).contains(&score) != self.negated
    }
}

/// Conditions on the calls made, all of which must be met for an assertion to apply.
#[derive(Clone, Debug, Default)]
pub struct When {
    tool: Option<String>,
    pattern: Option<Pattern>,
    min_calls: usize,
}

impl When {
    /// The first condition that `calls` do not meet.
    pub fn unmet(&self, calls: &[Arc<Call>]) -> Option<String> {
        if let Some(tool) = self.tool.as_ref().filter(|tool| calls.iter().all(|call| call.name != **tool)) {
            return Some(format!("`{tool}` was not called"));
        }
        if let Some(pattern) = self.pattern.as_ref().filter(|p| !calls.iter().any(|call| p.is_match(&call.name))) {
            return Some(format!("no tool that matches {pattern} was called"));
        }
        (calls.len() < self.min_calls)
            .then(|| format!("{} made", runthrough_lang::text::count(calls.len(), "tool call")))
    }
}
