//! Broken clusters. Each repair is tried without its opt-in, with a live backend, and with both
//! the opt-in and the proof.

mod conversion;
pub mod fixtures;
mod guard;
mod leases;
mod namespaces;
mod pods;
pub mod run;
mod structural;
mod webhooks;
