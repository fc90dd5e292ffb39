//! The storage driver of each volume and attachment.

use std::collections::HashMap;

use crate::cluster::{Cluster, Detail, Query};
use crate::plan::builtin::Builtin;
use crate::plan::object::{Fetched, Object, Uid};

/// Those that cannot be read are left out.
pub async fn read(cluster: &Cluster, objects: &[&Object]) -> HashMap<Uid, String> {
    let mut drivers = HashMap::new();
    for (kind, field) in [
        (Builtin::PersistentVolume, "/spec/csi/driver"),
        (Builtin::VolumeAttachment, "/spec/attacher"),
    ] {
        if objects.iter().any(|it| it.is(kind)) {
            let driver = |it: Fetched| Some((it.metadata.uid.clone(), it.text(field)?.to_owned()));
            let query = Query::new(kind.kind(), None, Detail::Whole);
            drivers.extend(
                cluster
                    .list(&query, driver)
                    .await
                    .into_iter()
                    .flat_map(|it| it.items),
            );
        }
    }
    drivers
}
