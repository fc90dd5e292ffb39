//! A cloud's service controller, which deletes one load balancer at a time.

use std::time::{Duration, Instant};

use crate::object::split_key;
use crate::{Cluster, Controller, Object, Result, json};

/// What it keeps on each Service that has a load balancer.
pub const FINALIZER: &str = "service.kubernetes.io/load-balancer-cleanup";

/// Creates a Service whose load balancer has the address `<namespace>-<name>.lb.test`.
pub fn create(cluster: &Cluster, key: &str) -> Result<()> {
    let (namespace, name) = split_key(key);
    cluster.create(&json!({
        "apiVersion": "v1", "kind": "Service",
        "metadata": {"namespace": namespace, "name": name, "finalizers": [FINALIZER]},
        "spec": {"type": "LoadBalancer", "ports": [{"port": 80}], "allocateLoadBalancerNodePorts": false},
    }))?;
    let address = json!({"hostname": format!("{namespace}-{name}.lb.test")});
    cluster
        .patch_status(
            "services",
            key,
            &json!({"loadBalancer": {"ingress": [address]}}),
        )
        .map(drop)
}

/// It takes them in the order of their keys, and needs `each` for each.
pub fn start(cluster: &Cluster, each: Duration) -> Controller {
    let mut busy_since = None;
    Controller::start(cluster, move |view| {
        let services = view.watched("services", "")?;
        let next = services
            .iter()
            .find(|it| it.is_terminating() && it.finalizers().contains(&FINALIZER));
        if let Some(service) =
            next.filter(|_| busy_since.get_or_insert_with(Instant::now).elapsed() >= each)
        {
            busy_since = None;
            view.remove_finalizer(service, FINALIZER)?;
        }
        Ok(())
    })
}

/// Gives each of `count` namespaces a load balancer, and a claim that must wait for it.
pub fn populate(cluster: &Cluster, count: usize) -> Result<()> {
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    for _ in 0..count {
        let namespace = cluster.namespace("team")?;
        create(cluster, &format!("{namespace}/web"))?;
        cluster.apply_in(&namespace, claim)?;
    }
    Ok(())
}
