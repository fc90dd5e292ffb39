//! Which finalizers may be forced once a step has stalled.

use super::{Tracked, Tracker};
use crate::plan::catalog::{Permission, permission};
use crate::plan::object::{Object, Uid};
use crate::plan::policy::Policy;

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

/// Those of the permitted finalizers whose controllers are dead.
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
    use crate::decide::testing::{Sample, tracking};
    use crate::plan::names::Glob;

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
