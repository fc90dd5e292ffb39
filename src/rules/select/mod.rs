//! Works out what a step is about: its matches, their owners and their dependents.

mod claims;
mod clause;
mod dependents;
mod descendants;
mod due;
mod included;
mod input;
mod keep;
mod manager_digest;
mod matcher;
mod order;
mod owners;
mod referents;
mod relation;
mod roots;
#[cfg(test)]
mod tests;
mod watches;

pub use claims::ClaimsInUse;
pub(super) use claims::include_claim_users;
pub(super) use clause::Attribution;
pub(super) use dependents::Dependents;
pub use descendants::descendants;
pub(super) use descendants::refuse_unread_owners;
pub(super) use due::include_what_is_due;
pub use included::{History, Included, Inclusion, Role, WaitOnly};
pub use input::SelectionInput;
pub use keep::{KeptField, NamedByKeep};
pub use matcher::{Mark, Matcher, Verdict};
pub(super) use order::{dependency_rounds, order_by_dependencies};
pub(super) use owners::include_top_owners;
pub use owners::{Maker, maker};
pub use referents::referents;
pub(super) use relation::Dependencies;
pub(super) use roots::{has_lost_its_owners, leave_endpoints_to_their_service, roots};
pub use watches::sources_to_watch;

pub type Snapshot = crate::observe::Snapshot<Mark>;
pub type Observed = crate::observe::Observed<Mark>;
pub type Graph<'a> = crate::observe::Graph<'a, Mark>;
