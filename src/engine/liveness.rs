//! Reads which workloads run.

use crate::cluster::Cluster;
use crate::decide::liveness::Liveness;
use crate::observe::installations;

/// Nothing if they cannot be listed, and then none counts as dead.
pub async fn read(cluster: &Cluster) -> Option<Liveness> {
    let (installations, rbac) = installations::read(cluster).await.ok()?;
    Some(Liveness {
        installations,
        rbac,
    })
}
