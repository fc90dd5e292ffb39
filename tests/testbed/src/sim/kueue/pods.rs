//! Pods, alone and in groups (`jobs/pod/pod_controller.go`). A pod cannot be suspended, so Kueue
//! stops it by deleting it. A Deployment's pods count as single pods, and a StatefulSet's as a group.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::workloads::{Workloads, finish, holds_quota, key_for, reference, update, workload};
use super::{GATE, MANAGED, QUEUE_LABEL, each};
use crate::sim::{ensure_child, is_current, owned_by};
use crate::{Object, View};

const GROUP_LABEL: &str = "/metadata/labels/kueue.x-k8s.io~1pod-group-name";
const GROUP_SIZE: &str = "/metadata/annotations/kueue.x-k8s.io~1pod-group-total-count";

pub fn reconcile(view: &View, workloads: &Workloads) -> Result<()> {
    let pods = view.watched("pods", "")?;
    let (mut singles, mut groups) = (Vec::new(), BTreeMap::<_, Vec<&Value>>::new());
    for pod in pods
        .iter()
        .filter(|pod| pod["metadata"]["labels"][MANAGED] == "true")
    {
        match group_key(pod) {
            Some(key) => groups.entry(key).or_default().push(pod),
            None => singles.push(pod),
        }
    }
    let singles = each(singles, |pod| reconcile_single(view, workloads, pod));
    singles.and(each(groups, |(key, pods)| match workloads.get(&key) {
        Some(workload) => reconcile_group(view, workload, &pods),
        None => compose_group(view, &key, &pods),
    }))
}

fn stateful_set(pod: &Value) -> Option<&Value> {
    let owners = pod.items("/metadata/ownerReferences");
    owners.iter().find(|owner| owner["kind"] == "StatefulSet")
}

fn group_key(pod: &Value) -> Option<String> {
    match (stateful_set(pod), pod.text(GROUP_LABEL)) {
        (Some(owner), _) => Some(key_for(pod.namespace(), owner)),
        (None, "") => None,
        (None, name) => Some(format!("{}/{name}", pod.namespace())),
    }
}

fn reconcile_single(view: &View, workloads: &Workloads, pod: &Value) -> Result<()> {
    let key = key_for(pod.namespace(), pod);
    let current = workloads.get(&key);
    if pod.is_terminating() || matches!(pod.text("/status/phase"), "Succeeded" | "Failed") {
        view.remove_finalizer(pod, MANAGED)?;
        return current.map_or(Ok(()), |workload| finish(view, workload));
    }
    match current {
        Some(workload) if workload.is_terminating() => stop(view, pod),
        Some(workload) if holds_quota(workload) => ungate(view, pod),
        None if is_gated(pod) => ensure_child(
            view,
            pod,
            &owned_by(pod, workload(&key, pod, &pod["spec"], 1)),
        ),
        _ => stop_if_started(view, pod),
    }
}

/// A deleted member keeps its finalizer, in wait for a replacement, until the Workload is deleted.
fn reconcile_group(view: &View, workload: &Value, pods: &[&Value]) -> Result<()> {
    if workload.is_terminating() {
        return each(pods, |pod| {
            stop(view, pod)?;
            view.remove_finalizer(pod, MANAGED)
        });
    }
    let succeeded = pods
        .iter()
        .filter(|pod| pod.text("/status/phase") == "Succeeded");
    if Some(succeeded.count()) == group_size(pods) {
        each(pods, |pod| view.remove_finalizer(pod, MANAGED))?;
        return finish(view, workload);
    }
    let mut owners = workload.items("/metadata/ownerReferences").to_vec();
    let is_new = |pod: &&&Value| !owners.iter().any(|owner| owner["uid"] == pod.uid());
    let joining: Vec<_> = pods
        .iter()
        .filter(is_new)
        .map(|pod| reference(pod))
        .collect();
    if !joining.is_empty() {
        owners.extend(joining);
        return update(
            view,
            workload,
            json!({ "metadata": { "ownerReferences": owners } }),
        );
    }
    let act = if holds_quota(workload) {
        ungate
    } else {
        stop_if_started
    };
    each(pods, |pod| act(view, pod))
}

