//! Service checks, from `checks/`.

use super::{Pack, keys, world};
use crate::matcher::Matcher;
use crate::model::{Callable, ServiceCheck};
use crate::yaml::{Node, Sink};

pub fn read(pack: &Pack<'_>, root: Node<'_>) -> Vec<ServiceCheck> {
    let paths = pack.files_in("checks", &["yaml", "yml", "json"], root);
    paths.iter().filter_map(|path| file(pack, path, root.sink)).flatten().collect()
}

fn file(pack: &Pack<'_>, path: &str, sink: &Sink) -> Option<Vec<ServiceCheck>> {
    let document = pack.folder.document(path, None, sink)?;
    Some(document.root(sink).items().filter_map(|node| check(pack, node)).collect())
}

fn check(pack: &Pack<'_>, node: Node<'_>) -> Option<ServiceCheck> {
    let fields = keys::CHECK.read(node)?;
    let name = fields.require("name").and_then(Node::name);
    let returns = node.peek("returns").or_else(|| fields.require("returns"));
    let matcher = returns.and_then(|returns| Matcher::read(returns, &pack.vocabulary.patterns));
    let arguments: Vec<_> = node.peek("args").into_iter().flat_map(Node::each).map(Node::json).collect();
    let target = match (fields.get("call"), fields.get("eval")) {
        (Some(call), None) => pack.callable(call, &[arguments.len()]),
        (None, Some(_)) if !arguments.is_empty() => {
            fields.key("args")?.refuse("`eval` takes no `args`; write them in the expression")
        }
        (None, Some(expression)) => pack.scripts().expression(expression).map(Callable::Script),
        _ => node.refuse("a service check needs either `call` or `eval`"),
    };
    let world = world::read(pack.folder, fields, &pack.world);
    Some(ServiceCheck {
        name: name?.to_owned(),
        target: target?,
        arguments,
        returns: matcher?,
        returns_span: returns?.span(),
        world,
    })
}
