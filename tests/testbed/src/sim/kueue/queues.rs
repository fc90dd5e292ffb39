//! Admission against a ClusterQueue's CPU quota, and the finalizers of what is in use (`core`).

use anyhow::Result;
use serde_json::{Value, json};

use super::workloads::{holds_quota, update};
use super::{CHECKS, CLUSTER_QUEUES, FLAVORS, IN_USE, LOCAL_QUEUES, TOPOLOGIES, WORKLOADS, each};
use crate::sim::hold;
use crate::{Object, View};

pub fn reconcile(view: &View) -> Result<()> {
    let workloads = view.watched(WORKLOADS, "")?;
    let workloads: Vec<&Value> = workloads.iter().map(|it| &**it).collect();
    let queues = each(view.watched(CLUSTER_QUEUES, "")?, |queue| {
        let in_use = workloads.iter().any(|it| is_admitted_by(it, &queue));
        hold(view, &queue, IN_USE, in_use)?;
        admit_one(view, &queue, &workloads)
    });
    queues.and(hold_what_is_named(view))
}

fn is_admitted_by(workload: &Value, queue: &Value) -> bool {
    holds_quota(workload) && workload.text("/status/admission/clusterQueue") == queue.name()
}

/// One a round, so that the next round counts it.
fn admit_one(view: &View, queue: &Value, workloads: &[&Value]) -> Result<()> {
    // No controller answers an admission check here.
    if queue.is_terminating() || !queue["spec"]["admissionChecksStrategy"].is_null() {
        return Ok(());
    }
    let local_queues = view.watched(LOCAL_QUEUES, "")?;
    let waits_here = |workload: &Value| {
        let local = format!(
            "{}/{}",
            workload.namespace(),
            workload.text("/spec/queueName")
        );
        let leads_here =
            |it: &Value| it.key() == local && it.text("/spec/clusterQueue") == queue.name();
        workload.items("/status/conditions").is_empty()
            && !workload.is_terminating()
            && local_queues.iter().any(|it| leads_here(it))
    };
    let admitted = workloads.iter().filter(|it| is_admitted_by(it, queue));
    let quota = millicores(
        &queue["spec"]["resourceGroups"][0]["flavors"][0]["resources"][0]["nominalQuota"],
    );
    let free = quota.saturating_sub(admitted.map(|it| request(it)).sum());
    let Some(next) = workloads
        .iter()
        .find(|it| waits_here(it) && request(it) <= free)
    else {
        return Ok(());
    };
    let conditions =
        ["QuotaReserved", "Admitted"].map(|it| json!({ "type": it, "status": "True" }));
    let status = json!({ "admission": { "clusterQueue": queue.name() }, "conditions": conditions });
    update(view, next, json!({ "status": status }))
}

fn request(workload: &Value) -> u64 {
    let pods = &workload["spec"]["podSets"][0];
    let containers = pods.items("/template/spec/containers").iter();
    let each: u64 = containers
        .map(|it| millicores(&it["resources"]["requests"]["cpu"]))
        .sum();
    each * pods["count"].as_u64().unwrap_or(1)
}

fn millicores(quantity: &Value) -> u64 {
    let text = quantity.to_string();
    let text = text.trim_matches('"');
    let (digits, scale) = text
        .strip_suffix('m')
        .map_or((text, 1000), |digits| (digits, 1));
    digits.parse().unwrap_or(0) * scale
}

fn hold_what_is_named(view: &View) -> Result<()> {
    let uses = [
        (FLAVORS, CLUSTER_QUEUES),
        (CHECKS, CLUSTER_QUEUES),
        (TOPOLOGIES, FLAVORS),
    ];
    each(uses, |(kind, users)| {
        let users = view.watched(users, "")?;
        each(view.watched(kind, "")?, |object| {
            let quoted = Value::from(object.name()).to_string();
            let named = users
                .iter()
                .any(|user| user["spec"].to_string().contains(&quoted));
            hold(view, &object, IN_USE, named)
        })
    })
}
