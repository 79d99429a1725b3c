//! What a session asks of the world beyond its pack.

use runthrough_lang::source::Span;
use runthrough_results::{Json, Judgement};
use runthrough_spec::assert::{Finding, Question};
use runthrough_spec::{HttpTool, Tool};
use runthrough_wire::{HttpRequest, HttpResponse};
use serde_json::Value;

use crate::{Flow, Moment};

/// The functions that a host has registered.
pub trait Functions {
    /// The outer error is a fault, and the inner a refusal.
    fn call(&self, name: &str, _arguments: &Value, _store: &mut Value) -> Result<Result<Value, String>, String> {
        Err(format!("no function `{name}` is registered"))
    }

    /// Sees what the function of the tool or state `by` is about to save, and may change it.
    fn before_save(&self, _by: &str, _before: &Json, _after: &mut Json) {}
}

pub trait Outside {
    fn functions(&self) -> &dyn Functions;

    fn call_http(
        &mut self,
        at: Moment<'_, '_>,
        tool: &Tool,
        http: &HttpTool,
        request: &HttpRequest,
    ) -> Flow<HttpResponse>;

    /// Also gives the store as it now is, if the server shows it.
    fn call_mcp(
        &mut self,
        at: Moment<'_, '_>,
        tool: &Tool,
        arguments: &Value,
    ) -> Flow<(crate::ToolResult, Option<Json>)>;

    /// For `can_complete`, which is written at `asked_at`.
    fn search_for_an_end(&mut self, _at: Moment<'_, '_>, asked_at: &Span) -> Flow<Finding> {
        Err(crate::Stop::broken(runthrough_results::Code::CannotCheck, "no search can be made here", asked_at))
    }

    /// `asked_at` is where the check is written.
    fn judge(&mut self, at: Moment<'_, '_>, question: &Question, asked_at: &Span) -> Flow<Ruling>;
}

/// How far a check got.
#[allow(clippy::large_enum_variant, reason = "nearly every ruling is the large one")]
pub enum Ruling {
    Found(Finding, Option<Judgement>),
    /// No judge can be asked, for this reason.
    NoJudge(String),
}
