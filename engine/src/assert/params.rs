//! An assertion's params, checked against its type.

use std::cell::{Cell, RefCell};

use runthrough_results::Severity;

use super::{AssertionType, Bounds, Check, Dialect, Kind, Needs, Outcome, Test, View};
use crate::load::Vocabulary;
use crate::matcher::Matcher;
use crate::pattern::Pattern;
use crate::text::{fold, normal, quote, suggest};
use crate::trace::Searchable;
use crate::yaml::{Fields, Node};

pub(super) struct Params<'a> {
    kind: &'static AssertionType,
    /// By each param's first name.
    values: Vec<(&'static str, Node<'a>)>,
    /// Where to report what concerns the assertion as a whole.
    anchor: Node<'a>,
    unknown: Vec<&'a str>,
    pub dialect: Dialect,
    pub vocabulary: &'a Vocabulary,
    absent_keys: RefCell<Vec<String>>,
    matched_keys: RefCell<Vec<String>>,
    needs: RefCell<Vec<Needs>>,
    pub cuts_at: Cell<Option<usize>>,
}

/// Builds a check from what follows the type's name (`short`) or from `params`. `None` after any error.
pub(super) fn build<'a>(
    kind: &'static AssertionType,
    given: Option<Node<'a>>,
    anchor: Node<'a>,
    short: bool,
    dialect: Dialect,
    vocabulary: &'a Vocabulary,
) -> Option<Check> {
    let errors = anchor.sink.errors();
    let (values, unknown, absent_keys, matched_keys, cuts_at) = Default::default();
    let needs = RefCell::new(vec![kind.needs]);
    let mut params =
        Params { kind, needs, values, anchor, unknown, dialect, vocabulary, absent_keys, matched_keys, cuts_at };
    if let Some(given) = given.filter(|given| !given.tree.is_null()) {
        params.collect(given, short);
    }
    if anchor.sink.errors() > errors {
        return None;
    }
    params.check_names()?;
    let bounds = params.bounds();
    let test = (kind.build)(&params).filter(|_| anchor.sink.errors() == errors)?;
    Some(Check {
        test,
        bounds,
        needs: params.needs.take(),
        absent_keys: params.absent_keys.take(),
        matched_keys: params.matched_keys.take(),
        cuts_at: params.cuts_at.get(),
    })
}

