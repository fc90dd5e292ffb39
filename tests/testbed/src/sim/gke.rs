//! GKE's controller of network endpoint groups.

use std::collections::{BTreeMap, HashMap};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::{Cloud, Cluster, Controller, Crd, Object};

/// The *kind* of the objects that stand for the groups.
pub const GROUPS: &str = "servicenetworkendpointgroups.networking.gke.io";

const FINALIZER: &str = "networking.gke.io/neg-finalizer";
const STATUS: &str = "cloud.google.com/neg-status";
/// The real controller collects groups every two minutes. This outlasts the recipe's `settle`.
const COLLECT_AFTER: Duration = Duration::from_secs(8);

pub(super) fn kinds() -> Vec<Crd> {
    vec![Crd::new("networking.gke.io", "ServiceNetworkEndpointGroup").version("v1beta1")]
}

/// Keeps groups for each Service of a namespace: `<name>-ingress` while an Ingress has it as its
/// default backend, and `<name>-standalone` if it asks for one. A group that its Service no longer
/// lists is collected a while later. It turns terminating only if the Service still has another.
pub fn start(cluster: &Cluster, namespace: &'static str, cloud: &Cloud) -> Controller {
    let (cloud, mut unlisted_since) = (cloud.clone(), HashMap::new());
    Controller::start(cluster, move |view| {
        let ingresses = view.watched("ingresses.networking.k8s.io", namespace)?;
        let groups = view.watched(GROUPS, namespace)?;
        let (mut listed, mut in_use) = (Vec::new(), Vec::new());
        for service in view.watched("services", namespace)? {
            let annotations = &service["metadata"]["annotations"];
            let mut backends = ingresses
                .iter()
                .map(|it| it.text("/spec/defaultBackend/service/name"));
            let uses = [
                ("80", "ingress", backends.any(|it| it == service.name())),
                (
                    "81",
                    "standalone",
                    annotations["cloud.google.com/neg"].is_string(),
                ),
            ];
            let wanted: BTreeMap<_, _> = (uses.iter().filter(|it| it.2))
                .map(|(port, purpose, _)| (port, format!("{}-{purpose}", service.name())))
                .collect();
            let status = json!({ "network_endpoint_groups": wanted }).to_string();
            let status = json!((!wanted.is_empty()).then_some(status));
            if annotations[STATUS] != status {
                let patch = json!({ "metadata": { "annotations": { STATUS: status } } });
                view.patch("services", &service.key(), &patch)?;
            }
            for name in wanted.into_values() {
                if groups.iter().all(|it| it.name() != name) {
                    view.create(&group(&service, &name))?;
                    cloud.create(&name)?;
                }
                listed.push(name);
                in_use.push(json!(service.name()));
            }
        }
        for group in groups
            .iter()
            .filter(|it| listed.iter().all(|name| name != it.name()))
        {
            let since = unlisted_since
                .entry(group.key())
                .or_insert_with(Instant::now);
            let service = &group["metadata"]["labels"]["networking.gke.io/service-name"];
            if in_use.contains(service) && !group.is_terminating() {
                view.delete(GROUPS, &group.key())?;
            } else if since.elapsed() > COLLECT_AFTER {
                cloud.remove(group.name())?;
                view.remove_finalizer(group, FINALIZER)?;
                view.delete(GROUPS, &group.key())?;
            }
        }
        Ok(())
    })
}

fn group(service: &Value, name: &str) -> Value {
    let labels = json!({
        "networking.gke.io/managed-by": "neg-controller",
        "networking.gke.io/service-name": service.name(),
    });
    let metadata = json!({ "namespace": service.namespace(), "name": name, "labels": labels, "finalizers": [FINALIZER] });
    let group = json!({ "apiVersion": "networking.gke.io/v1beta1", "kind": "ServiceNetworkEndpointGroup", "metadata": metadata });
    super::owned_by(service, group)
}
