//! Conversations in other tools' formats.

pub mod openai;
