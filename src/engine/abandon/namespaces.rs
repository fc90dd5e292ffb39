//! A pod on a dead node never ends, so a namespace that Terraform deletes would wait for ever.

use std::collections::HashSet;
use std::sync::Arc;

use super::{by_uid, run_step};
use crate::api::Builtin;
use crate::cluster::{ApiError, Cluster, Detail, Query};
use crate::config::{Action, Deletion};
use crate::engine::context::{Context, StepFailure};
use crate::model::Health;
use crate::model::{Fetched, Identity, Object, TerraformResource};
use crate::observe::nodes;
use crate::rules::abandoning::Bounds;

/// A workload goes only if it puts its pod on a dead node again, as a DaemonSet does.
pub(in crate::engine) async fn free_namespaces(
    cx: Context<'_>,
    bounds: &Bounds<'_>,
) -> Result<(), Box<StepFailure>> {
    let cluster = cx.writer.cluster();
    let stranded = || async {
        let found = cx
            .bounded(stranded_pods(cluster, bounds))
            .await
            .unwrap_or(Ok(Vec::new()));
        found.unwrap_or_else(|cause| {
            cx.warn(format!(
                "pods on dead nodes could not be looked for, and may hang their namespaces: {cause}"
            ));
            Vec::new()
        })
    };
    let pods = Vec::from_iter(stranded().await.into_iter().map(|it| it.id));
    if pods.is_empty() {
        return Ok(());
    }
    delete(
        cx,
        "remove the pods of Terraform's namespaces from dead nodes",
        &pods,
    )
    .await?;
    let mut workloads = Vec::new();
    for pod in stranded()
        .await
        .into_iter()
        .filter(|it| !pods.contains(&it.id))
    {
        let found = cx
            .bounded(stateless_workload(cluster, pod))
            .await
            .ok()
            .flatten();
        workloads.extend(found.filter(|it| !bounds.spare(it)));
    }
    Identity::sort(&mut workloads);
    workloads.dedup();
    match workloads.is_empty() {
        true => Ok(()),
        false => delete(cx, "delete the workloads that put them back", &workloads).await,
    }
}

async fn delete(
    cx: Context<'_>,
    name: &str,
    objects: &[Arc<Identity>],
) -> Result<(), Box<StepFailure>> {
    run_step(
        cx,
        name,
        Action::Delete(Deletion::default()),
        by_uid(objects),
    )
    .await
}

async fn stranded_pods(cluster: &Cluster, bounds: &Bounds<'_>) -> Result<Vec<Object>, ApiError> {
    let dead = nodes::read(cluster).await?.not_ready;
    if dead.is_empty() {
        return Ok(Vec::new());
    }
    let terraforms = |it: Fetched| {
        let made_by = TerraformResource::that_made(&it.metadata)?;
        (made_by != TerraformResource::HelmRelease && !it.is_protected())
            .then_some(it.metadata.name)
    };
    let query = Query::new(Builtin::Namespace.kind(), None, Detail::Metadata);
    let namespaces = HashSet::<_>::from_iter(cluster.list(&query, terraforms).await?.items);
    let stranded = |pod: Fetched| {
        let is_stranded = namespaces.contains(pod.metadata.namespace.as_ref()?)
            && dead.iter().any(|it| pod.text("/spec/nodeName") == Some(it));
        is_stranded
            .then(|| pod.object())
            .filter(|it| !bounds.spare(&it.id))
    };
    let query = Query::new(Builtin::Pod.kind(), None, Detail::Whole);
    Ok(cluster.list(&query, stranded).await?.items)
}

/// The Deployment or DaemonSet above a pod, if nothing owns that and it serves nobody. Neither takes data along.
async fn stateless_workload(cluster: &Cluster, mut object: Object) -> Option<Arc<Identity>> {
    for level in [
        &[Builtin::ReplicaSet, Builtin::DaemonSet][..],
        &[Builtin::Deployment],
    ] {
        let owner = object.owners.iter().find(|it| it.controller)?;
        let kind = level.iter().find(|it| object.is_owned_by(**it))?.kind();
        let found = cluster.get(
            kind,
            object.id.namespace.as_deref(),
            &owner.name,
            Detail::Whole,
        );
        let found = found
            .await
            .ok()?
            .filter(|it| it.metadata.uid == owner.uid && Health::of(&it.body).is_dead());
        object = found?.object();
        if object.owners.is_empty() {
            return Some(object.id);
        }
    }
    None
}
