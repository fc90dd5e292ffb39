//! What happens to a pod on a simulated node: it is bound, started and ended, and runs no container.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use crate::{Api, Object, Timestamp, View};

/// What a running pod does next.
pub enum PodOutcome {
    /// It goes on running.
    Running,
    /// It exits with status 0.
    Succeeded,
    /// It exits with status 1, and this is its log.
    Failed(String),
}

type Hook = Box<dyn FnMut(&View, &Value) -> Result<PodOutcome> + Send>;

/// Pod logs by key.
pub(crate) type Logs = Arc<Mutex<HashMap<String, String>>>;

pub(crate) struct Kubelet {
    pub startup: Duration,
    pub termination: Duration,
    pub hook: Hook,
    pub logs: Logs,
    /// When each pod, by UID, was first seen starting (false) or terminating (true).
    since: HashMap<(String, bool), Instant>,
}

impl Kubelet {
    /// Its pods start and end at once, and run for ever.
    pub fn new() -> Self {
        Self {
            startup: Duration::ZERO,
            termination: Duration::ZERO,
            hook: Box::new(|_, _| Ok(PodOutcome::Running)),
            logs: Logs::default(),
            since: HashMap::new(),
        }
    }

    /// Takes a pod on a live node one step further. `index` picks its address.
    pub fn advance(&mut self, view: &View, pod: &Value, index: usize) -> Result<()> {
        let since = self
            .since
            .entry((pod.uid().to_owned(), pod.is_terminating()))
            .or_insert_with(Instant::now);
        let waited = since.elapsed();
        let finished = matches!(pod.text("/status/phase"), "Succeeded" | "Failed");
        if pod.is_terminating() {
            if (finished || waited >= self.termination)
                && pod["metadata"]["deletionGracePeriodSeconds"] != 0
            {
                let options =
                    json!({ "gracePeriodSeconds": 0, "preconditions": { "uid": pod.uid() } });
                view.request("DELETE", &view.path("pods", &pod.key())?, Some(&options))?
                    .ok()?;
            }
            return Ok(());
        }
        let exit_code = if finished || waited < self.startup {
            return Ok(());
        } else if !pod.has_condition("Ready") {
            None
        } else if pod.text("/spec/restartPolicy") == "Always" {
            return Ok(());
        } else {
            match (self.hook)(view, pod)? {
                PodOutcome::Running => return Ok(()),
                PodOutcome::Succeeded => Some(0),
                PodOutcome::Failed(log) => {
                    self.logs.lock().unwrap().insert(pod.key(), log);
                    Some(1)
                }
            }
        };
        let patch = json!({ "metadata": { "uid": pod.uid() }, "status": pod_status(pod, index, exit_code) });
        view.request(
            "PATCH",
            &format!("{}/status", view.path("pods", &pod.key())?),
            Some(&patch),
        )?
        .ok()?;
        Ok(())
    }
}

/// The node that a DaemonSet made this pod for, or `""`.
pub(crate) fn pinned_node(pod: &Value) -> &str {
    pod.text(
        "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/0/matchFields/0/values/0",
    )
}

/// The Karpenter NodePool that this pod asks for, or `""`. No other node selector counts.
pub(crate) fn selected_pool(pod: &Value) -> &str {
    pod.text("/spec/nodeSelector/karpenter.sh~1nodepool")
}

/// Puts the pod on the node, if it may be scheduled.
pub(crate) fn bind(api: &Api, pod: &Value, node: &str) -> Result<()> {
    if !pod.is_terminating() && pod.items("/spec/schedulingGates").is_empty() {
        let binding = json!({ "metadata": { "name": pod.name() }, "target": { "name": node } });
        let path = format!("{}/binding", api.path("pods", &pod.key())?);
        api.request("POST", &path, Some(&binding))?.ok()?;
    }
    Ok(())
}

pub(crate) fn conditions(types: &[&str], status: &str) -> Value {
    let now = Timestamp::now().to_string();
    types
        .iter()
        .map(|name| json!({ "type": name, "status": status, "lastTransitionTime": now }))
        .collect()
}

fn pod_status(pod: &Value, index: usize, exit_code: Option<u8>) -> Value {
    let (phase, ready, state) = match exit_code {
        None => ("Running", "True", json!({ "running": {} })),
        Some(0) => (
            "Succeeded",
            "False",
            json!({ "terminated": { "exitCode": 0, "reason": "Completed" } }),
        ),
        Some(code) => (
            "Failed",
            "False",
            json!({ "terminated": { "exitCode": code, "reason": "Error" } }),
        ),
    };
    let container = |c: &Value| json!({ "name": c["name"], "image": c["image"], "ready": exit_code.is_none(), "state": state });
    // Endpoints may not hold loopback addresses, so pods get ones reserved for documentation.
    // Nothing dials them: the API server reaches a Service at its cluster IP.
    let address = format!("192.0.2.{}", 1 + index % 254);
    json!({
        "phase": phase,
        "podIP": address,
        "podIPs": [{ "ip": address }],
        "conditions": conditions(&["Ready", "ContainersReady"], ready),
        "containerStatuses": pod.items("/spec/containers").iter().map(container).collect::<Value>(),
    })
}
