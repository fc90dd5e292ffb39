//! Which finalizers may be forced once a step has stalled. Pure.

use std::collections::HashSet;

use super::{Member, Tracker};
use crate::plan::catalog::{Permission, permission};
use crate::plan::object::Uid;
use crate::plan::policy::Policy;

/// The finalizers of one member that the policy lets go.
pub fn permitted(tracker: &Tracker, uid: &Uid, policy: &Policy) -> Vec<Box<str>> {
    let Some((Member { object, .. }, placement)) = tracker.get(uid) else {
        return Vec::new();
    };
    if !object.is_terminating() || object.protected || !placement.forceable {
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

/// The members to force next. A parent waits for its stuck descendants: with them gone it may
/// finish by itself, and forcing it first would orphan them or take a protected one along.
pub fn candidates<'a>(tracker: &'a Tracker, policy: &Policy) -> Vec<&'a Member> {
    let held_up: HashSet<&Uid> = (tracker.iter())
        .filter(|(member, _)| member.object.is_terminating() || member.object.protected)
        .flat_map(|(member, _)| tracker.living_ancestors(member.object.uid()))
        .map(|ancestor| ancestor.object.uid())
        .collect();
    let is_next = |uid: &Uid| !held_up.contains(uid) && !permitted(tracker, uid, policy).is_empty();
    tracker
        .iter()
        .map(|(member, _)| member)
        .filter(|member| is_next(member.object.uid()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::select::testing::{Sample, survey};
    use crate::plan::names::Glob;

    #[test]
    fn only_terminating_unprotected_leaves_are_forced() {
        let stuck = |name| {
            Sample::new(name)
                .terminating()
                .finalizers(&["example.com/x"])
        };
        let mut tracker = Tracker::default();
        let survey = survey(
            &tracker.lineage,
            [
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
            ],
        );
        tracker.absorb(survey, tokio::time::Instant::now());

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
