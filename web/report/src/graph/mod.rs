//! The workflow as a picture: a [`Layout`] places it, and [`Marks`] say what to highlight.

mod draw;
mod layout;
mod marks;
mod route;

pub use draw::figure;
#[cfg(feature = "ssr")]
pub(crate) use draw::{TOO_LARGE, drawing};
pub use layout::Layout;
pub use marks::Marks;
pub(crate) use marks::with_moves_of;
use runthrough_results::{Edge, EdgeKind};
use unicode_width::UnicodeWidthStr;

/// A longer name is cut.
const NAME_CHARACTERS: usize = 40;

pub(crate) fn edge_label(edge: &Edge) -> &str {
    edge.event.as_deref().unwrap_or(if edge.kind == EdgeKind::Redirect { "max_visits" } else { "" })
}

/// A name as drawn: on one line, not too long, and without the characters that XML forbids.
fn drawn_name(name: &str) -> String {
    let forbidden = |character: char| character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}');
    let mut characters = name.chars().map(|character| if forbidden(character) { '\u{fffd}' } else { character });
    let mut drawn: String = characters.by_ref().take(NAME_CHARACTERS).collect();
    drawn.extend(characters.next().map(|_| '…'));
    drawn
}

/// Text is set in a monospaced font, so that it can be measured with no browser.
fn text_width(text: &str, font_size: f64) -> f64 {
    text.width() as f64 * font_size * 0.61
}
