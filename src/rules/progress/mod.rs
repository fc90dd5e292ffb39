//! How a step is getting on: what remains, whether it has stalled, and what to do next.

mod abandon;
mod actions;
mod arrivals;
#[cfg(test)]
mod arrivals_property;
mod churn;
mod clock;
mod queue;
mod schedule;
mod stall;
mod state;
#[cfg(test)]
mod tests;
mod tracked;
mod tracker;

pub use abandon::Deaths;
pub use actions::forces_for_the_dead;
pub use actions::{actions, write_for};
pub use arrivals::Return;
pub use churn::Churn;
pub use clock::StallClock;
pub use queue::{Purpose, Queue, Task};
pub use schedule::{Next, Schedule, Situation};
pub use stall::{AtStall, at_stall, pods_in_grace};
pub use state::{AfterSurvey, StepState};
pub use tracked::Tracked;
pub use tracker::{Gone, Tracker};
