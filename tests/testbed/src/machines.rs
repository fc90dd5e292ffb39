//! What simulated nodes do to pods: a scheduler and kubelets that run no containers.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use crate::{Api, Object, Scratch, Timestamp, View, pool};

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

pub(crate) struct Behaviour {
    pub namespaces: Vec<String>,
    pub startup: Duration,
    pub termination: Duration,
    pub hook: Hook,
}

pub(crate) struct Machines {
    options: Behaviour,
    names: Vec<String>,
    live: Vec<String>,
    kubelet: SocketAddr,
    switch: Arc<Scratch>,
    /// When each pod, by UID, was first seen starting (false) or terminating (true).
    since: HashMap<(String, bool), Instant>,
    logs: Logs,
    pub lost: Vec<String>,
}

impl Machines {
    pub fn new(
        options: Behaviour,
        names: Vec<String>,
        kubelet: SocketAddr,
        switch: Arc<Scratch>,
        logs: Logs,
    ) -> Self {
        Self {
            options,
            names,
            live: Vec::new(),
            kubelet,
            switch,
            since: HashMap::new(),
            logs,
            lost: Vec::new(),
        }
    }

    pub fn boot(&mut self, api: &Api) -> Result<()> {
        for name in &self.names {
            api.apply_json(
                &json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": name } }),
            )?;
            let status = json!({
                "conditions": conditions(&["Ready"], "True"),
                "addresses": [{ "type": "InternalIP", "address": self.kubelet.ip() }],
                "daemonEndpoints": { "kubeletEndpoint": { "Port": self.kubelet.port() } },
            });
            api.patch_status("nodes", name, &status)?;
        }
        self.live = self.names.clone();
        Ok(())
    }

    pub fn stop(&mut self, api: &Api, nodes: &[String], delete: bool) -> Result<()> {
        self.live.retain(|node| !nodes.contains(node));
        for namespace in &self.options.namespaces {
            for pod in api.list("pods", namespace)? {
                if nodes.iter().any(|node| node == pod.text("/spec/nodeName")) {
                    self.lost.push(pod.key());
                    let path = format!("{}/status", api.path("pods", &pod.key())?);
                    let unready =
                        json!({ "status": { "conditions": conditions(&["Ready"], "False") } });
                    api.request("PATCH", &path, Some(&unready))?;
                }
            }
        }
        for node in nodes {
            if delete {
                api.delete("nodes", node)?;
            } else {
                api.patch_status(
                    "nodes",
                    node,
                    &json!({ "conditions": conditions(&["Ready"], "Unknown") }),
                )?;
            }
        }
        Ok(())
    }

    pub fn reconcile(&mut self, view: &View) -> Result<()> {
        pool::follow_module(&self.switch.clone(), |wanted| {
            if wanted {
                self.boot(view)
            } else {
                self.stop(view, &self.names.clone(), true)
            }
        })?;
        // One pod's error must not starve the others.
        let mut outcome = Ok(());
        for namespace in self.options.namespaces.clone() {
            for (index, pod) in view.watched("pods", &namespace)?.iter().enumerate() {
                outcome = outcome.and(self.advance(view, pod, index));
            }
        }
        outcome
    }

    fn advance(&mut self, view: &View, pod: &Value, index: usize) -> Result<()> {
        let node = pod.text("/spec/nodeName");
        if node.is_empty() {
            return self.bind(view, pod, index);
        }
        if !self.live.iter().any(|live| live == node) {
            return Ok(());
        }
        let since = self
            .since
            .entry((pod.uid().to_owned(), pod.is_terminating()))
            .or_insert_with(Instant::now);
        let waited = since.elapsed();
        let finished = matches!(pod.text("/status/phase"), "Succeeded" | "Failed");
        if pod.is_terminating() {
            if (finished || waited >= self.options.termination)
                && pod["metadata"]["deletionGracePeriodSeconds"] != 0
            {
                let options =
                    json!({ "gracePeriodSeconds": 0, "preconditions": { "uid": pod.uid() } });
                view.request("DELETE", &view.path("pods", &pod.key())?, Some(&options))?
                    .ok()?;
            }
            return Ok(());
        }
        let exit_code = if finished || waited < self.options.startup {
            return Ok(());
        } else if !pod.has_condition("Ready") {
            None
        } else if pod.text("/spec/restartPolicy") == "Always" {
            return Ok(());
        } else {
            match (self.options.hook)(view, pod)? {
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

    fn bind(&self, api: &Api, pod: &Value, index: usize) -> Result<()> {
        // How a DaemonSet names its pod's node.
        let pinned = pod.text(
            "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/0/matchFields/0/values/0",
        );
        let mut candidates = self
            .live
            .iter()
            .filter(|node| pinned.is_empty() || *node == pinned)
            .cycle();
        if let Some(node) = candidates.nth(index)
            && !pod.is_terminating()
            && pod.items("/spec/schedulingGates").is_empty()
        {
            let binding = json!({ "metadata": { "name": pod.name() }, "target": { "name": node } });
            api.request(
                "POST",
                &format!("{}/binding", api.path("pods", &pod.key())?),
                Some(&binding),
            )?
            .ok()?;
        }
        Ok(())
    }
}

fn conditions(types: &[&str], status: &str) -> Value {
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
