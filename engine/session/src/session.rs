//! The operations of a session, in the order in which a driver calls them.

use crate::invariants;
use crate::round::OpenStep;
use jiff::SignedDuration;
use runthrough_lang::clock;
use runthrough_lang::source::Span;
use runthrough_lang::unread::Section;
use runthrough_results::ToolCall;
use runthrough_results::{Asked, Code, Json, SavedSession, Status};
use runthrough_spec::assert::Assertion;
use runthrough_spec::{Decision, State};
use runthrough_wire::ModelReply;

use crate::round::Round;
use crate::{
    Composer, Conversation, Decided, Flow, Moment, Outside, Record, Request, Setting, Shown, Stop, approvals, breach,
    checks, guardrails, ledger, limits, logic, offer, verdict,
};

/// For each turn: [`Self::begin_turn`], [`Self::hear_user`], then [`Self::apply_reply`] for as long as there is a
/// [`Self::request`], and [`Self::check_turn`]. Then [`Self::end_turns`], [`Self::check_closing`] and [`Self::finish`].
///
/// A clone is cheap, and goes on exactly as the original would.
#[derive(Clone)]
pub struct Session<'a> {
    pub(crate) setting: Setting<'a>,
    pub(crate) conversation: Conversation,
}

impl<'a> Session<'a> {
    /// At the start of its scenario. `id` is not used if that names a saved session.
    pub fn new(setting: Setting<'a>, id: String) -> Self {
        let Setting { suite, scenario, .. } = setting;
        let mut saved = scenario.resume.clone().unwrap_or_else(|| {
            let state = suite.workflow.as_ref().map(|workflow| scenario.start.as_ref().unwrap_or(&workflow.entry));
            SavedSession {
                id,
                state: state.cloned(),
                store: scenario.world.store.clone(),

                now: scenario.world.clock.map(|time| time.to_string()),
                visits: state.into_iter().map(|state| (state.clone(), 1)).collect(),
                ..SavedSession::default()
            }
        });
        let state = suite.workflow.as_ref().zip(saved.state.as_ref()).and_then(|(workflow, name)| workflow.state(name));
        if state.is_some_and(|state| state.terminal) {
            saved.status = Status::Completed;
        }
        let waiting = approvals::waiting_in(setting, &saved.messages);
        let mut conversation = Conversation::new(saved, Shown::to_the_engine(setting), waiting);
        conversation.ledger_mut().unread = ledger::watching(&scenario.inputs);
        invariants::count_saved_calls(setting, &mut conversation);
        Self::resume(setting, conversation)
    }

    /// Goes on from what [`Self::conversation`] gave, at any step.
    pub fn resume(setting: Setting<'a>, mut conversation: Conversation) -> Self {
        // A saved conversation names these files and does not hold them.
        let scenario = setting.scenario;
        conversation.set_store_files(
            scenario.resume.as_ref().map_or(&scenario.world.store_files, |saved| &saved.store_files).clone(),
        );
        Self { setting, conversation }
    }

    pub fn conversation(&self) -> &Conversation {
        &self.conversation
    }

    pub fn now(&self) -> Moment<'a, '_> {
        self.setting.at(&self.conversation)
    }

    /// For a turn that a composition answers in place of the model.
    pub fn compose(&mut self) -> Composer<'a, '_> {
        Composer::new(self.setting, &mut self.conversation)
    }

    /// Begins the scenario's turn with this index, and moves the clock as it says.
    pub fn begin_turn(&mut self, index: usize) -> Flow {
        self.conversation.begin_turn(Some(index));
        let advance = self.setting.scenario.turns[index].advance;
        if advance.is_some() {
            self.conversation.ledger_mut().unread.watch(Section::Clock, &index.to_string(), false);
        }
        self.advance_clock(advance)
    }

    /// Begins a turn that no scenario has written.
    pub fn begin_free_turn(&mut self, advance: Option<SignedDuration>) -> Flow {
        self.conversation.begin_turn(None);
        self.advance_clock(advance)
    }

    fn advance_clock(&mut self, advance: Option<SignedDuration>) -> Flow {
        let Some(advance) = advance else { return Ok(()) };
        let now = self.conversation.saved().now.as_deref().ok_or_else(|| clock::UNSET.to_owned());
        let later = now
            .and_then(clock::parse_time)
            .and_then(|now| now.checked_add(advance).map_err(|_| "the clock is out of range".to_owned()))
            .map_err(|message| Stop::broken(Code::WrongValue, message, self.now().here()))?;
        self.conversation.set_clock(later.to_string());
        Ok(())
    }

