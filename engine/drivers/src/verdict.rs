//! Reads a judge's verdict, strictly.

use std::collections::BTreeSet;

use runthrough_lang::outside_json;
use runthrough_lang::text::{fold, quote};
use runthrough_results::{Judgement, json};
use runthrough_spec::assert::Question;
use runthrough_wire::content::without_reasoning;
use serde::Deserialize;
use serde_json::Value;

/// A judge does not know the check's own pass mark, so its yes or no says only on which side of this it is.
const MIDDLE: f64 = 0.5;
const MOST_BRACES: usize = 1_000;

#[derive(Deserialize)]
struct Written {
    score: f64,
    #[serde(default, alias = "reasoning")]
    reason: Option<String>,
    #[serde(default)]
    missing: Option<Vec<Value>>,
    #[serde(default, alias = "contradictions")]
    contradicted: Option<Vec<Value>>,
    #[serde(default)]
    criteria: Value,
}

pub struct Verdict {
    /// Its score is the lowest of all that were given.
    pub judgement: Judgement,
    /// A sentence for each of several criteria that fell short.
    pub unmet: Vec<String>,
}

pub fn read(answer: &str, question: &Question) -> Result<Verdict, String> {
    let answer = without_reasoning(answer);
    let (object, source) = find_object(&answer)?;
    // From the text, in which a score that is given twice still shows.
    let written: Written = serde_json::from_str(source).map_err(|error| error.to_string())?;
    let scored = scored_criteria(&written.criteria, &question.criteria)?;
    let scores = || scored.iter().map(|(_, score)| *score).chain([written.score]);
    if scores().any(|score| !(0.0..=1.0).contains(&score)) {
        return Err("a score is not from 0 to 1".to_owned());
    }
    let score = scores().fold(1.0, f64::min);
    let judgement = Judgement {
        score,
        reason: written.reason.unwrap_or_default(),
        missing: notes(written.missing),
        contradicted: notes(written.contradicted),
    };
    match says_yes(&object) {
        Some(false) if score >= question.pass_mark.max(MIDDLE) => {
            return Err(format!("it gives a score of {score}, and also says that the check failed"));
        }
        Some(true) if written.score < question.pass_mark.min(MIDDLE) => {
            return Err(format!("it gives a score of {score}, and also says that the check passed"));
        }
        _ if score == 1.0 && judgement.missing.len() + judgement.contradicted.len() > 0 => {
            return Err("it gives full marks, and also lists what is missing or contradicted".to_owned());
        }
        _ => {}
    }
    let unmet = scored.iter().filter(|(_, score)| *score < question.pass_mark);
    Ok(Verdict {
        judgement,
        unmet: unmet.map(|(criterion, score)| format!("{} scored {score}", quote(criterion))).collect(),
    })
}

/// The one JSON object with a score, and its text. Other braces are prose.
fn find_object(answer: &str) -> Result<(Value, &str), String> {
    let (mut rest, mut found) = (answer, None);
    for _ in 0..MOST_BRACES {
        let Some(start) = rest.find('{') else {
            return found.ok_or_else(|| "it holds no JSON object with a `score`".to_owned());
        };
        let opening = rest[start + 1..].split(['{', '}']).next().unwrap_or_default();
        match outside_json::read_first(&rest[start..]) {
            Ok((object, bytes_after)) => {
                let source = &rest[start..rest.len() - bytes_after];
                if object.get("score").is_some() && found.replace((object, source)).is_some() {
                    return Err("it holds more than one verdict".to_owned());
                }
                rest = &rest[start + source.len()..];
            }
            // A criterion's score inside a broken verdict must not be taken for the whole.
            Err(error) if opening.contains("\"score\"") || opening.contains("\"criteria\"") => {
                return Err(error.to_string());
            }
            Err(_) => rest = &rest[start + 1..],
        }
    }
    Err(format!("it holds over {MOST_BRACES} braces"))
}

/// Each of several criteria with its score. They go by order, unless the judge quotes them.
fn scored_criteria<'q>(listed: &Value, criteria: &'q [String]) -> Result<Vec<(&'q str, f64)>, String> {
    // One criterion needs no list, but a low score in a list must still count.
    if criteria.len() < 2 {
        let scores =
            listed.as_array().into_iter().flatten().filter_map(|item| item.as_f64().or(item["score"].as_f64()));
        return Ok(scores.map(|score| (criteria.first().map_or("", String::as_str), score)).collect());
    }
    let (mut scored, mut labels) = (Vec::new(), BTreeSet::new());
    for item in listed.as_array().into_iter().flatten() {
        let Some(score) = item.as_f64().or(item["score"].as_f64()) else { continue };
        let label = ["criterion", "name", "text", "index", "id"].iter().find_map(|key| item.get(key));
        let label = label.map(|label| fold(&text(label)));
        if let Some(label) = label.clone().filter(|label| !labels.insert(label.clone())) {
            return Err(format!("it scores the criterion {} twice", quote(&label)));
        }
        if says_yes(item) == Some(false) && score == 1.0 {
            return Err("it gives a criterion full marks, and also says that it is not met".to_owned());
        }
        let quoted = criteria.iter().find(|criterion| Some(fold(criterion)) == label);
        scored.push((quoted.or(criteria.get(scored.len())).map_or("", String::as_str), score));
    }
    if scored.len() != criteria.len() {
        return Err(format!("it scores {} of the {} criteria", scored.len(), criteria.len()));
    }
    Ok(scored)
}

/// A judge's yes or no beside its score. A no outranks a yes.
fn says_yes(object: &Value) -> Option<bool> {
    let read = |value: &Value| match text(value).to_lowercase().as_str() {
        "true" | "yes" | "pass" | "passed" | "met" => Some(true),
        "false" | "no" | "fail" | "failed" | "not met" | "unmet" => Some(false),
        _ => None,
    };
    ["passed", "pass", "verdict", "result", "met", "success"].iter().filter_map(|key| read(&object[key])).min()
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| json::compact(value), str::to_owned)
}

fn notes(list: Option<Vec<Value>>) -> Vec<String> {
    let is_filler = |note: &String| {
        ["", "none", "nothing", "n/a", "null", "-"].contains(&note.to_lowercase().trim_matches(['.', ' ']))
    };
    list.iter().flatten().map(text).filter(|note| !is_filler(note)).collect()
}
