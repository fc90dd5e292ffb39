//! What remains of a step, kept current from surveys and watches.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::time::Instant;

use super::arrivals::{Arrivals, Return};
use super::tracked::{Remaining, Tracked};
use crate::api::Builtin;
use crate::api::Kind;
use crate::catalog::kinds as kind_catalog;
use crate::cluster::ApiError;
use crate::model::{Manager, Object, Uid};
use crate::rules::gate::Gate;
use crate::rules::managers::RemoteManager;
use crate::rules::memory::LONGEST_LIST;
use crate::rules::select::{
    ClaimsInUse, History, Included, Inclusion, Observed, Role, Snapshot, Verdict, maker,
};
use crate::rules::{Survey, Unfinished, clean};

const MANY: usize = 8;

/// The proof that a step is done. Only a survey gives one, and only if nothing remained when it
/// began: what goes during a survey may leave a dependent in a list that was already read.
pub struct Gone(());

#[derive(Debug, Default)]
pub struct Tracker {
    pub history: History,
    pub claims_in_use: ClaimsInUse,
    pub gate: Gate,
    /// A watch showed something that only a survey can judge.
    pub outdated: bool,
    /// For a step that cleans the cluster: as of the last survey, but `foreseen` as of the first.
    pub cleaning: Option<clean::CleanUpProgress>,
    /// Under `TEARDOWN_ABANDON`: the finalizers whose controllers are dead.
    pub unserved: HashMap<Uid, Vec<Box<str>>>,
    /// As of the last survey.
    pub not_cascaded: Vec<Object>,
    pub remote_managers: HashMap<Uid, RemoteManager>,
    /// In a clean-up, by what has gone since the last survey.
    pub(super) may_have_freed_more: bool,
    /// Until the last of this kind has gone, such a survey is put off.
    numerous: Option<Arc<Kind>>,
    remaining: Remaining,
    /// Patched, and so done though still there.
    finished: HashSet<Uid>,
    pub(super) arrivals: Arrivals,
    /// The digest of each GitOps manager at the last survey.
    manager_digests: HashMap<Uid, u64>,
    surveyed: bool,
    inherited: Unfinished,
}

impl Tracker {
    pub fn resuming(unfinished: Option<&Unfinished>) -> Self {
        Self {
            history: unfinished.map(History::resuming).unwrap_or_default(),
            inherited: unfinished.cloned().unwrap_or_default(),
            ..Self::default()
        }
    }

    pub fn len(&self) -> usize {
        self.remaining.all().len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn get(&self, uid: &Uid) -> Option<(&Tracked, &Inclusion)> {
        Some((
            self.remaining.all().get(uid)?,
            self.history.included.get(uid)?,
        ))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Tracked, &Inclusion)> {
        let all = self.remaining.all().iter();
        all.filter_map(|(uid, tracked)| Some((&**tracked, self.history.included.get(uid)?)))
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.remaining.all().values().map(|it| &it.object)
    }

    /// The objects of a kind that are being deleted, less those that the step may only wait for.
    pub fn terminating(&self, kind: Builtin) -> impl Iterator<Item = &Object> {
        let writable = self
            .iter()
            .filter(|(_, it)| it.wait_only.is_none())
            .map(|(it, _)| &it.object);
        writable.filter(move |object| object.is(kind) && object.is_terminating())
    }

    /// Parent first, up to the first that is gone.
    pub fn ancestors<'a>(&'a self, uid: &Uid) -> impl Iterator<Item = &'a Tracked> + use<'a> {
        let parent = |uid: &Uid| Some(self.get(self.get(uid)?.1.parent.as_ref()?)?.0);
        std::iter::successors(parent(uid), move |it| parent(it.object.uid()))
    }

    /// The ancestors of the objects that `holds_up` picks. Forces and their explanations both go by this.
    pub fn held_up_by(&self, holds_up: impl Fn(&Object) -> bool) -> HashSet<&Uid> {
        let mut held = HashSet::new();
        for object in self.objects().filter(|it| holds_up(it)) {
            let _ = self
                .ancestors(object.uid())
                .all(|it| held.insert(it.object.uid()));
        }
        held
    }

