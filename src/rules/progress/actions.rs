//! The writes that a step owes, each decided at the last moment from the latest that is known.

use std::collections::HashMap;

use tokio::time::Instant;

use super::{Purpose, StallClock, Task, Tracked, Tracker};
use crate::catalog::is_structural;
use crate::config::{Action, Permission, Policy, Step, permission};
use crate::model::{Object, Uid};
use crate::rules::gate::Write;
use crate::rules::select::Inclusion;

/// The step's own deletes or patches, for the current wave.
pub fn actions(tracker: &Tracker, step: &Step) -> Vec<Task> {
    let has_waves = step.deletion().is_some_and(|it| it.order_by.is_some());
    let pending = tracker.iter().filter(|(tracked, inclusion)| {
        (!(has_waves || inclusion.wave == Inclusion::LAST_WAVE)
            || Some(inclusion.wave) == tracker.wave())
            && action(tracker, step, tracked.object.uid()).is_some()
    });
    let mut depths = HashMap::new();
    let task = |(tracked, _): (&'_ Tracked, _)| {
        let object = &tracked.object;
        let rank = depth(tracker, object.uid(), &mut depths) + u32::from(!object.owners.is_empty());
        Task::new(object.uid().clone(), Purpose::Act, rank)
    };
    pending.map(task).collect()
}

/// Remembers the depth of each ancestor, so that a long chain is climbed once.
fn depth(tracker: &Tracker, uid: &Uid, known: &mut HashMap<Uid, u32>) -> u32 {
    let ancestors = || tracker.ancestors(uid).map(|it| it.object.uid());
    let unknown: Vec<_> = ancestors()
        .take_while(|it| !known.contains_key(it))
        .collect();
    let mut depth = ancestors()
        .nth(unknown.len())
        .and_then(|it| known.get(it))
        .map_or(0, |it| it + 1);
    for ancestor in unknown.into_iter().rev() {
        known.insert(ancestor.clone(), depth);
        depth += 1;
    }
    depth
}

pub fn write_for(
    tracker: &Tracker,
    step: &Step,
    clock: &StallClock,
    task: &Task,
    now: Instant,
) -> Option<Write> {
    match task.purpose {
        Purpose::Act => action(tracker, step, &task.uid),
        // Its controller has moved it on since the stall, so it gets its time again.
        Purpose::Force if clock.ripe_at(tracker.get(&task.uid)?.0.since) > now => None,
        Purpose::Force | Purpose::Abandon => {
            let remove = match task.purpose {
                Purpose::Abandon => unserved(tracker, &task.uid, &step.policy),
                _ => permitted(tracker, &task.uid, &step.policy),
            };
            (!remove.is_empty()).then_some(Write::Patch {
                merge: None,
                add: Vec::new(),
                remove,
            })
        }
    }
}

fn action(tracker: &Tracker, step: &Step, uid: &Uid) -> Option<Write> {
    let (tracked, inclusion) = tracker
        .get(uid)
        .filter(|(tracked, it)| it.is_root() && !tracked.object.protected)?;
    let object = &tracked.object;
    match &step.action {
        // A second delete would rewrite the finalizers that the first one's propagation set.
        // https://github.com/kubernetes/apiserver/blob/master/pkg/registry/generic/registry/store.go
        Action::Delete(deletion)
            if !tracked.deleted
                && !object.is_terminating()
                && !waits_for_its_maker(tracker, tracked) =>
        {
            Some(
                inclusion
                    .detachment
                    .map_or(Write::Delete(deletion.propagation), Write::Detach),
            )
        }
        Action::Patch(edit) => {
            let add = edit
                .add_finalizers
                .iter()
                .filter(|it| !object.has_finalizer(it) && !object.is_terminating());
            let remove = || {
                edit.remove_finalizers
                    .iter()
                    .filter(|it| object.has_finalizer(it))
            };
            let claim_in_use = tracker.claims_in_use.contains_key(uid);
            (!remove().any(|it| is_structural(it, claim_in_use))).then(|| Write::Patch {
                merge: edit.merge.as_ref().map(|merge| merge.0.clone()),
                add: add.map(|it| it.as_str().into()).collect(),
                remove: remove().map(|it| it.as_str().into()).collect(),
            })
        }
        _ => None,
    }
}

