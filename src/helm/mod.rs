//! Helm's release records, and what a release owns. Chart values are never parsed or kept.

mod allowance;
pub(crate) mod delete_hooks;
pub(crate) mod footprint;
pub(crate) mod hooks;
pub mod inventory;
pub mod manifest;
pub mod readiness;
pub mod record;
pub mod storage;
