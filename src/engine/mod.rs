//! Runs a plan.

pub mod usage;
