//! What every topic needs: `use crate::support::*`.

pub use crate::home::*;
pub use crate::stacks::*;
