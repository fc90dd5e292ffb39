//! GKE's controller of network endpoint groups.

use std::time::{Duration, Instant};

use super::hold;
use crate::{Cloud, Cluster, Controller, Crd, Object};

/// The *kind* of the objects that stand for the groups.
pub const GROUPS: &str = "servicenetworkendpointgroups.networking.gke.io";

const FINALIZER: &str = "networking.gke.io/neg-finalizer";
/// The real controller collects groups every two minutes.
const COLLECT_AFTER: Duration = Duration::from_secs(4);

pub(super) fn kinds() -> Vec<Crd> {
    vec![Crd::new("networking.gke.io", "ServiceNetworkEndpointGroup").version("v1beta1")]
}

/// Keeps a cloud resource for each group in a namespace. The one named `ingress` is deleted only
/// once the namespace has no Ingress, and collected a while later.
pub fn start(cluster: &Cluster, namespace: &'static str, cloud: &Cloud) -> Controller {
    let (cloud, mut last_needed) = (cloud.clone(), Instant::now());
    Controller::start(cluster, move |view| {
        if !view
            .watched("ingresses.networking.k8s.io", namespace)?
            .is_empty()
        {
            last_needed = Instant::now();
        }
        for group in view.watched(GROUPS, namespace)? {
            let unneeded_for = if group.name() == "ingress" {
                last_needed.elapsed()
            } else {
                Duration::ZERO
            };
            let collected = unneeded_for > COLLECT_AFTER;
            if collected {
                cloud.remove(group.name())?
            } else {
                cloud.create(group.name())?
            }
            hold(view, &group, FINALIZER, !collected)?;
            if unneeded_for > Duration::from_millis(500) && !group.is_terminating() {
                view.delete(GROUPS, &group.key())?;
            }
        }
        Ok(())
    })
}
