//! Every rule of a teardown, as pure functions over a snapshot: what a step selects, which writes
//! are permitted, when it has stalled, and why.

pub mod abandoned;
pub mod bounds;
pub mod clean;
pub mod drain;
mod drain_rules;
mod error;
pub mod explain;
mod facts;
pub mod foresight;
pub mod gate;
pub mod jobs;
pub mod liveness;
mod memory;
#[cfg(test)]
mod model;
pub mod orphaning;
pub mod progress;
pub mod receipt;
pub mod select;
pub mod serving;
mod step;
mod survey;
#[cfg(test)]
mod testing;
mod undecided;
pub mod uninstall;
mod workload_kinds;

pub use drain_rules::{DefaultDrain, DrainRules, Hook, Spared};
pub use error::{Halt, StepError};
pub use facts::Facts;
pub use memory::{Memory, Unfinished};
pub use step::PreparedStep;
pub use survey::{Survey, survey};
pub use undecided::Undecided;
