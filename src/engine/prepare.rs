//! Reads what must be known before the first step changes anything.

use std::time::Duration;

use super::context::persist;
use super::survey::Surveyor;
use crate::api::NamespacedName;
use crate::cluster::Cluster;
use crate::config::{Key, Plan, Selection};
use crate::helm::record::Installed;
use crate::helm::storage::{self, StorageError};
use crate::rules::select::{self, Matcher, Snapshot};
use crate::rules::{Facts, Memory, PreparedStep, StepError, Undecided};
use crate::upgrade;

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
    let mut memory = upgrade::memory(memory, plan);
    memory.keep_only(plan);
    let mut facts = Facts::new(memory);
    for release in plan.releases() {
        facts.note_record(
            release,
            persist(patience, || record(cluster, release)).await,
        );
    }
    for selection in plan.selections().flat_map(Selection::with_prerequisites) {
        if let Some(ancestors) = selection.ancestors.as_deref()
            && let key = Key::of_selection(ancestors)
            && !facts.unread_owners.contains_key(&key)
        {
            let before = facts
                .memory
                .descendants
                .get(&key)
                .cloned()
                .unwrap_or_default();
            let rule = |matcher: &Matcher<'_>, snapshot: &Snapshot| {
                select::descendants(ancestors, matcher, snapshot, &before)
            };
            let found = persist(patience, || {
                look_at(cluster, ancestors, &facts, Duration::ZERO, &rule)
            })
            .await;
            let unread = found.map(|(descendants, unread)| {
                facts.memory.descendants.insert(key.clone(), descendants);
                unread
            });
            facts.unread_owners.insert(key, unread);
        }
        if let Some(target) = selection.reference.as_ref().map(|it| &*it.target)
            && let key = Key::of_selection(target)
            && !facts.referents.contains_key(&key)
        {
            let earlier = facts.memory.selected.get(&key);
            let rule = |matcher: &Matcher<'_>, snapshot: &Snapshot| {
                select::referents(target, matcher, snapshot, earlier)
            };
            let found = persist(patience, || {
                look_at(cluster, target, &facts, Duration::MAX, &rule)
            })
            .await;
            let selected = found.as_ref().ok().and_then(|it| it.ever_selected.clone());
            facts
                .memory
                .selected
                .extend(selected.map(|it| (key.clone(), it)));
            facts.referents.insert(key, found);
        }
    }
    facts
}

pub(super) async fn record(
    cluster: &Cluster,
    name: &NamespacedName,
) -> Result<Option<Installed>, StepError> {
    storage::latest(cluster, name)
        .await
        .map_err(|error| match error {
            StorageError::Unreadable { release, cause } => StepError::Unlisted {
                what: format!("the Helm records of {release}"),
                kind: None,
                cause,
            },
            unusable => StepError::Record(unusable.into()),
        })
}

async fn look_at<T>(
    cluster: &Cluster,
    selection: &Selection,
    facts: &Facts,
    max_age: Duration,
    rule: &(impl Fn(&Matcher<'_>, &Snapshot) -> Result<T, Undecided> + Sync),
) -> Result<T, StepError> {
    let step = PreparedStep::looking_at(vec![selection.clone()]);
    Ok(Surveyor::new(cluster, &step, facts)
        .ask(max_age, rule)
        .await?
        .survey)
}
