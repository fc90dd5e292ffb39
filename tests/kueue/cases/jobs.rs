//! What users put in the queue `research/main`.

use crate::support::*;
use sim::kueue::WORKLOADS;

/// Whether a job fits the queue's quota.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Runs,
    Waits,
}

/// Some objects, and how many Workloads and running pods they lead to.
pub struct Submission {
    pub objects: Vec<Value>,
    workloads: usize,
    running: usize,
}

impl Submission {
    fn new(objects: Vec<Value>, fate: Fate, pods: usize) -> Self {
        let running = if fate == Fate::Runs { pods } else { 0 };
        Self {
            objects,
            workloads: 1,
            running,
        }
    }
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    let labels = json!({ "kueue.x-k8s.io/queue-name": "main" });
    let metadata = json!({ "namespace": "research", "name": name, "labels": labels });
    json!({ "apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec })
}

/// Its process ignores SIGTERM, so it takes its whole grace period to end.
fn pod_spec(fate: Fate, restart_policy: &str) -> Value {
    let cpu = if fate == Fate::Runs { "10m" } else { "2" };
    json!({
        "restartPolicy": restart_policy,
        "terminationGracePeriodSeconds": 3,
        "nodeSelector": { "pool": "workers" },
        "containers": [{ "name": "main", "image": "testbed.invalid/busybox:1", "resources": { "requests": { "cpu": cpu } } }],
    })
}

pub fn job(name: &str, fate: Fate) -> Submission {
    let spec = json!({ "template": { "spec": pod_spec(fate, "Never") } });
    Submission::new(vec![object("batch/v1", "Job", name, spec)], fate, 1)
}

/// A running Job that Kueue has nothing to do with.
pub fn bystander() -> Submission {
    let mut submission = job("bystander", Fate::Runs);
    submission.objects[0]["metadata"]["labels"] = json!({});
    Submission {
        workloads: 0,
        ..submission
    }
}

fn replicated(kind: &str, name: &str, fate: Fate, replicas: usize) -> Submission {
    let labels = json!({ "app": name });
    let template = json!({ "metadata": { "labels": labels }, "spec": pod_spec(fate, "Always") });
    let spec = json!({ "replicas": replicas, "selector": { "matchLabels": labels }, "template": template });
    Submission::new(vec![object("apps/v1", kind, name, spec)], fate, replicas)
}

pub fn deployment(name: &str, fate: Fate) -> Submission {
    replicated("Deployment", name, fate, 1)
}

/// Of two pods.
pub fn stateful_set(name: &str, fate: Fate) -> Submission {
    replicated("StatefulSet", name, fate, 2)
}

pub fn pod(name: &str, fate: Fate) -> Submission {
    Submission::new(
        vec![object("v1", "Pod", name, pod_spec(fate, "Never"))],
        fate,
        1,
    )
}

/// Of the pods `<name>-0` and `<name>-1`.
pub fn pod_group(name: &str, fate: Fate) -> Submission {
    let member = |index| {
        let mut pod = object(
            "v1",
            "Pod",
            &format!("{name}-{index}"),
            pod_spec(fate, "Never"),
        );
        pod["metadata"]["labels"]["kueue.x-k8s.io/pod-group-name"] = json!(name);
        pod["metadata"]["annotations"] = json!({ "kueue.x-k8s.io/pod-group-total-count": "2" });
        pod
    };
    Submission::new(vec![member(0), member(1)], fate, 2)
}

/// Returns once each has its Workload, and those that fit are running.
pub fn submit(cluster: &Cluster, submissions: &[Submission]) -> Result<()> {
    for object in submissions.iter().flat_map(|it| &it.objects) {
        // A new namespace takes a moment to get its service account.
        eventually(&format!("{} is accepted", object.name()), || {
            cluster.create(object).map(|_| true)
        })?;
    }
    let workloads: usize = submissions.iter().map(|it| it.workloads).sum();
    let running: usize = submissions.iter().map(|it| it.running).sum();
    eventually(
        &format!("there are {workloads} Workloads and {running} running pods"),
        || {
            let pods = cluster.list("pods", "research")?;
            let ready = pods.iter().filter(|pod| pod.has_condition("Ready"));
            Ok(ready.count() == running && cluster.list(WORKLOADS, "research")?.len() == workloads)
        },
    )
}
