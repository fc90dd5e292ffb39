//! Finds what a step is about: its matches, their owners and their dependents. Nothing here writes.

mod claims;
mod clause;
mod facts;
mod family;
mod lineage;
mod listing;
mod matcher;
mod owners;
mod survey;
#[cfg(test)]
pub(super) mod testing;
mod threat;
mod tree;

pub(super) use facts::{Facts, Referent, Referents};
pub(super) use family::family;
pub(super) use lineage::{Lineage, Placement, Role, ancestors};
pub(super) use listing::{Listing, Source};
pub(super) use matcher::{Matcher, Seen, Verdict};
pub(super) use survey::{Survey, Surveyor};
