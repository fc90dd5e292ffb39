//! Objects that change faster than a round trip, so that no write with a resource version can
//! arrive in time, and what may stand in for that version.
//!
//! After three conflicts that changed nothing of an object's standing, a write follows a fresh
//! read at once, without the version. A patch then tests the UID, finalizers, owners, labels and
//! annotations on the server. A delete can test only the UID, so it misses a protection that is
//! added in the round trip after that read. Repairs, and patches of a Secret, always name the version.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::api::Builtin;
use crate::catalog::{self, Detachment};
use crate::cluster::{Precondition, Rereads, json_patch};
use crate::model::{Fetched, Object, Owner, Uid};
use crate::rules::gate::{Permit, Write};
use crate::rules::select::{Observed, Verdict};

/// Fewer in a row are bad luck.
const CONFLICTS: u8 = 3;
/// A controller may put back what keeps a GitOps object from cascading, and is given time to.
const MANAGER_STEADY_FOR: Duration = Duration::from_secs(10);

/// All of an object that decides whether a step writes to it, and what.
#[derive(PartialEq)]
struct Standing {
    verdict: Verdict,
    protected: bool,
    is_terminating: bool,
    finalizers: Box<[Box<str>]>,
    owners: Box<[Owner]>,
    manager_digest: Option<u64>,
}

impl Standing {
    fn of(Observed { object, mark, .. }: &Observed) -> Self {
        Self {
            verdict: mark.verdict,
            protected: object.protected,
            is_terminating: object.is_terminating(),
            finalizers: object.finalizers.clone(),
            owners: object.owners.clone(),
            manager_digest: mark.manager_digest,
        }
    }
}

struct Contested {
    standing: Standing,
    since: Instant,
    /// How often the object's standing has changed. Detaching it changes that once.
    changes: u8,
    newest_version: Option<u128>,
    conflicts: u8,
    last_read: Option<Fetched>,
    /// Good for the next write only.
    rereads: Option<Box<Rereads>>,
}

/// The objects to which a write has met a conflict.
#[derive(Default)]
pub struct Churn(HashMap<Uid, Contested>);

impl Churn {
    /// Takes in a version from a watch or a read. A change that matters starts the count again.
    pub fn observe(&mut self, observed: &Observed, now: Instant) {
        let Some(it) = self.0.get_mut(observed.object.uid()) else {
            return;
        };
        let version = observed.object.resource_version.parse().ok();
        if version.is_some() && version < it.newest_version {
            return;
        }
        it.newest_version = version;
        let standing = Standing::of(observed);
        if standing != it.standing {
            (it.standing, it.since) = (standing, now);
            it.changes = it.changes.saturating_add(1);
            (it.conflicts, it.last_read, it.rereads) = (0, None, None);
        }
    }

    /// Takes in the read that followed a conflict. True if the next write should follow it at once.
    pub fn conflict(&mut self, observed: &Observed, read: Fetched, read_at: Instant) -> bool {
        let standing = Standing::of(observed);
        let it = (self.0.entry(observed.object.uid().clone())).or_insert_with(|| Contested {
            standing: Standing::of(observed),
            since: read_at,
            changes: 0,
            newest_version: observed.object.resource_version.parse().ok(),
            conflicts: 0,
            last_read: None,
            rereads: None,
        });
        let version = &read.metadata.resource_version;
        let has_moved =
            (it.last_read.as_ref()).is_none_or(|it| it.metadata.resource_version != *version);
        // A watch may have shown a later version already.
        if standing != it.standing || !has_moved {
            return false;
        }
        it.conflicts += 1;
        match it.last_read.take().filter(|_| it.conflicts >= CONFLICTS) {
            Some(earlier) => {
                it.conflicts = 0;
                it.rereads = Some(Box::new(Rereads {
                    earlier,
                    latest: read,
                    read_at,
                }));
                true
            }
            None => {
                it.last_read = Some(read);
                false
            }
        }
    }

    pub fn forget(&mut self, uid: &Uid) {
        self.0.remove(uid);
    }