    /// The turn that was begun did not take place, as the user had nothing to say.
    pub fn take_back_turn(&mut self) {
        self.conversation.take_back_turn();
    }

    /// Takes the user's message, and goes on until the model is needed or the turn has its reply.
    pub fn hear_user(&mut self, text: String, persona: Option<String>, outside: &mut dyn Outside) -> Flow {
        let label = self.now().turn().and_then(|turn| turn.label.clone());
        approvals::pass_over(&mut self.conversation);
        self.conversation.hear_user(text, label, persona);
        if self.run_before_turn(outside)? || guardrails::guard_input(self.setting, &mut self.conversation, outside)? {
            return Ok(());
        }
        self.pass_logic_states(outside)
    }

    /// In place of [`Self::hear_user`], for a turn in which the agent speaks unasked.
    pub fn hear_nothing(&mut self, outside: &mut dyn Outside) -> Flow {
        approvals::pass_over(&mut self.conversation);
        if self.run_before_turn(outside)? { Ok(()) } else { self.pass_logic_states(outside) }
    }

    /// The calls that wait, as these decisions take them.
    pub fn decide(&self, decisions: &[Decision]) -> Flow<Vec<Decided>> {
        approvals::decide(self.now(), decisions)
    }

    /// In place of [`Self::hear_user`], for a turn in which a person decides. The model is asked once no call waits.
    pub fn hear_reviewer(&mut self, decisions: Vec<Decided>, outside: &mut dyn Outside) -> Flow {
        let mut step = OpenStep::default();
        Round::new(self.setting, &mut self.conversation, outside, &[], None, &mut step).resume(decisions)?;
        self.close_step(step, outside)
    }

    /// Returns whether the script replied.
    fn run_before_turn(&mut self, outside: &mut dyn Outside) -> Flow<bool> {
        match self.now().state().and_then(|state| state.before_turn.as_ref()) {
            Some(script) => logic::run_before_turn(self.setting, &mut self.conversation, outside.functions(), script),
            None => Ok(false),
        }
    }

