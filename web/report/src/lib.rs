//! The views of a report, as functions from results to Leptos views.
//!
//! The playground mounts them in a browser. With the `ssr` feature, `report_html` renders them to one file.

mod coverage;
mod detail;
mod diff;
pub mod graph;
mod moment;
mod mutants;
#[cfg(feature = "ssr")]
mod page;
mod run;
mod scene;
mod summary;
mod timeline;
mod trials;
mod widgets;

pub use coverage::coverage;
pub use detail::{SourceLinks, diagnostics};
pub use diff::diff;
pub use moment::moment;
pub use mutants::mutants;
#[cfg(feature = "ssr")]
pub use page::{Extras, graph_svg, report_html};
pub use run::{run_anchor, run_body, run_heading, run_matches};
pub use scene::Scene;
pub use summary::{checks, filter_bar, summary};
pub use timeline::event;
pub use trials::trials;
pub use widgets::{count, verdict_badge};
