//! The objects that these tests are made of.

use crate::support::*;

pub const GIZMO_FINALIZER: &str = "gizmos.zork.test/dispose";

pub fn gizmos() -> Crd {
    Crd::new("zork.test", "Gizmo")
}

/// With no namespace in `key`, a chart's own.
pub fn object(api_version: &str, kind: &str, key: &str, spec: Value) -> Value {
    let (namespace, name) = key.split_once('/').unwrap_or(("", key));
    let mut object =
        json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec});
    if !namespace.is_empty() {
        object["metadata"]["namespace"] = namespace.into();
    }
    object
}

/// `pod` adds to the pod's spec.
pub fn template(key: &str, image: &str, mut pod: Value) -> Value {
    if pod["containers"].is_null() {
        pod["containers"] = json!([{"name": "main", "image": image}]);
    }
    json!({"metadata": {"labels": {"app": key.rsplit('/').next()}}, "spec": pod})
}

pub fn workload(kind: &str, key: &str, image: &str, pod: Value) -> Value {
    let template = template(key, image, pod);
    let selector = json!({"matchLabels": template["metadata"]["labels"]});
    object(
        "apps/v1",
        kind,
        key,
        json!({"selector": selector, "template": template}),
    )
}

pub fn mounting(claim: &str) -> Value {
    json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}]})
}

pub fn claim(key: &str) -> Value {
    let size = json!({"requests": {"storage": "1Gi"}});
    let spec =
        json!({"storageClassName": "gp3", "accessModes": ["ReadWriteOnce"], "resources": size});
    object("v1", "PersistentVolumeClaim", key, spec)
}

pub fn load_balancer(key: &str) -> Value {
    object(
        "v1",
        "Service",
        key,
        json!({"type": "LoadBalancer", "ports": [{"port": 80}]}),
    )
}

pub fn budget(key: &str, app: &str) -> Value {
    let spec = json!({"maxUnavailable": 0, "selector": {"matchLabels": {"app": app}}});
    object("policy/v1", "PodDisruptionBudget", key, spec)
}

pub fn pre_delete_hook(mut pod: Value) -> Value {
    pod["restartPolicy"] = "Never".into();
    let mut job = object(
        "batch/v1",
        "Job",
        "backup",
        json!({"template": template("backup", "backup", pod)}),
    );
    job["metadata"]["annotations"] =
        json!({"helm.sh/hook": "pre-delete", "helm.sh/hook-delete-policy": "hook-succeeded"});
    job
}

/// A Role with one rule, and its binding to the account.
pub fn role_of(account: &str, rule: Value) -> [Value; 2] {
    let (version, metadata) = ("rbac.authorization.k8s.io/v1", json!({"name": account}));
    [
        json!({"apiVersion": version, "kind": "Role", "metadata": metadata, "rules": [rule]}),
        json!({
            "apiVersion": version, "kind": "RoleBinding", "metadata": metadata,
            "roleRef": {"kind": "Role", "name": account}, "subjects": [{"kind": "ServiceAccount", "name": account}],
        }),
    ]
}

/// For the group `api.zork.test`.
pub fn api_service(namespace: &str, service: &str) -> Value {
    let spec = json!({
        "group": "api.zork.test", "version": "v1", "service": {"namespace": namespace, "name": service},
        "groupPriorityMinimum": 1000, "versionPriority": 1, "insecureSkipTLSVerify": true,
    });
    object(
        "apiregistration.k8s.io/v1",
        "APIService",
        "v1.api.zork.test",
        spec,
    )
}

pub fn chart(name: &str, templates: impl IntoIterator<Item = Value>) -> Result<Chart> {
    let chart = Chart::new()?.file(
        "Chart.yaml",
        format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n"),
    )?;
    let mut templates = templates.into_iter().enumerate();
    templates.try_fold(chart, |chart, (index, it)| {
        chart.file(&format!("templates/{index}.yaml"), it)
    })
}

/// `clean --data delete --yes` in one namespace.
pub fn clean(home: &Home) -> Result<Invocation> {
    Ok(Invocation::of(BINARY)
        .args(["clean", "--data", "delete", "--yes", "-n", &home.namespace])
        .env(
            "KUBECONFIG",
            home.cluster.kubeconfig(home.cluster.provider())?,
        ))
}
