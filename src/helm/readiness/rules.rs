//! For each kind, why an object is not ready yet.

use serde_json::Value;
use teardown_support::words::excerpt;

use crate::api::Builtin;

/// The kinds that have a rule.
pub const JUDGED: [Builtin; 7] = [
    Builtin::Deployment,
    Builtin::StatefulSet,
    Builtin::DaemonSet,
    Builtin::ReplicaSet,
    Builtin::Pod,
    Builtin::CustomResourceDefinition,
    Builtin::APIService,
];

/// `None` if the object is ready.
pub fn why_not_ready(kind: Builtin, object: &Value) -> Option<String> {
    if !object["metadata"]["deletionTimestamp"].is_null() {
        return Some("it is being deleted".into());
    }
    match kind {
        Builtin::Deployment => unseen(object).or_else(|| deployment(object)),
        Builtin::StatefulSet => unseen(object).or_else(|| stateful_set(object)),
        Builtin::DaemonSet => unseen(object).or_else(|| daemon_set(object)),
        Builtin::ReplicaSet => unseen(object).or_else(|| available(object)),
        Builtin::Pod => pod(object),
        Builtin::CustomResourceDefinition => definition(object),
        Builtin::APIService => lacks(object, "Available"),
        _ => None,
    }
}

fn unseen(object: &Value) -> Option<String> {
    let generation = object["metadata"]["generation"].as_u64().unwrap_or(0);
    (status(object, "observedGeneration") < generation)
        .then(|| "its controller has not seen the latest change".into())
}

fn deployment(object: &Value) -> Option<String> {
    let updated = status(object, "updatedReplicas");
    let rollout = || {
        short(updated, replicas(object), "updated").or_else(|| {
            let old = status(object, "replicas").saturating_sub(updated);
            (old > 0).then(|| format!("{old} of its pods are still of an older revision"))
        })
    };
    // A paused rollout never finishes, so the pods that it has must do.
    let rolling = (object["spec"]["paused"] != true).then(rollout).flatten();
    let why = rolling.or_else(|| available(object))?;
    let stall = condition(object, "ReplicaFailure", "True")
        .or_else(|| condition(object, "Progressing", "False"));
    Some(with_cause(why, stall))
}

fn available(object: &Value) -> Option<String> {
    let available = status(object, "availableReplicas");
    short(available, replicas(object), "available")
}

fn stateful_set(object: &Value) -> Option<String> {
    let strategy = &object["spec"]["updateStrategy"];
    let held_back = match strategy["type"].as_str() {
        Some("OnDelete") => u64::MAX,
        _ => strategy["rollingUpdate"]["partition"].as_u64().unwrap_or(0),
    };
    let to_update = replicas(object).saturating_sub(held_back);
    available(object).or_else(|| short(status(object, "updatedReplicas"), to_update, "updated"))
}

fn daemon_set(object: &Value) -> Option<String> {
    let wanted = status(object, "desiredNumberScheduled");
    let on_delete = object["spec"]["updateStrategy"]["type"] == "OnDelete";
    let to_update = if on_delete { 0 } else { wanted };
    short(
        status(object, "updatedNumberScheduled"),
        to_update,
        "updated",
    )
    .or_else(|| short(status(object, "numberAvailable"), wanted, "available"))
}

fn pod(object: &Value) -> Option<String> {
    let status = &object["status"];
    if status["phase"] == "Succeeded" || condition(object, "Ready", "True").is_some() {
        return None;
    }
    if let Some(unscheduled) = condition(object, "PodScheduled", "False") {
        return Some(with_cause("it has no node".into(), Some(unscheduled)));
    }
    let containers = items(&status["initContainerStatuses"])
        .iter()
        .chain(items(&status["containerStatuses"]));
    let waiting = containers
        .map(|container| &container["state"]["waiting"])
        .find(|waiting| waiting.is_object());
    let why = match status["phase"].as_str().unwrap_or("Pending") {
        "Running" => "it is running, and not ready".into(),
        phase => format!("it is {}", excerpt(phase)),
    };
    Some(with_cause(why, waiting))
}

fn definition(object: &Value) -> Option<String> {
    match condition(object, "NamesAccepted", "False") {
        Some(clash) => Some(with_cause("its names are refused".into(), Some(clash))),
        None => lacks(object, "Established"),
    }
}

fn lacks(object: &Value, name: &str) -> Option<String> {
    let why = || {
        with_cause(
            format!("it is not {name}"),
            condition(object, name, "False"),
        )
    };
    condition(object, name, "True").is_none().then(why)
}

fn short(have: u64, wanted: u64, state: &str) -> Option<String> {
    (have < wanted).then(|| format!("{have} of {wanted} pods are {state}"))
}

/// Adds the `reason` and `message` of a condition or a container state.
fn with_cause(why: String, cause: Option<&Value>) -> String {
    let parts = ["reason", "message"].map(|key| cause.and_then(|cause| cause[key].as_str()));
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    if parts.is_empty() {
        why
    } else {
        format!("{why} ({})", excerpt(&parts.join(": ")))
    }
}