    /// What the model is asked now. `None` once the turn has its reply.
    pub fn request(&self) -> Flow<Option<Request<'a>>> {
        if !self.conversation.turn().awaits_model {
            return Ok(None);
        }
        limits::allow_model_call(self.now())?;
        offer::request(self.now()).map(Some)
    }

    /// Says the reply and runs its calls, and goes on until the model is needed again or the turn has its reply.
    /// `origin` is the line that scripted it.
    pub fn apply_reply(
        &mut self,
        request: &Request<'a>,
        mut reply: ModelReply,
        origin: Option<&'a Span>,
        outside: &mut dyn Outside,
    ) -> Flow {
        let (setting, conversation) = (self.setting, &mut self.conversation);
        conversation.turn_mut().model_calls += 1;
        conversation.turn_mut().awaits_model = false;
        let asking = request.asking(conversation);
        let asked = Asked { session_messages: asking.messages.len(), ..asking.into_stored() };
        if setting.keeps_requests {
            let (whole, state) =
                (Json::from(&request.to_json(setting.at(conversation))), conversation.saved().state.clone());
            conversation.keep_request(runthrough_spec::trace::Request { whole, state, is_side: false });
        }
        guardrails::guard_output(setting, conversation, outside, &mut reply)?;
        conversation.say(&reply, request.prompt_id.clone(), asked);
        limits::check_spending(setting.at(conversation))?;
        if reply.calls.is_empty() {
            return Ok(());
        }
        let mut step = OpenStep::default();
        Round::new(setting, conversation, outside, &request.tools, origin, &mut step).run(&reply.calls)?;
        self.close_step(step, outside)
    }

    /// The names of the tools in [`Self::request`], without the cost of its prompt.
    pub fn offered_tools(&self) -> Vec<&'a str> {
        offer::offered_tools(self.now())
    }

    /// One call of a reply, for a driver that goes a call at a time. [`Self::close_step`] ends the reply.
    pub fn make_call(
        &mut self,
        step: &mut OpenStep<'a>,
        offered: &[&'a str],
        call: &ToolCall,
        outside: &mut dyn Outside,
    ) -> Flow {
        Round::new(self.setting, &mut self.conversation, outside, offered, None, step).run(std::slice::from_ref(call))
    }

    /// Goes on until the model is needed again or the turn has its reply.
    pub fn close_step(&mut self, step: OpenStep<'a>, outside: &mut dyn Outside) -> Flow {
        self.conversation.turn_mut().awaits_model = false;
        let is_over = step.close(self.setting, &mut self.conversation) || self.conversation.waiting().next().is_some();
        if is_over { Ok(()) } else { self.pass_logic_states(outside) }
    }

    /// The model answers in words alone.
    pub fn end_turn(&mut self) {
        self.conversation.turn_mut().awaits_model = false;
    }

    /// Drops the trace and the messages, for a search that keeps many sessions.
    pub fn forget_history(&mut self) {
        self.conversation.forget_history();
    }

    fn pass_logic_states(&mut self, outside: &mut dyn Outside) -> Flow {
        while let Some(State { run: Some(script), .. }) = self.now().state() {
            limits::allow_logic_state(self.now())?;
            self.conversation.turn_mut().logic_states += 1;
            if logic::run_logic_state(self.setting, &mut self.conversation, outside.functions(), script)? {
                return Ok(());
            }
        }
        self.conversation.turn_mut().awaits_model = true;
        Ok(())
    }

    /// Evaluates the turn's assertions. `played` is how the turn went; if that was cut short, it is returned.
    pub fn check_turn(&mut self, played: Flow, outside: &mut dyn Outside) -> Flow {
        let (setting, conversation) = (self.setting, &mut self.conversation);
        let is_cut_short = played.as_ref().is_err_and(|stop| stop.cut_short);
        let own = setting.at(conversation).turn().into_iter().flat_map(|turn| &turn.expect);
        let assertions = own.chain(&*setting.scenario.always).filter(|_| !is_cut_short);
        let results: Vec<_> =
            assertions.map(|assertion| checks::assess(setting, conversation, outside, assertion)).collect();
        // What went wrong in the turn is the likely cause of a failed assertion or a crash, so it is told first.
        for (_, stop) in std::mem::take(&mut conversation.turn_mut().unexpected) {
            conversation.record_stop(stop);
        }
        match played {
            Err(stop) if is_cut_short => return Err(stop),
            Err(stop) => conversation.record_stop(stop),
            Ok(()) => {}
        }
        invariants::check_observed_turn(setting, conversation);
        results.into_iter().for_each(|result| conversation.conclude(result));
        Ok(())
    }

    pub fn end_turns(&mut self) {
        self.conversation.end_turns();
    }

    /// Evaluates the closing assertions. Returns the reason if the run turns out to be a skip.
    pub fn check_closing(&mut self, extent: Extent, outside: &mut dyn Outside) -> Option<String> {
        let scenario = self.setting.scenario;
        for assertion in &scenario.closing {
            match extent {
                Extent::Whole => checks::evaluate(self.setting, &mut self.conversation, outside, assertion),
                Extent::Part => checks::evaluate_on_a_part(self.setting, &mut self.conversation, outside, assertion),
                Extent::CutShort => checks::skip(&mut self.conversation, assertion, "the run did not finish"),
            }
        }
        invariants::conclude(self.setting, &mut self.conversation, extent == Extent::Whole);
        verdict::settle(self.setting, &mut self.conversation)
    }

    /// Makes happen what a negative assertion forbids, if that can be worked out.
    pub fn plant_breach(&mut self, assertion: &Assertion) -> bool {
        breach::plant(self.setting, &mut self.conversation, assertion)
    }

    /// Before the first turn, for a store that a server holds.
    pub fn start_with_store(&mut self, store: Json) {
        self.conversation.start_with_store(store);
    }

    pub fn record_stop(&mut self, stop: Stop) {
        self.conversation.record_stop(stop);
    }

    pub fn warn(&mut self, code: Code, message: String, at: &Span) {
        self.conversation.warn(code, message, at);
    }

    pub fn finish(mut self) -> Record {
        let left = verdict::left_as_warnings(self.setting, &mut self.conversation);
        let mut record = self.conversation.into_record();
        record.warnings.extend(left);
        record
    }
}

/// How much of its scenario a conversation got through.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// A failure left turns unplayed.
    Part,
    /// It is not the agent's own doing, so checking it would only mislead.
    CutShort,
}
