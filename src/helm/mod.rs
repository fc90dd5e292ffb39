//! Helm's release records, and what a release owns. Chart values are never parsed or kept.

mod allowance;
pub mod delete_hooks;
pub mod footprint;
pub mod hooks;
pub mod inventory;
pub mod manifest;
pub mod readiness;
pub mod record;
pub mod storage;