pub(super) fn test<R: Into<Outcome>>(test: impl Fn(&View<'_>) -> R + Send + Sync + 'static) -> Option<Test> {
    Some(Box::new(move |view| test(view).into()))
}

impl<'a> Params<'a> {
    fn collect(&mut self, given: Node<'a>, short: bool) {
        let main = self.kind.params.first();
        if self.kind.takes_matcher() || (short && !given.is_map()) {
            let is_switch = main.is_none_or(|main| !main.required && !matches!(main.names[0], "value"));
            match (main, given.json().as_bool().filter(|_| is_switch)) {
                (_, Some(true)) => {}
                (Some(main), None) => self.values.push((main.names[0], given)),
                _ => given.error(format!("write `{0}: true`, or `not: {0}` for the opposite", self.kind.name())),
            }
            return;
        }
        for (name, key, value) in given.entries() {
            match self.kind.all_params().find(|param| param.names.contains(&name)) {
                Some(param) if self.node(param.names[0]).is_some() => {
                    key.error(format!("`{name}` gives `{}` a second time", param.names[0]));
                }
                Some(param) if self.dialect.lenient && value.tree.is_null() && param.kind != Kind::Json => {}
                Some(param) => self.values.push((param.names[0], value)),
                None if matches!(name, "message" | "direction") && self.dialect.lenient => {}
                None => {
                    let hint = suggest(name, self.kind.all_params().flat_map(|param| param.names));
                    key.report(
                        self.dialect.severity(),
                        format!("unknown param `{name}` of `{}`", self.kind.name()),
                        hint,
                    );
                    self.unknown.push(name);
                }
            }
        }
    }

    /// Checks that required params are there, and that every state, event or tool named is one of the suite's.
    fn check_names(&self) -> Option<()> {
        let vocabulary = self.vocabulary;
        if matches!(self.kind.needs, Needs::Path | Needs::PathAndCalls) && vocabulary.states.is_empty() {
            let message = format!("`{}` needs a workflow, and this suite has none", self.kind.name());
            return self.anchor.refuse(message);
        }
        for param in self.kind.all_params() {
            let Some(node) = self.node(param.names[0]) else {
                if param.required {
                    return self.nothing_to_check(&format!("`{}`", param.names[0]));
                }
                continue;
            };
            for item in node.each().filter(|item| item.tree.text().is_some()) {
                match param.kind {
                    Kind::State | Kind::States => self.known(item, "state", &vocabulary.states),
                    Kind::Event => self.known(item, "event", &vocabulary.events),
                    Kind::Tool | Kind::Tools => self.known_tool(item),
                    Kind::Skills => self.known(item, "skill", &vocabulary.skills),
                    Kind::Artifact => self.known(item, "artifact", &vocabulary.artifacts),
                    Kind::Guardrail => self.known(item, "guardrail", &vocabulary.guardrails),
                    Kind::Judge => self.known(item, "judge", &vocabulary.judges),
                    Kind::OneOf(options) if !options.contains(&item.tree.text()?) => {
                        item.unknown(Severity::Error, param.names[0], options);
                        return None;
                    }
                    _ => {}
                }
            }
        }
        Some(())
    }

    pub fn known(&self, node: Node<'_>, noun: &str, names: &[String]) {
        if node.tree.text().is_some_and(|name| !names.iter().any(|known| known == name)) {
            node.unknown(self.dialect.severity(), noun, names);
        }
    }

    /// For a type whose params decide what it reads.
    pub fn also_needs(&self, need: Needs) {
        self.needs.borrow_mut().push(need);
    }

    /// A schema may allow arguments that it does not declare, so only a near miss is reported.
    pub fn known_argument(&self, tool: &str, node: Node<'_>) {
        let is_near = |known: &String| {
            node.tree.text().is_some_and(|name| strsim::osa_distance(name, known) <= 1 + known.len() / 8)
        };
        if let Some(declared) = self.vocabulary.arguments.get(tool).filter(|declared| declared.iter().any(is_near)) {
            self.known(node, "argument", declared);
        }
    }

    /// Reports each of these params that is given, since `reason` keeps it from being read.
    pub fn unread(&self, names: &[&str], reason: &str) {
        for (name, node) in self.values.iter().filter(|(name, _)| names.contains(name)) {
            node.report(self.dialect.severity(), format!("`{name}` is not read {reason}"), None);
        }
    }

    pub fn known_tool(&self, node: Node<'_>) {
        if !self.vocabulary.any_tool {
            self.known(node, "tool", &self.vocabulary.tools);
        }
    }

    fn bounds(&self) -> Bounds {
        let bound = |name| self.node(name).and_then(Node::fraction);
        let bounds = Bounds { min: bound("min_score"), max: bound("max_score") };
        bounds.refuse_if_idle(self.anchor, self.dialect);
        bounds
    }

    /// Refuses an assertion whose params leave it nothing to check.
    pub fn nothing_to_check<T>(&self, wanted: &str) -> Option<T> {
        let name = self.kind.name();
        self.anchor.refuse(match self.unknown.first() {
            Some(unknown) => {
                format!("`{name}` does not read `{unknown}`, which leaves it nothing to check; it needs {wanted}")
            }
            None => format!("`{name}` has nothing to check; it needs {wanted}"),
        })
    }

    /// Reports params with which the check holds whatever happens.
    pub fn cannot_fail(&self, reason: &str) {
        self.anchor.report(self.dialect.severity(), format!("this `{}` cannot fail: {reason}", self.kind.name()), None);
    }

    pub fn node(&self, name: &str) -> Option<Node<'a>> {
        debug_assert!(self.kind.all_params().any(|param| param.names[0] == name), "{name} is not declared");
        self.values.iter().find(|(known, _)| *known == name).map(|(_, node)| *node)
    }

    /// A map inside a param.
    pub fn fields(&self, node: Node<'a>, known: &[&str]) -> Option<Fields<'a>> {
        node.fields_or(self.dialect.severity(), known)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        self.node(name)?.name().map(str::to_owned)
    }

    /// The items of a list that must not be empty. A lone value is a list of one.
    pub fn each(&self, name: &str) -> Vec<Node<'a>> {
        let items: Vec<_> = self.node(name).into_iter().flat_map(Node::each).collect();
        if items.is_empty() && self.kind.all_params().any(|param| param.required && param.names[0] == name) {
            self.nothing_to_check::<()>(&format!("at least one item in `{name}`"));
        }
        items
    }

    pub fn texts(&self, name: &str) -> Vec<String> {
        self.each(name).into_iter().filter_map(|item| item.name().map(str::to_owned)).collect()
    }

    pub fn count(&self, name: &str) -> Option<usize> {
        self.node(name)?.count().map(|count| count as usize)
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        self.node(name)?.number()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.node(name)?.flag()
    }

    pub fn pattern(&self, name: &str) -> Option<Pattern> {
        self.vocabulary.patterns.read(self.node(name)?)
    }

    pub fn matcher(&self, node: Node<'_>) -> Option<Matcher> {
        let matcher = Matcher::read(node, &self.vocabulary.patterns)?;
        let Vocabulary { states, arguments, .. } = self.vocabulary;
        let is_undeclared =
            |key: &String| !states.contains(key) && !arguments.values().any(|names| names.contains(key));
        self.absent_keys.borrow_mut().extend(matcher.absent_keys().into_iter().filter(is_undeclared));
        self.matched_keys.borrow_mut().extend(matcher.keys().into_iter().filter(is_undeclared));
        Some(matcher)
    }

    /// Keys that Runthrough itself supplies cannot have been misspelt.
    pub fn supplies_keys(&self, keys: &[&str]) {
        for doubted in [&self.absent_keys, &self.matched_keys] {
            doubted.borrow_mut().retain(|key| !keys.contains(&key.as_str()));
        }
    }

    /// Inclusive bounds, of which at least one must be given.
    pub fn range(&self, min: &str, max: &str) -> Option<Range> {
        let range = Range { min: self.count(min).unwrap_or(0), max: self.count(max) };
        match range.max {
            None if self.node(min).is_none() => return self.nothing_to_check(&format!("`{min}` or `{max}`")),
            None if range.min == 0 => self.cannot_fail(&format!("`{min}` is 0 and there is no `{max}`")),
            Some(most) if most < range.min => return self.anchor.refuse(format!("`{min}` is above `{max}`")),
            _ => {}
        }
        Some(range)
    }

    pub fn needles(&self, name: &str, case_sensitive: bool) -> Vec<Needle> {
        self.each(name).into_iter().filter_map(|item| Needle::read(item, case_sensitive)).collect()
    }
}

