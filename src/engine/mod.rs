//! Runs a plan: observe, decide, write, repeat. The rules are in `decide`. It emits events and
//! prints nothing.

mod abandon;
mod clean;
mod cloud_ids;
mod context;
mod diagnose;
mod ending;
mod event;
mod execute;
mod inspect;
mod investigate;
mod job;
mod last_stage;
mod liveness;
mod look_ahead;
mod orphaning;
mod prepare;
mod repair;
mod stages;
mod step;
mod survey;
mod throttling;
mod uninstall;
pub mod usage;
mod write;

pub(crate) use clean::CleaningPreview;
pub use diagnose::{Diagnosis, diagnose};
pub(crate) use diagnose::{Findings, Subject, diagnose_in_full};
pub use ending::Failure;
pub use event::{Event, Waiting};
pub use execute::{Limits, execute};
pub(crate) use execute::{Remains, execute_with};
pub(crate) use inspect::{FullPreview, preview_with};
pub use inspect::{Preview, StepPreview, check_kinds, preview};
pub use prepare::remember;

pub use crate::decide::{Halt, Memory, StepError};
