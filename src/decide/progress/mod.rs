//! How a step is getting on: what remains, whether it has stalled, and what to do next.

mod abandon;
mod actions;
mod churn;
mod clock;
mod force;
mod queue;
mod returns;
mod schedule;
mod stall;
#[cfg(test)]
mod tests;
mod tracked;
mod tracker;

pub use abandon::Deaths;
pub use actions::{actions, write_for};
pub use churn::Churn;
pub use clock::{SettleClock, StallClock};
pub use force::forces_for_the_dead;
pub use queue::{Purpose, Queue, Task};
pub use returns::Return;
pub use schedule::{Next, Schedule, Situation};
pub use stall::{AtStall, at_stall, pods_in_grace};
pub use tracked::Tracked;
pub use tracker::{Gone, Tracker};
