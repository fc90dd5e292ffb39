//! A scenario as Kubernetes objects and a catalog file.

use super::scenario::{Effect, Evidence, Id, Kind, Operator, Scenario};
use crate::support::{Object, Value, json};

const DRIVER: &str = "disks.seeded.test";
const RBAC: &str = "rbac.authorization.k8s.io";

/// `created` has the things before `id`, as stored.
pub fn object(scenario: &Scenario, id: Id, created: &[Value]) -> Value {
    let (thing, name) = (&scenario.things[id], scenario.name(id));
    let mut object = body(scenario, id, created);
    let metadata = &mut object["metadata"];
    metadata["name"] = json!(name);
    metadata["finalizers"] = scenario.finalizer(id).into_iter().collect();
    if thing.kind.is_namespaced() {
        metadata["namespace"] = json!(thing.namespace);
    }
    let reference = |(at, owner): (usize, &Id)| {
        let owner = &created[*owner];
        json!({
            "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner.name(),
            "uid": owner.uid(), "controller": thing.is_controlled && at == 0,
        })
    };
    if !matches!(thing.kind, Kind::Volume { .. }) {
        metadata["ownerReferences"] = thing.owners.iter().enumerate().map(reference).collect();
    }
    if let Some(operator) = scenario.operators.iter().find(|it| it.deployment == id) {
        if operator.evidence == Evidence::Release {
            *metadata = merged(metadata, &release_marks(scenario, Some(operator)));
        }
        object["spec"]["template"]["spec"]["serviceAccountName"] = json!(name);
    }
    if let Some(place) = thing.protection {
        object["metadata"][place]["teardown/protect"] = json!("true");
    }
    object
}

fn merged(first: &Value, second: &Value) -> Value {
    let entries = [first, second].into_iter().filter_map(Value::as_object);
    Value::Object(entries.flat_map(Clone::clone).collect())
}

fn body(scenario: &Scenario, id: Id, created: &[Value]) -> Value {
    let (thing, name) = (&scenario.things[id], scenario.name(id));
    let mount = |claim: &Id| {
        let claim = scenario.name(*claim);
        json!({ "name": claim, "persistentVolumeClaim": { "claimName": claim } })
    };
    let pod = json!({
        "containers": [{ "name": "main", "image": format!("registry.test/{name}:1") }],
        "volumes": thing.mounts.iter().map(mount).collect::<Value>(),
        "restartPolicy": if thing.kind == Kind::Job { "Never" } else { "Always" },
    });
    let template = json!({ "metadata": { "labels": { "app": name } }, "spec": pod });
    let replicated =
        json!({ "selector": { "matchLabels": { "app": name } }, "template": template });
    let disk = json!({ "storageClassName": "disks", "accessModes": ["ReadWriteMany"] });
    let (size, ports) = (json!({ "storage": "1Gi" }), json!([{ "port": 80 }]));
    let of = |version, kind, spec| json!({ "apiVersion": version, "kind": kind, "spec": spec });
    match thing.kind {
        Kind::Custom(_) => thing.kind.crd().unwrap().object(&name, &[]),
        Kind::ConfigMap => json!({ "apiVersion": "v1", "kind": "ConfigMap" }),
        Kind::ClusterIp => of("v1", "Service", json!({ "ports": ports })),
        Kind::LoadBalancer => {
            let spec = json!({ "type": "LoadBalancer", "ports": ports });
            of("v1", "Service", spec)
        }
        Kind::Claim => {
            let spec = json!({ "resources": { "requests": size } });
            of("v1", "PersistentVolumeClaim", merged(&disk, &spec))
        }
        Kind::Volume { claim, retained } => {
            let claim = &created[claim];
            let spec = json!({
                "capacity": size,
                "claimRef": { "namespace": claim.namespace(), "name": claim.name(), "uid": claim.uid() },
                "persistentVolumeReclaimPolicy": if retained { "Retain" } else { "Delete" },
                "csi": { "driver": DRIVER, "volumeHandle": name },
            });
            let mut volume = of("v1", "PersistentVolume", merged(&disk, &spec));
            volume["metadata"]["annotations"]["pv.kubernetes.io/provisioned-by"] = json!(DRIVER);
            volume
        }
        Kind::Deployment => of("apps/v1", "Deployment", replicated),
        Kind::StatefulSet => {
            let spec = merged(&replicated, &json!({ "serviceName": name }));
            of("apps/v1", "StatefulSet", spec)
        }
        Kind::Job => of("batch/v1", "Job", json!({ "template": template })),
        Kind::Pod => of("v1", "Pod", pod),
    }
}

