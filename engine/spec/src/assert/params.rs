//! An assertion's params, checked against its type.

use std::cell::{Cell, RefCell};

use runthrough_lang::matcher::Matcher;
use runthrough_lang::pattern::Pattern;
use runthrough_lang::pattern::slips::{self, Stake};
use runthrough_lang::source::Span;
use runthrough_lang::text::{is_slip_for, suggest};
use runthrough_lang::unread::Section;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::{Code, Severity, Sought};
use serde_json::Value;

use super::needle::Needle;
use super::{AssertionType, Bounds, Breach, BreachMaker, Check, Cut, Dialect, Kind, Needs, Test, Tested, View};
use crate::{Names, ToolSchemas, Vocabulary};

pub(super) struct Params<'a> {
    kind: &'static AssertionType,
    /// By each param's first name.
    values: Vec<(&'static str, Node<'a>)>,
    /// Where to report what concerns the assertion as a whole.
    anchor: Node<'a>,
    unknown: Vec<&'a str>,
    pub dialect: Dialect,
    pub vocabulary: &'a Vocabulary,
    sought: RefCell<SoughtNames>,
    inputs: RefCell<Vec<(Section, Option<String>)>>,
    is_negated: bool,
    breach: RefCell<Option<Box<BreachMaker>>>,
    pub counts_attempts: Cell<bool>,
    needs: RefCell<Vec<Needs>>,
    pub cuts_at: Cell<Option<Cut>>,
}

/// As [`crate::Lints::sought`].
pub(super) type SoughtNames = Vec<(Vec<String>, Span)>;

/// How an assertion's params are to be read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Form {
    /// They follow the type's name, and do not stand under `params`.
    pub is_short: bool,
    pub dialect: Dialect,
    /// A wrapper turns its verdict round.
    pub is_negated: bool,
}

/// `None` after any error.
pub(super) fn build<'a>(
    kind: &'static AssertionType,
    given: Option<Node<'a>>,
    anchor: Node<'a>,
    Form { is_short, dialect, is_negated }: Form,
    vocabulary: &'a Vocabulary,
) -> Option<(Check, SoughtNames)> {
    let errors = anchor.sink.errors();
    let (values, unknown, sought, inputs, breach, counts_attempts, cuts_at) = Default::default();
    let needs = RefCell::new(vec![kind.needs]);
    let mut params = Params {
        kind,
        needs,
        values,
        anchor,
        unknown,
        dialect,
        vocabulary,
        sought,
        inputs,
        is_negated,
        breach,
        counts_attempts,
        cuts_at,
    };
    if let Some(given) = given.filter(|given| !given.tree.is_null()) {
        params.collect(given, is_short);
    }
    if anchor.sink.errors() > errors {
        return None;
    }
    params.check_names()?;
    let bounds = params.bounds();
    params.is_negated ^= bounds.wants_a_low_score();
    let test = (kind.build)(&params)?;
    if anchor.sink.errors() > errors {
        return None;
    }
    let check = Check {
        test,
        bounds,
        needs: params.needs.take(),
        lints: Vec::new(),
        inputs: params.inputs.take(),
        breach: params.breach.take(),
        counts_attempts: params.counts_attempts.get(),
        cuts_at: params.cuts_at.get(),
    };
    Some((check, params.sought.take()))
}

