//! Karpenter, and the instances that it launches. Paths in this module's comments are in
//! <https://github.com/kubernetes-sigs/karpenter/tree/main/pkg/controllers>.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, json};

use super::aws::{ATTACHMENTS, NODE_CLAIMS, NODE_CLASSES, NODE_POOLS, node_claims};
use super::{Keeper, each, ensure_child, live, owned_by};
use crate::kubelet::{Kubelet, bind, conditions, pinned_node, selected_pool};
use crate::{Cloud, Cluster, Controller, Object, View};

const TERMINATION: &str = "karpenter.sh/termination";
const POOL_LABEL: &str = "/metadata/labels/karpenter.sh~1nodepool";

/// While `workload` runs, keeps a NodeClaim with a Node and `instance/<name>` for each NodePool, and
/// `instance-profile/<name>` for each node class.
///
/// With or without Karpenter, a Node runs the pods that select its pool, and those of DaemonSets.
/// They take the cloud's clean-up time for `pod` to end.
pub fn start(cluster: &Cluster, workload: &str, cloud: &Cloud) -> Controller {
    let (workload, mut keeper) = (workload.to_owned(), Keeper::new(cloud));
    let mut instances = Instances {
        cloud: cloud.clone(),
        kubelet: Kubelet::new(),
        seen: HashSet::new(),
    };
    Controller::start(cluster, move |view| {
        let ran = instances.run_pods(view);
        if !view.is_running(&workload)? {
            return ran;
        }
        ran.and(each(view.watched(NODE_POOLS, "")?, |pool| {
            ensure_child(view, &pool, &claim_of(&pool))
        }))
        .and(each(view.watched(NODE_CLAIMS, "")?, |claim| {
            reconcile_claim(view, &mut keeper, &claim)
        }))
        .and(each(nodes(view)?, |node| {
            terminate(view, &mut keeper, &node)
        }))
        .and(each(view.watched(NODE_CLASSES, "")?, |class| {
            reconcile_class(view, &mut keeper, &class)
        }))
    })
}

fn nodes(view: &View) -> Result<Vec<Arc<Value>>> {
    let mut nodes = view.watched("nodes", "")?;
    nodes.retain(|node| !node.text(POOL_LABEL).is_empty());
    Ok(nodes)
}

/// A claim and its Node have one name.
fn instance(object: &Value) -> String {
    format!("instance/{}", object.name())
}

/// Karpenter's owner references name no controller.
fn held_by(owner: &Value, child: Value) -> Value {
    let mut child = owned_by(owner, child);
    child["metadata"]["ownerReferences"][0]["controller"].take();
    child
}

fn claim_of(pool: &Value) -> Value {
    let name = format!("{}-1", pool.name());
    let mut claim = held_by(pool, node_claims().object(&name, &[]));
    claim["metadata"]["labels"] = json!({ "karpenter.sh/nodepool": pool.name() });
    claim["spec"] = json!({ "nodeClassRef": pool["spec"]["template"]["spec"]["nodeClassRef"] });
    claim["status"] =
        json!({ "providerID": format!("aws:///eu-west-1a/i-{}", pool.name()), "nodeName": name });
    claim
}

fn node_of(claim: &Value) -> Value {
    let node = json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": { "name": claim.name(), "labels": claim["metadata"]["labels"], "finalizers": [TERMINATION] },
        "spec": { "providerID": claim["status"]["providerID"] },
        "status": { "conditions": conditions(&["Ready"], "True") },
    });
    held_by(claim, node)
}

/// A deleted claim deletes its Node, and stays until that is gone (`nodeclaim/lifecycle`).
fn reconcile_claim(view: &View, keeper: &mut Keeper, claim: &Value) -> Result<()> {
    let (node, id) = (node_of(claim), instance(claim));
    match (claim.is_terminating(), live(view, &node)?) {
        (true, Some(node)) if node.is_terminating() => Ok(()),
        (true, Some(node)) => view.delete("nodes", node.name()),
        (true, None) if !keeper.cloud.contains(&id) => view.remove_finalizer(claim, TERMINATION),
        _ => {
            if keeper.cloud.contains(&id) {
                ensure_child(view, claim, &node)?;
            }
            keeper.keep(view, claim, TERMINATION, &id)
        }
    }
}

