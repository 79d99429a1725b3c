//! Where a search does its work.

use std::sync::Mutex;

use runthrough_lang::source::Span;
use runthrough_results::{Code, Json};
use runthrough_session::{Flow, Functions, Moment, Outside, Ruling, Stop, ToolResult};
use runthrough_spec::assert::Question;
use runthrough_spec::{HttpTool, Tool};
use runthrough_wire::{HttpRequest, HttpResponse};
use serde_json::Value;

pub trait Workers {
    /// Calls `job` once with each number below `count`, in any order and on any thread.
    fn for_each(&self, count: usize, job: &(dyn Fn(usize, &dyn Functions) + Sync));

    /// Is told the steps so far.
    fn progress(&self, _steps: u64) {}

    /// From 0 to 1 and beyond, if the host has set a limit. Only a search of a Python agent is given one.
    fn share_of_time_spent(&self) -> f64 {
        0.0
    }
}

pub struct OneThread<'f>(pub &'f dyn Functions);

impl Workers for OneThread<'_> {
    fn for_each(&self, count: usize, job: &(dyn Fn(usize, &dyn Functions) + Sync)) {
        (0..count).for_each(|index| job(index, self.0));
    }
}

/// The outcomes are in the order of the items.
pub fn map<T: Send, R: Send>(
    workers: &dyn Workers,
    items: Vec<T>,
    job: impl Fn(T, &dyn Functions) -> R + Sync,
) -> Vec<R> {
    let slots: Vec<_> = items.into_iter().map(|item| Mutex::new((Some(item), None))).collect();
    workers.for_each(slots.len(), &|index, functions| {
        let (item, outcome) = &mut *slots[index].lock().expect("it is locked once");
        *outcome = item.take().map(|item| job(item, functions));
    });
    slots.into_iter().filter_map(|slot| slot.into_inner().ok()?.1).collect()
}

/// Nothing that a search tries leaves the process.
pub struct Sealed<'f>(pub &'f dyn Functions);

fn unreachable_tool<T>(tool: &Tool) -> Flow<T> {
    Err(Stop::broken(Code::ToolUnreachable, format!("a search does not call `{}`", tool.name), &tool.span))
}

impl Outside for Sealed<'_> {
    fn functions(&self) -> &dyn Functions {
        self.0
    }

    fn call_http(&mut self, _: Moment<'_, '_>, tool: &Tool, _: &HttpTool, _: &HttpRequest) -> Flow<HttpResponse> {
        unreachable_tool(tool)
    }

    fn call_mcp(&mut self, _: Moment<'_, '_>, tool: &Tool, _: &Value) -> Flow<(ToolResult, Option<Json>)> {
        unreachable_tool(tool)
    }

    fn judge(&mut self, _: Moment<'_, '_>, _: &Question, _: &Span) -> Flow<Ruling> {
        Ok(Ruling::NoJudge("a search asks no judge".to_owned()))
    }
}
