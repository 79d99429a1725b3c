//! A stand-in for a tool that the scenario forbids is there to be left unused.

use runthrough_spec::Behavior;
use runthrough_spec::assert::{Assertion, Check, Needs, Reads, Tested};
use serde_json::json;

use crate::{Conversation, Outside, Ruling, Setting, breach, checks};

/// Excuses the stand-in of each tool of which one more call would break this check, which has just held.
pub fn note(
    setting: Setting<'_>,
    conversation: &mut Conversation,
    outside: &mut dyn Outside,
    assertion: &Assertion,
    check: &Check,
) {
    if check.needs.contains(&Needs::Judge) {
        return;
    }
    let reads = Reads::new(false);
    for (tool, stand_in) in &setting.scenario.tools {
        let made = conversation.trace().answers_of(tool);
        let planned = if let Behavior::Sequence(results) = stand_in { results.len() } else { 1 };
        if made >= planned || conversation.ledger().excused_stand_ins.contains(tool) {
            continue;
        }
        let is_excused = match check.test(&checks::view(setting.at(conversation), assertion, &reads)) {
            Tested::RunTool { name, .. } => name == *tool,
            Tested::SearchForAnEnd => true,
            // A count that the script meets exactly is no reason to leave a result over.
            _ if made > 0 || is_scripted(setting, conversation, tool) => false,
            _ => {
                // A call that succeeds, since a ban on errors alone says nothing of this tool.
                let mut tried = conversation.clone();
                breach::call(&mut tried, tool.clone(), json!({}), None);
                let ruling = checks::apply(setting.at(&tried), outside, assertion, check, None, &reads);
                matches!(ruling, Ok(Ruling::Found(finding, _)) if !assertion.holds(check, finding.score))
            }
        };
        if is_excused {
            conversation.ledger_mut().excused_stand_ins.insert(tool.clone());
        }
    }
}

/// Then its stand-in is meant to be used.
fn is_scripted(setting: Setting<'_>, conversation: &mut Conversation, tool: &str) -> bool {
    let steps = setting.scenario.turns.iter().flat_map(|turn| &turn.steps).filter(|step| !step.is_optional);
    let all = || steps.flat_map(|step| &step.calls).map(|call| call.name.clone()).collect();
    conversation.ledger_mut().scripted_tools.get_or_insert_with(all).contains(tool)
}
