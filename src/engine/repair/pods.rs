//! Pods that cannot end because their node is dead.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use futures::{StreamExt, stream};
use jiff::Timestamp;

use super::Mender;
use crate::cluster::{ApiError, Cluster, DeleteOptions, Detail};
use crate::engine::step::Tracker;
use crate::plan::builtin::Builtin;
use crate::plan::object::{Identity, Object};
use crate::plan::policy::Repair;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeState {
    Ready,
    NotReady,
    Gone,
}

impl fmt::Display for NodeState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ready => "Ready",
            Self::NotReady => "not Ready",
            Self::Gone => "gone",
        })
    }
}

pub async fn node_state(cluster: &Cluster, name: &str) -> Result<NodeState, ApiError> {
    Ok(
        match cluster
            .get(Builtin::Node.kind(), None, name, Detail::Whole)
            .await?
        {
            None => NodeState::Gone,
            Some(node) if node.condition("Ready").is_some() => NodeState::Ready,
            Some(_) => NodeState::NotReady,
        },
    )
}

impl Mender<'_> {
    pub(super) async fn remove_dead_node_pods(&self, tracker: &Tracker) -> Result<bool, ApiError> {
        let (writer, now) = (self.cx.writer, Timestamp::now());
        let is_overdue = |pod: &Object| {
            !pod.protected
                && pod
                    .deletion_time
                    .is_some_and(|end_of_grace| end_of_grace < now)
        };
        let overdue: Vec<_> = tracker
            .terminating(Builtin::Pod)
            .filter(|pod| is_overdue(pod))
            .map(|pod| pod.id.clone())
            .collect();
        let read = |id: Arc<Identity>| async move {
            let Some(pod) = writer.refresh(&id, Detail::Whole).await? else {
                return Ok(None);
            };
            // With no grace period left, only finalizers hold it.
            let has_grace = pod.body["metadata"]["deletionGracePeriodSeconds"] != 0;
            Ok::<_, ApiError>(
                pod.text("/spec/nodeName")
                    .filter(|_| has_grace)
                    .map(|node| (pod.object(), node.to_owned())),
            )
        };
        let pods: Vec<_> = stream::iter(overdue)
            .map(read)
            .buffer_unordered(writer.concurrency())
            .collect()
            .await;
        let (mut nodes, mut repaired) = (HashMap::new(), false);
        for pod in pods {
            let Some((pod, node)) = pod? else { continue };
            let state = match nodes.get(&node) {
                Some(state) => *state,
                None => node_state(&writer, &node).await?,
            };
            nodes.insert(node.clone(), state);
            if state == NodeState::Ready {
                continue;
            }
            let outcome = writer
                .delete(
                    &pod,
                    DeleteOptions {
                        at_once: true,
                        ..DeleteOptions::default()
                    },
                )
                .await;
            if outcome
                .as_ref()
                .map_or_else(ApiError::is_inconclusive, |()| true)
            {
                let detail = format!(
                    "it was past its grace period and its node {node} is {state}, so it was removed at once; its process may still be running"
                );
                self.report(Repair::DeadNodePods, &pod.id, detail);
            }
            repaired |= match outcome {
                Err(cause) if self.may_mend(&cause) => self.mend(&pod.id.kind, &cause).await,
                outcome => self.or_warn(outcome.map(|()| true)),
            };
        }
        Ok(repaired)
    }
}
