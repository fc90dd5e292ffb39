//! What remains of a step, kept current from surveys and watches. Pure.

mod arrivals;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use tokio::time::Instant;

use arrivals::Arrivals;
pub use arrivals::Return;

use crate::cluster::ApiError;
use crate::engine::memory::{LONGEST_LIST, Trail};
use crate::engine::select::{Lineage, Placement, Role, Seen, Survey, Verdict, ancestors};
use crate::plan::builtin::Builtin;
use crate::plan::object::{Identity, Manager, Object, Uid};

#[derive(Debug)]
pub struct Member {
    pub object: Object,
    /// When it was first seen as far along as it is now.
    pub since: Instant,
    /// Our delete of it was accepted.
    pub deleted: bool,
    /// Why our last write to it failed.
    pub refusal: Option<Arc<ApiError>>,
    /// It was there when the step began.
    pub original: bool,
    /// It took the place of one that had gone.
    pub returned: bool,
    wave: i64,
}

impl Member {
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
pub struct Tracker {
    pub lineage: Lineage,
    pub claims_in_use: HashMap<Uid, Option<Arc<Identity>>>,
    /// A watch showed something that only a survey can place.
    pub outdated: bool,
    /// A dependent has become protected, so no delete may follow until a survey has checked.
    pub alarmed: bool,
    members: HashMap<Uid, Box<Member>>,
    /// Patched, and so done though still there.
    finished: HashSet<Uid>,
    per_wave: BTreeMap<i64, usize>,
    everything: Gauge,
    /// Kept apart, so that a late arrival cannot hide the progress of these.
    originals: Gauge,
    arrivals: Arrivals,
    surveyed: bool,
    inherited: Trail,
}

impl Tracker {
    pub fn new(trail: Option<&Trail>) -> Self {
        Self {
            lineage: Lineage::from_trail(trail),
            inherited: trail.cloned().unwrap_or_default(),
            ..Self::default()
        }
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    pub fn get(&self, uid: &Uid) -> Option<(&Member, &Placement)> {
        Some((self.members.get(uid)?, self.lineage.placements.get(uid)?))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Member, &Placement)> {
        self.members
            .iter()
            .filter_map(|(uid, member)| Some((&**member, self.lineage.placements.get(uid)?)))
    }

    /// The members of a kind that are being deleted, less those that the step may not write to.
    pub fn terminating(&self, kind: Builtin) -> impl Iterator<Item = &Object> {
        let writable = self
            .iter()
            .filter(|(_, placement)| placement.forceable)
            .map(|(member, _)| &member.object);
        writable.filter(move |object| object.is(kind) && object.is_terminating())
    }

    /// The ancestors that still exist, parent first.
    pub fn living_ancestors<'a>(&'a self, uid: &'a Uid) -> impl Iterator<Item = &'a Member> {
        ancestors(&self.lineage.placements, uid)
            .filter_map(|uid| self.members.get(uid))
            .map(|member| &**member)
    }

    /// The highest wave that has members.
    pub fn wave(&self) -> Option<i64> {
        self.per_wave.last_key_value().map(|(wave, _)| *wave)
    }

    /// Whether what remains has reached a new low since this was last asked.
    pub fn made_progress(&mut self) -> bool {
        self.everything.reached_new_low() | self.originals.reached_new_low()
    }

    /// Replaces what is known with a fresh survey, and gives the objects that have come back.
    pub fn absorb(&mut self, survey: Survey, now: Instant) -> Vec<Return> {
        let Survey {
            mut seen,
            placed,
            applied,
            reach,
            claims_in_use,
            ..
        } = survey;
        let gone: Vec<_> = self
            .members
            .keys()
            .filter(|uid| !placed.contains_key(uid))
            .cloned()
            .collect();
        gone.iter().for_each(|uid| drop(self.take(uid)));
        self.lineage
            .placements
            .retain(|uid, _| !seen.contains_key(uid) || placed.contains_key(uid));
        self.lineage.applied.extend(applied);
        let mut returns = Vec::new();
        for (uid, mut placement) in placed {
            let Some(Seen { object, .. }) = seen.remove(&uid).map(|seen| *seen) else {
                continue;
            };
            if self.finished.contains(&uid) {
                continue;
            }
            placement.committed |= object.is_terminating() && placement.role != Role::Holder;
            if placement.role == Role::Target && !self.members.contains_key(&uid) {
                let owner_is_leaving = placement
                    .parent
                    .as_ref()
                    .is_some_and(|it| self.members.contains_key(it));
                returns.extend(
                    self.arrivals
                        .count(&object, !self.surveyed, owner_is_leaving),
                );
            }
            if !object.finalizers.is_empty() {
                self.lineage.marks.extend(
                    Manager::marks_left_by(&object.id)
                        .into_iter()
                        .map(|it| (it, uid.clone())),
                );
            }
            let wave = placement.wave;
            self.lineage.placements.insert(uid, placement);
            self.put(object, wave, now);
        }
        for Return { object, .. } in &returns {
            self.members
                .entry(object.uid().clone())
                .and_modify(|member| member.returned = true);
        }
        if !self.surveyed {
            self.everything.lowest = self.everything.now;
            self.originals.lowest = self.originals.now;
        }
        (self.lineage.reach, self.claims_in_use) = (reach, claims_in_use);
        (self.surveyed, self.outdated, self.alarmed) = (true, false, false);
        returns
    }

    /// Takes in one object from a watch or a single read.
    pub fn observe(
        &mut self,
        Seen {
            object, verdict, ..
        }: Seen,
        sticky: bool,
        now: Instant,
    ) {
        let uid = object.uid().clone();
        let selected = matches!(verdict, Verdict::Selected { .. });
        let (Some(member), Some(placement)) = (
            self.members.get(&uid),
            self.lineage.placements.get_mut(&uid),
        ) else {
            return self.observe_stranger(&object, selected);
        };
        let version = |object: &Object| object.resource_version.parse::<u128>().ok();
        if version(&object)
            .zip(version(&member.object))
            .is_some_and(|(new, old)| new < old)
        {
            return;
        }
        placement.committed |= object.is_terminating() && placement.role != Role::Holder;
        let newly_protected = object.protected && !member.object.protected;
        self.alarmed |= newly_protected;
        self.outdated |= newly_protected || object.owners != member.object.owners;
        if placement.role == Role::Target && !selected && !(sticky && placement.committed) {
            // Its dependents leave with it, which takes a survey to work out.
            self.outdated |= sticky;
            self.lineage.placements.remove(&uid);
            self.take(&uid);
        } else {
            let wave = member.wave;
            self.put(object, wave, now);
        }
    }

    fn observe_stranger(&mut self, object: &Object, selected: bool) {
        let uid = object.uid();
        let parent = object
            .owners
            .iter()
            .find_map(|owner| self.lineage.placements.get_key_value(&owner.uid));
        let placement = parent.map(|(parent, placement)| placement.child(Role::Dependent, parent));
        self.outdated |= (selected && !self.finished.contains(uid)) || placement.is_some();
        self.alarmed |= object.protected && placement.is_some();
        // It may have children and go again before the next survey.
        if let Some(placement) = placement.filter(|_| object.owners.len() == 1) {
            self.lineage
                .placements
                .entry(uid.clone())
                .or_insert(placement);
        }
    }

    pub fn gone(&mut self, uid: &Uid) {
        self.take(uid);
        self.outdated |= self.claims_in_use.remove(uid).is_some();
    }

    /// Our delete was accepted, which is as far along as being seen terminating.
    pub fn deleted(&mut self, uid: &Uid, now: Instant) {
        let Some(mut member) = self.take(uid) else {
            return;
        };
        if !member.object.is_terminating() {
            member.since = now;
        }
        (member.deleted, member.refusal) = (true, None);
        self.lineage
            .placements
            .entry(uid.clone())
            .and_modify(|it| it.committed = true);
        self.insert(member);
    }

    pub fn finish(&mut self, uid: &Uid) {
        self.take(uid);
        self.finished.insert(uid.clone());
    }

    pub fn set_refusal(&mut self, uid: &Uid, refusal: Option<ApiError>) {
        if let Some(member) = self.members.get_mut(uid) {
            member.refusal = refusal.map(Arc::new);
        }
    }

    /// Whether something outside the step is likely to recreate this object.
    pub fn has_outside_maker(&self, object: &Object) -> bool {
        object
            .owners
            .iter()
            .any(|owner| owner.controller && !self.lineage.placements.contains_key(&owner.uid))
            || object
                .manager
                .as_ref()
                .is_some_and(|manager| !self.lineage.marks.contains_key(manager))
    }

    /// Deleting it again would only have it made again, until the owner that is being deleted has gone.
    pub fn waits_for_its_maker(&self, member: &Member) -> bool {
        let is_root = |ancestor: &Member| {
            self.get(ancestor.object.uid())
                .is_some_and(|(_, it)| it.is_root())
        };
        member.returned && self.living_ancestors(member.object.uid()).any(is_root)
    }

    /// What a retry needs in order to find the members that the selection itself will not.
    pub fn trail(&self) -> Trail {
        if !self.surveyed {
            return self.inherited.clone();
        }
        let mut trail = Trail::default();
        let unselected = self
            .iter()
            .filter(|(_, it)| matches!(it.role, Role::Dependent | Role::Owner) && it.forceable);
        for (Member { object, .. }, placement) in unselected {
            let is_kin = |uid: &&Uid| {
                self.lineage.placements.contains_key(uid) || self.lineage.applied.contains_key(uid)
            };
            let mut owners = object
                .owners
                .iter()
                .map(|owner| &owner.uid)
                .filter(is_kin)
                .peekable();
            if trail.owners.len() + trail.stuck.len() >= LONGEST_LIST {
                break;
            } else if owners.peek().is_some() {
                trail.owners.extend(owners.cloned());
            } else if placement.committed {
                trail.stuck.insert(object.uid().clone());
            }
            trail.reach.include(object.id.namespace.as_deref());
        }
        // A cluster-scoped owner that still exists must be seen, or it would count as gone.
        trail.reach.whole_cluster |= self.lineage.reach.whole_cluster;
        trail
    }

    fn put(&mut self, mut object: Object, wave: i64, now: Instant) {
        let member = match self.take(object.uid()) {
            Some(mut member) => {
                let before = member.weight();
                // Sharing the identity keeps one copy of it, however often the object changes.
                if member.object.id == object.id {
                    object.id = member.object.id.clone();
                }
                (member.object, member.wave) = (object, wave);
                if member.weight() < before {
                    member.since = now;
                }
                member
            }
            None => Box::new(Member {
                object,
                since: now,
                deleted: false,
                refusal: None,
                original: !self.surveyed,
                returned: false,
                wave,
            }),
        };
        self.insert(member);
    }

    fn insert(&mut self, member: Box<Member>) {
        self.everything.now += member.weight();
        self.originals.now += if member.original { member.weight() } else { 0 };
        *self.per_wave.entry(member.wave).or_default() += 1;
        self.members.insert(member.object.uid().clone(), member);
    }

    fn take(&mut self, uid: &Uid) -> Option<Box<Member>> {
        let member = self.members.remove(uid)?;
        self.everything.now -= member.weight();
        self.originals.now -= if member.original { member.weight() } else { 0 };
        match self.per_wave.get_mut(&member.wave) {
            Some(count) if *count > 1 => *count -= 1,
            _ => drop(self.per_wave.remove(&member.wave)),
        }
        Some(member)
    }
}

#[cfg(test)]
mod tests;
