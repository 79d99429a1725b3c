//! Checks on calls that wait for a person.

use super::call_constraints::Expected;
use super::prelude::*;

pub const TYPES: &[AssertionType] = &[AssertionType {
    names: &["awaits_approval"],
    doc: "A call of each tool now [waits for a person](approvals.md), with these `args` if they are given. A tool that is \
          listed twice needs two calls.",
    params: &[required(&["tools", "tool"], Kind::Tools), optional(&["args"], Kind::Matcher)],
    example: "request_refund",
    needs: Needs::Approvals,
    build: |params| {
        let tools = params.texts("tools");
        let arguments = match params.node("args") {
            Some(node) => Some(Expected::read(params, tools.first().map(String::as_str), node, false)?),
            None => None,
        };
        params.warn_of_negated_list("tools", "write one `not` for each");
        params.counts_attempts.set(true);
        let with = arguments.as_ref().map(|arguments| format!(" with {arguments}")).unwrap_or_default();
        let expected = format!("a waiting call of {}{with}", runthrough_lang::text::names(&tools));
        test(move |view| {
            view.reads.note(crate::assert::Part::Calls);
            // One from an earlier turn may still wait.
            let waiting: Vec<_> =
                view.trace.calls().iter().filter(|call| call.outcome() == CallOutcome::Awaiting).collect();
            let (mut unclaimed, mut doubt) = (waiting.clone(), None);
            let mut claim = |tool: &&String| {
                let index = unclaimed.iter().position(|call| {
                    let fit = || arguments.as_ref().map_or(Ok(()), |arguments| arguments.check(call));
                    call.name == **tool && fit().inspect_err(|difference| doubt = doubt.or(difference.doubt)).is_ok()
                });
                index.map(|index| unclaimed.remove(index)).is_some()
            };
            let met = tools.iter().filter(&mut claim).count();
            let actual =
                recent(&waiting, "; ", "no call waits", |call| format!("{} {}", call.name, show(&call.arguments)));
            let finding = Finding::ratio(met, tools.len(), &expected, actual);
            Finding { doubt: doubt.filter(|_| met < tools.len()), ..finding }
                .hint(|| Some(format!("the calls were: {}", view.show_calls())))
        })
    },
}];