pub(super) fn test<R: Into<Tested>>(test: impl Fn(&View<'_>) -> R + Send + Sync + 'static) -> Option<Test> {
    Some(Box::new(move |view| test(view).into()))
}

impl<'a> Params<'a> {
    fn collect(&mut self, given: Node<'a>, short: bool) {
        let main = self.kind.params.first();
        if self.kind.takes_matcher() || (short && !given.is_map()) {
            let is_switch = main.is_none_or(|main| !main.required && !matches!(main.names[0], "value"));
            let switch = if is_switch { given.json().as_bool() } else { None };
            match (main, switch) {
                (_, Some(true)) => {}
                (Some(main), None) => self.values.push((main.names[0], given)),
                _ => given.error(
                    Code::WrongValue,
                    format!("write `{0}: true`, or `not: {0}` for the opposite", self.kind.name()),
                ),
            }
            return;
        }
        for (name, key, value) in given.entries() {
            match self.kind.all_params().find(|param| param.names.contains(&name)) {
                Some(param) if self.node(param.names[0]).is_some() => {
                    key.error(Code::Duplicate, format!("`{name}` gives `{}` a second time", param.names[0]));
                }
                Some(param) if self.dialect.is_lenient() && value.tree.is_null() && param.kind != Kind::Json => {}
                Some(param) => self.values.push((param.names[0], value)),
                None if matches!(name, "message" | "direction") && self.dialect.is_lenient() => {}
                None => {
                    let hint = suggest(name, self.kind.all_params().flat_map(|param| param.names));
                    key.report(
                        self.dialect.severity(),
                        Code::UnknownKey,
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
        if matches!(self.kind.needs, Needs::Path | Needs::PathAndCalls)
            && vocabulary.states.is_empty()
            && !vocabulary.states.is_open
        {
            let message = format!("`{}` needs a workflow, and this suite has none", self.kind.name());
            return self.anchor.refuse(Code::Missing, message);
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

    pub fn known(&self, node: Node<'_>, noun: &str, names: &Names) {
        if node.tree.text().is_some_and(|name| !names.has(name)) {
            self.dialect.unknown(node, noun, names);
        }
    }

    /// For a name in a matcher, which may stand under `$not`.
    pub fn known_even_negated(&self, node: Node<'_>, noun: &str, names: &Names) {
        match node.peek("$not") {
            Some(inner) if !inner.tree.is_null() && inner.tree.text().is_some_and(|name| !names.has(name)) => {
                inner.undefined(noun, names.iter())
            }
            _ => self.known(node, noun, names),
        }
    }

    /// For a type whose params decide what it reads.
    pub fn also_needs(&self, need: Needs) {
        self.needs.borrow_mut().push(need);
    }

    /// A schema may allow arguments that it does not declare, so only a near miss is reported.
    pub fn known_argument(&self, tool: &str, node: Node<'_>) {
        let is_near = |known: &String| node.tree.text().is_some_and(|name| is_slip_for(name, known));
        if let Some(declared) = self.vocabulary.arguments.get(tool).filter(|declared| declared.iter().any(is_near)) {
            self.known(node, "argument", declared);
        }
    }

    /// Reports each of these params that is given, since `reason` keeps it from being read.
    pub fn unread(&self, names: &[&str], reason: &str) {
        for (name, node) in self.values.iter().filter(|(name, _)| names.contains(name)) {
            node.report(self.dialect.severity(), Code::NoEffect, format!("`{name}` is not read {reason}"), None);
        }
    }

    pub fn known_tool(&self, node: Node<'_>) {
        match node.tree.text() {
            Some(name) if self.vocabulary.may_have_tool(name) => self.seek(node, &[Sought::TOOL, name], &[]),
            _ => self.known(node, "tool", &self.vocabulary.tools),
        }
    }

    /// The id in a param, which must be that of a composition's step of one of these kinds.
    pub fn step(&self, name: &str, noun: &str, kinds: &[&str]) -> Option<String> {
        let fitting = self.vocabulary.steps.iter().filter(|(_, kind)| kinds.contains(kind));
        self.known(self.node(name)?, noun, &fitting.map(|(id, _)| id).collect());
        self.text(name)
    }

    pub fn suite_has_compositions(&self) -> bool {
        !self.vocabulary.steps.is_empty()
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
        self.anchor.refuse(
            Code::CannotFail,
            match self.unknown.first() {
                Some(unknown) => {
                    format!("`{name}` does not read `{unknown}`, which leaves it nothing to check; it needs {wanted}")
                }
                None => format!("`{name}` has nothing to check; it needs {wanted}"),
            },
        )
    }

    /// Reports params with which the check holds whatever happens.
    pub fn cannot_fail(&self, reason: &str) {
        self.anchor.report(
            self.dialect.severity(),
            Code::CannotFail,
            format!("this `{}` cannot fail: {reason}", self.kind.name()),
            None,
        );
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
        self.pattern_at(self.node(name)?, false)
    }

    /// With `is_forbidden`, one that must not match for the check to hold.
    pub fn pattern_at(&self, node: Node<'_>, is_forbidden: bool) -> Option<Pattern> {
        let stake = self.stake(is_forbidden);
        if stake == Stake::MayMiss {
            slips::warn_of_forbidden_regex(node);
        }
        self.vocabulary.patterns.read_with(node, stake)
    }

    fn stake(&self, is_forbidden: bool) -> Stake {
        Stake::forbidden_if(self.is_negated != is_forbidden)
    }

    /// A matcher that must hold for the check to.
    pub fn matcher(&self, node: Node<'_>) -> Option<Matcher> {
        Matcher::read(node, &self.vocabulary.patterns, self.is_negated)
    }

    /// One for what a call has under `keys` in its arguments or its result, as `root` says. With `is_forbidden`, it
    /// must not hold.
    pub fn matcher_of_call(
        &self,
        node: Node<'_>,
        is_forbidden: bool,
        (root, tool): (&str, Option<&str>),
        keys: &[&str],
    ) -> Option<Matcher> {
        let is_negated = self.is_negated != is_forbidden;
        let matcher = Matcher::read(node, &self.vocabulary.patterns, is_negated)?;
        let holder = [&[root, tool.unwrap_or(Sought::ANY)], keys].concat();
        matcher.absent_keys(is_negated).iter().for_each(|path| self.seek(node, &holder, path));
        Some(matcher)
    }

    /// Flags a part of a matcher that must not hold, and that could not for any value of the schema.
    pub fn expect_possible(&self, node: Node<'_>, matcher: &Matcher, is_forbidden: bool, schema: &Value, name: &str) {
        if let Some(conflict) = matcher.conflict_with(schema, self.is_negated != is_forbidden) {
            node.warn(Code::SchemaConflict, format!("{name}{conflict}"));
        }
    }

    /// Notes that it reads this key of a run's own inputs, or all of them.
    pub fn reads_input(&self, section: Section, key: Option<&str>) {
        self.inputs.borrow_mut().push((section, key.map(str::to_owned)));
    }

    pub fn seek_all(&self, names: SoughtNames) {
        self.sought.borrow_mut().extend(names);
    }

    /// Notes that the check rests on the absence of what `keys` lead to in `holder`. `node` names it, or holds its name.
    pub fn seek(&self, node: Node<'_>, holder: &[&str], keys: &[String]) {
        // A tool that the suite lacks has been reported.
        if holder.get(1).is_some_and(|tool| {
            *tool != Sought::ANY && holder[0] != Sought::TOOL && !self.vocabulary.may_have_tool(tool)
        }) {
            return;
        }
        let path = holder.iter().map(|step| (*step).to_owned()).chain(keys.iter().cloned()).collect();
        let at = keys.last().and_then(|key| key_within(node, key)).unwrap_or(node).span();
        self.sought.borrow_mut().push((path, at));
    }

    pub fn schemas(&self, tool: Option<&str>) -> &'a ToolSchemas {
        static NONE: ToolSchemas = ToolSchemas { parameters: Value::Null, returns: Value::Null };
        tool.and_then(|tool| self.vocabulary.schemas.get(tool)).unwrap_or(&NONE)
    }

    /// The assertion holds when the check does not.
    pub fn is_negated(&self) -> bool {
        self.is_negated
    }

    /// Names what the check forbids, so that `mutate` can plant it.
    pub fn forbids(&self, breach: impl Fn(&View<'_>) -> Option<Breach> + Send + Sync + 'static) {
        if !self.is_negated {
            self.breach.replace(Some(Box::new(breach)));
        }
    }

    /// Names what the check asks for, which its negation forbids.
    pub fn asks_for(&self, breach: impl Fn(&View<'_>) -> Option<Breach> + Send + Sync + 'static) {
        if self.is_negated {
            self.breach.replace(Some(Box::new(breach)));
        }
    }

    /// For a list of which all items must hold. Its negation lets any but all of them through.
    pub fn warn_of_negated_list(&self, name: &str, instead: &str) {
        let has_bounds = ["min_score", "max_score"].iter().any(|bound| self.node(bound).is_some());
        if let Some(list) = self.node(name)
            && self.is_negated
            && !has_bounds
            && list.each().count() > 1
        {
            let hint =
                format!("for none of them, {instead}; for not all of them, write `max_score: 0.99` in place of `not`");
            list.warn_with_hint(Code::NegatedList, "under `not`, this fails only if all of these hold together", hint);
        }
    }

    /// Inclusive bounds, of which at least one must be given.
    pub fn range(&self, min: &str, max: &str) -> Option<Range> {
        let range = Range { min: self.count(min).unwrap_or(0), max: self.count(max) };
        match range.max {
            None if self.node(min).is_none() => return self.nothing_to_check(&format!("`{min}` or `{max}`")),
            None if range.min == 0 => self.cannot_fail(&format!("`{min}` is 0 and there is no `{max}`")),
            Some(most) if most < range.min => {
                return self.anchor.refuse(Code::Conflict, format!("`{min}` is above `{max}`"));
            }
            _ => {}
        }
        Some(range)
    }

    pub fn needles(&self, name: &str, case_sensitive: bool) -> Vec<Needle> {
        self.needles_that(name, case_sensitive, false)
    }

    /// Those that the check holds without.
    pub fn forbidden_needles(&self, name: &str, case_sensitive: bool) -> Vec<Needle> {
        self.needles_that(name, case_sensitive, true)
    }

    fn needles_that(&self, name: &str, case_sensitive: bool, are_forbidden: bool) -> Vec<Needle> {
        self.node(name).into_iter().for_each(slips::warn_of_split_amount);
        self.each(name).into_iter().filter_map(|item| self.needle(item, case_sensitive, are_forbidden)).collect()
    }

    pub fn needle(&self, node: Node<'_>, case_sensitive: bool, is_forbidden: bool) -> Option<Needle> {
        Needle::read(node, case_sensitive, self.stake(is_forbidden))
    }
}

fn key_within<'a>(node: Node<'a>, wanted: &str) -> Option<Node<'a>> {
    if node.is_list() {
        return node.items().find_map(|item| key_within(item, wanted));
    }
    let mut entries = node.is_map().then(|| node.entries())?;
    entries.find_map(|(name, key, value)| if name == wanted { Some(key) } else { key_within(value, wanted) })
}

impl Bounds {
    pub(super) fn wants_a_low_score(self) -> bool {
        self.min.unwrap_or(0.0) == 0.0 && self.max.is_some_and(|max| max < 1.0)
    }

    pub(super) fn refuse_if_idle(self, at: Node<'_>, dialect: Dialect) {
        let (min, max) = (self.min.unwrap_or(0.0), self.max.unwrap_or(1.0));
        if min > max {
            at.error(Code::Conflict, "`min_score` is above `max_score`");
        } else if self.min.or(self.max).is_some() && min == 0.0 && max == 1.0 {
            let severity = dialect.severity();
            at.report(severity, Code::CannotFail, "this assertion cannot fail: every score is from 0 to 1", None);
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