    /// The newest of the objects that appeared after the step began.
    pub fn latest_arrival(&self) -> Option<&Object> {
        let arrivals = self
            .iter()
            .filter_map(|(it, _)| Some((it.arrived?, &it.object)));
        Some(arrivals.max_by_key(|(time, it)| (*time, it.uid()))?.1)
    }

    /// The highest wave that has objects.
    pub fn wave(&self) -> Option<i64> {
        // No wave of a clean-up waits for another.
        self.remaining
            .highest_wave()
            .map(|it| if self.cleaning.is_some() { 0 } else { it })
    }

    /// Whether what remains has reached a new low since this was last asked.
    pub fn made_progress(&mut self) -> bool {
        self.remaining.made_progress()
    }

    /// Replaces what is known with a fresh survey, and gives the objects that have come back.
    pub fn absorb(
        &mut self,
        survey: Survey,
        mut snapshot: Snapshot,
        now: Instant,
    ) -> (Vec<Return>, Option<Gone>) {
        let Survey {
            mut included,
            expected,
            claims_in_use,
            gate,
            mut cleaning,
            applied_holders,
            not_cascaded,
            remote_managers,
            ..
        } = survey;
        if let Some(latest) = &mut cleaning {
            let before = self.cleaning.take();
            let gone_at = before.as_ref().and_then(|it| it.dns_sources_gone_at);
            latest.dns_sources_gone_at =
                (!latest.derived.records.has_sources).then(|| gone_at.unwrap_or(now));
            if let Some(before) = before {
                latest.foreseen = before.foreseen;
            }
        }
        (self.cleaning, self.not_cascaded) = (cleaning, not_cascaded);
        self.history.applied_holders.extend(applied_holders);
        let remote_managers = remote_managers.into_iter();
        self.remote_managers
            .extend(remote_managers.map(|(id, it)| (id.uid.clone(), it)));
        let was_empty = self.is_empty();
        let gone: Vec<_> = self
            .remaining
            .all()
            .keys()
            .filter(|uid| !included.contains_key(uid))
            .cloned()
            .collect();
        gone.iter().for_each(|uid| self.gone(uid));
        self.history
            .included
            .retain(|uid, _| snapshot.get(uid).is_none() || included.contains_key(uid));
        self.history.expected.extend(expected);
        self.history.scope = snapshot.coverage.swept().clone();
        included.retain(|uid, _| !self.finished.contains(uid));
        for object in included
            .keys()
            .filter_map(|uid| snapshot.object(uid))
            .filter(|it| !it.finalizers.is_empty())
        {
            let marks = Manager::marks_left_by(&object.id).into_iter();
            self.history
                .marks
                .extend(marks.map(|it| (it, object.uid().clone())));
        }
        let returns = self.admit_newcomers(&included, &snapshot, now);
        self.manager_digests.clear();
        for (uid, mut inclusion) in included {
            let Some(Observed { object, mark, .. }) = snapshot.objects.remove(&uid).map(|it| *it)
            else {
                continue;
            };
            inclusion.committed |= object.is_terminating() && inclusion.role != Role::ClaimUser;
            // A clean-up has given up waiting for its controller, and now owes it a delete.
            let was_awaited = self
                .history
                .included
                .get(&uid)
                .is_some_and(|it| !it.is_root());
            if was_awaited && inclusion.is_root() && self.cleaning.is_some() {
                self.remaining.note_turn();
            }
            self.manager_digests
                .extend(mark.manager_digest.map(|it| (uid.clone(), it)));
            self.remaining.update(object, inclusion.wave, now);
            self.history.included.insert(uid, inclusion);
        }
        if !self.surveyed {
            self.remaining.start();
        }
        (self.claims_in_use, self.gate) = (claims_in_use, gate);
        (self.surveyed, self.outdated, self.may_have_freed_more) = (true, false, false);
        (returns, (was_empty && self.is_empty()).then_some(Gone(())))
    }

