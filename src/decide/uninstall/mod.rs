//! What stands in the way of an uninstall, and what it would leave behind.

mod awaited;
mod found;
mod removal;
mod ties;
mod wording;

pub use awaited::{awaited, next_step};
pub use found::Search;
pub use ties::{Tie, Tied, Uninstall};
pub use wording::{cloud_ids, left_behind};
