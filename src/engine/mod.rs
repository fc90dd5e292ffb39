//! Runs a plan: selects, acts, watches, forces, repairs and explains. It emits events and prints
//! nothing.

mod context;
mod diagnose;
mod drain;
mod error;
mod event;
mod execute;
mod explain;
mod inspect;
mod job;
mod memory;
mod prepare;
mod repair;
mod select;
mod step;
pub mod usage;

pub use diagnose::{Diagnosis, diagnose};
pub use error::{Halt, StepError};
pub use event::{Event, Waiting};
pub use execute::{Failure, Limits, execute};
pub use inspect::{Preview, StepPreview, check_kinds, preview};
pub use memory::Memory;
pub use prepare::remember;