impl Bounds {
    pub(super) fn refuse_if_idle(self, at: Node<'_>, dialect: Dialect) {
        let (min, max) = (self.min.unwrap_or(0.0), self.max.unwrap_or(1.0));
        if min > max {
            at.error("`min_score` is above `max_score`");
        } else if self.min.or(self.max).is_some() && min == 0.0 && max == 1.0 {
            let severity = dialect.severity();
            at.report(severity, "this assertion cannot fail: every score is from 0 to 1", None);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Range {
    pub min: usize,
    pub max: Option<usize>,
}

impl Range {
    pub fn holds(self, count: usize) -> bool {
        count >= self.min && self.max.is_none_or(|max| count <= max)
    }

    /// As in "at most 1 call" and "2 to 3 calls".
    pub fn of(self, noun: &str) -> String {
        format!("{self} {noun}{}", if self.max.unwrap_or(self.min) == 1 { "" } else { "s" })
    }
}

impl std::fmt::Display for Range {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.min, self.max) {
            (min, None) => write!(f, "at least {min}"),
            (min, Some(max)) if min == max => write!(f, "exactly {min}"),
            (0, Some(max)) => write!(f, "at most {max}"),
            (min, Some(max)) => write!(f, "{min} to {max}"),
        }
    }
}

/// Text to search for.
pub(super) struct Needle {
    written: String,
    form: String,
    case_sensitive: bool,
}

impl Needle {
    pub fn read(node: Node<'_>, case_sensitive: bool) -> Option<Self> {
        crate::template::warn_of_comment(node);
        let written = node.string()?;
        if written.is_empty() {
            return node.refuse("every text contains the empty text, so this checks nothing");
        }
        let form = if case_sensitive { normal(&written).into_owned() } else { fold(&written) };
        Some(Self { written, form, case_sensitive })
    }

    pub fn is_in(&self, text: &Searchable) -> bool {
        if self.case_sensitive { normal(text).contains(&self.form) } else { text.folded().contains(&self.form) }
    }

    /// Whether it is there with no letter or digit running on at either end.
    pub fn is_word_in(&self, text: &Searchable) -> bool {
        let text = if self.case_sensitive { normal(text) } else { text.folded().into() };
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        text.match_indices(&self.form).any(|(at, found)| {
            let joins_before = found.starts_with(in_word) && text[..at].ends_with(in_word);
            !(joins_before || found.ends_with(in_word) && text[at + found.len()..].starts_with(in_word))
        })
    }

    pub fn list<'a>(needles: impl IntoIterator<Item = &'a Self>, joiner: &str) -> String {
        needles.into_iter().map(|needle| quote(&needle.written)).collect::<Vec<_>>().join(joiner)
    }
}
