//! Scenarios that use each of a Python agent's tools and handoffs, with arguments that work.

use std::collections::BTreeSet;

use runthrough_drivers::{Options as Selection, Texts, plan, play};
use runthrough_formats::write::{CheckDraft, ScenarioDraft, slug};
use runthrough_lang::files::map_each;
use runthrough_results::{Approval, EventKind, Run, Verdict};
use runthrough_search::Reached;
use serde_json::json;

use super::following::{Guide, Planned, Route};
use super::searching::{Searched, Way};
use crate::explore::{Subject, note_reached, unreached};
use crate::generate::{COMMENT, Generated};
use crate::rehearsal::Rehearsal;

/// What a scenario is for.
enum Aim<'a> {
    Greeting,
    Tool(&'a str),
    Handoff { from: &'a str, to: &'a str },
}

pub fn cover(subject: &Subject<'_>, rehearsal: &Rehearsal<'_>, searched: &Searched, guide: &Guide<'_>) -> Generated {
    let (suite, mut reached) = (subject.suite, Reached::default());
    let mut jobs = plan(suite, &Selection::default());
    jobs.retain(|job| !job.scenario.is_adversarial && job.source == runthrough_results::Source::Scripted);
    let runs =
        map_each(subject.files, &jobs, |job| play(suite, job, &Texts::default(), &mut *subject.hosts.host()).run);
    runs.iter().filter(|run| run.verdict == Verdict::Passed).for_each(|run| _ = note_reached(run, &mut reached));
    let before = unreached(suite, &reached);

    let tools = searched.uses.iter().filter(|(tool, _)| !reached.tools.contains(*tool));
    let mut wanted: Vec<(Aim<'_>, &Way)> = tools.map(|(tool, way)| (Aim::Tool(tool), way)).collect();
    let is_taken = |from: &str, to: &str| reached.transitions.iter().any(|own| own.from == from && own.to == to);
    let handoffs = searched.handoffs.iter().filter(|(step, _)| !is_taken(&step.from, &step.to));
    wanted.extend(handoffs.map(|(step, way)| (Aim::Handoff { from: &step.from, to: &step.to }, way)));
    let greeting = Way { start: 0, route: Route::default(), latest: None };
    wanted.extend(runs.is_empty().then_some((Aim::Greeting, &greeting)));

    let mut drafts: Vec<ScenarioDraft> = Vec::new();
    for mut own in
        map_each(subject.files, &wanted, |(aim, way)| draft_of(aim, way, searched, guide)).into_iter().flatten()
    {
        own.id = rehearsal.free_id(&own.id, &drafts.iter().map(|known| known.id.clone()).collect::<BTreeSet<_>>());
        drafts.push(own);
    }
    let mut kept = Vec::new();
    rehearsal.play(&drafts, subject.hosts, &mut |index, run| {
        if let Some(run) = run.ok().filter(|run| run.verdict == Verdict::Passed) {
            note_reached(&run, &mut reached);
            kept.push(drafts[index].clone());
        }
    });

    let after = unreached(suite, &reached);
    let why = |tool: &String| match searched.explored.blocked.contains(tool) {
        true => "the sandbox stopped it; write a scenario that gives it a stand-in",
        false if searched.outcome.reached.tools.contains(tool) => {
            "no ordinary call of it passed through the whole agent"
        }
        false => "no call of it worked; give it values in `explore.values`, or write a scenario",
    };
    let no_way = "no call that was tried leads the agent this way";
    Generated {
        pack: suite.name.clone(),
        files: rehearsal.finish(&kept).0,
        missed: before.edges_never_taken.len() as u32,
        uncovered: after.edges_never_taken.into_iter().map(|edge| (edge, no_way.to_owned())).collect(),
        missed_tools: before.tools_that_never_worked.len() as u32,
        uncovered_tools: after
            .tools_that_never_worked
            .iter()
            .map(|tool| (tool.clone(), why(tool).to_owned()))
            .collect(),
        ..Generated::default()
    }
}

fn draft_of(aim: &Aim<'_>, way: &Way, searched: &Searched, guide: &Guide<'_>) -> Option<ScenarioDraft> {
    let start = &searched.starts[way.start];
    let mut followed = Some(guide.follow(&start.scenario, &way.route)).filter(|own| own.has_arrived)?;
    for (turn, number) in followed.turns.iter_mut().zip(1..) {
        turn.expect.extend(
            waiting_in(&followed.run, number)
                .map(|tool| CheckDraft::Written(format!("awaits_approval: {}", json!(tool)))),
        );
    }
    let (id, description, mut closing) = match aim {
        Aim::Greeting => {
            let passed_on = json!({"messages": {"$contains": {"text": {"$contains": followed.turns[0].user}}}});
            let check = CheckDraft::Typed("model_request", passed_on);
            ("greeting".to_owned(), "Generated to see that the agent asks its model.".to_owned(), vec![check])
        }
        Aim::Tool(tool) => {
            let check = CheckDraft::Written(format!("tools_called: {}", json!(tool)));
            (format!("use {tool}"), format!("Generated to cover {tool}."), vec![check])
        }
        Aim::Handoff { from, to } => {
            let check = CheckDraft::Typed("transition", json!({"from": from, "to": to}));
            (format!("cover {from} {to}"), format!("Generated to cover {from} -> {to}."), vec![check])
        }
    };
    let has_calls = way.route.plan.iter().any(|step| matches!(step, Planned::Call(..)));
    closing.extend(has_calls.then(|| CheckDraft::Written("no_tool_errors: true".to_owned())));
    Some(ScenarioDraft {
        id: slug(&id),
        comment: COMMENT.to_owned(),
        description,
        tags: vec!["generated".to_owned()],
        settings: searched.settings(way, &followed.turns),
        turns: followed.turns,
        closing,
    })
}

fn waiting_in(run: &Run, turn: u32) -> Option<&str> {
    run.events.iter().filter(|event| event.turn == Some(turn)).find_map(|event| match &event.kind {
        EventKind::Approval { name, status: Approval::Awaiting, .. } => Some(name.as_str()),
        _ => None,
    })
}
