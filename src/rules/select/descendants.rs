//! The descendants of what `owned_by` or `children_of` names.

use std::collections::{BTreeSet, HashMap};

use super::{Graph, Matcher, Observed, Snapshot, Verdict};
use crate::api::{KindError, NameSet};
use crate::config::Selection;
use crate::model::{Object, Uid};
use crate::observe::{Link, Listing, Presence, Scope};
use crate::report::KeptReason;
use crate::rules::facts::UnreadOwners;
use crate::rules::memory::Descendants;
use crate::rules::undecided::{require, require_sweep};
use crate::rules::{StepError, Undecided, workload_kinds};

/// Fails if a step would select an object, or not, by an owner that could not be read.
pub fn refuse_unread_owners(matcher: &Matcher<'_>, snapshot: &Snapshot) -> Result<(), StepError> {
    let undecided = snapshot
        .iter()
        .filter(|it| it.mark.verdict == Verdict::OwnerUnread);
    let Some(first) = undecided
        .map(|it| &it.object)
        .min_by_key(|it| it.id.sort_key())
    else {
        return Ok(());
    };
    let mut unread = matcher
        .clauses
        .iter()
        .filter_map(|clause| clause.unread_owners);
    let cause = unread.find_map(|it| it.cause(first.owners.iter()));
    Err(StepError::OwnersUnread {
        object: first.id.clone(),
        cause: cause.map(ToString::to_string).unwrap_or_default(),
    })
}

/// `matcher` looks at `ancestors`, and `before` is what was found the last time.
pub fn descendants(
    ancestors: &Selection,
    matcher: &Matcher<'_>,
    snapshot: &Snapshot,
    before: &Descendants,
) -> Result<(Descendants, UnreadOwners), Undecided> {
    let coverage = &snapshot.coverage;
    let known = (before.places.iter()).filter_map(|(kind, group, it)| {
        Some((coverage.served.find(kind, group)?.clone(), it.clone()))
    });
    require(
        coverage,
        &matcher
            .required
            .iter()
            .cloned()
            .chain(known)
            .collect::<Vec<_>>(),
    )?;
    refuse_unread_owners(matcher, snapshot)?;

    // To name a protected object as an owner is to mean its children. To match it by label is not.
    let named_in_full = ancestors.names.as_ref().is_some_and(NameSet::is_exact);
    let is_root = |it: &&Observed| match it.mark.verdict {
        Verdict::Selected { .. } => true,
        verdict => verdict == Verdict::Kept(KeptReason::Protected) && named_in_full,
    };
    let roots: Vec<_> = snapshot
        .iter()
        .filter(is_root)
        .map(|it| &it.object)
        .collect();
    let (mut scope, mut on_the_way) = (Scope::default(), Vec::new());
    for root in &roots {
        let namespace = root.id.namespace.as_deref();
        scope.include(namespace);
        let made = workload_kinds::made_by(&root.id.kind).unwrap_or_default();
        on_the_way.extend(
            made.iter()
                .map(|it| (it.kind().clone(), namespace.map(String::from))),
        );
    }
    require_sweep(coverage, &scope)?;
    require(coverage, &on_the_way)?;
    let unread = unread_owners(&roots, snapshot);
    Ok((
        next(
            before,
            roots.iter().map(|it| it.uid().clone()).collect(),
            snapshot,
        ),
        unread,
    ))
}

fn unread_owners(roots: &[&Object], snapshot: &Snapshot) -> UnreadOwners {
    let mut unread = UnreadOwners::default();
    let mut seeds = Vec::new();
    let mut judged = HashMap::new();
    for object in snapshot.iter().map(|it| &it.object) {
        for owner in snapshot.owners(object) {
            // A Deployment's pods are its ReplicaSets', so an unread Job is no link to them.
            let may_be_above = |root: &&Object| {
                let kind = &root.id.kind;
                (root.id.namespace.is_none() || root.id.namespace == object.id.namespace)
                    && (workload_kinds::made_by(kind).is_none()
                        || workload_kinds::may_own(kind, &owner.kind, owner.group()))
            };
            let cause = match (
                snapshot.presence(owner, object),
                snapshot.listing_of(owner, object),
            ) {
                (Presence::Unknown, Listing::Failed(failure)) => failure.clone().into(),
                (Presence::Unknown, _)
                    if snapshot
                        .coverage
                        .served
                        .unavailable
                        .iter()
                        .any(|it| it == owner.group()) =>
                {
                    let (spelling, group) = (owner.kind.to_string(), owner.group().into());
                    KindError::Unavailable { spelling, group }.into()
                }
                _ => continue,
            };
            let place = (&object.id.namespace, &owner.kind, owner.group());
            if !unread.uids.contains_key(&owner.uid)
                && *judged
                    .entry(place)
                    .or_insert_with(|| roots.iter().any(may_be_above))
            {
                unread.uids.insert(owner.uid.clone(), unread.causes.len());
                unread.causes.push(cause);
                seeds.push(&owner.uid);
            }
        }
    }
    for edge in Graph::new(snapshot)
        .walk(seeds, |edge, _| edge.link == Link::OwnerReference)
        .first_edges
    {
        let cause = unread.uids.get(edge.parent).copied();
        unread
            .uids
            .extend(cause.map(|it| (edge.child.uid().clone(), it)));
    }
    unread
}

