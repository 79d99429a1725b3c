//! A function's syntax tree, in the few forms that the lints tell apart. Only this file knows Rhai's own.

use std::collections::BTreeMap;

use rhai::{AST, ASTFlags, ASTNode, Engine, Expr, FnCallExpr, FnPtr, Position, Stmt, StmtBlock, Token};
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Function {
    pub parameters: Vec<String>,
    pub body: Syntax,
}

#[derive(Clone, Debug)]
pub enum Syntax {
    /// `()` is null.
    Constant(Value, Position),
    Variable(String, Position),
    /// `holder.key`, and `holder[key]`.
    Index(Box<Syntax>, Box<Syntax>),
    /// Operators and methods too; the receiver of a method is the first argument.
    Call {
        module: Option<String>,
        name: String,
        arguments: Vec<Syntax>,
        at: Position,
    },
    Closure(Box<Function>),
    And(Vec<Syntax>),
    Or(Vec<Syntax>),
    List(Vec<Syntax>),
    Map(Vec<(String, Syntax)>),
    /// An interpolated text.
    Text(Vec<Syntax>, Position),
    Block(Vec<Syntax>),
    If(Box<[Syntax; 3]>),
    /// Its value is that of any one of these: the arms of a `switch`, the sides of `??`, or `try` and `catch`.
    OneOf(Vec<Syntax>),
    Loop {
        item: Option<String>,
        over: Box<Syntax>,
        body: Box<Syntax>,
    },
    Let(String, Box<Syntax>),
    Assign(Box<Syntax>, Box<Syntax>),
    Return(Box<Syntax>),
    Throw(Box<Syntax>),
    /// `break` or `continue`.
    Leave(Box<Syntax>),
}

pub const NOTHING: Syntax = Syntax::Constant(Value::Null, Position::NONE);

impl Syntax {
    /// Hands `take` this and all that is inside it.
    pub fn visit<'a>(&'a self, take: &mut impl FnMut(&'a Self)) {
        take(self);
        match self {
            Self::Constant(..) | Self::Variable(..) => {}
            Self::Index(first, second) | Self::Assign(first, second) | Self::Loop { over: first, body: second, .. } => {
                first.visit(take);
                second.visit(take);
            }
            Self::Call { arguments: all, .. }
            | Self::And(all)
            | Self::Or(all)
            | Self::List(all)
            | Self::Text(all, _)
            | Self::Block(all)
            | Self::OneOf(all) => all.iter().for_each(|part| part.visit(take)),
            Self::If(all) => all.iter().for_each(|part| part.visit(take)),
            Self::Map(entries) => entries.iter().for_each(|(_, value)| value.visit(take)),
            Self::Closure(function) => function.body.visit(take),
            Self::Let(_, inner) | Self::Return(inner) | Self::Throw(inner) | Self::Leave(inner) => inner.visit(take),
        }
    }

    /// For `a.b[c]`: the variable, and each key that is a constant text.
    pub fn as_path(&self) -> Option<(&str, Vec<Option<&str>>)> {
        match self {
            Self::Variable(name, _) => Some((name, Vec::new())),
            Self::Index(holder, key) => {
                let (variable, mut keys) = holder.as_path()?;
                keys.push(if let Self::Constant(key, _) = &**key { key.as_str() } else { None });
                Some((variable, keys))
            }
            _ => None,
        }
    }
}

/// The named functions of a script.
pub fn functions(engine: &Engine, ast: &AST, source: &str) -> BTreeMap<Signature, Function> {
    let mut signatures: Vec<_> =
        ast.iter_functions().map(|function| (function.name.to_owned(), function.params.len())).collect();
    signatures.sort();
    let mut reader = Reader { engine, source, alone: BTreeMap::new() };
    reader.split(ast, &signatures);
    let named = signatures.into_iter().filter(|(name, _)| !name.starts_with("anon$"));
    named.filter_map(|signature| Some((signature.clone(), reader.function(&reader.alone[&signature])?))).collect()
}

/// A function's name, and the number of its parameters.
pub type Signature = (String, usize);

struct Reader<'a> {
    engine: &'a Engine,
    source: &'a str,
    /// Rhai shows a function's body only to a walk of a whole tree, so each function gets a tree of its own.
    alone: BTreeMap<Signature, AST>,
}

