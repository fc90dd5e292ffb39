//! Turns findings into sentences, HCL and commands. Nothing reads what it writes.

pub mod advice;
pub mod changes;
pub mod hazards;
pub mod left_behind;
mod removal;
pub mod standing;
pub mod text;
pub mod upcoming;
