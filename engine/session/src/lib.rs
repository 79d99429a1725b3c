//! One conversation, as a value.
//!
//! A [`Session`] is a [`Setting`], which never changes, and a [`Conversation`], which is plain data. A driver begins a
//! turn, reads what the model is asked, applies a reply, and has the turn checked. The session asks its [`Outside`] for
//! what it cannot know, and never learns who answers.

mod apply;
mod approvals;
mod breach;
mod builtin;
mod calling;
mod checks;
mod composer;
mod conversation;
mod guardrails;

mod http_tool;
mod invariants;
mod ledger;
mod limits;
mod logic;
mod moment;
mod observing;
mod offer;
mod outside;
pub mod reconcile;
mod round;
mod script_check;
mod served_tool;
mod service_check;
mod session;
mod shown;
mod stand_in;
mod stop;
mod tool;
mod transitions;
mod tried;
mod tripwires;
mod unused;
mod verdict;

pub use approvals::Decided;
pub use composer::Composer;
pub use conversation::{Conversation, Record};

pub use http_tool::fill_braces;
pub use invariants::{RuleAnswer, RuleVerdict, Watch, misconduct};
pub use moment::{Moment, Setting};

pub use offer::Request;
pub use outside::{Functions, Outside, Ruling};
pub use round::OpenStep;
pub use served_tool::served_tools;
pub use service_check::run_check;
pub use session::{Extent, Session};
pub use shown::{Shown, Witness};
pub use stand_in::{StandIn, stand_in};
pub use stop::{Flow, Stop};
pub use tool::{ToolError, ToolResult};
