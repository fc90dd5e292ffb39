//! Whether a controller's Deployment, StatefulSet or DaemonSet has a ready pod.

use std::fmt;

use crate::cluster::{ApiError, Cluster, Detail, Query};
use crate::plan::builtin::Builtin;
use crate::plan::names::NamespacedName;

const WORKLOADS: [(Builtin, &str); 3] = [
    (Builtin::Deployment, "readyReplicas"),
    (Builtin::StatefulSet, "readyReplicas"),
    (Builtin::DaemonSet, "numberReady"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Missing,
    ReadyPods(u64),
}

impl Health {
    pub fn is_dead(self) -> bool {
        matches!(self, Self::Missing | Self::ReadyPods(0))
    }
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("does not exist"),
            Self::ReadyPods(0) => f.write_str("has no ready pod"),
            Self::ReadyPods(_) => {
                f.write_str("is running; its log should say why it has not finished")
            }
        }
    }
}

/// With the lists to watch for a change.
pub async fn read_health(
    cluster: &Cluster,
    controller: &NamespacedName,
) -> Result<(Health, Vec<(Query, String)>), ApiError> {
    let mut absent_from = Vec::new();
    for (workload, ready_field) in WORKLOADS {
        let query = Query::new(
            workload.kind(),
            Some(controller.namespace.as_str()),
            Detail::Whole,
        )
        .with_fields(format!("metadata.name={}", controller.name));
        let listed = cluster
            .list(&query, |it| {
                Some(it.body["status"][ready_field].as_u64().unwrap_or(0))
            })
            .await?;
        let source = (listed.query, listed.resource_version);
        match listed.items.first() {
            Some(&ready) => return Ok((Health::ReadyPods(ready), vec![source])),
            None => absent_from.push(source),
        }
    }
    Ok((Health::Missing, absent_from))
}

/// Not if there is none. One that cannot be read is taken to run.
pub async fn are_all_dead(cluster: &Cluster, workloads: &[NamespacedName]) -> bool {
    for workload in workloads {
        if !read_health(cluster, workload)
            .await
            .is_ok_and(|it| it.0.is_dead())
        {
            return false;
        }
    }
    !workloads.is_empty()
}
