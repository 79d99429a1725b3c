//! What a check that is a script reads, and what it can give, followed through its variables, loops and functions.
//!
//! In Rhai a missing key, or a value of another type, differs from everything. So a slip there raises no error.

use std::collections::BTreeSet;
use std::sync::Arc;

use rhai::Position;
use runthrough_results::Sought;
use serde_json::Value;

use super::syntax::{Function, Syntax};
use super::{ScriptCall, Scripts, span_at};
use crate::source::{SourceFile, Span};

/// Functions may call each other without end, and each is followed anew for each call.
const MOST_CALLS: usize = 200;
/// These change their receiver, and give `()`.
const IN_PLACE: &str =
    "trim make_upper make_lower replace truncate crop pad clear push append insert sort reverse dedup";

#[derive(Debug, Default)]
pub struct Outline {
    pub reads: Vec<Read>,
    /// Where a reason for failing is worked out and thrown away.
    pub dropped_reasons: Vec<Span>,
    /// Each function that gives `()`, and whose value is compared.
    pub compared_nothings: Vec<(String, Span)>,
    /// Each text that is looked for in one whose letters were all made the other case.
    pub in_the_wrong_case: Vec<(String, Span)>,
    pub is_always_true: bool,
    /// One of the pack's own.
    pub calls_a_function: bool,
    /// It is true for a step whose `tool` is none of these.
    pub only_for_tools: Option<Vec<String>>,
}

#[derive(Debug)]
pub struct Read {
    /// A parameter, `store`, `data` or `now`, and then keys, with [`Sought::ANY`] for an item or a key that is worked out.
    pub path: Vec<String>,
    /// The tools that the call can be of, as far as the conditions around this say.
    pub tools: Option<Vec<String>>,
    pub compared_with: Vec<Value>,
    pub at: Span,
}

/// What is known of a value.
#[derive(Clone, Debug, Default, PartialEq)]
enum Known {
    #[default]
    Not,
    Constant(Value),
    /// The path, and a number that tells the items of two loops apart.
    At(Vec<String>, usize),
    /// A list of these.
    List(Vec<Known>),
    /// A condition, with what it says of a call's tool when it is true, and when it is false.
    Test([Option<Narrowing>; 2]),
    /// The `()` of a function that works in place.
    Nothing(String),
    /// A text in capitals, or with `false` in small letters.
    Upper(bool),
    /// There is none, as the function has left by then.
    Gone,
}

/// The number of a call, and the tools that it can be of.
type Narrowing = (usize, Vec<String>);

/// In place of a call's number: the names are those of states.
const STATE: usize = usize::MAX;

const TRUE: Known = Known::Constant(Value::Bool(true));

impl Known {
    fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Gone, only) | (only, Self::Gone) => only,
            (one, other) if one == other => one,
            _ => Self::Not,
        }
    }

    fn narrowing(&self, when: bool) -> Option<Narrowing> {
        if let Self::Test(sides) = self { sides[usize::from(!when)].clone() } else { None }
    }

    fn negated(self) -> Self {
        match self {
            Self::Constant(Value::Bool(flag)) => Self::Constant((!flag).into()),
            Self::Test([if_true, if_false]) => Self::Test([if_false, if_true]),
            _ => Self::Not,
        }
    }
}

impl Scripts {
    /// `parameters` names the paths of the call's arguments.
    pub fn outline(&self, call: &ScriptCall, parameters: &[&str]) -> Outline {
        let mut walk = Walk {
            scripts: self,
            call,
            outline: Outline::default(),
            frame: Frame::default(),
            narrowed: Vec::new(),
            items: 0,
            calls: 0,
            can_throw: false,
        };
        let arguments = parameters.iter().map(|name| Known::At(vec![(*name).to_owned()], 0)).collect();
        let result = walk.function(None, &call.syntax, arguments, false);
        let only_for_tools = result.narrowing(false).filter(|(item, _)| *item == 0).map(|(_, tools)| tools);
        Outline {
            is_always_true: result == TRUE && !walk.can_throw,
            calls_a_function: walk.calls > 0,
            only_for_tools,
            ..walk.outline
        }
    }
}

struct Walk<'a> {
    scripts: &'a Scripts,
    call: &'a ScriptCall,
    outline: Outline,
    frame: Frame<'a>,
    narrowed: Vec<Narrowing>,
    items: usize,
    calls: usize,
    can_throw: bool,
}