/// The descendants of `roots`, and the earlier ones that were orphaned and not adopted since.
fn next(before: &Descendants, mut roots: BTreeSet<Uid>, snapshot: &Snapshot) -> Descendants {
    let has_left = |uid: &Uid| snapshot.object(uid).is_none_or(Object::is_terminating);
    let departed: BTreeSet<_> = before
        .roots
        .iter()
        .filter(|it| has_left(it))
        .cloned()
        .collect();
    let was_among =
        |uid: &Uid| departed.contains(uid) || (before.descendants.contains(uid) && has_left(uid));
    // A pod may have been replaced since, under an owner that has gone too.
    let is_left_behind = |object: &&Object| {
        !departed.is_empty()
            && (before.descendants.contains(object.uid()) || !object.owners.is_empty())
            && object.owners.iter().all(|owner| was_among(&owner.uid))
    };
    let left_behind = snapshot.iter().map(|it| &it.object).filter(is_left_behind);
    let mut descendants: BTreeSet<Uid> = left_behind.map(|object| object.uid().clone()).collect();
    let is_all_that_is_known = roots.is_empty() && !departed.is_empty();
    if is_all_that_is_known {
        roots.extend(
            before
                .descendants
                .iter()
                .filter(|uid| snapshot.get(uid).is_none())
                .cloned(),
        );
    }
    if is_all_that_is_known || !descendants.is_empty() {
        roots.extend(departed);
    }
    let walk = Graph::new(snapshot).walk(roots.iter().chain(&descendants), |edge, _| {
        edge.link == Link::OwnerReference
    });
    let children: Vec<_> = walk
        .edges
        .iter()
        .map(|edge| edge.child.uid().clone())
        .collect();
    descendants.extend(children);
    let place = |object: &Object| {
        let id = &object.id;
        (
            id.kind.kind.clone(),
            id.kind.group.clone(),
            id.namespace.as_deref().map(String::from),
        )
    };
    let mut places: BTreeSet<_> = descendants
        .iter()
        .filter_map(|uid| snapshot.object(uid))
        .map(place)
        .collect();
    if is_all_that_is_known {
        places.extend(before.places.iter().cloned());
    }
    Descendants {
        roots,
        descendants,
        places,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::{Sample, snapshot, uid};

    #[test]
    fn orphans_stay_and_what_was_adopted_or_deselected_leaves() {
        let intact = snapshot([
            Sample::new("set"),
            Sample::new("a").owned_by(&["set"]),
            Sample::new("b").owned_by(&["set"]),
            Sample::new("leaf").owned_by(&["a"]),
        ]);
        let first = next(&Descendants::default(), [uid("set")].into(), &intact);
        assert_eq!(first.descendants, [uid("a"), uid("b"), uid("leaf")].into());

        let orphaned = snapshot([
            Sample::new("a"),
            Sample::new("leaf").owned_by(&["a"]),
            Sample::new("adopter"),
            Sample::new("b").owned_by(&["adopter"]),
        ]);
        let second = next(&first, BTreeSet::new(), &orphaned);
        assert_eq!(second.descendants, [uid("a"), uid("leaf")].into());
        assert_eq!(next(&second, BTreeSet::new(), &orphaned), second);

        assert_eq!(
            next(&first, BTreeSet::new(), &intact),
            Descendants::default()
        );
    }

    #[test]
    fn a_pod_that_replaced_a_remembered_one_counts() {
        let before = snapshot([
            Sample::new("top"),
            Sample::new("set").owned_by(&["top"]),
            Sample::new("old").owned_by(&["set"]),
        ]);
        let first = next(&Descendants::default(), [uid("top")].into(), &before);
        let empty = next(&first, BTreeSet::new(), &snapshot([]));
        assert_eq!(
            empty.places, first.places,
            "nothing does not overwrite what is known"
        );
        for earlier in [first, empty] {
            let after = snapshot([Sample::new("new").owned_by(&["set"]).terminating()]);
            assert_eq!(
                next(&earlier, BTreeSet::new(), &after).descendants,
                [uid("new")].into()
            );
        }
    }
}
