//! Tells an endless stream of new objects from a controller's last few changes. A stream shows in
//! one of four ways: in successors, at stalls, in a selection that refills, or in one that never settles.

use std::collections::{BTreeSet, HashMap};
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use tokio::time::Instant;

use crate::model::{Object, Owner};
use crate::rules::select::Maker;

/// Fewer arrivals than this are a controller's last few changes.
const STREAM: usize = 3;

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
pub struct Arrivals {
    /// The highest generation that has been deleted or has gone.
    departed: HashMap<u64, u32>,
    hasher: RandomState,
    last_stall: Option<Instant>,
    stalls_with_arrivals: usize,
    /// When new objects first followed an empty selection, and how often they have.
    refills: Option<(Instant, usize)>,
    first_empty: Option<Instant>,
}

impl Arrivals {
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
            keeps_coming_back: generation as usize >= STREAM,
        });
        (Succession { keys, generation }, came_back)
    }

    pub fn depart(&mut self, succession: Succession) {
        for key in succession.keys {
            let highest = self.departed.entry(key).or_default();
            *highest = succession.generation.max(*highest);
        }
    }

    pub fn last_stall(&self) -> Option<Instant> {
        self.last_stall
    }

    /// `times` are those at which the remaining objects arrived. A quick stream shows at the first
    /// stall, and a slow one by having something new at each.
    pub fn is_endless_at_stall(
        &mut self,
        times: &BTreeSet<Instant>,
        timeout: Duration,
        now: Instant,
    ) -> bool {
        let previous_stall = self.last_stall.replace(now);
        let Some(&latest) = times.last() else {
            return false;
        };
        self.stalls_with_arrivals += usize::from(previous_stall.is_none_or(|it| latest > it));
        let is_quick = times.len() >= STREAM && now <= latest + timeout / 2;
        is_quick || self.stalls_with_arrivals >= STREAM
    }

    /// A survey found objects where none had remained.
    pub fn is_endless_at_refill(&mut self, timeout: Duration, now: Instant) -> bool {
        let (first, times) = self.refills.get_or_insert((now, 0));
        *times += 1;
        *times > STREAM && now > *first + timeout
    }

    pub fn note_empty(&mut self, now: Instant) {
        self.first_empty.get_or_insert(now);
    }

    /// An object appeared while the selection had to stay empty.
    pub fn is_endless_while_settling(&self, patience: Duration, now: Instant) -> bool {
        self.first_empty.is_some_and(|first| now > first + patience)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_stream_ends_within_a_few_timeouts() {
        type Check = fn(&mut Arrivals, Instant) -> bool;
        const TIMEOUT: Duration = Duration::from_secs(300);
        let refills: Check = |it, now| it.is_endless_at_refill(TIMEOUT, now);
        let stalls: Check = |it, now| it.is_endless_at_stall(&[now].into(), TIMEOUT, now);
        let stalls_with_nothing_new: Check =
            |it, now| it.is_endless_at_stall(&[].into(), TIMEOUT, now);
        let unsettles: Check = |it, now| {
            it.note_empty(now);
            it.is_endless_while_settling(TIMEOUT, now)
        };
        for (check, every, expected) in [
            (refills, 1, Some(301)),
            (refills, 200, Some(600)),
            (stalls, 300, Some(600)),
            (stalls_with_nothing_new, 300, None),
            (unsettles, 1, Some(301)),
        ] {
            let (start, mut arrivals) = (Instant::now(), Arrivals::default());
            let mut seconds = (0..9000).step_by(every);
            let end = seconds.find(|it| check(&mut arrivals, start + Duration::from_secs(*it)));
            assert_eq!(end, expected, "every {every} s");
        }
    }
}