    fn admit_newcomers(
        &mut self,
        included: &Included,
        snapshot: &Snapshot,
        now: Instant,
    ) -> Vec<Return> {
        let objects = || {
            included
                .iter()
                .filter_map(|(uid, it)| Some((snapshot.object(uid)?, it)))
        };
        // A pod that is shutting down still renews its Lease, which has no owner to say so.
        let stopping = objects().filter(|(it, _)| it.is(Builtin::Pod) && it.is_terminating());
        let stopping: HashSet<_> = stopping.map(|(it, _)| &it.id.namespace).collect();
        let mut returns = Vec::new();
        for (object, inclusion) in objects() {
            if self.remaining.all().contains_key(object.uid()) {
                continue;
            }
            let is_selected = inclusion.role == Role::Selected;
            let maker = is_selected
                .then(|| maker(snapshot, included, object))
                .flatten();
            let is_leaving = match &maker {
                Some(maker) => maker.is_leaving,
                None => {
                    inclusion
                        .parent
                        .as_ref()
                        .is_some_and(|it| included.contains_key(it))
                        || stopping.contains(&object.id.namespace)
                }
            };
            let (succession, came_back) = (is_selected
                .then(|| self.arrivals.arrive(object, maker.as_ref(), is_leaving)))
            .unzip();
            let is_controlled = object.owners.iter().any(|it| it.controller)
                || kind_catalog::job_record(&object.id.kind).is_some();
            // Any other dependent may be old, and only now have begun to go.
            let is_new = is_selected
                || (inclusion.role == Role::Dependent
                    && !object.owners.is_empty()
                    && !object.is_terminating());
            let is_foreseen =
                (self.cleaning.as_ref()).is_some_and(|it| it.foreseen.contains(object.uid()));
            let came_back = came_back.filter(|_| !is_foreseen);
            let tracked = Box::new(Tracked {
                object: object.clone(),
                since: now,
                deleted: false,
                refusal: None,
                original: !self.surveyed || is_foreseen,
                arrived: (self.surveyed && is_new && !is_foreseen).then_some(now),
                returned: matches!(came_back, Some(Some(_))),
                // A clean-up goes by the top owner, and has paused the managers.
                has_outside_maker: self.cleaning.is_none()
                    && ((is_controlled && maker.is_some_and(|it| !it.is_leaving))
                        || (object.manager.as_ref())
                            .is_some_and(|it| !self.history.marks.contains_key(it))),
                succession,
                wave: inclusion.wave,
            });
            match is_foreseen {
                true => self.remaining.insert_foreseen(tracked),
                false => self.remaining.insert(tracked),
            }
            // Nothing here can stop that manager, and each try would make another load balancer.
            let is_lost = self.remote_managers.contains_key(object.uid());
            returns.extend(came_back.flatten().map(|it| Return {
                keeps_coming_back: it.keeps_coming_back || is_lost,
                ..it
            }));
        }
        returns
    }

    /// Takes in one object from a watch or a single read. With `sticky`, one whose deletion has
    /// begun stays though it no longer matches.
    pub fn observe(&mut self, observed: Observed, sticky: bool, now: Instant) {
        let uid = observed.object.uid().clone();
        let selected = matches!(observed.mark.verdict, Verdict::Selected { .. });
        let (Some(tracked), Some(inclusion)) = (
            self.remaining.all().get(&uid),
            self.history.included.get_mut(&uid),
        ) else {
            return self.observe_stranger(&observed, selected);
        };
        let object = &observed.object;
        let version = |object: &Object| object.resource_version.parse::<u128>().ok();
        if version(object)
            .zip(version(&tracked.object))
            .is_some_and(|(new, old)| new < old)
        {
            return;
        }
        inclusion.committed |= object.is_terminating() && inclusion.role != Role::ClaimUser;
        let must_now_stay = Gate::is_concerned_by(&observed)
            && !tracked.object.protected
            && !object.is_terminating();
        // Its spec and its finalizers decide what its delete takes.
        let manager_has_changed = observed.mark.manager_digest.is_some()
            && Manager::is_gitops(&object.id.kind)
            && !object.is_terminating()
            && observed.mark.manager_digest != self.manager_digests.get(&uid).copied();
        let is_released = self.cleaning.is_some()
            && object.finalizers.is_empty()
            && !(tracked.object.finalizers.is_empty() || object.is_terminating());
        if must_now_stay
            || manager_has_changed
            || is_released
            || object.owners != tracked.object.owners
        {
            self.outdated = true;
        }
        if must_now_stay || manager_has_changed {
            self.gate = Gate::default();
        }
        let stays = selected || observed.mark.may_be_due() || (sticky && inclusion.committed);
        if inclusion.role == Role::Selected && !stays {
            // Its dependents leave with it, which takes a survey to work out.
            self.outdated |= sticky;
            self.history.included.remove(&uid);
            self.remaining.take(&uid);
        } else {
            let wave = tracked.wave;
            self.remaining.update(observed.object, wave, now);
        }
    }