/// Deleting it again would only have it made again, until the owner that is being deleted has gone.
fn waits_for_its_maker(tracker: &Tracker, tracked: &Tracked) -> bool {
    let is_root = |ancestor: &Tracked| {
        tracker
            .get(ancestor.object.uid())
            .is_some_and(|(_, it)| it.is_root())
    };
    tracked.returned && tracker.ancestors(tracked.object.uid()).any(is_root)
}

/// The finalizers of one object that the policy and the gate let go.
pub fn permitted(tracker: &Tracker, uid: &Uid, policy: &Policy) -> Vec<Box<str>> {
    let Some((Tracked { object, .. }, _)) = tracker.get(uid) else {
        return Vec::new();
    };
    if !object.is_terminating() || tracker.gate.refusal_to_remove(object).is_some() {
        return Vec::new();
    }
    let claim_in_use = tracker.claims_in_use.contains_key(uid);
    let granted =
        |finalizer: &str| permission(finalizer, policy, claim_in_use) == Permission::Granted;
    object
        .finalizers
        .iter()
        .filter(|it| granted(it))
        .cloned()
        .collect()
}

/// The objects to force next. A parent waits for its stuck descendants: with them gone it may
/// finish by itself.
pub fn candidates<'a>(tracker: &'a Tracker, policy: &Policy) -> Vec<&'a Tracked> {
    let held_up = tracker.held_up_by(Object::is_terminating);
    let is_next = |uid: &Uid| !held_up.contains(uid) && !permitted(tracker, uid, policy).is_empty();
    tracker
        .iter()
        .map(|(tracked, _)| tracked)
        .filter(|it| is_next(it.object.uid()))
        .collect()
}

/// An object's finalizers that may be forced and whose controllers are dead.
pub fn unserved(tracker: &Tracker, uid: &Uid, policy: &Policy) -> Vec<Box<str>> {
    let mut finalizers = permitted(tracker, uid, policy);
    finalizers.retain(|it| {
        tracker
            .unserved
            .get(uid)
            .is_some_and(|dead| dead.contains(it))
    });
    finalizers
}

pub fn forces_for_the_dead<'a>(
    tracker: &'a Tracker,
    policy: &'a Policy,
) -> impl Iterator<Item = Uid> + 'a {
    let uids = candidates(tracker, policy)
        .into_iter()
        .map(|it| it.object.uid().clone());
    uids.filter(|it| !unserved(tracker, it, policy).is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::api::Glob;
    use crate::rules::testing::{Sample, tracking};

    #[test]
    fn only_terminating_unprotected_leaves_are_forced() {
        let stuck = |name| {
            Sample::new(name)
                .terminating()
                .finalizers(&["example.com/x"])
        };
        let tracker = tracking([
            Sample::new("live")
                .selected()
                .finalizers(&["example.com/x"]),
            stuck("parent").selected(),
            Sample::new("between").owned_by(&["parent"]),
            stuck("grandchild").owned_by(&["between"]),
            stuck("guardian").selected(),
            Sample::new("precious").owned_by(&["guardian"]).protected(),
            stuck("protected").owned_by(&["live"]).protected(),
            stuck("has-idle-child").selected(),
            Sample::new("idle").owned_by(&["has-idle-child"]),
            stuck("stranger"),
        ]);
        let everything = Policy {
            force_finalizers: vec![Glob::new("*")],
            ..Policy::default()
        };
        let mut names: Vec<_> = candidates(&tracker, &everything)
            .iter()
            .map(|it| &*it.object.id.name)
            .collect();
        names.sort();
        assert_eq!(names, ["grandchild", "has-idle-child"]);
        assert!(candidates(&tracker, &Policy::default()).is_empty());
    }
}
