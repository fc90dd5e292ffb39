//! Notices objects that take the place of ones that have gone, under the same name or a new one.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};

use crate::decide::select::Maker;
use crate::plan::object::{Object, Owner};

/// An object may come back twice, as when a controller had one change still in hand.
const RETURNS_TOLERATED: u32 = 2;

#[derive(Debug)]
pub struct Return {
    pub object: Object,
    /// Its top owner.
    pub owner: Option<Owner>,
    pub keeps_coming_back: bool,
}

/// What an object has in common with those that would replace it.
#[derive(Clone, Copy, Debug)]
pub struct Succession {
    /// Of its name or generated name, and of its top owner. Hashes spare a copy of every name.
    keys: [u64; 2],
    /// How many predecessors it has that count against it.
    generation: u32,
}

#[derive(Debug, Default)]
pub struct Returns {
    /// The highest generation that has been deleted or has gone.
    departed: HashMap<u64, u32>,
    hasher: RandomState,
}

impl Returns {
    /// A maker that is on its way out will soon stop, so its returns are not held against it.
    pub fn arrive(
        &self,
        object: &Object,
        maker: Option<&Maker<'_>>,
        maker_is_leaving: bool,
    ) -> (Succession, Option<Return>) {
        let id = &object.id;
        let place = (&id.kind.plural, &id.kind.group, &id.namespace);
        let by_name = self
            .hasher
            .hash_one((place, object.generate_name.as_ref().unwrap_or(&id.name)));
        let by_owner = maker.map_or(by_name, |it| self.hasher.hash_one((place, &it.owner.uid)));
        let keys = [by_name, by_owner];
        let before = keys.iter().filter_map(|key| self.departed.get(key)).max();
        let generation = before.map_or(0, |it| it + u32::from(!maker_is_leaving));
        let came_back = before.map(|_| Return {
            object: object.clone(),
            owner: maker.map(|it| it.owner.clone()),
            keeps_coming_back: generation > RETURNS_TOLERATED,
        });
        (Succession { keys, generation }, came_back)
    }

    pub fn depart(&mut self, succession: Succession) {
        for key in succession.keys {
            let highest = self.departed.entry(key).or_default();
            *highest = succession.generation.max(*highest);
        }
    }
}
