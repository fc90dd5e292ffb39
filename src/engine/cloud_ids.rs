//! Reads what the objects that are left behind are called in the cloud.

use crate::cluster::{Cluster, Detail};
use crate::decide::uninstall::cloud_ids;
use crate::plan::builtin::Builtin;
use crate::plan::catalog::kinds::entries_for;
use crate::plan::left_behind::{CloudId, LeftBehind};
use crate::plan::object::Identity;

/// Each costs a request.
const MOST_OBJECTS: usize = 1000;

/// An object that cannot be read is still named, without them.
pub async fn add_to(cluster: &Cluster, all: &mut [LeftBehind]) {
    let objects = all.iter_mut().flat_map(|it| &mut it.objects);
    let wanted =
        objects.filter(|it| it.cloud_ids.is_empty() && !Builtin::Secret.is(&it.object.kind));
    let mut wanted: Vec<_> = wanted.collect();
    // A few hundred backups must not crowd out a disk.
    wanted.sort_by_cached_key(|it| {
        entries_for(&it.object.kind.to_string()).all(|it| it.cloud_ids.is_empty())
    });
    let mut reads = Vec::new();
    for it in wanted.into_iter().take(MOST_OBJECTS) {
        reads.push(
            async move { it.cloud_ids = read(cluster, &it.object).await.unwrap_or_default() },
        );
    }
    futures::future::join_all(reads).await;
}

/// Those of a claim are its volume's.
pub async fn read(cluster: &Cluster, id: &Identity) -> Option<Vec<CloudId>> {
    let mut whole = cluster.refresh(id, Detail::Whole).await.ok()??;
    if let Some(volume) = whole
        .text("/spec/volumeName")
        .filter(|_| Builtin::PersistentVolumeClaim.is(&id.kind))
    {
        let volumes = Builtin::PersistentVolume.kind();
        whole = cluster
            .get(volumes, None, volume, Detail::Whole)
            .await
            .ok()??;
    }
    Some(cloud_ids(&whole))
}
