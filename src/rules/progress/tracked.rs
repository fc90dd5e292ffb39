//! The objects that remain of a step, and whether they have reached a new low.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tokio::time::Instant;

use super::arrivals::Succession;
use crate::cluster::ApiError;
use crate::model::{Object, Uid};

#[derive(Debug)]
pub struct Tracked {
    pub object: Object,
    /// When it was first seen as far along as it is now.
    pub since: Instant,
    /// Our delete of it was accepted.
    pub deleted: bool,
    /// Why our last write to it failed.
    pub refusal: Option<Arc<ApiError>>,
    /// It was there when the step began.
    pub original: bool,
    /// When it was first seen, if it was made after the step began.
    pub arrived: Option<Instant>,
    /// It took the place of one that had gone.
    pub returned: bool,
    /// Something outside the step is likely to make it again.
    pub has_outside_maker: bool,
    /// What a replacement would share with it. Only a selected object has one.
    pub(super) succession: Option<Succession>,
    pub(super) wave: i64,
}

impl Tracked {
    /// Falls with each stage on the way out.
    fn weight(&self) -> usize {
        1 + self.object.finalizers.len()
            + usize::from(!self.object.is_terminating() && !self.deleted)
    }
}

/// What remains, and the least that it has been.
#[derive(Debug, Default)]
struct Gauge {
    now: usize,
    lowest: usize,
}

impl Gauge {
    fn reached_new_low(&mut self) -> bool {
        let is_new_low = self.now < self.lowest;
        self.lowest = self.lowest.min(self.now);
        is_new_low
    }
}

#[derive(Debug, Default)]
pub(super) struct Remaining {
    objects: HashMap<Uid, Box<Tracked>>,
    per_wave: BTreeMap<i64, usize>,
    everything: Gauge,
    /// Kept apart, so that a late arrival cannot hide the progress of these.
    originals: Gauge,
    /// A pod has stopped, or an object's turn has come.
    has_moved_on: bool,
}

impl Remaining {
    pub fn all(&self) -> &HashMap<Uid, Box<Tracked>> {
        &self.objects
    }

    pub fn highest_wave(&self) -> Option<i64> {
        self.per_wave.last_key_value().map(|(wave, _)| *wave)
    }

    /// Progress is measured from here.
    pub fn start(&mut self) {
        self.everything.lowest = self.everything.now;
        self.originals.lowest = self.originals.now;
    }

    pub fn has_wave(&self, wave: i64) -> bool {
        self.per_wave.contains_key(&wave)
    }

    /// For one whose turn has come. It was always to go, so it takes nothing from the progress made.
    pub fn insert_foreseen(&mut self, tracked: Box<Tracked>) {
        self.everything.lowest += tracked.weight();
        self.originals.lowest += tracked.weight();
        self.has_moved_on = true;
        self.insert(tracked);
    }

    pub fn note_turn(&mut self) {
        self.has_moved_on = true;
    }

    pub fn made_progress(&mut self) -> bool {
        self.everything.reached_new_low()
            | self.originals.reached_new_low()
            | std::mem::take(&mut self.has_moved_on)
    }

    pub fn change(&mut self, uid: &Uid, change: impl FnOnce(&mut Tracked)) {
        if let Some(mut tracked) = self.take(uid) {
            change(&mut tracked);
            self.insert(tracked);
        }
    }

    /// Takes in a newer version of an object.
    pub fn update(&mut self, mut object: Object, wave: i64, now: Instant) {
        let Some(mut tracked) = self.take(object.uid()) else {
            return;
        };
        let before = tracked.weight();
        // A kubelet ends a pod's grace period once its containers have stopped, which moves this time.
        let has_stopped =
            tracked.object.is_terminating() && tracked.object.deletion_time != object.deletion_time;
        // Sharing the identity keeps one copy of it, however often the object changes.
        if tracked.object.id == object.id {
            object.id = tracked.object.id.clone();
        }
        (tracked.object, tracked.wave) = (object, wave);
        if tracked.weight() < before || has_stopped {
            tracked.since = now;
        }
        self.has_moved_on |= has_stopped && tracked.arrived.is_none();
        self.insert(tracked);
    }

    pub fn insert(&mut self, tracked: Box<Tracked>) {
        self.everything.now += tracked.weight();
        self.originals.now += if tracked.original {
            tracked.weight()
        } else {
            0
        };
        *self.per_wave.entry(tracked.wave).or_default() += 1;
        self.objects.insert(tracked.object.uid().clone(), tracked);
    }

    pub fn take(&mut self, uid: &Uid) -> Option<Box<Tracked>> {
        let tracked = self.objects.remove(uid)?;
        self.everything.now -= tracked.weight();
        self.originals.now -= if tracked.original {
            tracked.weight()
        } else {
            0
        };
        match self.per_wave.get_mut(&tracked.wave) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(self.per_wave.remove(&tracked.wave)),
        }
        Some(tracked)
    }
}
