//! Terminating pods, and the nodes that must confirm that they have stopped.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use crate::api::Builtin;
use crate::cluster::{ApiError, Cluster, Detail, Query};
use crate::model::{Fetched, Identity, Object, Uid};

/// Beyond this many, pods are listed by namespace.
const MOST_SINGLE_READS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeState {
    Ready,
    NotReady {
        since: Option<Timestamp>,
        /// It has the taint with which Kubernetes removes its pods unasked.
        /// <https://kubernetes.io/docs/concepts/cluster-administration/node-shutdown/#non-graceful-node-shutdown>
        is_out_of_service: bool,
    },
    Gone,
}

impl fmt::Display for NodeState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ready => "Ready",
            Self::NotReady { .. } => "not Ready",
            Self::Gone => "gone",
        })
    }
}

impl NodeState {
    fn of(node: Option<&Fetched>) -> Self {
        let Some(node) = node else { return Self::Gone };
        match node
            .items("/status/conditions")
            .iter()
            .find(|it| it["type"] == "Ready")
        {
            Some(ready) if ready["status"] == "True" => Self::Ready,
            ready => Self::NotReady {
                since: ready.and_then(|it| it["lastTransitionTime"].as_str()?.parse().ok()),
                is_out_of_service: (node.items("/spec/taints").iter())
                    .any(|it| it["key"] == "node.kubernetes.io/out-of-service"),
            },
        }
    }
}

/// A pod that is bound to a node.
#[derive(Clone, Debug)]
pub struct BoundPod {
    pub pod: Object,
    pub node: String,
    pub node_state: Result<NodeState, ApiError>,
    /// Its kubelet has not yet confirmed that it stopped, so it would stay even with no finalizer.
    pub awaits_kubelet: bool,
}

impl BoundPod {
    pub fn is_on_dead_node(&self) -> bool {
        self.node_state
            .as_ref()
            .is_ok_and(|it| *it != NodeState::Ready)
    }
}

/// Those of the pods that still exist and have a node.
pub async fn read(
    cluster: &Cluster,
    ids: Vec<Arc<Identity>>,
) -> Result<HashMap<Uid, BoundPod>, ApiError> {
    let bound = |pod: Fetched| {
        let awaits_kubelet = pod.metadata.deletion_timestamp.is_some()
            && pod.body["metadata"]["deletionGracePeriodSeconds"] != 0;
        Some((
            pod.object(),
            pod.text("/spec/nodeName")?.to_owned(),
            awaits_kubelet,
        ))
    };
    let mut pods = Vec::new();
    if ids.len() <= MOST_SINGLE_READS {
        let read = |id: Arc<Identity>| async move { cluster.refresh(&id, Detail::Whole).await };
        let found: Vec<_> = stream::iter(ids)
            .map(read)
            .buffer_unordered(cluster.concurrency())
            .try_collect()
            .await?;
        pods.extend(found.into_iter().flatten().filter_map(bound));
    } else {
        let wanted: HashSet<_> = ids.iter().map(|id| &id.uid).collect();
        for namespace in ids
            .iter()
            .map(|id| id.namespace.as_deref())
            .collect::<BTreeSet<_>>()
        {
            let query = Query::new(Builtin::Pod.kind(), namespace, Detail::Whole);
            let pick = |pod: Fetched| wanted.contains(&pod.metadata.uid).then(|| bound(pod))?;
            pods.extend(cluster.list(&query, pick).await?.items);
        }
    }
    let names: BTreeSet<_> = pods.iter().map(|(_, node, _)| node.clone()).collect();
    let state = |name: String| async move {
        let node = cluster
            .get(Builtin::Node.kind(), None, &name, Detail::Whole)
            .await;
        (name, node.map(|it| NodeState::of(it.as_ref())))
    };
    let states: HashMap<_, _> = stream::iter(names)
        .map(state)
        .buffer_unordered(cluster.concurrency())
        .collect()
        .await;
    let entry = |(pod, node, awaits_kubelet): (Object, String, bool)| {
        let node_state = states.get(&node)?.clone();
        Some((
            pod.uid().clone(),
            BoundPod {
                pod,
                node,
                node_state,
                awaits_kubelet,
            },
        ))
    };
    Ok(pods.into_iter().filter_map(entry).collect())
}
