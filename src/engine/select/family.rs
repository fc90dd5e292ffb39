//! The descendants of what `owned_by` or `children_of` names.

use std::collections::BTreeSet;
use std::time::Duration;

use super::lineage::Objects;
use super::{Facts, Listing, Seen, Surveyor, Verdict};
use crate::cluster::Cluster;
use crate::engine::StepError;
use crate::engine::memory::{Family, Reach};
use crate::plan::names::NameSet;
use crate::plan::object::{Object, Uid};
use crate::plan::report::KeptReason;
use crate::plan::selection::Selection;
use crate::plan::step::Step;

pub async fn family(
    cluster: &Cluster,
    ancestors: &Selection,
    facts: &Facts,
) -> Result<Family, StepError> {
    let step = Step::looking_at(vec![ancestors.clone()]);
    let (matcher, served) = Surveyor::new(cluster, &step, facts)
        .matcher(Duration::ZERO)
        .await?;
    let mut listing = Listing::new(cluster, &matcher);
    listing.require(matcher.required.clone()).await?;
    let before = facts
        .memory
        .families
        .get(&ancestors.to_string())
        .cloned()
        .unwrap_or_default();
    let places = before
        .places
        .iter()
        .filter_map(|(kind, group, it)| Some((served.find(kind, group)?, it)));
    listing
        .require(
            places
                .map(|(kind, it)| listing.query(kind, it.as_deref()))
                .collect(),
        )
        .await?;

    // To name a protected object as an owner is to mean its children. To match it by label is not.
    let named_in_full = ancestors.names.as_ref().is_some_and(NameSet::is_exact);
    let is_root = |seen: &Seen| match seen.verdict {
        Verdict::Selected { .. } => true,
        Verdict::Kept(reason) => reason == KeptReason::Protected && named_in_full,
        Verdict::Heir | Verdict::Other => false,
    };
    let mut reach = Reach::default();
    let mut roots = BTreeSet::new();
    for root in listing
        .seen
        .values()
        .filter(|seen| is_root(seen))
        .map(|seen| &seen.object)
    {
        reach.include(root.id.namespace.as_deref());
        roots.insert(root.uid().clone());
    }
    listing.sweep(&served, &reach).await?;
    Ok(next_family(&before, roots, &listing.seen))
}

/// The descendants of `roots`, and the earlier ones that were orphaned and not adopted since.
fn next_family(before: &Family, mut roots: BTreeSet<Uid>, seen: &Objects) -> Family {
    let has_left = |uid: &&Uid| seen.get(uid).is_none_or(|it| it.object.is_terminating());
    let departed: Vec<_> = before.roots.iter().filter(has_left).cloned().collect();
    let was_kin =
        |uid: &Uid| departed.contains(uid) || (before.descendants.contains(uid) && has_left(&uid));
    // A pod may have been replaced since, under an owner that has gone too.
    let is_left_behind = |object: &Object| {
        (before.descendants.contains(object.uid()) || !object.owners.is_empty())
            && object.owners.iter().all(|owner| was_kin(&owner.uid))
    };
    let left_behind = seen
        .values()
        .map(|it| &it.object)
        .filter(|it| !departed.is_empty() && is_left_behind(it));
    let mut descendants: BTreeSet<Uid> = left_behind.map(|object| object.uid().clone()).collect();
    let is_all_that_is_known = roots.is_empty() && !departed.is_empty();
    if is_all_that_is_known {
        roots.extend(
            before
                .descendants
                .iter()
                .filter(|uid| !seen.contains_key(uid))
                .cloned(),
        );
    }
    if is_all_that_is_known || !descendants.is_empty() {
        roots.extend(departed);
    }
    loop {
        let is_kin = |uid: &Uid| roots.contains(uid) || descendants.contains(uid);
        let children: Vec<_> = (seen.iter())
            .filter(|(uid, it)| {
                !descendants.contains(uid)
                    && it.object.owners.iter().any(|owner| is_kin(&owner.uid))
            })
            .map(|(uid, _)| uid.clone())
            .collect();
        if children.is_empty() {
            break;
        }
        descendants.extend(children);
    }
    let ids = descendants
        .iter()
        .filter_map(|uid| seen.get(uid))
        .map(|it| &it.object.id);
    let mut places: BTreeSet<_> = ids
        .map(|id| {
            (
                id.kind.kind.clone(),
                id.kind.group.clone(),
                id.namespace.as_deref().map(String::from),
            )
        })
        .collect();
    if is_all_that_is_known {
        places.extend(before.places.iter().cloned());
    }
    Family {
        roots,
        descendants,
        places,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::select::testing::{Sample, objects, uid};

    #[test]
    fn a_family_keeps_its_orphans_and_loses_what_was_adopted_or_deselected() {
        let intact = objects([
            Sample::new("set"),
            Sample::new("a").owned_by(&["set"]),
            Sample::new("b").owned_by(&["set"]),
            Sample::new("leaf").owned_by(&["a"]),
        ]);
        let first = next_family(&Family::default(), [uid("set")].into(), &intact);
        assert_eq!(first.descendants, [uid("a"), uid("b"), uid("leaf")].into());

        let orphaned = objects([
            Sample::new("a"),
            Sample::new("leaf").owned_by(&["a"]),
            Sample::new("adopter"),
            Sample::new("b").owned_by(&["adopter"]),
        ]);
        let second = next_family(&first, BTreeSet::new(), &orphaned);
        assert_eq!(second.descendants, [uid("a"), uid("leaf")].into());
        assert_eq!(next_family(&second, BTreeSet::new(), &orphaned), second);

        assert_eq!(
            next_family(&first, BTreeSet::new(), &intact),
            Family::default()
        );
    }

    #[test]
    fn a_family_takes_a_pod_that_replaced_a_remembered_one() {
        let before = objects([
            Sample::new("top"),
            Sample::new("set").owned_by(&["top"]),
            Sample::new("old").owned_by(&["set"]),
        ]);
        let first = next_family(&Family::default(), [uid("top")].into(), &before);
        let empty = next_family(&first, BTreeSet::new(), &objects([]));
        assert_eq!(
            empty.places, first.places,
            "nothing does not overwrite what is known"
        );
        for earlier in [first, empty] {
            let after = objects([Sample::new("new").owned_by(&["set"]).terminating()]);
            assert_eq!(
                next_family(&earlier, BTreeSet::new(), &after).descendants,
                [uid("new")].into()
            );
        }
    }
}
