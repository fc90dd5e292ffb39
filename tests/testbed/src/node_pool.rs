//! A pool of simulated nodes, as tests and Terraform control it.

use std::net::SocketAddr;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use crate::kubelet::Kubelet;
use crate::machines::{Behaviour, Machines};
use crate::{Cluster, Controller, HttpsServer, PodOutcome, Pool, Scratch, View, pool, unique};

/// Options for a [`NodePool`].
#[must_use]
pub struct NodePoolBuilder {
    cluster: Cluster,
    size: usize,
    behaviour: Behaviour,
    by_terraform: bool,
}

impl NodePoolBuilder {
    /// How many nodes it has. The default is one.
    pub fn size(self, size: usize) -> Self {
        Self { size, ..self }
    }

    /// How long a pod takes to become ready. The default is no time.
    pub fn startup(mut self, startup: Duration) -> Self {
        self.behaviour.kubelet.startup = startup;
        self
    }

    /// How long a deleted pod takes to end, whatever its grace period. The default is no time.
    pub fn termination(mut self, termination: Duration) -> Self {
        self.behaviour.kubelet.termination = termination;
        self
    }

    /// Asked each round about each running pod whose `restartPolicy` is not `Always`. By default
    /// such pods run for ever.
    pub fn run_to_completion(
        mut self,
        hook: impl FnMut(&View, &Value) -> Result<PodOutcome> + Send + 'static,
    ) -> Self {
        self.behaviour.kubelet.hook = Box::new(hook);
        self
    }

    /// The nodes exist only while the resource in [`NodePool::hcl`] does.
    pub fn managed_by_terraform(self) -> Self {
        Self {
            by_terraform: true,
            ..self
        }
    }

    /// Starts the pool.
    pub fn start(self) -> Result<NodePool> {
        let cluster = self.cluster;
        let served = self.behaviour.kubelet.logs.clone();
        let address = SocketAddr::new(cluster.address().ip(), 0);
        let kubelet = HttpsServer::start(
            address,
            &cluster.authority().server(&["kubelet"])?,
            move |path, _| {
                let key = path
                    .split('/')
                    .skip(2)
                    .take(2)
                    .collect::<Vec<_>>()
                    .join("/");
                served
                    .lock()
                    .unwrap()
                    .get(&key)
                    .cloned()
                    .unwrap_or_default()
                    .into()
            },
        )?;
        let switch = Arc::new(Scratch::new("pool")?);
        let nodes: Vec<_> = (0..self.size).map(|_| unique("node")).collect();
        let mut machines = Machines::new(
            self.behaviour,
            nodes.clone(),
            kubelet.address(),
            switch.clone(),
        );
        if !self.by_terraform {
            machines.boot(cluster.simulator())?;
        }
        let machines = Arc::new(Mutex::new(machines));
        let shared = machines.clone();
        let controller =
            Controller::start(&cluster, move |view| shared.lock().unwrap().reconcile(view));
        Ok(NodePool {
            _controller: controller,
            _kubelet: kubelet,
            cluster,
            machines,
            nodes,
            switch,
        })
    }
}

/// Nodes that bind, run and end the pods of some namespaces. A pod on a node that has failed or
/// gone is not ready, and never finishes terminating.
#[must_use = "a pool stops when it is dropped"]
pub struct NodePool {
    _controller: Controller,
    _kubelet: HttpsServer,
    cluster: Cluster,
    machines: Arc<Mutex<Machines>>,
    nodes: Vec<String>,
    switch: Arc<Scratch>,
}

impl NodePool {
    /// A pool for the pods of these namespaces. `""` means all, which is not for the shared cluster.
    pub fn serving(cluster: &Cluster, namespaces: &[&str]) -> NodePoolBuilder {
        NodePoolBuilder {
            cluster: cluster.clone(),
            size: 1,
            behaviour: Behaviour {
                namespaces: namespaces
                    .iter()
                    .map(|namespace| namespace.to_string())
                    .collect(),
                kubelet: Kubelet::new(),
            },
            by_terraform: false,
        }
    }

    /// The names of its nodes.
    pub fn nodes(&self) -> &[String] {
        &self.nodes
    }

    /// The nodes stop, and stay in the cluster as NotReady.
    pub fn fail(&self) -> Result<()> {
        self.machines
            .lock()
            .unwrap()
            .stop(self.cluster.simulator(), &self.nodes, false)
    }

    /// [`NodePool::fail`] for one node.
    pub fn fail_node(&self, node: &str) -> Result<()> {
        self.machines
            .lock()
            .unwrap()
            .stop(self.cluster.simulator(), &[node.to_owned()], false)
    }

    /// The nodes stop, and their Node objects are deleted.
    pub fn kill(&self) -> Result<()> {
        self.machines
            .lock()
            .unwrap()
            .stop(self.cluster.simulator(), &self.nodes, true)
    }

    /// All nodes come back.
    pub fn revive(&self) -> Result<()> {
        self.machines.lock().unwrap().boot(self.cluster.simulator())
    }

    /// The keys of the pods that were still on a node when it stopped.
    pub fn lost_pods(&self) -> Vec<String> {
        self.machines.lock().unwrap().lost.clone()
    }

    /// The `folder` argument of the module `examples/simulated-node-pool`.
    pub fn folder(&self) -> &Path {
        &self.switch
    }

    /// A block `module "pool"` that creates and destroys this pool. Hold `module.pool.id`.
    pub fn hcl(&self) -> String {
        pool::module(self.folder())
    }
}

impl Pool for NodePool {
    fn nodes(&self) -> &[String] {
        self.nodes()
    }

    fn fail(&self) -> Result<()> {
        self.fail()
    }

    fn lost_pods(&self) -> Vec<String> {
        self.lost_pods()
    }

    fn hcl(&self) -> String {
        self.hcl()
    }
}

impl Drop for NodePool {
    fn drop(&mut self) {
        for node in &self.nodes {
            let _ = self.cluster.simulator().delete("nodes", node);
        }
    }
}
