//! Opens what earlier releases stored. What is written here about an old form never changes.

mod memory;
mod report;

pub use memory::memory;
pub use report::report;
