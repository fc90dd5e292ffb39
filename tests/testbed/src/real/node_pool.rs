//! A pool of one real node, as tests and Terraform control it.

use std::sync::{Arc, Mutex};

use anyhow::Result;

use super::Image;
use super::node::Node;
use crate::{Cluster, Controller, Object, Pool, Scratch, eventually, pool, unique};

/// Options for a [`NodePool`].
#[must_use]
pub struct NodePoolBuilder {
    cluster: Cluster,
    label: String,
    images: Vec<Image>,
    by_terraform: bool,
}

impl NodePoolBuilder {
    /// Gives the node an image, beside [`Image::busybox`].
    pub fn image(mut self, image: &Image) -> Self {
        self.images.push(image.clone());
        self
    }

    /// The node exists only while the resource in [`Pool::hcl`] does.
    pub fn managed_by_terraform(self) -> Self {
        Self {
            by_terraform: true,
            ..self
        }
    }

    /// Starts the pool.
    pub fn start(mut self) -> Result<NodePool> {
        self.images.push(Image::busybox()?);
        let (cluster, by_terraform) = (self.cluster.clone(), self.by_terraform);
        let state = Arc::new(State {
            node: Mutex::default(),
            lost: Mutex::default(),
            name: unique("node"),
            folder: Scratch::new("pool")?,
            options: self,
        });
        let controller = if by_terraform {
            let state = state.clone();
            Some(Controller::start(&cluster, move |_| {
                pool::follow_module(&state.folder, |wanted| {
                    if wanted { state.boot() } else { state.delete() }
                })
            }))
        } else {
            state.boot()?;
            None
        };
        Ok(NodePool {
            _controller: controller,
            state,
        })
    }
}

struct State {
    node: Mutex<Option<Node>>,
    lost: Mutex<Vec<String>>,
    name: String,
    folder: Scratch,
    options: NodePoolBuilder,
}

impl State {
    fn boot(&self) -> Result<()> {
        let NodePoolBuilder {
            cluster,
            label,
            images,
            ..
        } = &self.options;
        let node = Node::start(cluster, &self.name, label, images)?;
        *self.node.lock().unwrap() = Some(node);
        Ok(())
    }

    fn power_off(&self) -> Result<()> {
        self.node.lock().unwrap().take();
        let pods = self.options.cluster.list("pods", "")?;
        let here = pods
            .iter()
            .filter(|pod| pod.text("/spec/nodeName") == self.name);
        self.lost.lock().unwrap().extend(here.map(Object::key));
        Ok(())
    }

    /// As a cloud does: the machine goes, then its Node.
    fn delete(&self) -> Result<()> {
        self.power_off()?;
        self.options.cluster.simulator().delete("nodes", &self.name)
    }
}

/// One real node. The scheduler may give it the pods of any namespace.
#[must_use = "a pool stops when it is dropped"]
pub struct NodePool {
    _controller: Option<Controller>,
    state: Arc<State>,
}

impl NodePool {
    /// A pool for the pods that select `pool: <name>`, or no pool.
    pub fn named(cluster: &Cluster, name: &str) -> NodePoolBuilder {
        NodePoolBuilder {
            cluster: cluster.clone(),
            label: format!("pool={name}"),
            images: Vec::new(),
            by_terraform: false,
        }
    }
}

impl Pool for NodePool {
    fn nodes(&self) -> &[String] {
        std::slice::from_ref(&self.state.name)
    }

    fn fail(&self) -> Result<()> {
        let State { name, options, .. } = &*self.state;
        self.state.power_off()?;
        eventually(&format!("{name} is NotReady"), || {
            let node = options.cluster.get("nodes", name)?;
            Ok(node.is_some_and(|node| !node.has_condition("Ready")))
        })
    }

    fn lost_pods(&self) -> Vec<String> {
        self.state.lost.lock().unwrap().clone()
    }

    fn hcl(&self) -> String {
        pool::module(&self.state.folder)
    }
}
