//! CloudNativePG, with one instance to a Cluster. Paths in this module's comments are in
//! <https://github.com/cloudnative-pg/cloudnative-pg/tree/main/internal>.

use anyhow::Result;
use serde_json::{Value, json};

use super::{each, ensure_child, hold, owned_by};
use crate::{Cluster, Controller, Object, View};

/// The *kind* of Clusters.
pub const CLUSTERS: &str = "clusters.postgresql.cnpg.io";
/// The *kind* of Databases.
pub const DATABASES: &str = "databases.postgresql.cnpg.io";

const FINALIZER: &str = "cnpg.io/deleteDatabase";

/// While `workload` runs, a Cluster has no finalizer, owns its pod, claim and Services, and gets
/// them back if they go. A Database has a finalizer and no owner.
pub fn start(cluster: &Cluster, workload: &str) -> Controller {
    let workload = workload.to_owned();
    Controller::start(cluster, move |view| {
        let operator_runs = view.is_running(&workload)?;
        let clusters = view.watched(CLUSTERS, "")?;
        let made = each(clusters.iter().filter(|_| operator_runs), |cluster| {
            each(parts(cluster), |part| {
                ensure_child(view, cluster, &owned_by(cluster, part))
            })
        });
        made.and(each(view.watched(DATABASES, "")?, |database| {
            let key = format!(
                "{}/{}",
                database.namespace(),
                database.text("/spec/cluster/name")
            );
            let exists = clusters.iter().any(|cluster| cluster.key() == key);
            reconcile_database(view, &database, exists.then_some(&key), operator_runs)
        }))
    })
}

/// The primary's own process serves the finalizer (`management/controller/database_controller.go`).
/// The operator only removes it once the Cluster is gone (`controller/finalizers_delete.go`).
fn reconcile_database(
    view: &View,
    database: &Value,
    cluster: Option<&String>,
    operator_runs: bool,
) -> Result<()> {
    match cluster {
        Some(key) if view.is_running(&format!("{key}-1"))? => {
            hold(view, database, FINALIZER, false)
        }
        None if operator_runs => view.remove_finalizer(database, FINALIZER),
        _ => Ok(()),
    }
}

fn parts(cluster: &Value) -> Vec<Value> {
    let labels = json!({ "cnpg.io/cluster": cluster.name() });
    let part = |kind: &str, name: &str, spec: Value| {
        let metadata = json!({ "namespace": cluster.namespace(), "name": name, "labels": labels });
        json!({ "apiVersion": "v1", "kind": kind, "metadata": metadata, "spec": spec })
    };
    let service = |name: &str, kind: &str| {
        let spec = json!({ "type": kind, "selector": labels, "ports": [{ "port": 5432 }] });
        part("Service", name, spec)
    };
    let (instance, spec) = (format!("{}-1", cluster.name()), &cluster["spec"]);
    let claim = json!({
        "storageClassName": spec["storage"]["storageClass"],
        "accessModes": ["ReadWriteOnce"],
        "resources": { "requests": { "storage": spec["storage"]["size"] } },
    });
    let pod = json!({
        "nodeSelector": spec["affinity"]["nodeSelector"],
        "containers": [{ "name": "postgres", "image": "ghcr.io/cloudnative-pg/postgresql:17" }],
        "volumes": [{ "name": "pgdata", "persistentVolumeClaim": { "claimName": instance } }],
    });
    let mut parts = vec![
        part("PersistentVolumeClaim", &instance, claim),
        part("Pod", &instance, pod),
        service(&format!("{}-rw", cluster.name()), "ClusterIP"),
    ];
    for additional in spec.items("/managed/services/additional") {
        let template = &additional["serviceTemplate"];
        parts.push(service(template.name(), template.text("/spec/type")));
    }
    parts
}
