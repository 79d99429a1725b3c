//! The real binary, on packs that each test writes or copies.

mod support;
