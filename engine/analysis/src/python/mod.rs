//! Searches a Python agent. Direct calls of its tools find leads quickly, and the whole agent then confirms each.

pub(crate) mod answers;
mod calling;
mod choosing;
mod confirming;
mod covering;
mod following;
pub(crate) mod link;
mod lookups;
mod omitting;
mod pairing;
mod searching;
mod world;

use runthrough_drivers::Hosts;
use runthrough_results::{Code, Diagnostic, Explored};
use runthrough_spec::Suite;

use self::confirming::Confirmer;
use self::following::{Guide, Route};
use self::searching::Searched;
use crate::explore::{Options, Subject};
use crate::generate::Generated;
use crate::rehearsal::Rehearsal;

pub fn has_python_agent(suite: &Suite) -> bool {
    suite.agent.as_ref().is_some_and(|agent| agent.python().is_some())
}

/// For a pack that names no `context`, while its agent's tools take one: what in the agent's code makes it.
pub fn maker_of_context(suite: &Suite, hosts: &dyn Hosts) -> Option<String> {
    link::Link::open(suite, &suite.blank, hosts).ok()?.1.lacks_context?.maker
}

/// One search, from which both the findings and the new scenarios come.
pub struct Survey<'a> {
    subject: &'a Subject<'a>,
    searched: Searched,
    guide: Guide<'a>,
}

impl<'a> Survey<'a> {
    pub fn new(subject: &'a Subject<'a>, options: Options) -> Result<Self, Vec<Diagnostic>> {
        let Subject { suite, hosts, .. } = *subject;
        let at = suite.agent.as_ref().map_or(&suite.span, |agent| &agent.span);
        let refuse = |message: String, hint| vec![at.error(Code::Unavailable, message).with_hint(hint)];
        let searched =
            searching::search(subject, options).map_err(|why| refuse(format!("it cannot be searched: {why}"), None))?;
        let guide = Guide { suite, hosts, own_tools: searched.own_tools.clone() };
        // What goes wrong with no call made is in the way of every witness.
        let greeting = guide.follow(&searched.starts[0].scenario, &Route::default()).run;
        if let Some(fault) = greeting
            .faults()
            .into_iter()
            .find(|fault| matches!(fault.detail.code, Code::AgentFault | Code::PythonAgent))
        {
            let wanted = searched.lacks_context.as_ref().map(|wanted| format!("it takes a `{}`", wanted.name));
            let wanted = wanted.unwrap_or("if it needs a context or a first state".to_owned());
            let advice =
                format!("{wanted}: name a function that makes one in `agent.context`, or with scan's --context");
            let has_context =
                suite.agent.iter().filter_map(|agent| agent.python()).any(|own| own.import.context.is_some());
            let hints = fault.detail.hint.into_iter().chain((!has_context).then_some(advice));
            let hint = hints.reduce(|first, second| format!("{first}\n{second}"));
            return Err(refuse(format!("it cannot take a turn: {}", fault.headline), hint));
        }
        Ok(Self { subject, searched, guide })
    }

    fn rehearsal(&self, folder: &'static str) -> Result<Rehearsal<'a>, Vec<Diagnostic>> {
        let Subject { files, entry, load_options, suite, .. } = *self.subject;
        Rehearsal::new(files, entry, load_options, suite, folder)
    }

    pub fn explored(&self) -> Result<Explored, Vec<Diagnostic>> {
        let Self { subject, searched, guide } = self;
        let explored =
            Confirmer { files: subject.files, rehearsal: &self.rehearsal("found")?, searched, guide }.explored();
        Ok(crate::explore::concluded(subject.suite, explored))
    }

    pub fn generated(&self) -> Result<Generated, Vec<Diagnostic>> {
        Ok(covering::cover(self.subject, &self.rehearsal("generated")?, &self.searched, &self.guide))
    }
}