fn condition<'a>(object: &'a Value, name: &str, status: &str) -> Option<&'a Value> {
    items(&object["status"]["conditions"])
        .iter()
        .find(|it| it["type"] == name && it["status"] == status)
}

fn replicas(object: &Value) -> u64 {
    object["spec"]["replicas"].as_u64().unwrap_or(1)
}

fn status(object: &Value, field: &str) -> u64 {
    object["status"][field].as_u64().unwrap_or(0)
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::parse_yaml;

    /// Each row is an object, then `=>`, then why it is not ready, or nothing.
    fn check(kind: Builtin, table: &str) {
        for row in table.trim().lines() {
            let (object, expected) = row.split_once("=>").unwrap();
            let why = why_not_ready(kind, &parse_yaml(object.trim()).unwrap());
            assert_eq!(why.unwrap_or_default(), expected.trim(), "{object}");
        }
    }

    #[test]
    fn deployments() {
        check(Builtin::Deployment, "
            {status: {replicas: 1, updatedReplicas: 1, availableReplicas: 1}} =>
            {spec: {replicas: 0}} =>
            {metadata: {generation: 2}, status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, availableReplicas: 1}} => its controller has not seen the latest change
            {spec: {replicas: 2}, status: {replicas: 2, updatedReplicas: 1, availableReplicas: 2}} => 1 of 2 pods are updated
            {status: {replicas: 2, updatedReplicas: 1, availableReplicas: 1}} => 1 of its pods are still of an older revision
            {spec: {replicas: 2}, status: {replicas: 2, updatedReplicas: 2, availableReplicas: 1}} => 1 of 2 pods are available
            {spec: {paused: true}, status: {replicas: 1, availableReplicas: 1}} =>
            {spec: {paused: true}} => 0 of 1 pods are available
            {status: {conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreate, message: quota}]}} => 0 of 1 pods are updated (FailedCreate: quota)
            {metadata: {deletionTimestamp: x}, spec: {replicas: 0}} => it is being deleted
        ");
    }

    #[test]
    fn stateful_sets() {
        check(Builtin::StatefulSet, "
            {spec: {replicas: 3}, status: {availableReplicas: 3, updatedReplicas: 3}} =>
            {spec: {replicas: 3}, status: {availableReplicas: 2, updatedReplicas: 3}} => 2 of 3 pods are available
            {spec: {replicas: 3}, status: {availableReplicas: 3, updatedReplicas: 1}} => 1 of 3 pods are updated
            {spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {availableReplicas: 3, updatedReplicas: 1}} =>
            {spec: {replicas: 3, updateStrategy: {type: OnDelete}}, status: {availableReplicas: 3}} =>
        ");
    }

    #[test]
    fn daemon_sets_and_replica_sets() {
        check(Builtin::DaemonSet, "
            {metadata: {generation: 1}, status: {desiredNumberScheduled: 0}} => its controller has not seen the latest change
            {metadata: {generation: 1}, status: {observedGeneration: 1, desiredNumberScheduled: 0}} =>
            {status: {desiredNumberScheduled: 2, updatedNumberScheduled: 1, numberAvailable: 2}} => 1 of 2 pods are updated
            {status: {desiredNumberScheduled: 2, updatedNumberScheduled: 2, numberAvailable: 1}} => 1 of 2 pods are available
            {spec: {updateStrategy: {type: OnDelete}}, status: {desiredNumberScheduled: 2, numberAvailable: 2}} =>
        ");
        check(
            Builtin::ReplicaSet,
            "
            {status: {availableReplicas: 1}} =>
            {status: {readyReplicas: 1}} => 0 of 1 pods are available
        ",
        );
    }

    #[test]
    fn pods() {
        check(
            Builtin::Pod,
            r#"
            {status: {phase: Succeeded}} =>
            {status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}} =>
            {status: {phase: Running}} => it is running, and not ready
            {status: {phase: Failed}} => it is Failed
            {status: {conditions: [{type: PodScheduled, status: 'False', message: "no\nroom"}]}} => it has no node (no room)
            {status: {phase: Pending, containerStatuses: [{state: {running: {}}}, {state: {waiting: {reason: ErrImagePull}}}]}} => it is Pending (ErrImagePull)
        "#,
        );
    }

    #[test]
    fn definitions_and_api_services() {
        check(Builtin::CustomResourceDefinition, "
            {status: {conditions: [{type: Established, status: 'True'}]}} =>
            {status: {}} => it is not Established
            {status: {conditions: [{type: NamesAccepted, status: 'False', message: taken}]}} => its names are refused (taken)
        ");
        check(Builtin::APIService, "
            {status: {conditions: [{type: Available, status: 'True'}]}} =>
            {status: {conditions: [{type: Available, status: 'False', reason: MissingEndpoints}]}} => it is not Available (MissingEndpoints)
        ");
    }
}