impl Reader<'_> {
    /// By halves, as each copy costs the size of what it is copied from.
    fn split(&mut self, ast: &AST, signatures: &[Signature]) {
        let mut part = ast.clone_functions_only();
        part.retain_functions(|_, _, name, count| signatures.binary_search(&(name.to_owned(), count)).is_ok());
        match signatures {
            [] => {}
            [only] => _ = self.alone.insert(only.clone(), part),
            _ => signatures.chunks(signatures.len().div_ceil(2)).for_each(|half| self.split(&part, half)),
        }
    }

    fn function(&self, alone: &AST) -> Option<Function> {
        let mut body = Vec::new();
        alone.walk(&mut |path| {
            if let [ASTNode::Stmt(statement)] = path {
                body.push(self.statement(statement));
            }
            true
        });
        let parameters = alone.iter_functions().next()?.params.into_iter().map(str::to_owned).collect();
        Some(Function { parameters, body: Syntax::Block(body) })
    }

    fn block(&self, block: &StmtBlock) -> Syntax {
        Syntax::Block(block.iter().map(|statement| self.statement(statement)).collect())
    }

    fn boxed(&self, expression: &Expr) -> Box<Syntax> {
        Box::new(self.expression(expression))
    }

    fn each<'e>(&self, expressions: impl IntoIterator<Item = &'e Expr>) -> Vec<Syntax> {
        expressions.into_iter().map(|expression| self.expression(expression)).collect()
    }

    fn statement(&self, statement: &Stmt) -> Syntax {
        let value = |value: &Option<Box<Expr>>| value.as_ref().map_or(Box::new(NOTHING), |value| self.boxed(value));
        match statement {
            Stmt::If(flow, _) => {
                Syntax::If(Box::new([self.expression(&flow.expr), self.block(&flow.body), self.block(&flow.branch)]))
            }
            Stmt::Switch(switch, at) => {
                let (subject, cases) = &**switch;
                let arguments = vec![Syntax::List(self.labels(*at)), self.expression(subject)];
                let compared = Syntax::Call { module: None, name: "contains".to_owned(), arguments, at: *at };
                let guards = self.each(cases.expressions.iter().map(|case| &case.lhs));
                let mut arms = self.each(cases.expressions.iter().map(|case| &case.rhs));
                arms.extend(cases.def_case.is_none().then_some(NOTHING));
                let tests = Syntax::List([vec![compared], guards].concat());
                Syntax::Block(vec![Syntax::Let(String::new(), Box::new(tests)), Syntax::OneOf(arms)])
            }
            Stmt::While(flow, _) | Stmt::Do(flow, ..) => {
                Syntax::Loop { item: None, over: self.boxed(&flow.expr), body: Box::new(self.block(&flow.body)) }
            }
            Stmt::For(parts, _) => {
                let (item, _, flow) = &**parts;
                let item = Some(item.name.to_string());
                Syntax::Loop { item, over: self.boxed(&flow.expr), body: Box::new(self.block(&flow.body)) }
            }
            Stmt::Var(parts, ..) => Syntax::Let(parts.0.name.to_string(), self.boxed(&parts.1)),
            Stmt::Assignment(parts) => Syntax::Assign(self.boxed(&parts.1.lhs), self.boxed(&parts.1.rhs)),
            Stmt::FnCall(call, at) => self.call(None, call, *at),
            Stmt::Block(block) => self.block(block),
            Stmt::TryCatch(flow, _) => Syntax::OneOf(vec![self.block(&flow.body), self.block(&flow.branch)]),
            Stmt::Expr(expression) => self.expression(expression),
            Stmt::BreakLoop(given, ..) => Syntax::Leave(value(given)),
            Stmt::Return(given, flags, _) if flags.contains(ASTFlags::BREAK) => Syntax::Throw(value(given)),
            Stmt::Return(given, ..) => Syntax::Return(value(given)),
            _ => NOTHING,
        }
    }

    fn expression(&self, expression: &Expr) -> Syntax {
        match expression {
            Expr::BoolConstant(flag, at) => Syntax::Constant((*flag).into(), *at),
            Expr::IntegerConstant(number, at) => Syntax::Constant((*number).into(), *at),
            Expr::CharConstant(character, at) => Syntax::Constant(character.to_string().into(), *at),
            Expr::StringConstant(text, at) => Syntax::Constant(text.as_str().into(), *at),
            Expr::Property(property, at) => Syntax::Constant(property.2.as_str().into(), *at),
            Expr::DynamicConstant(value, at) => match value.read_lock::<FnPtr>() {
                Some(closure) => {
                    let alone = self.alone.range((closure.fn_name().to_owned(), 0)..).next();
                    alone
                        .and_then(|(_, alone)| self.function(alone))
                        .map_or(NOTHING, |function| Syntax::Closure(function.into()))
                }
                None => Syntax::Constant(super::convert::from_script(value, 0).unwrap_or_default().to_value(), *at),
            },
            Expr::InterpolatedString(parts, at) => Syntax::Text(self.each(parts), *at),
            Expr::Array(items, _) => Syntax::List(self.each(items)),
            Expr::Map(map, _) => {
                Syntax::Map(map.0.iter().map(|(key, value)| (key.name.to_string(), self.expression(value))).collect())
            }
            Expr::Variable(variable, _, at) if variable.2.is_empty() => Syntax::Variable(variable.1.to_string(), *at),
            Expr::Variable(variable, _, at) => Syntax::Variable(format!("{}::{}", variable.2.root(), variable.1), *at),
            Expr::ThisPtr(at) => Syntax::Variable("this".to_owned(), *at),
            Expr::Stmt(block) => match block.statements() {
                [Stmt::Share(captured), Stmt::Expr(curried)] => self.closure(curried, captured.len()),
                _ => self.block(block),
            },
            Expr::FnCall(call, at) => self.call(None, call, *at),
            Expr::Dot(pair, ..) | Expr::Index(pair, ..) => self.chain(self.expression(&pair.lhs), expression),
            Expr::And(parts, _) => Syntax::And(self.each(parts.iter())),
            Expr::Or(parts, _) => Syntax::Or(self.each(parts.iter())),
            Expr::Coalesce(parts, _) => Syntax::OneOf(self.each(parts.iter())),
            _ => NOTHING,
        }
    }

    /// Rhai passes the variables that a closure captures as its first parameters.
    fn closure(&self, curried: &Expr, captured: usize) -> Syntax {
        let Expr::FnCall(curry, _) = curried else { return NOTHING };
        let Some(Syntax::Closure(mut function)) = curry.args.first().map(|first| self.expression(first)) else {
            return NOTHING;
        };
        function.parameters.drain(..captured);
        Syntax::Closure(function)
    }

    fn call(&self, receiver: Option<Syntax>, call: &FnCallExpr, at: Position) -> Syntax {
        let module = call.is_qualified().then(|| call.namespace.root().to_owned());
        let arguments = receiver.into_iter().chain(self.each(&call.args)).collect();
        Syntax::Call { module, name: call.name.to_string(), arguments, at }
    }

    /// Rhai nests a chain to the right: the first part of what follows a `.` or a `[` is the next step.
    fn chain(&self, holder: Syntax, link: &Expr) -> Syntax {
        let (Expr::Dot(pair, flags, _) | Expr::Index(pair, flags, _)) = link else { return holder };
        let step = |step: &Expr| match step {
            Expr::MethodCall(call, at) => self.call(Some(holder), call, *at),
            key => Syntax::Index(Box::new(holder), self.boxed(key)),
        };
        match &pair.rhs {
            Expr::Dot(next, ..) | Expr::Index(next, ..) if !flags.contains(ASTFlags::BREAK) => {
                self.chain(step(&next.lhs), &pair.rhs)
            }
            last => step(last),
        }
    }

    /// The texts that a `switch` has cases for. Rhai's tree keeps only their hashes, so they come from its lexer.
    fn labels(&self, switch: Position) -> Vec<Syntax> {
        let lines = self.source.split_inclusive('\n').take(switch.line().unwrap_or(1) - 1);
        let line = &self.source[lines.map(str::len).sum::<usize>()..];
        let from = line.char_indices().nth(switch.position().unwrap_or(1) - 1).map_or("", |(at, _)| &line[at..]);
        let (inputs, mut labels, mut depth, mut latest) = ([from], Vec::new(), 0, None);
        for (token, _) in self.engine.lex(&inputs).0 {
            match token {
                Token::LeftBrace | Token::MapStart => depth += 1,
                Token::RightBrace if depth > 1 => depth -= 1,
                Token::RightBrace | Token::EOF | Token::LexError(_) | Token::InterpolatedString(_) => break,
                Token::StringConstant(text) if depth == 1 => {
                    latest = Some(Syntax::Constant(text.as_str().into(), switch));
                    continue;
                }
                Token::DoubleArrow | Token::Pipe => labels.extend(latest.take()),
                _ => {}
            }
            latest = None;
        }
        // Other cases may follow, so this is no whole list.
        labels.push(Syntax::Variable(String::new(), switch));
        labels
    }
}
