//! From arguments, in HCL or in a file, to a checked plan and its phases.

pub mod arguments;
pub mod cleaning;
pub mod compile;
pub mod document;
pub mod keep;
pub mod keys;
pub mod phase;
pub mod policy;
pub mod recipes;
pub mod selection;
mod size;
pub mod step;

pub use arguments::{
    ActionName, KindAndName, Propagation, StepArguments, Until, WrittenStep, keys_of,
};
pub use cleaning::{Cleaning, CleaningArguments, Data};
pub use document::{JobManifest, MergePatch, parse_yaml};
pub use keys::{Key, digest};
pub use phase::{Phase, StepHeading};
pub use policy::{
    OnFailure, Overrides, Permission, Policy, PolicyArguments, Repair, RunPolicy, permission,
};
pub use selection::{Origin, Reference, ScopeError, Selection};
pub use step::{Action, Deletion, Drain, DrainMode, Edit, Plan, Step};
