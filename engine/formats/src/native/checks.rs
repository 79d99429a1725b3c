//! Service checks, from `checks/`.

use runthrough_lang::matcher::Matcher;
use runthrough_lang::template::warn_of_our_template;
use runthrough_lang::yaml::{Node, Sink};
use runthrough_results::{Code, Sought};
use runthrough_spec::{Callable, Lints, ServiceCheck};

use super::{Pack, keys, world};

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
    let earlier = node.sink.count();
    let matcher = returns.and_then(|returns| Matcher::read(returns, &pack.vocabulary.patterns, false));
    node.peek("args").into_iter().chain(returns).for_each(warn_of_our_template);
    let arguments: Vec<_> = node.peek("args").into_iter().flat_map(Node::each).map(Node::json).collect();
    let target = match (fields.get("call"), fields.get("eval")) {
        (Some(call), None) => pack.callable(call, &[arguments.len()]),
        (None, Some(_)) if !arguments.is_empty() => {
            fields.key("args")?.refuse(Code::Conflict, "`eval` takes no `args`; write them in the expression")
        }
        (None, Some(expression)) => pack.scripts().expression(expression).map(Callable::Script),
        _ => node.refuse(Code::Missing, "a service check needs either `call` or `eval`"),
    };
    let world = world::read(pack.folder, fields, &pack.world);
    let mut lints = Lints::default();
    lints.claim(node.sink, earlier);
    lints.read_allow(node);
    // A refusal is matched as `{refused: FEEDBACK}`.
    let absent = matcher.iter().flat_map(|matcher| matcher.absent_keys(false)).filter(|keys| *keys != ["refused"]);
    let at = returns?.span();
    lints.sought.extend(absent.map(|keys| ([vec![Sought::RETURNED.to_owned()], keys].concat(), at.clone())));
    Some(ServiceCheck {
        name: name?.to_owned(),
        target: target?,
        arguments,
        returns: matcher?,
        returns_span: at,
        lints,
        inputs: if fields.get("call").is_some() { world::own_inputs(pack, fields) } else { Vec::new() },
        world,
    })
}
