//! Reads what must be known before the first step changes anything.

use std::collections::BTreeSet;
use std::time::Duration;

use super::context::persist;
use super::memory::{Family, LONGEST_LIST, Reach};
use super::select::{Facts, Listing, Objects, Referent, Referents, Seen, Surveyor, Verdict};
use super::{Memory, StepError};
use crate::cluster::Cluster;
use crate::helm::inventory::Inventory;
use crate::helm::storage::{self, StorageError};
use crate::plan::names::NameSet;
use crate::plan::object::{Object, Uid};
use crate::plan::policy::Policy;
use crate::plan::report::KeptReason;
use crate::plan::selection::Selection;
use crate::plan::step::{Action, Plan, Step};

/// Brings the memory up to date. What cannot be read stays as it was.
pub async fn remember(cluster: &Cluster, plan: &Plan, memory: &Memory) -> Memory {
    prepare(cluster, plan, memory.clone(), Duration::ZERO)
        .await
        .memory
}

pub(super) async fn prepare(
    cluster: &Cluster,
    plan: &Plan,
    memory: Memory,
    patience: Duration,
) -> Facts {
    let mut facts = Facts {
        memory,
        ..Facts::default()
    };
    facts.memory.keep_only(plan);
    for release in plan.releases() {
        let read = || async {
            storage::latest(cluster, release)
                .await
                .map_err(|error| match error {
                    StorageError::Unreadable { release, cause } => StepError::Unlisted {
                        what: format!("the Helm records of {release}"),
                        kind: None,
                        cause,
                    },
                    unusable => StepError::Unknown(unusable.to_string()),
                })
        };
        match persist(patience, read).await {
            Ok(None) => {}
            Ok(Some(record)) => {
                let inventory = Inventory::of(&record);
                if !inventory.is_empty() {
                    facts
                        .memory
                        .inventories
                        .insert(release.to_string(), inventory);
                }
                facts.releases.insert(release.clone(), record);
            }
            Err(error) => drop(facts.unknown.insert(release.to_string(), error)),
        }
    }
    let mut resolved = BTreeSet::new();
    for selection in plan.selections().flat_map(Selection::with_prerequisites) {
        if let Some(ancestors) = &selection.ancestors
            && let key = ancestors.to_string()
            && resolved.insert(key.clone())
        {
            match persist(patience, || family(cluster, ancestors, &facts)).await {
                Ok(family) => drop(facts.memory.families.insert(key, family)),
                Err(error) => drop(facts.unknown.insert(key, error)),
            }
        }
        if let Some(reference) = &selection.reference
            && let key = Referents::key(reference)
            && resolved.insert(key.clone())
        {
            match persist(patience, || referents(cluster, &reference.target, &facts)).await {
                Ok(referents) => {
                    let target = reference.target.to_string();
                    facts
                        .memory
                        .referents
                        .extend(referents.ever_selected.clone().map(|it| (target, it)));
                    facts.referents.insert(key, referents);
                }
                Err(error) => drop(facts.unknown.insert(key, error)),
            }
        }
    }
    facts
}

fn look_at(selection: &Selection) -> Step {
    Step::new(Action::Wait, vec![selection.clone()], Policy::default())
}

async fn referents(
    cluster: &Cluster,
    target: &Selection,
    facts: &Facts,
) -> Result<Referents, StepError> {
    let step = look_at(target);
    let (matcher, _) = Surveyor::new(cluster, &step, facts)
        .matcher(Duration::MAX)
        .await?;
    let mut listing = Listing::new(cluster, &matcher);
    listing.require(matcher.required.clone()).await?;
    let mut referents = Referents {
        namespaced: matcher.required.iter().any(|query| query.kind.namespaced),
        ..Referents::default()
    };
    for Seen {
        object, verdict, ..
    } in listing.seen.into_values().map(|seen| *seen)
    {
        let selected = matches!(
            verdict,
            Verdict::Selected { .. } | Verdict::Kept(KeptReason::KeepFilter)
        );
        let key = (
            object.id.namespace.as_deref().map(String::from),
            object.id.name.to_string(),
        );
        referents.existing.entry(key).or_default().push(Referent {
            kind: object.id.kind.kind.clone(),
            selected,
        });
    }
    if target.labels.is_some() || target.fields.is_some() {
        let selected = referents
            .existing
            .iter()
            .filter(|(_, found)| found.iter().any(|it| it.selected))
            .map(|(key, _)| key);
        let earlier = facts
            .memory
            .referents
            .get(&target.to_string())
            .into_iter()
            .flatten();
        let gone = earlier.filter(|key| !referents.existing.contains_key(key));
        referents.ever_selected = Some(selected.chain(gone.take(LONGEST_LIST)).cloned().collect());
    }
    Ok(referents)
}

async fn family(
    cluster: &Cluster,
    ancestors: &Selection,
    facts: &Facts,
) -> Result<Family, StepError> {
    let step = look_at(ancestors);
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
