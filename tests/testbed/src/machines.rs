//! The nodes of a simulated pool: they boot, take pods in turn, and stop.

use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

use crate::kubelet::{Kubelet, bind, conditions, pinned_node, selected_pool};
use crate::{Api, Object, Scratch, View, pool};

pub(crate) struct Behaviour {
    pub namespaces: Vec<String>,
    pub kubelet: Kubelet,
}

pub(crate) struct Machines {
    options: Behaviour,
    names: Vec<String>,
    live: Vec<String>,
    kubelet: SocketAddr,
    switch: Arc<Scratch>,
    pub lost: Vec<String>,
}

impl Machines {
    pub fn new(
        options: Behaviour,
        names: Vec<String>,
        kubelet: SocketAddr,
        switch: Arc<Scratch>,
    ) -> Self {
        Self {
            options,
            names,
            live: Vec::new(),
            kubelet,
            switch,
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
        if self.live.iter().any(|live| live == node) {
            return self.options.kubelet.advance(view, pod, index);
        }
        if !node.is_empty() || !selected_pool(pod).is_empty() {
            return Ok(());
        }
        let pinned = pinned_node(pod);
        let fits = |node: &&String| pinned.is_empty() || *node == pinned;
        let chosen = self.live.iter().filter(fits).cycle().nth(index);
        chosen.map_or(Ok(()), |node| bind(view, pod, node))
    }
}
