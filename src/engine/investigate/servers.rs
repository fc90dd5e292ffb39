//! Who should clear a cause's finalizers or delete its disk, and whether they run.

use std::time::Duration;

use tokio::sync::OnceCell;

use super::releases::{is_uninstalled, stamp};
use crate::api::{Builtin, NamespacedName, is_builtin_group};
use crate::catalog;
use crate::cluster::{Cluster, Detail};
use crate::helm::storage;
use crate::model::{Identity, Workloads};
use crate::observe::controllers;
use crate::observe::volumes::Volume;
use crate::rules::controllers::{Basis, Controllers};
use crate::rules::explain::servers::{of_driver, of_finalizer};
use crate::rules::explain::{Cause, Server, Symptom};

struct ServerSearch<'a> {
    cluster: &'a Cluster,
    /// Read only if a cause needs them.
    workloads: OnceCell<Option<Workloads>>,
}

pub async fn name(cluster: &Cluster, causes: &mut [Cause]) {
    let search = ServerSearch {
        cluster,
        workloads: OnceCell::new(),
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

impl ServerSearch<'_> {
    async fn workloads(&self) -> Option<&Workloads> {
        let read = || async { controllers::read(self.cluster).await.ok() };
        self.workloads.get_or_init(read).await.as_ref()
    }

    async fn finalizer(
        &self,
        finalizer: &str,
        object: &Identity,
        lines: &mut Vec<String>,
    ) -> Option<Server> {
        // Kubernetes' own controllers and a cloud's are no workloads.
        if catalog::controllers::clearing(finalizer)
            .is_some_and(|it| it.charts.is_empty() && it.images.is_empty())
        {
            return None;
        }
        let controllers = self.workloads().await.map(Controllers::of);
        let serving = controllers.map(|it| it.of_finalizer(finalizer, object));
        let basis = serving.as_ref().and_then(|it| it.basis());
        if basis.is_none_or(|it| it == Basis::WildcardRole)
            && let Some(release) = self.uninstalled_with_crd(object).await
        {
            lines.push(format!(
                "its CRD came with the release {release}, which is uninstalled"
            ));
            return Some(Server::Uninstalled(release));
        }
        of_finalizer(finalizer, &serving?, controllers?, lines)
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
        let mut manifested = Vec::new();
        if let Some(release) = stamp(&object) {
            if is_uninstalled(cluster, &release).await {
                return Some(Server::Uninstalled(release));
            }
            let record = storage::latest(cluster, &release).await.ok().flatten();
            manifested.extend(
                record
                    .into_iter()
                    .flat_map(|it| it.footprint.installation.workloads),
            );
        }
        of_driver(
            name,
            &manifested,
            Controllers::of(self.workloads().await?),
            lines,
        )
    }
}
