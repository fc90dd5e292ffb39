//! KEDA's operator.

use super::{Keeper, kind_of};
use crate::{Cloud, Cluster, Controller, Crd, Object};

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

/// Serves the whole cluster. Each object's scale loop or connection is a cloud resource.
pub fn start(cluster: &Cluster, cloud: &Cloud) -> Controller {
    let mut keeper = Keeper::new(cloud);
    Controller::start(cluster, move |view| {
        for kind in kinds() {
            for object in view.watched(&kind.name(), "")? {
                keeper.keep(
                    view,
                    &object,
                    "finalizer.keda.sh",
                    &format!("{}/{}", kind_of(&object), object.name()),
                )?;
            }
        }
        Ok(())
    })
}
