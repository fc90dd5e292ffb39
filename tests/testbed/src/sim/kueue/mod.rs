//! Kueue: the simulated half of the chart in `examples/kueue/chart`. It follows Kueue 0.19, and
//! `make test-kueue` holds it to the real one. Paths in this module's comments are in
//! <https://github.com/kubernetes-sigs/kueue/tree/main/pkg/controller>.
//!
//! It leaves out conversion webhooks, the visibility APIs, five of the eleven CRDs, preemption,
//! cohorts, any quota but the first flavor's CPU, passing admission checks, other integrations such
//! as `JobSet`, and replacing a failed member of a pod group.

mod jobs;
mod pods;
mod queues;
mod webhook;
mod workloads;

use std::time::{Duration, Instant};

use anyhow::Result;

use super::each;
use crate::{Cluster, Controller, HttpsServer, View};
use pods::StatefulSets;
use workloads::Workloads;

/// The *kind* of Workloads.
pub const WORKLOADS: &str = "workloads.kueue.x-k8s.io";
/// The *kind* of LocalQueues.
pub const LOCAL_QUEUES: &str = "localqueues.kueue.x-k8s.io";
/// The *kind* of ClusterQueues.
pub const CLUSTER_QUEUES: &str = "clusterqueues.kueue.x-k8s.io";
/// The *kind* of ResourceFlavors.
pub const FLAVORS: &str = "resourceflavors.kueue.x-k8s.io";
/// The *kind* of AdmissionChecks.
pub const CHECKS: &str = "admissionchecks.kueue.x-k8s.io";
/// The *kind* of Topologies.
pub const TOPOLOGIES: &str = "topologies.kueue.x-k8s.io";

const IN_USE: &str = "kueue.x-k8s.io/resource-in-use";
/// A label of every pod that Kueue gates, and a finalizer of those that have no parent.
const MANAGED: &str = "kueue.x-k8s.io/managed";
const GATE: &str = "kueue.x-k8s.io/admission";
const QUEUE_LABEL: &str = "/metadata/labels/kueue.x-k8s.io~1queue-name";

/// How long the webhook stays silent although its pod is ready and its CA bundle is set.
const WEBHOOK_DELAY: Duration = Duration::from_secs(2);

/// Serves the release `kueue-system/kueue` while its pod runs.
pub fn start(cluster: &Cluster) -> Controller {
    let handle = cluster.clone();
    let (mut started, mut server) = (None::<Instant>, None);
    let mut stateful_sets = StatefulSets::default();
    Controller::start(cluster, move |view| {
        if !view.is_running("kueue-system/kueue")? {
            (started, server) = (None, None);
            return Ok(());
        }
        match started {
            None => {
                webhook::inject_bundle(view, &handle.authority().bundle())?;
                started = Some(Instant::now());
            }
            Some(started) if server.is_none() && started.elapsed() > WEBHOOK_DELAY => {
                let service = "kueue-system/kueue";
                server = Some(HttpsServer::behind_service(
                    &handle,
                    service,
                    webhook::review,
                )?);
            }
            Some(_) if server.is_some() => reconcile(view, &mut stateful_sets)?,
            Some(_) => {}
        }
        Ok(())
    })
}

fn reconcile(view: &View, stateful_sets: &mut StatefulSets) -> Result<()> {
    let workloads = Workloads::read(view)?;
    let stopped = jobs::reconcile(view, &workloads).and(pods::reconcile(view, &workloads));
    // What a deleted Workload stands for is stopped first, but not waited for.
    stopped
        .and_then(|()| workloads.release_deleted(view))
        .and(stateful_sets.reconcile(view, &workloads))
        .and(queues::reconcile(view))
}
