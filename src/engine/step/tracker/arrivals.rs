//! Notices objects that take the place of ones that have gone. Pure.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use crate::plan::object::Object;

/// An object may come back twice, as when a controller had one change still in hand.
const RETURNS_TOLERATED: u32 = 2;

/// The objects of one name, or of one generated name.
#[derive(Debug, Default)]
struct Slot {
    originals: u32,
    returns: u32,
}

#[derive(Debug)]
pub struct Return {
    pub object: Object,
    pub keeps_coming_back: bool,
}

/// Keyed by a hash, which spares a copy of every name.
#[derive(Debug, Default)]
pub struct Arrivals {
    slots: HashMap<u64, Slot>,
    hasher: RandomState,
}

impl Arrivals {
    /// An owner that is itself on its way out will soon stop, so its returns are not held against it.
    pub fn count(
        &mut self,
        object: &Object,
        is_first_survey: bool,
        owner_is_leaving: bool,
    ) -> Option<Return> {
        let id = &object.id;
        let name = object.generate_name.as_ref().unwrap_or(&id.name);
        let key = self
            .hasher
            .hash_one((&id.kind.plural, &id.kind.group, &id.namespace, name));
        let slot = self.slots.entry(key).or_default();
        if is_first_survey || slot.originals == 0 {
            slot.originals += 1;
            return None;
        }
        slot.returns += u32::from(!owner_is_leaving);
        Some(Return {
            object: object.clone(),
            keeps_coming_back: slot.returns > slot.originals * RETURNS_TOLERATED,
        })
    }
}
