//! What a `teardown_usage` means: its two sides, and the admission policy that enforces it.

pub mod policy;
mod side;

pub use side::{Unresolved, Usage, UsageSide, UsageSideArguments};