/// What Helm puts in the metadata of the operator's objects. For none, a patch that removes that.
pub fn release_marks(scenario: &Scenario, operator: Option<&Operator>) -> Value {
    let id = operator.map(|it| it.deployment);
    json!({
        "labels": { "app.kubernetes.io/managed-by": id.map(|_| "Helm") },
        "annotations": {
            "meta.helm.sh/release-name": id.map(|id| format!("release{id}")),
            "meta.helm.sh/release-namespace": id.map(|id| scenario.things[id].namespace),
        },
    })
}

/// The operator's account, role and binding, each with its *kind*.
pub fn rights(scenario: &Scenario, operator: &Operator) -> [(String, Value); 3] {
    let rule = |kind: &Kind, verbs: &[&str]| {
        let name = kind.name();
        let (plural, group) = name.split_once('.').unwrap_or((&name, ""));
        json!({ "apiGroups": [group], "resources": [plural], "verbs": verbs })
    };
    let mut rules = vec![rule(&operator.reads, &["get", "list", "watch"])];
    if operator.evidence == Evidence::Role {
        let verbs = ["get", "list", "watch", "update", "patch"];
        rules.extend(operator.serves.iter().map(|kind| rule(kind, &verbs)));
    }
    let (name, version) = (scenario.name(operator.deployment), format!("{RBAC}/v1"));
    let namespace = scenario.things[operator.deployment].namespace;
    let account = json!({
        "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "namespace": namespace, "name": name },
    });
    let role = json!({
        "apiVersion": version, "kind": "ClusterRole", "metadata": { "name": name }, "rules": rules,
    });
    let binding = json!({
        "apiVersion": version, "kind": "ClusterRoleBinding", "metadata": { "name": name },
        "roleRef": { "apiGroup": RBAC, "kind": "ClusterRole", "name": name },
        "subjects": [{ "kind": "ServiceAccount", "namespace": namespace, "name": name }],
    });
    [
        ("serviceaccounts".into(), account),
        (format!("clusterroles.{RBAC}"), role),
        (format!("clusterrolebindings.{RBAC}"), binding),
    ]
}

pub fn catalog(scenario: &Scenario) -> Value {
    let kind = |(kind, effect): (Kind, &Effect)| {
        let effect = match effect {
            Effect::FreesInfrastructure => "frees_infrastructure",
            Effect::DestroysData => "destroys_data",
            Effect::ReachesOutside => "reaches_outside",
            Effect::OutOfBounds => "out_of_bounds",
            Effect::Unknown => return None,
        };
        Some(json!({ "kinds": [kind.name()], "effect": effect }))
    };
    let controller = |it: &Operator| {
        let name = scenario.name(it.deployment);
        let kinds: Value = it.serves.iter().map(|kind| kind.name()).collect();
        json!({ "name": name, "images": [name], "kinds": kinds, "finalizers": [it.finalizer()] })
    };
    let known = (scenario.operators.iter()).filter(|it| it.evidence == Evidence::Catalog);
    json!({
        "kinds": Kind::custom().zip(&scenario.effects).filter_map(kind).collect::<Value>(),
        "controllers": known.map(controller).collect::<Value>(),
    })
}
