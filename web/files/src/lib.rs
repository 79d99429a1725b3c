//! A pack's files as the playground holds them, and the forms in which they travel.
//!
//! Every error is a message for the user.

#[cfg(feature = "packed")]
mod archive;
mod bundle;
mod import;
pub mod limits;
#[cfg(feature = "packed")]
mod link;
pub mod path;

#[cfg(feature = "packed")]
pub use archive::{from_zip, is_zip, to_zip};
pub use bundle::Bundle;
pub use import::{Import, Imported};
#[cfg(feature = "packed")]
pub use link::{LINK_PREFIX, from_fragment, to_fragment};
