//! Checks that what a step names exists, and comes at a time at which it can be used. Steps run in their written
//! order, so a cycle is always among what this refuses.

use runthrough_lang::text::suggest;
use runthrough_lang::yaml::{Fields, Node};
use runthrough_results::{Code, Severity};
use runthrough_spec::composition::Reference;

struct Placed<'a> {
    id: &'a str,
    node: Node<'a>,
    /// Its own among the composition's steps, or that of the parallel step which holds it.
    index: usize,
    parallel: Option<&'a str>,
}

impl Placed<'_> {
    fn why_it_has_no_value(&self) -> Option<String> {
        match self.parallel {
            Some(parallel) => Some(format!("the value of `{}` is reached through `{parallel}`", self.id)),
            None if self.node.peek("predicate").is_some() => {
                Some(format!("the branch step `{}` has no value", self.id))
            }
            None => None,
        }
    }
}

/// For a composition whose steps could all be read.
pub fn check(composition: Fields<'_>) {
    let steps = place(composition);
    let find = |name: Node<'_>| {
        let found = steps.iter().find(|step| Some(step.id) == name.tree.text());
        if found.is_none() {
            name.unknown(Severity::Error, "step", steps.iter().map(|step| step.id));
        }
        found
    };
    for step in &steps {
        let under = |key| step.node.peek(key).and_then(Node::unless_null);
        for name in under("depends_on").into_iter().flat_map(Node::each) {
            if find(name).is_some_and(|other| other.index >= step.index) {
                name.error(
                    Code::Conflict,
                    "steps run in their written order, so a step can depend on earlier ones only",
                );
            }
        }
        for name in ["then", "else"].into_iter().filter_map(under) {
            if find(name).is_some_and(|other| other.index <= step.index) {
                name.error(Code::Conflict, "a composition has no cycles, so a branch can choose later steps only");
            }
        }
        ["input", "args", "predicate"]
            .into_iter()
            .filter_map(under)
            .for_each(|node| check_references(node, step, &steps));
    }
    if let Some(output) = composition.get("output")
        && let Some(reason) = find(output).and_then(Placed::why_it_has_no_value)
    {
        output.error(Code::WrongValue, reason);
    }
}

fn place(composition: Fields<'_>) -> Vec<Placed<'_>> {
    let mut steps: Vec<Placed<'_>> = Vec::new();
    for (index, outer) in composition.items("steps").enumerate() {
        let holder = outer.peek("id").and_then(Node::text);
        let inner = outer.peek("branches").into_iter().flat_map(Node::items).map(|node| (node, holder));
        for (node, parallel) in std::iter::once((outer, None)).chain(inner) {
            let Some((written, id)) = node.peek("id").and_then(|id| Some((id, id.text()?))) else { continue };
            if steps.iter().any(|step| step.id == id) {
                written.error(Code::Duplicate, format!("duplicate step `{id}`"));
            }
            steps.push(Placed { id, node, index, parallel });
        }
    }
    steps
}

fn check_references(node: Node<'_>, user: &Placed<'_>, steps: &[Placed<'_>]) {
    if node.is_map() {
        return node.entries().for_each(|(.., value)| check_references(value, user, steps));
    } else if node.is_list() {
        return node.items().for_each(|item| check_references(item, user, steps));
    }
    for reference in Reference::all_in(node.tree.text().unwrap_or_default()) {
        let root = reference.keys().next().unwrap_or_default();
        let fault = match steps.iter().find(|step| step.id == root) {
            _ if root == Reference::INPUT => None,
            None => {
                let hint = suggest(root, steps.iter().map(|step| step.id).chain([Reference::INPUT]));
                node.report(
                    Severity::Error,
                    Code::UnknownName,
                    format!("{reference} starts with neither `input` nor a step"),
                    hint,
                );
                None
            }
            Some(source) if source.index >= user.index => Some(format!("`{root}` has not run by then")),
            Some(_) if reference.keys().nth(1) != Some("output") => Some(format!("a step's value is `{root}.output`")),
            Some(source) => source.why_it_has_no_value(),
        };
        fault
            .into_iter()
            .for_each(|fault| node.error(Code::WrongValue, format!("{reference} can have no value: {fault}")));
    }
}
