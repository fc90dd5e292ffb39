//! Reads what the objects that are left behind are called in the cloud.

use crate::api::Builtin;
use crate::catalog::kinds::entries_for;
use crate::cluster::{ApiError, Cluster, Detail};
use crate::model::Identity;
use crate::report::{CloudId, LeftObject};
use crate::rules::leftover::{Leftover, cloud_ids};

/// Each costs a request.
const MOST_OBJECTS: usize = 1000;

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
        it.cloud_ids.is_empty()
            && !it.object.uid.0.is_empty()
            && !Builtin::Secret.is(&it.object.kind)
    });
    // A few hundred backups must not crowd out a disk.
    objects.sort_by_cached_key(|it| entries_for(&it.object.kind).all(|it| it.cloud_ids.is_empty()));
    let (wanted, mut reads) = (objects.len(), Vec::new());
    for left in objects.into_iter().take(MOST_OBJECTS) {
        reads.push(async move {
            read(cluster, &left.object)
                .await
                .map(|ids| left.cloud_ids = ids)
        });
    }
    wanted
        - futures::future::join_all(reads)
            .await
            .into_iter()
            .flatten()
            .count()
}

/// A claim's identifiers are those of its volume. An object that has gone has none.
async fn read(cluster: &Cluster, id: &Identity) -> Result<Vec<CloudId>, ApiError> {
    let mut whole = cluster.refresh(id, Detail::Whole).await?;
    let claim = whole
        .as_ref()
        .filter(|_| Builtin::PersistentVolumeClaim.is(&id.kind));
    if let Some(volume) = claim.and_then(|it| it.text("/spec/volumeName")) {
        let volumes = Builtin::PersistentVolume.kind();
        whole = cluster.get(volumes, None, volume, Detail::Whole).await?;
    }
    Ok(whole.as_ref().map(cloud_ids).unwrap_or_default())
}
