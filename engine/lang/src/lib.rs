//! The small languages of a pack, and the files that they are written in.

pub mod brackets;
pub mod clock;
mod compiled;
pub mod data;
pub mod files;
pub mod key_order;
pub mod limits;
pub mod matcher;
mod money;
pub mod outside_json;
pub mod pattern;

pub mod query;
pub mod schema;
pub mod script;
pub mod source;
pub mod template;
pub mod text;
pub mod unread;
pub mod yaml;

pub use compiled::Patterns;
