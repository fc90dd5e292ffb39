//! Every long-running workload of the cluster, as a candidate for who serves a finalizer.

use std::collections::HashMap;

use crate::cluster::{ApiError, Cluster, Detail, Query};
use crate::helm::inventory::stamped_release;
use crate::plan::builtin::{Builtin, rbac_kind};
use crate::plan::installation::Installation;
use crate::plan::object::Fetched;
use crate::plan::rbac::Rbac;

fn release_of(it: &Fetched) -> Option<(String, String)> {
    stamped_release(&it.metadata).map(|(namespace, name)| (namespace.into(), name.into()))
}

/// CRDs and roles that cannot be read only leave less evidence.
pub async fn read(cluster: &Cluster) -> Result<(Vec<Installation>, Rbac), ApiError> {
    Ok((workloads(cluster).await?, roles(cluster).await.0))
}

pub async fn workloads(cluster: &Cluster) -> Result<Vec<Installation>, ApiError> {
    let crds = Query::new(
        Builtin::CustomResourceDefinition.kind(),
        None,
        Detail::Metadata,
    );
    let crds = cluster
        .list(&crds, |it| Some((release_of(&it)?, it.metadata.name)))
        .await;
    let mut shipped = HashMap::<_, Vec<_>>::new();
    for (release, name) in crds.into_iter().flat_map(|it| it.items) {
        shipped.entry(release).or_default().push(name);
    }
    let served = cluster.served(std::time::Duration::MAX).await?;
    let mut drivers = Vec::new();
    if let Some(kind) = served.find("CSIDriver", "storage.k8s.io") {
        let query = Query::new(kind, None, Detail::Metadata);
        let listed = cluster
            .list(&query, |it| Some((release_of(&it)?, it.metadata.name)))
            .await;
        drivers.extend(listed.into_iter().flat_map(|it| it.items));
    }
    let describe = |workload: Fetched| {
        let mut it = Installation::default();
        it.add(&workload.body, "");
        let defines = release_of(&workload).and_then(|release| shipped.get(&release));
        it.defines.extend(defines.into_iter().flatten().cloned());
        let own = drivers
            .iter()
            .filter(|it| Some(&it.0) == release_of(&workload).as_ref());
        it.csi_drivers.extend(own.map(|it| it.1.clone()));
        let status = &workload.body["status"];
        it.is_running = ["readyReplicas", "numberReady"]
            .iter()
            .any(|it| status[it].as_u64() > Some(0));
        Some(it)
    };
    let mut all = Vec::new();
    for kind in [
        Builtin::Deployment,
        Builtin::StatefulSet,
        Builtin::DaemonSet,
    ] {
        all.extend(
            cluster
                .list(&Query::new(kind.kind(), None, Detail::Whole), describe)
                .await?
                .items,
        );
    }
    Ok(all)
}

/// With whether all of them could be read.
pub async fn roles(cluster: &Cluster) -> (Rbac, bool) {
    let (mut rbac, mut is_complete) = (Rbac::default(), true);
    for kind in ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"].map(rbac_kind) {
        let listed = cluster
            .list_all(&Query::new(&kind, None, Detail::Whole))
            .await;
        is_complete &= listed.is_ok();
        listed
            .iter()
            .flatten()
            .for_each(|it| rbac.add(&it.body, ""));
    }
    (rbac, is_complete)
}
