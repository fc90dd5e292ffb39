//! Plain data and rules, with no I/O.

pub mod text;
