//! Works out what a step is about: its matches, their owners and their dependents.

mod claims;
mod clause;
mod dependents;
mod descendants;
mod included;
mod matcher;
mod owners;
mod referents;
mod roots;
mod survey;
#[cfg(test)]
mod tests;
mod watches;

pub use claims::ClaimsInUse;
pub use descendants::{UnreadOwners, descendants};
pub use included::{History, Included, Inclusion, Role, WaitOnly};
pub use matcher::{Mark, Matcher, Verdict};
pub use owners::{Maker, maker};
pub use referents::{Referents, referents};
pub use survey::{Question, Survey, survey};
pub use watches::sources_to_watch;

pub type Snapshot = crate::observe::Snapshot<Mark>;
pub type Observed = crate::observe::Observed<Mark>;
pub type Graph<'a> = crate::observe::Graph<'a, Mark>;
