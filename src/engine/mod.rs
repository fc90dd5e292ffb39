//! Runs a plan: observe, decide, write, repeat. The rules are in `decide`. It emits events and
//! prints nothing.

mod context;
mod diagnose;
mod event;
mod execute;
mod inspect;
mod investigate;
mod job;
mod prepare;
mod repair;
mod stages;
mod step;
mod survey;
pub mod usage;
mod write;

pub use diagnose::{Diagnosis, diagnose};
pub use event::{Event, Waiting};
pub(crate) use execute::execute_with;
pub use execute::{Failure, Limits, execute};
pub(crate) use inspect::preview_with;
pub use inspect::{Preview, StepPreview, check_kinds, preview};
pub use prepare::remember;

pub use crate::decide::{Halt, Memory, StepError};
