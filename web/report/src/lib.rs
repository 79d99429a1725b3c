//! The views of a report, as functions from results to Leptos views.
//!
//! The playground mounts them in a browser. With the `ssr` feature, `report_html` renders them to one file. In both, the
//! scripts in `assets/js/` make them answer to clicks and keys.

#[cfg(feature = "ssr")]
mod assets;
mod coverage;
mod detail;
mod diff;
#[cfg(feature = "ssr")]
mod document;
mod event;
mod explored;
pub mod graph;
mod mismatch;
mod mutants;
#[cfg(feature = "ssr")]
mod packing;
#[cfg(feature = "ssr")]
mod page;
mod place;
mod row;
mod rules;
mod scene;
mod search;
#[cfg(feature = "ssr")]
pub mod site;
mod summary;
mod trace;
mod trials;
mod widgets;

pub use coverage::coverage;
pub use detail::{SourceLinks, diagnostics};
pub use diff::diff;
pub use event::event;
pub use explored::explored;
pub use mutants::mutants;
#[cfg(feature = "ssr")]
pub use page::{Extras, graph_svg, report_html, write_report};
pub use place::{anchored_run, run_anchor};
pub use rules::{allowed, rules};
pub use scene::Scene;
pub use search::run_matches;
pub use summary::{checks, summary};
pub use trace::trace;
pub use trials::trials;
pub use widgets::{count, verdict_badge};
