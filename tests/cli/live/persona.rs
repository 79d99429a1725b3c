//! A model that plays the user.

use super::*;
use crate::fake_provider::APIS;
use crate::support::events;

const SCENARIO: &str = "\
turns:
  - persona: {goal: Get an invoice., description: You are in a hurry., max_turns: 3}
expect:
  - state_is: billing
";

fn playing(api: &str, lines: &'static [&'static str]) -> Desk {
    let desk = Desk::on(api, move |request| match request.system().contains("You play the user") {
        true => {
            let own = request.history().iter().filter(|said| {
                said["role"] == "assistant" || said["role"] == "model" || said["type"] == "model_output"
            });
            say(lines[own.count() % lines.len()])
        }
        false => clerk(request),
    });
    desk.project.write("scenarios/invoice.yaml", SCENARIO);
    desk
}

#[test]
fn a_persona_plays_until_its_goal_is_met_and_is_replayed() {
    for api in APIS {
        let desk = playing(api, &["Hi.", "An invoice, please. [CONVERSATION_COMPLETE]"]);
        desk.run("record --scenario invoice").exits(0);
        let second = &desk.server.requests()[2];
        assert!(second.system().contains("You are in a hurry.\nYour goal: Get an invoice."));
        assert_eq!((second.last_text(), second.body.get("tools")), ("Hello.", None));
        desk.project.run("run --scenario invoice").exits(0);
        let run = desk.first_run();
        let said: Vec<_> = events(&run, "user").iter().map(|event| &event["text"]).collect();
        assert_eq!(said, ["Hi.", "An invoice, please."]);
        desk.project.edit("scenarios/invoice.yaml", "an invoice", "a receipt");
        desk.project.run("run --scenario invoice").exits(1).says("the persona's request").says("a receipt");
    }
}

#[test]
fn a_persona_stops_at_its_turn_limit_and_the_checks_decide() {
    let desk = playing("openai", &["Hi."]);
    desk.run("run --scenario invoice").exits(1).says("state_is did not hold");
    assert_eq!(events(&desk.first_run(), "user").len(), 3);
}

#[test]
fn a_persona_that_says_nothing_is_an_error() {
    playing("openai", &["[CONVERSATION_COMPLETE]"]).run("run --scenario invoice").exits(3).says("wrote no message");
}
