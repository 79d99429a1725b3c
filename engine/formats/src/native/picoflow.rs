//! PicoFlow's `*.scenario.json`: each turn has an input, a completed flag and a response for a judge to expect.

use runthrough_lang::template::Template;
use runthrough_lang::yaml::{Node, Tree};
use runthrough_spec::assert::{
    Assertion, Scope, {self},
};
use runthrough_spec::{Scenario, Speaker, Turn};
use serde_json::{Value, json};

use super::{Pack, turn};

pub fn is_picoflow(root: Node<'_>) -> bool {
    let first_turn = root.peek("turns").and_then(|turns| turns.each().next());
    root.peek("flowName").is_some()
        || root.file.path.ends_with(".json") && first_turn.is_some_and(|turn| turn.peek("input").is_some())
}

pub fn read(pack: &Pack<'_>, root: Node<'_>, scenario: &mut Scenario) -> Option<()> {
    let fields = root.fields(&["flowName", "description", "judgeModel", "judgeMinScore", "turns", "$schema"])?;
    scenario.description = fields.string("description").or(fields.string("flowName"));
    let (model, default_score) = (fields.string("judgeModel"), fields.get("judgeMinScore").and_then(Node::fraction));
    let read_turn = |node: Node<'_>| {
        let fields = node.fields(&["label", "input", "expectedResponse", "completed", "minScore", "model"])?;
        let completed = fields.get("completed").and_then(|at| assertion(pack, json!({"completed": at.flag()?}), at));
        let judged = fields.get("expectedResponse").and_then(|at| {
            let mut params = json!({"criteria": at.name()?});
            let min_score = fields.get("minScore").and_then(Node::fraction).or(default_score);
            params.as_object_mut()?.extend(min_score.map(|score| ("min_score".to_owned(), score.into())));
            params.as_object_mut()?.extend(model.clone().map(|model| ("model".to_owned(), model.into())));
            assertion(pack, json!({"llm_judge": params}), at)
        });
        let input = fields.require("input")?;
        Some(Turn {
            label: fields.string("label"),
            steps: turn::steps(pack, fields),
            expect: completed.into_iter().chain(judged).collect(),
            ..Turn::new(node.span(), Speaker::User(Template::literal(input.text()?, input.span())))
        })
    };
    scenario.turns = fields.items("turns").filter_map(read_turn).collect();
    Some(())
}

/// The native assertion `written`, as if it stood at `at`.
fn assertion(pack: &Pack<'_>, written: Value, at: Node<'_>) -> Option<Assertion> {
    let tree = Tree::inserted(&written, at.tree.position);
    assert::read(Node { tree: &tree, ..at }, pack.place(Scope::Turn))
}
