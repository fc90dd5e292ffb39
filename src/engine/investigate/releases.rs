//! The Helm releases behind objects.

use crate::api::NamespacedName;
use crate::cluster::Cluster;
use crate::helm::inventory::stamped_release;
use crate::helm::record::Status;
use crate::helm::storage::{self, Head, Releases};
use crate::model::Fetched;
use crate::rules::explain::UnfinishedRelease;

pub fn stamp(object: &Fetched) -> Option<NamespacedName> {
    let (namespace, name) = stamped_release(&object.metadata)?;
    format!("{namespace}/{name}").parse().ok()
}

async fn beside(cluster: &Cluster, release: &NamespacedName) -> Option<Releases> {
    let home = [Some(release.namespace.as_str())];
    storage::releases(cluster, &home).await.ok()
}

/// The latest record of the object's release.
pub async fn owner(cluster: &Cluster, object: &Fetched) -> Option<Head> {
    let release = stamp(object)?;
    beside(cluster, &release).await?.latest.remove(&release)
}

/// The object's release, if Helm's last operation on it failed or has not ended.
pub async fn unfinished_owner(cluster: &Cluster, object: &Fetched) -> Option<Head> {
    let head = owner(cluster, object).await?;
    head.status.is_unfinished().then_some(head)
}

/// False if the release's records cannot be read.
pub async fn is_uninstalled(cluster: &Cluster, release: &NamespacedName) -> bool {
    let found = beside(cluster, release).await;
    found.is_some_and(|found| match found.latest.get(release) {
        Some(head) => head.status == Status::Uninstalled,
        None => found.refusal.is_none(),
    })
}

pub async fn with_hooks(cluster: &Cluster, head: &Head) -> UnfinishedRelease {
    UnfinishedRelease {
        name: head.name.clone(),
        status: head.status,
        hooks: head.unfinished_hooks(cluster).await.unwrap_or_default(),
    }
}
