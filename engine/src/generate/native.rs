//! A tour as a native scenario file.

use super::draft::{HEADER, REPLY_TEXT, Tour, USER_TEXT, scalar};
use crate::model::SET_ARTIFACT;

pub fn path(id: &str) -> String {
    format!("scenarios/generated/{id}.yaml")
}

pub fn file(tour: &Tour) -> (String, String) {
    let mut lines = vec![
        format!("{HEADER}name: {}", tour.id),
        format!("description: {}", scalar(&tour.description())),
        "tags: [generated]".to_owned(),
        "turns:".to_owned(),
    ];
    for (index, turn) in tour.turns.iter().enumerate() {
        let [from, event, to] = [&turn.from, &turn.event, &turn.to].map(|name| scalar(name));
        lines.push(format!("  - user: {USER_TEXT}\n    model:"));
        let set =
            |name: &String| format!("      - call: {{{SET_ARTIFACT}: {{name: {}, value: placeholder}}}}", scalar(name));
        lines.extend(tour.artifacts.iter().filter(|_| index == 0).map(set));
        lines.push(format!("      - transition: {event}"));
        lines.extend(turn.replies.then(|| format!("      - say: {REPLY_TEXT}")));
        lines.push(format!("    expect:\n      - transition: {{from: {from}, event: {event}, to: {to}}}"));
        if turn.enters_logic {
            lines.push("      # A script runs next. Assert here what it should decide and store.".to_owned());
        } else {
            lines.push(format!("      - path_is: [{from}, {to}]\n      - completed: {}", turn.is_terminal));
        }
    }
    (path(&tour.id), lines.join("\n") + "\n")
}