#[derive(Default)]
struct Frame<'a> {
    /// `None` in an expression of a YAML file.
    module: Option<&'a str>,
    variables: Vec<(&'a str, Known)>,
    /// The variables that may not keep their first value.
    changed: BTreeSet<&'a str>,
    /// What `return` has given so far.
    returned: Option<Known>,
    /// Nothing takes the function's value.
    is_dropped: bool,
}

impl<'a> Walk<'a> {
    fn span(&self, at: Position) -> Span {
        let file: Option<&Arc<SourceFile>> = self.frame.module.and_then(|module| self.scripts.files.get(module));
        file.filter(|_| !at.is_none()).map_or_else(|| self.call.span.clone(), |file| span_at(file, at))
    }

    fn function(
        &mut self,
        module: Option<&'a str>,
        function: &'a Function,
        arguments: Vec<Known>,
        is_dropped: bool,
    ) -> Known {
        let mut changed = BTreeSet::new();
        function.body.visit(&mut |part| match part {
            Syntax::Assign(target, _) => changed.extend(target.as_path().map(|(variable, _)| variable)),
            Syntax::Call { name, arguments, .. } if name != "contains" && name.starts_with(char::is_alphabetic) => {
                changed.extend(arguments.first().and_then(Syntax::as_path).map(|(variable, _)| variable));
            }
            _ => {}
        });
        let outer = std::mem::replace(&mut self.frame, Frame { module, changed, ..Frame::default() });
        let result = self.body(function, arguments, is_dropped);
        self.frame = outer;
        result
    }

    /// Of a function or a closure.
    fn body(&mut self, function: &'a Function, arguments: Vec<Known>, is_dropped: bool) -> Known {
        let outer = (self.frame.variables.len(), self.frame.returned.take(), self.frame.is_dropped);
        self.frame.is_dropped = is_dropped;
        for (name, value) in function.parameters.iter().zip(arguments.into_iter().chain(std::iter::repeat(Known::Not)))
        {
            self.bind(name, value);
        }
        let last = self.walk(&function.body, is_dropped);
        self.frame.variables.truncate(outer.0);
        self.frame.is_dropped = outer.2;
        std::mem::replace(&mut self.frame.returned, outer.1).unwrap_or(Known::Gone).or(last)
    }

    fn bind(&mut self, name: &'a str, value: Known) {
        let is_of_reads = matches!(&value, Known::List(items) if matches!(items[..], [Known::At(..)]));
        let is_kept =
            is_of_reads || matches!(value, Known::At(..) | Known::Nothing(_)) || !self.frame.changed.contains(name);
        self.frame.variables.push((name, if is_kept { value } else { Known::Not }));
    }

    fn value(&mut self, syntax: &'a Syntax) -> Known {
        self.walk(syntax, false)
    }

    fn values(&mut self, all: &'a [Syntax]) -> Vec<Known> {
        all.iter().map(|part| self.value(part)).collect()
    }

