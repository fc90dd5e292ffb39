//! What stands in the way of an uninstall, and what it would leave behind.

mod awaited;
mod found;
mod ties;

pub use awaited::{awaited, next_step};
pub use found::TieSearch;
pub use ties::{Tie, Tied, Uninstall};
