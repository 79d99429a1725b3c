//! Checks on the steps of the latest turn's composition.

use runthrough_lang::matcher::equal;
use runthrough_lang::outside_json;
use runthrough_results::{ComposedStep, EventKind, StepStatus, json};

use super::prelude::*;
use crate::assert::Param;

const CONTAINS: Param = optional(&["contains"], Kind::Text);
const EQUALS: Param = optional(&["equals"], Kind::Text);
const WITH_A_VALUE: [&str; 3] = ["prompt", "agent", "tool"];

pub const TYPES: &[AssertionType] = &[
    AssertionType {
        names: &["composition_step_output"],
        doc: "That prompt, agent or tool step ran, and its value `equals` or `contains` the text. With neither, any \
              value that is not empty holds.",
        params: &[required(&["step"], Kind::Text), CONTAINS, EQUALS],
        example: "{step: sort, contains: parcel}",
        needs: Needs::Engine,
        build: |params| {
            let (id, wanted) = (params.step("step", "step with a value", &WITH_A_VALUE)?, Wanted::read(params));
            test(move |view| {
                let expected = format!("`{id}` gives {}", wanted.describe());
                match completed(view, &id) {
                    Ok(step) => wanted.find_in(step.output.as_deref().unwrap_or_default(), expected),
                    Err(instead) => Finding::new(false, expected, instead),
                }
            })
        },
    },
    AssertionType {
        names: &["composition_output"],
        doc: "A composition ran, and its output, which is the turn's reply, `equals` or `contains` the text.",
        params: &[CONTAINS, EQUALS],
        example: "{contains: summary}",
        needs: Needs::Replies,
        build: |params| {
            // A suite with none checks a log of one.
            let (wanted, must_run) = (Wanted::read(params), params.suite_has_compositions());
            if must_run {
                params.also_needs(Needs::Engine);
            }
            test(move |view| {
                let expected = format!("an output of {}", wanted.describe());
                match view.replies().last() {
                    Some(reply) if !must_run || steps(view).next().is_some() => wanted.find_in(&reply.text, expected),
                    _ => Finding::new(false, expected, NONE_RAN),
                }
            })
        },
    },
    AssertionType {
        names: &["composition_branch_taken"],
        doc: "That branch step chose the `expected` step.",
        params: &[required(&["branch"], Kind::Text), required(&["expected"], Kind::Text)],
        example: "{branch: route, expected: trace}",
        needs: Needs::Engine,
        build: |params| {
            let id = params.step("branch", "branch step", &["branch"])?;
            let target = params.step("expected", "step", &["prompt", "agent", "tool", "branch", "parallel"])?;
            test(move |view| {
                let chosen =
                    completed(view, &id).map(|step| step.choice.as_ref().and_then(|choice| choice.to.as_deref()));
                let holds = chosen == Ok(Some(&target));
                let actual = chosen.map(|to| to.map_or("it chose no step".to_owned(), |to| format!("it chose `{to}`")));
                Finding::new(holds, format!("`{id}` chooses `{target}`"), actual.unwrap_or_else(|instead| instead))
            })
        },
    },
    AssertionType {
        names: &["composition_parallel_complete"],
        doc: "All branches of that parallel step succeeded.",
        params: &[required(&["parallel"], Kind::Text)],
        example: "both",
        needs: Needs::Engine,
        build: |params| {
            let id = params.step("parallel", "parallel step", &["parallel"])?;
            test(move |view| {
                let instead = completed(view, &id).err();
                Finding::new(
                    instead.is_none(),
                    format!("`{id}` completes"),
                    instead.as_deref().unwrap_or("it completed"),
                )
            })
        },
    },
];

const NONE_RAN: &str = "no composition ran in the latest turn";

fn steps<'a>(view: &View<'a>) -> impl Iterator<Item = &'a ComposedStep> {
    let of_turn = view.events().iter().rev().take_while(|event| !matches!(event.kind, EventKind::User { .. }));
    of_turn.filter_map(|event| if let EventKind::Step(step) = &event.kind { Some(&**step) } else { None })
}

/// The error says what happened instead.
fn completed<'a>(view: &View<'a>, id: &str) -> Result<&'a ComposedStep, String> {
    match steps(view).find(|step| step.step == id) {
        Some(step) if step.status == StepStatus::Completed => Ok(step),
        Some(step) if step.status == StepStatus::Skipped => Err("it was skipped".to_owned()),
        Some(_) => Err("it failed".to_owned()),
        None if steps(view).next().is_none() => Err(NONE_RAN.to_owned()),
        None => Err("it did not run".to_owned()),
    }
}

enum Wanted {
    Whole(String),
    Part(String),
    Anything,
}

impl Wanted {
    fn read(params: &Params<'_>) -> Self {
        let [whole, part] = ["equals", "contains"].map(|name| params.text(name).filter(|text| !text.is_empty()));
        if whole.is_some() {
            params.unread(&["contains"], "beside `equals`");
        }
        whole.map(Self::Whole).or(part.map(Self::Part)).unwrap_or(Self::Anything)
    }

    fn describe(&self) -> String {
        match self {
            Self::Whole(text) => quote(text),
            Self::Part(text) => format!("a value that contains {}", quote(text)),
            Self::Anything => "a value that is not empty".to_owned(),
        }
    }

    /// A text value also counts without its quotes and escapes, and any other without its spacing.
    fn find_in(&self, written: &str, expected: String) -> Finding {
        let value = outside_json::read(written).ok();
        let plain = value.as_ref().map(|value| value.as_str().map_or_else(|| json::compact(value), str::to_owned));
        let forms = [written, plain.as_deref().unwrap_or(written)];
        let holds = match self {
            Self::Whole(text) => {
                forms.contains(&text.as_str())
                    || value.zip(outside_json::read(text).ok()).is_some_and(|(a, b)| equal(&a, &b))
            }
            Self::Part(text) => forms.iter().any(|form| form.contains(text)),
            Self::Anything => !forms.contains(&""),
        };
        Finding::new(holds, expected, runthrough_lang::text::clip(written))
    }
}
