//! Where a walk down from `owned_by` or `children_of` has gaps.

use std::collections::HashMap;

use crate::decide::StepError;
use crate::plan::object::{Metadata, Owner, Uid};

/// The objects that may be descendants, since an owner above them could not be read.
#[derive(Default)]
pub struct UnreadOwners {
    /// Those objects and their unread owners, each with its place in `causes`.
    pub uids: HashMap<Uid, usize>,
    pub causes: Vec<StepError>,
}

impl UnreadOwners {
    /// Why it is unknown whether this object is a descendant, if it is.
    pub fn hide(&self, metadata: &Metadata) -> Option<&StepError> {
        self.cause(metadata.owner_references.iter())
    }

    pub fn cause<'a>(&self, mut owners: impl Iterator<Item = &'a Owner>) -> Option<&StepError> {
        owners.find_map(|owner| self.causes.get(*self.uids.get(&owner.uid)?))
    }
}
