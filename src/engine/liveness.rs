//! Reads which workloads run.

use crate::cluster::Cluster;
use crate::decide::liveness::Liveness;
use crate::observe::installations;

/// Nothing if they or the roles cannot be listed, and then none counts as dead.
pub async fn read(cluster: &Cluster) -> Option<Liveness> {
    let installations = installations::workloads(cluster).await.ok()?;
    let (rbac, is_complete) = installations::roles(cluster).await;
    is_complete.then_some(Liveness {
        installations,
        rbac,
    })
}