    fn observe_stranger(&mut self, observed: &Observed, selected: bool) {
        let object = &observed.object;
        let parent = object
            .owners
            .iter()
            .find_map(|owner| self.history.included.get_key_value(&owner.uid));
        let inclusion = parent.map(|(parent, it)| it.child(Role::Dependent, parent));
        self.outdated |= (selected && !self.finished.contains(object.uid())) || inclusion.is_some();
        if inclusion.is_some() && Gate::is_concerned_by(observed) {
            self.gate = Gate::default();
        } else if let Some(inclusion) = inclusion.filter(|_| object.owners.len() == 1) {
            // It may have children and go again before the next survey.
            self.history
                .included
                .entry(object.uid().clone())
                .or_insert(inclusion);
        }
    }

    pub fn gone(&mut self, uid: &Uid) {
        let tracked = self.remaining.take(uid);
        // Its controller may now go, and free a claim that it mounts.
        let frees_more = |it: &Tracked| {
            !self.remaining.has_wave(it.wave) || (it.deleted && !self.claims_in_use.is_empty())
        };
        let has_more = self.cleaning.as_ref().is_some_and(|it| it.has_more);
        let freeing = tracked.as_deref().filter(|it| has_more && frees_more(it));
        let count = |kind: &Kind, most| {
            self.objects()
                .filter(|it| it.id.kind.is(kind))
                .take(most)
                .count()
        };
        if let Some(kind) = freeing.map(|it| &it.object.id.kind) {
            // A survey lists every kind, which is too much for each of many that go one by one.
            let earlier = self.numerous.as_ref().filter(|it| count(it, 1) > 0);
            self.numerous = earlier
                .or_else(|| (count(kind, MANY) == MANY).then_some(kind))
                .cloned();
            self.may_have_freed_more = true;
            self.outdated |= self.numerous.is_none();
        }
        let succession = tracked.and_then(|it| it.succession);
        succession
            .into_iter()
            .for_each(|it| self.arrivals.depart(it));
        self.outdated |= self.claims_in_use.remove(uid).is_some();
    }

    /// Our delete was accepted, which is as far along as being seen terminating.
    pub fn deleted(&mut self, uid: &Uid, now: Instant) {
        self.remaining.change(uid, |tracked| {
            if !tracked.object.is_terminating() {
                tracked.since = now;
            }
            (tracked.deleted, tracked.refusal) = (true, None);
            tracked
                .succession
                .into_iter()
                .for_each(|it| self.arrivals.depart(it));
        });
        self.history
            .included
            .entry(uid.clone())
            .and_modify(|it| it.committed = true);
    }

    pub fn finish(&mut self, uid: &Uid) {
        self.remaining.take(uid);
        self.finished.insert(uid.clone());
    }

    pub fn set_refusal(&mut self, uid: &Uid, refusal: Option<ApiError>) {
        self.remaining
            .change(uid, |it| it.refusal = refusal.map(Arc::new));
    }

    /// What a retry needs in order to find the objects that the selection itself will not.
    pub fn unfinished(&self) -> Unfinished {
        if !self.surveyed {
            return self.inherited.clone();
        }
        let mut left = Unfinished {
            confined: true,
            ..Unfinished::default()
        };
        let unselected = (self.iter()).filter(|(_, it)| {
            !matches!(it.role, Role::Selected | Role::ClaimUser) && it.wait_only.is_none()
        });
        for (Tracked { object, .. }, inclusion) in unselected {
            let mut owners = object
                .owners
                .iter()
                .map(|it| &it.uid)
                .filter(|it| self.history.get(it).is_some())
                .peekable();
            if left.owners.len() + left.stuck.len() >= LONGEST_LIST {
                break;
            } else if owners.peek().is_some() {
                left.owners.extend(owners.cloned());
            } else if inclusion.committed {
                left.stuck.insert(object.uid().clone());
            }
            left.scope.include(object.id.namespace.as_deref());
            left.confined &= inclusion.confined;
        }
        // A cluster-scoped owner that still exists must be seen, or it would count as gone.
        left.scope.whole_cluster |= self.history.scope.whole_cluster;
        left
    }
}
