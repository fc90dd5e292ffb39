//! Every rule of a teardown, as pure functions over a snapshot: what a step selects, which writes
//! are permitted, when it has stalled, and why.

pub mod abandoning;
pub mod clean;
pub mod controllers;
mod destructive;
pub mod drain;
mod drain_rules;
mod error;
pub mod explain;
mod facts;
pub mod gate;
pub mod hazard;
pub mod jobs;
pub mod lease;
pub mod leftover;
pub mod managers;
mod memory;
#[cfg(test)]
mod model;
pub mod orphaning;
pub mod outlook;
pub mod progress;
pub mod repair;
pub mod select;
mod step;
mod survey;
#[cfg(test)]
pub mod testing;
mod undecided;
pub mod undo;
pub mod uninstall;
pub mod usage;
mod workload_kinds;

pub use destructive::destructive;
pub use drain_rules::{DefaultDrain, DrainRules, Hook, Spared};
pub use error::{Creator, Endless, Halt, StepError};
pub use facts::Facts;
pub use memory::{Memory, Unfinished};
pub use step::CleanRules;
pub use step::{PreparedStep, Selector};
pub use survey::{Survey, survey};
pub use undecided::Undecided;
