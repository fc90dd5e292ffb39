//! Kueue: the simulated half of the chart in `examples/kueue/chart`.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use super::{ensure_child, hold, owned_by};
use crate::{Cluster, Controller, Crd, HttpsServer, Object, View, admission};

/// The *kind* of Workloads.
pub const WORKLOADS: &str = "workloads.kueue.x-k8s.io";
/// The *kind* of ClusterQueues.
pub const CLUSTER_QUEUES: &str = "clusterqueues.kueue.x-k8s.io";
/// The *kind* of ResourceFlavors.
pub const FLAVORS: &str = "resourceflavors.kueue.x-k8s.io";
/// The *kind* of AdmissionChecks.
pub const CHECKS: &str = "admissionchecks.kueue.x-k8s.io";
/// The *kind* of Topologies.
pub const TOPOLOGIES: &str = "topologies.kueue.x-k8s.io";

const FINALIZER: &str = "kueue.x-k8s.io/resource-in-use";
/// How long the webhook stays silent although its pod is ready and its CA bundle is set.
const WEBHOOK_DELAY: Duration = Duration::from_secs(2);

/// Serves the release `kueue-system/kueue` while its pod runs.
pub fn start(cluster: &Cluster) -> Controller {
    let handle = cluster.clone();
    let (mut started, mut webhook) = (None::<Instant>, None);
    Controller::start(cluster, move |view| {
        if !view.is_running("kueue-system/kueue")? {
            (started, webhook) = (None, None);
            return Ok(());
        }
        match started {
            None => {
                let bundle = handle.authority().bundle();
                let patch = json!([{ "op": "add", "path": "/webhooks/0/clientConfig/caBundle", "value": bundle }]);
                view.patch(
                    "validatingwebhookconfigurations.admissionregistration.k8s.io",
                    "kueue",
                    &patch,
                )?;
                started = Some(Instant::now());
            }
            Some(started) if webhook.is_none() && started.elapsed() > WEBHOOK_DELAY => {
                webhook = Some(HttpsServer::behind_service(
                    &handle,
                    "kueue-system/kueue",
                    admission(|_| None),
                )?);
            }
            Some(_) => {}
        }
        make_workloads(view)?;
        hold_what_is_used(view)
    })
}

fn make_workloads(view: &View) -> Result<()> {
    let workloads = Crd::new("kueue.x-k8s.io", "Workload").version("v1beta2");
    for job in view.watched("jobs.batch", "")? {
        let queue = &job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"];
        if !queue.is_null() {
            let mut workload = workloads.object(
                &format!("{}/job-{}", job.namespace(), job.name()),
                &[FINALIZER],
            );
            workload["spec"] = json!({ "queueName": queue });
            ensure_child(view, &job, &owned_by(&job, workload))?;
        }
    }
    view.watched(WORKLOADS, "")?
        .iter()
        .try_for_each(|workload| hold(view, workload, FINALIZER, false))
}

/// A queue is in use while there are Workloads, and any other object while a spec names it.
fn hold_what_is_used(view: &View) -> Result<()> {
    let has_workloads = !view.watched(WORKLOADS, "")?.is_empty();
    for queue in view.watched(CLUSTER_QUEUES, "")? {
        hold(view, &queue, FINALIZER, has_workloads)?;
    }
    for (kind, users) in [
        (FLAVORS, CLUSTER_QUEUES),
        (CHECKS, CLUSTER_QUEUES),
        (TOPOLOGIES, FLAVORS),
    ] {
        let users = view.watched(users, "")?;
        for object in view.watched(kind, "")? {
            let quoted = Value::from(object.name()).to_string();
            hold(
                view,
                &object,
                FINALIZER,
                users
                    .iter()
                    .any(|user| user["spec"].to_string().contains(&quoted)),
            )?;
        }
    }
    Ok(())
}
