//! PersistentVolumes, and the drivers that owe their deletion.

use std::collections::HashMap;
use std::sync::Arc;

use teardown_support::words::excerpt;

use crate::api::Builtin;
use crate::cluster::{ApiError, Cluster, Detail, Query};
use crate::model::{Fetched, Identity, Object, Uid};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Volume {
    /// Its CSI driver, or else its provisioner.
    pub driver: Option<String>,
    pub is_csi: bool,
    /// Its claim is gone, and its policy is `Delete`.
    pub awaits_reclaim: bool,
}

impl Volume {
    pub fn of(whole: &Fetched) -> Option<Self> {
        let csi = whole.text("/spec/csi/driver");
        let provisioner = whole.metadata.annotation("pv.kubernetes.io/provisioned-by");
        Builtin::PersistentVolume.is(&whole.kind).then(|| Self {
            driver: csi.or(provisioner).map(excerpt),
            is_csi: csi.is_some(),
            awaits_reclaim: matches!(whole.text("/status/phase"), Some("Released" | "Failed"))
                && whole.text("/spec/persistentVolumeReclaimPolicy") == Some("Delete"),
        })
    }

    pub fn driver_in_words(&self) -> String {
        match &self.driver {
            Some(name) => format!("the storage driver {name}"),
            None => "its storage driver".into(),
        }
    }
}

/// The volumes that await their driver. `wanted` is given each with its claim's namespace and name.
pub async fn unreclaimed(
    cluster: &Cluster,
    wanted: impl Fn(&Fetched, &str, &str) -> bool + Sync,
) -> Result<Vec<Arc<Identity>>, ApiError> {
    let pick = |it: Fetched| {
        let claim = |field| it.text(field).unwrap_or_default();
        let (namespace, name) = (
            claim("/spec/claimRef/namespace"),
            claim("/spec/claimRef/name"),
        );
        (Volume::of(&it)?.awaits_reclaim && wanted(&it, namespace, name)).then(|| it.object().id)
    };
    let query = Query::new(Builtin::PersistentVolume.kind(), None, Detail::Whole);
    Ok(cluster.list(&query, pick).await?.items)
}

/// The driver of each volume and attachment among `objects`, as far as they can be listed.
pub async fn drivers(cluster: &Cluster, objects: &[&Object]) -> HashMap<Uid, String> {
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
