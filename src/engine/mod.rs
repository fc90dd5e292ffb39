//! Runs a plan: observe, decide, write, repeat. The rules are in `rules`. It emits events and
//! prints nothing.

mod abandon;
mod await_served;
pub mod changes;
mod clean;
mod cloud_ids;
mod context;
mod diagnose;
mod event;
mod execute;
mod holder;
mod inspect;
mod investigate;
mod job;
mod look_ahead;
mod orphaning;
mod pause;
mod preparation;
mod prepare;
mod recorder;
mod repair;
mod step;
mod survey;
mod syncs;
mod throttling;
mod uninstall;
pub mod usage;
mod write;
mod write_ahead;

pub use clean::CleaningPreview;
pub use diagnose::{Diagnosis, Subject, diagnose};
pub use event::{Event, Waiting};
pub use execute::{Limits, execute};
pub use inspect::{Preview, StepPreview, check_kinds, left_if_forgotten, preview};
pub use prepare::remember;
pub use recorder::Recorder;

pub use crate::rules::{Halt, Memory, StepError};
