//! The things that break.

use crate::support::*;

pub const CONFIGURATIONS: &str = "validatingwebhookconfigurations.admissionregistration.k8s.io";
pub const DEFINITIONS: &str = "customresourcedefinitions.apiextensions.k8s.io";

/// A Service with one endpoint. Nothing listens behind it until a test starts a server.
pub fn backend(cluster: &Cluster, namespace: &str, name: &str, ready: bool) -> Result<()> {
    let manifests = format!(
        "
apiVersion: v1
kind: Service
metadata: {{ name: {name} }}
spec: {{ ports: [{{ port: 9443 }}] }}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {{ name: {name}, labels: {{ kubernetes.io/service-name: {name} }} }}
addressType: IPv4
ports: [{{ port: 9443 }}]
endpoints: [{{ addresses: [192.0.2.1], conditions: {{ ready: {ready} }} }}]
"
    );
    cluster.apply_in(namespace, &manifests).map(drop)
}

/// Calls the Service `hook` in a namespace.
pub fn client_config(cluster: &Cluster, namespace: &str) -> Value {
    json!({
        "caBundle": cluster.authority().bundle(),
        "service": {"namespace": namespace, "name": "hook", "port": 9443},
    })
}

/// An admission webhook that fails closed, for one kind in the namespace of its Service.
pub fn webhook(cluster: &Cluster, name: &str, namespace: &str, kind: &str, on: &[&str]) -> Value {
    let (plural, group) = kind.split_once('.').unwrap_or((kind, ""));
    json!({
        "name": name,
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
        "timeoutSeconds": 7,
        "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}},
        "rules": [{"apiGroups": [group], "apiVersions": ["*"], "resources": [plural], "operations": on}],
        "clientConfig": client_config(cluster, namespace),
    })
}

pub fn configuration(name: &str, webhooks: &[Value]) -> Value {
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "ValidatingWebhookConfiguration",
        "metadata": {"name": name},
        "webhooks": webhooks,
    })
}

/// Waits until a dry run of a DELETE or PATCH is refused with this text. Admission lags its configuration.
pub fn until_refused(
    cluster: &Cluster,
    verb: &str,
    kind: &str,
    key: &str,
    text: &str,
) -> Result<()> {
    let path = cluster.path(kind, key)? + "?dryRun=All";
    let body = (verb == "PATCH").then(|| json!({}));
    eventually(&format!("{key} is refused with {text:?}"), || {
        let answer = cluster.request(verb, &path, body.as_ref())?;
        Ok(answer.body.text("/message").contains(text))
    })
}

/// All of an object that a repair must put back.
pub fn settings(cluster: &Cluster, kind: &str, name: &str) -> Result<Value> {
    let it = cluster.get(kind, name)?.context("it is gone")?;
    let metadata = &it["metadata"];
    Ok(json!({
        "labels": metadata["labels"],
        "annotations": metadata["annotations"],
        "webhooks": it["webhooks"],
        "spec": it["spec"],
    }))
}

pub fn owned(mut child: Value, owner: &Value) -> Value {
    child["metadata"]["ownerReferences"] = json!([{
        "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner.name(),
        "uid": owner.uid(), "blockOwnerDeletion": true,
    }]);
    child
}

/// A Node whose kubelet never ends a pod.
pub fn node(cluster: &Cluster, name: &str, ready: &str) -> Result<()> {
    cluster.apply_json(&json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}}))?;
    let status = json!({"conditions": [{"type": "Ready", "status": ready}]});
    cluster.patch_status("nodes", name, &status).map(drop)
}

pub fn pod(namespace: &str, name: &str, node: &str, grace: u32) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {
            "nodeName": node,
            "terminationGracePeriodSeconds": grace,
            "containers": [{"name": "main", "image": "none"}],
        },
    })
}

/// The claim `data` and the pod `user`, which mounts it.
pub fn claim_in_use(cluster: &Cluster, namespace: &str, node: &str) -> Result<()> {
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    cluster.apply_in(namespace, claim)?;
    let mut user = pod(namespace, "user", node, 1);
    user["spec"]["volumes"] =
        json!([{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]);
    cluster.create(&user).map(drop)
}

pub fn until_terminating(cluster: &Cluster, kind: &str, key: &str) -> Result<()> {
    eventually(&format!("{key} is terminating"), || {
        Ok(cluster
            .get(kind, key)?
            .is_some_and(|it| it.is_terminating()))
    })
}

pub fn until_condition(cluster: &Cluster, namespace: &str, condition: &str) -> Result<()> {
    eventually(&format!("{namespace} has {condition}"), || {
        let found = cluster.get("namespaces", namespace)?;
        Ok(found.is_some_and(|it| it.has_condition(condition)))
    })
}
