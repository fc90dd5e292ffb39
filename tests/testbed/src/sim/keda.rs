//! KEDA's operator.

use anyhow::Result;

use super::{Keeper, each};
use crate::{Cloud, Cluster, Controller, Crd, Object, View};

/// Every kind that carries KEDA's finalizer, scalers first.
pub fn kinds() -> Vec<Crd> {
    let kind = |group, kind| Crd::new(group, kind).version("v1alpha1");
    vec![
        kind("keda.sh", "ScaledObject"),
        kind("keda.sh", "ScaledJob"),
        kind("keda.sh", "TriggerAuthentication"),
        kind("keda.sh", "ClusterTriggerAuthentication").cluster_scoped(),
        kind("eventing.keda.sh", "CloudEventSource"),
        kind("eventing.keda.sh", "ClusterCloudEventSource").cluster_scoped(),
    ]
}

/// Serves the whole cluster while `workload` runs. Each object's scale loop or connection is a
/// cloud resource.
pub fn start_in(cluster: &Cluster, workload: &str, cloud: &Cloud) -> Controller {
    let mut keeper = Keeper::new(cloud);
    Controller::start_in(cluster, workload, move |view| reconcile(view, &mut keeper))
}

/// [`start_in`], for a KEDA that runs outside the cluster.
pub fn start(cluster: &Cluster, cloud: &Cloud) -> Controller {
    let mut keeper = Keeper::new(cloud);
    Controller::start(cluster, move |view| reconcile(view, &mut keeper))
}

fn reconcile(view: &View, keeper: &mut Keeper) -> Result<()> {
    each(kinds().iter().map(Crd::name), |kind| {
        each(view.watched(&kind, "")?, |object| {
            let id = format!("{kind}/{}", object.name());
            keeper.keep(view, &object, "finalizer.keda.sh", &id)
        })
    })
}
