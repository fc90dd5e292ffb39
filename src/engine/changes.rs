//! Finds what teardowns have left paused or changed, and undoes it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;

use super::{holder, write};
use crate::api::{Builtin, Kind};
use crate::cluster::{ApiError, Cluster, Detail, Query, Trouble, Writer};
use crate::model::{Change, Fetched, Identity};
use crate::report::Changed;
use crate::rules::clean::callers::failing_closed;
use crate::rules::lease::Ledger;
use crate::rules::undo;

/// What is terminating goes regardless.
async fn list(
    cluster: &Cluster,
    kind: &Arc<Kind>,
    namespace: Option<&str>,
) -> Result<Vec<Changed>, ApiError> {
    let pick = |it: Fetched| {
        let object = it.object();
        Changed::of(&object.id).filter(|_| object.is_changed && !object.is_terminating())
    };
    let query = Query::new(kind, namespace, Detail::Metadata);
    Ok(cluster.list(&query, pick).await?.items)
}

#[derive(Default)]
pub struct Found {
    /// In the order in which to restore them: a webhook that is switched on may refuse the others.
    pub changed: Vec<Changed>,
    pub unlisted: Vec<(Arc<Kind>, ApiError)>,
}

/// In one namespace, which leaves out what is in none, or everywhere.
pub async fn find(cluster: &Cluster, namespace: Option<&str>) -> Result<Found, ApiError> {
    let served = cluster.served(Duration::MAX).await?;
    let is_wanted = |it: &&Arc<Kind>| {
        it.stored && Change::of(it).is_some() && (it.namespaced || namespace.is_none())
    };
    let lists = served
        .kinds
        .iter()
        .filter(is_wanted)
        .map(|it| async move { (it, list(cluster, it, namespace).await) });
    let mut found = Found::default();
    for (kind, listed) in join_all(lists).await {
        match listed {
            Ok(changed) => found.changed.extend(changed),
            Err(cause) if *cause.trouble() == Trouble::NoSuchPath => {}
            Err(cause) => found.unlisted.push((kind.clone(), cause)),
        }
    }
    found.changed.sort();
    Ok(found)
}

/// Those that have gone or have been restored since. What cannot be listed may still be changed.
pub(super) async fn outdated(cluster: &Cluster, all: &[Changed]) -> BTreeSet<Changed> {
    let mut by_place = BTreeMap::<_, Vec<_>>::new();
    for it in all {
        by_place
            .entry((it.object.kind.to_string(), &it.object.namespace))
            .or_default()
            .push(it);
    }
    let check = |some: Vec<&'_ Changed>| {
        let some = Vec::from_iter(some.into_iter().cloned());
        async move {
            let id = some[0].object.clone();
            let now = list(cluster, &id.kind, id.namespace.as_deref())
                .await
                .ok()?;
            let now = BTreeSet::<_>::from_iter(now);
            Some(Vec::from_iter(
                some.into_iter().filter(|it| !now.contains(it)),
            ))
        }
    };
    let checks = Vec::from_iter(by_place.into_values().map(check));
    join_all(checks)
        .await
        .into_iter()
        .flatten()
        .flatten()
        .collect()
}

#[derive(Debug, thiserror::Error)]
pub enum NotRestored {
    #[error("its claim is gone or going, so its old reclaim policy would delete the disk")]
    WouldLoseData,
    #[error(
        "its old aggregation rule would give it rights that it does not have. A Helm upgrade restores that"
    )]
    WouldEscalate,
    #[error("a teardown still needs it. If none runs, repeat this in 30 s")]
    InUse,
    #[error(transparent)]
    Failed(#[from] ApiError),
}

pub async fn restore(
    writer: Writer<'_>,
    Changed { change, object }: &Changed,
) -> Result<(), NotRestored> {
    match change {
        Change::WebhookOff => return restore_webhooks(writer, object).await,
        Change::Retained if !is_claimed(&writer, object).await? => {
            return Err(NotRestored::WouldLoseData);
        }
        Change::NotAggregated => {
            let query = Query::new(&object.kind, None, Detail::Whole);
            let roles = writer.list(&query, Some).await?.items;
            if roles
                .iter()
                .any(|it| it.metadata.uid == object.uid && undo::would_escalate(it, &roles))
            {
                return Err(NotRestored::WouldEscalate);
            }
        }
        _ => {}
    }
    write::edit(writer, object, undo::restoration).await?;
    Ok(())
}

async fn is_claimed(cluster: &Cluster, id: &Identity) -> Result<bool, ApiError> {
    let Some(volume) = cluster.refresh(id, Detail::Whole).await? else {
        return Ok(true);
    };
    let [namespace, name, uid] =
        ["namespace", "name", "uid"].map(|it| volume.body["spec"]["claimRef"][it].as_str());
    let Some(name) = name else {
        return Ok(false);
    };
    let claims = Builtin::PersistentVolumeClaim.kind();
    let claim = cluster
        .get(claims, namespace, name, Detail::Metadata)
        .await?;
    Ok(claim.is_some_and(|it| {
        Some(&*it.metadata.uid.0) == uid && it.metadata.deletion_timestamp.is_none()
    }))
}

async fn restore_webhooks(writer: Writer<'_>, id: &Identity) -> Result<(), NotRestored> {
    let release = |current: &Fetched| {
        let mut ledger = Ledger::of(current);
        ledger.release(|_, holder| holder::has_crashed(holder), Timestamp::now());
        ledger.patch()
    };
    write::edit(writer, id, release).await?;
    write::edit(writer, id, failing_closed).await?;
    match writer.refresh(id, Detail::Metadata).await? {
        Some(now) if now.object().is_changed => Err(NotRestored::InUse),
        _ => Ok(()),
    }
}