/// Pods that are stuck on a dead node are no longer active but still count as runnable, so their
/// Workload comes back (`IsActive`, `isPodRunnableOrSucceeded`).
fn compose_group(view: &View, key: &str, pods: &[&Value]) -> Result<()> {
    each(pods, |pod| stop_if_started(view, pod))?;
    if pods
        .iter()
        .any(|pod| is_active(pod) || stateful_set(pod).is_some())
    {
        return Ok(());
    }
    let (runnable, ended): (Vec<&Value>, Vec<_>) = pods.iter().partition(|pod| is_runnable(pod));
    each(ended, |pod| view.remove_finalizer(pod, MANAGED))?;
    if let Some(size) = group_size(pods).filter(|size| runnable.len() >= (*size).max(1))
        && is_current(view, runnable[0])?
    {
        let mut workload = workload(key, runnable[0], &runnable[0]["spec"], size.try_into()?);
        workload["metadata"]["ownerReferences"] = runnable.into_iter().map(reference).collect();
        view.create(&workload)?;
    }
    Ok(())
}

fn group_size(pods: &[&Value]) -> Option<usize> {
    pods.first()?.text(GROUP_SIZE).parse().ok()
}

fn is_active(pod: &Value) -> bool {
    let grace = pod["metadata"]["deletionGracePeriodSeconds"].as_i64();
    let grace = SignedDuration::from_secs(grace.unwrap_or(0));
    let deadline = pod.text("/metadata/deletionTimestamp").parse::<Timestamp>();
    pod.text("/status/phase") == "Running"
        && !deadline.is_ok_and(|it| Timestamp::now() > it + grace)
}

fn is_runnable(pod: &Value) -> bool {
    let never_ran = pod.is_terminating() && pod.text("/spec/nodeName").is_empty();
    !never_ran && pod.text("/status/phase") != "Failed"
}

fn is_gated(pod: &Value) -> bool {
    pod.items("/spec/schedulingGates")
        .iter()
        .any(|gate| gate["name"] == GATE)
}

fn ungate(view: &View, pod: &Value) -> Result<()> {
    if !is_gated(pod) {
        return Ok(());
    }
    let gates = pod.items("/spec/schedulingGates").iter();
    let others: Vec<_> = gates.filter(|gate| gate["name"] != GATE).collect();
    update(view, pod, json!({ "spec": { "schedulingGates": others } }))
}

fn stop_if_started(view: &View, pod: &Value) -> Result<()> {
    if is_gated(pod) {
        Ok(())
    } else {
        stop(view, pod)
    }
}

fn stop(view: &View, pod: &Value) -> Result<()> {
    if !pod.is_terminating() {
        // A StatefulSet's next pod has the same name.
        let options = json!({ "preconditions": { "uid": pod.uid() } });
        view.request("DELETE", &view.path("pods", &pod.key())?, Some(&options))?
            .ok()?;
    }
    Ok(())
}

/// Kueue does not watch a StatefulSet's Workload, and so makes it again only when the StatefulSet
/// next changes (`jobs/statefulset/statefulset_reconciler.go`). This is the last version seen of each.
#[derive(Default)]
pub struct StatefulSets(HashMap<String, String>);

impl StatefulSets {
    pub fn reconcile(&mut self, view: &View, workloads: &Workloads) -> Result<()> {
        let sets = view.watched("statefulsets.apps", "")?;
        each(
            sets.iter().filter(|set| !set.text(QUEUE_LABEL).is_empty()),
            |set| {
                let (key, version) = (
                    key_for(set.namespace(), set),
                    set.text("/metadata/resourceVersion"),
                );
                let replicas = set["spec"]["replicas"].as_u64().unwrap_or(1);
                let changed = self.0.get(&key).is_none_or(|seen| seen != version);
                if changed && replicas > 0 && workloads.get(&key).is_none() {
                    let mut workload =
                        workload(&key, set, &set["spec"]["template"]["spec"], replicas);
                    workload["metadata"]["ownerReferences"] = json!([reference(set)]);
                    ensure_child(view, set, &workload)?;
                }
                self.0.insert(key, version.to_owned());
                Ok(())
            },
        )
    }
}
