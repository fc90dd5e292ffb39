//! Whether the controller that should clear a step's finalizers is alive.

use std::convert::Infallible;
use std::fmt;

use futures::future::{FutureExt, pending, select_all};
use tokio::sync::watch;
use tokio::time::Instant;

use crate::cluster::{ApiError, Backoff, Cluster, Detail, Query};
use crate::engine::context::Context;
use crate::plan::builtin::Builtin;
use crate::plan::names::NamespacedName;
use crate::plan::step::Step;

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

/// Publishes since when none of the step's controllers has had a ready pod. One that cannot be
/// read is not dead.
pub async fn monitor(
    cx: Context<'_>,
    step: &Step,
    dead_since: watch::Sender<Option<Instant>>,
) -> Infallible {
    if step.policy.dead_controller_timeout.is_none() || step.controllers.is_empty() {
        return pending().await;
    }
    let cluster = cx.writer.cluster();
    let mut backoff = Backoff::up_to(std::time::Duration::from_secs(10));
    loop {
        let (mut dead, mut changes) = (true, Vec::new());
        for controller in &step.controllers {
            match read_health(cluster, controller).await {
                Ok((health, sources)) => {
                    if health == Health::Missing {
                        cx.warn(format!(
                            "the controller {controller} does not exist, so it counts as dead"
                        ));
                    }
                    dead &= health.is_dead();
                    changes.extend(
                        sources
                            .into_iter()
                            .map(|(query, from)| cluster.changed(query, from).boxed()),
                    );
                }
                Err(error) => {
                    if !error.is_transient() {
                        cx.warn(format!("the controller {controller} could not be read, so it counts as alive: {error}"));
                    }
                    dead = false;
                    changes.push(tokio::time::sleep(backoff.next_pause()).boxed());
                }
            }
        }
        dead_since.send_modify(|since| *since = dead.then(|| since.unwrap_or_else(Instant::now)));
        select_all(changes).await;
    }
}
