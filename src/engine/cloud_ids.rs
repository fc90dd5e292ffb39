//! Reads what the objects that are left behind are called in the cloud.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::join_all;

use crate::api::Builtin;
use crate::api::Kind;
use crate::cluster::Query;
use crate::cluster::{ApiError, Cluster, Detail};
use crate::model::Fetched;
use crate::model::Identity;
use crate::report::Blockage;
use crate::report::left_behind::DNS_NAME;
use crate::report::{CloudId, LeftObject};
use crate::rules::leftover::{Leftover, cloud_ids};

/// From this many objects of a kind, one list is cheaper than a read of each.
const MANY: usize = 50;

type Listed = HashMap<(String, Option<Box<str>>, Box<str>), Fetched>;

pub async fn add_to(cluster: &Cluster, all: &mut [Leftover]) {
    read_for(
        cluster,
        all.iter_mut().flat_map(|it| &mut it.objects).collect(),
    )
    .await;
}

/// Gives the number of objects that were not read. Those are still named, without identifiers.
pub async fn read_for(cluster: &Cluster, mut objects: Vec<&mut LeftObject>) -> usize {
    // A hook that the uninstall has yet to create has no UID.
    objects.retain(|it| {
        it.cloud_ids.iter().all(|it| it.r#type == DNS_NAME)
            && !it.object.uid.0.is_empty()
            && !Builtin::Secret.is(&it.object.kind)
    });
    let listed = &list_the_many(cluster, &objects).await;
    let reads = objects.into_iter().map(|left| async move {
        let mut ids = read(cluster, listed, &left.object).await?;
        ids.append(&mut left.cloud_ids);
        ids.dedup_by(|a, b| a.id == b.id);
        left.cloud_ids = ids;
        Ok::<_, ApiError>(())
    });
    join_all(Vec::from_iter(reads))
        .await
        .iter()
        .filter(|it| it.is_err())
        .count()
}

/// Gives each blocker its own.
pub async fn add_to_blockers(cluster: &Cluster, blockages: &mut [Blockage]) {
    let mut blockers = Vec::from_iter(blockages.iter_mut().flat_map(|it| &mut it.objects));
    blockers.retain(|it| !Builtin::Pod.is(&it.object.kind));
    let mut left = Vec::from_iter(blockers.iter().map(|it| LeftObject::of(&it.object)));
    read_for(cluster, left.iter_mut().collect()).await;
    blockers
        .into_iter()
        .zip(left)
        .for_each(|(blocker, it)| blocker.cloud_ids = it.cloud_ids);
}

/// A kind that cannot be listed everywhere is left to single reads.
async fn list_the_many(cluster: &Cluster, objects: &[&mut LeftObject]) -> Listed {
    let mut counts = HashMap::<_, (_, usize)>::new();
    for kind in objects.iter().map(|it| &it.object.kind) {
        let volumes = Builtin::PersistentVolumeClaim
            .is(kind)
            .then(|| Builtin::PersistentVolume.kind());
        for kind in volumes.into_iter().chain([kind]) {
            counts
                .entry(kind.to_string())
                .or_insert((kind.clone(), 0))
                .1 += 1;
        }
    }
    let mut listed = Listed::new();
    for (name, (kind, _)) in counts.into_iter().filter(|it| it.1.1 >= MANY) {
        let all = cluster
            .list_all(&Query::new(&kind, None, Detail::Whole))
            .await;
        for it in all.unwrap_or_default() {
            let key = (
                name.clone(),
                it.metadata.namespace.as_deref().map(Box::from),
                it.metadata.name.as_str().into(),
            );
            listed.insert(key, it);
        }
    }
    listed
}

/// A claim's identifiers are those of its volume. An object that has gone has none.
async fn read(cluster: &Cluster, listed: &Listed, id: &Identity) -> Result<Vec<CloudId>, ApiError> {
    let mut whole = get(cluster, listed, &id.kind, id.namespace.as_deref(), &id.name)
        .await?
        .filter(|it| it.metadata.uid == id.uid);
    let claim = whole
        .as_ref()
        .filter(|_| Builtin::PersistentVolumeClaim.is(&id.kind));
    if let Some(volume) = claim.and_then(|it| it.text("/spec/volumeName")) {
        whole = get(
            cluster,
            listed,
            Builtin::PersistentVolume.kind(),
            None,
            volume,
        )
        .await?;
    }
    Ok(whole.as_ref().map(cloud_ids).unwrap_or_default())
}

async fn get(
    cluster: &Cluster,
    listed: &Listed,
    kind: &Arc<Kind>,
    namespace: Option<&str>,
    name: &str,
) -> Result<Option<Fetched>, ApiError> {
    match listed.get(&(kind.to_string(), namespace.map(Box::from), name.into())) {
        Some(found) => Ok(Some(found.clone())),
        None => cluster.get(kind, namespace, name, Detail::Whole).await,
    }
}
