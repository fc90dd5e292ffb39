//! Reads what must be known before the first step changes anything.

use std::collections::BTreeSet;
use std::time::Duration;

use super::context::persist;
use super::memory::{Family, Reach};
use super::select::{Facts, Listing, Objects, Referent, Referents, Seen, Surveyor, Verdict};
use super::{Memory, StepError};
use crate::cluster::Cluster;
use crate::helm::inventory::Inventory;
use crate::helm::storage::{self, StorageError};
use crate::plan::names::Glob;
use crate::plan::object::Uid;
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
                Ok(referents) => drop(facts.referents.insert(key, referents)),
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
    let named_in_full = ancestors
        .names
        .as_ref()
        .is_some_and(|it| it.iter().all(|name| Glob::exact(name).is_some()));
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
    let mut descendants: BTreeSet<Uid> = (before.descendants.iter())
        .filter(|_| !departed.is_empty())
        .filter(|uid| {
            seen.get(uid)
                .is_some_and(|it| it.object.owners.iter().all(|owner| was_kin(&owner.uid)))
        })
        .cloned()
        .collect();
    if !descendants.is_empty() {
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
    let places = ids
        .map(|id| {
            (
                id.kind.kind.clone(),
                id.kind.group.clone(),
                id.namespace.as_deref().map(String::from),
            )
        })
        .collect();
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
}
