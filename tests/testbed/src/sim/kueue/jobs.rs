//! A Job runs only while it has an admitted Workload, which is made again for as long as the Job
//! lives (`ReconcileGenericJob` in `jobframework/reconciler.go`).

use anyhow::Result;
use serde_json::{Value, json};

use super::workloads::{Workloads, finish, holds_quota, key_for, update, workload};
use super::{QUEUE_LABEL, each};
use crate::sim::{ensure_child, owned_by};
use crate::{Object, View};

pub fn reconcile(view: &View, workloads: &Workloads) -> Result<()> {
    let jobs = view.watched("jobs.batch", "")?;
    let queued = jobs.iter().filter(|job| !job.text(QUEUE_LABEL).is_empty());
    each(queued, |job| reconcile_job(view, workloads, job))
}

fn reconcile_job(view: &View, workloads: &Workloads, job: &Value) -> Result<()> {
    let key = key_for(job.namespace(), job);
    let current = workloads.get(&key);
    if job.is_terminating() || job.has_condition("Complete") || job.has_condition("Failed") {
        return current.map_or(Ok(()), |workload| finish(view, workload));
    }
    let suspend = !current.is_some_and(|it| holds_quota(it) && !it.is_terminating());
    if job["spec"]["suspend"] != suspend {
        return update(view, job, json!({ "spec": { "suspend": suspend } }));
    }
    if current.is_none() && job["status"]["active"].as_u64().unwrap_or(0) == 0 {
        let count = job["spec"]["parallelism"].as_u64().unwrap_or(1);
        let workload = workload(&key, job, &job["spec"]["template"]["spec"], count);
        ensure_child(view, job, &owned_by(job, workload))?;
    }
    Ok(())
}
