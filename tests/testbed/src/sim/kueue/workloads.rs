//! Making, finding and finishing Workloads.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

use super::{IN_USE, QUEUE_LABEL, WORKLOADS, each};
use crate::sim::kind_of;
use crate::{Crd, Object, View};

/// The Workloads as one round sees them.
pub struct Workloads(HashMap<String, Arc<Value>>);

impl Workloads {
    pub fn read(view: &View) -> Result<Self> {
        let all = view.watched(WORKLOADS, "")?;
        Ok(Self(all.into_iter().map(|it| (it.key(), it)).collect()))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.0.get(key).map(|workload| &**workload)
    }

    pub fn release_deleted(&self, view: &View) -> Result<()> {
        let deleted = self.0.values().filter(|it| it.is_terminating());
        each(deleted, |workload| view.remove_finalizer(workload, IN_USE))
    }
}

/// The key of the Workload of an object, or of an owner reference. The suffix comes from the UID,
/// so a new pod's Workload has a new name (`jobframework/workload_names.go`).
pub fn key_for(namespace: &str, owner: &Value) -> String {
    let metadata = owner.get("metadata").unwrap_or(owner);
    let kind = owner.text("/kind").to_lowercase();
    format!(
        "{namespace}/{kind}-{}-{:.5}",
        metadata.text("/name"),
        metadata.text("/uid")
    )
}

/// A Workload for `count` pods of `spec`, in the queue that `job` names.
pub fn workload(key: &str, job: &Value, spec: &Value, count: u64) -> Value {
    let kind = Crd::new("kueue.x-k8s.io", "Workload").version("v1beta2");
    let mut workload = kind.object(key, &[IN_USE]);
    workload["spec"] = json!({
        "queueName": job.text(QUEUE_LABEL),
        "podSets": [{ "name": "main", "count": count, "template": { "spec": spec } }],
    });
    workload
}

/// An owner reference that is not a controller's.
pub fn reference(owner: &Value) -> Value {
    json!({ "apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner.name(), "uid": owner.uid() })
}

pub fn holds_quota(workload: &Value) -> bool {
    workload.has_condition("Admitted") && !workload.has_condition("Finished")
}

/// Gives back its quota and drops its finalizer. It stays until its owners are gone.
pub fn finish(view: &View, workload: &Value) -> Result<()> {
    if workload.has_condition("Finished") {
        return view.remove_finalizer(workload, IN_USE);
    }
    let mut conditions = workload.items("/status/conditions").to_vec();
    conditions.push(json!({ "type": "Finished", "status": "True" }));
    update(
        view,
        workload,
        json!({ "status": { "conditions": conditions } }),
    )
}

/// A merge patch that fails if the object has changed since it was read.
pub fn update(view: &View, object: &Value, mut patch: Value) -> Result<()> {
    patch["metadata"]["resourceVersion"] = object["metadata"]["resourceVersion"].clone();
    view.patch(&kind_of(object), &object.key(), &patch)
        .map(drop)
}