/// A deleted Node deletes its claim, is drained, waits for its volumes to detach, and only then
/// loses its instance (`node/termination`).
fn terminate(view: &View, keeper: &mut Keeper, node: &Value) -> Result<()> {
    if !node.is_terminating() {
        return Ok(());
    }
    let claim = live(view, &node_claims().object(node.name(), &[]))?;
    if claim.is_some_and(|claim| !claim.is_terminating()) {
        return view.delete(NODE_CLAIMS, node.name());
    }
    let is_here = |it: &Value| it.text("/spec/nodeName") == node.name();
    let mut pods = view.watched("pods", "")?;
    pods.retain(|pod| is_here(pod) && pod.text("/metadata/ownerReferences/0/kind") != "DaemonSet");
    each(pods.iter().filter(|pod| !pod.is_terminating()), |pod| {
        evict(view, pod)
    })?;
    if pods.is_empty() && !view.watched(ATTACHMENTS, "")?.iter().any(|it| is_here(it)) {
        keeper.keep(view, node, TERMINATION, &instance(node))?;
    }
    Ok(())
}

fn evict(view: &View, pod: &Value) -> Result<()> {
    let eviction = json!({
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": { "name": pod.name() },
        "deleteOptions": { "preconditions": { "uid": pod.uid() } },
    });
    let path = format!("{}/eviction", view.path("pods", &pod.key())?);
    view.request("POST", &path, Some(&eviction))?.ok().map(drop)
}

/// A deleted class stays while a claim names it (`nodeclass` in the AWS provider).
fn reconcile_class(view: &View, keeper: &mut Keeper, class: &Value) -> Result<()> {
    let claims = view.watched(NODE_CLAIMS, "")?;
    let is_named = claims
        .iter()
        .any(|claim| claim.text("/spec/nodeClassRef/name") == class.name());
    if class.is_terminating() && is_named {
        return Ok(());
    }
    let id = format!("instance-profile/{}", class.name());
    keeper.keep(view, class, "karpenter.k8s.aws/termination", &id)
}

struct Instances {
    cloud: Cloud,
    kubelet: Kubelet,
    /// The names of the Nodes so far.
    seen: HashSet<String>,
}

impl Instances {
    fn run_pods(&mut self, view: &View) -> Result<()> {
        let nodes = nodes(view)?;
        self.seen
            .extend(nodes.iter().map(|node| node.name().to_owned()));
        self.kubelet.termination = self.cloud.clean_up("pod");
        each(
            view.watched("pods", "")?.iter().enumerate(),
            |(index, pod)| {
                let fits = |node: &&Arc<Value>| {
                    node.name() == pinned_node(pod)
                        || (node.text(POOL_LABEL) == selected_pool(pod) && !node.is_terminating())
                };
                match pod.text("/spec/nodeName") {
                    "" => nodes
                        .iter()
                        .find(fits)
                        .map_or(Ok(()), |node| bind(view, pod, node.name())),
                    name if nodes.iter().any(|node| node.name() == name) => {
                        self.kubelet.advance(view, pod, index)
                    }
                    name if self.seen.contains(name) => collect(view, pod),
                    _ => Ok(()),
                }
            },
        )
    }
}

/// What Kubernetes' pod collector, which is off, does to a pod whose Node is gone.
fn collect(view: &View, pod: &Value) -> Result<()> {
    if pod["metadata"]["deletionGracePeriodSeconds"] != 0 {
        let options = json!({ "gracePeriodSeconds": 0, "preconditions": { "uid": pod.uid() } });
        view.request("DELETE", &view.path("pods", &pod.key())?, Some(&options))?
            .ok()?;
    }
    Ok(())
}
