//! Who should clear a cause's finalizers or delete its disk, and whether they run.

use std::time::Duration;

use tokio::sync::OnceCell;

use super::releases::{is_uninstalled, stamp};
use crate::cluster::{Cluster, Detail};
use crate::decide::explain::{Cause, Server, Symptom};
use crate::decide::serving::{Basis, servers};
use crate::helm::storage;
use crate::observe::installations;
use crate::observe::volumes::Volume;
use crate::observe::workloads::read_health;
use crate::plan::builtin::{Builtin, is_builtin_group};
use crate::plan::catalog::controllers;
use crate::plan::installation::Installation;
use crate::plan::names::NamespacedName;
use crate::plan::object::Identity;
use crate::plan::rbac::Rbac;

const MOST_WORKLOADS: usize = 3;

struct Search<'a> {
    cluster: &'a Cluster,
    /// Every workload and role, read only if a cause needs them.
    candidates: OnceCell<Option<(Vec<Installation>, Rbac)>>,
}

pub async fn name(cluster: &Cluster, causes: &mut [Cause]) {
    let search = Search {
        cluster,
        candidates: OnceCell::new(),
    };
    for Cause {
        symptom,
        objects,
        evidence,
    } in causes
    {
        let finalizers: Vec<&str> = match &*symptom {
            Symptom::Finalizers { finalizers, .. } => finalizers.iter().map(|it| &*it.0).collect(),
            Symptom::StillHasFinalizers(finalizers) => finalizers.iter().map(|it| &**it).collect(),
            _ => Vec::new(),
        };
        let Some(first) = objects.first() else {
            continue;
        };
        if let Some(volume) = evidence.volume.as_ref().filter(|it| it.awaits_reclaim) {
            evidence.server = search.driver(volume, &mut evidence.lines).await;
        }
        for finalizer in finalizers {
            let found = search
                .finalizer(finalizer, &first.object, &mut evidence.lines)
                .await;
            // One that does not run is the likelier cause.
            if matches!(
                evidence.server,
                None | Some(Server::Found {
                    is_running: true,
                    ..
                })
            ) {
                evidence.server = found.or(evidence.server.take());
            }
        }
    }
}

impl Search<'_> {
    async fn finalizer(
        &self,
        finalizer: &str,
        object: &Identity,
        lines: &mut Vec<String>,
    ) -> Option<Server> {
        let known = controllers::clearing(finalizer);
        // Kubernetes' own controllers and a cloud's are no workloads.
        if known.is_some_and(|it| it.charts.is_empty() && it.images.is_empty()) {
            return None;
        }
        let read = || async { installations::read(self.cluster).await.ok() };
        let candidates = self.candidates.get_or_init(read).await.as_ref();
        let found = candidates.and_then(|(all, rbac)| servers(finalizer, object, all, rbac));
        let is_weak = found.as_ref().is_none_or(|it| it.0 == Basis::WildcardRole);
        if is_weak && let Some(release) = self.uninstalled_with_crd(object).await {
            lines.push(format!(
                "its CRD came with the release {release}, which is uninstalled"
            ));
            return Some(Server::Uninstalled(release));
        }
        let Some((basis, found)) = found else {
            let name = &known.filter(|_| candidates.is_some())?.name;
            lines.push(format!("no workload in the cluster looks like {name}"));
            return Some(Server::Absent(name.to_string()));
        };
        let is_certain = basis < Basis::Role;
        let verb = if is_certain { "is" } else { "may be" };
        let workloads = found.iter().flat_map(|it| it.workloads.clone()).collect();
        let line = |it: &NamespacedName| {
            format!("{finalizer} {verb} cleared by {it}, {}", basis.in_words())
        };
        self.health(workloads, is_certain, line, lines).await
    }

    async fn uninstalled_with_crd(&self, object: &Identity) -> Option<NamespacedName> {
        if is_builtin_group(&object.kind.group) {
            return None;
        }
        let (crds, name) = (
            Builtin::CustomResourceDefinition.kind(),
            object.kind.to_string(),
        );
        let crd = self.cluster.get(crds, None, &name, Detail::Metadata).await;
        let release = stamp(&crd.ok()??)?;
        is_uninstalled(self.cluster, &release)
            .await
            .then_some(release)
    }

    /// A CSI driver is the release that has its CSIDriver.
    async fn driver(&self, volume: &Volume, lines: &mut Vec<String>) -> Option<Server> {
        let (cluster, name) = (
            self.cluster,
            volume.driver.as_ref().filter(|_| volume.is_csi)?,
        );
        let served = cluster.served(Duration::MAX).await.ok()?;
        let kind = served.find("CSIDriver", "storage.k8s.io")?;
        let Some(object) = cluster.get(kind, None, name, Detail::Metadata).await.ok()? else {
            lines.push(format!("the cluster has no CSIDriver {name}"));
            return Some(Server::Absent(volume.driver_in_words()));
        };
        let release = stamp(&object)?;
        if is_uninstalled(cluster, &release).await {
            return Some(Server::Uninstalled(release));
        }
        let objects = storage::latest(cluster, &release).await.ok()??.objects;
        // A DaemonSet only mounts. The provisioner is beside it.
        let workloads = objects
            .iter()
            .filter(|it| it.is_long_running() && it.kind != "DaemonSet");
        let workloads =
            workloads.filter_map(|it| format!("{}/{}", it.namespace, it.name).parse().ok());
        let workloads = workloads.collect();
        let line = |it: &NamespacedName| format!("the driver's release {release} runs {it}");
        self.health(workloads, true, line, lines).await
    }

    /// Of several workloads, those that do not run are named, if there are any.
    async fn health(
        &self,
        all: Vec<NamespacedName>,
        is_certain: bool,
        line: impl Fn(&NamespacedName) -> String,
        lines: &mut Vec<String>,
    ) -> Option<Server> {
        let (mut dead, mut running) = (Vec::new(), Vec::new());
        for workload in all.into_iter().take(MOST_WORKLOADS) {
            let Ok((health, _)) = read_health(self.cluster, &workload).await else {
                lines.push(line(&workload));
                continue;
            };
            lines.push(format!("{}. It {health}", line(&workload)));
            if health.is_dead() {
                &mut dead
            } else {
                &mut running
            }
            .push(workload);
        }
        let is_running = dead.is_empty();
        let workloads = if is_running { running } else { dead };
        (!workloads.is_empty()).then_some(Server::Found {
            workloads,
            is_running,
            is_certain,
        })
    }
}
