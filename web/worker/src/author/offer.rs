//! Learns from the session what the model may do next.

use runthrough_engine::drivers::{Heard, Model, Services};
use runthrough_engine::session::{Flow, Moment, Request, Session};
use runthrough_engine::spec::TRANSITION;
use runthrough_messages::Offer;
use runthrough_results::{Code, EdgeKind};

use super::suggest;

/// Follows a script, and keeps the request for which that had no step.
pub struct Offering<'a> {
    pub script: Box<dyn Model<'a> + 'a>,
    pub unanswered: Option<Offer>,
}

impl<'a> Model<'a> for Offering<'a> {
    fn reply(
        &mut self,
        session: &mut Session<'a>,
        request: &Request<'a>,
        services: &mut Services<'a, '_>,
    ) -> Flow<Heard<'a>> {
        let heard = self.script.reply(session, request, services);
        if heard.as_ref().is_err_and(|stop| stop.detail.code == Code::MissingStep) {
            self.unanswered = Some(offer(session.now(), request));
        }
        heard
    }

    fn end_turn(&mut self, session: &mut Session<'a>) -> Flow {
        self.script.end_turn(session)
    }
}

fn offer<'a>(now: Moment<'a, '_>, request: &Request<'a>) -> Offer {
    let exits = now.state().into_iter().flat_map(|state| state.exits()).filter(|edge| edge.kind == EdgeKind::Event);
    let tools = request.tool_specs(now).into_iter().filter(|tool| tool.name != TRANSITION);
    Offer {
        state: now.state().map(|state| state.name.clone()),
        events: exits.filter_map(|edge| Some((edge.event.clone()?, edge.to.clone()))).collect(),
        tools: tools.map(|tool| (tool.name.into_owned(), suggest::arguments(&tool.parameters))).collect(),
    }
}