    pub fn precondition(&mut self, permit: &Permit) -> Precondition {
        let object = permit.object();
        let contested = self.0.get_mut(object.uid());
        let Some((rereads, it)) = contested.and_then(|it| Some((it.rereads.take()?, it))) else {
            return Precondition::ResourceVersion;
        };
        // A survey may have come between, and a patch is worked out from the permit's.
        if object.finalizers != it.standing.finalizers {
            return Precondition::ResourceVersion;
        }
        let steady_for = rereads.read_at.saturating_duration_since(it.since);
        let may_delete = catalog::manager(&object.id.kind).is_none()
            || (it.changes <= 1 && steady_for >= MANAGER_STEADY_FOR);
        let is_whole = !rereads.latest.body.is_null();
        let (deletes, merges) = match permit.write() {
            Write::Delete(_) => (true, false),
            Write::Patch { merge, .. } => (false, merge.is_some()),
            Write::Detach(detachment) => (
                is_detached(object, &rereads.latest, detachment),
                detachment.patch.is_some(),
            ),
            Write::DeleteAtOnce | Write::FinalizeNamespace(_) => {
                return Precondition::ResourceVersion;
            }
        };
        match deletes {
            _ if merges && !is_whole => Precondition::ResourceVersion,
            true if may_delete => Precondition::Uid(rereads.read_at),
            // The tests would copy its data into the audit log.
            false if !object.is(Builtin::Secret) => Precondition::Unchanged(rereads),
            _ => Precondition::ResourceVersion,
        }
    }
}

fn is_detached(object: &Object, latest: &Fetched, detachment: &Detachment) -> bool {
    let changes_nothing = |patch| json_patch::edits(&latest.body, patch).is_empty();
    catalog::detached_finalizers(detachment, &object.finalizers).is_empty()
        && detachment.patch.as_ref().is_none_or(changes_nothing)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::gate::Gate;
    use crate::rules::testing::Sample;

    struct Scene {
        churn: Churn,
        version: u32,
        now: Instant,
    }

    impl Scene {
        fn new() -> Self {
            Self {
                churn: Churn::default(),
                version: 0,
                now: Instant::now(),
            }
        }

        /// A conflict and a read each second. Gives the first after which a delete needs only the UID.
        fn conflicts(&mut self, count: usize, sample: impl Fn(u32) -> Sample) -> Option<usize> {
            (1..=count).find(|_| {
                (self.version, self.now) = (self.version + 1, self.now + Duration::from_secs(1));
                let mut read = sample(self.version).0;
                read.metadata.resource_version = self.version.to_string();
                let observed = Sample(read.clone()).observed();
                self.churn.observe(&observed, self.now);
                self.churn.conflict(&observed, read, self.now);
                let permit = Gate::permit_deleting_own(&observed.object);
                permit.is_ok_and(|it| matches!(self.churn.precondition(&it), Precondition::Uid(_)))
            })
        }
    }

    #[test]
    fn only_three_conflicts_in_a_row_that_change_nothing_that_matters_relax_a_delete() {
        let plain = || Sample::new("a").selected();
        assert_eq!(Scene::new().conflicts(9, |_| plain()), Some(3));
        let changes: [fn(Sample) -> Sample; 5] = [
            Sample::protected,
            Sample::kept,
            |it| it.finalizers(&["example.com/x"]),
            |it| it.owned_by(&["b"]),
            |_| Sample::new("a"),
        ];
        for change in changes {
            let flapping = |version| match version % 3 {
                0 => change(plain()),
                _ => plain(),
            };
            assert_eq!(Scene::new().conflicts(30, flapping), None);
        }
    }

    #[test]
    fn conflicts_with_an_object_that_has_not_changed_do_not_count() {
        let mut scene = Scene::new();
        for _ in 0..9 {
            scene.version = 0;
            assert_eq!(scene.conflicts(1, |_| Sample::new("a").selected()), None);
        }
    }

    #[test]
    fn a_gitops_object_must_be_steady_for_longer_and_never_have_had_a_change_undone() {
        let held = |_| Sample::kustomization("a").selected();
        let bare = |it| held(it).finalizers(&[]);
        let mut scene = Scene::new();
        assert_eq!(scene.conflicts(3, held), None);
        assert_eq!(scene.conflicts(30, bare), Some(12));
        assert_eq!(scene.conflicts(1, held), None);
        assert_eq!(scene.conflicts(30, bare), None);
    }
}
