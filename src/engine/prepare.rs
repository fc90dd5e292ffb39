//! Reads what must be known before the first step changes anything.

use std::collections::BTreeSet;
use std::time::Duration;

use super::context::persist;
use super::memory::LONGEST_LIST;
use super::select::{Facts, Listing, Referent, Referents, Seen, Surveyor, Verdict, family};
use super::{Memory, StepError};
use crate::cluster::Cluster;
use crate::helm::inventory::Inventory;
use crate::helm::storage::{self, StorageError};
use crate::plan::report::KeptReason;
use crate::plan::selection::Selection;
use crate::plan::step::{Plan, Step};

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

async fn referents(
    cluster: &Cluster,
    target: &Selection,
    facts: &Facts,
) -> Result<Referents, StepError> {
    let step = Step::looking_at(vec![target.clone()]);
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