    /// `is_dropped` says that nothing takes its value.
    fn walk(&mut self, syntax: &'a Syntax, is_dropped: bool) -> Known {
        match syntax {
            Syntax::Constant(value, at) => {
                self.drop_if(is_dropped && (value.is_string() || *value == false), *at);
                Known::Constant(value.clone())
            }
            Syntax::Text(parts, at) => {
                self.drop_if(is_dropped, *at);
                self.values(parts);
                Known::Not
            }
            Syntax::Variable(name, at) => {
                let bound = self.frame.variables.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.clone());
                let is_global = matches!(name.as_str(), "store" | "data" | "now");
                let value = bound.or(is_global.then(|| Known::At(vec![name.clone()], 0))).unwrap_or_default();
                self.note(&value, Vec::new(), *at);
                value
            }
            Syntax::Index(holder, key) => {
                let at = if let Syntax::Constant(_, at) = **key { at } else { Position::NONE };
                let (holder, key) = (self.value(holder), self.value(key));
                self.index(holder, &key, at)
            }
            Syntax::Call { module, name, arguments, at } => {
                self.call(module.as_deref(), name, arguments, *at, is_dropped)
            }
            Syntax::Closure(function) => {
                self.body(function, Vec::new(), false);
                Known::Not
            }
            Syntax::And(parts) => self.junction(parts, true, is_dropped),
            Syntax::Or(parts) => self.junction(parts, false, is_dropped),
            Syntax::List(items) => Known::List(self.values(items)),
            Syntax::Map(entries) => {
                entries.iter().for_each(|(_, value)| _ = self.value(value));
                Known::Not
            }
            Syntax::Block(statements) => self.block(statements, is_dropped),
            Syntax::If(parts) => self.branch(parts, is_dropped),
            Syntax::OneOf(arms) => {
                let values: Vec<Known> = arms.iter().map(|arm| self.walk(arm, is_dropped)).collect();
                // `args.note ?? ""` is still about the note.
                match &values[..] {
                    [read @ Known::At(..), Known::Constant(_) | Known::List(_)] => read.clone(),
                    _ => values.into_iter().fold(Known::Gone, Known::or),
                }
            }
            Syntax::Loop { item, over, body } => {
                let (over, outer) = (self.value(over), self.frame.variables.len());
                let each = self.item_of(&over);
                item.iter().for_each(|name| self.bind(name, each.clone()));
                self.walk(body, true);
                self.frame.variables.truncate(outer);
                Known::Not
            }
            Syntax::Let(name, value) => {
                let value = self.value(value);
                self.bind(name, value);
                Known::Constant(Value::Null)
            }
            Syntax::Assign(target, value) => {
                self.value(value);
                // A variable that is given another value is no longer what it was.
                if let Some((variable, _)) = target.as_path() {
                    let bound = self.frame.variables.iter_mut().rfind(|(own, _)| *own == variable);
                    bound.into_iter().for_each(|(_, known)| *known = Known::Not);
                }
                Known::Constant(Value::Null)
            }
            Syntax::Return(value) => {
                let value = self.walk(value, self.frame.is_dropped);
                self.frame.returned = Some(self.frame.returned.take().unwrap_or(Known::Gone).or(value));
                Known::Gone
            }
            Syntax::Throw(value) | Syntax::Leave(value) => {
                self.can_throw |= matches!(syntax, Syntax::Throw(_));
                self.value(value);
                Known::Gone
            }
        }
    }

    fn drop_if(&mut self, is_dropped: bool, at: Position) {
        if is_dropped {
            self.outline.dropped_reasons.push(self.span(at));
        }
    }

    fn block(&mut self, statements: &'a [Syntax], is_dropped: bool) -> Known {
        let (outer, mut last) = ((self.frame.variables.len(), self.narrowed.len()), Known::Constant(Value::Null));
        for (number, statement) in (1..).zip(statements) {
            last = self.walk(statement, is_dropped || number < statements.len());
            if last == Known::Gone {
                break;
            }
        }
        self.frame.variables.truncate(outer.0);
        self.narrowed.truncate(outer.1);
        last
    }

    fn branch(&mut self, [condition, then, otherwise]: &'a [Syntax; 3], is_dropped: bool) -> Known {
        let condition = self.value(condition);
        if let Known::Constant(Value::Bool(flag)) = condition {
            return self.walk(if flag { then } else { otherwise }, is_dropped);
        }
        let [then, otherwise] = [(then, true), (otherwise, false)].map(|(side, when)| {
            let outer = self.narrowed.len();
            self.narrowed.extend(condition.narrowing(when));
            let value = self.walk(side, is_dropped);
            self.narrowed.truncate(outer);
            value
        });
        // After `if made.name != "refund" { continue; }`, the rest of the block is about refunds.
        self.narrowed.extend(condition.narrowing(false).filter(|_| then == Known::Gone));
        match (then, otherwise) {
            (then, otherwise) if then == otherwise => then,
            (_, otherwise) if otherwise == TRUE => Known::Test([None, condition.narrowing(true)]),
            (then, _) if then == TRUE => Known::Test([None, condition.narrowing(false)]),
            (then, otherwise) => then.or(otherwise),
        }
    }

    /// `&&` goes on while its parts are true, and `||` while they are false.
    fn junction(&mut self, parts: &'a [Syntax], goes_on_while: bool, is_dropped: bool) -> Known {
        let (outer, mut values) = (self.narrowed.len(), Vec::new());
        for (number, part) in (1..).zip(parts) {
            let value = self.walk(part, is_dropped && number == parts.len());
            self.narrowed.extend(value.narrowing(goes_on_while));
            values.push(value);
        }
        self.narrowed.truncate(outer);
        let (going_on, deciding) = (Known::Constant(goes_on_while.into()), Known::Constant((!goes_on_while).into()));
        let needed: Vec<Narrowing> = values.iter().filter_map(|value| value.narrowing(goes_on_while)).collect();
        // A step has one tool and one state.
        let excludes = |(item, names): &Narrowing, (other, more): &Narrowing| {
            item == other && [0, STATE].contains(item) && !names.iter().any(|name| more.contains(name))
        };
        if values.contains(&deciding) || needed.iter().any(|one| needed.iter().any(|other| excludes(one, other))) {
            return deciding;
        } else if values.iter().all(|value| *value == going_on) {
            return going_on;
        }
        let by_all = needed.into_iter().find(|(item, _)| *item != STATE);
        let by_any = values.iter().map(|value| value.narrowing(!goes_on_while)).reduce(|one, other| {
            let ((item, tools), (other_item, more)) = one.zip(other)?;
            (item == other_item).then(|| (item, [tools, more].concat()))
        });
        let test = Known::Test([by_all, by_any.flatten()]);
        if goes_on_while { test } else { test.negated() }
    }

    fn index(&mut self, holder: Known, key: &Known, at: Position) -> Known {
        match (holder, key) {
            // Rhai's own properties are written like keys.
            (_, Known::Constant(key)) if key == "len" || key == "is_empty" => Known::Not,
            (Known::At(path, item), Known::Constant(Value::String(key))) => {
                let value = Known::At([path, vec![key.clone()]].concat(), item);
                self.note(&value, Vec::new(), at);
                value
            }
            (holder, _) => self.item_of(&holder),
        }
    }

    fn item_of(&mut self, list: &Known) -> Known {
        match list {
            Known::At(path, item) => {
                let is_a_new_call = path.len() == 2 && path[1] == "calls";
                self.items += usize::from(is_a_new_call);
                Known::At(
                    [&path[..], &[Sought::ANY.to_owned()]].concat(),
                    if is_a_new_call { self.items } else { *item },
                )
            }
            Known::List(items) if matches!(items[..], [Known::At(..)]) => items[0].clone(),
            _ => Known::Not,
        }
    }

    fn note(&mut self, value: &Known, compared_with: Vec<Value>, at: Position) {
        let Known::At(path, item) = value else { return };
        let tools = self.narrowed.iter().rfind(|(own, _)| own == item).map(|(_, tools)| tools.clone());
        self.outline.reads.push(Read { path: path.clone(), tools, compared_with, at: self.span(at) });
    }

    /// Whether `value` equals one of `others`.
    fn compare(&mut self, value: &Known, others: &[Known], at: Position) -> Known {
        let constant = |other: &Known| if let Known::Constant(value) = other { Some(value.clone()) } else { None };
        let constants: Vec<Value> = others.iter().filter_map(constant).collect();
        let names: Vec<String> = constants.iter().filter_map(Value::as_str).map(str::to_owned).collect();
        match value {
            Known::Nothing(function) => self.outline.compared_nothings.push((function.clone(), self.span(at))),
            Known::Constant(_) if constants.len() == others.len() && others.contains(value) => return TRUE,
            Known::At(path, _) if others.contains(value) && !path.iter().any(|step| step == Sought::ANY) => {
                return TRUE;
            }
            _ => self.note(value, constants, at),
        }
        match value {
            Known::At(path, item) if names_a_tool(path) && names.len() == others.len() => {
                Known::Test([Some((*item, names)), None])
            }
            Known::At(path, _) if *path == ["state"] && names.len() == others.len() => {
                Known::Test([Some((STATE, names)), None])
            }
            _ => Known::Not,
        }
    }

    fn call(
        &mut self,
        module: Option<&'a str>,
        name: &'a str,
        arguments: &'a [Syntax],
        at: Position,
        is_dropped: bool,
    ) -> Known {
        let home = module.or(self.frame.module);
        let defined = home.and_then(|home| self.scripts.syntax.get(home)?.get(&(name.to_owned(), arguments.len())));
        if let Some(function) = defined.filter(|_| self.calls < MOST_CALLS) {
            self.calls += 1;
            let arguments = self.values(arguments);
            let earlier = self.outline.dropped_reasons.len();
            let value = self.function(home, function, arguments, is_dropped);
            // The slip is then the caller's.
            if is_dropped && self.outline.dropped_reasons.len() > earlier {
                self.outline.dropped_reasons.truncate(earlier);
                self.drop_if(true, at);
            }
            return value;
        }
        let is_verdict = !name.starts_with(char::is_alphabetic) || matches!(name, "all" | "some" | "contains");
        self.drop_if(is_dropped && is_verdict, at);
        self.can_throw |= name == "refuse" || defined.is_some() || name == "call";
        if let [list, Syntax::Closure(closure), rest @ ..] = arguments {
            self.values(rest);
            return self.for_each(name, list, closure);
        }
        if let (">=", [Syntax::Call { name: counted, .. }, Syntax::Constant(least, _)]) = (name, arguments)
            && (counted == "len" && *least == 0)
        {
            self.values(arguments);
            return TRUE;
        }
        match (name, &self.values(arguments)[..]) {
            ("to_lower" | "to_upper", [_]) => Known::Upper(name == "to_upper"),
            (
                "==" | "!=" | "contains" | "starts_with" | "ends_with" | "index_of",
                [Known::Upper(is_upper), Known::Constant(Value::String(text))],
            ) if *text != if *is_upper { text.to_uppercase() } else { text.to_lowercase() } => {
                self.outline.in_the_wrong_case.push((text.clone(), self.span(at)));
                Known::Not
            }
            ("!", [value]) => value.clone().negated(),
            ("==" | "!=", [left, right]) => {
                let (value, other) = if matches!(left, Known::Constant(_)) || matches!(right, Known::Nothing(_)) {
                    (right, left)
                } else {
                    (left, right)
                };
                let equal = self.compare(value, std::slice::from_ref(other), at);
                if name == "==" { equal } else { equal.negated() }
            }
            ("contains", [Known::List(items), value]) if !matches!(value, Known::Constant(_)) => {
                self.compare(value, items, at)
            }
            ("contains" | "index_of", [list @ Known::At(path, _), key @ Known::Constant(_)]) if is_a_map(path) => {
                self.index(list.clone(), key, at);
                Known::Not
            }
            ("contains" | "index_of", [list, value @ Known::Constant(_)]) if !matches!(list, Known::At(path, _) if path.len() != 2) =>
            {
                let item = self.item_of(list);
                self.compare(&item, std::slice::from_ref(value), at);
                Known::Not
            }
            ("get", [holder, key]) => self.index(holder.clone(), key, at),
            ("values" | "extract", [list, ..]) => Known::List(vec![self.item_of(list)]),
            ("pop" | "shift", [list]) => self.item_of(list),
            (_, [_, ..]) if IN_PLACE.split(' ').any(|own| own == name) => Known::Nothing(name.to_owned()),
            _ => Known::Not,
        }
    }

    /// A function that hands each item of a list to a closure.
    fn for_each(&mut self, name: &str, list: &'a Syntax, closure: &'a Function) -> Known {
        let (list, outer) = (self.value(list), self.frame.variables.len());
        let item = self.item_of(&list);
        let arguments = match name {
            "reduce" | "reduce_rev" => vec![Known::Not, item.clone()],
            "all" | "some" | "filter" | "find" | "find_map" | "index_of" | "map" | "retain" => vec![item.clone()],
            _ => Vec::new(),
        };
        self.frame.variables.push(("this", item.clone()));
        let result = self.body(closure, arguments, name == "for_each");
        self.frame.variables.truncate(outer);
        match (name, item) {
            ("map", _) => Known::List(vec![result]),
            ("all", _) if result == TRUE => TRUE,
            ("filter" | "find", item @ Known::At(..)) => {
                // The item's number is this list's alone, so what is known of it stays true.
                let known = result.narrowing(true).filter(|(number, _)| *number > 0);
                self.narrowed.extend(known);
                if name == "find" { item } else { Known::List(vec![item]) }
            }
            _ => Known::Not,
        }
    }
}

fn names_a_tool(path: &[String]) -> bool {
    matches!(path, [only] if only == "tool")
        || matches!(path, [_, calls, _, name] if calls == "calls" && name == "name")
}

/// Whether `"key" in` it asks for a key, and not for an item or a part of a text.
fn is_a_map(path: &[String]) -> bool {
    path.last().is_some_and(|last| matches!(last.as_str(), "store" | "before" | "args"))
}
