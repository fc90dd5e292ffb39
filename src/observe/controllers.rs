//! Reads the workloads and roles that show who serves what, and whether it runs.

use std::collections::{BTreeSet, HashMap};

use crate::api::{Builtin, NamespacedName, rbac_kind};
use crate::cluster::{ApiError, Cluster, Detail, Query};
use crate::helm::inventory::stamped_release;
use crate::model::{Fetched, Health, Installation, Rbac, ServiceAccount, Workloads};

fn release_of(it: &Fetched) -> Option<(String, String)> {
    stamped_release(&it.metadata).map(|(namespace, name)| (namespace.into(), name.into()))
}

/// CRDs and roles that cannot be read only leave less evidence.
pub async fn read(cluster: &Cluster) -> Result<Workloads, ApiError> {
    let installations = workloads(cluster).await?;
    let (rbac, has_all_roles) = roles(cluster).await;
    Ok(Workloads {
        installations,
        rbac,
        has_all_roles,
    })
}

/// `None` if any workload or role could not be listed, and then no controller counts as dead.
pub async fn read_all(cluster: &Cluster) -> Option<Workloads> {
    read(cluster).await.ok().filter(|it| it.has_all_roles)
}

async fn workloads(cluster: &Cluster) -> Result<Vec<Installation>, ApiError> {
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
        let mut it = Installation::of_workload(&workload.body);
        let defines = release_of(&workload).and_then(|release| shipped.get(&release));
        it.defines.extend(defines.into_iter().flatten().cloned());
        let own = drivers
            .iter()
            .filter(|it| Some(&it.0) == release_of(&workload).as_ref());
        it.csi_drivers.extend(own.map(|it| it.1.clone()));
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

/// Every role and binding, and whether all of them could be listed.
async fn roles(cluster: &Cluster) -> (Rbac, bool) {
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

/// Adds the live bindings of these accounts, and every role that any binding of theirs refers to.
pub async fn add_live_roles(
    cluster: &Cluster,
    accounts: &BTreeSet<ServiceAccount>,
    rbac: &mut Rbac,
) -> Result<(), ApiError> {
    let is_theirs = |binding: Fetched| {
        let mut subjects = binding.items("/subjects").iter();
        (subjects.any(|it| accounts.iter().any(|account| it["name"] == *account.name)))
            .then_some(binding.body)
    };
    for kind in ["ClusterRoleBinding", "RoleBinding"].map(rbac_kind) {
        let listed = cluster
            .list(&Query::new(&kind, None, Detail::Whole), is_theirs)
            .await?;
        listed
            .items
            .iter()
            .for_each(|binding| rbac.add(binding, ""));
    }
    // The chart's own are read too, since an aggregated ClusterRole gets its rules in the cluster.
    for role in rbac.roles_of(accounts).cloned().collect::<BTreeSet<_>>() {
        let kind = rbac_kind(if role.namespace.is_some() {
            "Role"
        } else {
            "ClusterRole"
        });
        if let Some(found) = cluster
            .get(&kind, role.namespace.as_deref(), &role.name, Detail::Whole)
            .await?
        {
            rbac.add(&found.body, "");
        }
    }
    Ok(())
}

/// A workload's health, and the lists to watch for a change of it.
pub async fn read_health(
    cluster: &Cluster,
    controller: &NamespacedName,
) -> Result<(Health, Vec<(Query, String)>), ApiError> {
    let mut absent_from = Vec::new();
    for workload in [
        Builtin::Deployment,
        Builtin::StatefulSet,
        Builtin::DaemonSet,
    ] {
        let query = Query::new(
            workload.kind(),
            Some(controller.namespace.as_str()),
            Detail::Whole,
        )
        .with_fields(format!("metadata.name={}", controller.name));
        let listed = cluster
            .list(&query, |it| Some(Health::of(&it.body)))
            .await?;
        let source = (listed.query, listed.resource_version);
        match listed.items.first() {
            Some(&health) => return Ok((health, vec![source])),
            None => absent_from.push(source),
        }
    }
    Ok((Health::Absent, absent_from))
}

/// False for an empty list. A workload that cannot be read is taken to run.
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
