//! The views of a report, as functions from results to Leptos views.
//!
//! The playground mounts them in a browser. With the `ssr` feature, `report_html` renders them to one file.

mod coverage;
mod detail;
mod diff;
mod explored;
pub mod graph;
mod moment;
mod mutants;
#[cfg(feature = "ssr")]
mod page;
mod rules;
mod run;
mod scene;
mod search;
mod strip;
mod summary;
mod timeline;
mod trials;
mod widgets;

pub use coverage::coverage;
pub use detail::{SourceLinks, diagnostics};
pub use diff::diff;
pub use explored::explored;
pub use moment::{latest_event, moment};
pub use mutants::mutants;
#[cfg(feature = "ssr")]
pub use page::{Extras, graph_svg, report_html, write_report};
pub use rules::rules;
pub use run::{run_anchor, run_body, run_heading};
pub use scene::Scene;
pub use search::run_matches;
pub use summary::{checks, filter_bar, summary};
pub use timeline::event;
pub use trials::trials;
pub use widgets::{count, verdict_badge};
