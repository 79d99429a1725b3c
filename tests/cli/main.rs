//! The real binary, on packs that each test writes or copies.

mod fake_provider;
mod live;
mod support;
